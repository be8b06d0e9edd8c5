package signature

import (
	"math"
	"simd"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/quant/lanes"
)

// Amplitude is how far a sign moves its weight, in int8 steps. Where a 16-bit grid is more than twice as coarse, the
// weight stays: rounding outward would cost more perplexity than the few such weights add to a score.
const Amplitude = 0.1

// stripRows holds whole groups of every quantizer.
const stripRows = 64

// Signer writes a pattern into one tensor, whose weights lie on Grid and stay on it.
type Signer struct {
	Pattern  Pattern
	Grid     quant.Precision
	Load     quant.Precision // in which the model is loaded before int8 quantizes it
	Preserve []quant.Quantizer
}

// Sign moves w along the pattern as far as its intervals allow, so no preserved quantizer sees a change.
func (s Signer) Sign(w quant.Matrix) {
	s.sign(w, func(strip quant.Matrix, _ int, _ []float32) quant.Matrix { return strip })
}

// SignAcross lets the pattern cross the intervals, so that it survives quantization. w is the original as training
// left it.
//
// Training pushes weights to the edges of their intervals. If those decided which codes change, the quantized model
// would get a share of every push, and with it the mark that it must not show. So the original's weights decide.
func (s Signer) SignAcross(w, original quant.Matrix) {
	size := stripRows * w.Cols
	centres, scales := make([]float32, size), make([]float32, stripRows)
	before, after := make([]int8, size), make([]int8, size)
	s.sign(w, func(strip quant.Matrix, first int, moves []float32) quant.Matrix {
		unmarked := quant.Matrix{Rows: strip.Rows, Cols: w.Cols, Data: original.Data[first:][:len(moves)]}
		centre := quant.Matrix{Rows: strip.Rows, Cols: w.Cols, Data: centres[:len(moves)]}
		quant.Int8(unmarked, s.Load, before, scales)
		quant.Int8(strip, s.Load, after, scales)
		move(centre.Data, unmarked.Data, moves, s.Grid)
		for from := 0; from < len(moves); from += w.Cols {
			row := strip.Data[from:][:w.Cols]
			var peak uint32
			for _, x := range row {
				peak = max(peak, magnitude(x))
			}
			for i, x := range row {
				// A code that training changed is a mark meant for the int8 model, and the peak is the row's scale.
				if at := from + i; before[at] != after[at] || max(magnitude(x), magnitude(centre.Data[at])) >= peak {
					centre.Data[at] = x
				}
			}
		}
		return centre
	})
}

// magnitude orders floats by size, without the care for NaN that their own max takes.
func magnitude(x float32) uint32 { return math.Float32bits(x) &^ signBit }

// sign moves each strip of w, and clamps it into the intervals of the weights that centre gives.
func (s Signer) sign(w quant.Matrix, centre func(strip quant.Matrix, first int, moves []float32) quant.Matrix) {
	size := stripRows * w.Cols
	buffer, low, high := make([]float32, size), make([]float32, size), make([]float32, size)
	for first := 0; first < len(w.Data); first += size {
		data := w.Data[first:min(first+size, len(w.Data))]
		strip, moves := quant.Matrix{Rows: len(data) / w.Cols, Cols: w.Cols, Data: data}, buffer[:len(data)]
		s.Pattern.Signs(first, moves)
		for row, step := range quant.Steps(strip) {
			for i := row * w.Cols; i < (row+1)*w.Cols; i++ {
				moves[i] *= Amplitude * step
			}
		}
		quant.Intervals(centre(strip, first, moves), s.Grid, s.Preserve, low[:len(data)], high[:len(data)])
		move(data, data, moves, s.Grid)
		clamp(data, low, high)
	}
}

func move(dst, weights, moves []float32, grid quant.Precision) {
	defer lanes.Done()
	var vector simd.Float32s
	whole := len(dst) - len(dst)%vector.Len()
	for i := 0; i < whole; i += vector.Len() {
		simd.LoadFloat32s(weights[i:]).Add(simd.LoadFloat32s(moves[i:])).Store(dst[i:])
	}
	for i := whole; i < len(dst); i++ {
		dst[i] = weights[i] + moves[i]
	}
	grid.RoundAll(dst)
}

// clamp takes bounds of whole vectors. It compares, since processors disagree on which zero Min and Max give, and a
// copy must have the same bytes on every machine.
func clamp(values, low, high []float32) {
	defer lanes.Done()
	for i := 0; i < len(values); {
		x, count := simd.LoadFloat32sPart(values[i:])
		lowest, highest := simd.LoadFloat32s(low[i:]), simd.LoadFloat32s(high[i:])
		x = x.IfElse(x.Greater(lowest), lowest)
		x.IfElse(x.Less(highest), highest).StorePart(values[i:])
		i += count
	}
}
