package model

import (
	"context"
	"errors"
	"runtime"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"quantmark.io/quantmark/trainer/device"
)

// Whitening damps the directions that all tokens use, in both factors of each layer's gradient. What is left belongs
// to the tokens that differ, so a step teaches them more and disturbs the others less. It is K-FAC's natural
// gradient, with each covariance C cut down to its largest directions: for each block and factor it holds a basis B
// such that I - BBᵀ is proportional to the inverse of C + damping.
type Whitening map[int][]*tensors.Tensor

const (
	// whitenedRank is how many directions are damped. All of them did no better.
	whitenedRank = 128
	// A survey takes this many batches to find directions near the largest ones, and then to measure C along them.
	roughBatches, fineBatches = 2, 5
)

// Survey says how to find a Whitening.
type Survey struct {
	// Batch gives batches by index. Inputs are seen on all their tokens, and output gradients where they have targets.
	Batch func(index int) Forest
	// Damping is in units of C's mean eigenvalue. The lower it is, the less the common directions take part.
	Damping float64
}

// Free returns the bases' memory.
func (w Whitening) Free() {
	for _, bases := range w {
		device.Free(bases...)
	}
}

func (m *Model) whiten(side, basis *Node) *Node {
	return Sub(side, m.contract(m.contract(side, 1, basis, 0), 1, basis, 1))
}

// Whiten finds the whitening of the blocks from first on, by Nyström's approximation.
func (m *Model) Whiten(ctx context.Context, first int, survey Survey) (Whitening, error) {
	directions, sketches := Whitening{}, Whitening{}
	defer directions.Free()
	defer sketches.Free()
	for i := range roughBatches + fineBatches {
		batch, rough := survey.Batch(i), i < roughBatches
		lesson := Lesson{Batch: batch, Margin: Margin{Softness: 1}, First: first}
		program, sums := m.sketch, sketches
		if rough {
			program, sums = m.outline, directions
		}
		_, err := m.descend(ctx, lesson, program, func(block int) []any {
			more := []any{int32(len(batch.Tokens))}
			if !rough {
				more = append(more, device.Arguments(directions[block])...)
			}
			return append(more, device.Spend(sums[block]...)...)
		}, func(block int, _ float32, outputs []*tensors.Tensor) error {
			sums[block] = outputs
			return nil
		})
		if err != nil {
			return nil, err
		}
	}

	whitening := Whitening{}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for block, sums := range sketches {
		bases := make([]*tensors.Tensor, len(sums)/3)
		whitening[block] = bases
		for i := range bases {
			group.Go(func() (err error) {
				bases[i], err = m.basis(sums[3*i], sums[3*i+1], survey.Damping*float64(floats(sums[3*i+2])[0]))
				return err
			})
		}
	}
	return whitening, group.Wait()
}

// unitRows gives every real token the same say. A text's first has activations a thousand times the others'.
func unitRows(side, tokens *Node) *Node {
	side = ConvertDType(side, dtypes.Float32)
	size := Sqrt(AddScalar(ReduceAndKeep(Square(side), ReduceSum, 1), 1e-36))
	isReal := LessThan(Iota(side.Graph(), size.Shape(), 0), ConvertDType(tokens, dtypes.Float32))
	return Mul(side, Div(ConvertDType(isReal, dtypes.Float32), size))
}

// outlineGraph sums each factor's rows in groups, and adds them to the sums so far, if any.
func (m *Model) outlineGraph(inputs []*Node) []*Node {
	downstream, f, more := m.differentiate(inputs)
	var sums []*Node
	for _, side := range f.sides {
		x, rank := unitRows(side, more[0]), min(whitenedRank, side.Shape().Dim(1)/4)
		row := Iota(x.Graph(), shapes.Make(dtypes.Int32, x.Shape().Dim(0)), 0)
		sums = append(sums, m.contract(x, 0, OneHot(ModScalar(row, rank), rank, dtypes.Float32), 0))
	}
	return append([]*Node{downstream}, added(sums, more[1:])...)
}

// sketchGraph takes each factor X's directions D. With Z = XD it gives XᵀZ, ZᵀZ and X's trace, added to those so far.
func (m *Model) sketchGraph(inputs []*Node) []*Node {
	downstream, f, more := m.differentiate(inputs)
	var sums []*Node
	for i, side := range f.sides {
		x := unitRows(side, more[0])
		z := m.contract(x, 1, more[1+i], 0)
		sums = append(sums, m.contract(x, 0, z, 0), m.contract(z, 0, z, 0), ReduceAllSum(Square(x)))
	}
	return append([]*Node{downstream}, added(sums, more[1+len(f.sides):])...)
}

func added(sums, earlier []*Node) []*Node {
	for i, sum := range earlier {
		sums[i] = Add(sums[i], sum)
	}
	return sums
}

// basis applies Woodbury's identity to C = Y N⁻¹ Yᵀ: it gives Y U⁻¹, where UᵀU = YᵀY + damping N. That needs float64.
func (m *Model) basis(sketch, gram *tensors.Tensor, dampedTrace float64) (*tensors.Tensor, error) {
	width, rank := sketch.Shape().Dim(0), sketch.Shape().Dim(1)
	y := mat.NewDense(width, rank, converted[float64](floats(sketch)))
	inner := mat.NewSymDense(rank, converted[float64](floats(gram)))
	inner.ScaleSym(dampedTrace/float64(width), inner)
	ridge := 1e-6*inner.Trace() + 1e-30 // outweighs the rounding of N
	for i := range rank {
		inner.SetSym(i, i, inner.At(i, i)+ridge)
	}
	inner.SymRankK(inner, 1, y.T())
	var cholesky mat.Cholesky
	if !cholesky.Factorize(inner) {
		return nil, errors.New("the model's activations or gradients are not finite")
	}
	var u mat.TriDense
	cholesky.UTo(&u)
	blas64.Trsm(blas.Right, blas.NoTrans, 1, u.RawTriangular(), y.RawMatrix())
	wide, err := m.device.Upload(converted[float32](y.RawMatrix().Data), width, rank)
	if err != nil {
		return nil, err
	}
	return m.asComputed(wide)
}

func converted[To, From float32 | float64](values []From) []To {
	result := make([]To, len(values))
	for i, value := range values {
		result[i] = To(value)
	}
	return result
}
