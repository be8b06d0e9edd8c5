package main

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// storage is where files are when a measurement begins, and where they must be when it ends.
type storage string

const pageCache, disk storage = "the page cache", "the disk"

// put leaves the files of some folders there.
func (s storage) put(ctx context.Context, dirs ...string) (err error) {
	syscall.Sync()
	for _, dir := range dirs {
		if s == pageCache {
			err = errors.Join(err, readAll(dir))
			continue
		}
		for _, name := range filesOf(dir) {
			err = errors.Join(err, exec.CommandContext(ctx, "dd", "if="+name, "iflag=nocache", "count=0").Run())
		}
	}
	return err
}

// settle gives the seconds until what has been written is there.
func (s storage) settle() float64 {
	began := time.Now()
	if s == disk {
		syscall.Sync()
	}
	return time.Since(began).Seconds()
}

// reading gives the seconds that it takes only to read some folders.
func (s storage) reading(ctx context.Context, dirs ...string) (float64, error) {
	err, began := s.put(ctx, dirs...), time.Now()
	for _, dir := range dirs {
		err = errors.Join(err, readAll(dir))
	}
	return time.Since(began).Seconds(), err
}

// writing gives the seconds that it takes only to write a file of some size.
func (s storage) writing(path string, size int64) (float64, error) {
	syscall.Sync()
	began := time.Now()
	err := writeNoise(path, size)
	return time.Since(began).Seconds() + s.settle(), errors.Join(err, os.Remove(path))
}

func filesOf(dir string) []string {
	names, _ := filepath.Glob(filepath.Join(dir, "*.*"))
	return slices.DeleteFunc(names, func(name string) bool {
		info, err := os.Stat(name)
		return err == nil && info.IsDir()
	})
}

const chunk = 1 << 20

// readAll reads the files of a folder.
func readAll(dir string) error {
	buffer := make([]byte, chunk)
	for _, name := range filesOf(dir) {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		// Hiding the two ends' own methods makes the copy use this buffer, and not a small one.
		_, err = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{file}, buffer)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func writeNoise(path string, size int64) error {
	noise := make([]byte, chunk)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	file, err := os.Create(path)
	for ; size > 0 && err == nil; size -= chunk {
		_, err = file.Write(noise[:min(size, chunk)])
	}
	return errors.Join(err, file.Close())
}
