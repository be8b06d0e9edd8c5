package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/hack/bench/job/race"
	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/weights"
)

// The first two are in float32, and TF32 would miss them. The devices round bfloat16 products at different places.
const logProbabilityLimit, gradientLimit, fastGradientLimit = 2e-4, 2e-4, 0.05

// compareDevices checks every family on the CPU and, if there is one, on the GPU against it.
func (c *check) compareDevices(ctx context.Context, gpu *device.Device) error {
	cpu, err := device.Open(device.CPU)
	if err != nil {
		return err
	}
	defer cpu.Close()
	families := strings.Fields(c.families)
	rows, faults := make([][]string, len(families)), make([]error, len(families))
	var group errgroup.Group // nearly all the time goes to compiling, on the host's cores
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, family := range families {
		group.Go(func() error {
			if rows[i], faults[i] = c.compareOn(ctx, family, cpu, gpu); faults[i] != nil {
				faults[i] = fmt.Errorf("%s: %w", family, faults[i])
			}
			return nil
		})
	}
	_ = group.Wait()

	race.Header("Family", "Passed", "Weights outside their interval", "Bounds unlike the CPU's",
		fmt.Sprintf("Largest gap in a log-probability (at most %g)", logProbabilityLimit), "Same generation",
		fmt.Sprintf("Largest relative gap in a layer's gradient (at most %g)", gradientLimit),
		fmt.Sprintf("In bfloat16 (at most %g)", fastGradientLimit))
	for i, family := range families {
		race.Row(append([]string{family, race.Met(faults[i] == nil)}, rows[i]...)...)
	}
	return errors.Join(faults...)
}

func (c *check) compareOn(ctx context.Context, family string, cpu, gpu *device.Device) (row []string, err error) {
	dir, err := local.Model(ctx, family, c.scratch)
	if err != nil {
		return nil, err
	}
	folder, err := weights.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	want, err := observe(ctx, cpu, folder)
	if err != nil {
		return nil, fmt.Errorf("on the CPU: %w", err)
	}
	var got observation
	gaps, agree := slices.Repeat([]string{"no GPU"}, 4), true
	if gpu != nil {
		if got, err = observe(ctx, gpu, folder); err != nil {
			return nil, fmt.Errorf("on the GPU: %w", err)
		}
		gaps, agree = want.gaps(got)
	}
	outside, offBound := want.outside+got.outside, want.offBound+got.offBound
	if !agree || outside+offBound > 0 {
		err = errors.New("a figure in its row is past the limit")
	}
	return append([]string{fmt.Sprint(outside), fmt.Sprint(offBound)}, gaps...), err
}

// gaps finds a NaN to be a disagreement, since max keeps it and no comparison with it holds.
func (o *observation) gaps(other observation) (cells []string, agree bool) {
	var logProbability float64
	for i, value := range o.logProbabilities {
		logProbability = max(logProbability, math.Abs(float64(other.logProbabilities[i]-value)))
	}
	same := slices.EqualFunc(o.continuations, other.continuations, slices.Equal)
	exact, fast := relativeGap(o.gradients, other.gradients), relativeGap(o.fastGradients, other.fastGradients)
	cells = []string{
		fmt.Sprintf("%.1e", logProbability), race.Met(same), fmt.Sprintf("%.1e", exact), fmt.Sprintf("%.3f", fast),
	}
	return cells, logProbability <= logProbabilityLimit && same && exact <= gradientLimit && fast <= fastGradientLimit
}

// relativeGap is the largest, over the layers, of the norm of the difference over the norm of what is wanted.
func relativeGap(want, got [][]float32) (largest float64) {
	for layer, values := range want {
		var difference, size float64
		for i, value := range values {
			difference = math.Hypot(difference, float64(got[layer][i]-value))
			size = math.Hypot(size, float64(value))
		}
		largest = max(largest, difference/size)
	}
	return largest
}
