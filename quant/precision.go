package quant

import (
	"math"
	"simd"

	"quantmark.io/quantmark/quant/lanes"
)

// Precision is a floating-point format. Its values, held in float32, are called its grid.
type Precision uint8

// The precisions in which models are saved and loaded.
const (
	Float32 Precision = iota
	Float16
	BFloat16
)

type format struct {
	name string
	// dropped is how many of float32's mantissa bits the format lacks.
	dropped uint64
	largest float32
	// Below smallestNormal the grid is evenly spaced. It is zero where float32's own subnormals have that effect.
	smallestNormal float32
}

var formats = [...]format{
	Float32:  {name: "float32", largest: math.MaxFloat32},
	Float16:  {name: "float16", dropped: 13, largest: 65504, smallestNormal: 0x1p-14},
	BFloat16: {name: "bfloat16", dropped: 16, largest: 0x1.fep127},
}

const (
	signBit = 1 << 31
	// subnormalSpacing is the distance between float16's subnormals.
	subnormalSpacing = 0x1p-24
	// Float32 has that same spacing around subnormalShift, so adding it rounds a small value to float16.
	subnormalShift = 0.75
)

// String gives PyTorch's name for the precision, which config.json uses.
func (p Precision) String() string { return formats[p].name }

// Round casts x to the precision as PyTorch does: to nearest, ties to even, overflowing to infinity.
func (p Precision) Round(x float32) float32 {
	if p == Float32 || math.IsNaN(float64(x)) {
		return x
	}
	f := &formats[p]
	sign, bits := math.Float32bits(x)&signBit, math.Float32bits(x)&^signBit
	mask := uint32(1)<<f.dropped - 1
	rounded := math.Float32frombits((bits + mask/2 + bits>>f.dropped&1) &^ mask)
	if size := math.Float32frombits(bits); size < f.smallestNormal {
		rounded = float32(size+subnormalShift) - subnormalShift
	} else if rounded > f.largest {
		rounded = float32(math.Inf(1))
	}
	return math.Float32frombits(math.Float32bits(rounded) | sign)
}

// RoundAll is Round on every value, in place, a vector at a time.
func (p Precision) RoundAll(values []float32) { roundAll(p, values) }

// roundAll, like all the vector code here, is a plain function: Go 1.27 cannot compile a method that uses simd.
func roundAll(p Precision, values []float32) {
	defer lanes.Done()
	if p == Float32 {
		return
	}
	f := formats[p]
	var (
		one      = simd.BroadcastUint32s(1)
		sign     = simd.BroadcastUint32s(signBit)
		mask     = simd.BroadcastUint32s(1<<f.dropped - 1)
		nearHalf = mask.ShiftAllRight(1)
		last     = mask.Add(one)
		shift    = simd.BroadcastFloat32s(subnormalShift)
		normal   = simd.BroadcastFloat32s(f.smallestNormal)
		largest  = simd.BroadcastFloat32s(f.largest)
		infinity = simd.BroadcastFloat32s(float32(math.Inf(1)))
	)
	for ; len(values) >= one.Len(); values = values[one.Len():] {
		x := simd.LoadFloat32s(values)
		bits := x.ToBits().AndNot(sign)
		size := bits.BitsToFloat32()
		rounded := bits.Add(nearHalf).Add(bits.And(last).Min(one)).AndNot(mask).BitsToFloat32()
		rounded = infinity.IfElse(rounded.Greater(largest), rounded)
		// NaN is not at least normal either, and the sum keeps it.
		rounded = rounded.IfElse(size.GreaterEqual(normal), size.Add(shift).Sub(shift))
		rounded.ToBits().Or(x.ToBits().And(sign)).BitsToFloat32().Store(values)
	}
	for i, x := range values {
		values[i] = p.Round(x)
	}
}

// floor lowers each value to the grid. values are whole vectors.
func floor(p Precision, values []float32) {
	defer lanes.Done()
	if p == Float32 {
		return
	}
	f := formats[p]
	var (
		mask    = simd.BroadcastUint32s(1<<f.dropped - 1)
		zero    = simd.Float32s{}
		shift   = simd.BroadcastFloat32s(subnormalShift)
		spacing = simd.BroadcastFloat32s(subnormalSpacing)
		normal  = simd.BroadcastFloat32s(f.smallestNormal)
	)
	for ; len(values) >= zero.Len(); values = values[zero.Len():] {
		x := simd.LoadFloat32s(values)
		// Dropping bits moves toward zero, so a negative value is first carried outward.
		lowered := x.ToBits().Add(mask.Masked(x.Less(zero))).AndNot(mask).BitsToFloat32()
		nearest := x.Add(shift).Sub(shift)
		small := nearest.Sub(spacing.Masked(nearest.Greater(x)))
		small.IfElse(x.Abs().Less(normal), lowered).Store(values)
	}
}

// uncast turns upper bounds on the result of a cast into upper bounds on its argument: each becomes the largest
// float32 that rounds to no more than it. bounds are whole vectors.
func uncast(p Precision, bounds []float32) {
	defer lanes.Done()
	if p == Float32 {
		return
	}
	floor(p, bounds)
	f := formats[p]
	var (
		one         = simd.BroadcastUint32s(1)
		half        = simd.BroadcastUint32s(1 << (f.dropped - 1))
		last        = half.Add(half)
		zero        = simd.Float32s{}
		shift       = simd.BroadcastFloat32s(subnormalShift)
		halfSpacing = simd.BroadcastFloat32s(subnormalSpacing / 2)
		normal      = simd.BroadcastFloat32s(f.smallestNormal)
		minusNormal = normal.Neg()
	)
	for ; len(bounds) >= zero.Len(); bounds = bounds[zero.Len():] {
		x := simd.LoadFloat32s(bounds).Add(zero) // -0 becomes 0
		bits, negative := x.ToBits(), x.Less(zero)
		small := x.Less(normal).And(x.GreaterEqual(minusNormal))
		// The midpoint to the next value up rounds down only onto an even value; an odd one stops a float32 short.
		midpoint := x.Add(halfSpacing).ToBits().IfElse(small, bits.Sub(half).IfElse(negative, bits.Add(half)))
		odd := x.Add(shift).ToBits().IfElse(small, bits.And(last).Min(one)).And(one)
		midpoint.Add(odd).IfElse(negative, midpoint.Sub(odd)).BitsToFloat32().Store(bounds)
	}
}
