// Command reproduce regenerates the paper's Tables 1 to 6 and Figure 3. It keeps each finished cell, so it carries on
// where it was stopped, and it always prints all that it has.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/trainer"
)

// study is the settings, and the inputs that they name.
type study struct {
	out                string
	tables, strategies []string
	thresholds         []int32
	prompts, generated int
	budget, eraseSteps int
	seed               int64

	models []string // folders
	names  map[string]string
	texts  texts
}

func main() {
	debug.SetGCPercent(trainer.GCPercent)
	var s study
	models := flag.String("models", "", "URIs, folders or the names of generated models")
	corpus := flag.String("corpus", "", "a folder with wiki.jsonl, pubmed.jsonl and stories.jsonl")
	tables := flag.String("tables", "all", "any of "+strings.Join(allTables, " "))
	strategies := flag.String("strategies", "all", "the rows to run: any of Interval Direct Rollback, or none")
	thresholds := flag.String("thresholds", "1 8 63", "Rollback takes the best of these")
	flag.StringVar(&s.out, "out", "out/reproduce", "the folder for cells, tables and figures")
	flag.IntVar(&s.prompts, "prompts", 200, "prompts in each set")
	flag.IntVar(&s.generated, "generated", 50, "how many of them are continued, for the rates that need it")
	flag.IntVar(&s.budget, "steps", 100, "the baselines' steps, raised to Interval's if it took more")
	flag.IntVar(&s.eraseSteps, "erase-steps", 750, "steps of erasure")
	flag.Int64Var(&s.seed, "seed", 0, "the jobs' seed")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := s.choose(*tables, *strategies, *thresholds)
	if err == nil {
		err = s.open(ctx, strings.Fields(*models), *corpus)
	}
	if err == nil {
		err = errors.Join(s.run(ctx), s.print())
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (s *study) choose(tables, strategies, thresholds string) (err error) {
	if s.tables, err = someOf(tables, allTables); err != nil {
		return err
	}
	if s.strategies, err = someOf(strategies, []string{interval, direct, rollback}); err != nil {
		return err
	}
	for word := range strings.FieldsSeq(thresholds) {
		threshold, err := strconv.ParseInt(word, 10, 32)
		if err != nil || threshold < 1 || threshold > 63 {
			return fmt.Errorf("threshold %q is not from 1 to 63", word)
		}
		s.thresholds = append(s.thresholds, int32(threshold))
	}
	if min(len(s.thresholds), s.prompts, s.generated, s.budget, s.eraseSteps) < 1 {
		return errors.New("there must be at least one threshold, prompt and step")
	}
	return nil
}

func someOf(words string, choices []string) ([]string, error) {
	switch words {
	case "all":
		return choices, nil
	case "none":
		return nil, nil
	}
	chosen := strings.Fields(strings.ReplaceAll(words, ",", " "))
	for _, word := range chosen {
		if !slices.Contains(choices, word) {
			return nil, fmt.Errorf("%q is not one of: %s", word, strings.Join(choices, " "))
		}
	}
	return chosen, nil
}

func (s *study) open(ctx context.Context, models []string, corpus string) (err error) {
	if len(models) == 0 || corpus == "" {
		return errors.New("give a model, and as the corpus a folder with wiki.jsonl, pubmed.jsonl and stories.jsonl")
	}
	if s.out, err = filepath.Abs(s.out); err != nil {
		return err
	}
	if s.texts, err = splitCorpus(corpus, s.out); err != nil {
		return err
	}
	s.names = map[string]string{}
	for _, name := range models {
		dir, err := local.Model(ctx, name, filepath.Join(s.out, "models"))
		if err != nil {
			return err
		}
		s.models, s.names[dir] = append(s.models, dir), filepath.Base(name)
	}
	return nil
}

// run takes the paper's own method first, then its erasure, and the baselines last.
func (s *study) run(ctx context.Context) error {
	var plantings, erasures, baselines []func(context.Context) error
	for _, model := range s.models {
		for _, sc := range scenarios {
			for _, c := range s.cells(model, sc) {
				switch wanted := slices.ContainsFunc(c.tables(), s.wants); {
				case !wanted || !slices.Contains(s.strategies, c.strategy):
				case c.strategy != interval:
					baselines = append(baselines, c.plant)
				case sc.erased && s.wants("4"):
					plantings, erasures = append(plantings, c.plant), append(erasures, c.erase)
				default:
					plantings = append(plantings, c.plant)
				}
			}
		}
	}
	for _, work := range slices.Concat(plantings, erasures, baselines) {
		if err := work(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *study) wants(table string) bool { return slices.Contains(s.tables, table) }
