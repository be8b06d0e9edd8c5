package quant

import (
	"iter"
	"math"
	"simd"

	"quantmark.io/quantmark/quant/lanes"
)

const (
	// tileAlignment is a multiple of every quantizer's block, and of the lanes of a vector on any machine.
	tileAlignment = 64
	// smallestTile spreads the cost of a call over many weights, while a tile's buffers stay in the first cache.
	smallestTile = 512
)

// tileSize is the number of weights worked on at a time: whole rows that hold whole groups of every quantizer.
func (w Matrix) tileSize() int {
	size := max(w.Cols, 1)
	for size < smallestTile || size%tileAlignment != 0 {
		size *= 2
	}
	return size
}

// tiles yields each tile's range in Data. The last may be short.
func (w Matrix) tiles() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		size, total := w.tileSize(), w.Rows*w.Cols
		for from := 0; from < total; from += size {
			if !yield(from, min(from+size, total)) {
				return
			}
		}
	}
}

// A tile holds the quantization of a few rows. Its buffers always have the full tile size, so that the loops over
// them see whole vectors; what lies past the end of a short tile means nothing.
type tile struct {
	cols    int
	weights []float32 // as the quantizer sees them, after the path's casts
	peaks   []float32 // of each weight's group
	codes   []int32
}

func newTile(w Matrix) *tile {
	size := w.tileSize()
	return &tile{cols: w.Cols, weights: make([]float32, size), peaks: make([]float32, size), codes: make([]int32, size)}
}

func (t *tile) quantize(q Quantizer, p path, saved []float32) {
	copy(t.weights, saved)
	for _, cast := range p {
		cast.RoundAll(t.weights)
	}
	size := q.groupSize(t.cols)
	for from := 0; from < len(saved); from += size {
		to := min(from+size, len(saved))
		peak := largestMagnitude(t.weights[from:to])
		if q.signedPeak {
			peak = firstOfMagnitude(t.weights[from:to], peak)
		}
		fill(t.peaks[from:to], peak)
	}
	q.code(t.codes, t.weights, t.peaks)
}

// largestMagnitude compares bits: they order magnitudes as the floats do, and their max needs no care for NaN.
func largestMagnitude(values []float32) float32 {
	var each [lanes.Most]uint32
	sign, widest := simd.BroadcastUint32s(signBit), simd.BroadcastUint32s(0)
	for ; len(values) >= sign.Len(); values = values[sign.Len():] {
		widest = widest.Max(simd.LoadFloat32s(values).ToBits().AndNot(sign))
	}
	widest.Store(each[:])
	lanes.Done() // now, since a small block would feel even the change for the result
	var largest uint32
	for i := 0; i < sign.Len(); i += 4 { // four at a time, since this loop is most of a small block's cost
		largest = max(largest, max(each[i], each[i+1]), max(each[i+2], each[i+3]))
	}
	for _, x := range values {
		largest = max(largest, math.Float32bits(x)&^signBit)
	}
	return math.Float32frombits(largest)
}

func firstOfMagnitude(values []float32, magnitude float32) float32 {
	for _, x := range values {
		if math.Float32bits(x)&^signBit == math.Float32bits(magnitude) {
			return x
		}
	}
	return magnitude
}

func fill(values []float32, x float32) {
	defer lanes.Done()
	all := simd.BroadcastFloat32s(x)
	for ; len(values) >= all.Len(); values = values[all.Len():] {
		all.Store(values)
	}
	for i := range values {
		values[i] = x
	}
}
