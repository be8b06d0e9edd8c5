// Package weights reads and writes model folders as transformers lays them out: config.json, safetensors and their
// companions. It writes the two artifacts, and proves on saved files that two models quantize alike.
//
// Files are memory-mapped and worked on in pieces, so memory does not grow with the model.
package weights

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/badinput"
)

// Folder is an open model. Its methods, apart from Close, may be called concurrently.
type Folder struct {
	dir     string
	config  []byte
	storage storage
	load    quant.Precision
	tensors map[string]Tensor

	wanted, leftOut []string
	mappings        [][]byte
}

// Open opens a full-precision model in a local folder, and checks that its files are whole and agree.
func Open(dir string) (*Folder, error) { return open(dir, storage.requireFloats) }

// OpenInt8 opens a bitsandbytes int8 checkpoint, such as WriteInt8 makes.
func OpenInt8(dir string) (*Folder, error) { return open(dir, storage.requireInt8) }

// OpenAny opens a model of either kind. IsInt8 tells which it is.
func OpenAny(dir string) (*Folder, error) {
	return open(dir, func(s storage) error {
		if s.requireInt8() == nil {
			return nil
		}
		return s.requireFloats()
	})
}

func open(dir string, require func(storage) error) (*Folder, error) {
	names, err := listFiles(dir)
	if err != nil {
		return nil, err
	}
	if err := CheckListing(names); err != nil {
		return nil, err
	}
	f := &Folder{dir: dir, tensors: map[string]Tensor{}}
	if f.config, err = readJSON(dir, configFile); err != nil {
		return nil, err
	}
	if f.storage, err = parseStorage(f.config); err != nil {
		return nil, err
	}
	if err := require(f.storage); err != nil {
		return nil, err
	}
	if err := f.mapWeights(names); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	for _, name := range f.companions() {
		if err := checkCompanion(dir, name); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return f, nil
}

func (f *Folder) mapWeights(names []string) error {
	var listed index
	shards, sharded := []string{singleFile}, !slices.Contains(names, singleFile)
	files := shards
	if sharded {
		text, err := readJSON(f.dir, indexFile)
		if err != nil {
			return err
		}
		if listed, err = parseIndex(text); err != nil {
			return err
		}
		shards = listed.shards()
		files = append(listed.shards(), indexFile)
	}
	f.wanted, f.leftOut = split(names, files)

	for _, shard := range shards {
		if err := f.mapShard(shard); err != nil {
			return err
		}
	}
	if sharded {
		if err := listed.check(f.tensors); err != nil {
			return err
		}
	}

	// The last resort of transformers is the first float tensor, by name, of the first shard.
	stored := quant.Float32
	for _, name := range f.Names() {
		if t := f.tensors[name]; t.shard == shards[0] && t.IsFloat() {
			stored = t.Precision()
			break
		}
	}
	var err error
	f.load, err = precisionNamed(cmp.Or(f.storage.dtype(), listed.Metadata.DType, stored.String()))
	return err
}

// mapShard adds a shard's tensors.
func (f *Folder) mapShard(shard string) error {
	if !IsShard(shard) {
		return badinput.Errorf("%s names the shard %s: a shard's name must end in %s", indexFile, shard, safetensors)
	}
	file, err := f.mapFile(shard)
	if err != nil {
		return err
	}
	tensors, err := parseSafetensors(file)
	if err != nil {
		return badinput.Errorf("%s is damaged: %w; fetch or save the model again", shard, err)
	}
	for _, t := range tensors {
		if other, twice := f.tensors[t.Name]; twice {
			return badinput.Errorf("tensor %q is in both %s and %s: save the model again", t.Name, other.shard, shard)
		}
		t.shard, t.file = shard, file
		f.tensors[t.Name] = t
	}
	return nil
}

// Close unmaps the files. No Tensor's Bytes may be used afterwards.
func (f *Folder) Close() error {
	var err error
	for _, mapping := range f.mappings {
		err = errors.Join(err, unix.Munmap(mapping))
	}
	f.mappings, f.tensors = nil, nil
	return err
}

// Config is the text of config.json.
func (f *Folder) Config() []byte { return f.config }

// IsInt8 reports whether the folder is a bitsandbytes checkpoint.
func (f *Folder) IsInt8() bool { return f.storage.Quantized != nil }

// LoadPrecision is what transformers loads the model in by default (dtype "auto").
func (f *Folder) LoadPrecision() quant.Precision { return f.load }

// Names lists the tensors, sorted.
func (f *Folder) Names() []string { return slices.Sorted(maps.Keys(f.tensors)) }

// Tensor finds a tensor by its name in the files.
func (f *Folder) Tensor(name string) (Tensor, bool) {
	t, found := f.tensors[name]
	return t, found
}

// LeftOut lists the folder's files that are neither read nor copied to an artifact, sorted.
func (f *Folder) LeftOut() []string { return f.leftOut }

// Shards lists the safetensors files, sorted.
func (f *Folder) Shards() []string {
	return slices.DeleteFunc(slices.Clone(f.wanted), func(name string) bool { return !IsShard(name) })
}

func (f *Folder) companions() []string {
	return slices.DeleteFunc(slices.Clone(f.wanted), func(name string) bool {
		return name == indexFile || IsShard(name)
	})
}

// Digest identifies the model by the names and contents of the files that are not left out. It is the SHA-256, in
// hex, of what sha256sum prints for them in sorted order.
func (f *Folder) Digest(ctx context.Context) (string, error) {
	sums := make([][]byte, len(f.wanted))
	err := inParallel(ctx, runtime.GOMAXPROCS(0), len(f.wanted), func(ctx context.Context, _ *scratch, i int) error {
		file, err := os.Open(filepath.Join(f.dir, f.wanted[i]))
		if err != nil {
			return fileError(f.wanted[i], err)
		}
		defer func() { _ = file.Close() }()
		// Closing is what interrupts the copy of a large shard.
		defer context.AfterFunc(ctx, func() { _ = file.Close() })()
		hash := sha256.New()
		if _, err := io.Copy(hash, file); err != nil {
			return cmp.Or(ctx.Err(), fileError(f.wanted[i], err))
		}
		sums[i] = hash.Sum(nil)
		return nil
	})
	if err != nil {
		return "", err
	}
	return digestOf(f.wanted, sums), nil
}

// digestOf hashes a list of named sums, one "sum  name" a line.
func digestOf(names []string, sums [][]byte) string {
	var lines []byte
	for i, name := range names {
		lines = fmt.Appendf(lines, "%x  %s\n", sums[i], name)
	}
	sum := sha256.Sum256(lines)
	return hex.EncodeToString(sum[:])
}
