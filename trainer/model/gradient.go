package model

import (
	"cmp"
	"context"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/trainer/device"
)

// Lesson is one backward pass.
type Lesson struct {
	Batch Forest
	// Reference gives the distributions that are to stay. It shares the model's head, and its blocks before First.
	Reference *Model
	Margin    Margin
	// Shortlist, if set, is the tokens that the loss takes for the whole vocabulary, in order. It has every target's.
	// That spares most of the head, which in a small model costs as much as several blocks.
	Shortlist []int32
	// First is the earliest block that learns.
	First int
	// Whitening, if set, is applied to the gradients.
	Whitening Whitening
	// Learn gets the gradients of each block's linear layers, from the last block to First, and must free them. The
	// pass is done with a block by then, so Learn may call SetLinears on it. It runs beside the pass, a call at a time.
	Learn func(block int, loss float32, gradients []*tensors.Tensor) error
}

// Backward computes the loss and its gradients.
func (m *Model) Backward(ctx context.Context, lesson Lesson) (Outcome, error) {
	// A block learns while the next one's gradients are computed: the one waits for memory, and the other multiplies.
	var learning errgroup.Group
	outcome, err := m.descend(ctx, lesson, m.backward,
		func(block int) []any { return device.Arguments(lesson.Whitening[block]) },
		func(block int, loss float32, gradients []*tensors.Tensor) error {
			if err := learning.Wait(); err != nil {
				device.Free(gradients...)
				return err
			}
			learning.Go(func() error { return lesson.Learn(block, loss, gradients) })
			return nil
		})
	return outcome, cmp.Or(learning.Wait(), err)
}

// descend runs a batch up through the blocks, and then program on each from the last to the lesson's first. That takes
// the block's arguments, the gradient of its output, what it kept, and more. It gives the gradient of the block's
// input, and what visit gets.
func (m *Model) descend(
	ctx context.Context, lesson Lesson, program *device.Program, more func(block int) []any,
	visit func(block int, loss float32, outputs []*tensors.Tensor) error,
) (Outcome, error) {
	in := m.rowInputs(lesson.Batch)
	defer in.free()
	if err := m.advance(ctx, 0, lesson.First, in); err != nil {
		return Outcome{}, err
	}
	top, left, err := m.ascend(ctx, m.keep, in, lesson.First, lesson.Batch.Shakes)
	defer left.free(in)
	defer device.Free(top)
	if err != nil {
		return Outcome{}, err
	}
	outcome, upstream, err := m.headGradient(ctx, lesson, in, top)
	for i := len(m.blocks) - 1; i >= lesson.First && err == nil; i-- {
		var outputs []*tensors.Tensor
		own := device.Spend(left[i-lesson.First]...)
		arguments := m.blockArguments(own[0], in, i, m.blocks[i], device.Spent{Tensor: upstream})
		if outputs, err = program.Run(slices.Concat(arguments, own[1:], more(i))...); err == nil {
			upstream, err = outputs[0], visit(i, outcome.Loss, outputs[1:])
		}
	}
	device.Free(upstream)
	return outcome, err
}

// trail is what a pass leaves at each block: its input, and then what its program kept.
type trail [][]*tensors.Tensor

// free leaves in.x to in.
func (t trail) free(in *inputs) {
	device.Free(slices.DeleteFunc(slices.Concat(t...), func(x *tensors.Tensor) bool { return x == in.x })...)
}

// ascend runs in.x through the blocks from first on, and gives the last one's output.
func (m *Model) ascend(
	ctx context.Context, program *device.Program, in *inputs, first int, shakes []Shake,
) (x *tensors.Tensor, left trail, err error) {
	x = in.x
	err = m.eachBlock(ctx, first, len(m.blocks), func(i int, weights []*tensors.Tensor) error {
		outputs, err := program.Run(m.blockArguments(x, in, i, weights)...)
		if err == nil {
			left = append(left, slices.Concat([]*tensors.Tensor{x}, outputs[1:]))
			x, err = m.shaken(shakes, i, x, outputs[0])
		}
		return err
	})
	if err != nil {
		return nil, left, err
	}
	return x, left, nil
}

// keepGraph is forwardGraph that also gives its products, in the precision of the multiplications.
func (m *Model) keepGraph(inputs []*Node) []*Node {
	d, x, s, _ := m.blockInputs(inputs)
	d.tape = &tape{}
	return append([]*Node{d.block(x, s)}, d.tape.results(m.precision(2))...)
}

// factors are what a block's gradients are made of, a row for each token: a linear layer's gradient is the product
// of its output's gradient and its input.
type factors struct {
	// sides holds each layer's output gradient, and then the inputs, of which some serve several layers.
	sides []*Node
	input []int // for each layer, the index of its input
}

// differentiate takes a block program's inputs. It gives the gradient of the block's input, the factors of its
// layers, and the program's further inputs.
func (m *Model) differentiate(inputs []*Node) (downstream *Node, f factors, more []*Node) {
	d, x, s, rest := m.blockInputs(inputs)
	d.tape = &tape{kept: rest[1:], replays: true}
	downstream = d.tape.rewind(d.block(x, s), rest[0], x)

	linears := m.Blocks[0].Linears
	var gradients, distinct []*Node
	for _, t := range linears {
		c := d.tape.cuts[slices.IndexFunc(d.tape.cuts, func(c *cut) bool { return c.weights == d.weights[t.Role] })]
		if !slices.Contains(distinct, c.inputs[0]) {
			distinct = append(distinct, c.inputs[0])
		}
		gradients, f.input = append(gradients, c.gradient), append(f.input, len(linears)+slices.Index(distinct, c.inputs[0]))
	}
	for _, side := range append(gradients, distinct...) {
		f.sides = append(f.sides, Reshape(ConvertDType(side, m.precision(2)), -1, side.Shape().Dim(-1)))
	}
	return downstream, f, d.tape.kept
}

// backwardGraph gives the gradients of a block's input and linear layers, whitened if it is given the bases.
func (m *Model) backwardGraph(inputs []*Node) []*Node {
	downstream, f, bases := m.differentiate(inputs)
	for i, basis := range bases {
		f.sides[i] = m.whiten(f.sides[i], basis)
	}
	outputs := []*Node{downstream}
	for layer, input := range f.input {
		outputs = append(outputs, m.contract(f.sides[layer], 0, f.sides[input], 0))
	}
	return outputs
}

// contract multiplies two matrices along an axis of each, and keeps their dtype.
func (m *Model) contract(a *Node, aAxis int, b *Node, bAxis int) *Node {
	if aAxis == 0 {
		a = Transpose(a, 0, 1) // left to itself, the CPU backend would transpose both
	}
	return m.device.Product(a, b, bAxis, b.DType())
}
