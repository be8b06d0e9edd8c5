package gguf

import (
	"encoding/binary"
	"fmt"

	"github.com/x448/float16"

	"quantmark.io/quantmark/trainer/weights"
)

// Type is how a tensor's values are stored, by ggml's number for it.
type Type uint32

// A format packs a number of values into a block of bytes.
type format struct {
	name          string
	values, bytes int
	// decode fills dst from one block. It is nil for plain floats, whose names are those of safetensors.
	decode func(block []byte, dst []float32)
}

var formats = map[Type]format{
	0: {"F32", 1, 4, nil}, 1: {"F16", 1, 2, nil}, 30: {"BF16", 1, 2, nil},

	2:  {"Q4_0", 32, 18, decodeQ40},
	3:  {"Q4_1", 32, 20, decodeQ41},
	6:  {"Q5_0", 32, 22, decodeQ50},
	7:  {"Q5_1", 32, 24, decodeQ51},
	8:  {"Q8_0", 32, 34, decodeQ80},
	20: {"IQ4_NL", 32, 18, decodeIQ4NL},

	10: {"Q2_K", 256, 84, decodeQ2K},
	11: {"Q3_K", 256, 110, decodeQ3K},
	12: {"Q4_K", 256, 144, decodeQ4K},
	13: {"Q5_K", 256, 176, decodeQ5K},
	14: {"Q6_K", 256, 210, decodeQ6K},
	23: {"IQ4_XS", 256, 136, decodeIQ4XS},
}

// unreadable names the other types in which models are published.
var unreadable = map[Type]string{
	16: "IQ2_XXS", 17: "IQ2_XS", 18: "IQ3_XXS", 19: "IQ1_S", 21: "IQ3_S", 22: "IQ2_S", 29: "IQ1_M",
	34: "TQ1_0", 35: "TQ2_0", 39: "MXFP4", 40: "NVFP4", 41: "Q1_0",
}

func (t Type) String() string {
	if f, found := formats[t]; found {
		return f.name
	}
	if name, found := unreadable[t]; found {
		return name
	}
	return fmt.Sprintf("ggml type %d", uint32(t))
}

// Readable reports whether Size and Decode may be called.
func (t Type) Readable() bool { return formats[t].values > 0 }

// Size is the number of bytes that hold so many values, which are whole blocks.
func (t Type) Size(values int) int { return values / formats[t].values * formats[t].bytes }

// Decode fills dst, which holds whole blocks, from the start of src.
func (t Type) Decode(src []byte, dst []float32) {
	f := formats[t]
	if f.decode == nil {
		weights.Tensor{DType: weights.DType(f.name), Shape: []int{len(dst)}, Bytes: src}.Float32(dst)
		return
	}
	for ; len(dst) > 0; src, dst = src[f.bytes:], dst[f.values:] {
		f.decode(src[:f.bytes], dst[:f.values])
	}
}

func half(at []byte) float32 { return float16.Frombits(binary.LittleEndian.Uint16(at)).Float32() }
