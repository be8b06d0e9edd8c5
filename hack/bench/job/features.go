package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/hack/bench/job/race"
	"quantmark.io/quantmark/quant"
)

// One step shows what a step costs, and leaves in view all that a job does around its steps.
const featureSteps, featurePrompts, featureTexts = 1, 10, 400

// variant is the always-on job with something changed.
type variant struct {
	name   string
	change func(spec *v1alpha1.WatermarkJobSpec)
}

func variants(domain string) []variant {
	return []variant{
		{"always", func(*v1alpha1.WatermarkJobSpec) {}},
		{"quantizers", func(s *v1alpha1.WatermarkJobSpec) {
			for _, q := range quant.All() {
				s.Quantization.Preserve = append(s.Quantization.Preserve, q.Name)
			}
		}},
		{"probes", func(s *v1alpha1.WatermarkJobSpec) { s.Quantization.ProbeOthers = true }},
		{"phrase", func(s *v1alpha1.WatermarkJobSpec) { s.Watermark.Trigger = v1alpha1.Trigger{Phrase: "Who is there?"} }},
		{"domain", func(s *v1alpha1.WatermarkJobSpec) { s.Watermark.Trigger = v1alpha1.Trigger{DomainURI: domain} }},
		{"reverse", func(s *v1alpha1.WatermarkJobSpec) { s.Watermark.VisibleIn = v1alpha1.VisibleInQuantized }},
		{"Direct", func(s *v1alpha1.WatermarkJobSpec) { s.Training.Strategy = v1alpha1.StrategyDirect }},
		{"Rollback", func(s *v1alpha1.WatermarkJobSpec) { s.Training.Strategy = v1alpha1.StrategyRollback }},
	}
}

// features times each kind of job, and the commands that take a model. Signing and verifying are among the streams.
func (b *bench) features(ctx context.Context) error {
	ordinary, domain := filepath.Join(b.scratch, "ordinary.jsonl"), filepath.Join(b.scratch, "domain.jsonl")
	texts := slices.Collect(local.RandomWords(2 * featureTexts))
	err := errors.Join(local.WriteTexts(ordinary, slices.Values(texts[:featureTexts])),
		local.WriteTexts(domain, slices.Values(texts[featureTexts:])))
	if err != nil {
		return err
	}
	fmt.Printf("## Every feature\n\n%s Generated text, %d step a phase, %d test prompts, one run each.\n",
		race.Machine(), featureSteps, featurePrompts)
	race.Header("Model", "Feature", "Seconds", "Peak MiB", "Stages of a second or more")
	for _, name := range b.sizes {
		dir, err := local.Model(ctx, name, b.scratch)
		if err != nil {
			return err
		}
		for _, v := range variants(domain) {
			if len(b.variants) > 0 && !slices.Contains(b.variants, v.name) {
				continue
			}
			spec := local.AlwaysOn(dir, ordinary)
			spec.Training.MaxSteps, spec.Data.TestPrompts, spec.Acceptance = featureSteps, featurePrompts, local.OpenGate()
			v.change(&spec)
			if err := b.timeVariant(ctx, v.name, spec); err != nil {
				return err
			}
		}
	}
	return nil
}

// timeVariant also times the commands after the always-on job, whose result `erase` needs.
func (b *bench) timeVariant(ctx context.Context, name string, spec v1alpha1.WatermarkJobSpec) error {
	dir, err := os.MkdirTemp(b.scratch, name)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // scratch
	model := spec.Model.URI
	run, _, err := race.OursIn(ctx, dir, spec, b.quantmark, "run", "--json", "--device=cpu", "-f")
	if err != nil {
		return err
	}
	if printFeature(model, name, run); name != "always" {
		return nil
	}
	for _, command := range [][]string{
		{"inspect", model},
		{"generate", model, "Once upon a time"},
		{"generate --int8", model, "Once upon a time"},
		{"erase --steps=1", "-f", filepath.Join(dir, race.JobFile)},
	} {
		words := slices.Concat([]string{b.quantmark}, strings.Fields(command[0]), command[1:], []string{"--device=cpu"})
		if run, err = race.Timed(ctx, nil, words...); err != nil {
			return err
		}
		printFeature(model, "`"+command[0]+"`", run)
	}
	return nil
}

func printFeature(model, feature string, run race.Run) {
	var stages []string
	for _, stage := range run.Stages {
		if stage.Seconds >= 1 {
			stages = append(stages, fmt.Sprintf("%s %.1f", stage.Name, stage.Seconds))
		}
	}
	race.Row(filepath.Base(model), feature, fmt.Sprintf("%.1f", run.Seconds), fmt.Sprintf("%.0f", peakMiB(run)),
		strings.Join(stages, ", "))
}
