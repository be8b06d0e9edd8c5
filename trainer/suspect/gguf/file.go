// Package gguf reads the files of llama.cpp: their list of tensors, and the values of the common tensor types.
// It trusts no count or offset in a file.
package gguf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

const (
	magic            = "GGUF"
	defaultAlignment = 32
	// Real files have under a hundred keys and a few thousand tensors.
	mostEntries    = 1 << 16
	mostDimensions = 4
	// mostElements keeps sizes far from overflowing.
	mostElements = 1 << 40
)

// The types of a key's value that need more than skipping.
const (
	uint32Value = 4
	int32Value  = 5
	stringValue = 8
	arrayValue  = 9
	uint64Value = 10
)

// valueSizes is indexed by the type of a key's value. Strings and arrays have no fixed size.
var valueSizes = []uint64{1, 1, 2, 2, 4, 4, 4, 1, stringValue: 0, arrayValue: 0, 8, 8, 8}

// File is the header of a GGUF file. Of its keys, only strings and wide integers are kept.
type File struct {
	Strings  map[string]string
	Integers map[string]uint64
	Tensors  []Tensor
}

// Tensor is where a tensor lies in its file.
type Tensor struct {
	Name  string
	Type  Type
	Shape []int // slowest first, as in PyTorch: [out, in] for a linear layer
	// From and To bound its bytes. They are 0 unless the type is readable.
	From, To int
}

// Parse reads a file's header, and checks that every readable tensor lies inside the file.
func Parse(file []byte) (*File, error) {
	if !bytes.HasPrefix(file, []byte(magic)) {
		return nil, errors.New("it does not begin as a GGUF file does (a Git LFS pointer needs git lfs pull)")
	}
	r := &reader{rest: file[len(magic):]}
	if version := r.uint32(); r.err == nil && version != 2 && version != 3 {
		return nil, fmt.Errorf("it has version %d, and only little-endian files of version 2 and 3 are supported", version)
	}
	tensors, keys := r.uint64(), r.uint64()
	if max(tensors, keys) > mostEntries {
		return nil, fmt.Errorf("it claims %d tensors and %d keys, and the limit is %d", tensors, keys, mostEntries)
	}
	f := &File{Strings: map[string]string{}, Integers: map[string]uint64{}}
	for ; keys > 0 && r.err == nil; keys-- {
		f.readKey(r)
	}
	var offsets []uint64
	for ; tensors > 0 && r.err == nil; tensors-- {
		f.Tensors = append(f.Tensors, readTensor(r))
		offsets = append(offsets, r.uint64())
	}
	if r.err != nil {
		return nil, r.err
	}

	alignment, stated := f.Integers["general.alignment"]
	if !stated {
		alignment = defaultAlignment
	}
	if alignment == 0 || alignment > math.MaxInt32 {
		return nil, fmt.Errorf("it has the impossible alignment %d", alignment)
	}
	start := (uint64(len(file)-len(r.rest)) + alignment - 1) / alignment * alignment
	taken := 0
	for i := range f.Tensors {
		t := &f.Tensors[i]
		if err := t.locate(start, offsets[i], uint64(len(file))); err != nil {
			return nil, fmt.Errorf("tensor %q %w", t.Name, err)
		}
		// This keeps the work of reading all tensors in proportion to the file.
		if taken += t.To - t.From; taken > len(file) {
			return nil, errors.New("its tensors overlap")
		}
	}
	return f, nil
}

func (f *File) readKey(r *reader) {
	key := r.string()
	switch kind := r.uint32(); kind {
	case uint32Value, int32Value:
		f.Integers[key] = uint64(r.uint32())
	case uint64Value:
		f.Integers[key] = r.uint64()
	case stringValue:
		f.Strings[key] = r.string()
	case arrayValue:
		r.skipValues(r.uint32(), r.uint64())
	default:
		r.skipValues(kind, 1)
	}
}

func readTensor(r *reader) Tensor {
	t := Tensor{Name: r.string()}
	dimensions := r.uint32()
	if dimensions == 0 || dimensions > mostDimensions {
		r.fail(fmt.Errorf("tensor %q has %d dimensions", t.Name, dimensions))
		return t
	}
	t.Shape = make([]int, dimensions)
	elements := uint64(1)
	for i := range t.Shape {
		length := r.uint64()
		if length > mostElements/elements {
			r.fail(fmt.Errorf("tensor %q has an impossible shape", t.Name))
			return t
		}
		t.Shape[len(t.Shape)-1-i], elements = int(length), elements*max(length, 1)
	}
	t.Type = Type(r.uint32())
	return t
}

func (t *Tensor) locate(start, offset, fileSize uint64) error {
	if !t.Type.Readable() {
		return nil
	}
	cols := t.Shape[len(t.Shape)-1]
	if block := formats[t.Type].values; cols%block != 0 {
		return fmt.Errorf("has rows of %d weights, which %s blocks of %d cannot hold", cols, t.Type, block)
	}
	size := uint64(t.Type.Size(cols))
	for _, length := range t.Shape[:len(t.Shape)-1] {
		size *= uint64(length)
	}
	if offset > fileSize || start+offset+size > fileSize {
		return errors.New("ends past the end of the file, which is truncated")
	}
	t.From, t.To = int(start+offset), int(start+offset+size)
	return nil
}

// reader keeps its first error, and gives zeros after it.
type reader struct {
	rest []byte
	err  error
}

var errTruncated = errors.New("it is truncated within its header")

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) take(size uint64) []byte {
	if size > uint64(len(r.rest)) {
		r.fail(errTruncated)
	}
	if r.err != nil {
		return make([]byte, 8)
	}
	taken := r.rest[:size]
	r.rest = r.rest[size:]
	return taken
}

func (r *reader) uint32() uint32 { return binary.LittleEndian.Uint32(r.take(4)) }
func (r *reader) uint64() uint64 { return binary.LittleEndian.Uint64(r.take(8)) }

// string cuts a long text short: a key may hold a whole tokenizer, and only names are of use here.
func (r *reader) string() string {
	const longest = 256
	text := r.take(r.uint64())
	return string(text[:min(len(text), longest)])
}

func (r *reader) skipValues(kind uint32, count uint64) {
	switch {
	case count > uint64(len(r.rest)):
		r.fail(errTruncated)
	case kind == stringValue:
		for ; count > 0 && r.err == nil; count-- {
			r.take(r.uint64())
		}
	case int(kind) >= len(valueSizes) || kind == arrayValue: // llama.cpp refuses arrays of arrays too
		r.fail(fmt.Errorf("a key has a value of the unsupported type %d", kind))
	default:
		r.take(count * valueSizes[kind])
	}
}
