package trainer

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/store"
	"quantmark.io/quantmark/trainer/weights"
)

// The folders of the two artifacts, in a run's folder and in scratch.
const (
	FP32 = "fp32"
	Int8 = "int8"
)

// artifacts are the two models in scratch, opened again from their files.
type artifacts struct {
	fp32, int8 *weights.Folder
	files      map[string][]weights.File
	identity   Identity
	preparing  errgroup.Group // their upload, while they are proved and measured
}

// save writes the full-precision artifact from the trained state and the key, and the int8 one from those files.
func (r *run) save(ctx context.Context) (err error) {
	linears, files := r.architecture.Linears(), map[string][]weights.File{}
	fp32, quantized := filepath.Join(r.scratch, FP32), filepath.Join(r.scratch, Int8)
	if files[FP32], err = r.writeModel(ctx, fp32, signature.Publisher); err != nil {
		return err
	}
	r.prepareUpload(fp32, files[FP32])
	if r.saved.fp32, err = r.openFolder(weights.Open, fp32); err != nil {
		return err
	}
	if files[Int8], err = weights.WriteInt8(ctx, quantized, r.saved.fp32, linears); err != nil {
		return err
	}
	r.prepareUpload(quantized, files[Int8])
	r.saved.files = files
	r.saved.int8, err = r.openFolder(weights.OpenInt8, quantized)
	return err
}

func (r *run) prepareUpload(dir string, files []weights.File) {
	for _, file := range files {
		r.saved.preparing.Go(func() error { return store.Prepare(r.output, filepath.Join(dir, file.Name)) })
	}
}

// prove quantizes the original and the saved model under every load dtype, and compares the results.
func (r *run) prove(ctx context.Context) error {
	spec, linears := &r.job.Spec, r.architecture.Linears()
	proof, err := weights.ProveIdentity(ctx, r.source, r.saved.fp32, linears, preserved(spec))
	if err != nil {
		return err
	}
	published, err := weights.Int8Digest(ctx, r.saved.int8, linears)
	if err != nil {
		return err
	}
	r.saved.identity = Identity{
		Proved: proof.Err() == nil, Differences: proof.Differences,
		Original: proof.OriginalInt8, Marked: proof.MarkedInt8, Artifact: published,
	}
	// Either of these would be a fault in Quantmark, and so is not left to the gate.
	if published != proof.MarkedInt8 {
		return errors.New("the proof failed: quantizing the saved full-precision model does not give the saved int8 one")
	}
	if promisesIdentity(spec) && proof.Err() != nil {
		return fmt.Errorf("the proof failed: %w", proof.Err())
	}
	return nil
}

// preserved looks up the spec's quantizers, which the CRD has checked.
func preserved(spec *v1alpha1.WatermarkJobSpec) (quantizers []quant.Quantizer) {
	for _, name := range spec.Preserved() {
		if q, err := quant.Lookup(name); err == nil {
			quantizers = append(quantizers, q)
		}
	}
	return quantizers
}
