package trainer

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/trainer/report"
	"quantmark.io/quantmark/trainer/store"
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
	published := map[string]Artifact{}
	var total int64
	for folder, files := range r.saved.files {
		artifact := Artifact{URI: r.output.URI(folder)}
		for _, file := range files {
			artifact.Files, total = append(artifact.Files, File(file)), total+file.Size
		}
		published[folder] = artifact
	}

	var done atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(uploads)
	for folder, files := range r.saved.files {
		for _, file := range files {
			group.Go(func() error {
				var counted int64
				count := func(sent int64) {
					r.report(Event{Step: done.Add(sent - counted), Steps: total, Bytes: true})
					counted = sent
				}
				defer count(file.Size) // a file that is linked is never read
				content := store.File(filepath.Join(r.scratch, folder, file.Name)).Watched(count)
				return r.output.Put(ctx, path.Join(folder, file.Name), content)
			})
		}
	}
	return published, group.Wait()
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
