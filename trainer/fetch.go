package trainer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/store"
)

// copyURI asks for the run id, since an output folder may itself be named copies.
var copyURI = regexp.MustCompile(`^(.*\b[0-9a-f]{16})/(` + Copies + `/[^/]+)$`)

// Fetch copies one artifact of a published run to dir, which appears only once every digest has matched. uri is the
// run's folder or, as status gives them, its result or one of its artifacts.
func Fetch(ctx context.Context, uri, artifact, dir string, options store.Options) (*Artifact, error) {
	uri = strings.TrimSuffix(strings.TrimRight(uri, "/"), "/"+resultName)
	if parts := copyURI.FindStringSubmatch(uri); parts != nil {
		uri, artifact = parts[1], cmp.Or(artifact, parts[2])
	} else if name := path.Base(uri); name == FP32 || name == Int8 {
		uri, artifact = strings.TrimSuffix(uri, name), cmp.Or(artifact, name)
	}
	artifact = strings.ToLower(cmp.Or(strings.TrimRight(artifact, "/"), FP32))
	folder, err := store.Open(ctx, uri, options)
	if err != nil {
		return nil, err
	}
	result, err := readAccepted(ctx, folder)
	if err != nil {
		return nil, err
	}
	files := result.Artifacts[artifact].Files
	if len(files) == 0 {
		return nil, badinput.Errorf("the run has no artifact %q; there are %s",
			artifact, strings.Join(slices.Sorted(maps.Keys(result.Artifacts)), ", "))
	}
	if dir, err = vacantFolder(dir); err != nil {
		return nil, badinput.Errorf("%w; name a new folder", err)
	}

	scratch, release, err := newScratch(filepath.Dir(dir))
	if err != nil {
		return nil, badinput.Errorf("the folder that is to hold %s cannot be written: %w", dir, err)
	}
	defer release()
	partial := filepath.Join(scratch, "artifact")
	for _, file := range files {
		if !filepath.IsLocal(file.Name) {
			return nil, badinput.Errorf("%s names the file %q, which is outside the artifact", resultName, file.Name)
		}
		err := copyChecked(ctx, folder, path.Join(artifact, file.Name), file, filepath.Join(partial, file.Name))
		if err != nil {
			return nil, err
		}
	}
	_ = os.Remove(dir) // it is empty if it is there
	return new(result.Artifacts[artifact]), os.Rename(partial, dir)
}

// vacantFolder gives the real path of a folder that is absent or empty, and so may be replaced. It makes its parents.
func vacantFolder(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	switch entries, err := os.ReadDir(dir); {
	case errors.Is(err, fs.ErrNotExist):
		return dir, os.MkdirAll(filepath.Dir(dir), 0o755)
	case err != nil:
		return "", err
	case len(entries) > 0:
		return "", fmt.Errorf("%s is not empty", dir)
	}
	return filepath.EvalSymlinks(dir)
}

func readAccepted(ctx context.Context, folder store.Store) (*Result, error) {
	result, err := readResult(ctx, folder)
	if errors.Is(err, store.ErrNotExist) || err == nil && !result.Accepted {
		return nil, badinput.Errorf(
			"no accepted run at %s: it is unfinished or missed its gate, or this is not a run's folder", folder.URI(""))
	}
	return result, err
}

func copyChecked(ctx context.Context, folder store.Store, name string, want File, target string) (err error) {
	source, err := folder.Open(ctx, name)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	copied, err := os.Create(target)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, copied.Close()) }()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(copied, hash), io.LimitReader(source, want.Size+1)); err != nil {
		return fmt.Errorf("copying %s: %w", folder.URI(name), err)
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want.SHA256 {
		return badinput.Errorf("%s has the SHA-256 %s, but %s records %s: it was changed after it was published",
			folder.URI(name), got, resultName, want.SHA256)
	}
	return nil
}
