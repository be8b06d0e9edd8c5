package eval_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"quantmark.io/quantmark/trainer/eval"
)

func outcomes(hits, misses int) []bool {
	return append(slices.Repeat([]bool{true}, hits), make([]bool, misses)...)
}

// The intervals are the examples of Newcombe (1998), "Two-sided confidence intervals for the single proportion".
func TestRateHasWilsonsInterval(t *testing.T) {
	assert.Equal(
		t,
		eval.Rate{Percent: 30.8, Low: 25.53, High: 36.62, Count: 81, Of: 263},
		eval.NewRate(outcomes(81, 182), 263),
	)
	assert.Equal(t, eval.Rate{Percent: 0, Low: 0, High: 16.11, Of: 20}, eval.NewRate(outcomes(0, 20), 20))
}

func TestRateIsNeverSurerThanItsIndependentPrompts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := rapid.SliceOfN(rapid.Bool(), 1, 300).Draw(t, "outcomes")
		narrow, wide := eval.NewRate(all, len(all)), eval.NewRate(all, rapid.IntRange(1, len(all)).Draw(t, "independent"))
		assert.True(t, slices.IsSorted([]float64{0, wide.Low, narrow.Low, narrow.Percent, narrow.High, wide.High, 100}))
	})
}

func TestAnyOfSpreadsNeighboursOverTrials(t *testing.T) {
	assert.Equal(t, []bool{true, true, false}, eval.AnyOf(5, outcomes(2, 15)))
	assert.Empty(t, eval.AnyOf(5, outcomes(4, 0)))
}
