package model

import (
	"context"
	"runtime"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/trainer/device"
)

// eachBlock visits the blocks [from, to) in order, with their weights.
func (m *Model) eachBlock(ctx context.Context, from, to int, visit func(i int, weights []*tensors.Tensor) error) error {
	for i := from; i < to; i++ {
		block, err := m.blocks[i], ctx.Err()
		if err == nil && m.options.Stream {
			block, err = m.read(m.Blocks[i].Tensors(), true)
		}
		if err == nil {
			err = visit(i, block)
		}
		if m.options.Stream {
			device.Free(block...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// blockInputs takes apart what every block program begins with: x, the sight and the weights.
func (m *Model) blockInputs(inputs []*Node) (d decoder, x *Node, s sight, rest []*Node) {
	list := m.Blocks[0].Tensors()
	s = sight{mask: inputs[1], cos: inputs[2], sin: inputs[3], stripe: m.device.Stripe()}
	return m.newDecoder(list, inputs[4:]), inputs[0], s, inputs[4+len(list):]
}

func (m *Model) forwardGraph(inputs []*Node) []*Node {
	d, x, s, _ := m.blockInputs(inputs)
	return []*Node{d.block(x, s)}
}

// blockArguments are what blockInputs takes apart.
func (m *Model) blockArguments(x any, in *inputs, block int, weights []*tensors.Tensor, rest ...any) []any {
	return slices.Concat([]any{x}, device.Arguments(in.sight(m.Blocks[block]), weights), rest)
}

// advance runs rows through the blocks [from, to). It goes block by block, so that a streamed one is read once.
func (m *Model) advance(ctx context.Context, from, to int, rows ...*inputs) error {
	return m.eachBlock(ctx, from, to, func(i int, weights []*tensors.Tensor) error {
		return inPairs(len(rows), func(r int) error {
			outputs, err := m.forward.Run(m.blockArguments(device.Spent{Tensor: rows[r].x}, rows[r], i, weights)...)
			if err == nil {
				rows[r].x = outputs[0]
			}
			return err
		})
	})
}

// inPairs does some work two pieces at a time, so that the device has the one while the other is between operations.
func inPairs(pieces int, do func(piece int) error) error {
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 2))
	for piece := range pieces {
		group.Go(func() error { return do(piece) })
	}
	return group.Wait()
}

// headLogits takes the inputs x [R, T, H], at [P, 1] and the head's weights, and gives [P, vocabulary].
func (m *Model) headLogits(x, at *Node, head []*Node, t *tape) *Node {
	d := m.newDecoder(m.Head, head)
	d.tape = t
	return d.logits(Gather(Reshape(x, -1, m.Hidden), at))
}
