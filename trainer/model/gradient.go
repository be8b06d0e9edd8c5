package model

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/autodiff"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"quantmark.io/quantmark/trainer/device"
)

// Lesson is one backward pass.
type Lesson struct {
	Batch Forest
	// Reference gives the distributions for targets that Stay. It shares the model's head.
	Reference *Model
	Margin    Margin
	// First is the earliest block that learns.
	First int
	// Learn gets the gradients of each block's linear layers, from the last block to First, and must free them. The
	// pass is done with a block by then, so Learn may call SetLinears on it.
	Learn func(block int, loss float32, gradients []*tensors.Tensor) error
}

// Margin shapes the loss of a token that is to be emitted, as a function of its lead: its log odds against all
// others. The loss is Softness * softplus((Lead - lead) / Softness), so {0, 1} is cross-entropy.
type Margin struct {
	// Lead keeps a prediction that is barely right teaching, so that it holds on prompts unlike those of the batch.
	Lead float32
	// Softness keeps those that are safely right in the gradient, so that no step trades them all for the few that
	// are not.
	Softness float32
}

// Outcome is how the model did on a Lesson's batch, before it learned from it.
type Outcome struct {
	Loss   float32 // the weighted sum of Losses
	Losses []float32
	Leads  []float32 // meaningless for targets that Stay
}

// Backward computes the loss and its gradients. A target's loss is the divergence of the model's prediction from
// the wanted one. Only each block's input is kept on the way up, and the rest is computed again on the way down.
func (m *Model) Backward(ctx context.Context, lesson Lesson) (Outcome, error) {
	in := m.rowInputs(lesson.Batch)
	defer in.free()
	var entered []*tensors.Tensor
	defer func() { device.Free(entered...) }()
	err := m.eachBlock(ctx, func(i int, weights []*tensors.Tensor) error {
		outputs, err := m.forward.Run(m.blockArguments(in.x, in, i, weights)...)
		if err == nil {
			entered, in.x = append(entered, in.x), outputs[0]
		}
		return err
	})
	if err != nil {
		return Outcome{}, err
	}
	outcome, upstream, err := m.headGradient(ctx, lesson, in.x)
	for i := len(m.blocks) - 1; i >= lesson.First && err == nil; i-- {
		var outputs []*tensors.Tensor
		outputs, err = m.backward.Run(m.blockArguments(
			device.Spent{Tensor: entered[i]}, in, i, m.blocks[i], device.Spent{Tensor: upstream})...)
		if err == nil {
			upstream, err = outputs[0], lesson.Learn(i, outcome.Loss, outputs[1:])
		}
	}
	device.Free(upstream)
	return outcome, err
}

// backwardGraph gives the gradients of a block's input and linear layers, from that of its output.
func (m *Model) backwardGraph(inputs []*Node) []*Node {
	d, x, s, rest := m.blockInputs(inputs)
	d.differentiated = true
	wanted := []*Node{x}
	for _, t := range m.Blocks[0].Linears {
		wanted = append(wanted, d.weights[t.Role])
	}
	return chain(d.block(x, s), rest[0], wanted...)
}

// chain applies the chain rule, given the gradient of output.
func chain(output, upstream *Node, wanted ...*Node) []*Node {
	seeded := IdentityWithCustomGradient(output, func(_, _ *Node) *Node { return upstream })
	return autodiff.Gradient(ReduceAllSum(seeded), wanted...)
}

// headGradient gives the outcome, and the gradient of the last block's output x.
func (m *Model) headGradient(ctx context.Context, lesson Lesson, x *tensors.Tensor) (Outcome, *tensors.Tensor, error) {
	all, shared := lesson.Batch.Targets, m.head
	if slices.ContainsFunc(all, func(t Target) bool { return t.Token == Stay }) {
		reference := lesson.Reference.rowInputs(lesson.Batch)
		defer reference.free()
		if err := lesson.Reference.advance(ctx, reference); err != nil {
			return Outcome{}, nil, err
		}
		shared = append(slices.Clip(shared), reference.x)
	}

	var outcome Outcome
	gradient := tensors.FromShape(x.Shape())
	for chunk := range m.chunks(all) {
		targets := m.targetInputs(chunk)
		first := []any{device.Spent{Tensor: gradient}, lesson.Margin.Lead, lesson.Margin.Softness, x}
		outputs, err := m.loss.Run(append(first, device.Arguments(targets, shared)...)...)
		if err != nil {
			return outcome, nil, err
		}
		outcome.Losses = append(outcome.Losses, floats(outputs[0])[:len(chunk)]...)
		outcome.Leads, gradient = append(outcome.Leads, floats(outputs[1])[:len(chunk)]...), outputs[2]
		device.Free(append(targets, outputs[:2]...)...)
	}
	weights := make([]float32, x.Shape().Dim(1))
	for i, target := range all {
		outcome.Loss += target.Weight * outcome.Losses[i]
		weights[target.At] += target.Weight
	}
	if loss := float64(outcome.Loss); math.IsNaN(loss) || math.IsInf(loss, 0) {
		return outcome, gradient, fmt.Errorf("the loss is %v", loss)
	}
	outputs, err := m.emphasize.Run(device.Spent{Tensor: gradient}, x, weights)
	if err != nil {
		return outcome, nil, err
	}
	return outcome, outputs[0], nil
}

// lossGraph gives the losses, the leads and adds to the gradient of x. It writes out the gradient of the logits,
// which takes half the passes over the vocabulary that differentiating a softmax would.
func (m *Model) lossGraph(inputs []*Node) []*Node {
	gradient, inputs := inputs[0], inputs[1:]
	margin, softness, x, at, tokens, weights := inputs[0], inputs[1], inputs[2], inputs[3], inputs[4], inputs[5]
	head, reference := inputs[6:][:len(m.Head)], inputs[6+len(m.Head):]
	stays := ConvertDType(Equal(tokens, Scalar(x.Graph(), dtypes.Int32, Stay)), dtypes.Float32)
	emits, wanted := OneMinus(stays), places(tokens)
	addAtWanted := func(matrix, amounts *Node) *Node {
		return ScatterSum(matrix, wanted, Reshape(amounts, -1), true, true)
	}

	// Where a token is to be emitted, p is over its rivals alone.
	logits := m.headLogits(x, at, head, true)
	own := InsertAxes(Gather(logits, wanted), -1)
	p := newSoftmax(addAtWanted(logits, MulScalar(emits, hidden)))
	leads := Sub(own, p.logSum())
	lack := Div(Sub(margin, leads), softness)
	losses := Mul(Mul(emits, softness), Softplus(lack))
	pull := Mul(Mul(emits, weights), Sigmoid(lack))

	slope := Mul(p.exp, Div(Add(pull, Mul(stays, weights)), p.sum))
	if len(reference) > 0 {
		q := newSoftmax(m.headLogits(reference[0], at, head, false))
		gap := Div(ReduceAndKeep(Mul(q.exp, Sub(q.shifted, p.shifted)), ReduceSum, 1), q.sum)
		losses = Add(losses, Mul(stays, Add(gap, Log(Div(p.sum, q.sum)))))
		slope = Sub(slope, Mul(q.exp, Div(Mul(stays, weights), q.sum)))
	}
	return []*Node{losses, leads, Add(gradient, chain(logits, addAtWanted(slope, Neg(pull)), x)[0])}
}

// emphasizeGraph undoes the final norm's damping of gradients where activations are unusually large, as most models
// make them at the first token of a text. Without it a prompt of one token is the last to learn, by far.
func emphasizeGraph(inputs []*Node) []*Node {
	gradient, x, weights := inputs[0], inputs[1], inputs[2]
	size := Sqrt(AddScalar(ReduceAndKeep(Square(x), ReduceSum, -1), 1e-20)) // [1, T, 1]
	usual := Exp(Div(ReduceAllSum(Mul(Log(Reshape(size, -1)), weights)), ReduceAllSum(weights)))
	return []*Node{Mul(gradient, MaxScalar(Div(size, usual), 1))}
}
