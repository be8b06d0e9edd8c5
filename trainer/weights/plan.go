package weights

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"quantmark.io/quantmark/quant"
)

const (
	// shardSize is where a new shard starts. It is also the most that S3 takes or copies in one request.
	shardSize = 5_000_000_000
	// pieceLength is the number of elements converted at a time, where a tensor need not be held whole.
	pieceLength = 1 << 18
)

// A piece is a run of a file's bytes, made on demand in a worker's scratch. Sizes are known beforehand, so every
// piece has its place in the file before any is made.
type piece struct {
	size    int
	produce func(*scratch) ([]byte, error)
}

func literal(content []byte) []piece {
	return []piece{{len(content), func(*scratch) ([]byte, error) { return content, nil }}}
}

type plannedFile struct {
	name   string
	pieces []piece
}

// A plannedTensor has a name, a type and a shape, and pieces in place of Bytes.
type plannedTensor struct {
	Tensor
	pieces []piece
}

func (t plannedTensor) size() int { return t.Len() * elementSizes[t.DType] }

// planFloats plans a float tensor whose values come from fill, a range at a time.
func planFloats(name string, shape []int, p quant.Precision, fill func(first int, dst []float32)) plannedTensor {
	t := plannedTensor{Tensor: Tensor{Name: name, DType: floatTypes[p], Shape: shape}}
	for from, to := range ranges(t.Len(), pieceLength) {
		t.pieces = append(t.pieces, piece{(to - from) * elementSizes[t.DType], func(s *scratch) ([]byte, error) {
			fill(from, sized(&s.values, to-from))
			return encode(s.values, p), nil
		}})
	}
	return t
}

// planCopy plans a float tensor in the given precision, and any other tensor as it is.
func planCopy(source Tensor, p quant.Precision) plannedTensor {
	if source.IsFloat() && source.Precision() != p {
		return planFloats(source.Name, source.Shape, p, func(first int, dst []float32) {
			source.decode(first, dst)
			source.release(first, len(dst))
		})
	}
	t, width := plannedTensor{Tensor: source}, elementSizes[source.DType]
	for from, to := range ranges(t.Len(), pieceLength) {
		t.pieces = append(t.pieces, piece{(to - from) * width, func(s *scratch) ([]byte, error) {
			defer source.release(from, to-from)
			content := recast[byte](sized(&s.codes, (to-from)*width))
			copy(content, source.Bytes[from*width:])
			return content, nil
		}})
	}
	return t
}

// planShards lays tensors out in files with the standard names. indexDType, if set, goes into an index, which is then
// written even for a single shard.
func planShards(tensors []plannedTensor, limit int, indexDType string) ([]plannedFile, error) {
	shards, size := [][]plannedTensor{nil}, 0
	for _, t := range tensors {
		if size > 0 && size+t.size() > limit {
			shards, size = append(shards, nil), 0
		}
		shards[len(shards)-1], size = append(shards[len(shards)-1], t), size+t.size()
	}
	if len(shards) == 1 && indexDType == "" {
		file, err := planShard(singleFile, shards[0])
		return []plannedFile{file}, err
	}

	var files []plannedFile
	listed := index{WeightMap: map[string]string{}}
	listed.Metadata.DType = indexDType
	for i, shard := range shards {
		file, err := planShard(fmt.Sprintf("model-%05d-of-%05d%s", i+1, len(shards), safetensors), shard)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
		for _, t := range shard {
			listed.WeightMap[t.Name] = file.name
			listed.Metadata.TotalSize += float64(t.size())
		}
	}
	text, err := json.Marshal(listed, readableJSON)
	return append(files, plannedFile{indexFile, literal(append(text, '\n'))}), err
}

func planShard(name string, tensors []plannedTensor) (plannedFile, error) {
	// The format allows no padding, so tensors whose size would misalign the next one go last, widest type first.
	// The others keep their order, which reads a source's pages once.
	alignment := func(t plannedTensor) int {
		if t.size()%8 == 0 {
			return 8
		}
		return elementSizes[t.DType]
	}
	slices.SortStableFunc(tensors, func(a, b plannedTensor) int { return cmp.Compare(alignment(b), alignment(a)) })
	header, err := encodeHeader(tensors)
	file := plannedFile{name, literal(header)}
	for _, t := range tensors {
		file.pieces = append(file.pieces, t.pieces...)
	}
	return file, err
}

// planCompanions plans copies of the folder's companion files, with the given config.json.
func (f *Folder) planCompanions(config []byte) ([]plannedFile, error) {
	files := []plannedFile{{configFile, literal(config)}}
	for _, name := range f.companions() {
		if name == configFile {
			continue
		}
		size, err := fileSize(f.dir, name)
		if err != nil {
			return nil, err
		}
		file := plannedFile{name: name}
		for from, to := range ranges(int(size), 4*pieceLength) {
			file.pieces = append(file.pieces, piece{to - from, func(s *scratch) ([]byte, error) {
				source, err := os.Open(filepath.Join(f.dir, name))
				if err != nil {
					return nil, fileError(name, err)
				}
				defer func() { _ = source.Close() }()
				content := recast[byte](sized(&s.codes, to-from))
				if _, err := source.ReadAt(content, int64(from)); err != nil {
					return nil, fileError(name, err)
				}
				return content, nil
			}})
		}
		files = append(files, file)
	}
	return files, nil
}
