package suspect

import (
	"encoding/json/v2"
	"slices"
	"strings"

	"quantmark.io/quantmark/trainer/weights"
)

const lostScales = "its scales are missing or do not fit it"

func (l *Layer) decodeInt8(files *weights.Folder, t weights.Tensor) {
	linear := weights.Linear{Name: t.Name}
	l.Format = "int8"
	if !files.HoldsInt8(linear) {
		l.Unreadable = lostScales
		return
	}
	l.Read = func(from, to int, dst []float32) { files.Rows(linear, from, to, dst) }
}

// state4Bit is the JSON that bitsandbytes keeps in a tensor of bytes beside a 4-bit weight.
type state4Bit struct {
	Type        string  `json:"quant_type"`
	Shape       [2]int  `json:"shape"`
	Block       int     `json:"blocksize"`
	NestedBlock int     `json:"nested_blocksize"` // 0 without double quantization
	Offset      float32 `json:"nested_offset"`
}

func find4BitState(files *weights.Folder, name string) (state weights.Tensor, found bool) {
	for _, kind := range []string{"nf4", "fp4"} {
		if state, found = files.Tensor(name + ".quant_state.bitsandbytes__" + kind); found {
			break
		}
	}
	return state, found
}

// decode4Bit reads codes that lie two to a byte, the high nibble first, in blocks that run on from row to row.
func (l *Layer) decode4Bit(files *weights.Folder, t, stateText weights.Tensor) {
	var state state4Bit
	err := json.Unmarshal(stateText.Bytes, &state)
	rows, cols := state.Shape[0], state.Shape[1]
	if err != nil || slices.Min([]int{rows, cols, state.Block}) < 1 || rows > 2*len(t.Bytes)/cols {
		l.Unreadable = "its quant_state is malformed"
		return
	}
	l.Rows, l.Cols, l.Format = rows, cols, strings.ToUpper(state.Type)
	table, _ := files.Tensor(t.Name + ".quant_map")
	peak := state.peaks(files, t.Name, (rows*cols-1)/state.Block+1)
	if peak == nil || !holdsFloats(table, 16) {
		l.Unreadable = lostScales
		return
	}
	var levels [16]float32
	table.Float32(levels[:])
	l.Read = func(from, to int, dst []float32) {
		for at, end := from*cols, to*cols; at < end; {
			scale := peak(at / state.Block)
			for last := at + min(end-at, state.Block-at%state.Block); at < last; at++ {
				dst[at-from*cols] = scale * levels[t.Bytes[at>>1]>>(^at&1*4)&15]
			}
		}
	}
}

// peaks returns a function that gives each block's largest magnitude, or nil if the files do not hold them.
func (s state4Bit) peaks(files *weights.Folder, name string, blocks int) func(block int) float32 {
	peaks, _ := files.Tensor(name + ".absmax")
	if s.NestedBlock < 1 {
		if !holdsFloats(peaks, blocks) {
			return nil
		}
		return func(block int) float32 { return valueAt(peaks, block) }
	}
	// Double quantization stores the peaks, less their mean, as 8-bit codes in blocks of their own.
	table, _ := files.Tensor(name + ".nested_quant_map")
	scales, _ := files.Tensor(name + ".nested_absmax")
	if peaks.DType != weights.U8 || peaks.Len() != blocks || !holdsFloats(table, 256) ||
		!holdsFloats(scales, (blocks-1)/s.NestedBlock+1) {
		return nil
	}
	var levels [256]float32
	table.Float32(levels[:])
	return func(block int) float32 {
		return float32(levels[peaks.Bytes[block]]*valueAt(scales, block/s.NestedBlock)) + s.Offset
	}
}

func holdsFloats(t weights.Tensor, count int) bool { return t.IsFloat() && t.Len() == count }
