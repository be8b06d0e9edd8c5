// Package plant is the training loop. A mode of watermarking is a Recipe for it: the room that weights may move in,
// the view through which the model reads them, the batches, and the update. It knows no file, store or cluster.
package plant

import (
	"context"
	"fmt"

	"github.com/gomlx/gomlx/core/tensors"

	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/model"
)

// Recipe is one phase of training.
type Recipe struct {
	Room   Room
	View   View
	Update Update
	Margin model.Margin
	// NarrowFrom, if set, is the step from which Margin shrinks, to a third at most. A model that has not reached a
	// wide lead by then is short of room, and does better to spend that on the prompts that still fail.
	NarrowFrom int
	// Survey, if set, has the gradients whitened.
	Survey *model.Survey
	// First is the earliest block that learns.
	First int
	// Batch gives the samples of a step. They differ with the step, so a resumed run goes on with new ones.
	Batch func(step int) model.Forest
	// Shortlist, if set, gives that of a step's batch.
	Shortlist func(step int, batch model.Forest) []int32
	// Done says when to stop. It is asked before each step, with the model as it is now and the last step, if any.
	Done     func(ctx context.Context, m *model.Model, last Step) (bool, error)
	MaxSteps int
}

func (r Recipe) margin(step int) model.Margin {
	if r.NarrowFrom == 0 || step <= r.NarrowFrom {
		return r.Margin
	}
	share := max(float32(r.NarrowFrom)/float32(step), 1.0/3)
	return model.Margin{Lead: share * r.Margin.Lead, Softness: share * r.Margin.Softness}
}

// Step is a finished step: its batch, and how the model did on it beforehand.
type Step struct {
	Number int // from 1
	Batch  model.Forest
	model.Outcome
}

// Run trains from the step after done until the recipe says to stop. It calls stepped after each step, when the
// state is whole and may be saved. A cancelled ctx, too, leaves it whole.
func (s *State) Run(ctx context.Context, done int, stepped func(Step) error) error {
	step := Step{Number: done}
	for number := done + 1; number <= s.recipe.MaxSteps; number++ {
		stop, err := s.recipe.Done(ctx, s.student, step)
		if stop || err != nil {
			return err
		}
		if s.whitening == nil && s.recipe.Survey != nil {
			if s.whitening, err = s.original.Whiten(ctx, s.recipe.First, *s.recipe.Survey); err != nil {
				return err
			}
		}
		step = Step{Number: number, Batch: s.recipe.Batch(number)}
		lesson := model.Lesson{
			Batch: step.Batch, Reference: s.original, Margin: s.recipe.margin(number),
			First: s.recipe.First, Whitening: s.whitening,
			Learn: func(block int, loss float32, gradients []*tensors.Tensor) error {
				return s.learn(block, number, number-done, loss, gradients)
			},
		}
		if s.recipe.Shortlist != nil {
			lesson.Shortlist = s.recipe.Shortlist(number, step.Batch)
		}
		if step.Outcome, err = s.student.Backward(ctx, lesson); err != nil {
			return fmt.Errorf("step %d: %w", number, err)
		}
		if err := stepped(step); err != nil {
			return err
		}
	}
	return nil
}

// learn moves one block's weights, and lets the student see them.
func (s *State) learn(block, number, age int, loss float32, gradients []*tensors.Tensor) error {
	arguments := []any{loss / float32(len(s.blocks)), float32(number), float32(age)}
	layers := s.blocks[block-s.recipe.First]
	stale := s.student.SetLinears(block, make([]*tensors.Tensor, len(layers)))
	for i, l := range layers {
		arguments = append(arguments, device.Spent{Tensor: stale[i]}, device.Spent{Tensor: gradients[i]})
		arguments = append(arguments, device.Arguments(l.fixed)...)
		for _, t := range l.moving {
			arguments = append(arguments, device.Spent{Tensor: t})
		}
	}
	outputs, err := s.update.Run(arguments...)
	if err != nil {
		return err
	}
	views, outputs := outputs[:len(layers)], outputs[len(layers):]
	for _, l := range layers {
		outputs = outputs[copy(l.moving, outputs):]
	}
	s.student.SetLinears(block, views)
	return nil
}
