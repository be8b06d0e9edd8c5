package trainer

import (
	"context"
	"sync"

	"github.com/gomlx/gomlx/core/tensors"

	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/sample"
)

// rehearse has a GPU compile the job's programs side by side, while the model is still being read. It runs each on one
// block and one token, which is padded to the shape of a real batch. What fails here fails again in its own stage.
func (r *run) rehearse() {
	if !r.device.IsGPU || !r.job.Spec.Trains() {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	r.onClose(func() {
		cancel()
		r.rehearsal.Wait()
	})
	together := func(options model.Options, uses ...func(*model.Model)) {
		options.Blocks = 1
		r.rehearsal.Go(func() {
			_ = r.with(ctx, view{folder: r.source}, options, func(m *model.Model) error {
				var group sync.WaitGroup
				for _, use := range uses {
					group.Go(func() { use(m) })
				}
				group.Wait()
				return nil
			})
		})
	}

	lesson := r.tokenLesson()
	score := func(m *model.Model) { _, _ = m.Score(ctx, []model.Forest{lesson.Batch}) }
	learn := func(m *model.Model) {
		own := lesson
		own.Reference = m
		_, _ = m.Backward(ctx, own)
	}
	generate := func(m *model.Model) { _, _ = m.Generate(ctx, [][]int32{{0}}, model.Generation{Tokens: 2}) }
	together(model.Options{Fast: true}, score, learn, generate)
	together(model.Options{}, score)
}

// tokenLesson has the shapes of the job's lessons, and teaches nothing.
func (r *run) tokenLesson() model.Lesson {
	lesson := model.Lesson{Margin: crossEntropy, Learn: func(_ int, _ float32, gradients []*tensors.Tensor) error {
		device.Free(gradients...)
		return nil
	}}
	lesson.Batch.Expect(lesson.Batch.Grow(model.Root, 0), 1, 0)
	switch {
	case !r.job.Spec.Watermark.Trigger.Always:
		lesson.Batch.Targets[0].Keep = 1
	case sample.WorthShortlisting(r.tokenizer, shortlisted):
		for token := range int32(shortlisted) {
			lesson.Shortlist = append(lesson.Shortlist, token)
		}
	}
	return lesson
}
