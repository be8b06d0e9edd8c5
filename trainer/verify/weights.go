package verify

import (
	"cmp"
	"context"
	"slices"

	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/suspect"
)

const (
	// leastShare is the share of a model's weights below which a miss says too little about the rest.
	leastShare = 0.1
	// margin is the number of deviations by which an intact signature must clear the threshold for a miss to count.
	margin = 3
)

// WeightsFinding is what a suspect's weights showed.
type WeightsFinding struct {
	// Matches has each recipient that matches, the strongest first.
	Matches []Score `json:"matches"`
	// Recipients is the number of names that were tried, beside the publisher.
	Recipients int `json:"recipients"`
	// Compared counts weights of the blocks' linear layers, and Share is its part of the Total of such weights in the
	// original, or in the suspect if WithOriginal is not set.
	Compared     int       `json:"compared"`
	Total        int       `json:"total"`
	Share        float64   `json:"share"`
	WithOriginal bool      `json:"withOriginal"`
	Formats      []string  `json:"formats"`
	Skipped      []Skipped `json:"skipped,omitempty"`
}

// Score is a recipient's best statistic. The publisher's name is empty.
type Score struct {
	Recipient string    `json:"recipient"`
	Statistic Statistic `json:"statistic"`
	Z         float64   `json:"z"`
	Log10P    float64   `json:"log10P"`
}

// Weights looks in a model for the patterns of the publisher and of each recipient. original may be nil.
func Weights(ctx context.Context, model, original *suspect.Model, key signature.Key, recipients []string,
) (*Finding, error) {
	recipients = signature.Recipients(recipients)
	claims := []Claim{{key, signature.Publisher}}
	for _, name := range recipients {
		claims = append(claims, Claim{key, name})
	}
	w := &WeightsFinding{
		Matches: []Score{}, Recipients: len(recipients),
		Total: cmp.Or(original, model).Size(), WithOriginal: original != nil, Formats: model.Formats(),
	}
	var pairs []Pair
	pairs, w.Skipped = Pairs(model, original)

	// The weaker statistics are a second round beside an original, which may itself be signed. They count as tried
	// even when the first round makes them needless.
	rounds, decisive := [][]Statistic{{Residual, Raw}}, Residual
	if original != nil {
		rounds, decisive = slices.Insert(rounds, 0, []Statistic{Difference}), Difference
	} else if len(recipients) > 0 {
		decisive = Raw
	}
	f := &Finding{Tries: len(claims) * len(slices.Concat(rounds...)), Weights: w}
	var basis *Scores // those of the decisive statistic, by which a miss is judged
	for _, statistics := range rounds {
		scores, err := Scan(ctx, pairs, statistics, claims)
		if err != nil {
			return nil, err
		}
		basis = cmp.Or(basis, scores[decisive])
		if f.collect(claims, statistics, scores); len(w.Matches) > 0 {
			break
		}
	}
	w.Compared, w.Share = basis.finite, float64(basis.finite)/float64(max(w.Total, 1))
	f.judge(basis)
	if original != nil && len(model.Layers) > 0 {
		f.doubtOriginal(basis)
	}
	return f, nil
}

func (f *Finding) collect(claims []Claim, statistics []Statistic, scores map[Statistic]*Scores) {
	for i, claim := range claims {
		best := slices.MaxFunc(statistics, func(a, b Statistic) int {
			return cmp.Compare(scores[a].Score(i), scores[b].Score(i))
		})
		z := scores[best].Score(i)
		log10P := signature.Log10P(z, f.Tries)
		if f.Log10P = min(f.Log10P, log10P); log10P <= Log10Threshold {
			f.Weights.Matches = append(f.Weights.Matches, Score{claim.Recipient, best, z, log10P})
		}
	}
	slices.SortStableFunc(f.Weights.Matches, func(a, b Score) int { return cmp.Compare(b.Z, a.Z) })
}

func (f *Finding) judge(basis *Scores) {
	w := f.Weights
	switch {
	case len(w.Matches) > 0:
		f.Verdict = Match
	case w.Share < leastShare:
		f.Verdict = Inconclusive
		f.note("A miss counts only when %.0f%% of the weights of the blocks' linear layers were compared.", 100*leastShare)
	case signature.Log10P(basis.reach()-margin, f.Tries) > Log10Threshold:
		f.Verdict = Inconclusive
		f.note("These weights are too few or too noisy: an intact signature would score only about z = %.1f.",
			basis.reach())
		if !w.WithOriginal {
			f.note("With --original the test is far stronger.")
		}
	default:
		f.Verdict = NoMatch
	}
	if f.Verdict != Match && w.Recipients == 0 {
		f.note("Only the publisher's pattern was tried. A recipient's copy needs --recipient or --result.")
	}
}

// doubtOriginal says when the original does not look like the suspect's unsigned source.
func (f *Finding) doubtOriginal(difference *Scores) {
	const check = "--original is the wrong model, or the suspect does not descend from it"
	switch w := f.Weights; {
	case w.Compared == 0:
		f.note("No layer could be compared with the original: if their shapes differ, %s.", check)
	case len(w.Matches) > 0 && w.Matches[0].Statistic != Difference:
		f.note("The match came only without the original. --original must be the source from before signing.")
	case difference.resembling < w.Compared/2:
		f.note("Most weights do not resemble the original's: %s, or its neurons were reordered.", check)
	case difference.Squares == 0:
		f.note("The compared weights equal the original's.")
	}
}
