package quant

import (
	"simd"

	"quantmark.io/quantmark/quant/lanes"
)

// Moves writes how far each weight of after lies from that of before, in the steps of its row. A row with no step has
// no moves. dst may be after.Data.
func Moves(before, after Matrix, steps, dst []float32) {
	defer lanes.Done()
	for row, step := range steps {
		from, to := row*before.Cols, (row+1)*before.Cols
		if step == 0 {
			clear(dst[from:to])
			continue
		}
		for unit := simd.BroadcastFloat32s(step); from < to; {
			x, count := simd.LoadFloat32sPart(after.Data[from:to])
			y, _ := simd.LoadFloat32sPart(before.Data[from:to])
			x.Sub(y).Div(unit).StorePart(dst[from:to])
			from += count
		}
	}
}
