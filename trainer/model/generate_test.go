package model_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer/model"
)

func generate(t *testing.T, m *model.Model, prompts [][]int32, g model.Generation) [][]int32 {
	t.Helper()
	continuations, err := m.Generate(t.Context(), prompts, g)
	require.NoError(t, err)
	require.Len(t, continuations, len(prompts))
	return continuations
}

func TestAnEndTokenEndsOnlyItsOwnContinuation(t *testing.T) {
	m := load(t, open(t, windowed, nil), model.Options{})
	prompts := [][]int32{randomTokens(1, 4), randomTokens(2, 7), randomTokens(3, 5)}
	whole := generate(t, m, prompts, model.Generation{Tokens: 8})
	end := whole[0][3]
	cut := generate(t, m, prompts, model.Generation{Tokens: 8, End: []int32{end}})

	assert.Equal(t, whole[0][:slices.Index(whole[0], end)], cut[0])
	require.NotContains(t, slices.Concat(whole[1:]...), end)
	assert.Equal(t, whole[1:], cut[1:])
}

func TestPromptsThatBeginAlikeAreContinuedAsIfAlone(t *testing.T) {
	m := load(t, open(t, windowed, nil), model.Options{})
	random, g := rand.New(rand.NewPCG(1, 2)), model.Generation{Tokens: 5}
	var prompts [][]int32
	for i := range 60 { // some are the same, some begin others, and they are too many for one tree
		text := randomTokens(uint64(i%5/3), 70)
		prompts = append(prompts, slices.Concat(text[:10+10*random.IntN(6)], randomTokens(uint64(2+i), 2*random.IntN(3))))
	}
	for i, continuation := range generate(t, m, prompts, g) {
		assert.Equal(t, generate(t, m, prompts[i:i+1], g)[0], continuation, i)
	}
}

// Learned positions have no row past the context, so padding must not count toward it.
func TestGenerationReachesTheEndOfTheContext(t *testing.T) {
	m := load(t, open(t, "tiny-gpt-neo", nil), model.Options{})
	const tokens = 5
	prompts := [][]int32{randomTokens(1, m.Context-tokens), randomTokens(2, 60)}
	for i, continuation := range generate(t, m, prompts, model.Generation{Tokens: tokens}) {
		var f model.Forest
		f.Expect(f.Grow(model.Root, prompts[i]...), 1, continuation...)
		scores, err := m.Score(t.Context(), []model.Forest{f})
		require.NoError(t, err)
		require.Len(t, scores[0], tokens)
		for _, score := range scores[0] {
			assert.True(t, score.Greedy)
		}
	}
}

func TestSamplingFollowsTheModelsDistribution(t *testing.T) {
	m := load(t, open(t, windowed, nil), model.Options{})
	const draws = 2000
	prompt := randomTokens(4, 3)
	sample := func(count int) [][]int32 {
		g := model.Generation{Tokens: 1, Random: rand.New(rand.NewPCG(1, 2))}
		return generate(t, m, slices.Repeat([][]int32{prompt}, count), g)
	}
	assert.Equal(t, sample(20), sample(20), "a seed gives one sample")

	counts := make([]float64, m.Vocabulary)
	for _, continuation := range sample(draws) {
		counts[continuation[0]]++
	}
	// Pearson's statistic, with the rare tokens in one bin.
	var statistic, bins, rareSeen, rareExpected float64
	for token, logProbability := range distribution(t, m, prompt) {
		if expected := draws * math.Exp(logProbability); expected < 5 {
			rareSeen, rareExpected = rareSeen+counts[token], rareExpected+expected
		} else {
			excess := counts[token] - expected
			statistic, bins = statistic+excess*excess/expected, bins+1
		}
	}
	statistic += (rareSeen - rareExpected) * (rareSeen - rareExpected) / rareExpected
	require.Greater(t, bins, 10.0, "the distribution is too sharp to tell anything")
	assert.Less(t, statistic, bins+4*math.Sqrt(2*bins))
}
