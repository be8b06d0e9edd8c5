package gguf

import "encoding/binary"

// The blocks of 32 values. Each begins with its step in float16, and those named _1 go on with their lowest value.
// Sixteen bytes hold the first half of the 4-bit codes in their low nibbles and the second in their high ones.
//
// Products are wrapped in float32 here and in superblocks.go, so that no platform fuses them with a sum.

func decodeQ40(block []byte, dst []float32) {
	step := half(block)
	linear(block[2:], 0, step, -8*step, dst)
}

func decodeQ41(block []byte, dst []float32) {
	linear(block[4:], 0, half(block), half(block[2:]), dst)
}

func decodeQ50(block []byte, dst []float32) {
	step := half(block)
	linear(block[6:], binary.LittleEndian.Uint32(block[2:]), step, -16*step, dst)
}

func decodeQ51(block []byte, dst []float32) {
	linear(block[8:], binary.LittleEndian.Uint32(block[4:]), half(block), half(block[2:]), dst)
}

// linear decodes 32 evenly spaced codes. Bit i of fifths is the fifth bit of code i.
func linear(nibbles []byte, fifths uint32, step, lowest float32, dst []float32) {
	values := (*[32]float32)(dst)
	for i, pair := range (*[16]byte)(nibbles) {
		values[i] = float32(step*float32(uint32(pair&15)|fifths&1<<4)) + lowest
		values[i+16] = float32(step*float32(uint32(pair>>4)|fifths>>16&1<<4)) + lowest
		fifths >>= 1
	}
}

func decodeQ80(block []byte, dst []float32) {
	step := half(block)
	for i, code := range block[2:][:len(dst)] {
		dst[i] = step * float32(int8(code))
	}
}

// unevenLevels are the values of the IQ4 types' codes, in steps.
var unevenLevels = [16]float32{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}

func decodeIQ4NL(block []byte, dst []float32) { uneven(block[2:], half(block), dst) }

func uneven(nibbles []byte, step float32, dst []float32) {
	values := (*[32]float32)(dst)
	for i, pair := range (*[16]byte)(nibbles) {
		values[i], values[i+16] = step*unevenLevels[pair&15], step*unevenLevels[pair>>4]
	}
}
