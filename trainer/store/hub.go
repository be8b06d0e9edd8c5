package store

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"quantmark.io/quantmark/trainer/badinput"
)

// hub is a read-only store of one commit of a model on the Hugging Face hub.
type hub struct {
	readOnly
	repo, commit string
	files        map[string]hubFile
	cache        hubCache
	api          *hubAPI // nil when offline
}

func openHub(ctx context.Context, loc location, opts Options) (Store, error) {
	cache, err := newHubCache(opts.Hub.CacheDir, loc.host)
	if err != nil {
		return nil, err
	}
	refusal := badinput.Errorf("%s is read-only; write to s3://, pvc:// or a path, and upload from there", loc)
	h := &hub{readOnly: readOnly{refusal}, repo: loc.host, commit: loc.revision, cache: cache}
	if hubOffline() {
		err = h.resolveOffline(ctx, loc.revision)
	} else if h.api, err = newHubAPI(loc.host, opts); err == nil {
		err = h.resolve(ctx, loc.revision)
	}
	if err != nil {
		return nil, err
	}
	return h, nil
}

// resolve pins revision to a commit and learns its files. These never change, so the cache may answer for them.
func (h *hub) resolve(ctx context.Context, revision string) (err error) {
	if !commitPattern.MatchString(revision) {
		if h.commit, err = h.api.commit(ctx, revision); err != nil {
			return err
		}
		h.cache.saveRef(revision, h.commit)
	}
	if h.files = h.cache.tree(h.commit); h.files != nil {
		return nil
	}
	if h.files, err = h.api.tree(ctx, h.commit); err != nil {
		return err
	}
	h.cache.saveTree(h.commit, h.files)
	return nil
}

// resolveOffline takes the model to be what the cache holds of it.
func (h *hub) resolveOffline(ctx context.Context, revision string) error {
	if !commitPattern.MatchString(revision) {
		h.commit = h.cache.ref(revision)
	}
	found, err := (&folder{root: h.cache.snapshot(h.commit)}).List(ctx, "")
	if h.commit == "" || err != nil {
		return badinput.Errorf("hf://%s@%s is not in the cache at %s, and HF_HUB_OFFLINE is set; "+
			"unset it, or fill the cache first", h.repo, revision, h.cache.root)
	}
	known := h.cache.tree(h.commit)
	h.files = map[string]hubFile{}
	for _, object := range found {
		if file, ok := known[object.Name]; ok {
			h.files[object.Name] = file
		} else {
			h.files[object.Name] = hubFile{Size: object.Size}
		}
	}
	return nil
}

func (h *hub) URI(name string) string { return "hf://" + path.Join(h.repo+"@"+h.commit, name) }

func (h *hub) List(_ context.Context, folder string) ([]Object, error) {
	var found []Object
	for name, file := range h.files {
		found = append(found, Object{name, file.Size})
	}
	return listing(h.URI(folder), folder, found)
}

// Open goes through the cache, so that no byte is handed on before the digest has been checked.
func (h *hub) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	dir, err := h.Fetch(ctx, []string{name}, "", nil)
	if err != nil {
		return nil, err
	}
	return (&folder{location{scheme: schemeFile, path: dir}, dir}).Open(ctx, name)
}

func (h *hub) Part(ctx context.Context, name string, from, to int64) (io.ReadCloser, error) {
	if err := checkNames(name); err != nil {
		return nil, err
	}
	cached := filepath.Join(h.cache.snapshot(h.commit), name)
	if h.api != nil && !hasSize(cached, h.files[name].Size) {
		return h.read(ctx, name, from, to), nil
	}
	file, err := os.Open(cached)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, from, to-from), file}, nil
}

func (h *hub) read(ctx context.Context, name string, start, end int64) io.ReadCloser {
	request := func(from int64) (io.ReadCloser, error) { return h.api.file(ctx, h.commit, name, from) }
	return &resumingReader{ctx: ctx, uri: h.URI(name), backoff: h.api.backoff, request: request, at: start, end: end}
}

func (h *hub) Fetch(ctx context.Context, names []string, _ string, progress Progress) (string, error) {
	if err := checkNames(names...); err != nil {
		return "", err
	}
	count := &meter{progress: progress}
	for _, name := range names {
		file, ok := h.files[name]
		if !ok {
			return "", fmt.Errorf("%s %w", h.URI(name), ErrNotExist)
		}
		count.total += file.Size
	}
	count.add(0)
	err := concurrently(ctx, len(names), func(ctx context.Context, i int) error { return h.fetch(ctx, names[i], count) })
	if err != nil {
		return "", downloadError(h.cache.root, err)
	}
	return h.cache.snapshot(h.commit), nil
}

func (h *hub) fetch(ctx context.Context, name string, count *meter) error {
	file, pointer := h.files[name], filepath.Join(h.cache.snapshot(h.commit), name)
	switch {
	case hasSize(pointer, file.Size):
		count.add(file.Size)
		return nil
	case h.api == nil:
		return badinput.Errorf("%s is damaged, and HF_HUB_OFFLINE is set; unset it to download the file again", pointer)
	case !file.valid():
		// The hub masks the digests of a gated model. Asking for the file brings out the reason.
		body, err := h.api.file(ctx, h.commit, name, 0)
		if err != nil {
			return err
		}
		_ = body.Close()
		return badinput.Errorf("%s: the hub gave no digest to check the file by; check the hub endpoint", h.URI(name))
	}
	unlock, err := h.cache.lock(ctx, file)
	if err != nil {
		return err
	}
	defer unlock()
	if hasSize(h.cache.blob(file), file.Size) {
		count.add(file.Size)
	} else if err := h.download(ctx, name, count); err != nil {
		return err
	}
	return h.cache.link(file, pointer)
}

func (h *hub) download(ctx context.Context, name string, count *meter) error {
	file := h.files[name]
	return h.cache.saveBlob(file, func(w io.Writer) error {
		hash := file.newHash()
		if err := drain(h.read(ctx, name, 0, file.Size), w, hash, count); err != nil {
			return err
		}
		if got := fmt.Sprintf("%x", hash.Sum(nil)); got != file.digest() {
			return fmt.Errorf("%s arrived damaged: its digest is %s and should be %s", h.URI(name), got, file.digest())
		}
		return nil
	})
}

func hasSize(name string, size int64) bool {
	info, err := os.Stat(name)
	return err == nil && info.Size() == size
}
