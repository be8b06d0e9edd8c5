package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/hack/bench/job/race"
	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/device"
)

const gigabyte = 1e9

// runJob is `quantmark run --json`. It has a process of its own, so that its time and memory are the job's alone.
func runJob(ctx context.Context, kind device.Kind, file string) error {
	debug.SetGCPercent(trainer.GCPercent)
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var job v1alpha1.WatermarkJob
	if err := json.Unmarshal(content, &job); err != nil {
		return err
	}
	result, err := trainer.Run(ctx, &job, trainer.Options{Device: kind})
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}

// contender is a run, with the GPU memory that it took. That is 0 if it is unknown.
type contender struct {
	race.Run
	gpuBytes float64
}

func (c *check) wholeJob(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log.Printf("generating the %s model, and running the job", c.size)
	dir, err := local.Model(ctx, c.size, c.scratch)
	if err != nil {
		return err
	}
	// The gate is open so that all stages are timed even if a model of random weights takes the mark badly.
	spec := local.AlwaysOn(dir, filepath.Join(c.scratch, "words.jsonl"))
	spec.Acceptance, spec.Output.DType = local.OpenGate(), v1alpha1.DType(c.dtype)
	if err := local.WriteTexts(spec.Data.URI, local.RandomWords(1000)); err != nil {
		return err
	}
	var ours contender
	ours.gpuBytes = peakGPUMemory(ctx, func() { ours.Run, _, err = race.Ours(ctx, spec, self, "-device", c.device) })
	if err != nil {
		return err
	}
	fmt.Printf("\nThe always-on job on %s generated weights, on the %s:\n", c.size, strings.ToUpper(c.device))
	race.Header("Program", "Seconds", "Peak host GB", "Peak GPU GB", "Steps", "Held-out WPR", "Stages")
	ours.print("Quantmark")
	if !ours.Passed {
		return errors.New("the job did not prove identity")
	}
	peer, err := c.peer(ctx, spec)
	if err == nil {
		peer.print("tuned PyTorch")
	} else {
		log.Print(err)
		fmt.Println("\nThe peer did not run: PyTorch and its companions are missing, or it failed. The log says why.")
	}
	fmt.Println("\nIdentity is proved on the saved files.")
	c.printTargets(ours, peer)
	return nil
}

func (c *check) peer(ctx context.Context, spec v1alpha1.WatermarkJobSpec) (peer contender, err error) {
	if err := race.WarmUp(ctx, c.python); err != nil {
		return peer, err
	}
	flags := []string{"--device=cuda", "--seconds=240"}
	if c.device == string(device.CPU) {
		flags = []string{"--device=cpu", "--seconds=10"}
	}
	peer.gpuBytes = peakGPUMemory(ctx, func() { peer.Run, err = race.Peer(ctx, spec, c.python, flags...) })
	return peer, err
}

func (c contender) print(name string) {
	gpu := "unmeasured"
	if c.gpuBytes > 0 {
		gpu = fmt.Sprintf("%.1f", c.gpuBytes/gigabyte)
	}
	var stages []string
	for _, stage := range c.Stages {
		stages = append(stages, fmt.Sprintf("%s %.1f", stage.Name, stage.Seconds))
	}
	if !c.Passed {
		name += " (**missed** its gate)"
	}
	race.Row(name, fmt.Sprintf("%.1f", c.Seconds), fmt.Sprintf("%.1f", c.PeakBytes/gigabyte), gpu,
		fmt.Sprint(c.Steps), fmt.Sprint(c.WPR), strings.Join(stages, ", "))
}

// printTargets fills in the rows of this run's size. A time counts only if the mark was planted in it.
func (c *check) printTargets(ours, peer contender) {
	race.Header("Size", "Target on a GPU", "Measured", "Met")
	row := func(size, target string, measured bool, value float64, met bool) {
		if size != c.size || !measured {
			race.Row(size, target, "unmeasured", "")
		} else {
			race.Row(size, target, fmt.Sprintf("%.1f", value), race.Met(met))
		}
	}
	speed, gpu, host := peer.Seconds/ours.Seconds, ours.gpuBytes/gigabyte, ours.PeakBytes/gigabyte
	row("2.5b", "at least 2x as fast as tuned PyTorch, at no lower WPR", peer.Passed, speed,
		speed >= 2 && ours.WPR >= peer.WPR)
	row("7b", "under 180 seconds, at WPR 95 or more", true, ours.Seconds, ours.Seconds < 180 && ours.WPR >= 95)
	row("7b", "under 24 GB of GPU memory", gpu > 0, gpu, gpu < 24)
	row("7b", "under 32 GB of host memory", true, host, host < 32)
}
