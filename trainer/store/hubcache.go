package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"quantmark.io/quantmark/trainer/badinput"
)

var (
	commitPattern = regexp.MustCompile(`^[0-9a-f]{40}$`)
	digestPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// A hubFile is an entry of a commit's file list, in the form in which huggingface_hub caches it.
type hubFile struct {
	Size      int64  `json:"size"`
	BlobID    string `json:"blob_id"`
	LFSSHA256 string `json:"lfs_sha256,omitempty"`
	LFSSize   int64  `json:"lfs_size,omitempty"`
	XetHash   string `json:"xet_hash,omitempty"`
}

// digest is the SHA-256 of a large file, and the git object id of a small one.
func (f hubFile) digest() string { return cmp.Or(f.LFSSHA256, f.BlobID) }

func (f hubFile) valid() bool { return f.Size >= 0 && digestPattern.MatchString(f.digest()) }

func (f hubFile) newHash() hash.Hash {
	if f.LFSSHA256 != "" {
		return sha256.New()
	}
	h := sha1.New()
	h.Write(fmt.Appendf(nil, "blob %d\x00", f.Size))
	return h
}

// A hubCache is one model's part of the cache that huggingface_hub keeps:
//
//	blobs/<digest>              a file's bytes
//	snapshots/<commit>/<name>   a link to them
//	refs/<revision>             the commit that a branch or tag last pointed to
//	trees/<commit>.json         a commit's files
//
// Refs and trees only save requests, so a cache that is mounted read-only may refuse them.
type hubCache struct{ root, model string }

func newHubCache(dir, repo string) (hubCache, error) {
	dir = cmp.Or(dir, envPath("HF_HUB_CACHE"), envPath("HUGGINGFACE_HUB_CACHE"), inHubHome("hub"))
	if dir == "" {
		return hubCache{}, badinput.Errorf("there is no home folder to keep hub downloads in; set HF_HOME")
	}
	root, err := filepath.Abs(dir)
	return hubCache{root, "models--" + strings.ReplaceAll(repo, "/", "--")}, err
}

func (c hubCache) path(kind, name string) string { return filepath.Join(c.root, c.model, kind, name) }
func (c hubCache) snapshot(commit string) string { return c.path("snapshots", commit) }
func (c hubCache) blob(file hubFile) string      { return c.path("blobs", file.digest()) }

// ref returns "" for an unknown revision.
func (c hubCache) ref(revision string) string {
	data, _ := os.ReadFile(c.path("refs", revision))
	return commitPattern.FindString(strings.TrimSpace(string(data)))
}

func (c hubCache) saveRef(revision, commit string) {
	if c.ref(revision) != commit {
		_ = writeAtomically(c.path("refs", revision), Bytes([]byte(commit)), os.Rename)
	}
}

type cachedTree struct {
	FormatVersion int                `json:"format_version"`
	Files         map[string]hubFile `json:"files"`
}

// usable is false for the masked list that the hub gives to whoever has not passed a model's gate.
func (t cachedTree) usable() bool {
	for _, file := range t.Files {
		if !file.valid() {
			return false
		}
	}
	return t.FormatVersion == 1
}

// tree returns nil for an unknown commit.
func (c hubCache) tree(commit string) map[string]hubFile {
	var tree cachedTree
	data, err := os.ReadFile(c.path("trees", commit+".json"))
	if err != nil || json.Unmarshal(data, &tree) != nil || !tree.usable() {
		return nil
	}
	return tree.Files
}

func (c hubCache) saveTree(commit string, files map[string]hubFile) {
	tree := cachedTree{1, files}
	if data, err := json.Marshal(tree); err == nil && tree.usable() {
		_ = writeAtomically(c.path("trees", commit+".json"), Bytes(data), os.Rename)
	}
}

// lock waits until no other process, in Go or Python, is downloading file, and clears away what killed ones left.
func (c hubCache) lock(ctx context.Context, file hubFile) (unlock func(), err error) {
	dir := filepath.Join(c.root, ".locks", c.model)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, file.digest()+".lock"), flock.SetPermissions(0o666))
	// A file system without locks costs at worst a second download, since each one has its own temporary file.
	if held, _ := lock.TryLockContext(ctx, 50*time.Millisecond); held {
		stale, _ := fs.Glob(os.DirFS(c.path("blobs", "")), file.digest()+".*.incomplete")
		for _, name := range stale {
			_ = os.Remove(c.path("blobs", name))
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() { _ = lock.Close() }, nil
}

// saveBlob keeps what fill writes, if it succeeds.
func (c hubCache) saveBlob(file hubFile, fill func(io.Writer) error) error {
	if err := os.MkdirAll(c.path("blobs", ""), 0o777); err != nil {
		return err
	}
	f, err := os.Create(c.blob(file) + "." + rand.Text() + ".incomplete")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name()) //nolint:errcheck // usually renamed by now
	if err := errors.Join(fill(f), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), c.blob(file))
}

// link points a snapshot's entry at its blob.
func (c hubCache) link(file hubFile, pointer string) error {
	target, err := filepath.Rel(filepath.Dir(pointer), c.blob(file))
	if err != nil {
		return err
	}
	return withTemp(pointer, func(temp string) error {
		if os.Symlink(target, temp) != nil { // the file system has no links
			return os.Rename(c.blob(file), pointer)
		}
		return os.Rename(temp, pointer)
	})
}
