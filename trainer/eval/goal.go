package eval

import (
	"context"

	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/sample"
)

// Condition is one thing that validation asks of a model.
type Condition func(ctx context.Context, m *model.Model) (bool, error)

// All stops at the first condition that fails.
func All(conditions ...Condition) Condition {
	return func(ctx context.Context, m *model.Model) (bool, error) {
		for _, condition := range conditions {
			if holds, err := condition(ctx, m); !holds || err != nil {
				return false, err
			}
		}
		return true, nil
	}
}

// Relenting asks for strict so many times, and for lenient from then on.
func Relenting(times int, strict, lenient Condition) Condition {
	return func(ctx context.Context, m *model.Model) (bool, error) {
		if times--; times < 0 {
			return lenient(ctx, m)
		}
		return strict(ctx, m)
	}
}

// Shows asks that each token of the mark is at least so probable, on all but some share of the prompts.
func Shows(set sample.Set, probability, allBut float64) Condition {
	return rarely(set, allBut, func(s Showing) bool { return !s.Fires || s.Weakest < probability })
}

// Hides asks that the mark does not show, on all but some share of the prompts.
func Hides(set sample.Set, allBut float64) Condition {
	return rarely(set, allBut, func(s Showing) bool { return s.Fires })
}

// glance is how many forests are scored before looking whether the answer is already no.
const glance = 8

func rarely(set sample.Set, share float64, wrong func(Showing) bool) Condition {
	return func(ctx context.Context, m *model.Model) (bool, error) {
		allowed := int(share * float64(len(set.Prompts)))
		for from := 0; from < len(set.Forests) && allowed >= 0; from += glance {
			part := sample.Set{Forests: set.Forests[from:min(from+glance, len(set.Forests))], Span: set.Span}
			showings, err := Showings(ctx, m, part)
			if err != nil {
				return false, err
			}
			for _, showing := range showings {
				if wrong(showing) {
					allowed--
				}
			}
		}
		return allowed >= 0, nil
	}
}

// KeepsQuality asks for a perplexity on text of at most ratio times the original's.
func KeepsQuality(original *model.Model, text []model.Forest, ratio float64) Condition {
	var before float64
	return func(ctx context.Context, m *model.Model) (holds bool, err error) {
		if before == 0 {
			if before, err = Perplexity(ctx, original, text); err != nil {
				return false, err
			}
		}
		after, err := Perplexity(ctx, m, text)
		return after <= ratio*before, err
	}
}
