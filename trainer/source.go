package trainer

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/store"
	"quantmark.io/quantmark/trainer/text"
	"quantmark.io/quantmark/trainer/weights"
)

// readModel fetches a model and reads its description, which touches no weights.
func (r *run) readModel(ctx context.Context, uri string, open func(string) (*weights.Folder, error)) error {
	fetched, err := r.fetchModel(ctx, uri, "source")
	if err != nil {
		return err
	}
	return r.describe(fetched, open)
}

func (r *run) describe(fetched fetchedModel, open func(string) (*weights.Folder, error)) (err error) {
	if r.source, err = r.openFolder(open, fetched.dir); err != nil {
		return err
	}
	r.inputs.ModelRevision = fetched.revision
	r.leftOut = slices.Compact(slices.Sorted(slices.Values(append(fetched.leftOut, r.source.LeftOut()...))))
	if r.architecture, err = arch.Read(r.source); err != nil {
		return err
	}
	if r.tokenizer, err = text.Open(fetched.dir); err != nil {
		return err
	}
	if r.tokenizer.Size() > r.architecture.Vocabulary {
		return badinput.Errorf("the tokenizer has %d tokens, and the model only %d; resize its embeddings",
			r.tokenizer.Size(), r.architecture.Vocabulary)
	}
	return nil
}

func (r *run) openFolder(open func(string) (*weights.Folder, error), dir string) (*weights.Folder, error) {
	folder, err := open(dir)
	if err == nil {
		r.onClose(func() { _ = folder.Close() })
	}
	return folder, err
}

type fetchedModel struct {
	dir, revision   string
	objects         []store.Object
	wanted, leftOut []string
}

// fetchModel brings a model's wanted files to this machine, into the named folder of scratch if it must copy them.
func (r *run) fetchModel(ctx context.Context, uri, folder string) (fetchedModel, error) {
	source, fetched, err := r.listModel(ctx, uri)
	if err == nil {
		fetched.dir, err = r.fetchFiles(ctx, source, fetched.wanted, folder)
	}
	return fetched, err
}

// listModel is fetchModel up to the fetching.
func (r *run) listModel(ctx context.Context, uri string) (source store.Store, listed fetchedModel, err error) {
	if source, listed.objects, err = openAndList(ctx, uri, r.storeOptions); err != nil {
		return nil, listed, err
	}
	names := namesOf(listed.objects)
	listed.revision = store.Revision(source)
	listed.wanted, listed.leftOut = weights.Wanted(names)
	return source, listed, weights.CheckListing(names)
}

func openAndList(ctx context.Context, uri string, options store.Options) (store.Store, []store.Object, error) {
	source, err := store.Open(ctx, uri, options)
	if err != nil {
		return nil, nil, err
	}
	objects, err := source.List(ctx, "")
	return source, objects, err
}

func namesOf(objects []store.Object) (names []string) {
	for _, object := range objects {
		names = append(names, object.Name)
	}
	return names
}

func (r *run) fetchFiles(ctx context.Context, source store.Store, names []string, folder string) (string, error) {
	return source.Fetch(ctx, names, filepath.Join(r.scratch, folder), func(done, total int64) {
		r.report(Event{Step: done, Steps: total, Bytes: true})
	})
}

// checkModel reads every weight once, to refuse a damaged model and to tell a changed one.
func (r *run) checkModel(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1 + min(runtime.GOMAXPROCS(0), 4)) // which keeps up with the hash
	group.Go(func() (err error) {
		r.inputs.ModelDigest, err = r.source.Digest(ctx)
		return err
	})
	for _, t := range r.architecture.Tensors() {
		group.Go(func() error {
			tensor, _ := r.source.Tensor(t.Name)
			err := ctx.Err()
			if err == nil {
				err = tensor.CheckFinite()
			}
			if err != nil {
				return fmt.Errorf("model.uri: %w", err)
			}
			return nil
		})
	}
	return group.Wait()
}
