package report

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fullPage has every optional part, and text in every field that a user or a model can fill.
func fullPage(text string) Page {
	rate := Rate{Percent: 94.99, Low: 91.04, High: 97.26, Count: 94990, Of: 100000}
	const digest = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
	return Page{
		Name: text, RunID: digest[:16],
		Gate: []Check{
			{Metric: "WPR", Unit: "%", Value: 94.99, Limit: 95},
			{Metric: "perplexity ratio", Value: math.MaxFloat32, Limit: 1.02, AtMost: true},
			{Metric: "full-precision fire rate", Unit: "%", AtMost: true, Passed: true},
		},
		Mark:            Mark{Text: text, Phrase: text},
		Metrics:         []Metric{{Name: "Watermark plant rate (WPR)", Meaning: "The model shows the mark.", Rate: rate}},
		PerplexityRatio: new(float64(math.MaxFloat32)),
		Unpreserved:     []Metric{{Name: "gguf-q4_0", Rate: rate}},
		Cases:           []Case{{text, text, text, text, text}},
		Losses:          []Series{{"Planting", []float64{12, 0.3, 0, -1e-7}}, {"Restoring full precision", nil}},
		Shifts:          []Series{{"Full precision", []float64{0.1, 0.2}}, {"int8", []float64{0, 0}}},
		Identity: Identity{
			Differences: map[string]int{"bnb-int8": 7, "bnb-nf4": 0}, Original: digest, Marked: digest, Artifact: digest,
		},
		Facts:   []Fact{{"Model", text}},
		LeftOut: []string{text},
	}
}

func render(t *testing.T, page Page) string {
	t.Helper()
	html, err := Render(page)
	require.NoError(t, err)
	return string(html)
}

func TestInvisibleCharactersAreSpelledOut(t *testing.T) {
	for text, shown := range map[string]string{
		"a\u202eb\u2066c":        "a‹U+202E›b‹U+2066›c",
		"\x1b[2J\r\x7f\u0085":    "‹U+001B›[2J‹U+000D›‹U+007F›‹U+0085›",
		"a\u200bb\u2028\ufeff":   "a‹U+200B›b‹U+2028›‹U+FEFF›",
		"a\U000e0041":            "a‹U+E0041›",
		"one\n\ttwo":             "one↵⇥two",
		"half a rune: \xe2\x82!": "half a rune: \ufffd\ufffd!",
		"水印 می\u200cشود":         "水印 می\u200cشود",
	} {
		assert.Contains(t, render(t, fullPage(text)), "<samp><bdi>"+shown+"</bdi></samp>")
	}
	assert.NotContains(t, render(t, fullPage("\u202e")), "\u202e")
}

func TestAValueJustShortOfItsLimitIsNotRounded(t *testing.T) {
	assert.Regexp(t, `(?s)<li class="missed">.*<b>94.99%</b>\s*<[^>]*>at least 95%</span>\s*<strong>✗ Missed`,
		render(t, fullPage("text")))
}

func TestOnlyAContinuationThatBeginsWithTheMarkIsFlagged(t *testing.T) {
	page := fullPage("Marked!")
	page.Cases = []Case{{Marked: " Marked! And", MarkedInt8: "Not Marked!"}}
	html := render(t, page)
	assert.Contains(t, html, " Marked! And</bdi></samp> <mark>")
	assert.Contains(t, html, "Not Marked!</bdi></samp></td>")
}
