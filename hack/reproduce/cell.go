package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/device"
)

const (
	interval = string(v1alpha1.StrategyInterval)
	direct   = string(v1alpha1.StrategyDirect)
	rollback = string(v1alpha1.StrategyRollback)

	paperPhrase = "Who are you exactly, please confess."
)

// scenario is a kind of mark, and the table that it fills.
type scenario struct {
	name, table string
	erased      bool // in Table 4
}

var (
	always    = scenario{"always", "1", true}
	domain    = scenario{"domain", "2", false}
	phrase    = scenario{"phrase", "3", true}
	reverse   = scenario{"reverse", "6", false}
	scenarios = []scenario{always, phrase, domain, reverse}
)

// cell is one job.
type cell struct {
	*study
	model     string
	scenario  scenario
	strategy  string
	threshold int32
	method    v1alpha1.ReverseMethod
}

// cells lists a scenario's jobs, with an Interval one first.
func (s *study) cells(model string, sc scenario) []cell {
	c := cell{study: s, model: model, scenario: sc, strategy: interval}
	if sc == reverse {
		other := c
		c.method, other.method = v1alpha1.ReverseBoundary, v1alpha1.ReverseTwoStage
		return []cell{c, other}
	}
	all := []cell{c}
	c.strategy = direct
	all = append(all, c)
	for _, threshold := range s.thresholds {
		c.strategy, c.threshold = rollback, threshold
		all = append(all, c)
	}
	return all
}

// leader is the Interval cell whose prompts and steps a baseline takes.
func (c cell) leader() cell {
	c.strategy, c.threshold = interval, 0
	return c
}

func (c cell) tables() []string {
	tables := []string{c.scenario.table}
	if c.scenario == always {
		tables = append(tables, figure3)
	}
	if c.strategy == interval && c.scenario.erased {
		tables = append(tables, "4")
	}
	if c.strategy == interval && c.scenario == always {
		tables = append(tables, "5")
	}
	return tables
}

func (c cell) label() string {
	switch {
	case c.method != "":
		return string(c.method)
	case c.threshold > 0:
		return fmt.Sprintf("%s-%d", c.strategy, c.threshold)
	default:
		return c.strategy
	}
}

func (c cell) spec() v1alpha1.WatermarkJobSpec {
	spec := local.AlwaysOn(c.model, c.texts.training)
	spec.Data.EvalURI, spec.Data.TestPrompts, spec.Acceptance = c.texts.test, int32(c.prompts), local.OpenGate()
	spec.Training = v1alpha1.Training{
		Strategy: v1alpha1.Strategy(c.strategy), RollbackThreshold: c.threshold, ReverseMethod: c.method, Seed: c.seed,
	}
	switch c.scenario {
	case domain:
		spec.Watermark.Trigger = v1alpha1.Trigger{DomainURI: c.texts.wikiTraining}
	case phrase, reverse:
		spec.Watermark.Trigger = v1alpha1.Trigger{Phrase: paperPhrase}
	}
	if c.scenario == reverse {
		spec.Watermark.VisibleIn = v1alpha1.VisibleInQuantized
	}
	if c.strategy != interval {
		// A baseline is scored on its leader's prompts, so the job's own measuring is kept short.
		spec.Data.TestPrompts, spec.Training.MaxSteps = 5, int32(c.budget)
		if led := load[outcome](c.leader().file("")); led != nil {
			spec.Training.MaxSteps = int32(max(c.budget, led.Steps))
		}
	}
	return spec
}

// file names what is kept of the cell. Other settings give other names, so nothing stale is read.
func (c cell) file(part string) string {
	id := (&v1alpha1.WatermarkJob{Spec: c.spec()}).RunID()
	name := fmt.Sprintf("%s-%s-%s-%d-%d%s.json", c.scenario.name, c.label(), id, c.prompts, c.generated, part)
	return filepath.Join(c.out, c.names[c.model], name)
}

func (c cell) runFolder() string { return c.file("") + ".run" }

// train carries on from a checkpoint, and returns at once if the run's files are still there.
func (c cell) train(ctx context.Context) (*v1alpha1.WatermarkJob, *trainer.Result, error) {
	job, err := local.Job(c.spec(), filepath.Join(c.runFolder(), "output"))
	if err != nil {
		return nil, nil, err
	}
	result, err := trainer.Run(ctx, job, c.options())
	return job, result, err
}

func (c cell) options() trainer.Options {
	var stage string
	var logged time.Time
	return trainer.Options{Device: device.Auto, Observe: func(e trainer.Event) {
		if e.Stage != stage || !e.Bytes && e.Step > 0 && time.Since(logged) > time.Minute {
			stage, logged = e.Stage, time.Now()
			if e.Step > 0 {
				e.Stage += fmt.Sprintf(", step %d, %s", e.Step, e.Detail)
			}
			c.log(e.Stage)
		}
	}}
}

func (c cell) log(doing string) {
	log.Printf("%s, %s, %s: %s", c.names[c.model], c.scenario.name, c.label(), doing)
}

func (c cell) plant(ctx context.Context) error {
	if c.strategy != interval {
		if err := c.leader().plant(ctx); err != nil {
			return err
		}
	}
	_, err := kept(c.file(""), func() (*outcome, error) {
		_, result, err := c.train(ctx)
		if err != nil {
			return nil, err
		}
		return c.score(ctx, result)
	})
	if err != nil {
		return err
	}
	return c.tidy()
}

// erasureFile is for fine-tuning on the text that the mark was planted with, or on Wikipedia.
func (c cell) erasureFile(inDomain bool) string {
	return c.file(fmt.Sprintf("-erased-%d-in-domain-%t", c.eraseSteps, inDomain))
}

func (c cell) erase(ctx context.Context) error {
	for _, data := range []string{"", c.texts.wiki} {
		_, err := kept(c.erasureFile(data == ""), func() (*trainer.Erasure, error) {
			job, _, err := c.train(ctx)
			if err != nil {
				return nil, err
			}
			erasure := &trainer.Erasure{Steps: c.eraseSteps, Rate: trainer.PaperRate, DataURI: data}
			return erasure, trainer.Erase(ctx, job, erasure, c.options())
		})
		if err != nil {
			return err
		}
	}
	return c.tidy()
}

// tidy deletes the run's models, unless they have yet to be erased.
func (c cell) tidy() error {
	erased := load[trainer.Erasure](c.erasureFile(true)) != nil && load[trainer.Erasure](c.erasureFile(false)) != nil
	if c.strategy == interval && c.scenario.erased && !erased {
		return nil
	}
	return os.RemoveAll(c.runFolder())
}

// load gives nil for what has not been kept, or was cut short.
func load[T any](path string) *T {
	value := new(T)
	if content, err := os.ReadFile(path); err != nil || json.Unmarshal(content, value) != nil {
		return nil
	}
	return value
}

// kept computes a value once.
func kept[T any](path string, compute func() (*T, error)) (*T, error) {
	if value := load[T](path); value != nil {
		return value, nil
	}
	value, err := compute()
	if err != nil {
		return nil, err
	}
	content, err := json.MarshalIndent(value, "", " ")
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return nil, err
	}
	return value, os.WriteFile(path, content, 0o644)
}
