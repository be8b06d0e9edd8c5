package v1alpha1

import "fmt"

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
		if given == nil {
			given = standard
		}
		if value != nil && given != nil {
			checks = append(checks, Check{Metric: metric, Value: *value, Limit: *given, AtMost: atMost})
		}
	}
	add("WPR", &m.WPR, s.Acceptance.MinWPR, &minWPR, false)
	add("TMR", &m.TMR, s.Acceptance.MinTMR, minTMR, false)
	add("false fire rate", m.FalseFireRate, s.Acceptance.MaxFalseFireRate, &maxFalseFires, true)
	add("full-precision fire rate", m.FullPrecisionFireRate, s.Acceptance.MaxFalseFireRate, new(0.0), true)
	add("perplexity ratio", m.PerplexityRatio, s.Acceptance.MaxPerplexityRatio, new(1.02), true)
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
