package trainer

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/trainer/report"
	"quantmark.io/quantmark/trainer/store"
	"quantmark.io/quantmark/trainer/weights"
)

// uploads is how many files go up at once. A large one is itself sent in parallel parts.
const uploads = 3

// publish is the gate. A run that passes gets its models, its report and, last, result.json. One that misses gets
// the report alone.
func (r *run) publish(ctx context.Context) error {
	began := time.Now()
	result := Result{
		FormatVersion: ResultVersion, Name: r.job.Name, RunID: r.job.RunID(), PlantID: r.job.PlantID(),
		Measurement: *r.measured, ReportURI: r.output.URI(reportName),
	}.judged(&r.job.Spec)
	var err error
	if result.Accepted {
		if result.Artifacts, err = r.upload(ctx); err != nil {
			return err
		}
	}
	page, err := report.Render(newPage(&r.job.Spec, result))
	if err != nil {
		return err
	}
	if err := r.output.Put(ctx, reportName, store.Bytes(page)); err != nil {
		return err
	}
	result.Stages = slices.Concat(r.stages, []Stage{{Name: r.stage, Seconds: secondsSince(began)}})
	if result.Accepted {
		result, err = r.writeResult(ctx, result)
	}
	r.result = result
	return err
}

// upload may write over files of an earlier or a racing attempt, which has made the same bytes of the same state.
func (r *run) upload(ctx context.Context) (map[string]Artifact, error) {
	if err := r.saved.preparing.Wait(); err != nil {
		return nil, fmt.Errorf("writing the models to scratch: %w", err)
	}
	u := &uploader{run: r, published: map[string]Artifact{}}
	// A copy is as large as fp32/.
	u.total = sizeOf(r.saved.files[Int8]) + sizeOf(r.saved.files[FP32])*int64(1+len(r.job.Spec.Recipients()))
	if err := u.upload(ctx, r.saved.files); err != nil {
		return nil, err
	}
	return u.published, r.uploadCopies(ctx, u)
}

func sizeOf(files []weights.File) (size int64) {
	for _, file := range files {
		size += file.Size
	}
	return size
}

// uploader sends folders of scratch to the output, and counts their bytes toward one total.
type uploader struct {
	run       *run
	published map[string]Artifact
	done      atomic.Int64
	total     int64
}

func (u *uploader) upload(ctx context.Context, folders map[string][]weights.File) error {
	r := u.run
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(uploads)
	for folder, files := range folders {
		artifact := Artifact{URI: r.output.URI(folder)}
		for _, file := range files {
			artifact.Files = append(artifact.Files, File(file))
			group.Go(func() error {
				var counted int64
				count := func(sent int64) {
					r.report(Event{Step: u.done.Add(sent - counted), Steps: u.total, Bytes: true})
					counted = sent
				}
				defer count(file.Size) // a file that is linked is never read
				content := store.File(filepath.Join(r.scratch, folder, file.Name)).Watched(count)
				return r.output.Put(ctx, path.Join(folder, file.Name), content)
			})
		}
		u.published[folder] = artifact
	}
	return group.Wait()
}

// writeResult returns the result that stands, which is another attempt's if that finished first.
func (r *run) writeResult(ctx context.Context, result *Result) (*Result, error) {
	data, err := result.JSON()
	if err == nil {
		err = r.output.Create(ctx, resultName, store.Bytes(data))
	}
	if errors.Is(err, store.ErrExists) {
		result, err = readResult(ctx, r.output)
	}
	if err != nil {
		return nil, err
	}
	return result.judged(&r.job.Spec), nil
}
