package model

import (
	"context"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"quantmark.io/quantmark/trainer/device"
)

// Score is what a model makes of a Target.
type Score struct {
	LogProbability float32
	Greedy         bool // no other token is more likely
}

// passTokens bounds the activations that one pass over the blocks holds.
const passTokens = 16384

// Score gives the scores of each forest's targets.
func (m *Model) Score(ctx context.Context, forests []Forest) ([][]Score, error) {
	var all []Score
	for rows := pack(forests, m.device.Pad(device.RowTokens, rowTokens)); len(rows) > 0; {
		count := 0
		for tokens := 0; count < len(rows) && tokens < passTokens; count++ {
			tokens += len(rows[count].Tokens)
		}
		scores, err := m.scoreRows(ctx, rows[:count])
		if err != nil {
			return nil, err
		}
		all, rows = append(all, scores...), rows[count:]
	}
	byForest := make([][]Score, len(forests))
	for i, forest := range forests {
		byForest[i], all = all[:len(forest.Targets)], all[len(forest.Targets):]
	}
	return byForest, nil
}

func (m *Model) scoreRows(ctx context.Context, rows []Forest) ([]Score, error) {
	ins := make([]*inputs, len(rows))
	for i, row := range rows {
		ins[i] = m.rowInputs(row)
		defer ins[i].free()
	}
	if err := m.advance(ctx, 0, len(m.blocks), ins...); err != nil {
		return nil, err
	}
	scores := make([][]Score, len(rows))
	err := inPairs(len(rows), func(r int) error {
		for chunk := range m.chunks(rows[r].Targets) {
			targets := m.targetInputs(chunk)
			outputs, err := m.score.Run(device.Arguments([]*tensors.Tensor{ins[r].x}, targets[:2], m.head)...)
			if err != nil {
				return err
			}
			logProbabilities, shortfalls := floats(outputs[0]), floats(outputs[1])
			for t := range chunk {
				scores[r] = append(scores[r], Score{LogProbability: logProbabilities[t], Greedy: shortfalls[t] == 0})
			}
			device.Free(append(outputs, targets...)...)
		}
		return nil
	})
	return slices.Concat(scores...), err
}

// scoreGraph gives each wanted token's log probability, and how far its logit is under the largest.
func (m *Model) scoreGraph(inputs []*Node) []*Node {
	x, at, tokens, head := inputs[0], inputs[1], inputs[2], inputs[3:]
	p := newSoftmax(m.headLogits(x, at, head, nil))
	shortfall := InsertAxes(Gather(p.shifted, places(tokens)), -1)
	return []*Node{Sub(shortfall, Log(p.sum)), shortfall}
}

// places turns tokens [P, 1] into their row and column among the logits, [P, 2].
func places(tokens *Node) *Node {
	return Concatenate([]*Node{Iota(tokens.Graph(), tokens.Shape(), 0), MaxScalar(tokens, 0)}, 1)
}

// softmax is exp/sum, in the pieces that scores and losses are made from.
type softmax struct {
	shifted, exp *Node // [P, vocabulary]: the logits less their maximum, and its exponential
	maximum, sum *Node // [P, 1]
}

func newSoftmax(logits *Node) (p softmax) {
	p.maximum = ReduceAndKeep(logits, ReduceMax, 1)
	p.shifted = Sub(logits, p.maximum)
	p.exp = Exp(p.shifted)
	p.sum = ReduceAndKeep(p.exp, ReduceSum, 1)
	return p
}

func (p softmax) logSum() *Node { return Add(p.maximum, Log(p.sum)) }

func floats(t *tensors.Tensor) []float32 { return tensors.MustCopyFlatData[float32](t) }
