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

// cacheBytes bounds the keys and values that one group of prompts holds.
const cacheBytes = 1 << 29

// Generate continues each prompt. Prompt and continuation must fit the model's Context.
func (m *Model) Generate(ctx context.Context, prompts [][]int32, g Generation) ([][]int32, error) {
	order := make([]int, len(prompts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(prompts[b]), len(prompts[a])) })

	continuations := make([][]int32, len(prompts))
	tokenBytes := 2 * 4 * len(m.Blocks) * m.KVHeads * m.HeadSize
	for len(order) > 0 {
		// A group is padded to its first prompt, so it ends where prompts are half as long.
		longest := m.device.Pad(len(prompts[order[0]]))
		most := min(cacheBytes/((longest+g.Tokens)*tokenBytes), passTokens/4/longest)
		var group [][]int32
		for _, i := range order {
			if len(group) > 0 && (len(group) >= most || 2*m.device.Pad(len(prompts[i])) < longest) {
				break
			}
			group = append(group, prompts[i])
		}
		generated, err := m.generateGroup(ctx, group, longest, g)
		if err != nil {
			return nil, err
		}
		for i, tokens := range generated {
			continuations[order[i]] = tokens
		}
		order = order[len(group):]
	}
	return continuations, nil
}

func (m *Model) generateGroup(ctx context.Context, prompts [][]int32, length int, g Generation) ([][]int32, error) {
	w := window{rows: make([]Forest, len(prompts)), count: length, keys: length + m.device.Pad(g.Tokens)}
	for i, prompt := range prompts {
		// Padding goes first, as trees of one token, so that all prompts end in the same column.
		for range length - len(prompt) {
			w.rows[i].Grow(Root, 0)
		}
		w.rows[i].Grow(Root, prompt...)
	}
	cache := make([]*tensors.Tensor, 2*len(m.Blocks))
	for i := range cache {
		cache[i] = tensors.FromShape(shapes.Make(dtypes.Float32, len(prompts), w.keys, m.KVHeads, m.HeadSize))
	}
	defer func() { device.Free(cache...) }()

	continuations, ended := make([][]int32, len(prompts)), make([]bool, len(prompts))
	for step := 0; step < g.Tokens && slices.Contains(ended, false); step++ {
		next, err := m.nextTokens(ctx, w, cache, g.Random)
		if err != nil {
			return nil, err
		}
		w.from, w.count = w.from+w.count, 1
		for i, token := range next {
			w.rows[i].Grow(w.from-1, token)
			if ended[i] = ended[i] || slices.Contains(g.End, token); !ended[i] {
				continuations[i] = append(continuations[i], token)
			}
		}
	}
	return continuations, nil
}

// nextTokens adds a window to the cache, and picks the token that follows each of its rows.
func (m *Model) nextTokens(ctx context.Context, w window, cache []*tensors.Tensor, random *rand.Rand) ([]int32, error) {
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
	last, draws := make([][]int32, len(w.rows)), make([][]float32, len(w.rows))
	for i := range w.rows {
		last[i] = []int32{int32((i+1)*w.count - 1)}
		if random != nil {
			draws[i] = []float32{random.Float32()}
		}
	}
	arguments := append([]any{in.x, last}, device.Arguments(m.head)...)
	if random != nil {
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
	s.remember = func(k, v *Node) (*Node, *Node) {
		keys, values = DynamicUpdateSlice(keys, k, corner), DynamicUpdateSlice(values, v, corner)
		return keys, values
	}
	x = d.block(x, s)
	return []*Node{x, keys, values}
}

// pickGraph takes the likeliest token or, given a uniform draw for each row, the token at that quantile.
func (m *Model) pickGraph(inputs []*Node) []*Node {
	logits, draws := m.headLogits(inputs[0], inputs[1], inputs[2:], false), inputs[2+len(m.Head):]
	if len(draws) == 0 {
		return []*Node{ArgMax(logits, 1, dtypes.Int32)}
	}
	below := LessThan(CumSum(Softmax(logits, 1), 1), draws[0])
	count := ConvertDType(ReduceSum(ConvertDType(below, dtypes.Float32), 1), dtypes.Int32)
	return []*Node{MinScalar(count, m.Vocabulary-1)}
}
