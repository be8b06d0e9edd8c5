package trainer

import (
	"context"
	"math"
	"runtime"

	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/weights"
)

// writeModel writes the full-precision model of a recipient, or of the publisher. The same run gives the same bytes.
func (r *run) writeModel(ctx context.Context, dir, recipient string) ([]weights.File, error) {
	labels, preserve := map[string]string{}, preserved(&r.job.Spec)
	for i, block := range r.architecture.Blocks {
		for _, t := range block.Linears {
			labels[t.Name] = signature.Tensor(i, string(t.Role))
		}
	}
	read := func(l weights.Linear, dst quant.Matrix) error {
		if err := r.readTrained(l, dst); err != nil || r.key == nil {
			return err
		}
		stored, _ := r.source.Tensor(l.Name)
		signer := signature.Signer{
			Pattern: r.key.Pattern(recipient, labels[l.Name]),
			Grid:    stored.Precision(), Load: r.source.LoadPrecision(), Preserve: preserve,
		}
		if recipient == signature.Publisher {
			signer.Sign(dst)
		} else {
			signer.SignAcross(dst, r.source.Matrix(l, nil))
		}
		return nil
	}
	keepDType := r.job.Spec.Output.DType == v1alpha1.DTypeSource
	return weights.WriteFullPrecision(ctx, dir, r.source, r.architecture.Linears(), read, keepDType)
}

// measureSignature scores fp32/, and commits to what it was signed with.
func (r *run) measureSignature(ctx context.Context, m *Measurement) error {
	if r.key == nil {
		return nil
	}
	spec := &r.job.Spec
	source := signature.Source{URI: spec.Model.URI, Revision: r.inputs.ModelRevision, Digest: r.inputs.ModelDigest}
	m.Signature = new(r.key.Commit(source, spec.Recipients(), len(r.challenges)))
	score, err := r.signatureScore(ctx, view{folder: r.saved.fp32}, signature.Publisher)
	m.Metrics.SignatureScore = &score
	return err
}

// signatureScore is the z-score of a recipient's pattern in how a view differs from the original, in int8 steps.
// Unlike verify.Scan it takes each move as it is, since these files are the run's own and need no defence from damage.
func (r *run) signatureScore(ctx context.Context, v view, recipient string) (float64, error) {
	tallies := make([]signature.Tally, len(r.architecture.Blocks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for i, block := range r.architecture.Blocks {
		group.Go(func() error {
			var original, d quant.Matrix
			for _, t := range block.Linears {
				if err := ctx.Err(); err != nil {
					return err
				}
				original, d = r.source.Matrix(t.Linear, original.Data), v.folder.Matrix(t.Linear, d.Data)
				v.apply(d)
				quant.Moves(original, d, quant.Steps(original), d.Data)
				tallies[i].Add([]signature.Pattern{r.key.Pattern(recipient, signature.Tensor(i, string(t.Role)))}, 0, d.Data)
			}
			return nil
		})
	}
	err := group.Wait()
	var total signature.Tally
	for _, tally := range tallies {
		total.Merge(&tally)
	}
	// Rounded down, so that a score just under a limit does not pass.
	return math.Floor(10*total.Score(0)) / 10, err
}
