package quant

import (
	"simd"

	"quantmark.io/quantmark/quant/lanes"
)

const q4Peak = -8

// ggufQ4 is Q4_0 of llama.cpp without an importance matrix: blocks of 32 in a row, with a step whose sign puts the
// peak on the level -8, which has no positive twin.
var ggufQ4 = Quantizer{
	Name:          "gguf-q4_0",
	block:         ggufBlock,
	signedPeak:    true,
	levels:        integers(q4Peak, 7),
	peakLevel:     q4Peak,
	stepPrecision: Float16,
	code:          codeQ4,
}

func codeQ4(codes []int32, weights, peaks []float32) {
	defer lanes.Done()
	bottom, offset, last := simd.BroadcastFloat32s(q4Peak), simd.BroadcastFloat32s(8.5), simd.BroadcastInt32s(15)
	for i := 0; i < len(codes); i += bottom.Len() {
		scaled := ggufScale(simd.LoadFloat32s(weights[i:]), simd.LoadFloat32s(peaks[i:]).Div(bottom))
		scaled.Add(offset).ConvertToInt32().Min(last).Store(codes[i:])
	}
}
