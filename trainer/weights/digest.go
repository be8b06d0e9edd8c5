package weights

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"hash"
	"runtime"
	"slices"

	"quantmark.io/quantmark/quant"
)

// Int8Digest is a SHA-256, in hex, of the linears' int8 codes and scales. An int8 checkpoint is read, and a
// full-precision folder is quantized in its load precision, so a model and its checkpoint have the same digest.
func Int8Digest(ctx context.Context, f *Folder, linears []Linear) (string, error) {
	if err := f.CheckLinears(linears); err != nil {
		return "", err
	}
	digest := newInt8Digest(f, linears)
	err := inParallel(ctx, runtime.GOMAXPROCS(0), len(linears), func(_ context.Context, s *scratch, i int) error {
		l := linears[i]
		defer f.tensors[l.Name].Release()
		for from, to := range f.strips(l) {
			if f.IsInt8() {
				digest.layers[i].add(f.storedInt8(l, from, to))
			} else {
				digest.quantize(i, f.strip(l, from, to, &s.values), s)
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return digest.sum(), nil
}

// int8Digest hashes each linear's codes and scales on their own, so that linears can be worked on side by side and
// in strips of any size.
type int8Digest struct {
	load   quant.Precision
	layers []layerDigest
}

type layerDigest struct {
	label         string
	codes, scales hash.Hash
}

func newInt8Digest(f *Folder, linears []Linear) int8Digest {
	digest := int8Digest{load: f.load}
	for _, l := range linears {
		rows, cols := f.Shape(l)
		label := fmt.Sprintf("%s %dx%d", l.Name, rows, cols)
		digest.layers = append(digest.layers, layerDigest{label, sha256.New(), sha256.New()})
	}
	return digest
}

// quantize adds the next rows of a linear.
func (d int8Digest) quantize(linear int, w quant.Matrix, s *scratch) {
	quant.Int8(w, d.load, sized(&s.codes, len(w.Data)), sized(&s.scales, w.Rows))
	d.layers[linear].add(s.codes, s.scales)
}

func (d layerDigest) add(codes []int8, scales []float32) {
	d.codes.Write(recast[byte](codes))
	d.scales.Write(recast[byte](scales))
}

func (d int8Digest) sum() string {
	var labels []string
	var sums [][]byte
	byLabel := func(a, b layerDigest) int { return cmp.Compare(a.label, b.label) }
	for _, layer := range slices.SortedFunc(slices.Values(d.layers), byLabel) {
		labels = append(labels, layer.label+" codes", layer.label+" scales")
		sums = append(sums, layer.codes.Sum(nil), layer.scales.Sum(nil))
	}
	return digestOf(labels, sums)
}
