package model

import (
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/autodiff"
	. "github.com/gomlx/gomlx/core/graph"
)

// tape cuts a graph at its matrix products, which are nearly all of its cost. The way up keeps their results, so the
// way down does not multiply them again, and their gradients are written out in the layouts that multiply fastest.
// GoMLX differentiates what lies between the cuts.
type tape struct {
	// A tape that replays takes each cut's result from the front of kept.
	replays bool
	kept    []*Node
	cuts    []*cut
}

// cut is one product.
type cut struct {
	weights *Node // of a linear layer, and nil for attention
	inputs  []*Node
	// back gives the gradients of inputs.
	back             func(gradient *Node) []*Node
	result, gradient *Node
}

// record gives the node that stands for c's result. Without a tape that is the result itself.
func (t *tape) record(c *cut) *Node {
	if t == nil {
		return c.result
	}
	if t.replays {
		c.result, t.kept = ConvertDType(t.kept[0], dtypes.Float32), t.kept[1:]
	}
	// A node that stops gradients is given none, so the cut is the one after it.
	c.result, t.cuts = Identity(StopGradient(c.result)), append(t.cuts, c)
	return c.result
}

// results are what to keep for a replay.
func (t *tape) results(dtype dtypes.DType) (results []*Node) {
	for _, c := range t.cuts {
		results = append(results, ConvertDType(c.result, dtype))
	}
	return results
}

// rewind takes the gradient of output. It gives that of input, and sets those of the cuts.
func (t *tape) rewind(output, upstream, input *Node) *Node {
	// The gradient of this sum is the chain rule's. Terms that several cuts share are built twice and computed once.
	term := func(node, gradient *Node) *Node {
		return ReduceAllSum(IdentityWithCustomGradient(node, func(_, _ *Node) *Node { return gradient }))
	}
	sum := term(output, upstream)
	for _, c := range slices.Backward(t.cuts) {
		c.gradient = autodiff.Gradient(sum, c.result)[0]
		for i, gradient := range c.back(c.gradient) {
			sum = Add(sum, term(c.inputs[i], gradient))
		}
	}
	return autodiff.Gradient(sum, input)[0]
}
