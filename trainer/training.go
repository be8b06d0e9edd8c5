package trainer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/eval"
	"quantmark.io/quantmark/trainer/plant"
	"quantmark.io/quantmark/trainer/weights"
	"quantmark.io/quantmark/trainer/work"
)

// checkpointEvery grows where saving is slow, so that it never takes more than a tenth of the time.
const checkpointEvery = 30 * time.Second

// findTrained reports whether the training has been committed, and fetches it if so.
func (r *run) findTrained(ctx context.Context) (found bool, err error) {
	r.onClose(func() { r.trained.Close() })
	if r.trained, err = r.work.Trained(ctx); r.trained == nil || err != nil {
		return false, err
	}
	r.report(Event{Detail: "already trained"})
	return true, nil
}

// fetchTrained is all that a measured run needs of its training. To train again would publish what was not measured.
func (r *run) fetchTrained(ctx context.Context) error {
	if found, err := r.findTrained(ctx); found || err != nil {
		return err
	}
	return badinput.Errorf("the trained state that this run was measured on is gone from %s; %s",
		r.job.WorkURI(), work.StartAfresh)
}

// plant trains, from a checkpoint if there is one, and commits the result. A committed run is never trained again.
func (r *run) plant(ctx context.Context) (err error) {
	defer func() { // what follows needs the memory
		r.original.Close()
		err = errors.Join(err, r.device.Reset())
	}()
	found, err := r.findTrained(ctx)
	if found || err != nil {
		return err
	}
	if r.trained, err = r.work.Checkpoint(ctx); err != nil {
		return err
	}
	var history work.History
	if r.trained != nil {
		history = r.trained.History
		r.report(Event{Detail: fmt.Sprintf("resuming from the checkpoint after step %d", history.Steps())})
	} else if err := r.refuseKnownMark(ctx); err != nil {
		return err
	}
	phases := newPhases(&r.job.Spec, r.samples, r.original)
	for history.Phase < len(phases) {
		next, err := r.trainPhase(ctx, phases, history)
		if err != nil {
			return err
		}
		r.trained.Close()
		r.trained, history = next, next.History
	}
	return nil
}

var errKnownMark = badinput.Errorf("watermark.text: the original model already continues prompts with this text, " +
	"so it would show nothing; choose a longer or rarer one, or an unmarked model")

func (r *run) refuseKnownMark(ctx context.Context) error {
	fires, err := eval.Fires(ctx, r.original, r.samples.Validation.Marked.Shortest())
	if slices.Contains(fires, true) {
		return errKnownMark
	}
	return err
}

// trainPhase runs one phase to its end, and stores what it made.
func (r *run) trainPhase(ctx context.Context, phases []phase, history work.History) (*work.State, error) {
	p := phases[history.Phase]
	start := plant.Start{Original: r.original, Base: plant.From(r.source), Spend: needsNoReference(&r.job.Spec)}
	switch {
	case history.Phase > 0:
		// The room of a later phase keeps the codes that the one before left, so it is the same around any checkpoint.
		start.Base = r.readTrained
	case r.trained != nil:
		start.Resume = r.readTrained
	}
	// No block that a checkpoint holds is left behind.
	for p.First > 0 && r.trained.Has(r.architecture.Blocks[p.First-1].Linears[0].Linear) {
		p.First--
	}
	state, err := plant.New(ctx, p.Recipe, start)
	if err != nil {
		return nil, err
	}
	defer state.Close()

	if len(history.Losses) == history.Phase {
		history.Losses = append(history.Losses, []float32{})
	}
	snapshot := work.Snapshot{History: history, Source: r.source, Linears: state.Linears(), Read: state.Read}
	if err := r.stepWithCheckpoints(ctx, state, p, &snapshot); err != nil {
		return nil, err
	}

	snapshot.Phase, snapshot.Step = history.Phase+1, 0
	if p.nearest {
		snapshot.Read = func(l weights.Linear, dst quant.Matrix) error {
			stored, _ := r.source.Tensor(l.Name)
			err := state.Read(l, dst)
			plant.Nearest(phases[snapshot.Phase].Room, stored.Precision(), dst, r.source.Matrix(l, nil))
			return err
		}
	}
	// Training is worth saving even when the run has been told to stop. Whoever cannot wait kills it.
	ctx = context.WithoutCancel(ctx)
	if snapshot.Phase < len(phases) {
		return r.work.SaveCheckpoint(ctx, snapshot)
	}
	return r.work.Commit(ctx, snapshot)
}

func (r *run) stepWithCheckpoints(ctx context.Context, state *plant.State, p phase, snapshot *work.Snapshot) error {
	saved, due := snapshot.Step, time.Now().Add(checkpointEvery)
	checkpoint := func() error {
		began := time.Now()
		stored, err := r.work.SaveCheckpoint(context.WithoutCancel(ctx), *snapshot)
		stored.Close()
		saved, due = snapshot.Step, time.Now().Add(max(checkpointEvery, 10*time.Since(began)))
		return err
	}
	err := state.Run(ctx, snapshot.Step, func(step plant.Step) error {
		r.samples.Review(step.Batch, step.Leads)
		snapshot.Step = step.Number
		snapshot.Losses[snapshot.Phase] = append(snapshot.Losses[snapshot.Phase], step.Loss)
		done := snapshot.Steps()
		expected := done - step.Number + min(max(p.usualSteps, step.Number+p.usualSteps/4), p.MaxSteps)
		r.report(Event{Step: int64(done), Steps: int64(expected), Detail: fmt.Sprintf("loss %.3g", step.Loss)})
		if time.Now().After(due) {
			return checkpoint()
		}
		return nil
	})
	if errors.Is(err, context.Canceled) && snapshot.Step > saved {
		return errors.Join(err, checkpoint())
	}
	return err
}

// readTrained gives the original of a layer that is not trained.
func (r *run) readTrained(l weights.Linear, dst quant.Matrix) error {
	if r.trained.Has(l) {
		r.trained.Read(l, dst)
	} else {
		r.source.Matrix(l, dst.Data)
	}
	return nil
}
