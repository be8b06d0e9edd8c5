package eval

import (
	"context"
	"math"
	"slices"

	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/sample"
)

// Showing is how one prompt fares.
type Showing struct {
	// Fires is whether the greedy continuation begins with the mark. That is so exactly when each of the mark's
	// tokens is the likeliest after those before it, so one pass decides it and nothing need be generated.
	Fires bool
	// Weakest is the probability of the mark's least likely token.
	Weakest float64
}

// Showings says for each prompt of set whether m shows the mark.
func Showings(ctx context.Context, m *model.Model, set sample.Set) ([]Showing, error) {
	scores, err := m.Score(ctx, set.Forests)
	if err != nil || len(scores) == 0 {
		return nil, err
	}
	if set.Span > 0 {
		scores = slices.Collect(slices.Chunk(slices.Concat(scores...), set.Span))
	}
	var showings []Showing
	for _, span := range scores {
		showing := Showing{Fires: true, Weakest: 1}
		for _, score := range span {
			showing.Fires = showing.Fires && score.Greedy
			showing.Weakest = min(showing.Weakest, math.Exp(float64(score.LogProbability)))
		}
		showings = append(showings, showing)
	}
	return showings, nil
}

// Fires is Showings with the outcomes alone.
func Fires(ctx context.Context, m *model.Model, set sample.Set) ([]bool, error) {
	showings, err := Showings(ctx, m, set)
	fires := make([]bool, len(showings))
	for i, showing := range showings {
		fires[i] = showing.Fires
	}
	return fires, err
}

// Perplexity is m's on the targets of text.
func Perplexity(ctx context.Context, m *model.Model, text []model.Forest) (float64, error) {
	scores, err := m.Score(ctx, text)
	if err != nil {
		return 0, err
	}
	all, total := slices.Concat(scores...), 0.0
	for _, score := range all {
		total -= float64(score.LogProbability)
	}
	return math.Exp(total / float64(len(all))), nil
}
