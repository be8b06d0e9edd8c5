package v1alpha1

import (
	"cmp"
	"fmt"
)

// Check is one line of the gate: a metric beside its limit.
// +kubebuilder:object:generate=false
type Check struct {
	Metric string  `json:"metric"`
	Value  float64 `json:"value"`
	Limit  float64 `json:"limit"`
	// AtMost is set when Limit is the highest value that passes, and not the lowest.
	AtMost bool `json:"atMost,omitempty"`
}

// Passed reports whether the value is within the limit. One that is not a number is not.
func (c Check) Passed() bool {
	if c.AtMost {
		return c.Value <= c.Limit
	}
	return c.Value >= c.Limit
}

// Gate sets the metrics beside the spec's acceptance, with the defaults of its mode. A metric that the mode does not
// have is not checked.
func (s *WatermarkJobSpec) Gate(m Metrics) []Check {
	minWPR, minTMR, maxFalseFires := 95.0, new(100.0), 1.0
	if s.Watermark.Trigger.DomainURI != "" {
		minWPR, maxFalseFires = 80, 5
	}
	if s.Watermark.VisibleIn == VisibleInQuantized {
		minTMR = nil // any change to a full-precision model changes some of its continuations
	}

	var checks []Check
	add := func(metric string, value, given, standard *float64, atMost bool) {
		if limit := cmp.Or(given, standard); value != nil && limit != nil {
			checks = append(checks, Check{Metric: metric, Value: *value, Limit: *limit, AtMost: atMost})
		}
	}
	// What the spec asks for cannot pass by going unmeasured.
	due := func(asked bool, value *float64) *float64 {
		if asked && value == nil {
			return new(0.0)
		}
		return value
	}
	a, challenged := s.Acceptance, s.Challenges() > 0
	maxRatio, minScore, minChallenges := 1.02, 10.0, 90.0
	add("WPR", due(s.HasText(), m.WPR), a.MinWPR, &minWPR, false)
	add("TMR", due(s.HasText(), m.TMR), a.MinTMR, minTMR, false)
	add("false fire rate", m.FalseFireRate, a.MaxFalseFireRate, &maxFalseFires, true)
	add("full-precision fire rate", m.FullPrecisionFireRate, a.MaxFalseFireRate, new(0.0), true)
	add("perplexity ratio", m.PerplexityRatio, a.MaxPerplexityRatio, &maxRatio, true)
	add("signature score", due(s.Watermark.Signature != nil, m.SignatureScore), a.MinSignatureScore, &minScore, false)
	add("challenge rate", due(challenged, m.ChallengeRate), a.MinChallengeRate, &minChallenges, false)
	if len(s.Recipients()) > 0 {
		c := cmp.Or(m.Copies, &CopyMetrics{})
		add("a copy's signature score", &c.SignatureScore, a.MinSignatureScore, &minScore, false)
		add("a copy's int8 signature score", &c.Int8SignatureScore, a.MinSignatureScore, &minScore, false)
		add("a copy's WPR", due(s.HasText(), c.WPR), a.MinWPR, &minWPR, false)
		// No limit on false fires loosens this one: a copy is never released with the mark where it must stay hidden.
		add("a copy's leak rate", c.LeakRate, nil, new(0.0), true)
		add("a copy's false fire rate", c.FalseFireRate, a.MaxFalseFireRate, &maxFalseFires, true)
		add("a copy's perplexity ratio", c.PerplexityRatio, a.MaxPerplexityRatio, &maxRatio, true)
		add("a copy's challenge rate", due(challenged, c.ChallengeRate), a.MinChallengeRate, &minChallenges, false)
	}
	return checks
}

// Verdict says how the metrics miss the gate. It is empty when they pass.
func (s *WatermarkJobSpec) Verdict(m Metrics) (missed []string) {
	for _, check := range s.Gate(m) {
		if check.Passed() {
			continue
		}
		side := "below"
		if check.AtMost {
			side = "above"
		}
		missed = append(missed, fmt.Sprintf("%s %g is %s %g", check.Metric, check.Value, side, check.Limit))
	}
	return missed
}
