package quant

import (
	"simd"

	"quantmark.io/quantmark/quant/lanes"
)

const int8Peak = 127

// bnbInt8 is LLM.int8 of bitsandbytes: a scale for each output row, and always a cast to float16 first.
var bnbInt8 = Quantizer{
	Name:      "bnb-int8",
	input:     Float16,
	levels:    integers(-int8Peak, int8Peak),
	peakLevel: int8Peak,
	code:      codeInt8,
}

func codeInt8(codes []int32, weights, peaks []float32) {
	defer lanes.Done()
	var (
		one    = simd.BroadcastFloat32s(1)
		top    = simd.BroadcastFloat32s(int8Peak)
		lowest = simd.BroadcastInt32s(-int8Peak)
		// Float32 holds only integers around this, so adding it rounds to nearest even.
		shift = simd.BroadcastFloat32s(0x1.8p23)
	)
	for i := 0; i < len(codes); i += one.Len() {
		// PyTorch computes 127 / peak as a reciprocal and a product.
		scaled := simd.LoadFloat32s(weights[i:]).Mul(one.Div(simd.LoadFloat32s(peaks[i:])).Mul(top))
		// A row of zeros, or one that overflowed float16, gives NaN, which PyTorch casts to 0. Only NaN fails this.
		scaled = scaled.Masked(scaled.Less(shift))
		scaled.Add(shift).Sub(shift).ConvertToInt32().Sub(lowest).Store(codes[i:])
	}
}

// Int8 quantizes w as bitsandbytes does on a CPU when the model is loaded in the given precision, bit for bit.
// It writes a code for each weight, and a scale (the row's largest magnitude, SCB in a checkpoint) for each row.
func Int8(w Matrix, load Precision, codes []int8, scales []float32) {
	t := newTile(w)
	for from, to := range w.tiles() {
		t.quantize(bnbInt8, bnbInt8.path(Float32, load), w.Data[from:to])
		dst := codes[from:to]
		for i, code := range t.codes[:len(dst)] {
			dst[i] = int8(code - int8Peak)
		}
		for first := from; first < to; first += w.Cols {
			scales[first/w.Cols] = t.peaks[first-from]
		}
	}
}

// FromInt8 de-quantizes what Int8 wrote into dst, to the values that RoundTrip gives.
func FromInt8(codes []int8, scales []float32, dst Matrix) {
	for r, scale := range scales[:dst.Rows] {
		step, row := bnbInt8.step(scale), dst.Data[r*dst.Cols:][:dst.Cols]
		for i, code := range codes[r*dst.Cols:][:len(row)] {
			row[i] = float32(code) * step
		}
	}
}

// Int8Scales writes the scales of Int8 alone, at a fraction of its cost.
func Int8Scales(w Matrix, load Precision, scales []float32) {
	for r := range w.Rows {
		// Casts are monotone, so the peak after them is the cast peak.
		scales[r] = bnbInt8.input.Round(load.Round(largestMagnitude(w.Data[r*w.Cols:][:w.Cols])))
	}
}

// Steps gives each row's int8 step, the distance between two neighbouring de-quantized values. It is the unit in
// which moves of weights are stated: zero for a row of zeros, and finite even for a row that overflows float16.
func Steps(w Matrix) []float32 {
	steps := make([]float32, w.Rows)
	Int8Scales(w, Float32, steps)
	for r, scale := range steps {
		steps[r] = bnbInt8.step(min(scale, formats[Float16].largest))
	}
	return steps
}
