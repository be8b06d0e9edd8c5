package store

import (
	"cmp"
	"context"
	"io"

	"quantmark.io/quantmark/trainer/badinput"
)

// readOnly is the writing half of a store that cannot be written.
type readOnly struct{ refusal error }

func (r readOnly) Put(context.Context, string, Content) error    { return r.refusal }
func (r readOnly) Create(context.Context, string, Content) error { return r.refusal }
func (r readOnly) Delete(context.Context, string) error          { return r.refusal }
func (r readOnly) Sweep(context.Context, string) error           { return r.refusal }
func (r readOnly) Probe(context.Context) error                   { return r.refusal }

// oneFile is the store of a URI that names a single object of parent.
type oneFile struct {
	readOnly
	parent Store
	object Object
}

func newOneFile(parent Store, object Object) oneFile {
	refusal := badinput.Errorf("%s is a file; name a folder to write to", parent.URI(object.Name))
	return oneFile{readOnly{refusal}, parent, object}
}

// IsFile reports whether a store's URI names one file, and not a folder.
func IsFile(s Store) bool {
	_, is := s.(oneFile)
	return is
}

func (f oneFile) URI(name string) string { return f.parent.URI(cmp.Or(name, f.object.Name)) }

func (f oneFile) List(_ context.Context, folder string) ([]Object, error) {
	if folder != "" {
		return nil, f.absent(folder)
	}
	return []Object{f.object}, nil
}

func (f oneFile) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if name != f.object.Name {
		return nil, f.absent(name)
	}
	return f.parent.Open(ctx, name)
}

func (f oneFile) Fetch(ctx context.Context, names []string, dir string, progress Progress) (string, error) {
	for _, name := range names {
		if name != f.object.Name {
			return "", f.absent(name)
		}
	}
	return f.parent.Fetch(ctx, names, dir, progress)
}

func (f oneFile) absent(name string) error {
	return badinput.Errorf("%s is a file, so %s %w in it; name its folder", f.URI(""), name, ErrNotExist)
}
