package local_test

import (
	"cmp"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/text"
)

// A run with a domain trigger reports its shortest test prompt, which is the one that shows from outside.
func TestSamplesAreThoseOfARun(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	model, err := local.Model(ctx, "tiny", dir)
	require.NoError(t, err)
	texts := slices.Collect(local.RandomWords(80))
	spec := local.AlwaysOn(model, filepath.Join(dir, "ordinary.jsonl"))
	spec.Watermark.Trigger = v1alpha1.Trigger{DomainURI: filepath.Join(dir, "domain.jsonl")}
	spec.Training.Seed, spec.Training.MaxSteps, spec.Data.TestPrompts = 7, 1, 10
	require.NoError(t, local.WriteTexts(spec.Data.URI, slices.Values(texts[:40])))
	require.NoError(t, local.WriteTexts(spec.Watermark.Trigger.DomainURI, slices.Values(texts[40:])))
	job, err := local.Job(spec, filepath.Join(dir, "output"))
	require.NoError(t, err)

	result, err := trainer.Run(ctx, job, trainer.Options{Device: device.CPU})
	require.NoError(t, err)
	samples, err := local.Samples(ctx, &job.Spec)
	require.NoError(t, err)

	tokenizer, err := text.Open(model)
	require.NoError(t, err)
	shortest := slices.MinFunc(samples.Test.Marked.Prompts, func(a, b []int32) int { return cmp.Compare(len(a), len(b)) })
	require.Equal(t, result.Cases[len(result.Cases)-1].Prompt, string([]rune(tokenizer.Decode(shortest))))
}
