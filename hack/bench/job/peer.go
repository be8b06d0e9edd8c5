package main

import (
	"context"
	"fmt"
	"log"
	"path/filepath"
	"slices"

	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/hack/bench/job/race"
)

// The targets: how many times as long the others take, and our share of the tuned peer's memory.
const tunedTarget, paperTarget, memoryTarget = 2, 100, 0.5

// heat is one model's runs, by seed.
type heat struct {
	model              string
	ours, tuned, paper runs
}

func (b *bench) besidePeer(ctx context.Context) error {
	if err := race.WarmUp(ctx, b.python); err != nil {
		return err
	}
	var heats []heat
	for _, name := range b.models {
		dir, err := local.Model(ctx, name, b.scratch)
		if err != nil {
			return err
		}
		if b.corpus == "" {
			b.corpus = filepath.Join(b.cache, "written-by-"+filepath.Base(name)+".jsonl")
			if err := writeText(ctx, dir, b.corpus); err != nil {
				return err
			}
		}
		h := heat{model: filepath.Base(name)}
		if err := b.runHeat(ctx, &h, dir); err != nil {
			return err
		}
		heats = append(heats, h)
	}
	fmt.Printf("## The always-on job beside PyTorch\n\n%s Whole processes, taking turns, on the same prompts from %s. "+
		"Medians of %d seeds.\n", race.Machine(), filepath.Base(b.corpus), b.seeds)
	printRuns(heats)
	printTargets(heats)
	printStages(heats)
	return nil
}

func (b *bench) runHeat(ctx context.Context, h *heat, dir string) error {
	if err := readAll(dir); err != nil { // so that the first to run does not pay for the disk
		return err
	}
	spec := local.AlwaysOn(dir, b.corpus)
	record := func(list *runs, name string, run race.Run, err error) error {
		if *list = append(*list, run); err == nil {
			log.Printf("%s, seed %d, %s: %+v", h.model, spec.Training.Seed, name, run)
		}
		return err
	}
	turns := []func() error{
		func() error {
			run, _, err := b.ours(ctx, spec)
			return record(&h.ours, "Quantmark", run, err)
		},
		func() error {
			run, err := race.Peer(ctx, spec, b.python, b.peerFlags...)
			return record(&h.tuned, "tuned PyTorch", run, err)
		},
	}
	for seed := range b.seeds {
		spec.Training.Seed = int64(seed)
		for _, turn := range turns {
			if err := turn(); err != nil {
				return err
			}
		}
		slices.Reverse(turns)
	}
	if !b.paper {
		return nil
	}
	spec.Training.Seed = 0
	run, err := race.Peer(ctx, spec, b.python, "--recipe=paper",
		fmt.Sprint("--target=", h.ours.median(wpr)), fmt.Sprint("--seconds=", paperTarget*h.ours.median(seconds)))
	return record(&h.paper, "the paper's recipe", run, err)
}

func printRuns(heats []heat) {
	race.Header("Model", "Program", "Passed its gate", "Seconds (range)", "Peak MiB", "Steps", "Held-out WPR (lowest)")
	for _, h := range heats {
		row := func(program string, all runs) {
			for _, alike := range []runs{all.where(true), all.where(false)} {
				if len(alike) == 0 {
					continue
				}
				gate := fmt.Sprintf("%d of %d", len(alike), len(all))
				if !alike[0].Passed {
					gate = "**missed** in " + gate
				}
				times := alike.sorted(seconds)
				race.Row(h.model, program, gate,
					fmt.Sprintf("%.1f (%.1f to %.1f)", alike.median(seconds), times[0], times[len(times)-1]),
					fmt.Sprintf("%.0f", alike.median(peakMiB)), fmt.Sprint(alike.median(steps)),
					fmt.Sprintf("%.1f (%.1f)", alike.median(wpr), alike.sorted(wpr)[0]))
			}
		}
		row("Quantmark", h.ours)
		row("tuned PyTorch", h.tuned)
		row("the paper's recipe", h.paper)
	}
}

func printTargets(heats []heat) {
	race.Header("Model", "Measure", "Measured", "Target", "Met")
	for _, h := range heats {
		row := func(measure, measured, target string, met bool) {
			race.Row(h.model, measure, measured, target, race.Met(met))
		}
		if missed := len(h.ours.where(false)); missed > 0 {
			row("Our runs that missed the gate", fmt.Sprint(missed), "0", false)
			continue
		}
		if tuned := h.tuned.where(true); len(tuned) == 0 {
			race.Row(h.model, "Against tuned PyTorch", "no baseline: it missed its gate", "", "")
		} else {
			speed, memory := tuned.median(seconds)/h.ours.median(seconds), h.ours.median(peakMiB)/tuned.median(peakMiB)
			row("Speed, against tuned PyTorch", fmt.Sprintf("%.2fx", speed), "at least 2x", speed >= tunedTarget)
			row("Peak memory, against it", fmt.Sprintf("%.2fx", memory), "at most 0.5x", memory <= memoryTarget)
			row("Held-out WPR", fmt.Sprintf("%.1f", h.ours.median(wpr)),
				fmt.Sprintf("at least its %.1f", tuned.median(wpr)), h.ours.median(wpr) >= tuned.median(wpr))
		}
		if len(h.paper) == 0 {
			race.Row(h.model, "Speed, against the paper's recipe", "unmeasured: set PAPER=1", "at least 100x", "")
		}
		for _, paper := range h.paper {
			speed := paper.Seconds / h.ours.median(seconds)
			measured := fmt.Sprintf("%.0fx", speed)
			if !paper.Passed {
				measured = fmt.Sprintf("over %s: it was stopped at WPR %.1f", measured, paper.WPR)
			}
			row("Speed, against the paper's recipe", measured, "at least 100x", speed >= paperTarget)
		}
	}
	race.Row("2.5b", "Speed on a GPU, against tuned PyTorch", "unmeasured: run make gpu-check", "at least 2x", "")
	race.Row("7b", "On one GPU", "unmeasured: run make gpu-check", "under 3 minutes, 24 GB on it and 32 GB beside it", "")
}

func printStages(heats []heat) {
	header := []string{"Our stages, in seconds"}
	for _, stage := range heats[0].ours[0].Stages {
		header = append(header, stage.Name)
	}
	race.Header(header...)
	for _, h := range heats {
		row := []string{h.model}
		for _, name := range header[1:] {
			row = append(row, fmt.Sprintf("%.2f", h.ours.median(stage(name))))
		}
		race.Row(row...)
	}
}
