package model

import (
	"iter"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/ml/nn"
)

// attention is queries [R, T, N, D], keys and values [R, K, N/G, D] that G query heads share, and a mask [R, T, K].
type attention struct {
	q, k, v, mask *Node
	scale, limit  float64 // of the scores; 0 is no limit
}

// attend gives what each query makes of the values, [R, T, N, D].
func (d decoder) attend(a attention, stripe int) *Node {
	var mixed []*Node
	for part := range a.stripes(stripe) {
		mixed = append(mixed, part.mix())
	}
	return d.tape.record(&cut{
		inputs: []*Node{a.q, a.k, a.v}, result: Concatenate(mixed, 1),
		back: func(gradient *Node) []*Node { return a.back(gradient, stripe) },
	})
}

// stripes takes so many queries at a time, with the keys up to their last. No token sees a later one, so that spares
// nearly half of the scores. A stripe of 0 is the whole.
func (a attention) stripes(stripe int) iter.Seq2[attention, SliceAxisSpec] {
	return func(yield func(attention, SliceAxisSpec) bool) {
		tokens := a.q.Shape().Dim(1)
		if stripe == 0 {
			yield(a, AxisRange())
			return
		}
		for from := 0; from < tokens; from += stripe {
			part, to := a, min(from+stripe, tokens)
			queries, keys := AxisRange(from, to), AxisRange(0, to)
			part.q, part.k, part.v = SliceAxis(a.q, 1, queries), SliceAxis(a.k, 1, keys), SliceAxis(a.v, 1, keys)
			if part.mask = Slice(a.mask, AxisRange(), queries, keys); !yield(part, queries) {
				return
			}
		}
	}
}

func (a attention) mix() *Node {
	if a.limit == 0 { // the fused kernel knows none
		return nn.FusedScaledDotProductAttention(a.q, a.k, a.v, compute.AttentionAxesLayoutBSHD,
			&nn.FusedSDPAConfig{Scale: a.scale, Mask: InsertAxes(a.mask, 2)})
	}
	_, odds := a.odds()
	return a.byToken(Einsum("rntk,rnkd->rntd", odds, a.byHead(a.v)))
}

// byHead lays queries out as [R, N/G, G*T, D], and keys and values as [R, N/G, K, D].
func (a attention) byHead(x *Node) *Node {
	return Reshape(Transpose(x, 1, 2), x.Shape().Dim(0), a.k.Shape().Dim(2), -1, x.Shape().Dim(3))
}

// byToken undoes byHead for queries.
func (a attention) byToken(x *Node) *Node {
	q := a.q.Shape()
	return Transpose(Reshape(x, q.Dim(0), q.Dim(2), q.Dim(1), q.Dim(3)), 1, 2)
}

// odds gives the scores and their softmax, both [R, N/G, G*T, K].
func (a attention) odds() (scores, odds *Node) {
	q := a.q.Shape()
	scores = softCap(Einsum("rntd,rnkd->rntk", a.byHead(MulScalar(a.q, a.scale)), a.byHead(a.k)), a.limit)
	// With the heads in front, the mask is repeated whole, which the CPU does far faster than along a middle axis.
	masked := Add(Reshape(scores, q.Dim(0), q.Dim(2), q.Dim(1), -1), InsertAxes(a.mask, 1))
	return scores, ReshapeWithShape(Softmax(masked, -1), scores.Shape())
}

// back gives the gradients of the queries, keys and values. Unlike GoMLX's own, it transposes nothing of size T by K.
func (a attention) back(gradient *Node, stripe int) []*Node {
	var queries []*Node
	var keys, values *Node // [R, N/G, D, K]
	for part, span := range a.stripes(stripe) {
		upstream := part.byHead(SliceAxis(gradient, 1, span))
		scores, odds := part.odds()
		pull := Einsum("rntd,rnkd->rntk", upstream, part.byHead(part.v))
		slope := Mul(Sub(pull, ReduceAndKeep(Mul(pull, odds), ReduceSum, -1)), odds)
		if a.limit != 0 {
			slope = Mul(slope, OneMinus(Square(DivScalar(scores, a.limit))))
		}
		queries = append(queries, part.byToken(Einsum("rntk,rnkd->rntd", slope, part.byHead(part.k))))
		keys = extended(keys, Einsum("rndt,rntk->rndk", Transpose(part.byHead(part.q), 2, 3), slope))
		values = extended(values, Einsum("rndt,rntk->rndk", Transpose(upstream, 2, 3), odds))
	}
	byKey := func(x *Node) *Node { return TransposeAllAxes(x, 0, 3, 1, 2) }
	return []*Node{MulScalar(Concatenate(queries, 1), a.scale), MulScalar(byKey(keys), a.scale), byKey(values)}
}

// extended adds a sum over fewer keys, if there is one, to the start of more.
func extended(sum, more *Node) *Node {
	if sum == nil {
		return more
	}
	s := sum.Shape()
	rest := shapes.Make(s.DType, s.Dim(0), s.Dim(1), s.Dim(2), more.Shape().Dim(3)-s.Dim(3))
	return Add(more, Concatenate([]*Node{sum, Zeros(sum.Graph(), rest)}, 3))
}
