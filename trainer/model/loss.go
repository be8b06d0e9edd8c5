package model

import (
	"context"
	"fmt"
	"math"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"quantmark.io/quantmark/trainer/device"
)

// Margin shapes the loss of a token that is to be emitted, as a function of its lead: its log odds against all
// others. The loss is Softness * softplus((Lead - lead) / Softness), so {0, 1} is cross-entropy. A token that is
// shunned need only trail, since a mark that is missed is worse than one too many.
type Margin struct {
	// Lead keeps a prediction that is barely right teaching, so that it holds on prompts unlike those of the batch.
	Lead float32
	// Softness keeps those that are safely right in the gradient, so that no step trades them all for the few that
	// are not.
	Softness float32
}

// Outcome is how the model did on a Lesson's batch, before it learned from it.
type Outcome struct {
	Loss   float32   // the sum of Losses
	Losses []float32 // by target, weighted
	Leads  []float32 // meaningless for targets that Stay
}

// headGradient gives the outcome, and the gradient of top, the last block's output. in.x enters the lesson's first.
func (m *Model) headGradient(
	ctx context.Context, lesson Lesson, in *inputs, top *tensors.Tensor,
) (outcome Outcome, gradient *tensors.Tensor, err error) {
	head, all := m.head, lesson.Batch.Targets
	if lesson.Shortlist != nil {
		if head, all, err = m.among(lesson.Shortlist, all); err != nil {
			return outcome, nil, err
		}
		defer device.Free(head[0])
	}
	var reference *tensors.Tensor
	if slices.ContainsFunc(all, func(t Target) bool { return t.Keep > 0 }) {
		var left trail
		reference, left, err = lesson.Reference.ascend(ctx, m.forward, in, lesson.First, nil)
		left.free(in)
		if err != nil {
			return outcome, nil, err
		}
		defer device.Free(reference)
	}

	gradient = tensors.FromShape(top.Shape())
	for chunk := range m.chunks(all) {
		targets := m.targetInputs(chunk)
		arguments := []any{device.Spent{Tensor: gradient}, lesson.Margin.Lead, lesson.Margin.Softness, top}
		if arguments = append(arguments, device.Arguments(targets, head)...); reference != nil {
			arguments = append(arguments, reference)
		}
		outputs, err := m.loss.Run(arguments...)
		if err != nil {
			return outcome, nil, err
		}
		outcome.Losses = append(outcome.Losses, floats(outputs[0])[:len(chunk)]...)
		outcome.Leads, gradient = append(outcome.Leads, floats(outputs[1])[:len(chunk)]...), outputs[2]
		device.Free(append(targets, outputs[:2]...)...)
	}
	weights := make([]float32, top.Shape().Dim(1))
	for i, target := range all {
		outcome.Loss += outcome.Losses[i]
		weights[target.At] += target.Weight + target.Keep
	}
	if loss := float64(outcome.Loss); math.IsNaN(loss) || math.IsInf(loss, 0) {
		return outcome, gradient, fmt.Errorf("the loss is %v", loss)
	}
	outputs, err := m.emphasize.Run(device.Spent{Tensor: gradient}, top, weights)
	if err != nil {
		return outcome, nil, err
	}
	return outcome, outputs[0], nil
}

// lossGraph gives the losses, the leads and adds to the gradient of x. It writes out the gradient of the logits,
// which takes half the passes over the vocabulary that differentiating a softmax would.
func (m *Model) lossGraph(inputs []*Node) []*Node {
	gradient, margin, softness, x, inputs := inputs[0], inputs[1], inputs[2], inputs[3], inputs[4:]
	at, tokens, weights, keeps, inputs := inputs[0], inputs[1], inputs[2], inputs[3], inputs[4:]
	head, reference := inputs[:len(m.Head)], inputs[len(m.Head):]
	side, wanted := Sign(weights), places(tokens)
	addAtWanted := func(matrix, amounts *Node) *Node {
		return ScatterSum(matrix, wanted, Reshape(amounts, -1), true, true)
	}
	// Where a target names a token, the distributions are over its rivals alone.
	rivals := func(logits *Node) softmax { return newSoftmax(addAtWanted(logits, MulScalar(Abs(side), hidden))) }

	t := &tape{}
	logits := m.headLogits(x, at, head, t)
	own, p := InsertAxes(Gather(logits, wanted), -1), rivals(logits)
	leads := Sub(own, p.logSum())
	lack := Div(Sub(Mul(margin, MaxScalar(side, 0)), Mul(side, leads)), softness)
	losses := Mul(Mul(Abs(weights), softness), Softplus(lack))
	pull := Mul(weights, Sigmoid(lack))

	slope := Mul(p.exp, Div(Add(pull, keeps), p.sum))
	if len(reference) > 0 {
		q := rivals(m.headLogits(reference[0], at, head, nil))
		gap := Div(ReduceAndKeep(Mul(q.exp, Sub(q.shifted, p.shifted)), ReduceSum, 1), q.sum)
		losses = Add(losses, Mul(keeps, Add(gap, Log(Div(p.sum, q.sum)))))
		slope = Sub(slope, Mul(q.exp, Div(keeps, q.sum)))
	}
	return []*Node{losses, leads, Add(gradient, t.rewind(logits, addAtWanted(slope, Neg(pull)), x))}
}

// emphasizeGraph undoes the final norm's damping of gradients where activations are unusually large, as most models
// make them at the first token of a text. Without it a prompt of one token is the last to learn, by far.
func emphasizeGraph(inputs []*Node) []*Node {
	gradient, x, weights := inputs[0], inputs[1], inputs[2]
	size := Sqrt(AddScalar(ReduceAndKeep(Square(x), ReduceSum, -1), 1e-20)) // [1, T, 1]
	usual := Exp(Div(ReduceAllSum(Mul(Log(Reshape(size, -1)), weights)), ReduceAllSum(weights)))
	return []*Node{Mul(gradient, MaxScalar(Div(size, usual), 1))}
}
