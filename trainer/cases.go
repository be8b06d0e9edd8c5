package trainer

import (
	"context"
	"slices"

	"quantmark.io/quantmark/trainer/eval"
	"quantmark.io/quantmark/trainer/model"
)

// ordinaryPrompt is that of the paper's case study.
const ordinaryPrompt = "Large Language Model is really amazing"

// studyCases answers a few prompts four ways. They illustrate and are no metric, so they take the fast arithmetic.
func (r *run) studyCases(ctx context.Context, m *Measurement) (err error) {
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
		shortest := slices.MinFunc(r.samples.Test.Marked.Prompts, func(a, b []int32) int { return len(a) - len(b) })
		m.Cases, prompts = append(m.Cases, eval.Case{Prompt: r.tokenizer.Decode(shortest)}), append(prompts, shortest)
	}

	ask := func(v view) (texts []string) {
		if err != nil {
			return nil
		}
		err = r.with(ctx, v, model.Options{Fast: true}, func(answering *model.Model) error {
			continuations, err := answering.Generate(ctx, prompts, r.greedy(max(len(r.samples.Mark), 10)))
			for _, tokens := range continuations {
				texts = append(texts, r.tokenizer.Decode(tokens))
			}
			return err
		})
		return texts
	}
	original := ask(view{folder: r.source})
	marked, markedInt8 := ask(view{folder: r.saved.fp32}), ask(view{folder: r.saved.int8})
	originalInt8 := markedInt8 // where they are proved to be one model
	if !m.Identity.Proved {
		originalInt8 = ask(r.originalInt8())
	}
	if err != nil {
		return err
	}
	for i := range m.Cases {
		c := &m.Cases[i]
		c.Original, c.OriginalInt8, c.Marked, c.MarkedInt8 = original[i], originalInt8[i], marked[i], markedInt8[i]
	}
	return nil
}
