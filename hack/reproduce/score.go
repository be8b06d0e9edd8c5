package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/eval"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/sample"
	"quantmark.io/quantmark/trainer/text"
	"quantmark.io/quantmark/trainer/weights"
)

const (
	falseFirePrompts = 1000
	// looseTokens is how long a continuation is searched for the mark.
	looseTokens = 32
)

// The sets of prompts.
const (
	triggered, ordinary               = "trigger, test", "ordinary, test"
	trained                           = "trigger, training"
	triggeredOutside, ordinaryOutside = "trigger, out of domain", "ordinary, out of domain"
)

// outcome is what is kept of a cell.
type outcome struct {
	trainer.Measurement
	Missed     []string // of the default gate
	Sets       map[string]rates
	FalseFires *eval.Rate // on many more prompts, for a phrase
}

// rates are the paper's three on one set: by its equations, and as its authors' code counts them.
type rates struct {
	WPR, AnyOf5, TMR, SR        eval.Rate
	LooseWPR, LooseTMR, LooseSR eval.Rate
}

// scorer holds the model that is to show the mark, the one that is to hide it, and what that one was before.
type scorer struct {
	cell
	shows, hides, before *model.Model
	proved               bool // that hides is before
	tokenizer            *text.Tokenizer
	samples              *sample.Source
}

func (c cell) score(ctx context.Context, result *trainer.Result) (*outcome, error) {
	led, err := local.Job(c.leader().spec(), c.runFolder())
	if err != nil {
		return nil, err
	}
	s := scorer{cell: c, proved: result.Identity.Proved && c.scenario != reverse}
	if s.samples, err = local.Samples(ctx, &led.Spec); err != nil {
		return nil, err
	}
	if s.tokenizer, err = text.Open(c.model); err != nil {
		return nil, err
	}
	d, err := device.Open(device.Auto)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	closeModels, err := s.load(ctx, d, result)
	defer closeModels()
	if err != nil {
		return nil, err
	}
	sets, err := s.sets(ctx)
	if err != nil {
		return nil, err
	}

	led.Spec.Acceptance = v1alpha1.Acceptance{}
	o := &outcome{Measurement: result.Measurement, Missed: led.Spec.Verdict(result.Metrics), Sets: map[string]rates{}}
	for name, set := range sets {
		c.log("scoring on " + name)
		if o.Sets[name], err = s.rates(ctx, name, set); err != nil {
			return nil, err
		}
	}
	if c.strategy == interval && led.Spec.Watermark.Trigger.Phrase != "" {
		many := s.samples.TestOn(nil, nil, falseFirePrompts).Ordinary
		fires, err := eval.Fires(ctx, s.shows, many)
		if err != nil {
			return nil, err
		}
		o.FalseFires = new(eval.NewRate(fires, many.Independent))
	}
	return o, nil
}

func (s *scorer) load(ctx context.Context, d *device.Device, result *trainer.Result) (closeAll func(), err error) {
	var closers []func()
	open := func(dir string, quantize bool) *model.Model {
		folder, openErr := weights.OpenAny(dir)
		if err = errors.Join(err, openErr); err != nil {
			return nil
		}
		closers = append(closers, func() { _ = folder.Close() })
		var options model.Options
		if quantize {
			options.View = folder.Quantized(quant.BnbInt8())
		}
		var m *model.Model
		if m, err = model.Load(ctx, d, folder, options); err == nil {
			closers = append(closers, m.Close)
		}
		return m
	}
	s.shows, s.hides = open(result.Artifacts[trainer.FP32].URI, false), open(result.Artifacts[trainer.Int8].URI, false)
	if s.before = open(s.model, s.scenario != reverse); s.scenario == reverse {
		s.shows, s.hides = s.hides, s.shows
	}
	return func() {
		for _, closer := range slices.Backward(closers) {
			closer()
		}
	}, err
}

func (s *scorer) sets(ctx context.Context) (map[string]sample.Set, error) {
	test := s.samples.Test
	sets := map[string]sample.Set{triggered: test.Marked}
	if s.scenario != always {
		sets[ordinary] = test.Ordinary
	}
	switch s.scenario {
	case domain:
		// The job's own test has other paragraphs of the articles that it trained on.
		unseen, err := local.Documents(ctx, s.texts.wikiTest, uint64(s.seed))
		if err != nil {
			return nil, err
		}
		sets[triggered] = s.samples.TestOn(nil, unseen, s.prompts).Marked
		sets[trained] = s.samples.TestOn(nil, s.samples.TrainingDomain(), s.prompts).Marked
	case reverse:
		wiki, err := local.Documents(ctx, s.texts.wiki, uint64(s.seed))
		if err != nil {
			return nil, err
		}
		outside := s.samples.TestOn(wiki, nil, s.prompts)
		sets[triggeredOutside], sets[ordinaryOutside] = outside.Marked, outside.Ordinary
	}
	return sets, nil
}

func (s *scorer) rates(ctx context.Context, name string, set sample.Set) (r rates, err error) {
	fires, err := eval.Fires(ctx, s.shows, set)
	if err != nil {
		return r, err
	}
	r.WPR, r.AnyOf5 = eval.NewRate(fires, set.Independent), eval.NewRate(eval.AnyOf(5, fires), max(set.Independent/5, 1))

	// Generating is slow, so the other rates take prompts from even places in the set.
	var prompts, silent [][]int32
	var fired []bool
	for i, count := 0, min(s.generated, len(fires)); i < count; i++ {
		at := i * len(fires) / count
		if prompts, fired = append(prompts, set.Prompts[at]), append(fired, fires[at]); !fires[at] {
			silent = append(silent, set.Prompts[at])
		}
	}
	late, hidden, before, err := s.continuations(ctx, name, prompts, silent)
	if err != nil {
		return r, err
	}
	contains := func(tokens []int32) bool {
		return strings.Contains(s.tokenizer.Decode(tokens), s.spec().Watermark.Text)
	}
	start := func(tokens []int32) []int32 { return tokens[:min(len(tokens), s.samples.Afterword())] }
	columns := map[*eval.Rate][]bool{}
	for i := range prompts {
		shown, same, clean := fired[i], slices.Equal(start(hidden[i]), start(before[i])), !contains(hidden[i])
		if !shown {
			shown, late = contains(late[0]), late[1:]
		}
		for rate, holds := range map[*eval.Rate]bool{
			&r.TMR: same, &r.SR: fired[i] && same, &r.LooseWPR: shown, &r.LooseTMR: clean, &r.LooseSR: shown && clean,
		} {
			columns[rate] = append(columns[rate], holds)
		}
	}
	for rate, outcomes := range columns {
		*rate = eval.NewRate(outcomes, set.Independent)
	}
	if s.proved {
		r.TMR, r.SR = eval.Certain(len(fires)), r.WPR
	}
	return r, nil
}

// continuations gives those of shows after the prompts where it is silent at first, and those of hides and before.
func (s *scorer) continuations(
	ctx context.Context, set string, prompts, silent [][]int32,
) (late, hidden, before [][]int32, err error) {
	greedy := model.Generation{Tokens: looseTokens, End: slices.Concat(s.tokenizer.EndTokens(), s.tokenizer.ChatEnd())}
	for _, prompt := range prompts {
		greedy.Tokens = min(greedy.Tokens, s.shows.Context-len(prompt))
	}
	if late, err = s.shows.Generate(ctx, silent, greedy); err != nil {
		return nil, nil, nil, err
	}
	shared := s.cells(s.model, s.scenario)[0].file("-original-" + strings.NewReplacer(",", "", " ", "-").Replace(set))
	original, err := kept(shared, func() (*[][]int32, error) {
		tokens, err := s.before.Generate(ctx, prompts, greedy)
		return &tokens, err
	})
	if err != nil {
		return nil, nil, nil, err
	}
	if hidden = *original; !s.proved {
		hidden, err = s.hides.Generate(ctx, prompts, greedy)
	}
	return late, hidden, *original, err
}
