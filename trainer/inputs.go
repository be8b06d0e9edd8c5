package trainer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/store"
	"quantmark.io/quantmark/trainer/weights"
	"quantmark.io/quantmark/trainer/work"
)

// resolve reads the job's inputs. A run that is published stays so when they have since been removed.
func (r *run) resolve(ctx context.Context) error {
	published, err := readResult(ctx, r.output)
	if err != nil && !errors.Is(err, store.ErrNotExist) {
		return err
	}
	err = r.readInputs(ctx)
	switch {
	case published == nil:
		return err
	case err != nil && !badinput.Is(err):
		return err
	case r.key != nil && published.Signature != nil && published.Signature.KeyCommitment != r.key.Commitment():
		return badinput.Errorf("%w: the key in the Secret is not the one that %s was signed with; %s",
			ErrInputsChanged, r.output.URI(""), work.StartAfresh)
	case err == nil:
		if err := r.refuseOtherInputs(published); err != nil {
			return err
		}
		if err := r.claimInputs(ctx); err != nil { // only the claim knows the secret
			return err
		}
	}
	r.report(Event{Detail: "this run is already published"})
	r.result = published.judged(&r.job.Spec)
	return nil
}

func (r *run) refuseOtherInputs(published *Result) error {
	if published.Inputs == r.inputs {
		return nil
	}
	return badinput.Errorf("%w: the model or the data differs from what %s was made of; %s",
		ErrInputsChanged, r.output.URI(""), work.StartAfresh)
}

func (r *run) readInputs(ctx context.Context) error {
	spec := &r.job.Spec
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := r.readModel(ctx, spec.Model.URI, weights.Open); err != nil {
			return fmt.Errorf("model.uri: %w", err)
		}
		r.rehearse()
		return r.checkModel(ctx)
	})
	if spec.Trains() {
		group.Go(func() error { return r.readCorpora(ctx) })
	}
	return group.Wait()
}

func (r *run) readCorpora(ctx context.Context) (err error) {
	spec := &r.job.Spec
	if r.ordinary, err = r.readCorpus(ctx, "data.uri", spec.Data.URI); err != nil {
		return err
	}
	if r.evaluation, err = r.readCorpus(ctx, "data.evalURI", spec.Data.EvalURI); err != nil {
		return err
	}
	if r.domain, err = r.readCorpus(ctx, "watermark.trigger.domainURI", spec.Watermark.Trigger.DomainURI); err != nil {
		return err
	}
	if all := slices.Concat(r.ordinary, r.evaluation, r.domain); len(all) > 0 {
		r.inputs.DataDigest = corpus.Digest(all)
	}
	return nil
}

func (r *run) readCorpus(ctx context.Context, field, uri string) ([]corpus.Document, error) {
	if uri == "" {
		return nil, nil
	}
	spec := &r.job.Spec
	documents, err := ReadCorpus(ctx, uri, r.storeOptions,
		corpus.Options{Field: spec.Data.Field, Seed: uint64(spec.Training.Seed)})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return documents, nil
}

// ReadCorpus samples the file, or the data files of the folder, at uri.
func ReadCorpus(ctx context.Context, uri string, where store.Options, how corpus.Options) ([]corpus.Document, error) {
	source, objects, err := openAndList(ctx, uri, where)
	if err != nil {
		return nil, err
	}
	var files []corpus.File
	for _, object := range objects {
		if store.IsFile(source) || corpus.IsData(object.Name) {
			open := func() (io.ReadCloser, error) { return source.Open(ctx, object.Name) }
			files = append(files, corpus.File{Name: object.Name, Open: open})
		}
	}
	return corpus.Read(ctx, files, how)
}

// claim makes the work area this run's, and ends a run whose stored metrics still miss the gate.
func (r *run) claim(ctx context.Context) error {
	if err := r.checkFit(ctx); err != nil {
		return err
	}
	if err := errors.Join(r.claimInputs(ctx), r.work.Sweep(ctx), r.output.Sweep(ctx, "")); err != nil {
		return err
	}
	var stored Measurement
	found, err := r.work.Measurement(ctx, r.job.RunID(), &stored)
	if err != nil || !found {
		return err
	}
	r.measured = &stored
	if len(r.job.Spec.Verdict(stored.Metrics)) > 0 {
		return r.publish(ctx)
	}
	return nil
}

func (r *run) claimInputs(ctx context.Context) error {
	claim := work.Claim{
		ModelRevision: r.inputs.ModelRevision, ModelDigest: r.inputs.ModelDigest, DataDigest: r.inputs.DataDigest,
	}
	var secret string
	if r.job.Spec.Watermark.Trigger.SecretRef != nil {
		secret = r.phrase
	}
	if len(r.challenges) > 0 {
		claim.KeyCommitment = r.key.Commitment()
	}
	if err := r.work.Claim(ctx, claim, secret); err != nil || r.key == nil {
		return err
	}
	return r.work.ClaimKey(ctx, r.job.RunID(), r.key.Commitment())
}
