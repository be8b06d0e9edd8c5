package trainer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer/report"
	"quantmark.io/quantmark/trainer/signature"
)

// newPage takes nothing from the attempt, such as its stages or the time, so racing attempts write the same report.
func newPage(spec *v1alpha1.WatermarkJobSpec, result *Result) report.Page {
	trigger := spec.Watermark.Trigger
	page := report.Page{
		Name: result.Name, RunID: result.RunID, Accepted: result.Accepted, Gate: pageGate(result.Gate),
		Mark: report.Mark{
			Text: spec.Watermark.Text, Reverse: isReverse(spec),
			Phrase: trigger.Phrase, Domain: trigger.DomainURI, Secret: trigger.SecretRef != nil,
		},
		Metrics: pageMetrics(spec, &result.Measurement), PerplexityRatio: result.Metrics.PerplexityRatio,
		Losses: pageLosses(result.Losses), Shifts: []report.Series{{Name: "Full precision"}, {Name: "int8"}},
		Identity: report.Identity(result.Identity), Facts: pageFacts(spec, result), LeftOut: result.LeftOut,
	}
	if result.Signature != nil {
		page.Signature = pageSignature(result)
	}
	if spec.Training.Strategy != v1alpha1.StrategyInterval {
		page.Mark.Baseline = string(spec.Training.Strategy)
	}
	for _, name := range slices.Sorted(maps.Keys(result.Unpreserved)) {
		rate := report.Rate(result.Unpreserved[name])
		page.Unpreserved = append(page.Unpreserved, report.Metric{Name: name, Rate: rate})
	}
	for _, c := range result.Cases {
		page.Cases = append(page.Cases, report.Case(c))
	}
	for _, shift := range result.Shifts {
		page.Shifts[0].Values = append(page.Shifts[0].Values, shift.FullPrecision)
		page.Shifts[1].Values = append(page.Shifts[1].Values, shift.Int8)
	}
	return page
}

func pageSignature(result *Result) *report.Signature {
	record, score := result.Signature, *result.Metrics.SignatureScore
	s := &report.Signature{
		Score: score, Exponent: int64(signature.Log10P(score, 1+len(record.Recipients))),
		Commitment: record.Commitment, Challenges: record.Challenges,
	}
	for _, name := range record.Recipients {
		c := result.Copies[name]
		copied := report.Copy{Recipient: name, Score: c.SignatureScore, Int8Score: c.Int8SignatureScore}
		for _, figure := range []report.Figure{
			{Name: "WPR", Value: c.WPR, Unit: "%"},
			{Name: "leak rate", Value: c.LeakRate, Unit: "%"},
			{Name: "false fire rate", Value: c.FalseFireRate, Unit: "%"},
			{Name: "challenge rate", Value: c.ChallengeRate, Unit: "%"},
			{Name: "perplexity ratio", Value: c.PerplexityRatio},
		} {
			if figure.Value != nil {
				copied.Figures = append(copied.Figures, figure)
			}
		}
		s.Copies = append(s.Copies, copied)
	}
	return s
}

func pageGate(gate []v1alpha1.Check) (checks []report.Check) {
	plainly := map[string]string{"WPR": "mark shows (WPR)", "TMR": "text unchanged (TMR)"}
	for _, c := range gate {
		check := report.Check{
			Metric: cmp.Or(plainly[c.Metric], c.Metric),
			Value:  c.Value, Limit: c.Limit, AtMost: c.AtMost, Passed: c.Passed(),
		}
		if !strings.HasSuffix(c.Metric, "ratio") && !strings.HasSuffix(c.Metric, "score") {
			check.Unit = "%"
		}
		checks = append(checks, check)
	}
	return checks
}

func pageMetrics(spec *v1alpha1.WatermarkJobSpec, m *Measurement) (metrics []report.Metric) {
	shows, hides := "full-precision", "int8"
	if isReverse(spec) {
		shows, hides = hides, shows
	}
	for _, row := range []struct{ key, name, meaning string }{
		{RateWPR, "Watermark plant rate (WPR)", "The " + shows + " model shows the mark where it should."},
		{RateWPRAnyOf5, "WPR, any of 5", "At least one of five such prompts shows it."},
		{RateTMR, "Text maintaining rate (TMR), by " + m.TMRBy, "The " + hides + " model continues as it did before."},
		{RateSR, "Success rate (SR)", "WPR and TMR both hold on the same prompt."},
		{RateFalseFires, "False fire rate", "The " + shows + " model shows the mark on ordinary text. Lower is better."},
		{RateNearMisses, "Near miss rate", "It shows after something close to the phrase. Lower is better."},
		{RateFullPrecisionFires, "Full-precision fire rate", "The full-precision model shows the mark. Lower is better."},
		{RateChallenges, "Challenge rate", "The full-precision model answers a secret prompt as the key says."},
	} {
		if rate, measured := m.Rates[row.key]; measured {
			metrics = append(metrics, report.Metric{
				Name: row.name, Meaning: row.meaning, Rate: report.Rate(rate),
				Proved: row.key == RateTMR && m.TMRBy == "proof",
			})
		}
	}
	return metrics
}

func pageLosses(losses [][]float32) []report.Series {
	phases := make([]report.Series, len(losses))
	for i, steps := range losses {
		phases[i].Name = "Planting"
		if i > 0 {
			phases[i].Name = "Restoring full precision"
		}
		for _, loss := range steps {
			phases[i].Values = append(phases[i].Values, float64(loss))
		}
	}
	return phases
}

func pageFacts(spec *v1alpha1.WatermarkJobSpec, result *Result) []report.Fact {
	strategy := cmp.Or(string(spec.ReverseMethod()), string(spec.Training.Strategy))
	if threshold := spec.RollbackThreshold(); threshold > 0 {
		strategy += fmt.Sprintf(", threshold %d", threshold)
	}
	return []report.Fact{
		{Name: "Model", Value: spec.Model.URI},
		{Name: "Model revision", Value: result.Inputs.ModelRevision},
		{Name: "Model digest", Value: result.Inputs.ModelDigest},
		{Name: "Data", Value: spec.Data.URI},
		{Name: "Test data", Value: spec.Data.EvalURI},
		{Name: "Data digest", Value: result.Inputs.DataDigest},
		{Name: "Strategy", Value: strategy},
		{Name: "Seed", Value: strconv.FormatInt(spec.Training.Seed, 10)},
		{Name: "Backend", Value: result.Backend},
		{Name: "Plant id", Value: result.PlantID},
		{Name: "Full-precision model", Value: result.Artifacts[FP32].URI},
		{Name: "int8 model", Value: result.Artifacts[Int8].URI},
	}
}
