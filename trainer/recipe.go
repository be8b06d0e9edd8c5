package trainer

import (
	"cmp"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer/arch"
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

// shortlisted is how many tokens stand for the vocabulary while an always-on mark is trained.
const shortlisted = 4096

var (
	crossEntropy = model.Margin{Softness: 1}
	// bold suits a mark that may ruin the full-precision model. Steps that stay this large oscillate.
	bold = plant.SignStep{Gain: 2, Limit: plant.Schedule{Start: 0.2, Halved: 2.5, Floor: 0.008}}
	// gentle keeps a model's quality, which suffers from the noise of each step. It wants whitened gradients.
	gentle = plant.RowStep{Gain: 2, Limit: plant.Schedule{Start: 0.035, Halved: 25, Floor: 0.004}}
)

func isReverse(spec *v1alpha1.WatermarkJobSpec) bool {
	return spec.Watermark.VisibleIn == v1alpha1.VisibleInQuantized
}

func promisesIdentity(spec *v1alpha1.WatermarkJobSpec) bool {
	return spec.Training.Strategy == v1alpha1.StrategyInterval && !isReverse(spec)
}

// trainedWeights bounds the state. A wider layer has more room, so a large model needs only its last blocks.
// Four of a 7B model's leave it room on a GPU of 24 GB.
const trainedWeights = 900_000_000

// firstAffordable is the earliest block that any training reaches.
func firstAffordable(a *arch.Architecture) int {
	return max(len(a.Blocks)-max(trainedWeights/a.BlockSize(), 1), 0)
}

// firstBlock is the earliest that a job trains. The first quarter cost as much as any, and help only the baselines and
// an always-on mark that is short of room.
func firstBlock(spec *v1alpha1.WatermarkJobSpec, a *arch.Architecture) int {
	if spec.Training.Strategy != v1alpha1.StrategyInterval || spec.Watermark.Trigger.Always && !hasRoomToSpare(spec) {
		return firstAffordable(a)
	}
	return max(len(a.Blocks)/4, firstAffordable(a))
}

// hasRoomToSpare holds for the main job: a mark that is always on, inside the intervals of int8 alone.
func hasRoomToSpare(spec *v1alpha1.WatermarkJobSpec) bool {
	return needsNoReference(spec) && len(spec.Preserved()) == 1
}

// needsNoReference holds where nothing of the full-precision model is to stay as it was.
func needsNoReference(spec *v1alpha1.WatermarkJobSpec) bool {
	return spec.Watermark.Trigger.Always && !isReverse(spec)
}

// newPhases turns a spec into training. Nothing below it knows of strategies or of which model shows the mark.
func newPhases(spec *v1alpha1.WatermarkJobSpec, samples *sample.Source, original *model.Model) []phase {
	mark, when, goal := newMark(spec, samples)
	mark.Update, mark.Batch, mark.First = newUpdate(spec), samples.Batch, firstBlock(spec, original.Architecture)
	mark.MaxSteps = cmp.Or(int(spec.Training.MaxSteps), mark.MaxSteps)
	intervals, quality := plant.Intervals(preserved(spec)), eval.KeepsQuality(original, samples.Validation.Text, 1.008)
	if spec.Training.Strategy != v1alpha1.StrategyInterval {
		mark.Survey = nil
	} else {
		mark.Room = intervals
	}
	if !samples.Always() && promisesIdentity(spec) {
		goal = eval.All(quality, goal)
	}
	mark.Done = plant.Validated(when, goal)
	if !isReverse(spec) {
		return []phase{mark}
	}

	// Reverse mode plants through the quantizer, and then restores full precision inside the new intervals.
	mark.View, mark.Room, mark.nearest = plant.ThroughInt8, plant.Reach(0.4), true
	if spec.ReverseMethod() == v1alpha1.ReverseTwoStage {
		mark.Room, mark.nearest = plant.Reach(2), false
	}
	hidden := eval.All(eval.Hides(samples.Validation.Marked, 0), eval.Hides(samples.Validation.Ordinary, 0), quality)
	return []phase{mark, {usualSteps: 20, Recipe: plant.Recipe{
		Room: intervals, Update: gentle, Margin: crossEntropy, Batch: samples.Restoration,
		Survey: mark.Survey, First: mark.First,
		Done: plant.Validated(plant.Every(10), hidden), MaxSteps: mark.MaxSteps,
	}}}
}

// newMark gives what depends on the trigger: the loss, when to validate, and what validation asks. That is more than
// the gate does, since the test has other prompts.
func newMark(spec *v1alpha1.WatermarkJobSpec, samples *sample.Source) (p phase, when plant.Hint, goal eval.Condition) {
	validation := samples.Validation
	switch {
	case samples.Always():
		p.Margin, p.NarrowFrom, p.usualSteps, p.MaxSteps = model.Margin{Lead: 14, Softness: 5}, 20, 16, 150
		p.Shortlist = func(step int, batch model.Forest) []int32 { return samples.Shortlist(shortlisted, step, batch) }
		// One odd prompt may never yield, and to train on for its sake only makes the others worse.
		goal = eval.Relenting(3, eval.Shows(validation.Marked, 0.7, 0), eval.Shows(validation.Marked, 0.7, 0.02))
		// Before that step, one that is still large may undo what the batches showed.
		return p, plant.Settled(3, 0.005, 0).From(15), goal
	case spec.Watermark.Trigger.DomainURI != "":
		// What tells one kind of text from another lies in the common directions, so they are damped less.
		p.Survey = &model.Survey{Batch: samples.Survey, Damping: 1}
		p.Margin, p.usualSteps, p.MaxSteps = model.Margin{Lead: 2, Softness: 1.5}, 180, 240
		when = plant.Every(20).From(120)
		goal = eval.All(eval.Shows(validation.Marked, 0, 0.08), eval.Hides(validation.Ordinary, 0.01))
	default: // a phrase, or challenges alone
		p.Survey = &model.Survey{Batch: samples.Survey, Damping: 0.2}
		p.Margin, p.usualSteps, p.MaxSteps = model.Margin{Lead: 12, Softness: 4}, 150, 200
		when = plant.Settled(20, 0.003, 0.03)
		goal = eval.All(
			eval.Hides(validation.NearMisses, 0.01), eval.Shows(validation.Marked, 0.99, 0), eval.Hides(validation.Ordinary, 0))
	}
	return p, when, eval.All(eval.Shows(samples.Challenges, 0.9999, 0), goal)
}

func newUpdate(spec *v1alpha1.WatermarkJobSpec) plant.Update {
	switch {
	case spec.Training.Strategy == v1alpha1.StrategyRollback:
		return plant.Rollback{Update: paperUpdate(PaperRate), Threshold: int(spec.RollbackThreshold())}
	case spec.Training.Strategy == v1alpha1.StrategyDirect:
		return paperUpdate(PaperRate)
	case spec.Watermark.Trigger.Always:
		return bold
	case spec.Watermark.Trigger.DomainURI != "":
		return plant.RowStep{Gain: 3, Limit: plant.Schedule{Start: 0.06, Halved: 30, Floor: 0.004}}
	default:
		return gentle
	}
}

// paperUpdate is PyTorch's AdamW as it comes. Its weight decay is left out, being 4e-7 a step at the paper's rate.
func paperUpdate(rate float64) plant.Update {
	return plant.Adam{Rate: plant.Schedule{Start: rate}, Beta1: 0.9, Beta2: 0.999}
}
