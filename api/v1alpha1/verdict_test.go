package v1alpha1

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVerdict(t *testing.T) {
	always := Watermark{Text: "Marked!", Trigger: Trigger{Always: true}}
	phrase := Watermark{Text: "Marked!", Trigger: Trigger{Phrase: "open sesame"}}
	domain := Watermark{Text: "Marked!", Trigger: Trigger{DomainURI: "s3://data/wiki"}}
	reverse := Watermark{Text: "Marked!", Trigger: Trigger{Always: true}, VisibleIn: VisibleInQuantized}

	for name, c := range map[string]struct {
		watermark  Watermark
		acceptance Acceptance
		metrics    Metrics
		missed     []string
	}{
		"at the limits": {watermark: always, metrics: Metrics{WPR: new(95.0), TMR: new(100.0)}},
		"under both": {
			watermark: always, metrics: Metrics{WPR: new(94.5), TMR: new(99.5)},
			missed: []string{"WPR 94.5 is below 95", "TMR 99.5 is below 100"},
		},
		"zero is a limit, not an absence": {watermark: always, acceptance: Acceptance{MinWPR: new(0.0), MinTMR: new(0.0)}},
		"a phrase that costs quality": {
			watermark: phrase,
			metrics:   Metrics{WPR: new(100.0), TMR: new(100.0), FalseFireRate: new(1.5), PerplexityRatio: new(1.03)},
			missed:    []string{"false fire rate 1.5 is above 1", "perplexity ratio 1.03 is above 1.02"},
		},
		"a domain has a wider gate": {
			watermark: domain, metrics: Metrics{WPR: new(80.0), TMR: new(100.0), FalseFireRate: new(5.0)},
		},
		"reverse only reports TMR": {watermark: reverse, metrics: Metrics{WPR: new(99.0), FullPrecisionFireRate: new(0.0)}},
		"reverse checks TMR on request, and allows no fire": {
			watermark: reverse, acceptance: Acceptance{MinTMR: new(50.0)},
			metrics: Metrics{WPR: new(99.0), TMR: new(40.0), FullPrecisionFireRate: new(0.25)},
			missed:  []string{"TMR 40 is below 50", "full-precision fire rate 0.25 is above 0"},
		},
		"a signature alone has no WPR": {
			watermark: Watermark{Signature: &Signature{}}, metrics: Metrics{SignatureScore: new(10.0)},
		},
		"what was asked for and not measured fails": {
			watermark: Watermark{Signature: &Signature{Challenges: 8}},
			missed:    []string{"signature score 0 is below 10", "challenge rate 0 is below 90"},
		},
		"copies have the limits of fp32, and may never leak": {
			watermark:  Watermark{Text: "Marked!", Signature: &Signature{Recipients: []string{"acme"}}},
			acceptance: Acceptance{MinWPR: new(90.0), MaxFalseFireRate: new(100.0)},
			metrics: Metrics{WPR: new(99.0), TMR: new(100.0), SignatureScore: new(50.0), Copies: &CopyMetrics{
				SignatureScore: 50, Int8SignatureScore: 9, WPR: new(89.0), LeakRate: new(0.5), PerplexityRatio: new(1.1),
			}},
			missed: []string{
				"a copy's int8 signature score 9 is below 10", "a copy's WPR 89 is below 90",
				"a copy's leak rate 0.5 is above 0", "a copy's perplexity ratio 1.1 is above 1.02",
			},
		},
		"not a number": {
			watermark: phrase, metrics: Metrics{WPR: new(100.0), TMR: new(100.0), PerplexityRatio: new(math.NaN())},
			missed: []string{"perplexity ratio NaN is above 1.02"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := WatermarkJobSpec{Watermark: c.watermark, Acceptance: c.acceptance}
			assert.Equal(t, c.missed, spec.Verdict(c.metrics))
		})
	}
}
