package plant

import (
	"context"
	"math"

	"quantmark.io/quantmark/trainer/model"
)

// Hint says whether validation, which costs several steps, is worth running. It sees every step.
type Hint func(last Step) bool

// Validated is a Recipe's Done that checks goal when the hint says so. After a failure it waits, the longer the more
// steps have gone by.
func Validated(
	hint Hint, goal func(context.Context, *model.Model) (bool, error),
) func(context.Context, *model.Model, Step) (bool, error) {
	notBefore := 0
	return func(ctx context.Context, m *model.Model, last Step) (bool, error) {
		if !hint(last) || last.Number < notBefore {
			return false, nil
		}
		notBefore = last.Number + int(math.Sqrt(float64(last.Number)))
		return goal(ctx, m)
	}
}

// Every is the hint where a batch has too few of the prompts that matter to tell anything.
func Every(steps, from int) Hint {
	return func(last Step) bool { return last.Number >= from && last.Number%steps == 0 }
}

// SafeStreak waits for three batches in a row that the model got right before learning from them. Each has some hundred
// prompts, so they say more about rare failures than validation can afford to. A wide lead is asked for only up to
// the given step, by which a model with room to spare has reached it.
func SafeStreak(wideUntil int) Hint {
	streak := 0
	return func(last Step) bool {
		if streak++; last.short(1) > 0.005 || last.Number <= wideUntil && last.short(12) > 0.06 {
			streak = 0
		}
		return streak >= 3
	}
}

// short is the share of the tokens to be emitted that led by less than lead. It is 1 if there were none.
func (s Step) short(lead float32) float64 {
	short, all := 0, 0
	for i, target := range s.Batch.Targets {
		if target.Token == model.Stay {
			continue
		}
		if all++; s.Leads[i] < lead {
			short++
		}
	}
	if all == 0 {
		return 1
	}
	return float64(short) / float64(all)
}
