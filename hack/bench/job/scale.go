package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/hack/bench/job/race"
	"quantmark.io/quantmark/trainer"
)

// Generated weights say nothing of how soon a real mark holds, so every job here takes the same few steps.
const scaleSteps, scalePrompts = 3, 40

// diskTarget is how many times as long as its plain reading and writing a stage may take.
const diskTarget = 2

type scaled struct {
	race.Run
	model          string
	weights, texts int
	disk           []diskRow
}

// diskRow is a stage's plain reading and writing.
type diskRow struct {
	stage, work   string
	read, written int64
	seconds       float64
}

func (b *bench) scale(ctx context.Context) error {
	jobs := []scaled{
		{model: b.sizes[0], texts: b.texts}, {model: b.sizes[1], texts: b.texts}, {model: b.sizes[0], texts: 10 * b.texts},
	}
	for i := range jobs {
		if err := b.runScaled(ctx, &jobs[i]); err != nil {
			return err
		}
		log.Printf("%s, %d texts: %+v", jobs[i].model, jobs[i].texts, jobs[i].Run)
	}
	fmt.Printf("## Scale\n\n%s Generated weights and text, %d training steps, %d test prompts, one run each.\n",
		race.Machine(), scaleSteps, scalePrompts)

	race.Header("Model", "Weights", "Texts", "Seconds", "Peak MiB", "Input", "Time", "Memory", "Grew no faster")
	base := jobs[0]
	for i, job := range jobs {
		growth := make([]string, 4)
		if i > 0 {
			input := float64(job.weights) / float64(base.weights) * float64(job.texts) / float64(base.texts)
			slower, larger := job.Seconds/base.Seconds, job.PeakBytes/base.PeakBytes
			growth = []string{times(input), times(slower), times(larger), race.Met(max(slower, larger) <= input)}
		}
		race.Row(append([]string{
			job.model, fmt.Sprint(job.weights), fmt.Sprint(job.texts),
			fmt.Sprintf("%.1f", job.Seconds), fmt.Sprintf("%.0f", peakMiB(job.Run)),
		}, growth...)...)
	}

	race.Header("Model", "Stage", "Seconds", "MiB read", "MiB written", "Seconds to do only that", "Ratio", "At most 2x")
	for _, job := range jobs[:2] {
		for _, d := range job.disk {
			took := stage(d.stage)(job.Run)
			race.Row(job.model, d.stage+": "+d.work, fmt.Sprintf("%.2f", took), fmt.Sprint(d.read>>20),
				fmt.Sprint(d.written>>20), fmt.Sprintf("%.2f", d.seconds), times(took/d.seconds),
				race.Met(took <= diskTarget*d.seconds))
		}
	}
	fmt.Println("\nThe stages and the plain copies both go through the page cache, and neither waits for the disk.")
	return nil
}

func times(ratio float64) string { return fmt.Sprintf("%.1fx", ratio) }

func (b *bench) runScaled(ctx context.Context, job *scaled) error {
	dir, err := local.Model(ctx, job.model, b.scratch)
	if err != nil {
		return err
	}
	architecture, err := local.Architecture(dir)
	if err != nil {
		return err
	}
	job.weights = architecture.Size()
	spec := local.AlwaysOn(dir, filepath.Join(b.scratch, "words.jsonl"))
	spec.Training.MaxSteps, spec.Data.TestPrompts, spec.Acceptance = scaleSteps, scalePrompts, local.OpenGate()
	if err := local.WriteTexts(spec.Data.URI, local.RandomWords(job.texts)); err != nil {
		return err
	}
	var result *trainer.Result
	if job.Run, result, err = b.ours(ctx, spec); err != nil {
		return err
	}
	job.disk, err = b.plainDisk(dir, result)
	return err
}

// plainDisk times the least that Save and Prove could do: read the source, and write or read both artifacts.
func (b *bench) plainDisk(modelDir string, result *trainer.Result) ([]diskRow, error) {
	var artifacts int64
	for _, artifact := range result.Artifacts {
		for _, file := range artifact.Files {
			artifacts += file.Size
		}
	}
	dir, err := os.MkdirTemp(b.scratch, "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // scratch

	var source int64
	var took [3]float64
	for i, step := range []func() error{
		func() (err error) { source, err = readAll(modelDir); return err },
		func() error { return writeNoise(filepath.Join(dir, "artifacts.bin"), artifacts) },
		func() (err error) { _, err = readAll(dir); return err },
	} {
		began := time.Now()
		if err := step(); err != nil {
			return nil, err
		}
		took[i] = time.Since(began).Seconds()
	}
	return []diskRow{
		{"Save", "quantize, hash, write", source, artifacts, took[0] + took[1]},
		{"Prove", "quantize under each load dtype, hash", source + artifacts, 0, took[0] + took[2]},
	}, nil
}

const chunk = 1 << 20

// readAll reads the files of a folder, and counts their bytes.
func readAll(dir string) (total int64, err error) {
	names, _ := filepath.Glob(filepath.Join(dir, "*.*"))
	buffer := make([]byte, chunk)
	for _, name := range names {
		file, err := os.Open(name)
		if err != nil {
			return 0, err
		}
		// Hiding the two ends' own methods makes the copy use this buffer, and not a small one.
		n, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{file}, buffer)
		if err := errors.Join(err, file.Close()); err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

func writeNoise(path string, size int64) error {
	noise := make([]byte, chunk)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	file, err := os.Create(path)
	for ; size > 0 && err == nil; size -= chunk {
		_, err = file.Write(noise[:min(size, chunk)])
	}
	return errors.Join(err, file.Close())
}
