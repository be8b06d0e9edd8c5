package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"quantmark.io/quantmark/trainer/badinput"
)

// folder is a store on a local or mounted file system.
type folder struct {
	loc  location
	root string
}

func openFolder(loc location, opts Options) (Store, error) {
	root := loc.path
	if loc.scheme == schemeClaim {
		if opts.ClaimsDir == "" {
			return nil, badinput.Errorf("%s: a volume claim can only be reached from a cluster; give a path here", loc)
		}
		mount := filepath.Join(opts.ClaimsDir, loc.host)
		if _, err := os.Stat(mount); err != nil {
			return nil, badinput.Errorf("%s: the claim is not mounted: %w", loc, err)
		}
		root = filepath.Join(mount, loc.path)
	}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		parent := &folder{loc.child(".."), filepath.Dir(root)}
		return newOneFile(parent, Object{filepath.Base(root), info.Size()}), nil
	}
	return &folder{loc, root}, nil
}

func (f *folder) URI(name string) string { return f.loc.child(name).String() }

func (f *folder) path(name string) string { return filepath.Join(f.root, name) }

func (f *folder) List(_ context.Context, folder string) ([]Object, error) {
	if err := checkFolder(folder); err != nil {
		return nil, err
	}
	found, err := f.walk(folder)
	if err != nil {
		return nil, f.readError(folder, err)
	}
	return listing(f.URI(folder), folder, found)
}

// walk follows symbolic links, of which a snapshot in the hub's cache and a mounted ConfigMap are made.
func (f *folder) walk(folder string) ([]Object, error) {
	entries, err := os.ReadDir(f.path(folder))
	if err != nil && !absent(err) {
		return nil, err
	}
	var found []Object
	for _, entry := range entries {
		// Only root may read the lost+found at the top of a volume.
		if hidden(entry.Name()) || entry.Name() == "lost+found" {
			continue
		}
		name := path.Join(folder, entry.Name())
		info, err := os.Stat(f.path(name))
		switch {
		case absent(err) && entry.Type()&fs.ModeSymlink != 0:
			return nil, badinput.Errorf("%s is a link to a missing file; restore that or remove the link", f.URI(name))
		case absent(err): // deleted meanwhile
		case err != nil:
			return nil, err
		case info.IsDir():
			below, err := f.walk(name)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		case info.Mode().IsRegular():
			found = append(found, Object{name, info.Size()})
		}
	}
	return found, nil
}

func (f *folder) Open(_ context.Context, name string) (io.ReadCloser, error) {
	if _, err := f.size(name); err != nil {
		return nil, err
	}
	file, err := os.Open(f.path(name))
	if err != nil {
		return nil, f.readError(name, err)
	}
	return file, nil
}

func (f *folder) Fetch(_ context.Context, names []string, _ string, progress Progress) (string, error) {
	var total int64
	for _, name := range names {
		size, err := f.size(name)
		if err != nil {
			return "", err
		}
		total += size
	}
	if progress != nil {
		progress(total, total)
	}
	return f.root, nil
}

// size also checks that name is a file that may be read.
func (f *folder) size(name string) (int64, error) {
	if err := checkNames(name); err != nil {
		return 0, err
	}
	info, err := os.Stat(f.path(name))
	if err == nil && info.IsDir() {
		err = fs.ErrNotExist
	}
	if err == nil {
		const mayRead = 4 // R_OK
		err = syscall.Access(f.path(name), mayRead)
	}
	if err != nil {
		return 0, f.readError(name, err)
	}
	return info.Size(), nil
}

func (f *folder) Put(ctx context.Context, name string, content Content) error {
	return f.write(ctx, name, content, os.Rename)
}

func (f *folder) Create(ctx context.Context, name string, content Content) error {
	return f.write(ctx, name, content, renameIfFree)
}

func (f *folder) write(ctx context.Context, name string, content Content, publish func(from, to string) error) error {
	if err := errors.Join(ctx.Err(), checkNames(name)); err != nil {
		return err
	}
	return writeError(f.URI(name), writeAtomically(f.path(name), content, publish))
}

func (f *folder) Delete(_ context.Context, name string) error {
	if err := checkNames(name); err != nil {
		return err
	}
	if err := os.Remove(f.path(name)); err != nil && !absent(err) {
		return writeError(f.URI(name), err)
	}
	for dir := path.Dir(name); dir != "." && syscall.Rmdir(f.path(dir)) == nil; {
		dir = path.Dir(dir) // as in S3, a folder goes with its last file
	}
	return nil
}

func (f *folder) Sweep(_ context.Context, folder string) error {
	if err := checkFolder(folder); err != nil {
		return err
	}
	err := filepath.WalkDir(resolveLinks(f.path(folder)), func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // a folder that is gone or closed to us holds nothing of ours
		}
		if strings.HasPrefix(entry.Name(), tempPrefix) {
			return os.RemoveAll(name)
		}
		return nil
	})
	return writeError(f.URI(folder), err)
}

// Probe writes in the deepest folder that exists, which is where making the rest would fail.
func (f *folder) Probe(context.Context) error {
	dir := deepestExisting(f.root)
	probe := filepath.Join(dir, tempName())
	defer os.Remove(probe) //nolint:errcheck // Sweep is the fallback
	err := os.WriteFile(probe, []byte("probe"), 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		return badinput.Errorf("cannot write to %s: %s leads nowhere; make that folder or choose another", f.loc, dir)
	}
	return writeError(f.URI(""), err)
}

func absent(err error) bool { return isAny(err, fs.ErrNotExist, syscall.ENOTDIR) }

func isAny(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

func (f *folder) readError(name string, err error) error {
	switch {
	case absent(err):
		return fmt.Errorf("%s %w", f.URI(name), ErrNotExist)
	case errors.Is(err, fs.ErrPermission):
		return badinput.Errorf("cannot read %s: %w; let user %d read it", f.URI(name), err, os.Getuid())
	case isAny(err, syscall.ELOOP, syscall.ENAMETOOLONG):
		return badinput.Errorf("cannot read %s: %w; check the path and its links", f.URI(name), err)
	}
	return err
}

// writeError explains a failure to write on the local file system.
func writeError(where string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrExists):
		return fmt.Errorf("%s %w", where, ErrExists)
	case isAny(err, fs.ErrPermission, syscall.EROFS):
		return badinput.Errorf("cannot write to %s: %w; let user %d write there, or choose another folder",
			where, err, os.Getuid())
	case isAny(err, syscall.ENOSPC, syscall.EDQUOT):
		return badinput.Errorf("cannot write to %s: %w; free some space, or use a larger volume", where, err)
	case isAny(err, fs.ErrExist, syscall.ENOTDIR, syscall.EISDIR, syscall.ELOOP, syscall.ENAMETOOLONG):
		return badinput.Errorf("cannot write to %s: %w; choose another path", where, err)
	}
	return fmt.Errorf("writing to %s: %w", where, err)
}
