package signature

import (
	"math"
	"simd"
	"unsafe"
)

const (
	// A panel is the weights whose signs fill panelWords words, a whole number of vectors on any machine.
	wordBits, panelWords = 32, 64
	panel                = wordBits * panelWords
	// chunk is the number of weights that stay in the processor's cache while every pattern passes over them.
	chunk = 16 * panel
	// largestDifference keeps sums in float32 finite. A sum that overflowed would look like a match.
	largestDifference = 1e30
)

// Tally scores differences d, such as a suspect's weights minus the original's in int8 steps, against several
// patterns s at once. Its zero value is ready, and it serves one goroutine.
type Tally struct {
	Sums    []float64 // sum(s*d), for each pattern
	Squares float64   // sum(d*d)

	panels []float32
	words  []uint32
}

// Add counts the differences of one tensor's weights from first on. Every call has as many patterns, in the same
// order of recipients. A difference that is not finite, or is absurdly large, counts as 0.
func (t *Tally) Add(patterns []Pattern, first int, d []float32) {
	if t.panels == nil {
		t.panels, t.words = make([]float32, chunk), make([]uint32, chunk/wordBits)
	}
	t.grow(len(patterns))
	for len(d) > 0 {
		skip := first % blockBits
		count := min(len(d), chunk-skip)
		panels := t.panels[:(skip+count+panel-1)/panel*panel]
		t.Squares += arrange(panels, skip, d[:count])
		words := t.words[:len(panels)/wordBits]
		for i, p := range patterns {
			// Like package weights, this takes the machine for little-endian.
			p.stream.read(first/blockBits, unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 4*len(words)))
			t.Sums[i] += signedSum(panels, words)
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

// arrange transposes each panel, so that the weights of one bit of neighbouring words lie side by side. That costs
// once what would otherwise be paid for each pattern. It returns the sum of squares.
func arrange(panels []float32, skip int, d []float32) (squares float64) {
	clear(panels)
	for i, x := range d {
		if square := float64(x) * float64(x); square <= largestDifference*largestDifference {
			at := uint(skip + i)
			panels[at/panel*panel+at%wordBits*panelWords+at%panel/wordBits] = x
			squares += square
		}
	}
	return squares
}

func signedSum(panels []float32, words []uint32) (sum float64) {
	sign := simd.BroadcastUint32s(1 << 31)
	var even, odd simd.Float32s
	for ; len(panels) > 0; panels, words = panels[panel:], words[panelWords:] {
		for word := 0; word < panelWords; word += sign.Len() {
			// Doubling brings each bit in turn to the place of a float's sign, the highest first.
			bits := simd.LoadUint32s(words[word:])
			for at := panel - panelWords + word; at > 0; at -= 2 * panelWords {
				next := bits.Add(bits)
				odd = odd.Add(simd.LoadFloat32s(panels[at:]).ToBits().Xor(bits.And(sign)).BitsToFloat32())
				even = even.Add(simd.LoadFloat32s(panels[at-panelWords:]).ToBits().Xor(next.And(sign)).BitsToFloat32())
				bits = next.Add(next)
			}
		}
	}
	var lanes [panelWords]float32
	even.Add(odd).Store(lanes[:])
	for _, x := range lanes[:sign.Len()] {
		sum += float64(x)
	}
	return sum
}
