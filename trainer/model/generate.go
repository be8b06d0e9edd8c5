package model

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"quantmark.io/quantmark/trainer/device"
)

// Generation says how to continue prompts.
type Generation struct {
	Tokens int        // at most this many
	End    []int32    // tokens that end a continuation, and are left out of it
	Random *rand.Rand // samples from the model's distribution; nil decodes greedily
}

// cacheBytes bounds the keys and values that one group of prompts holds. Each step reads every weight, so a large model
// needs as many prompts in a group as a small one.
func (m *Model) cacheBytes() int { return max(1<<29, m.Size()/3) }

// Generate continues each prompt. Prompt and continuation must fit the model's Context.
func (m *Model) Generate(ctx context.Context, prompts [][]int32, g Generation) ([][]int32, error) {
	trees := newTrees(prompts)
	slices.SortStableFunc(trees, func(a, b *tree) int { return cmp.Compare(len(b.Tokens), len(a.Tokens)) })

	continuations := make([][]int32, len(prompts))
	tokenBytes := 2 * 4 * len(m.Blocks) * m.KVHeads * m.HeadSize
	padded := func(t *tree) int { return m.device.Pad(device.PromptTokens, len(t.Tokens)) }
	for len(trees) > 0 {
		// A group is padded to its first tree, so it ends where trees are half as large.
		length, count, width := padded(trees[0]), 0, 0
		for ; count < len(trees); count++ {
			wider := max(width, len(trees[count].tips))
			most := min(m.cacheBytes()/((length+wider*g.Tokens)*tokenBytes), passTokens/4/length)
			if count > 0 && (count >= most || 2*padded(trees[count]) < length) {
				break
			}
			width = wider
		}
		if err := m.generateGroup(ctx, trees[:count], length, width, g, continuations); err != nil {
			return nil, err
		}
		trees = trees[count:]
	}
	return continuations, nil
}

// generateGroup gives each tree a row of length tokens, which then grows by width at each step.
func (m *Model) generateGroup(
	ctx context.Context, trees []*tree, length, width int, g Generation, continuations [][]int32,
) error {
	w := window{rows: make([]Forest, len(trees)), count: length}
	w.keys = length + m.device.Pad(device.PromptTokens, width*g.Tokens)
	cache := make([]*tensors.Tensor, 2*len(m.Blocks))
	for i := range cache {
		cache[i] = tensors.FromShape(shapes.Make(dtypes.Float32, len(trees), w.keys, m.KVHeads, m.HeadSize))
	}
	defer func() { device.Free(cache...) }()

	for step, going := 0, true; step < g.Tokens && going; step++ {
		var slots [][]int32
		for row, t := range trees {
			for len(t.Tokens) < w.from+w.count {
				t.Grow(Root, 0)
			}
			for _, tip := range t.tips {
				slots = append(slots, []int32{int32(row*w.count + tip.at - w.from)})
			}
			w.rows[row] = t.Forest
		}
		next, err := m.nextTokens(ctx, w, slots, cache, g.Random)
		if err != nil {
			return err
		}
		w.from, w.count, going = w.from+w.count, width, false
		for _, t := range trees {
			for _, tip := range t.tips {
				tip.at, tip.ended = t.Grow(tip.at, next[0]), tip.ended || slices.Contains(g.End, next[0])
				if !tip.ended {
					continuations[tip.prompt], going = append(continuations[tip.prompt], next[0]), true
				}
				next = next[1:]
			}
		}
	}
	return nil
}

// nextTokens adds a window to the cache, and picks the token that follows each of some slots in it.
func (m *Model) nextTokens(
	ctx context.Context, w window, slots [][]int32, cache []*tensors.Tensor, random *rand.Rand,
) ([]int32, error) {
	in := m.inputs(w)
	defer in.free()
	err := m.eachBlock(ctx, 0, len(m.blocks), func(i int, weights []*tensors.Tensor) error {
		keys, values := device.Spent{Tensor: cache[2*i]}, device.Spent{Tensor: cache[2*i+1]}
		outputs, err := m.extend.Run(
			m.blockArguments(device.Spent{Tensor: in.x}, in, i, weights, keys, values, int32(w.from))...)
		if err == nil {
			in.x, cache[2*i], cache[2*i+1] = outputs[0], outputs[1], outputs[2]
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	arguments := append([]any{in.x, slots}, device.Arguments(m.head)...)
	if random != nil {
		draws := make([][]float32, len(slots))
		for i := range draws {
			draws[i] = []float32{random.Float32()}
		}
		arguments = append(arguments, draws)
	}
	outputs, err := m.pick.Run(arguments...)
	if err != nil {
		return nil, err
	}
	defer device.Free(outputs...)
	return tensors.CopyFlatData[int32](outputs[0])
}

func (m *Model) extendGraph(inputs []*Node) []*Node {
	d, x, s, rest := m.blockInputs(inputs)
	keys, values, zero := rest[0], rest[1], ZerosLike(rest[2])
	corner := []*Node{zero, rest[2], zero, zero}
	s.stripe = 0 // the window may lie anywhere among the keys
	s.remember = func(k, v *Node) (*Node, *Node) {
		keys, values = DynamicUpdateSlice(keys, k, corner), DynamicUpdateSlice(values, v, corner)
		return keys, values
	}
	x = d.block(x, s)
	return []*Node{x, keys, values}
}

// pickGraph takes the likeliest token or, given a uniform draw for each row, the token at that quantile.
func (m *Model) pickGraph(inputs []*Node) []*Node {
	logits, draws := m.headLogits(inputs[0], inputs[1], inputs[2:], nil), inputs[2+len(m.Head):]
	if len(draws) == 0 {
		return []*Node{ArgMax(logits, 1, dtypes.Int32)}
	}
	below := LessThan(CumSum(Softmax(logits, 1), 1), draws[0])
	count := ConvertDType(ReduceSum(ConvertDType(below, dtypes.Float32), 1), dtypes.Int32)
	return []*Node{MinScalar(count, m.Vocabulary-1)}
}
