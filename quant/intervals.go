package quant

import (
	"math"
	"simd"

	"quantmark.io/quantmark/quant/lanes"
)

const (
	// margin is how far a weight stays from a rounding boundary, as a share of its group's peak. A tool's builds
	// disagree there: CUDA divides approximately, compilers fuse a multiply and an add, and kernels spell thresholds
	// to six digits. Each of those, with the rounding of the bound itself, is under 2^-21.
	margin = 0x1p-20
	// smallestPeak freezes groups that are zero, or so small that their step or its reciprocal loses precision.
	smallestPeak = 0x1p-100
)

// Intervals gives each weight the closed interval [low, high] of values on grid in which it can move, together with
// all the others, while every preserved quantizer keeps every code and scale under every load precision. w must lie
// on grid, the precision in which the weights will be saved or were.
//
// The interval always holds the weight. It holds nothing else for a group's peak, for a weight on a rounding boundary,
// and throughout a group that is zero or overflows a cast or a matrix that a preserved quantizer leaves in floats.
func Intervals(w Matrix, grid Precision, preserve []Quantizer, low, high []float32) {
	type constraint struct {
		Quantizer
		paths []path
		cells *cells
	}
	var constraints []constraint
	for _, q := range preserve {
		if q.skips(w) {
			copy(low, w.Data)
			copy(high, w.Data)
			return
		}
		constraints = append(constraints, constraint{q, q.paths(grid), q.cells()})
	}

	t, room, allowed := newTile(w), make(bounds, 2*w.tileSize()), make(bounds, 2*w.tileSize())
	for from, to := range w.tiles() {
		fill(room, formats[grid].largest)
		for _, c := range constraints {
			for _, p := range c.paths {
				t.quantize(c.Quantizer, p, w.Data[from:to])
				keepCodes(allowed, t, c.cells)
				uncast(p[1], allowed)
				uncast(p[0], allowed)
				intersect(room, allowed)
			}
		}
		floor(grid, room)
		copy(t.weights, w.Data[from:to])
		finish(room, t.weights)
		lows, highs := room.halves()
		copy(low[from:to], lows)
		copy(high[from:to], highs)
	}
}

// cells holds the two edges of each code, as shares of the peak. The outermost edges are the peak itself. So the
// margin keeps every other weight below the peak, and pins the peak and its equals as weights on a boundary.
type cells [256][2]float32

func (q Quantizer) cells() *cells {
	outer := max(q.peakLevel, -q.peakLevel)
	edges := append(append([]float32{-outer}, midpoints(q.levels)...), outer)
	var c cells
	for code := range q.levels {
		c[code] = [2]float32{edges[code] / q.peakLevel, edges[code+1] / q.peakLevel}
	}
	return &c
}

// bounds holds a tile's lower bounds, negated, and then its upper bounds. Casts are symmetric about zero, so the
// code that handles an upper bound serves both halves.
type bounds []float32

func (b bounds) halves() (lower, upper []float32) { return b[:len(b)/2], b[len(b)/2:] }

// keepCodes sets the bounds within which the tile's cast weights keep their codes. They are empty for a weight
// that is not itself safely inside.
func keepCodes(b bounds, t *tile, c *cells) {
	defer lanes.Done()
	lower, upper := b.halves()
	lower, upper = lower[:len(t.codes)], upper[:len(t.codes)]
	for i, code := range t.codes {
		cell := &c[uint8(code)]
		lower[i], upper[i] = cell[0], cell[1]
	}
	var (
		share    = simd.BroadcastFloat32s(margin)
		smallest = simd.BroadcastFloat32s(smallestPeak)
		largest  = simd.BroadcastFloat32s(math.MaxFloat32)
		empty    = simd.BroadcastFloat32s(-1)
	)
	for i := 0; i < len(lower); i += share.Len() {
		x, peak := simd.LoadFloat32s(t.weights[i:]), simd.LoadFloat32s(t.peaks[i:])
		one, other := simd.LoadFloat32s(lower[i:]).Mul(peak), simd.LoadFloat32s(upper[i:]).Mul(peak)
		size := peak.Abs()
		low, high := one.Min(other).Add(size.Mul(share)), one.Max(other).Sub(size.Mul(share))
		inside := low.LessEqual(x).And(x.LessEqual(high)).And(size.Greater(smallest)).And(size.LessEqual(largest))
		low.Neg().IfElse(inside, empty).Store(lower[i:])
		high.IfElse(inside, empty).Store(upper[i:])
	}
}

func intersect(b, other bounds) {
	defer lanes.Done()
	var vector simd.Float32s
	for i := 0; i < len(b); i += vector.Len() {
		simd.LoadFloat32s(b[i:]).Min(simd.LoadFloat32s(other[i:])).Store(b[i:])
	}
}

// finish gives the lower bounds their sign back, and shrinks the intervals that leave no room to the weight itself.
func finish(b bounds, weights []float32) {
	defer lanes.Done()
	lower, upper := b.halves()
	var vector simd.Float32s
	for i := 0; i < len(weights); i += vector.Len() {
		x := simd.LoadFloat32s(weights[i:])
		low, high := simd.LoadFloat32s(lower[i:]).Neg(), simd.LoadFloat32s(upper[i:])
		free := low.Less(high).And(low.LessEqual(x)).And(x.LessEqual(high))
		low.IfElse(free, x).Store(lower[i:])
		high.IfElse(free, x).Store(upper[i:])
	}
}
