package plant

import (
	"slices"

	. "github.com/gomlx/gomlx/core/graph"

	"quantmark.io/quantmark/quant"
)

// Room says how far each weight may move, with bounds on grid. A nil Room has no bounds.
type Room func(w quant.Matrix, grid quant.Precision, low, high []float32)

// Intervals is the paper's room: all that leaves the preserved quantizers' output as it is.
func Intervals(preserve []quant.Quantizer) Room {
	return func(w quant.Matrix, grid quant.Precision, low, high []float32) {
		quant.Intervals(w, grid, preserve, low, high)
	}
}

// Reach lets each weight move some share of an int8 step, and keeps each row's scale. Only weights that lie that
// close to a rounding boundary can change their code, and when one does the int8 model moves by a whole step.
func Reach(steps float32) Room {
	return func(w quant.Matrix, grid quant.Precision, low, high []float32) {
		for row, unit := range quant.Steps(w) {
			limit := (126.5 - steps) * unit
			for i := row * w.Cols; i < (row+1)*w.Cols; i++ {
				low[i], high[i] = w.Data[i], w.Data[i]
				if -limit < w.Data[i] && w.Data[i] < limit {
					low[i], high[i] = w.Data[i]-steps*unit, w.Data[i]+steps*unit
				}
			}
		}
		grid.RoundAll(low)
		grid.RoundAll(high)
	}
}

// Nearest moves each weight of planted as close to original as the room around planted allows. In an Intervals
// room that keeps what the quantized model learned, and undoes all else.
func Nearest(room Room, grid quant.Precision, planted, original quant.Matrix) {
	low, high := slices.Clone(planted.Data), slices.Clone(planted.Data)
	room(planted, grid, low, high)
	for i, w := range original.Data {
		planted.Data[i] = min(max(w, low[i]), high[i])
	}
}

// View is how the model reads the weights while it trains. Gradients pass straight through it.
type View int

// The views.
const (
	AsSaved View = iota
	ThroughInt8
)

// int8Codes is LLM.int8 up to the rounding of ties, which is near enough to steer training. Nothing is proved or
// measured with it.
func int8Codes(w *Node) (codes, unit *Node) {
	unit = MaxScalar(DivScalar(ReduceAndKeep(Abs(w), ReduceMax, 1), 127), 1e-30)
	return Round(Div(w, unit)), unit
}
