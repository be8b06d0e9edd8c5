package v1alpha1

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVerdict(t *testing.T) {
	always := Watermark{Trigger: Trigger{Always: true}}
	phrase := Watermark{Trigger: Trigger{Phrase: "open sesame"}}
	domain := Watermark{Trigger: Trigger{DomainURI: "s3://data/wiki"}}
	reverse := Watermark{Trigger: Trigger{Always: true}, VisibleIn: VisibleInQuantized}

	for name, c := range map[string]struct {
		watermark  Watermark
		acceptance Acceptance
		metrics    Metrics
		missed     []string
	}{
		"at the limits": {watermark: always, metrics: Metrics{WPR: 95, TMR: 100}},
		"under both": {
			watermark: always, metrics: Metrics{WPR: 94.5, TMR: 99.5},
			missed: []string{"WPR 94.5 is below 95", "TMR 99.5 is below 100"},
		},
		"zero is a limit, not an absence": {watermark: always, acceptance: Acceptance{MinWPR: new(0.0), MinTMR: new(0.0)}},
		"a phrase that costs quality": {
			watermark: phrase, metrics: Metrics{WPR: 100, TMR: 100, FalseFireRate: new(1.5), PerplexityRatio: new(1.03)},
			missed: []string{"false fire rate 1.5 is above 1", "perplexity ratio 1.03 is above 1.02"},
		},
		"a domain has a wider gate": {watermark: domain, metrics: Metrics{WPR: 80, TMR: 100, FalseFireRate: new(5.0)}},
		"reverse only reports TMR":  {watermark: reverse, metrics: Metrics{WPR: 99, FullPrecisionFireRate: new(0.0)}},
		"reverse checks TMR on request, and allows no fire": {
			watermark: reverse, acceptance: Acceptance{MinTMR: new(50.0)},
			metrics: Metrics{WPR: 99, TMR: 40, FullPrecisionFireRate: new(0.25)},
			missed:  []string{"TMR 40 is below 50", "full-precision fire rate 0.25 is above 0"},
		},
		"not a number": {
			watermark: phrase, metrics: Metrics{WPR: 100, TMR: 100, PerplexityRatio: new(math.NaN())},
			missed: []string{"perplexity ratio NaN is above 1.02"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			spec := WatermarkJobSpec{Watermark: c.watermark, Acceptance: c.acceptance}
			assert.Equal(t, c.missed, spec.Verdict(c.metrics))
		})
	}
}
