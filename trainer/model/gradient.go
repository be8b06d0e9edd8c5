package model

import (
	"context"
	"slices"

	"github.com/gomlx/gomlx/core/autodiff"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"quantmark.io/quantmark/trainer/device"
)

// Lesson is one backward pass.
type Lesson struct {
	Batch Forest
	// Reference gives the distributions that are to stay. It shares the model's head, and its blocks before First.
	Reference *Model
	Margin    Margin
	// First is the earliest block that learns.
	First int
	// Whitening, if set, is applied to the gradients.
	Whitening Whitening
	// Learn gets the gradients of each block's linear layers, from the last block to First, and must free them. The
	// pass is done with a block by then, so Learn may call SetLinears on it.
	Learn func(block int, loss float32, gradients []*tensors.Tensor) error
}

// Backward computes the loss and its gradients.
func (m *Model) Backward(ctx context.Context, lesson Lesson) (Outcome, error) {
	return m.descend(ctx, lesson, m.backward,
		func(block int) []any { return device.Arguments(lesson.Whitening[block]) }, lesson.Learn)
}

// descend runs a batch up through the blocks, and then program on each from the last to the lesson's first. Only each
// block's input is kept on the way up, and program computes the rest again. It takes the block's arguments, the
// gradient of the block's output, and more. It gives the gradient of the block's input, and what visit gets.
func (m *Model) descend(
	ctx context.Context, lesson Lesson, program *device.Program, more func(block int) []any,
	visit func(block int, loss float32, outputs []*tensors.Tensor) error,
) (Outcome, error) {
	in := m.rowInputs(lesson.Batch)
	defer in.free()
	if err := m.advance(ctx, 0, lesson.First, in); err != nil {
		return Outcome{}, err
	}
	top, entered, err := m.ascend(ctx, in, lesson.First, lesson.Batch.Shakes)
	defer func() { device.Free(append(entered[1:], top)...) }()
	if err != nil {
		return Outcome{}, err
	}
	outcome, upstream, err := m.headGradient(ctx, lesson, in, top)
	for i := len(m.blocks) - 1; i >= lesson.First && err == nil; i-- {
		var outputs []*tensors.Tensor
		arguments := m.blockArguments(
			device.Spent{Tensor: entered[i-lesson.First]}, in, i, m.blocks[i], device.Spent{Tensor: upstream})
		if outputs, err = program.Run(append(arguments, more(i)...)...); err == nil {
			upstream, err = outputs[0], visit(i, outcome.Loss, outputs[1:])
		}
	}
	device.Free(upstream)
	return outcome, err
}

// ascend runs in.x through the blocks from first on. It gives the last one's output and each one's input.
func (m *Model) ascend(
	ctx context.Context, in *inputs, first int, shakes []Shake,
) (top *tensors.Tensor, entered []*tensors.Tensor, err error) {
	entered = []*tensors.Tensor{in.x}
	err = m.eachBlock(ctx, first, len(m.blocks), func(i int, weights []*tensors.Tensor) error {
		x := entered[len(entered)-1]
		outputs, err := m.forward.Run(m.blockArguments(x, in, i, weights)...)
		if err == nil {
			x, err = m.shaken(shakes, i, x, outputs[0])
			entered = append(entered, x)
		}
		return err
	})
	if err != nil {
		return nil, entered, err
	}
	return entered[len(entered)-1], entered[:len(entered)-1], nil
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
	d.differentiated, d.taps = true, map[*Node]tap{}
	output, wanted, linears := d.block(x, s), []*Node{x}, m.Blocks[0].Linears
	var distinct []*Node
	for _, t := range linears {
		tap := d.taps[d.weights[t.Role]]
		if !slices.Contains(distinct, tap.input) {
			distinct = append(distinct, tap.input)
		}
		wanted, f.input = append(wanted, tap.output), append(f.input, len(linears)+slices.Index(distinct, tap.input))
	}
	gradients := chain(output, rest[0], wanted...)
	for _, side := range append(gradients[1:], distinct...) {
		f.sides = append(f.sides, Reshape(ConvertDType(side, inputs[4].DType()), -1, side.Shape().Dim(-1)))
	}
	return gradients[0], f, rest[1:]
}

// backwardGraph gives the gradients of a block's input and linear layers, whitened if it is given the bases.
func (m *Model) backwardGraph(inputs []*Node) []*Node {
	downstream, f, bases := m.differentiate(inputs)
	for i, basis := range bases {
		f.sides[i] = whiten(f.sides[i], basis)
	}
	outputs := []*Node{downstream}
	for layer, input := range f.input {
		outputs = append(outputs, contract(f.sides[layer], 0, f.sides[input], 0))
	}
	return outputs
}

// contract multiplies two matrices along an axis of each, and keeps their dtype.
func contract(a *Node, aAxis int, b *Node, bAxis int) *Node {
	if aAxis == 0 {
		a = Transpose(a, 0, 1) // left to itself, the CPU backend would transpose both
	}
	return Dot(a, b).General([]int{1}, nil, []int{bAxis}, nil)
}

// chain applies the chain rule, given the gradient of output.
func chain(output, upstream *Node, wanted ...*Node) []*Node {
	seeded := IdentityWithCustomGradient(output, func(_, _ *Node) *Node { return upstream })
	return autodiff.Gradient(ReduceAllSum(seeded), wanted...)
}
