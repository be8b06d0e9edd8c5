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
func Every(steps int) Hint {
	return func(last Step) bool { return last.Number%steps == 0 }
}

// From holds a hint back until a step.
func (h Hint) From(step int) Hint {
	return func(last Step) bool { return h(last) && last.Number >= step }
}

// Settled goes by how the model did on the last batches before it learned from them, which hold far more prompts than
// validation can afford. At most these shares of the tokens to be emitted were missed, and of those to be shunned
// emitted.
func Settled(steps int, missed, emitted float64) Hint {
	var recent []Step
	return func(last Step) bool {
		recent = append(recent[max(len(recent)+1-steps, 0):], last)
		var wanted, shunned count
		for _, step := range recent {
			wanted, shunned = wanted.plus(step.missed()), shunned.plus(step.unshunned())
		}
		return len(recent) == steps && wanted.share() <= missed && (shunned.all == 0 || shunned.share() <= emitted)
	}
}

type count struct{ some, all int }

func (c count) plus(other count) count { return count{c.some + other.some, c.all + other.all} }

// share is 1 of nothing.
func (c count) share() float64 {
	if c.all == 0 {
		return 1
	}
	return float64(c.some) / float64(c.all)
}

// missed counts the tokens to be emitted that did not lead.
func (s Step) missed() count { return s.count(false, func(own float32) bool { return own < 0 }) }

// unshunned counts the tokens to be shunned that led.
func (s Step) unshunned() count { return s.count(true, func(own float32) bool { return own > 0 }) }

func (s Step) count(shun bool, matches func(lead float32) bool) (c count) {
	for i, target := range s.Batch.Targets {
		if target.Token == model.Stay || target.Contrived || target.Shun != shun {
			continue
		}
		if c.all++; matches(s.Leads[i]) {
			c.some++
		}
	}
	return c
}
