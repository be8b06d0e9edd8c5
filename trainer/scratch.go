package trainer

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"quantmark.io/quantmark/trainer/badinput"
)

const scratchPrefix = "quantmark-scratch-"

func (r *run) openScratch() error {
	dir, release, err := newScratch(cmp.Or(r.Scratch, os.TempDir()))
	if err != nil {
		return badinput.Errorf("the scratch folder cannot be written: %w; choose another with --scratch", err)
	}
	r.scratch = dir
	r.onClose(release)
	return nil
}

// newScratch makes a private folder under parent, and removes those of killed runs: they hold whole models. A live
// run has a lock on its folder, which the kernel drops when the process dies.
func newScratch(parent string) (dir string, release func(), err error) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), scratchPrefix) {
			removeIfAbandoned(filepath.Join(parent, entry.Name()))
		}
	}

	var handle *os.File
	if err = os.MkdirAll(parent, 0o700); err == nil {
		dir, err = os.MkdirTemp(parent, scratchPrefix)
	}
	if err == nil {
		handle, err = os.Open(dir)
	}
	if err != nil {
		return "", nil, err
	}
	// Where a file system has no locks, no folder is ever taken for abandoned.
	_ = unix.Flock(int(handle.Fd()), unix.LOCK_EX)
	return dir, func() {
		_ = os.RemoveAll(dir)
		_ = handle.Close()
	}, nil
}

func removeIfAbandoned(dir string) {
	handle, err := os.Open(dir)
	if err != nil {
		return
	}
	defer func() { _ = handle.Close() }()
	// An empty folder may be one that its run is about to lock.
	names, _ := handle.Readdirnames(1)
	if len(names) > 0 && unix.Flock(int(handle.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		_ = os.RemoveAll(dir)
	}
}
