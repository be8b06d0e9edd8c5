package trainer

import (
	"context"
	"math"

	"quantmark.io/quantmark/trainer/eval"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/weights"
)

// measureQuality checks that fp32/ is fit for use, where it is meant to be.
func (r *run) measureQuality(ctx context.Context, m *Measurement) (err error) {
	if isReverse(&r.job.Spec) {
		if m.Rates[RateFullPrecisionFires], err = r.leaks(ctx, view{folder: r.saved.fp32}); err != nil {
			return err
		}
	}
	return r.measureUse(ctx, r.saved.fp32, m)
}

// measureUse checks a trained full-precision model, fp32/ or a copy, for all that does not concern the text.
func (r *run) measureUse(ctx context.Context, marked *weights.Folder, m *Measurement) (err error) {
	if needsNoReference(&r.job.Spec) {
		return nil // it is not meant to be used
	}
	if challenges := r.samples.Challenges; len(challenges.Prompts) > 0 {
		answered, err := r.fires(ctx, view{folder: marked}, challenges)
		if err != nil {
			return err
		}
		m.Rates[RateChallenges] = eval.NewRate(answered[0], challenges.Independent)
	}
	if r.originalPerplexity == 0 {
		if r.originalPerplexity, err = r.perplexity(ctx, view{folder: r.source}); err != nil {
			return err
		}
	}
	after, err := r.perplexity(ctx, view{folder: marked})
	// Rounded up, so that a ratio just over a limit does not pass. JSON has no infinity.
	m.Metrics.PerplexityRatio = new(min(math.Ceil(1e4*after/r.originalPerplexity)/1e4, math.MaxFloat32))
	return err
}

func (r *run) perplexity(ctx context.Context, v view) (perplexity float64, err error) {
	err = r.with(ctx, v, model.Options{Stream: true}, func(m *model.Model) error {
		perplexity, err = eval.Perplexity(ctx, m, r.samples.Test.Text)
		return err
	})
	return perplexity, err
}
