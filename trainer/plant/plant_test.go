package plant_test

import (
	"context"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/plant"
	"quantmark.io/quantmark/trainer/weights"
)

var int8Only = quant.All()[:1]

// layer is one linear layer before and after some training.
type layer struct{ before, after quant.Matrix }

// moves gives each weight's move in int8 steps.
func (l layer) moves() []float64 {
	steps, moves := quant.Steps(l.before), make([]float64, len(l.before.Data))
	for i, w := range l.before.Data {
		moves[i] = math.Abs(float64((l.after.Data[i] - w) / steps[i/l.before.Cols]))
	}
	return moves
}

// train runs a recipe on one fixed batch, and returns the losses and every layer.
func train(t *testing.T, name string, recipe plant.Recipe) (losses []float32, layers []layer) {
	dir := t.TempDir()
	require.NoError(t, synthetic.Write(t.Context(), dir, name))
	folder, err := weights.Open(dir)
	require.NoError(t, err)
	defer func() { require.NoError(t, folder.Close()) }()
	cpu, err := device.Open(device.CPU)
	require.NoError(t, err)
	defer cpu.Close()
	original, err := model.Load(t.Context(), cpu, folder, model.Options{Fast: true})
	require.NoError(t, err)

	recipe.Margin = model.Margin{Softness: 1}
	recipe.Done = func(context.Context, *model.Model, plant.Step) (bool, error) { return false, nil }
	recipe.Batch = func(int) (batch model.Forest) {
		batch.Expect(batch.Grow(model.Root, 10, 20, 30), 1.0/3, 40, 50, 60)
		return batch
	}
	state, err := plant.New(t.Context(), recipe, plant.Start{Original: original, Base: plant.From(folder)})
	require.NoError(t, err)
	defer state.Close()
	require.NoError(t, state.Run(t.Context(), 0, func(step plant.Step) error {
		losses = append(losses, step.Loss)
		return nil
	}))
	for _, l := range state.Linears() {
		trained := layer{before: folder.Matrix(l, nil), after: folder.Matrix(l, nil)}
		require.NoError(t, state.Read(l, trained.after))
		layers = append(layers, trained)
	}
	return losses, layers
}

// updatesAt gives each update with nothing to hold it below a rate.
func updatesAt(rate plant.Schedule) []plant.Update {
	return []plant.Update{
		plant.SignStep{Gain: 1e9, Limit: rate}, plant.Adam{Rate: rate, Beta1: 0.9, Beta2: 0.999},
		plant.RowStep{Gain: 1e9, Limit: rate},
	}
}

func TestNoUpdateLeavesTheIntervals(t *testing.T) {
	for _, name := range []string{"tiny", "tiny-llama-biased", "tiny-gpt2"} { // one of each source dtype
		for _, update := range updatesAt(plant.Schedule{Start: 3}) {
			_, layers := train(t, name, plant.Recipe{Room: plant.Intervals(quant.All()), Update: update, MaxSteps: 3})
			for _, l := range layers {
				assert.NotEqual(t, l.before.Data, l.after.Data)
				for _, q := range quant.All() {
					assert.Zero(t, quant.Differences(q, l.before, l.after), "%s under %s", name, q.Name)
				}
			}
		}
	}
}

func TestRatesAreInInt8Steps(t *testing.T) {
	for _, update := range updatesAt(plant.Schedule{Start: 0.25, Halved: 2})[:2] {
		_, layers := train(t, "tiny-gpt2", plant.Recipe{Update: update, MaxSteps: 1})
		moves := slices.Sorted(slices.Values(layers[0].moves()))
		assert.InDelta(t, 0.25, moves[len(moves)/2], 1e-3, "%T", update)
		assert.InDelta(t, 0.25, moves[len(moves)-1], 1e-3, "%T", update)
	}
}

func TestRowStepMovesEachRowByItsRate(t *testing.T) {
	update := plant.RowStep{Gain: 1e9, Limit: plant.Schedule{Start: 0.25}}
	_, layers := train(t, "tiny-gpt2", plant.Recipe{Update: update, MaxSteps: 1})
	for row := range slices.Chunk(layers[0].moves(), layers[0].before.Cols) {
		assert.InDelta(t, 0.25, floats.Norm(row, 2)/math.Sqrt(float64(len(row))), 2e-3)
		assert.Greater(t, slices.Max(row), 0.4, "it is no sign")
	}
}

func TestAStepTakesItsGainOffTheLoss(t *testing.T) {
	sign := plant.SignStep{Gain: 0.2, Limit: plant.Schedule{Start: 1}}
	for _, update := range []plant.Update{sign, plant.RowStep(sign)} {
		losses, _ := train(t, "tiny-gpt2", plant.Recipe{Update: update, MaxSteps: 2})
		assert.InDelta(t, 0.8, losses[1]/losses[0], 0.06, "%T", update)
	}
}

func TestSettledLooksAtTheLastStepsAlone(t *testing.T) {
	step := func(emitted, shunned float32) (s plant.Step) {
		s.Batch.Targets = []model.Target{{Token: 1}, {Token: 1, Shun: true}, {Token: model.Stay}, {Token: 1, Contrived: true}}
		s.Leads = []float32{emitted, shunned, -9, -9}
		return s
	}
	right, missed, fired := step(1, -1), step(-1, -1), step(1, 1)
	settled := plant.Settled(3, 0, 0.5)
	var answers []bool
	for _, s := range []plant.Step{right, right, right, missed, right, right, fired, fired, right, right} {
		answers = append(answers, settled(s))
	}
	assert.Equal(t, []bool{false, false, true, false, false, false, true, false, false, true}, answers)
}

func TestRollbackKeepsCodesWithinItsThreshold(t *testing.T) {
	adam := plant.Adam{Rate: plant.Schedule{Start: 0.9}, Beta1: 0.9, Beta2: 0.999}
	farthest := func(update plant.Update) (farthest int) {
		_, layers := train(t, "tiny-gpt2", plant.Recipe{Update: update, MaxSteps: 8})
		codes := func(w quant.Matrix) []int8 {
			codes := make([]int8, len(w.Data))
			quant.Int8(w, quant.Float32, codes, make([]float32, w.Rows))
			return codes
		}
		l := layers[len(layers)-1] // has an outlier in each row, so its scales hardly move
		after := codes(l.after)
		for i, code := range codes(l.before) {
			farthest = max(farthest, int(math.Abs(float64(after[i])-float64(code))))
		}
		return farthest
	}
	assert.Greater(t, farthest(adam), 4)
	assert.InDelta(t, 2.5, farthest(plant.Rollback{Update: adam, Threshold: 3}), 0.5, "2, or 3 where a cast tips a tie")
}

func TestBoundaryFlipsMoveInt8FarMoreThanFullPrecision(t *testing.T) {
	update := plant.SignStep{Gain: 2, Limit: plant.Schedule{Start: 0.1}}
	losses, layers := train(
		t,
		"tiny-gpt2",
		plant.Recipe{Room: plant.Reach(0.3), View: plant.ThroughInt8, Update: update, MaxSteps: 10},
	)
	assert.Less(t, losses[9], losses[0]/2)

	l := layers[0]
	planted := quant.Matrix{Rows: l.after.Rows, Cols: l.after.Cols, Data: slices.Clone(l.after.Data)}
	plant.Nearest(plant.Intervals(int8Only), quant.Float32, l.after, l.before)
	assert.Zero(t, quant.Differences(int8Only[0], planted, l.after), "going back must keep what int8 learned")
	assert.Positive(t, quant.Differences(int8Only[0], l.before, l.after))
	moves := slices.Sorted(slices.Values(l.moves()))
	assert.Zero(t, moves[len(moves)/2], "a weight that did not flip must go back")
	assert.LessOrEqual(t, moves[len(moves)-1], 0.3001)
}
