// Package eval measures a model: how often it shows the mark, and how much else about it has changed.
package eval

import "math"

// Rate is a share of prompts, in percent, with its 95% confidence interval.
type Rate struct {
	Percent float64 `json:"percent"`
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	Count   int     `json:"count"`
	Of      int     `json:"of"`
}

// NewRate counts the true outcomes. Prompts cut from one text are not independent, so the interval is Wilson's for
// the number that are, which errs on the wide side.
func NewRate(outcomes []bool, independent int) Rate {
	r := Rate{Of: len(outcomes), High: 100}
	for _, outcome := range outcomes {
		if outcome {
			r.Count++
		}
	}
	if r.Of == 0 {
		return r
	}
	const z = 1.959964
	p, n := float64(r.Count)/float64(r.Of), float64(min(independent, r.Of))
	centre, spread := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	percent := func(share float64) float64 { return math.Round(1e4*max(share, 0)) / 100 }
	r.Percent, r.Low, r.High = percent(p), percent((centre-spread)/(1+z*z/n)), percent((centre+spread)/(1+z*z/n))
	return r
}

// Certain is a rate that a proof gives, not a sample.
func Certain(prompts int) Rate {
	return Rate{Percent: 100, Low: 100, High: 100, Count: prompts, Of: prompts}
}

// AnyOf is the paper's multiple-random test: it tries n prompts at a time, and passes if one of them fires.
// Neighbours may share a text, so a trial takes prompts that lie far apart.
func AnyOf(n int, outcomes []bool) []bool {
	trials := make([]bool, len(outcomes)/n)
	for i, outcome := range outcomes[:len(trials)*n] {
		trials[i%len(trials)] = trials[i%len(trials)] || outcome
	}
	return trials
}
