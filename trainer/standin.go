package trainer

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/trainer/store"
	"quantmark.io/quantmark/trainer/weights"
)

// standIn is a local folder that looks like a remote model, but whose weight files are holes behind their headers.
// It opens and is checked as the model would be, at the cost of a few megabytes.
type standIn struct {
	remote store.Remote
	dir    string
}

// create makes the files that are wanted.
func (s standIn) create(ctx context.Context, listed fetchedModel) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for _, object := range listed.objects {
		if slices.Contains(listed.wanted, object.Name) {
			group.Go(func() error { return s.createFile(ctx, object) })
		}
	}
	return group.Wait()
}

func (s standIn) createFile(ctx context.Context, object store.Object) error {
	path := filepath.Join(s.dir, object.Name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if !weights.IsShard(object.Name) {
		return s.fill(ctx, object.Name, 0, object.Size)
	}
	const first = 64 // enough to tell the header's length, or what else the file is
	if err := s.fill(ctx, object.Name, 0, min(first, object.Size)); err != nil {
		return err
	}
	start, err := os.ReadFile(path)
	if err == nil {
		err = s.fill(ctx, object.Name, int64(len(start)), min(weights.HeaderEnd(start), object.Size))
	}
	return errors.Join(err, os.Truncate(path, object.Size))
}

// fill fetches the bytes [from, to) of a file. A folder that is already open sees them.
func (s standIn) fill(ctx context.Context, name string, from, to int64) error {
	part, err := s.remote.Part(ctx, name, from, max(from, to))
	if err != nil {
		return err
	}
	defer func() { _ = part.Close() }()
	file, err := os.OpenFile(filepath.Join(s.dir, name), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.NewOffsetWriter(file, from), part)
	return errors.Join(err, file.Close())
}
