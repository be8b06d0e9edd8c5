package model

import (
	"iter"
	"math"
	"slices"

	"github.com/gomlx/gomlx/core/tensors"

	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/device"
)

// hidden is added to the score of a key that a token must not see. It is finite so that no softmax gives NaN.
const hidden = -1e30

// window is the part of some forests that one call computes: tokens [from, from+count) of each, attending to the
// first keys tokens. Past a forest's end lies padding, which sees only itself.
type window struct {
	rows              []Forest
	from, count, keys int
}

// inputs are a window's tensors.
type inputs struct {
	x             *tensors.Tensor   // the embedded tokens, and then each block's output
	global, local []*tensors.Tensor // mask, cos and sin for each kind of block
}

func (in *inputs) sight(block arch.Block) []*tensors.Tensor {
	if block.Local {
		return in.local
	}
	return in.global
}

func (in *inputs) free() {
	device.Free(in.x)
	device.Free(in.global...)
	device.Free(in.local...)
}

// eachToken visits the window's real tokens; slot counts through the window's rows.
func (w window) eachToken(visit func(slot int, row *Forest, index int, positions []int)) {
	for r := range w.rows {
		row := &w.rows[r]
		positions := row.positions()
		for index := w.from; index < min(w.from+w.count, len(row.Tokens)); index++ {
			visit(r*w.count+index-w.from, row, index, positions)
		}
	}
}

func (m *Model) inputs(w window) *inputs {
	in := &inputs{x: m.embed(w)}
	for _, block := range m.Blocks {
		switch {
		case block.Local && in.local == nil:
			in.local = w.sight(m.Local)
		case !block.Local && in.global == nil:
			in.global = w.sight(m.Global)
		}
	}
	return in
}

// embed looks tokens up in the mapped file, which spares the device a table that is hardly read.
func (m *Model) embed(w window) *tensors.Tensor {
	x := make([]float32, len(w.rows)*w.count*m.Hidden)
	position := make([]float32, m.Hidden)
	w.eachToken(func(slot int, row *Forest, index int, positions []int) {
		vector := x[slot*m.Hidden:][:m.Hidden]
		m.readRow(m.Embedding.Name, int(row.Tokens[index]), vector)
		if m.Positions != nil {
			m.readRow(m.Positions.Name, positions[index], position)
		}
		for i := range vector {
			vector[i] = vector[i]*float32(m.EmbeddingScale) + position[i]
		}
	})
	table, _ := m.folder.Tensor(m.Embedding.Name)
	table.Release() // the kernel maps far more than the rows that were read
	return tensors.FromFlatDataAndDimensions(x, len(w.rows), w.count, m.Hidden)
}

func (m *Model) readRow(table string, row int, dst []float32) {
	t, _ := m.folder.Tensor(table)
	t.Part(row*t.Shape[1], (row+1)*t.Shape[1]).Float32(dst)
}

// sight gives the mask, cos and sin of one kind of block.
func (w window) sight(kind arch.Attention) []*tensors.Tensor {
	rotary := kind.Rotary
	if rotary == nil {
		rotary = &arch.Rotary{Frequencies: []float32{0}}
	}
	slots, pairs := len(w.rows)*w.count, len(rotary.Frequencies)
	mask, cos, sin := make([]float32, slots*w.keys), make([]float32, slots*pairs), make([]float32, slots*pairs)
	for i := range mask {
		mask[i] = hidden
	}
	for slot := range slots {
		mask[slot*w.keys+w.from+slot%w.count] = 0
	}
	w.eachToken(func(slot int, row *Forest, index int, positions []int) {
		for key, seen := index, 0; key != Root && (kind.Window == 0 || seen < kind.Window); seen++ {
			mask[slot*w.keys+key] = 0
			key = row.Parents[key]
		}
		for pair, frequency := range rotary.Frequencies {
			s, c := math.Sincos(float64(float32(positions[index]) * frequency))
			cos[slot*pairs+pair], sin[slot*pairs+pair] = float32(c)*rotary.Gain, float32(s)*rotary.Gain
		}
	})
	return []*tensors.Tensor{
		tensors.FromFlatDataAndDimensions(mask, len(w.rows), w.count, w.keys),
		tensors.FromFlatDataAndDimensions(cos, len(w.rows), w.count, pairs),
		tensors.FromFlatDataAndDimensions(sin, len(w.rows), w.count, pairs),
	}
}

// rowInputs prepares one forest as a single row.
func (m *Model) rowInputs(forest Forest) *inputs {
	length := m.device.Pad(device.RowTokens, len(forest.Tokens))
	return m.inputs(window{rows: []Forest{forest}, count: length, keys: length})
}

// chunks splits targets so that their logits stay small, whatever the batch.
func (m *Model) chunks(targets []Target) iter.Seq[[]Target] {
	return slices.Chunk(targets, m.device.Pad(device.Targets, 192))
}

// targetInputs gives the index, token, weight and keep of each target. The weight of a shunned token is negative.
// Padding has neither.
func (m *Model) targetInputs(targets []Target) []*tensors.Tensor {
	length := m.device.Pad(device.Targets, len(targets))
	at, tokens := make([]int32, length), make([]int32, length)
	weights, keeps := make([]float32, length), make([]float32, length)
	for i, target := range targets {
		at[i], tokens[i], weights[i], keeps[i] = int32(target.At), target.Token, target.Weight, target.Keep
		if target.Shun {
			weights[i] = -target.Weight
		}
	}
	return []*tensors.Tensor{
		tensors.FromFlatDataAndDimensions(at, length, 1),
		tensors.FromFlatDataAndDimensions(tokens, length, 1),
		tensors.FromFlatDataAndDimensions(weights, length, 1),
		tensors.FromFlatDataAndDimensions(keeps, length, 1),
	}
}
