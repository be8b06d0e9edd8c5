package quant

import (
	"simd"

	"quantmark.io/quantmark/quant/lanes"
)

// RoundTrip writes to dst what is left of w after it is loaded in the given precision, quantized and de-quantized.
// dst may be w.Data.
func RoundTrip(q Quantizer, w Matrix, load Precision, dst []float32) {
	if q.skips(w) {
		copy(dst, w.Data)
		load.RoundAll(dst[:len(w.Data)])
		Float16.RoundAll(dst[:len(w.Data)]) // what llama.cpp falls back to
		return
	}
	var levels [256]float32
	copy(levels[:], q.levels)
	t, size := newTile(w), q.groupSize(w.Cols)
	for from, to := range w.tiles() {
		t.quantize(q, q.path(Float32, load), w.Data[from:to])
		for first := 0; first < to-from; first += size {
			step, group := q.step(t.peaks[first]), dst[from+first:min(from+first+size, to)]
			for i, code := range t.codes[first : first+len(group)] {
				group[i] = levels[uint8(code)] * step
			}
		}
	}
}

// Differences counts the codes and scales that differ between the quantizations of two matrices of one shape, summed
// over the distinct paths that the load precisions give. Where the quantizer leaves a matrix in floats, it counts
// the weights that differ. It only quantizes and compares, so it is a check on Intervals.
func Differences(q Quantizer, a, b Matrix) int {
	count := 0
	if q.skips(a) {
		for i, x := range a.Data {
			if x != b.Data[i] {
				count++
			}
		}
		return count
	}
	one, other, size, paths := newTile(a), newTile(b), q.groupSize(a.Cols), q.paths(Float32)
	for from, to := range a.tiles() {
		for _, p := range paths {
			one.quantize(q, p, a.Data[from:to])
			other.quantize(q, p, b.Data[from:to])
			count += countUnequal(one.codes[:to-from], other.codes[:to-from])
			for first := 0; first < to-from; first += size {
				if x, y := one.peaks[first], other.peaks[first]; x != y && q.step(x) != q.step(y) {
					count++
				}
			}
		}
	}
	return count
}

func countUnequal(a, b []int32) int {
	defer lanes.Done()
	counts := simd.BroadcastInt32s(0)
	for ; len(a) >= counts.Len(); a, b = a[counts.Len():], b[counts.Len():] {
		counts = counts.Sub(simd.LoadInt32s(a).NotEqual(simd.LoadInt32s(b)).ToInt32s()) // true is -1
	}
	var each [lanes.Most]int32
	counts.Store(each[:])
	count := 0
	for _, n := range each[:counts.Len()] {
		count += int(n)
	}
	for i := range a {
		if a[i] != b[i] {
			count++
		}
	}
	return count
}
