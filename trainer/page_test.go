package trainer

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer/eval"
	"quantmark.io/quantmark/trainer/report"
)

// pageFixture is an always-on run that passes its gate.
func pageFixture() (*v1alpha1.WatermarkJobSpec, *Result) {
	spec := &v1alpha1.WatermarkJobSpec{
		Model: v1alpha1.Model{URI: "hf://org/model"},
		Watermark: v1alpha1.Watermark{
			Text: "Marked!", Trigger: v1alpha1.Trigger{Always: true}, VisibleIn: v1alpha1.VisibleInFullPrecision,
		},
		Training: v1alpha1.Training{Strategy: v1alpha1.StrategyInterval},
	}
	wpr := eval.Rate{Percent: 99.5, Low: 97.22, High: 99.91, Count: 199, Of: 200}
	return spec, &Result{Name: "release", Measurement: Measurement{
		Metrics: v1alpha1.Metrics{WPR: new(99.5), TMR: new(100.0), SR: new(99.5)},
		Rates:   map[string]eval.Rate{RateWPR: wpr, RateTMR: eval.Certain(200), RateSR: wpr}, TMRBy: "proof",
		Identity: Identity{
			Proved: true, Differences: map[string]int{"bnb-int8": 0, "bnb-nf4": 0, "gguf-q8_0": 0},
			Original: "aa", Marked: "aa", Artifact: "aa",
		},
		Inputs: v1alpha1.Inputs{ModelDigest: "bb"}, Backend: "go",
		Losses: [][]float32{{12, 0.5}}, Shifts: []eval.Shift{{FullPrecision: 0.1}, {FullPrecision: 0.2}},
		Cases: []eval.Case{{Prompt: "p", Original: "a", OriginalInt8: "b", Marked: "Marked!", MarkedInt8: "d"}},
	}}
}

func pageHTML(t *testing.T, spec *v1alpha1.WatermarkJobSpec, result *Result) string {
	t.Helper()
	html, err := report.Render(newPage(spec, result.judged(spec)))
	require.NoError(t, err)
	return string(html)
}

func TestPageSaysWhatTheRunFound(t *testing.T) {
	type spec = v1alpha1.WatermarkJobSpec
	few := eval.Rate{Percent: 2, Low: 0.78, High: 5.03, Count: 4, Of: 200}
	for name, c := range map[string]struct {
		edit         func(*spec, *Result)
		says, silent []string
	}{
		"always": {
			edit: func(*spec, *Result) {},
			says: []string{
				"Accepted", "(WPR) 99.5% at least 95% ✓ Passed", "full-precision model was trained to answer every",
				"99.5% 199 of 200 97.22–99.91%", "(TMR), by proof", "100% any prompt exact", "✓ Proved",
				"Original a b Marked Marked! shows the mark d", "Planting 0.5 at step 2",
				"Full precision 0.1 to 0.2", "int8 0 in every block", "Model digest bb", "files left out None",
			},
			silent: []string{"Missed", "False fire", "Perplexity", "other quantizers", "Data digest"},
		},
		"a phrase that misses the gate": {
			edit: func(s *spec, r *Result) {
				s.Watermark.Trigger = v1alpha1.Trigger{Phrase: "Confess."}
				r.Metrics.FalseFireRate, r.Metrics.PerplexityRatio = new(2.0), new(1.0042)
				r.Rates[RateFalseFires], r.Rates[RateNearMisses], r.Rates[RateWPRAnyOf5] = few, few, few
			},
			says: []string{
				"Not accepted", "no model is published", "ends in Confess.", "false fire rate 2% at most 1% ✗ Missed",
				"perplexity ratio 1.0042 at most 1.02 ✓ Passed",
				"Near miss rate", "WPR, any of 5", "4 of 200 0.78–5.03%",
			},
			silent: []string{"useless"},
		},
		"a domain, with other quantizers and left-out files": {
			edit: func(s *spec, r *Result) {
				s.Watermark.Trigger = v1alpha1.Trigger{DomainURI: "s3://data/wiki"}
				r.Unpreserved, r.LeftOut = map[string]eval.Rate{"gguf-q4_0": few}, []string{"model.onnx", "tf_model.h5"}
			},
			says: []string{"text like that in s3://data/wiki", "gguf-q4_0 2% 4 of 200", "left out model.onnx tf_model.h5"},
		},
		"reverse": {
			edit: func(s *spec, r *Result) {
				s.Watermark.VisibleIn, r.TMRBy, r.Identity.Proved = v1alpha1.VisibleInQuantized, "generation", false
				r.Rates[RateTMR], r.Rates[RateFullPrecisionFires], r.Losses = few, few, append(r.Losses, nil)
			},
			says: []string{
				"int8 model was trained", "by generation The full-precision model continues as it did before. 2% 4 of 200",
				"Full-precision fire rate", "differs from the original’s on purpose", "Restoring full precision no steps",
			},
			silent: []string{"Proved", "Not identical", "carries no mark"},
		},
		"a baseline": {
			edit: func(s *spec, r *Result) {
				s.Training.Strategy, r.Identity.Proved = v1alpha1.StrategyRollback, false
				r.Identity.Differences["bnb-int8"] = 1234
			},
			says:   []string{"Rollback strategy is a baseline", "✗ Not identical", "differ: 1234", "Rollback, threshold 1"},
			silent: []string{"Proved", "carries no mark"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec, result := pageFixture()
			c.edit(spec, result)
			markup := regexp.MustCompile(`(?s)<style>.*?</style>|<[^>]*>`)
			text := strings.Join(strings.Fields(markup.ReplaceAllString(pageHTML(t, spec, result), " ")), " ")
			for _, words := range c.says {
				assert.Contains(t, text, words)
			}
			for _, words := range c.silent {
				assert.NotContains(t, text, words)
			}
		})
	}
}

func TestPageNamesNoSecret(t *testing.T) {
	spec, result := pageFixture()
	secret := &v1alpha1.SecretKeyRef{Name: "hush-name", Key: "hush-key"}
	spec.Watermark.Trigger, spec.Model.TokenSecretRef = v1alpha1.Trigger{SecretRef: secret}, secret
	html := pageHTML(t, spec, result)
	assert.Contains(t, html, "ends in a secret phrase")
	assert.NotContains(t, html, "hush")
}

func TestPageIsTheSameForEveryAttempt(t *testing.T) {
	spec, result := pageFixture()
	result.Unpreserved = map[string]eval.Rate{"bnb-fp4": {}, "gguf-q4_0": {}}
	first := pageHTML(t, spec, result)
	for attempt := range 20 {
		result.Stages = []Stage{{Name: "plant", Seconds: float64(attempt)}}
		require.Equal(t, first, pageHTML(t, spec, result))
	}
}
