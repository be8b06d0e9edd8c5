package store

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const (
	// tempPrefix starts with a dot, which keeps unfinished files out of listings.
	tempPrefix = ".quantmark-tmp-"
	// linkFrom is the size from which a file is linked. Smaller ones are the configs and tokenizers that people edit,
	// and an edit through a link would change the original too.
	linkFrom = 64 << 20
	// restarts bounds how often a write starts again because another process swept it away.
	restarts = 4
)

func tempName() string { return tempPrefix + rand.Text() }

// writeAtomically stages content beside target, and has publish give it its name.
func writeAtomically(target string, content Content, publish func(from, to string) error) (err error) {
	for range restarts {
		err = withTemp(target, func(temp string) error {
			if err := stage(temp, content); err != nil {
				return err
			}
			if err := flush(temp); err != nil {
				return err
			}
			return publish(temp, target)
		})
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if err == nil {
		_ = flush(filepath.Dir(target)) // some network file systems cannot flush a folder
	}
	return err
}

// withTemp lends use a free name in target's folder, and removes whatever it leaves under that name.
func withTemp(target string, use func(temp string) error) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(target), tempName())
	defer os.Remove(temp) //nolint:errcheck // usually renamed by now
	return use(temp)
}

func stage(temp string, content Content) error {
	if info, err := os.Lstat(content.path); err == nil && info.Size() >= linkFrom && os.Link(content.path, temp) == nil {
		return nil
	}
	return content.read(func(r io.Reader) error {
		f, err := os.Create(temp)
		if err != nil {
			return err
		}
		_, err = io.Copy(f, r)
		return errors.Join(err, f.Close())
	})
}

// Prepare does ahead of time what it can of putting a file in a store: for a folder, that is the wait for the disk.
// Do not put the file after an error, which the kernel reports only once.
func Prepare(s Store, path string) error {
	if _, isFolder := s.(*folder); !isFolder {
		return nil
	}
	return flush(path)
}

// flush makes a file or folder survive a crash of the machine.
func flush(name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// renameIfFree gives a file a second name, unless that is taken.
func renameIfFree(from, to string) error {
	wasLinked := sameFile(from, to) // the same large file has been stored before
	switch err := os.Link(from, to); {
	case err == nil, errors.Is(err, fs.ErrNotExist):
		return err
	case !wasLinked && sameFile(from, to): // NFS repeats a link whose reply was lost, and then reports a clash
		return nil
	case errors.Is(err, fs.ErrExist):
		return ErrExists
	}
	return renameUnderLock(from, to)
}

// renameUnderLock serves the file systems that have no hard links, such as exFAT and many SMB and FUSE mounts.
func renameUnderLock(from, to string) error {
	lock := flock.New(filepath.Join(filepath.Dir(to), ".quantmark-lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close() //nolint:errcheck // only a lock
	if _, err := os.Lstat(to); err == nil {
		return ErrExists
	}
	return os.Rename(from, to)
}

func sameFile(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}
