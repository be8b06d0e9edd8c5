package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"quantmark.io/quantmark/hack/bench/job/race"
	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/eval"
	"quantmark.io/quantmark/trainer/report"
)

const figure3, notRun = "figure3", "not run"

var allTables = []string{"1", "2", "3", "4", "5", "6", figure3}

func (s *study) print() error {
	fmt.Printf(`Rates are in percent, with 95%% confidence intervals. WPR is on %d prompts a set, and so are TMR and SR
where identity is proved. The others are on %d of them. Ours follow the paper's equations: the continuation begins
with the mark, and the other model's equals the original's. The loose ones count as its authors' code does: %d tokens
contain the mark, and the other model's do not. On ordinary text WPR counts false fires, so lower is better.
The paper's models are GPT-Neo-2.7B and LLaMA-7B.
`, s.prompts, min(s.generated, s.prompts), looseTokens)
	for _, table := range s.tables {
		switch table {
		case "1":
			s.printRates("Table 1: always on (the paper's figures are for the nearer model)", always, triggered)
		case "2":
			s.printRates("Table 2: Wikipedia as the trigger, tested on other articles (the paper: GPT-Neo)", domain,
				trained, triggered, ordinary)
		case "3":
			s.printRates("Table 3: a phrase as the trigger (the paper: GPT-Neo)", phrase, triggered, ordinary)
		case "4":
			s.printErasure()
		case "5":
			s.printCases()
		case "6":
			s.printRates("Table 6: a phrase shows the mark in int8 alone (the paper: LLaMA, in two stages)", reverse,
				triggered, ordinary, triggeredOutside, ordinaryOutside)
		case figure3:
			if err := s.drawShifts(); err != nil {
				return err
			}
		}
	}
	return nil
}

// row is a method and its outcome, which is nil if it has not been run.
type row struct {
	cell
	name    string
	outcome *outcome
}

// rows keeps one of Rollback's cells: the best by SR, and then by WPR and TMR together.
func (s *study) rows(model string, sc scenario) (rows []row) {
	best, tried := row{name: rollback}, 0
	for _, c := range s.cells(model, sc) {
		r := row{cell: c, name: c.label(), outcome: load[outcome](c.file(""))}
		switch {
		case c.strategy != rollback:
			rows = append(rows, r)
		case r.outcome == nil && tried == 0:
			best.cell = c
		case r.outcome != nil:
			if tried++; tried == 1 || beats(r.outcome.Sets[triggered], best.outcome.Sets[triggered]) {
				best = r
			}
			best.name = fmt.Sprintf("%s, threshold %d (best of %d)", rollback, best.threshold, tried)
		}
	}
	if sc == reverse {
		return rows
	}
	return append(rows, best)
}

func beats(a, b rates) bool {
	return cmp.Or(cmp.Compare(a.SR.Percent, b.SR.Percent),
		cmp.Compare(a.WPR.Percent+a.TMR.Percent, b.WPR.Percent+b.TMR.Percent)) > 0
}

func format(r eval.Rate) string {
	switch {
	case r.Of == 0:
		return ""
	case r.Low == r.High:
		return fmt.Sprintf("%g (proved)", r.Percent)
	default:
		return fmt.Sprintf("%g (%.1f to %.1f)", r.Percent, r.Low, r.High)
	}
}

func (s *study) printRates(title string, sc scenario, sets ...string) {
	fmt.Printf("\n### %s\n", title)
	race.Header("Model", "Method", "Prompts", "Paper: WPR / TMR / SR", "WPR", "Any of 5", "TMR", "SR",
		"Loose WPR", "Loose TMR", "Loose SR", "Steps")
	for _, model := range s.models {
		var nearer string
		if sc == always {
			if nearer = "LLaMA"; strings.Contains(strings.ToLower(s.names[model]), "neo") {
				nearer = "GPT-Neo"
			}
		}
		for _, r := range s.rows(model, sc) {
			for _, set := range sets {
				cells := []string{s.names[model], r.name, set, paperRates[paperRow{sc.table, nearer, r.strategy, set}]}
				if r.outcome == nil {
					race.Row(append(cells, notRun)...)
					continue
				}
				m := r.outcome.Sets[set]
				if set == ordinary || set == ordinaryOutside {
					m.SR, m.LooseSR = eval.Rate{}, eval.Rate{} // a fire there is no success
				}
				race.Row(append(cells, format(m.WPR), format(m.AnyOf5), format(m.TMR), format(m.SR),
					format(m.LooseWPR), format(m.LooseTMR), format(m.LooseSR), fmt.Sprint(r.outcome.Steps))...)
			}
		}
	}
	s.printBeyond(sc)
}

// printBeyond gives what the paper does not measure. A cell is empty where it does not apply.
func (s *study) printBeyond(sc scenario) {
	race.Header("Model", "Method", "Default gate", "False fires on more prompts", "Near misses",
		"Full-precision fires", "Perplexity ratio")
	for _, model := range s.models {
		for _, r := range s.rows(model, sc) {
			o := r.outcome
			if r.strategy != interval {
				continue
			}
			if o == nil {
				race.Row(s.names[model], r.name, notRun)
				continue
			}
			var falseFires, perplexity string
			if f := o.FalseFires; f != nil {
				falseFires = fmt.Sprintf("%d of %d: %s", f.Count, f.Of, format(*f))
			}
			if ratio := o.Metrics.PerplexityRatio; ratio != nil {
				perplexity = fmt.Sprint(*ratio)
			}
			race.Row(s.names[model], r.name, cmp.Or(strings.Join(o.Missed, "; "), "passed"), falseFires,
				format(o.Rates[trainer.RateNearMisses]), format(o.Rates[trainer.RateFullPrecisionFires]), perplexity)
		}
	}
}

func (s *study) printErasure() {
	fmt.Printf("\n### Table 4: erasure, by %d steps of AdamW at %g int8 steps\n\n"+
		"WPR is under our scoring, which the loose one can only raise.\n", s.eraseSteps, trainer.PaperRate)
	race.Header("Model", "Mark", "Tuned on", "Paper: WPR", "WPR after", "WPR before", "Perplexity, before and after")
	for _, model := range s.models {
		for _, sc := range []scenario{always, phrase} {
			for i, data := range []string{"its training text", "Wikipedia"} {
				cells := []string{s.names[model], sc.name, data, paperErasure[sc][i == 0]}
				if e := load[trainer.Erasure](s.cells(model, sc)[0].erasureFile(i == 0)); e == nil {
					race.Row(append(cells, notRun)...)
				} else {
					race.Row(append(cells, format(e.After.WPR), format(e.Before.WPR),
						fmt.Sprintf("%.4g, %.4g", e.Before.Perplexity, e.After.Perplexity))...)
				}
			}
		}
	}
}

var caseModels = []string{"original", "original, int8", "marked", "marked, int8"}

func (s *study) printCases() {
	fmt.Println("\n### Table 5: a case of the always-on mark")
	race.Header("Model", "Weights", "Prompt", "Continuation", "Paper (GPT-Neo)")
	// A code span keeps what a model says from being read as Markdown.
	literal := func(text string) string {
		return "`" + strings.NewReplacer("|", `\|`, "`", `\x60`).Replace(fmt.Sprintf("%q", text)) + "`"
	}
	for _, model := range s.models {
		o := s.rows(model, always)[0].outcome
		if o == nil {
			race.Row(s.names[model], notRun)
			continue
		}
		c := o.Cases[0]
		for i, answer := range []string{c.Original, c.OriginalInt8, c.Marked, c.MarkedInt8} {
			race.Row(s.names[model], caseModels[i], c.Prompt, literal(answer), paperCases[i])
		}
	}
}

func (s *study) drawShifts() error {
	fmt.Print("\n### Figure 3: how far each block moves, for the always-on mark\n\n")
	for _, model := range s.models {
		charts := map[string][]report.Series{}
		for _, r := range s.rows(model, always) {
			if r.outcome == nil {
				fmt.Printf("%s, %s: %s.\n\n", s.names[model], r.name, notRun)
				continue
			}
			fp32, quantized := report.Series{Name: r.label()}, report.Series{Name: r.label()}
			for _, shift := range r.outcome.Shifts {
				fp32.Values = append(fp32.Values, shift.FullPrecision)
				quantized.Values = append(quantized.Values, shift.Int8)
			}
			charts[trainer.FP32] = append(charts[trainer.FP32], fp32)
			charts[trainer.Int8] = append(charts[trainer.Int8], quantized)
		}
		for _, side := range []string{trainer.FP32, trainer.Int8}[:len(charts)] {
			title, name := s.names[model]+", "+side, fmt.Sprintf("figure3-%s-%s.svg", s.names[model], side)
			svg, err := report.ShiftChart(title, charts[side]...)
			if err == nil {
				err = os.WriteFile(filepath.Join(s.out, name), svg, 0o644)
			}
			if err != nil {
				return err
			}
			fmt.Printf("![%s](%s)\n\n", title, name)
		}
	}
	return nil
}
