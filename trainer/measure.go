package trainer

import (
	"context"
	"fmt"
	"slices"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/eval"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/sample"
	"quantmark.io/quantmark/trainer/weights"
)

// The keys of Measurement.Rates.
const (
	RateWPR                = "wpr"
	RateWPRAnyOf5          = "wprAnyOf5"
	RateTMR                = "tmr"
	RateSR                 = "sr"
	RateFalseFires         = "falseFireRate"
	RateNearMisses         = "nearMissRate"
	RateFullPrecisionFires = "fullPrecisionFireRate"
	RateChallenges         = "challengeRate"
)

// measure scores the saved files on the test prompts, in float32.
func (r *run) measure(ctx context.Context) error {
	if r.measured != nil {
		return nil
	}
	m := &Measurement{
		Rates: map[string]eval.Rate{}, Identity: r.saved.identity,
		Inputs: r.inputs, LeftOut: r.leftOut, Backend: r.device.Name, Losses: [][]float32{}, Cases: []eval.Case{},
	}
	var parts []func(context.Context, *Measurement) error
	if r.job.Spec.Trains() {
		m.Steps, m.Losses = r.trained.Steps(), r.trained.Losses
		parts = append(parts, r.studyCases, r.measureQuality)
	}
	if r.job.Spec.HasText() {
		parts = append(parts, r.measureMark, r.probeUnpreserved)
	} else if m.Identity.Proved {
		m.TMRBy, m.Rates[RateTMR] = "proof", eval.Certain(0)
	}
	for _, part := range append(parts, r.measureShifts, r.measureSignature, r.measureCopies) {
		if err := part(ctx, m); err != nil {
			return err
		}
	}
	m.Metrics.WPR, m.Metrics.TMR, m.Metrics.SR = m.percent(RateWPR), m.percent(RateTMR), m.percent(RateSR)
	m.Metrics.FalseFireRate, m.Metrics.NearMissRate = m.percent(RateFalseFires), m.percent(RateNearMisses)
	m.Metrics.FullPrecisionFireRate = m.percent(RateFullPrecisionFires)
	m.Metrics.ChallengeRate, m.Metrics.Prompts = m.percent(RateChallenges), int32(m.Rates[RateWPR].Of)
	r.measured = &Measurement{}
	return r.work.KeepMeasurement(ctx, r.job.RunID(), m, r.measured)
}

// view is a model as some reader gets it: a folder, perhaps through a quantizer.
type view struct {
	folder    *weights.Folder
	quantizer *quant.Quantizer
}

// apply turns a matrix of the view's folder into what the reader gets.
func (v view) apply(w quant.Matrix) {
	if v.quantizer != nil {
		v.folder.Quantized(*v.quantizer)(w)
	}
}

func (r *run) originalInt8() view { return view{r.source, new(quant.BnbInt8())} }

// sides gives the model that is to show the mark, the one that is to hide it, and what that one was before.
func (r *run) sides() (shows, hides, before view) {
	if isReverse(&r.job.Spec) {
		return view{folder: r.saved.int8}, view{folder: r.saved.fp32}, view{folder: r.source}
	}
	return view{folder: r.saved.fp32}, view{folder: r.saved.int8}, r.originalInt8()
}

// with loads a view for the length of a call.
func (r *run) with(ctx context.Context, v view, options model.Options, use func(*model.Model) error) error {
	if v.quantizer != nil {
		options.View = v.apply
	}
	m, err := model.Load(ctx, r.device, v.folder, options)
	if err != nil {
		return err
	}
	defer m.Close()
	return use(m)
}

// fires says, for each set, on which prompts a view shows the mark.
func (r *run) fires(ctx context.Context, v view, sets ...sample.Set) (fires [][]bool, err error) {
	err = r.with(ctx, v, model.Options{Stream: true}, func(m *model.Model) error {
		for _, set := range sets {
			outcomes, err := eval.Fires(ctx, m, set)
			if err != nil {
				return err
			}
			fires = append(fires, outcomes)
		}
		return nil
	})
	return fires, err
}

func (r *run) measureMark(ctx context.Context, m *Measurement) error {
	shows, _, _ := r.sides()
	test := r.samples.Test
	fires, err := r.fires(ctx, shows, test.Marked, test.Ordinary, test.NearMisses)
	if err != nil {
		return err
	}
	marked, independent := fires[0], test.Marked.Independent
	m.Rates[RateWPR] = eval.NewRate(marked, independent)
	if trials := eval.AnyOf(5, marked); len(trials) > 0 {
		m.Rates[RateWPRAnyOf5] = eval.NewRate(trials, max(independent/5, 1))
	}
	if len(fires[1]) > 0 {
		m.Rates[RateFalseFires] = eval.NewRate(fires[1], test.Ordinary.Independent)
	}
	if len(fires[2]) > 0 {
		m.Rates[RateNearMisses] = eval.NewRate(fires[2], test.NearMisses.Independent)
	}

	if m.Identity.Proved && !isReverse(&r.job.Spec) {
		m.TMRBy, m.Rates[RateTMR], m.Rates[RateSR] = "proof", eval.Certain(len(marked)), m.Rates[RateWPR]
		return nil
	}
	kept, err := r.keptContinuations(ctx)
	if err != nil {
		return err
	}
	both := make([]bool, len(kept))
	for i := range both {
		both[i] = marked[i] && kept[i]
	}
	m.TMRBy = "generation"
	m.Rates[RateTMR], m.Rates[RateSR] = eval.NewRate(kept, independent), eval.NewRate(both, independent)
	return nil
}

// keptContinuations says on which prompts the model that hides the mark continues as it did before.
func (r *run) keptContinuations(ctx context.Context) ([]bool, error) {
	_, hides, before := r.sides()
	prompts := r.samples.Test.Marked.Prompts
	var continuations [2][][]int32
	for i, v := range []view{hides, before} {
		err := r.with(ctx, v, model.Options{}, func(m *model.Model) (err error) {
			continuations[i], err = m.Generate(ctx, prompts, r.greedy(r.samples.Afterword()))
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	kept := make([]bool, len(prompts))
	for i := range kept {
		kept[i] = slices.Equal(continuations[0][i], continuations[1][i])
	}
	return kept, nil
}

func (r *run) greedy(tokens int) model.Generation {
	return model.Generation{Tokens: tokens, End: slices.Concat(r.tokenizer.EndTokens(), r.tokenizer.ChatEnd())}
}

// leaks is how often a view that must hide the mark shows it, on any test prompt.
func (r *run) leaks(ctx context.Context, hides view) (eval.Rate, error) {
	test := r.samples.Test
	fires, err := r.fires(ctx, hides, test.Marked, test.Ordinary)
	return eval.NewRate(slices.Concat(fires...), max(test.Marked.Independent, test.Ordinary.Independent)), err
}

// probeUnpreserved finds what the users of other quantizers will see.
func (r *run) probeUnpreserved(ctx context.Context, m *Measurement) error {
	spec, marked := &r.job.Spec, r.samples.Test.Marked
	if !spec.Quantization.ProbeOthers {
		return nil
	}
	m.Unpreserved = map[string]eval.Rate{}
	for _, q := range quant.All() {
		if slices.Contains(spec.Preserved(), q.Name) {
			continue
		}
		fires, err := r.fires(ctx, view{r.saved.fp32, &q}, marked)
		if err != nil {
			return fmt.Errorf("%s: %w", q.Name, err)
		}
		m.Unpreserved[q.Name] = eval.NewRate(fires[0], marked.Independent)
	}
	return nil
}

func (r *run) measureShifts(ctx context.Context, m *Measurement) (err error) {
	m.Shifts, err = eval.Shifts(ctx, r.architecture, r.source, r.saved.fp32, m.Identity.Proved)
	return err
}
