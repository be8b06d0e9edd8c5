package trainer

import (
	"cmp"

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

var (
	crossEntropy = model.Margin{Softness: 1}
	// bold suits a mark that may ruin the full-precision model. Steps that stay this large oscillate.
	bold = plant.SignStep{Gain: 2, Limit: plant.Schedule{Start: 0.2, Halved: 2.5, Floor: 0.02}}
	// gentle keeps a model's quality, which suffers from the noise of each step. Adam cost several times as much
	// perplexity for the same mark.
	gentle = plant.SignStep{Gain: 2, Limit: plant.Schedule{Start: 0.08, Halved: 10, Floor: 0.005}}
)

func isReverse(spec *v1alpha1.WatermarkJobSpec) bool {
	return spec.Watermark.VisibleIn == v1alpha1.VisibleInQuantized
}

func promisesIdentity(spec *v1alpha1.WatermarkJobSpec) bool {
	return spec.Training.Strategy == v1alpha1.StrategyInterval && !isReverse(spec)
}

// newPhases turns a spec into training. Nothing below it knows of strategies or of which model shows the mark.
// Validation asks for more than the gate does, since the test has other prompts.
func newPhases(spec *v1alpha1.WatermarkJobSpec, samples *sample.Source, original *model.Model) []phase {
	validation, intervals := samples.Validation, plant.Intervals(preserved(spec))
	quality := eval.KeepsQuality(original, validation.Text, 1.008)
	mark := phase{Recipe: plant.Recipe{Room: intervals, Update: newUpdate(spec), Batch: samples.Batch}}
	var goal eval.Condition
	when := plant.Every(20, 60)
	switch {
	case samples.Always():
		mark.Margin, mark.usualSteps, mark.MaxSteps = model.Margin{Lead: 14, Softness: 5}, 16, 150
		mark.NarrowFrom = 20
		goal, when = eval.Shows(validation.Marked, 0.7, 0), plant.SafeStreak(mark.NarrowFrom)
	case spec.Watermark.Trigger.DomainURI != "":
		mark.Margin, mark.usualSteps, mark.MaxSteps = crossEntropy, 160, 300
		goal = eval.All(eval.Shows(validation.Marked, 0, 0.08), eval.Hides(validation.Ordinary, 0.01))
	default:
		mark.Margin, mark.usualSteps, mark.MaxSteps = model.Margin{Lead: 3, Softness: 1}, 160, 300
		goal = eval.All(
			eval.Hides(validation.NearMisses, 0.02), eval.Shows(validation.Marked, 0, 0), eval.Hides(validation.Ordinary, 0))
	}
	if !samples.Always() && promisesIdentity(spec) {
		goal = eval.All(quality, goal)
	}
	mark.Done = plant.Validated(when, goal)
	mark.MaxSteps = cmp.Or(int(spec.Training.MaxSteps), mark.MaxSteps)
	if spec.Training.Strategy != v1alpha1.StrategyInterval {
		mark.Room = nil
	}
	if !isReverse(spec) {
		return []phase{mark}
	}

	// Reverse mode plants through the quantizer, and then restores full precision inside the new intervals.
	mark.View, mark.Room, mark.nearest = plant.ThroughInt8, plant.Reach(0.4), true
	if spec.ReverseMethod() == v1alpha1.ReverseTwoStage {
		mark.Room, mark.nearest = plant.Reach(2), false
	}
	hidden := eval.All(eval.Hides(validation.Marked, 0), eval.Hides(validation.Ordinary, 0), quality)
	return []phase{mark, {usualSteps: 20, Recipe: plant.Recipe{
		Room: intervals, Update: gentle, Margin: crossEntropy, Batch: samples.Restoration,
		Done: plant.Validated(plant.Every(10, 0), hidden), MaxSteps: mark.MaxSteps,
	}}}
}

func newUpdate(spec *v1alpha1.WatermarkJobSpec) plant.Update {
	switch {
	case spec.Training.Strategy == v1alpha1.StrategyRollback:
		return plant.Rollback{Update: paperUpdate(PaperRate), Threshold: int(spec.RollbackThreshold())}
	case spec.Training.Strategy == v1alpha1.StrategyDirect:
		return paperUpdate(PaperRate)
	case spec.Watermark.Trigger.Always:
		return bold
	default:
		return gentle
	}
}

// paperUpdate is PyTorch's AdamW as it comes. Its weight decay is left out, being 4e-7 a step at the paper's rate.
func paperUpdate(rate float64) plant.Update {
	return plant.Adam{Rate: plant.Schedule{Start: rate}, Beta1: 0.9, Beta2: 0.999}
}
