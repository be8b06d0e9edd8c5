package weights

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
)

// A safetensors file is the length of its header in 8 bytes, the header in JSON, and the tensors back to back.
const (
	lengthSize  = 8
	metadataKey = "__metadata__"
	// maxJSONSize bounds a header, an index and config.json. Those of the largest dense models are under 1 MiB.
	maxJSONSize = 16 << 20
)

type headerEntry struct {
	DType   DType  `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

// parseSafetensors lists a file's tensors in the order of their bytes. Like the reference reader, it insists that
// they cover the file exactly.
func parseSafetensors(file []byte) ([]Tensor, error) {
	entries, start, err := parseHeader(file)
	if err != nil {
		return nil, err
	}
	tensors := make([]Tensor, 0, len(entries))
	for name, raw := range entries {
		var entry headerEntry
		if err := json.Unmarshal(raw, &entry); err != nil {
			return nil, fmt.Errorf("the header's entry for %q is malformed: %w", name, err)
		}
		if err := entry.check(len(file) - start); err != nil {
			return nil, fmt.Errorf("tensor %q %w", name, err)
		}
		from, to := start+entry.Offsets[0], start+entry.Offsets[1]
		tensors = append(tensors, Tensor{Name: name, DType: entry.DType, Shape: entry.Shape, Bytes: file[from:to:to],
			offset: from})
	}
	slices.SortFunc(tensors, func(a, b Tensor) int {
		return cmp.Or(cmp.Compare(a.offset, b.offset), len(a.Bytes)-len(b.Bytes), cmp.Compare(a.Name, b.Name))
	})
	end := start
	for i, t := range tensors {
		if t.offset < end {
			return nil, fmt.Errorf("tensors %q and %q overlap", tensors[i-1].Name, t.Name)
		}
		if t.offset > end {
			return nil, fmt.Errorf("%d bytes before tensor %q belong to no tensor", t.offset-end, t.Name)
		}
		end += len(t.Bytes)
	}
	if end != len(file) {
		return nil, fmt.Errorf("the last %d bytes belong to no tensor", len(file)-end)
	}
	return tensors, nil
}

// IsShard reports whether a file's name is that of weights.
func IsShard(name string) bool { return filepath.Ext(name) == safetensors }

// HeaderEnd is how much of a shard with these first bytes has to be read to list its tensors, or to refuse it.
func HeaderEnd(first []byte) int64 {
	if len(first) < lengthSize || binary.LittleEndian.Uint64(first) > maxJSONSize {
		return 0
	}
	return lengthSize + int64(binary.LittleEndian.Uint64(first))
}

// parseHeader returns the tensors' entries, and the offset at which their bytes start.
func parseHeader(file []byte) (map[string]jsontext.Value, int, error) {
	if bytes.HasPrefix(file, []byte("version https://git-lfs")) {
		return nil, 0, errors.New("it is a Git LFS pointer, not the weights (git lfs pull fetches them)")
	}
	if len(file) < lengthSize {
		return nil, 0, fmt.Errorf("it is truncated to %d bytes", len(file))
	}
	length := binary.LittleEndian.Uint64(file)
	if length > maxJSONSize {
		return nil, 0, fmt.Errorf("its header claims %d bytes, and the limit is %d", length, maxJSONSize)
	}
	start := lengthSize + int(length)
	if start > len(file) {
		return nil, 0, fmt.Errorf("it is truncated to %d bytes, within a header of %d", len(file), length)
	}
	var entries map[string]jsontext.Value
	if err := json.Unmarshal(file[lengthSize:start], &entries); err != nil {
		return nil, 0, fmt.Errorf("its header is malformed: %w", err)
	}
	delete(entries, metadataKey)
	return entries, start, nil
}

func (e headerEntry) check(available int) error {
	size, known := elementSizes[e.DType]
	if !known {
		return fmt.Errorf("has the unknown dtype %q", e.DType)
	}
	for _, length := range e.Shape {
		if length < 0 || length > 0 && size > math.MaxInt/length {
			return errors.New("has an impossible shape")
		}
		size *= length
	}
	from, to := e.Offsets[0], e.Offsets[1]
	if from < 0 || to < from || to-from != size {
		return fmt.Errorf("needs %d bytes for its dtype and shape, but the header gives it the range %v",
			size, e.Offsets)
	}
	if to > available {
		return fmt.Errorf("ends %d bytes past the end of the file, which is truncated", to-available)
	}
	return nil
}

// encodeHeader returns all that precedes the bytes of the tensors, which follow in the given order.
func encodeHeader(tensors []plannedTensor) ([]byte, error) {
	// transformers 4 refuses a file that does not name its framework.
	entries := map[string]any{metadataKey: map[string]string{"format": "pt"}}
	end := 0
	for _, t := range tensors {
		entries[t.Name] = headerEntry{t.DType, t.Shape, [2]int{end, end + t.size()}}
		end += t.size()
	}
	header, err := json.Marshal(entries, json.Deterministic(true))
	if err != nil {
		return nil, fmt.Errorf("encoding a safetensors header: %w", err)
	}
	for len(header)%8 != 0 { // aligns the tensors
		header = append(header, ' ')
	}
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...), nil
}
