package quant

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// gaussian draws a matrix that looks like a trained layer's.
func gaussian(rows, cols int, grid Precision, seed uint64) Matrix {
	random := rand.New(rand.NewPCG(seed, 0))
	w := Matrix{rows, cols, make([]float32, rows*cols)}
	for i := range w.Data {
		w.Data[i] = grid.Round(float32(0.05 * random.NormFloat64()))
	}
	return w
}

func benchmarkPerWeight(b *testing.B, name string, grid Precision, run func(w Matrix)) {
	b.Run(name+"/"+grid.String(), func(b *testing.B) {
		w := gaussian(benchmarkRows, benchmarkCols, grid, 1)
		for b.Loop() {
			run(w)
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(w.Data)), "ns/weight")
	})
}

// The shape of SmolLM2-135M's up projection.
const benchmarkRows, benchmarkCols = 1536, 576

func BenchmarkIntervals(b *testing.B) {
	low, high := make([]float32, benchmarkRows*benchmarkCols), make([]float32, benchmarkRows*benchmarkCols)
	for _, grid := range []Precision{BFloat16, Float32} {
		for _, q := range All() {
			benchmarkPerWeight(b, q.Name, grid, func(w Matrix) { Intervals(w, grid, []Quantizer{q}, low, high) })
		}
	}
}

func BenchmarkInt8(b *testing.B) {
	codes, scales := make([]int8, benchmarkRows*benchmarkCols), make([]float32, benchmarkRows)
	for _, load := range []Precision{BFloat16, Float32} {
		benchmarkPerWeight(b, "bnb-int8", load, func(w Matrix) { Int8(w, load, codes, scales) })
	}
}

func BenchmarkDifferences(b *testing.B) {
	for _, q := range All() {
		benchmarkPerWeight(b, q.Name, BFloat16, func(w Matrix) { Differences(q, w, w) })
	}
}

// BenchmarkRoom reports the mean width of an interval in int8 steps, for the table in docs/quantizers.md.
func BenchmarkRoom(b *testing.B) {
	sets := map[string][]Quantizer{"all": All()}
	for _, q := range All() {
		sets[q.Name] = []Quantizer{bnbInt8, q}
	}
	for _, name := range slices.Sorted(maps.Keys(sets)) {
		for _, grid := range precisions {
			b.Run(name+"/"+grid.String(), func(b *testing.B) {
				w := gaussian(benchmarkRows, benchmarkCols, grid, 1)
				b.ReportMetric(solve(w, grid, sets[name]...).room(), "steps")
			})
		}
	}
}
