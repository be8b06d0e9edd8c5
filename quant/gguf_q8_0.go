package quant

import (
	"simd"

	"quantmark.io/quantmark/quant/lanes"
)

const (
	ggufBlock = 32
	q8Peak    = 127
)

// ggufQ8 is Q8_0 of llama.cpp: blocks of 32 in a row, rounded with ties away from zero.
var ggufQ8 = Quantizer{
	Name:          "gguf-q8_0",
	block:         ggufBlock,
	levels:        integers(-q8Peak, q8Peak),
	peakLevel:     q8Peak,
	stepPrecision: Float16,
	code:          codeQ8,
}

func codeQ8(codes []int32, weights, peaks []float32) {
	defer lanes.Done()
	top, lowest := simd.BroadcastFloat32s(q8Peak), simd.BroadcastInt32s(-q8Peak)
	for i := 0; i < len(codes); i += top.Len() {
		scaled := ggufScale(simd.LoadFloat32s(weights[i:]), simd.LoadFloat32s(peaks[i:]).Div(top))
		// Doubling carries a half into the integer part, so the two truncations differ by the rounded value.
		scaled.Add(scaled).ConvertToInt32().Sub(scaled.ConvertToInt32()).Sub(lowest).Store(codes[i:])
	}
}

// ggufScale divides by the step as ggml does: through its reciprocal, which is 0 for a step of 0.
func ggufScale(weights, step simd.Float32s) simd.Float32s {
	return weights.Mul(simd.BroadcastFloat32s(1).Div(step)).Masked(step.NotEqual(simd.Float32s{}))
}
