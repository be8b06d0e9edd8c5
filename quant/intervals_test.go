package quant

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A problem is an input of Intervals, with its result.
type problem struct {
	w         Matrix
	grid      Precision
	preserve  []Quantizer
	low, high []float32
}

func solve(w Matrix, grid Precision, preserve ...Quantizer) problem {
	p := problem{w, grid, preserve, make([]float32, len(w.Data)), make([]float32, len(w.Data))}
	Intervals(w, grid, preserve, p.low, p.high)
	return p
}

// drawProblem mixes ordinary rows with those that break naive intervals: ties, near and equal peaks, zeros of both
// signs, and sizes at which a cast underflows or overflows.
func drawProblem(t *rapid.T) problem {
	grid := rapid.SampledFrom(precisions).Draw(t, "grid")
	cols := rapid.SampledFrom([]int{1, 7, 32, 64, 96, 100, 160, 544}).Draw(t, "cols")
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	shapes := []func() float64{
		random.NormFloat64,
		func() float64 { return float64(random.IntN(509)-254) / 2 },
		func() float64 { return float64(random.IntN(33)-16) / 2 },
		func() float64 { return math.Copysign(1-random.Float64()/64, random.NormFloat64()) },
		func() float64 { return random.NormFloat64() * float64(random.IntN(2)) },
		func() float64 { return random.NormFloat64() * math.Exp2(-20*random.Float64()) },
	}
	sizes := []float64{0.05, 1, 0.02, 1e-3, 0x1p-14, 1e-6, 1e-8, 1e-29, 1e-39, 0, 500, 3e4, 1e37}
	w, largest := Matrix{Rows: rapid.IntRange(1, 5).Draw(t, "rows"), Cols: cols}, float64(formats[grid].largest)
	for range w.Rows {
		shape := shapes[rapid.IntRange(0, len(shapes)-1).Draw(t, "shape")]
		size := rapid.SampledFrom(sizes).Draw(t, "size")
		for range cols {
			w.Data = append(w.Data, grid.Round(float32(max(-largest, min(largest, size*shape())))))
		}
	}
	var preserve []Quantizer
	for _, i := range rapid.SliceOfNDistinct(rapid.IntRange(0, len(All())-1), 1, -1, rapid.ID).Draw(t, "preserve") {
		preserve = append(preserve, All()[i])
	}
	return solve(w, grid, preserve...)
}

func TestAnyMoveWithinTheIntervalsChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "moves"), 0))
		mixed := slices.Clone(p.w.Data)
		for i, x := range p.w.Data {
			low, high := p.low[i], p.high[i]
			if x < low || x > high || p.grid.Round(low) != low || p.grid.Round(high) != high {
				t.Fatalf("weight %d is %g, with the interval [%g, %g]", i, x, low, high)
			}
			mixed[i] = []float32{low, high, p.grid.Round(low + (high-low)*random.Float32())}[random.IntN(3)]
		}
		for _, q := range p.preserve {
			for _, moved := range [][]float32{p.low, p.high, mixed} {
				require.Zero(t, Differences(q, p.w, Matrix{p.w.Rows, p.w.Cols, moved}), q.Name)
			}
		}
	})
}

// clearance works out in float64, with none of the code of Intervals, how far weight i would be from leaving its
// code if it were x: the least such distance over all quantizers and loads, in margins.
func (p problem) clearance(i int, x float32) float64 {
	least := math.Inf(1)
	for _, q := range p.preserve {
		for _, load := range precisions {
			cast := func(x float32) float64 { return float64(q.input.Round(load.Round(x))) }
			size, peak := q.groupSize(p.w.Cols), 0.0
			for _, other := range p.w.Data[i-i%size : min(i-i%size+size, len(p.w.Data))] {
				if math.Abs(cast(other)) > math.Abs(peak) {
					peak = cast(other)
				}
			}
			if q.skips(p.w) || math.Abs(peak) <= smallestPeak || math.IsInf(peak, 0) {
				return 0
			}
			if !q.signedPeak {
				peak = math.Abs(peak)
			}
			was, is := cast(p.w.Data[i])/peak, cast(x)/peak
			least = min(least, 1-math.Abs(is))
			for _, boundary := range midpoints(q.levels) {
				edge := float64(boundary) / float64(q.peakLevel)
				least = min(least, math.Copysign(1, was-edge)*(is-edge))
			}
		}
	}
	return least / margin
}

var grids = map[Precision][]float32{Float16: gridOf(Float16), BFloat16: gridOf(BFloat16)}

// neighbour is the next value on the grid in the given direction, 1 or -1.
func neighbour(grid Precision, x float32, direction int) float32 {
	if grid == Float32 {
		return math.Nextafter32(x, float32(direction)*infinity)
	}
	i, _ := slices.BinarySearch(grids[grid], x)
	return grids[grid][i+direction]
}

func TestIntervalsEndAtTheMarginAndNoSooner(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProblem(t)
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(p.w.Data)-1), 20, 20).Draw(t, "weights") {
			if p.low[i] < p.high[i] {
				require.Greater(t, p.clearance(i, p.low[i]), 0.75, "low of weight %d", i)
				require.Greater(t, p.clearance(i, p.high[i]), 0.75, "high of weight %d", i)
			}
			if p.clearance(i, p.w.Data[i]) > 1.25 {
				require.Less(t, p.clearance(i, neighbour(p.grid, p.low[i], -1)), 1.25, "below weight %d", i)
				require.Less(t, p.clearance(i, neighbour(p.grid, p.high[i], 1)), 1.25, "above weight %d", i)
			}
		}
	})
}

func TestFrozenWeightsKeepTheirBits(t *testing.T) {
	minusZero := math.Float32frombits(signBit)
	for name, c := range map[string]struct {
		q      Quantizer
		row    []float32
		frozen []bool
	}{
		"the peak":               {bnbInt8, []float32{-1, 0.3}, []bool{true, false}},
		"equal peaks":            {bnbInt8, []float32{1, 0.3, -1}, []bool{true, false, true}},
		"the peak after a cast":  {bnbInt8, []float32{1, 0.999, 0.99}, []bool{true, true, false}},
		"a tie":                  {bnbInt8, []float32{127, 2.5, 2.25}, []bool{true, true, false}},
		"zeros":                  {bnbInt8, []float32{0, minusZero}, []bool{true, true}},
		"zeros in float16":       {bnbInt8, []float32{1e-9, 1e-10}, []bool{true, true}},
		"an overflow of float16": {bnbInt8, []float32{7e4, 1}, []bool{true, true}},
		"the zero of FP4":        {bnbFP4, []float32{1, minusZero, 0.001}, []bool{true, true, false}},
		"no whole GGUF block":    {ggufQ8, []float32{1, 0.3}, []bool{true, true}},
	} {
		t.Run(name, func(t *testing.T) {
			p := solve(Matrix{1, len(c.row), c.row}, Float32, c.q)
			for i, x := range c.row {
				bits := math.Float32bits(x)
				frozen := math.Float32bits(p.low[i]) == bits && math.Float32bits(p.high[i]) == bits
				assert.Equal(t, c.frozen[i], frozen, "%g has [%g, %g]", x, p.low[i], p.high[i])
			}
		})
	}
}

// room is the mean width of an interval, in int8 steps.
func (p problem) room() float64 {
	steps, sum := Steps(p.w), 0.0
	for i := range p.w.Data {
		sum += float64((p.high[i] - p.low[i]) / steps[i/p.w.Cols])
	}
	return sum / float64(len(p.w.Data))
}

func TestInt8LeavesMostOfAStep(t *testing.T) {
	for _, grid := range precisions {
		assert.InDelta(t, 0.9, solve(gaussian(64, 576, grid, 1), grid, bnbInt8).room(), 0.1, grid)
	}
}
