package signature

import (
	"math"
	"simd"

	"quantmark.io/quantmark/quant/lanes"
)

const (
	// chunk is the number of weights that stay in the processor's cache while every pattern passes over them.
	chunk = 16 * run
	// run is the number of squares that are added in float32.
	run = 1024
	// Between these, squares neither vanish nor overflow in float32. Either would look like a match.
	smallestDifference, largestDifference = 1e-15, 1e15
)

// Tally scores differences d, such as a suspect's weights minus the original's in int8 steps, against several
// patterns s at once. Its zero value is ready, and it serves one goroutine.
type Tally struct {
	Sums    []float64 // sum(s*d), for each pattern
	Squares float64   // sum(d*d)

	aligned []float32
	words   []uint32
}

// Add counts the differences of one tensor's weights from first on. Every call has as many patterns, in the same
// order of recipients. A difference that is not finite, or is absurdly large or small, counts as 0.
func (t *Tally) Add(patterns []Pattern, first int, d []float32) {
	if t.aligned == nil {
		t.aligned, t.words = make([]float32, chunk), make([]uint32, chunk/wordBits)
	}
	t.grow(len(patterns))
	for len(d) > 0 {
		skip := first % blockBits
		count := min(len(d), chunk-skip)
		aligned := t.aligned[:(skip+count+run-1)/run*run]
		clear(aligned[:skip])
		clear(aligned[skip+copy(aligned[skip:], d[:count]):])
		t.Squares += keepMeasurable(aligned)
		words := t.words[:len(aligned)/wordBits]
		for i, p := range patterns {
			p.read(first/blockBits, words)
			t.Sums[i] += signedSum(aligned, words)
		}
		first, d = first+count, d[count:]
	}
}

// Merge adds what another Tally has counted.
func (t *Tally) Merge(other *Tally) {
	t.grow(len(other.Sums))
	for i, sum := range other.Sums {
		t.Sums[i] += sum
	}
	t.Squares += other.Squares
}

func (t *Tally) grow(patterns int) {
	t.Sums = append(t.Sums, make([]float64, max(patterns-len(t.Sums), 0))...)
}

// Score is z = sum(s*d) / sqrt(sum(d*d)) for one of the patterns, and 0 where nothing differs.
func (t *Tally) Score(pattern int) float64 {
	if t.Squares == 0 {
		return 0
	}
	return t.Sums[pattern] / math.Sqrt(t.Squares)
}

// Log10P bounds the chance that the best of so many tries scores z or more, on differences that owe nothing to the
// patterns: Hoeffding's exp(-z*z/2) for each try. It is a logarithm, since a real match underflows a float64.
func Log10P(z float64, tries int) float64 {
	if !(z > 0) {
		return 0
	}
	return min(math.Log10(float64(tries))-z*z/2*math.Log10E, 0)
}

// keepMeasurable zeroes the differences that do not count, and gives the sum of squares. d is whole runs.
func keepMeasurable(d []float32) (squares float64) {
	var sums [chunk / run][lanes.Most]float32
	smallest, largest := simd.BroadcastFloat32s(smallestDifference), simd.BroadcastFloat32s(largestDifference)
	for from := 0; from < len(d); from += run {
		var sum simd.Float32s
		for i := from; i < from+run; i += sum.Len() {
			x := simd.LoadFloat32s(d[i:])
			x = x.Masked(x.Abs().GreaterEqual(smallest).And(x.Abs().LessEqual(largest)))
			x.Store(d[i:])
			sum = sum.Add(x.Mul(x))
		}
		sum.Store(sums[from/run][:])
	}
	lanes.Done()
	for _, each := range sums[:len(d)/run] {
		squares += lanes.Sum(each[:smallest.Len()])
	}
	return squares
}

// signedSum takes a word of signs for every wordBits of d.
func signedSum(d []float32, words []uint32) float64 {
	var each [lanes.Most]float32
	var even, odd simd.Float32s
	sign, spread, width := simd.BroadcastUint32s(signBit), simd.LoadUint32s(toSigns[wordBits-even.Len():]), even.Len()
	for ; len(words) > 0; d, words = d[wordBits:], words[1:] {
		bits, part := simd.BroadcastUint32s(words[0]).Mul(spread), (*[wordBits]float32)(d)
		for at := wordBits - width; at > 0; at -= 2 * width {
			next := bits.ShiftAllLeft(uint64(bits.Len()))
			odd = odd.Add(simd.LoadFloat32s(part[at:]).ToBits().Xor(bits.And(sign)).BitsToFloat32())
			even = even.Add(simd.LoadFloat32s(part[at-width:]).ToBits().Xor(next.And(sign)).BitsToFloat32())
			bits = next.ShiftAllLeft(uint64(bits.Len()))
		}
	}
	even.Add(odd).Store(each[:])
	lanes.Done()
	return lanes.Sum(each[:width])
}
