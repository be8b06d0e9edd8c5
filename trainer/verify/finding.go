// Package verify decides whether a suspect, as weights or behind an API, carries a key's signature. Every p-value is an
// upper bound that holds for any suspect made without the key, corrected for all that was tried.
package verify

import (
	"fmt"
	"math"
)

// Log10Threshold is the logarithm of the largest corrected p-value that counts as a match.
const Log10Threshold = -9

// Verdict is the answer in a word.
type Verdict string

// A suspect that does not match is Inconclusive if the test could not have found the signature.
const (
	Match        Verdict = "match"
	NoMatch      Verdict = "no match"
	Inconclusive Verdict = "inconclusive"
)

// Finding is the result of a test, and what `quantmark verify --json` prints.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	// Log10P is the logarithm of the best corrected p-value. The value itself is often too small for a float.
	Log10P float64 `json:"log10P"`
	// Tries is the number of tests that p-values are corrected for.
	Tries int      `json:"tries"`
	Notes []string `json:"notes,omitempty"`

	Weights    *WeightsFinding   `json:"weights,omitempty"`
	Challenges *ChallengeFinding `json:"challenges,omitempty"`
}

func (f *Finding) note(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...))
}

// FormatP writes a p-value from its logarithm, rounded up so that it stays a bound.
func FormatP(log10P float64) string {
	if log10P >= 0 {
		return "1"
	}
	exponent := math.Floor(log10P)
	mantissa := math.Ceil(10*math.Pow(10, log10P-exponent)) / 10
	if mantissa >= 10 {
		mantissa, exponent = 1, exponent+1
	}
	return fmt.Sprintf("%.1fe%.0f", mantissa, exponent)
}
