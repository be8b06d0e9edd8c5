package quant

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"
)

var infinity = float32(math.Inf(1))

// gridOf lists every finite value of a 16-bit precision, ascending, with one zero.
func gridOf(p Precision) []float32 {
	var values []float32
	for bits := range 1 << 16 {
		x := math.Float32frombits(uint32(bits) << 16)
		if p == Float16 {
			x = float16.Frombits(uint16(bits)).Float32()
		}
		if -infinity < x && x < infinity && bits != 1<<15 {
			values = append(values, x)
		}
	}
	slices.Sort(values)
	return values
}

// eachGap visits every two neighbours of both 16-bit grids, with the float32 values from the first up to the second
// at which rounding could go wrong: the ends, the midpoint, and their own neighbours.
func eachGap(t *testing.T, check func(p Precision, below, above float32, probes []float32) bool) {
	for _, p := range []Precision{Float16, BFloat16} {
		grid, probes := gridOf(p), make([]float32, tileAlignment)
		for i := range len(grid) - 1 {
			below, above := grid[i], grid[i+1]
			middle := below + (above-below)/2
			copy(probes, []float32{
				below, math.Nextafter32(below, above), math.Nextafter32(middle, below),
				middle, math.Nextafter32(middle, above), math.Nextafter32(above, below),
			})
			if !check(p, below, above, probes) {
				require.Failf(t, "wrong result", "%v between %g and %g gave %g", p, below, above, probes[:6])
			}
		}
	}
}

func TestRoundGoesToNearestAndTiesToEven(t *testing.T) {
	eachGap(t, func(p Precision, below, above float32, probes []float32) bool {
		even := above
		if math.Mod(float64(below)/(float64(above)-float64(below)), 2) == 0 {
			even = below
		}
		want := []float32{below, below, below, even, above, above}
		for i := range want {
			if p.Round(probes[i]) != want[i] {
				return false
			}
		}
		p.RoundAll(probes)
		return slices.Equal(want, probes[:6])
	})
}

func TestFloorGoesToTheValueBelow(t *testing.T) {
	eachGap(t, func(p Precision, below, _ float32, probes []float32) bool {
		floor(p, probes)
		return slices.Min(probes[:6]) == below && slices.Max(probes[:6]) == below
	})
}

func TestUncastFindsTheLastValueThatRoundsDown(t *testing.T) {
	eachGap(t, func(p Precision, below, above float32, probes []float32) bool {
		uncast(p, probes)
		return !slices.ContainsFunc(probes[:6], func(x float32) bool {
			return p.Round(x) != below || p.Round(math.Nextafter32(x, infinity)) != above
		})
	})
}

func TestRoundAtTheEndsOfTheRange(t *testing.T) {
	minusZero := math.Float32frombits(signBit)
	for _, c := range []struct {
		p       Precision
		x, want float32
	}{
		{Float16, 65519.996, 65504},
		{Float16, 65520, infinity},
		{Float16, -1e30, -infinity},
		{Float16, infinity, infinity},
		{Float16, -1e-9, minusZero},
		{BFloat16, minusZero, minusZero},
		{BFloat16, math.MaxFloat32, infinity},
		{Float32, 0.1, 0.1},
	} {
		values := slices.Repeat([]float32{c.x}, tileAlignment+1) // the last one goes through Round
		c.p.RoundAll(values)
		for _, got := range values {
			require.Equal(t, math.Float32bits(c.want), math.Float32bits(got), "%v of %g gave %g", c.p, c.x, got)
		}
	}
	for _, p := range precisions {
		values := slices.Repeat([]float32{math.Float32frombits(0x7fffffff)}, tileAlignment+1)
		p.RoundAll(values)
		assert.True(t, math.IsNaN(float64(values[0])) && math.IsNaN(float64(values[tileAlignment])), "%v keeps NaN", p)
	}
}
