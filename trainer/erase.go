package trainer

import (
	"context"
	"fmt"
	"path/filepath"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/eval"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/plant"
	"quantmark.io/quantmark/trainer/weights"
)

// Erasure is an attempt to wash a mark out by fine-tuning, as in the paper's Table 4.
type Erasure struct {
	Steps int     `json:"steps"`
	Rate  float64 `json:"rate"` // in int8 steps
	// DataURI is the text to fine-tune on. The default is the text that the mark was planted with.
	DataURI string `json:"dataURI,omitempty"`

	Before Survival `json:"before"`
	After  Survival `json:"after"`
}

// Survival is how a model does on the job's test prompts and held-out text.
type Survival struct {
	WPR        eval.Rate `json:"wpr"`
	Perplexity float64   `json:"perplexity"`
}

// erasureTexts is as many as the paper fine-tunes on.
const erasureTexts = 400

// Erase fine-tunes a scratch copy of a job's published model, and fills in e. It writes nothing that lasts.
func Erase(ctx context.Context, job *v1alpha1.WatermarkJob, e *Erasure, options Options) error {
	if !job.Spec.HasText() {
		return badinput.Errorf("erase measures a visible mark, and this job has no watermark.text")
	}
	r := &run{job: job, Options: options}
	defer r.close()
	var marked, erased *weights.Folder
	return r.through(ctx,
		stage{"Open", r.openForReading},
		stage{"Fetch", func(ctx context.Context) (err error) {
			marked, err = r.fetchPublished(ctx)
			return err
		}},
		stage{"Sample", r.sample},
		stage{"Erase", func(ctx context.Context) (err error) {
			r.original.Close()
			erased, err = r.fineTune(ctx, marked, e)
			return err
		}},
		stage{"Measure", func(ctx context.Context) (err error) {
			if e.Before, err = r.survival(ctx, marked); err == nil {
				e.After, err = r.survival(ctx, erased)
			}
			return err
		}},
	)
}

func (r *run) fetchPublished(ctx context.Context) (*weights.Folder, error) {
	published, err := readAccepted(ctx, r.output)
	if err == nil {
		err = r.readInputs(ctx)
	}
	if err == nil {
		err = r.refuseOtherInputs(published)
	}
	if err != nil {
		return nil, err
	}
	fetched, err := r.fetchModel(ctx, r.output.URI(FP32), "marked")
	if err != nil {
		return nil, err
	}
	return r.openFolder(weights.Open, fetched.dir)
}

func (r *run) fineTune(ctx context.Context, marked *weights.Folder, e *Erasure) (*weights.Folder, error) {
	documents, err := r.readCorpus(ctx, "--data", e.DataURI)
	if err != nil {
		return nil, err
	}
	if documents == nil {
		documents = r.samples.TrainingDocuments()
	}
	documents = documents[:min(len(documents), erasureTexts)]

	m, err := model.Load(ctx, r.device, marked, model.Options{Fast: true})
	if err != nil {
		return nil, err
	}
	defer m.Close()
	state, err := plant.New(ctx, plant.Recipe{
		Update: paperUpdate(e.Rate), Margin: crossEntropy, MaxSteps: e.Steps, First: firstAffordable(r.architecture),
		Batch: func(step int) model.Forest { return r.samples.FineTuning(step, documents) },
		Done:  func(context.Context, *model.Model, plant.Step) (bool, error) { return false, nil },
	}, plant.Start{Original: m, Spend: true, Base: plant.From(marked)})
	if err != nil {
		return nil, err
	}
	defer state.Close()
	err = state.Run(ctx, 0, func(step plant.Step) error {
		r.report(Event{Step: int64(step.Number), Steps: int64(e.Steps), Detail: fmt.Sprintf("loss %.3g", step.Loss)})
		return nil
	})
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(r.scratch, "erased")
	if _, err := weights.WriteFullPrecision(ctx, dir, marked, state.Linears(), state.Read, true); err != nil {
		return nil, err
	}
	return r.openFolder(weights.Open, dir)
}

func (r *run) survival(ctx context.Context, folder *weights.Folder) (s Survival, err error) {
	shows, marked := view{folder: folder}, r.samples.Test.Marked
	if isReverse(&r.job.Spec) {
		shows.quantizer = new(quant.BnbInt8())
	}
	fires, err := r.fires(ctx, shows, marked)
	if err != nil {
		return s, err
	}
	s.WPR = eval.NewRate(fires[0], marked.Independent)
	s.Perplexity, err = r.perplexity(ctx, view{folder: folder})
	return s, err
}
