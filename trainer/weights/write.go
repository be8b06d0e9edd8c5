package weights

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// A writer may hold a whole tensor, so they are few. More to a shard would only queue for its hash.
const writersPerShard, maxWriters = 4, 16

// File describes a file that was written.
type File struct {
	// Name is slash-separated, and relative to the folder.
	Name string
	Size int64
	// SHA256 is in hex.
	SHA256 string
}

type output struct {
	File
	handle *os.File
	hash   hash.Hash
}

// writeModel writes a model's tensors and its other files, and lists them by name.
func writeModel(ctx context.Context, dir string, tensors []plannedTensor, indexDType string, others []plannedFile,
) ([]File, error) {
	shards, err := planShards(tensors, shardSize, indexDType)
	if err != nil {
		return nil, err
	}
	return writeFiles(ctx, dir, append(shards, others...))
}

// writeFiles overwrites nothing, and removes what it wrote if it fails.
func writeFiles(ctx context.Context, dir string, planned []plannedFile) ([]File, error) {
	outputs, err := create(dir, planned)
	if err == nil {
		err = writePieces(ctx, planned, outputs)
	}
	var files []File
	for _, out := range outputs {
		err = errors.Join(err, out.handle.Close())
		out.SHA256 = hex.EncodeToString(out.hash.Sum(nil))
		files = append(files, out.File)
	}
	if err != nil {
		for _, out := range outputs {
			err = errors.Join(err, os.Remove(out.handle.Name()))
		}
		return nil, fmt.Errorf("writing a model to %s: %w", dir, err)
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
	return files, nil
}

// create returns the files that it made even if it fails.
func create(dir string, planned []plannedFile) ([]*output, error) {
	var outputs []*output
	for _, file := range planned {
		path := filepath.Join(dir, file.name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return outputs, err
		}
		handle, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err != nil {
			return outputs, err
		}
		outputs = append(outputs, &output{File{Name: file.name}, handle, sha256.New()})
	}
	return outputs, nil
}

// writePieces makes and writes pieces side by side, in all files at once. Only a file's hash has to go in order, so a
// worker that is done with a piece waits for the one before it to be hashed.
func writePieces(ctx context.Context, planned []plannedFile, outputs []*output) error {
	type task struct {
		piece
		out          *output
		offset       int64
		turn, hashed chan struct{}
	}
	var tasks []task
	shards := 0
	for i, out := range outputs {
		if filepath.Ext(out.Name) == safetensors {
			shards++
		}
		turn := make(chan struct{})
		close(turn)
		for _, p := range planned[i].pieces {
			hashed := make(chan struct{})
			tasks = append(tasks, task{p, out, out.Size, turn, hashed})
			out.Size, turn = out.Size+int64(p.size), hashed
		}
	}
	slices.SortStableFunc(tasks, func(a, b task) int { return cmp.Compare(a.offset, b.offset) })
	// One worker more than there are cores fills in for the one that waits.
	workers := min(runtime.GOMAXPROCS(0)+1, writersPerShard*max(shards, 1), maxWriters)
	return inParallel(ctx, workers, len(tasks), func(ctx context.Context, s *scratch, i int) error {
		t := tasks[i]
		content, err := t.produce(s)
		if err != nil {
			return err
		}
		if _, err := t.out.handle.WriteAt(content, t.offset); err != nil {
			return err
		}
		select {
		case <-t.turn:
		case <-ctx.Done():
			return ctx.Err()
		}
		t.out.hash.Write(content)
		close(t.hashed)
		return nil
	})
}
