package suspect

import (
	"encoding/binary"
	"math"

	"github.com/x448/float16"

	"quantmark.io/quantmark/trainer/weights"
)

// rareFloats reads one element of the float types that no job takes.
var rareFloats = map[weights.DType]func(stored []byte, i int) float32{
	"F64": func(stored []byte, i int) float32 {
		return float32(math.Float64frombits(binary.LittleEndian.Uint64(stored[8*i:])))
	},
	"F8_E5M2": func(stored []byte, i int) float32 { return float16.Frombits(uint16(stored[i]) << 8).Float32() },
	"F8_E4M3": func(stored []byte, i int) float32 {
		sign, rest := uint16(stored[i]&0x80), uint16(stored[i]&0x7f)
		if rest == 0x7f {
			return float32(math.NaN())
		}
		// In float16's place for them, the same exponent and mantissa stand for 256 times less.
		return 256 * float16.Frombits(sign<<8|rest<<7).Float32()
	},
}

// decodeRareFloats applies weight_scale, which an FP8 checkpoint has for each tensor or for each row.
func (l *Layer) decodeRareFloats(files *weights.Folder, t weights.Tensor, transposed bool) {
	element, known := rareFloats[t.DType]
	if !known {
		l.Unreadable = unsupported(l.Format)
		return
	}
	rowStride, colStride := l.Cols, 1
	if transposed {
		l.Rows, l.Cols, rowStride, colStride = l.Cols, l.Rows, 1, l.Cols
	}
	scales, scaled := files.Tensor(t.Name + "_scale")
	_, byBlocks := files.Tensor(t.Name + "_scale_inv")
	if byBlocks || scaled && (!scales.IsFloat() || scales.Len() != 1 && scales.Len() != l.Rows) {
		l.Unreadable = unsupported(l.Format + " with a scale for each block")
		return
	}
	cols := l.Cols
	l.Read = func(from, to int, dst []float32) {
		for row := from; row < to; row++ {
			scale := float32(1)
			if scaled {
				scale = valueAt(scales, row%scales.Len())
			}
			for col := range cols {
				dst[(row-from)*cols+col] = scale * element(t.Bytes, row*rowStride+col*colStride)
			}
		}
	}
}

func valueAt(t weights.Tensor, i int) float32 {
	var value [1]float32
	t.Part(i, i+1).Float32(value[:])
	return value[0]
}
