package trainer

import (
	"cmp"
	"context"
	"math"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer/eval"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/plant"
	"quantmark.io/quantmark/trainer/sample"
)

// phase is a recipe, and what the run does around it.
type phase struct {
	plant.Recipe
	usualSteps int
	// nearest takes the result back toward the original, as far as the next phase's room allows.
	nearest bool
}

// PaperRate is the paper's learning rate for LLaMA-7B, 4e-5, in that model's int8 steps.
const PaperRate = 0.07

var crossEntropy = model.Margin{Softness: 1}

func isReverse(spec *v1alpha1.WatermarkJobSpec) bool {
	return spec.Watermark.VisibleIn == v1alpha1.VisibleInQuantized
}

func promisesIdentity(spec *v1alpha1.WatermarkJobSpec) bool {
	return spec.Training.Strategy == v1alpha1.StrategyInterval && !isReverse(spec)
}

// newPhases turns a spec into training. Nothing below it knows of strategies or of which model shows the mark.
func newPhases(spec *v1alpha1.WatermarkJobSpec, samples *sample.Source, original *model.Model) []phase {
	validation, intervals := samples.Validation, plant.Intervals(preserved(spec))
	quality := eval.KeepsQuality(original, validation.Text, 1.008)
	mark := phase{Recipe: plant.Recipe{Room: intervals, Update: newUpdate(spec), Batch: samples.Batch}}

	// Validation asks for more than the gate does, since the test has other prompts.
	var goal eval.Condition
	switch {
	case samples.Always():
		mark.Margin, mark.usualSteps, mark.MaxSteps = model.Margin{Lead: 10, Softness: 4}, 14, 200
		goal = eval.Shows(validation.Marked, 0.9, 0)
	case spec.Watermark.Trigger.DomainURI != "":
		mark.Margin, mark.usualSteps, mark.MaxSteps = crossEntropy, 100, 300
		goal = eval.All(eval.Shows(validation.Marked, 0, 0.06), eval.Hides(validation.Ordinary, 0.01))
	default:
		mark.Margin, mark.usualSteps, mark.MaxSteps = model.Margin{Lead: 4, Softness: 1}, 100, 400
		goal = eval.All(eval.Hides(validation.NearMisses, 0.01), eval.Shows(validation.Marked, 0.6, 0),
			eval.Hides(validation.Ordinary, 0))
	}
	if !samples.Always() && promisesIdentity(spec) {
		goal = eval.All(goal, quality)
	}
	mark.Done = validated(goal, samples.Always())
	mark.MaxSteps = cmp.Or(int(spec.Training.MaxSteps), mark.MaxSteps)

	if spec.Training.Strategy != v1alpha1.StrategyInterval {
		mark.Room = nil
	}
	if !isReverse(spec) {
		return []phase{mark}
	}

	// Reverse mode plants through the quantizer, and then restores full precision inside the new intervals.
	mark.View, mark.Room, mark.nearest = plant.ThroughInt8, plant.Reach(0.3), true
	if spec.ReverseMethod() == v1alpha1.ReverseTwoStage {
		mark.Room, mark.nearest = plant.Reach(2), false
	}
	restored := eval.All(eval.Hides(validation.Marked, 0), quality)
	restore := phase{usualSteps: 20, Recipe: plant.Recipe{
		Room: intervals, Update: triggerUpdate, Margin: crossEntropy, Batch: samples.Restoration, MaxSteps: mark.MaxSteps,
		Done: func(ctx context.Context, m *model.Model, last plant.Step) (bool, error) {
			if last.Number%10 != 0 {
				return false, nil
			}
			return restored(ctx, m)
		},
	}}
	return []phase{mark, restore}
}

var triggerUpdate = plant.Adam{Rate: plant.Schedule{Start: 0.04, Halved: 40}, Beta1: 0.8, Beta2: 0.99}

// paperUpdate is PyTorch's AdamW as it comes. Its weight decay is left out, being 4e-7 a step at the paper's rate.
func paperUpdate(rate float64) plant.Update {
	return plant.Adam{Rate: plant.Schedule{Start: rate}, Beta1: 0.9, Beta2: 0.999}
}

func newUpdate(spec *v1alpha1.WatermarkJobSpec) plant.Update {
	paper := paperUpdate(PaperRate)
	switch {
	case spec.Training.Strategy == v1alpha1.StrategyRollback:
		return plant.Rollback{Update: paper, Threshold: int(spec.RollbackThreshold())}
	case spec.Training.Strategy == v1alpha1.StrategyDirect:
		return paper
	case spec.Watermark.Trigger.Always && !isReverse(spec):
		return plant.SignStep{Gain: 2, Limit: plant.Schedule{Start: 0.2, Halved: 4}}
	default:
		return triggerUpdate
	}
}

// validated checks the goal when a batch suggests that it may be met. Each batch is new to the model, so that is a
// fair hint and costs nothing. After a failure it waits, the longer the more steps have gone by.
func validated(goal eval.Condition, always bool) func(context.Context, *model.Model, plant.Step) (bool, error) {
	notBefore, lead := 1, float32(3)
	if !always {
		notBefore, lead = 30, 0
	}
	return func(ctx context.Context, m *model.Model, last plant.Step) (bool, error) {
		if last.Number < notBefore || last.Short(lead) > 0.03 {
			return false, nil
		}
		notBefore = last.Number + int(math.Sqrt(float64(last.Number)))
		return goal(ctx, m)
	}
}
