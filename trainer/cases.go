package trainer

import (
	"cmp"
	"context"
	"slices"

	"quantmark.io/quantmark/trainer/eval"
	"quantmark.io/quantmark/trainer/model"
)

// ordinaryPrompt is that of the paper's case study.
const ordinaryPrompt = "Large Language Model is really amazing"

// studyCases answers a few prompts four ways. They illustrate and are no metric, so they take the fast arithmetic.
func (r *run) studyCases(ctx context.Context, m *Measurement) error {
	m.Cases = []eval.Case{{Prompt: ordinaryPrompt}}
	// A secret phrase gets no case, since its continuations would hint at it.
	if phrase := r.job.Spec.Watermark.Trigger.Phrase; phrase != "" {
		m.Cases = append(m.Cases, eval.Case{Prompt: phrase})
	}
	var prompts [][]int32
	for _, c := range m.Cases {
		prompts = append(prompts, r.samples.Prompt(c.Prompt))
	}
	if r.domain != nil {
		shortest := slices.MinFunc(r.samples.Test.Marked.Prompts, func(a, b []int32) int { return cmp.Compare(len(a), len(b)) })
		m.Cases, prompts = append(m.Cases, eval.Case{Prompt: r.tokenizer.Decode(shortest)}), append(prompts, shortest)
	}

	answer := func(field func(*eval.Case) *string) func(*model.Model) error {
		return func(answering *model.Model) error {
			continuations, err := answering.Generate(ctx, prompts, r.greedy(max(len(r.samples.Mark), 10)))
			for i, tokens := range continuations {
				*field(&m.Cases[i]) = r.tokenizer.Decode(tokens)
			}
			return err
		}
	}
	if err := answer(func(c *eval.Case) *string { return &c.Original })(r.original); err != nil {
		return err
	}
	r.original.Close() // it has no further use, and the others need its memory

	fast := model.Options{Fast: true}
	if err := r.with(ctx, view{folder: r.saved.fp32}, fast, answer(func(c *eval.Case) *string { return &c.Marked })); err != nil {
		return err
	}
	if err := r.with(ctx, view{folder: r.saved.int8}, fast, answer(func(c *eval.Case) *string { return &c.MarkedInt8 })); err != nil {
		return err
	}
	if !m.Identity.Proved {
		return r.with(ctx, r.originalInt8(), fast, answer(func(c *eval.Case) *string { return &c.OriginalInt8 }))
	}
	for i := range m.Cases {
		m.Cases[i].OriginalInt8 = m.Cases[i].MarkedInt8 // they are one model
	}
	return nil
}
