package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gomlx/compute/dtypes/bfloat16"
	"github.com/gomlx/compute/dtypes/gotype"
	"github.com/gomlx/gomlx/core/tensors"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/plant"
	"quantmark.io/quantmark/trainer/weights"
)

// observation is what one device makes of a model.
type observation struct {
	logProbabilities []float32
	continuations    [][]int32 // greedy, then sampled
	// By linear layer: with products in float32, and in bfloat16 as training has them.
	gradients, fastGradients [][]float32
	// outside counts the weights that left their exact interval in training. offBound counts those that were thrown
	// far out of it, and were not clamped to the very bound that the CPU computes.
	outside, offBound int
}

var margin = model.Margin{Lead: 4, Softness: 2}

// batch has two trees with branches, so that masks and positions matter, and every kind of target.
func batch(step int) (f model.Forest) {
	random := rand.New(rand.NewPCG(uint64(step), 0))
	for _, length := range []int{5, 30} {
		last := f.Grow(model.Root, randomTokens(random, length)...)
		f.Expect(last, 0.05, randomTokens(random, 4)...)
		f.Expect(last-2, 0.05, randomTokens(random, 4)...)
		f.Targets = append(f.Targets, model.Target{At: last - 1, Token: model.Stay, Keep: 0.1},
			model.Target{At: last - 3, Token: 7, Shun: true, Weight: 0.05, Keep: 0.05})
	}
	return f
}

// shakenText is a plain text under noise.
func shakenText(index int) (f model.Forest) {
	tokens := randomTokens(rand.New(rand.NewPCG(uint64(index), 1)), 48)
	f.Expect(f.Grow(model.Root, tokens[0]), 1, tokens[1:]...)
	f.Shakes = []model.Shake{{From: 1, To: len(f.Tokens) - 1, Share: 0.5}}
	return f
}

func randomTokens(random *rand.Rand, count int) (tokens []int32) {
	for range count {
		tokens = append(tokens, random.Int32N(256))
	}
	return tokens
}

func observe(ctx context.Context, d *device.Device, folder *weights.Folder) (o observation, err error) {
	exact, err := model.Load(ctx, d, folder, model.Options{})
	if err != nil {
		return o, err
	}
	defer exact.Close()
	fast, err := model.Load(ctx, d, folder, model.Options{Fast: true})
	if err != nil {
		return o, err
	}
	defer fast.Close()
	if o.gradients, err = differentiate(ctx, exact, func(x float32) float32 { return x }); err != nil {
		return o, err
	}
	if o.fastGradients, err = differentiate(ctx, fast, bfloat16.BFloat16.Float32); err != nil {
		return o, err
	}
	err = errors.Join(o.infer(ctx, exact), o.train(ctx, fast))
	return o, err
}

func (o *observation) infer(ctx context.Context, m *model.Model) error {
	scores, err := m.Score(ctx, []model.Forest{batch(0)})
	if err != nil {
		return err
	}
	for _, score := range scores[0] {
		o.logProbabilities = append(o.logProbabilities, score.LogProbability)
	}
	random := rand.New(rand.NewPCG(0, 1))
	prompts := [][]int32{randomTokens(random, 17), randomTokens(random, 24)}
	for _, draws := range []*rand.Rand{nil, random} {
		continuations, err := m.Generate(ctx, prompts, model.Generation{Tokens: 8, Random: draws})
		if err != nil {
			return err
		}
		o.continuations = append(o.continuations, continuations...)
	}
	return nil
}

func differentiate[T gotype.Supported](
	ctx context.Context, m *model.Model, widen func(T) float32,
) (byLayer [][]float32, err error) {
	_, err = m.Backward(ctx, model.Lesson{
		Batch: batch(0), Reference: m, Margin: margin,
		Learn: func(_ int, _ float32, gradients []*tensors.Tensor) error {
			defer device.Free(gradients...)
			for _, gradient := range gradients {
				values, err := tensors.CopyFlatData[T](gradient)
				if err != nil {
					return err
				}
				floats := make([]float32, len(values))
				for i, value := range values {
					floats[i] = widen(value)
				}
				byLayer = append(byLayer, floats)
			}
			return nil
		},
	})
	return byLayer, err
}

func (o *observation) train(ctx context.Context, m *model.Model) error {
	usual := plant.SignStep{Gain: 2, Limit: plant.Schedule{Start: 0.3}}
	for _, recipe := range []plant.Recipe{
		{Update: usual, MaxSteps: 3},
		{Update: plant.RowStep(usual), MaxSteps: 3, Survey: &model.Survey{Batch: shakenText, Damping: 0.2}},
	} {
		err := trainInside(ctx, m, recipe, func(w, _, low, high float32) {
			if !(low <= w && w <= high) {
				o.outside++
			}
		})
		if err != nil {
			return err
		}
	}
	// One step of 1,000 int8 steps takes every weight that has a gradient to a bound, which shows the device's bounds.
	free, moved := 0, 0
	throw := plant.SignStep{Gain: 1e12, Limit: plant.Schedule{Start: 1000}}
	err := trainInside(ctx, m, plant.Recipe{Update: throw, MaxSteps: 1}, func(w, original, low, high float32) {
		if w != low && w != high && w != original {
			o.offBound++
		}
		if low < original && original < high {
			if free++; w != original {
				moved++
			}
		}
	})
	if err == nil && 2*moved <= free {
		return fmt.Errorf("a step moved only %d of %d free weights", moved, free)
	}
	return err
}

// trainInside keeps to LLM.int8's intervals, and visits each weight with bounds that are computed apart from it.
func trainInside(
	ctx context.Context, m *model.Model, recipe plant.Recipe, visit func(w, original, low, high float32),
) error {
	folder, preserve := m.Folder(), []quant.Quantizer{quant.BnbInt8()}
	recipe.Room, recipe.Margin, recipe.Batch = plant.Intervals(preserve), margin, batch
	recipe.Done = func(context.Context, *model.Model, plant.Step) (bool, error) { return false, nil }
	state, err := plant.New(ctx, recipe, plant.Start{Original: m, Base: plant.From(folder)})
	if err != nil {
		return err
	}
	defer state.Close()
	if err := state.Run(ctx, 0, func(plant.Step) error { return nil }); err != nil {
		return err
	}
	for _, l := range state.Linears() {
		original, trained := folder.Matrix(l, nil), folder.Matrix(l, nil)
		if err := state.Read(l, trained); err != nil {
			return err
		}
		stored, _ := folder.Tensor(l.Name)
		low, high := slices.Clone(original.Data), slices.Clone(original.Data)
		quant.Intervals(original, stored.Precision(), preserve, low, high)
		for i, w := range trained.Data {
			visit(w, original.Data[i], low[i], high[i])
		}
	}
	return nil
}
