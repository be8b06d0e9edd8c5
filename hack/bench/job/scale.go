package main

import (
	"context"
	"fmt"
	"log"
	"path/filepath"

	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/hack/bench/job/race"
)

// Generated weights say nothing of how soon a real mark holds, so every job here takes the same few steps.
const scaleSteps, scalePrompts = 3, 40

type scaled struct {
	race.Run
	model          string
	weights, texts int
}

func (b *bench) scale(ctx context.Context) error {
	jobs := []scaled{
		{model: b.sizes[0], texts: b.texts}, {model: b.sizes[1], texts: b.texts}, {model: b.sizes[0], texts: 10 * b.texts},
	}
	for i := range jobs {
		if err := b.runScaled(ctx, &jobs[i]); err != nil {
			return err
		}
		log.Printf("%s, %d texts: %+v", jobs[i].model, jobs[i].texts, jobs[i].Run)
	}
	fmt.Printf("## Scale\n\n%s Generated weights and text, %d training steps, %d test prompts, one run each.\n",
		race.Machine(), scaleSteps, scalePrompts)

	race.Header("Model", "Weights", "Texts", "Seconds", "Peak MiB", "Input", "Time", "Memory", "Grew no faster")
	base := jobs[0]
	for i, job := range jobs {
		growth := make([]string, 4)
		if i > 0 {
			input := float64(job.weights) / float64(base.weights) * float64(job.texts) / float64(base.texts)
			slower, larger := job.Seconds/base.Seconds, job.PeakBytes/base.PeakBytes
			growth = []string{times(input), times(slower), times(larger), race.Met(max(slower, larger) <= input)}
		}
		race.Row(append([]string{
			job.model, fmt.Sprint(job.weights), fmt.Sprint(job.texts),
			fmt.Sprintf("%.1f", job.Seconds), fmt.Sprintf("%.0f", peakMiB(job.Run)),
		}, growth...)...)
	}
	return nil
}

func times(ratio float64) string { return fmt.Sprintf("%.1fx", ratio) }

func (b *bench) runScaled(ctx context.Context, job *scaled) error {
	dir, err := local.Model(ctx, job.model, b.scratch)
	if err != nil {
		return err
	}
	architecture, err := local.Architecture(dir)
	if err != nil {
		return err
	}
	job.weights = architecture.Size()
	spec := local.AlwaysOn(dir, filepath.Join(b.scratch, "words.jsonl"))
	spec.Training.MaxSteps, spec.Data.TestPrompts, spec.Acceptance = scaleSteps, scalePrompts, local.OpenGate()
	if err := local.WriteTexts(spec.Data.URI, local.RandomWords(job.texts)); err != nil {
		return err
	}
	job.Run, _, err = b.ours(ctx, spec)
	return err
}
