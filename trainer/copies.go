package trainer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/eval"
	"quantmark.io/quantmark/trainer/weights"
	"quantmark.io/quantmark/trainer/work"
)

// Copies is the folder of a run that holds a model for each recipient.
const Copies = "copies"

// Copy is what was measured on one recipient's copy.
type Copy struct {
	v1alpha1.CopyMetrics
	// Digest is a SHA-256 over the names and digests of the files that were measured.
	Digest string `json:"digest"`
}

// withCopy has a recipient's copy in scratch for the length of a call, so that scratch never holds two.
func (r *run) withCopy(ctx context.Context, recipient string, use func(folder string, files []weights.File) error,
) error {
	folder := path.Join(Copies, recipient)
	dir := filepath.Join(r.scratch, folder)
	files, err := r.writeModel(ctx, dir, recipient)
	if err == nil {
		err = use(folder, files)
	}
	return errors.Join(err, os.RemoveAll(dir))
}

func digestOf(files []weights.File) string {
	var listing []byte
	for _, file := range files {
		listing = fmt.Appendf(listing, "%s  %s\n", file.SHA256, file.Name)
	}
	return fmt.Sprintf("%x", sha256.Sum256(listing))
}

func (r *run) measureCopies(ctx context.Context, m *Measurement) error {
	recipients := r.job.Spec.Recipients()
	m.Copies = map[string]Copy{}
	for i, recipient := range recipients {
		r.report(Event{Step: int64(i + 1), Steps: int64(len(recipients)), Detail: "the copy for " + recipient})
		err := r.withCopy(ctx, recipient, func(folder string, files []weights.File) error {
			saved, err := weights.Open(filepath.Join(r.scratch, folder))
			if err != nil {
				return err
			}
			metrics, err := r.measureCopy(ctx, saved, recipient)
			m.Copies[recipient] = Copy{CopyMetrics: metrics, Digest: digestOf(files)}
			m.Metrics.Copies = worse(m.Metrics.Copies, metrics)
			return errors.Join(err, saved.Close())
		})
		if err != nil {
			return fmt.Errorf("the copy for %s: %w", recipient, err)
		}
	}
	return nil
}

func (r *run) measureCopy(ctx context.Context, saved *weights.Folder, recipient string,
) (c v1alpha1.CopyMetrics, err error) {
	asSaved, quantized := view{folder: saved}, view{saved, new(quant.BnbInt8())}
	if c.SignatureScore, err = r.signatureScore(ctx, asSaved, recipient); err != nil {
		return c, err
	}
	if c.Int8SignatureScore, err = r.signatureScore(ctx, quantized, recipient); err != nil || !r.job.Spec.Trains() {
		return c, err
	}
	m := &Measurement{Rates: map[string]eval.Rate{}}
	if err := r.measureUse(ctx, saved, m); err != nil {
		return c, err
	}
	c.PerplexityRatio, c.ChallengeRate = m.Metrics.PerplexityRatio, m.percent(RateChallenges)
	if !r.job.Spec.HasText() {
		return c, nil
	}

	shows, hides, test := asSaved, quantized, r.samples.Test
	if isReverse(&r.job.Spec) {
		shows, hides = hides, shows
	}
	fires, err := r.fires(ctx, shows, test.Marked, test.Ordinary)
	if err != nil {
		return c, err
	}
	c.WPR = new(eval.NewRate(fires[0], test.Marked.Independent).Percent)
	if len(fires[1]) > 0 {
		c.FalseFireRate = new(eval.NewRate(fires[1], test.Ordinary.Independent).Percent)
	}
	leaks, err := r.leaks(ctx, hides)
	// One leak among very many prompts would round to none.
	c.LeakRate = new(max(leaks.Percent, 0.01*float64(min(leaks.Count, 1))))
	return c, err
}

// worse gives the worse value of each metric. All copies of a run have the same ones.
func worse(worst *v1alpha1.CopyMetrics, c v1alpha1.CopyMetrics) *v1alpha1.CopyMetrics {
	if worst == nil {
		return &c
	}
	lower := func(a, b *float64) *float64 {
		if a == nil || *a < *b {
			return a
		}
		return b
	}
	higher := func(a, b *float64) *float64 {
		if a == nil || *a > *b {
			return a
		}
		return b
	}
	return &v1alpha1.CopyMetrics{
		SignatureScore:     min(worst.SignatureScore, c.SignatureScore),
		Int8SignatureScore: min(worst.Int8SignatureScore, c.Int8SignatureScore),
		WPR:                lower(worst.WPR, c.WPR),
		LeakRate:           higher(worst.LeakRate, c.LeakRate),
		FalseFireRate:      higher(worst.FalseFireRate, c.FalseFireRate),
		PerplexityRatio:    higher(worst.PerplexityRatio, c.PerplexityRatio),
		ChallengeRate:      lower(worst.ChallengeRate, c.ChallengeRate),
	}
}

// uploadCopies writes each copy a second time, and publishes it only if it is the one that was measured.
func (r *run) uploadCopies(ctx context.Context, u *uploader) error {
	for _, recipient := range r.job.Spec.Recipients() {
		err := r.withCopy(ctx, recipient, func(folder string, files []weights.File) error {
			if digestOf(files) != r.measured.Copies[recipient].Digest {
				return badinput.Errorf("the copy for %s is not the one that was measured, so Quantmark or the work area "+
					"has changed since; %s", recipient, work.StartAfresh)
			}
			return u.upload(ctx, map[string][]weights.File{folder: files})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
