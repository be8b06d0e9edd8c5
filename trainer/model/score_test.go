package model_test

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"quantmark.io/quantmark/trainer/model"
)

func randomTokens(seed uint64, count int) []int32 {
	random := rand.New(rand.NewPCG(seed, 0))
	tokens := make([]int32, count)
	for i := range tokens {
		tokens[i] = random.Int32N(256)
	}
	return tokens
}

// branching gives a forest whose branches lie far from their parents, and the same targets as plain texts.
func branching() (forest model.Forest, plain []model.Forest) {
	for tree := range uint64(2) {
		trunk := randomTokens(tree, 20)
		root := forest.Grow(model.Root, trunk...) - len(trunk) + 1
		for _, depth := range []int{20, 1, 11, 6} {
			branch := randomTokens(10*tree+uint64(depth), 12)
			forest.Expect(root+depth-1, 1, branch...)
			var text model.Forest
			text.Expect(text.Grow(model.Root, trunk[:depth]...), 1, branch...)
			plain = append(plain, text)
		}
	}
	return forest, plain
}

func oneByOne(t *testing.T, m *model.Model, forests []model.Forest) (all []float64) {
	t.Helper()
	for _, forest := range forests {
		all = append(all, logProbabilities(t, m, forest)...)
	}
	return all
}

func TestBranchesScoreAsPlainTexts(t *testing.T) {
	forest, plain := branching()
	for _, name := range []string{windowed, "tiny-gpt-neo", "tiny-gemma2"} {
		m := load(t, open(t, name, nil), model.Options{})
		assert.InDeltaSlice(t, oneByOne(t, m, plain), logProbabilities(t, m, forest), tolerance, name)
	}
}

func TestALeapMovesLearnedPositions(t *testing.T) {
	m := load(t, open(t, "tiny-gpt2", nil), model.Options{})
	tokens := randomTokens(0, 30)
	early, late := sequence(tokens), sequence(tokens)
	early.Leaps, late.Leaps = []model.Leap{{At: 0, Positions: 10}}, []model.Leap{{At: 20, Positions: 10}}
	plain, leapt := logProbabilities(t, m, sequence(tokens)), logProbabilities(t, m, early, late)
	assert.InDeltaSlice(t, logProbabilities(t, m, early), leapt[:len(plain)], tolerance)
	assert.Greater(t, math.Abs(plain[0]-leapt[0]), 0.01)

	leapt = leapt[len(plain):]
	assert.InDeltaSlice(t, plain[:20], leapt[:20], tolerance, "tokens before a leap stay where they are")
	assert.Greater(t, math.Abs(plain[20]-leapt[20]), 0.01)
}

func TestPackedForestsScoreAsSingleOnes(t *testing.T) {
	m := load(t, open(t, windowed, nil), model.Options{})
	var forests []model.Forest
	for i, length := range []int{2, 90, 33, 2, 96, 64, 17, 1, 90, 9} {
		forests = append(forests, sequence(randomTokens(uint64(i), length)))
	}
	want := oneByOne(t, m, slices.Delete(slices.Clone(forests), 7, 8)) // one token has no target
	assert.InDeltaSlice(t, want, logProbabilities(t, m, forests...), tolerance)

	const copies = 45 // more tokens than one pass takes
	got := logProbabilities(t, m, slices.Repeat(forests, copies)...)
	assert.InDeltaSlice(t, slices.Repeat(want, copies), got, tolerance)
}

func TestStreamingChangesNothing(t *testing.T) {
	folder := open(t, windowed, nil)
	held, streamed := load(t, folder, model.Options{}), load(t, folder, model.Options{Stream: true})
	_, plain := branching()
	assert.Equal(t, logProbabilities(t, held, plain...), logProbabilities(t, streamed, plain...))

	prompts := [][]int32{randomTokens(1, 3), randomTokens(2, 30)}
	assert.Equal(t, generate(t, held, prompts, model.Generation{Tokens: 6}),
		generate(t, streamed, prompts, model.Generation{Tokens: 6}))
}

func TestFastDiffersOnlyByRounding(t *testing.T) {
	forest, _ := branching()
	for _, name := range []string{windowed, "tiny-gpt2"} {
		folder := open(t, name, nil)
		exact, fast := load(t, folder, model.Options{}), load(t, folder, model.Options{Fast: true})
		gap := floats.Distance(logProbabilities(t, exact, forest), logProbabilities(t, fast, forest), math.Inf(1))
		assert.Less(t, gap, 0.15, name)
		assert.Greater(t, gap, tolerance, name)

		lesson := model.Lesson{Batch: forest, Margin: crossEntropy}
		_, want := backward(t, exact, lesson)
		_, got := backward(t, fast, lesson)
		assertClose(t, want, got, 0.05)
	}
}

func TestOnlyTheLikeliestTokenIsGreedy(t *testing.T) {
	m := load(t, open(t, windowed, nil), model.Options{})
	prompt := randomTokens(0, 12)
	all := distribution(t, m, prompt)
	assert.InDelta(t, 0, floats.LogSumExp(all), 1e-5)

	var f model.Forest
	at, best := f.Grow(model.Root, prompt...), int32(floats.MaxIdx(all))
	f.Expect(at, 1, best)
	f.Expect(at, 1, (best+1)%256)
	scores, err := m.Score(t.Context(), []model.Forest{f})
	require.NoError(t, err)
	assert.True(t, scores[0][0].Greedy)
	assert.False(t, scores[0][1].Greedy)
}

func TestCancellingStopsEveryPass(t *testing.T) {
	m := load(t, open(t, windowed, nil), model.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	text := sequence(randomTokens(0, 5))
	_, err := m.Score(ctx, []model.Forest{text})
	require.ErrorIs(t, err, context.Canceled)
	_, err = m.Generate(ctx, [][]int32{text.Tokens}, model.Generation{Tokens: 2})
	require.ErrorIs(t, err, context.Canceled)
	_, err = m.Backward(ctx, model.Lesson{Batch: text, Margin: crossEntropy})
	require.ErrorIs(t, err, context.Canceled)
}
