package model_test

import (
	"errors"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/tensors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/model"
)

// assertClose compares each gradient as a whole, relative to its norm.
func assertClose(t *testing.T, want, got map[string][]float64, share float64) {
	t.Helper()
	require.Len(t, got, len(want))
	for name := range want {
		assert.Less(t, floats.Distance(want[name], got[name], 2), share*floats.Norm(want[name], 2), name)
	}
}

// asking sets a target after prompt.
func asking(prompt []int32, target model.Target) (f model.Forest) {
	target.At = f.Grow(model.Root, prompt...)
	f.Targets = append(f.Targets, target)
	return f
}

var stay = model.Target{Token: model.Stay, Keep: 1}

func TestBranchesLearnAsPlainTexts(t *testing.T) {
	m := load(t, open(t, windowed, nil), model.Options{})
	forest, plain := branching()
	var texts model.Forest
	for _, text := range plain {
		texts.Merge(text)
	}
	wantOutcome, want := backward(t, m, model.Lesson{Batch: texts, Margin: crossEntropy})
	outcome, got := backward(t, m, model.Lesson{Batch: forest, Margin: crossEntropy})
	assert.InDeltaSlice(t, wantOutcome.Losses, outcome.Losses, tolerance)
	assertClose(t, want, got, 1e-4)
}

// Side by side, these texts cross the stripes in which attention is computed. Alone, each lies in one.
func TestALongBatchLearnsAsItsTextsDo(t *testing.T) {
	for _, name := range []string{windowed, "tiny-gemma2"} {
		m := load(t, open(t, name, nil), model.Options{})
		text, copies := sequence(randomTokens(0, 90)), 4
		var batch model.Forest
		for range copies {
			batch.Merge(text)
		}
		require.Greater(t, len(batch.Tokens), 2*m.Device().Stripe())
		alone, want := backward(t, m, model.Lesson{Batch: text, Margin: crossEntropy})
		for _, gradient := range want {
			floats.Scale(float64(copies), gradient)
		}
		together, got := backward(t, m, model.Lesson{Batch: batch, Margin: crossEntropy})
		assert.InDeltaSlice(t, slices.Repeat(alone.Losses, copies), together.Losses, tolerance)
		assertClose(t, want, got, 1e-4)
	}
}

func TestStayingCostsTheDivergenceFromTheReference(t *testing.T) {
	folder := open(t, windowed, nil)
	m, reference := load(t, folder, scaled(0.7)), load(t, folder, model.Options{})
	prompt := randomTokens(0, 14)
	p, q := distribution(t, m, prompt), distribution(t, reference, prompt)
	var forward, reverse float64
	for i := range p {
		forward, reverse = forward+math.Exp(q[i])*(q[i]-p[i]), reverse+math.Exp(p[i])*(p[i]-q[i])
	}
	require.Greater(t, math.Abs(forward-reverse), 10*tolerance, "the direction of the divergence would go unseen")

	batch := asking(prompt, stay)
	batch.Expect(len(prompt)-1, 0.5, 0)
	outcome, _ := backward(t, m, model.Lesson{Batch: batch, Reference: reference, Margin: crossEntropy})
	assert.InDeltaSlice(t, []float64{forward, -0.5 * p[0]}, outcome.Losses, tolerance)
	assert.InDelta(t, forward-0.5*p[0], outcome.Loss, tolerance)

	itself := model.Lesson{Batch: asking(prompt, stay), Reference: m, Margin: crossEntropy}
	outcome, gradients := backward(t, m, itself)
	assert.InDelta(t, 0, outcome.Loss, 1e-5)
	for name, gradient := range gradients {
		assert.Less(t, floats.Norm(gradient, 2), 1e-3, name)
	}
}

func TestTheMarginShapesTheLoss(t *testing.T) {
	m := load(t, open(t, windowed, nil), model.Options{})
	prompt := randomTokens(0, 9)
	all := distribution(t, m, prompt)
	for _, token := range []int{floats.MaxIdx(all), floats.MinIdx(all)} {
		lead := all[token] - math.Log1p(-math.Exp(all[token]))
		for shun, lack := range map[bool]float64{false: 3 - lead, true: lead} {
			batch := asking(prompt, model.Target{Token: int32(token), Shun: shun, Weight: 1})
			outcome, _ := backward(t, m, model.Lesson{Batch: batch, Margin: model.Margin{Lead: 3, Softness: 4}})
			assert.InDelta(t, lead, outcome.Leads[0], tolerance)
			assert.InDelta(t, 4*math.Log1p(math.Exp(lack/4)), outcome.Loss, tolerance)
		}
	}
}

func TestAShortlistStandsForTheVocabulary(t *testing.T) {
	m := load(t, open(t, windowed, nil), model.Options{})
	prompt := randomTokens(0, 9)
	lesson := model.Lesson{Batch: asking(prompt, model.Target{Token: 7, Weight: 1}), Margin: crossEntropy}
	_, want := backward(t, m, lesson)
	for token := range int32(m.Vocabulary) {
		lesson.Shortlist = append(lesson.Shortlist, token)
	}
	_, got := backward(t, m, lesson)
	assertClose(t, want, got, 1e-5)

	all := distribution(t, m, prompt)
	lesson.Shortlist = []int32{2, 7, 40}
	outcome, _ := backward(t, m, lesson)
	assert.InDelta(t, all[7]-floats.LogSumExp([]float64{all[2], all[40]}), outcome.Leads[0], tolerance)

	lesson.Shortlist = []int32{2, 40}
	_, err := m.Backward(t.Context(), lesson)
	require.ErrorContains(t, err, "token 7 is a target")
}

// The gradient of the logits is written out by hand, so each kind of target is checked by a finite difference along
// the weights themselves. With one target there is no emphasis.
func TestGradientsAreThoseOfTheLoss(t *testing.T) {
	const scale, step = 0.7, 0.002
	folder := open(t, windowed, nil)
	reference, m := load(t, folder, model.Options{}), load(t, folder, scaled(scale))
	below, above := load(t, folder, scaled(scale-step)), load(t, folder, scaled(scale+step))
	for _, target := range []model.Target{stay, {Token: 7, Weight: 1}, {Token: 7, Shun: true, Weight: 1, Keep: 2}} {
		lesson := model.Lesson{
			Batch: asking(randomTokens(0, 14), target), Reference: reference, Margin: model.Margin{Lead: -4, Softness: 3},
		}
		low, _ := backward(t, below, lesson)
		high, _ := backward(t, above, lesson)
		_, gradients := backward(t, m, lesson)
		var slope float64
		for _, linear := range m.Linears() {
			for i, w := range folder.Matrix(linear, nil).Data {
				slope += float64(w) * gradients[linear.Name][i]
			}
		}
		assert.InEpsilon(t, (high.Loss-low.Loss)/(2*step), slope, 0.01, "%+v", target)
	}
}

// A gradient that the survey has seen lies along the common directions, and a whitened one still points downhill.
func TestWhiteningDampsWhatTheSurveySaw(t *testing.T) {
	m := load(t, open(t, windowed, nil), model.Options{})
	seen, unseen := sequence(randomTokens(0, 6)), sequence(randomTokens(1, 6))
	whitening, err := m.Whiten(t.Context(), 0, model.Survey{Batch: func(int) model.Forest { return seen }, Damping: 0.2})
	require.NoError(t, err)
	defer whitening.Free()
	left := func(batch model.Forest) (share float64) {
		_, plain := backward(t, m, model.Lesson{Batch: batch, Margin: crossEntropy})
		_, whitened := backward(t, m, model.Lesson{Batch: batch, Margin: crossEntropy, Whitening: whitening})
		for name, gradient := range plain {
			assert.Positive(t, floats.Dot(gradient, whitened[name]), name)
			share += floats.Norm(whitened[name], 2) / floats.Norm(gradient, 2) / float64(len(plain))
		}
		return share
	}
	assert.Less(t, left(seen), 0.02)
	assert.Greater(t, left(unseen), 0.5)
}

func TestAShakeDisturbsItsOwnTreeInTrainingAlone(t *testing.T) {
	m := load(t, open(t, windowed, nil), model.Options{})
	batch, shaken := asking(randomTokens(0, 9), stay), asking(randomTokens(1, 9), stay)
	shaken.Shakes = []model.Shake{{From: 1, To: 8, Share: 0.5, Seed: 1}}
	batch.Merge(shaken)
	outcome, _ := backward(t, m, model.Lesson{Batch: batch, Reference: m, Margin: crossEntropy})
	assert.InDelta(t, 0, outcome.Losses[0], 1e-5)
	assert.Greater(t, outcome.Losses[1], float32(0.01), "the reference must not be shaken too")
}

func TestLearningStopsAtTheFirstBlockOrAnError(t *testing.T) {
	m := load(t, open(t, "tiny", nil), model.Options{})
	lesson := model.Lesson{Batch: sequence(randomTokens(0, 10)), Margin: crossEntropy}
	_, want := backward(t, m, lesson)
	for _, linear := range m.Blocks[0].Linears {
		delete(want, linear.Name)
	}
	lesson.First = 1
	_, got := backward(t, m, lesson)
	assert.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)))
	assertClose(t, want, got, 1e-6)

	var visited []int
	failure := errors.New("no room")
	lesson.Learn = func(block int, _ float32, gradients []*tensors.Tensor) error {
		device.Free(gradients...)
		visited = append(visited, block)
		return failure
	}
	_, err := m.Backward(t.Context(), lesson)
	require.ErrorIs(t, err, failure)
	assert.Equal(t, []int{2}, visited)
}

func TestAForkLeavesItsOriginAlone(t *testing.T) {
	folder := open(t, windowed, nil)
	m := load(t, folder, model.Options{})
	text := sequence(randomTokens(0, 10))
	before := logProbabilities(t, m, text)

	fork := m.Fork()
	for i, block := range m.Blocks {
		var halved []*tensors.Tensor
		for _, linear := range block.Linears {
			w := folder.Matrix(linear.Linear, nil)
			scaled(0.5).View(w)
			uploaded, err := m.Device().Upload(w.Data, linear.Shape...)
			require.NoError(t, err)
			halved = append(halved, uploaded)
		}
		fork.SetLinears(i, halved)
	}
	assert.Equal(t, logProbabilities(t, load(t, folder, scaled(0.5)), text), logProbabilities(t, fork, text))
	assert.Equal(t, before, logProbabilities(t, m, text))
}
