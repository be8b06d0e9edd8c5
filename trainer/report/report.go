// Package report draws a run's report.html: one page that needs no script and no network.
package report

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"strconv"
	"strings"
	"unicode"
)

// Page is all that a report shows.
type Page struct {
	Name, RunID string
	Accepted    bool
	Gate        []Check
	Mark        Mark
	Signature   *Signature

	Metrics         []Metric
	PerplexityRatio *float64
	Unpreserved     []Metric // the WPR, by quantizer
	Cases           []Case
	Losses          []Series // by phase, and then by step
	Shifts          []Series // by precision, and then by block
	Identity        Identity

	Facts   []Fact
	LeftOut []string
}

// Check is one line of the gate.
type Check struct {
	Metric, Unit   string
	Value, Limit   float64
	AtMost, Passed bool
}

// Mark says what the marked model was trained to do. With no phrase, secret or domain it shows on every prompt.
// A job that only signs has no Text.
type Mark struct {
	Text           string
	Phrase, Domain string
	Secret         bool
	Reverse        bool
	Baseline       string // the strategy, if it does not keep to the intervals
}

// Begins reports whether a continuation begins with the mark.
func (m Mark) Begins(continuation string) bool {
	return m.Text != "" && strings.HasPrefix(strings.TrimSpace(continuation), strings.TrimSpace(m.Text))
}

// Signature is what a signed run may show: nothing of the key, and of the challenges only their number.
type Signature struct {
	Score      float64
	Exponent   int64 // the p-value is under ten to this power
	Commitment string
	Challenges int
	Copies     []Copy
}

// Copy is what was measured on a recipient's copy.
type Copy struct {
	Recipient        string
	Score, Int8Score float64
	Figures          []Figure
}

// Figure is a named number.
type Figure struct {
	Name, Unit string
	Value      *float64
}

// Metric is a rate and what it means.
type Metric struct {
	Name, Meaning string
	Rate
	Proved bool // and so has no interval
}

// Rate is a share in percent, with its 95% confidence interval.
type Rate struct {
	Percent, Low, High float64
	Count, Of          int
}

// Case is one prompt, continued four ways.
type Case struct {
	Prompt, Original, OriginalInt8, Marked, MarkedInt8 string
}

// Identity is what quantizing the saved files showed.
type Identity struct {
	Proved                     bool
	Differences                map[string]int // by preserved quantizer
	Original, Marked, Artifact string         // digests
}

// Fact is a line of the run's record. One with no value is not shown.
type Fact struct{ Name, Value string }

//go:embed page.html signature.html page.css chart.svg
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	// Never rounded: a value just short of its limit must not look equal to it.
	"number":  func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) },
	"oneLine": strings.NewReplacer("\n", "↵", "\t", "⇥").Replace,
	"list":    func(items ...string) []string { return items },

	"lossChart":  lossChart,
	"shiftChart": shiftChart,
}).ParseFS(files, "*"))

// Render gives the page as HTML. Equal pages give equal bytes.
func Render(page Page) ([]byte, error) { return execute("page.html", page) }

func execute(name string, data any) ([]byte, error) {
	var out bytes.Buffer
	if err := templates.ExecuteTemplate(&out, name, data); err != nil {
		return nil, fmt.Errorf("drawing the report: %w", err)
	}
	return spellOutControls(out.String()), nil
}

// spellOutControls names the characters that escaping lets through, though they hide or reorder text. It takes the
// whole document, so that no field can be forgotten.
func spellOutControls(document string) []byte {
	const kept = "\n\t\u200c\u200d" // the joiners are part of Persian words and of emoji
	out := make([]byte, 0, len(document))
	for _, r := range document {
		if unicode.IsGraphic(r) || strings.ContainsRune(kept, r) {
			out = append(out, string(r)...)
		} else {
			out = fmt.Appendf(out, "‹%U›", r)
		}
	}
	return out
}
