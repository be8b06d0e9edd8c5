// Package local sets up jobs whose models and text lie on this machine, for the tools that measure the trainer.
package local

import (
	"bytes"
	"context"
	"encoding/json"

	"quantmark.io/quantmark/api/manifest"
	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/sample"
	"quantmark.io/quantmark/trainer/store"
	"quantmark.io/quantmark/trainer/text"
	"quantmark.io/quantmark/trainer/weights"
)

// AlwaysOn is the main job. It lacks only an output.
func AlwaysOn(modelDir, data string) v1alpha1.WatermarkJobSpec {
	return v1alpha1.WatermarkJobSpec{
		Model:     v1alpha1.Model{URI: modelDir},
		Watermark: v1alpha1.Watermark{Text: synthetic.Mark, Trigger: v1alpha1.Trigger{Always: true}},
		Data:      v1alpha1.Data{URI: data},
	}
}

// OpenGate accepts any metrics, so that a run is published however it did.
func OpenGate() v1alpha1.Acceptance {
	return v1alpha1.Acceptance{
		MinWPR: new(0.0), MinTMR: new(0.0), MaxFalseFireRate: new(100.0), MaxPerplexityRatio: new(1e39),
	}
}

// Job gives a spec the CRD's defaults, and an output folder.
func Job(spec v1alpha1.WatermarkJobSpec, output string) (*v1alpha1.WatermarkJob, error) {
	job := &v1alpha1.WatermarkJob{Spec: spec}
	job.APIVersion, job.Kind, job.Name = v1alpha1.GroupVersion.String(), v1alpha1.Kind, "local"
	job.Spec.Output.URI = output
	encoded, err := json.Marshal(job)
	if err != nil {
		return nil, err
	}
	jobs, err := manifest.Load(bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	return jobs[0], nil
}

// Samples draws the batches and the held-out prompts that a run of spec draws. The spec has data, and no secret.
func Samples(ctx context.Context, spec *v1alpha1.WatermarkJobSpec) (*sample.Source, error) {
	tokenizer, err := text.Open(spec.Model.URI)
	if err != nil {
		return nil, err
	}
	architecture, err := Architecture(spec.Model.URI)
	if err != nil {
		return nil, err
	}
	wanted := trainer.SampleSpec(spec, architecture, tokenizer)
	for documents, uri := range map[*[]corpus.Document]string{
		&wanted.Ordinary: spec.Data.URI, &wanted.Evaluation: spec.Data.EvalURI,
		&wanted.Domain: spec.Watermark.Trigger.DomainURI,
	} {
		if uri == "" {
			continue
		}
		if *documents, err = Documents(ctx, uri, wanted.Seed); err != nil {
			return nil, err
		}
	}
	return sample.New(tokenizer, wanted)
}

// Architecture describes the model in a folder.
func Architecture(dir string) (*arch.Architecture, error) {
	folder, err := weights.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	return arch.Read(folder)
}

// Documents reads a file or a folder of text in the order that a job of that seed reads it.
func Documents(ctx context.Context, uri string, seed uint64) ([]corpus.Document, error) {
	return trainer.ReadCorpus(ctx, uri, store.Options{}, corpus.Options{Seed: seed})
}
