package quant

import (
	"simd"

	"quantmark.io/quantmark/quant/lanes"
)

// bnb4Bit is what NF4 and FP4 share: blocks of 64 over the flattened matrix, each rounded to the nearest level.
// Double quantization sees only the blocks' peaks, so it is preserved as well.
func bnb4Bit(name string, levels []float32) Quantizer {
	boundaries := midpoints(levels)
	return Quantizer{
		Name:           name,
		block:          64,
		blocksSpanRows: true,
		levels:         levels,
		peakLevel:      1,
		code:           func(codes []int32, weights, peaks []float32) { code4Bit(codes, weights, peaks, boundaries) },
	}
}

// code4Bit counts the boundaries below each scaled weight.
func code4Bit(codes []int32, weights, peaks, boundaries []float32) {
	defer lanes.Done()
	one, least := simd.BroadcastFloat32s(1), simd.BroadcastFloat32s(1e-38)
	for i := 0; i < len(codes); i += one.Len() {
		scaled := simd.LoadFloat32s(weights[i:]).Mul(one.Div(simd.LoadFloat32s(peaks[i:]).Max(least)))
		code := simd.BroadcastInt32s(int32(len(boundaries)))
		for _, boundary := range boundaries {
			code = code.Add(scaled.LessEqual(simd.BroadcastFloat32s(boundary)).ToInt32s()) // true is -1
		}
		code.Store(codes[i:])
	}
}
