package plant

import (
	"github.com/gomlx/compute/dtypes"
	. "github.com/gomlx/gomlx/core/graph"
)

// Update turns a block's gradients into a move. Rates are in int8 steps of a weight's row, the one unit that means
// the same in every layer of every model.
type Update interface {
	// Bytes is how much it remembers of each weight.
	Bytes() int
	// memory is what the update remembers of a layer at first.
	memory(w *Node) []*Node
	move(block []*parameter, now clock)
}

// parameter is a linear layer inside the update's graph. An update replaces weight and memory.
type parameter struct {
	weight   *Node // [out, in]
	gradient *Node // [out, in], bfloat16
	unit     *Node // [out, 1]: the int8 step
	memory   []*Node
}

type clock struct {
	loss *Node // the block's share of the batch's loss
	step *Node // of the phase, from 1
	age  *Node // steps since the memory began; a checkpoint has none
}

// Schedule is a rate that falls as 1/step, to half of Start after Halved steps and no lower than Floor. It is
// constant if Halved is 0.
type Schedule struct{ Start, Halved, Floor float64 }

func (s Schedule) at(now clock) *Node {
	if s.Halved == 0 {
		return ConstAs(now.step, s.Start)
	}
	return MaxScalar(Div(ConstAs(now.step, s.Start*s.Halved), AddScalar(now.step, s.Halved-1)), s.Floor)
}

// SignStep moves every weight of a block by the same share of its int8 step, against its gradient: the steepest
// descent inside a box, which is what the room is. It remembers nothing.
type SignStep struct {
	// Gain sets that share so that, to first order, the loss would fall by Gain times itself.
	Gain float64
	// Limit is the largest share.
	Limit Schedule
}

// Bytes implements Update.
func (SignStep) Bytes() int { return 0 }

func (SignStep) memory(*Node) []*Node { return nil }

func (u SignStep) move(block []*parameter, now clock) {
	slope := Scalar(now.loss.Graph(), dtypes.Float32, 1e-30)
	gradients := make([]*Node, len(block))
	for i, p := range block {
		gradients[i] = ConvertDType(p.gradient, dtypes.Float32)
		slope = Add(slope, ReduceAllSum(Mul(ReduceAndKeep(Abs(gradients[i]), ReduceSum, 1), p.unit)))
	}
	share := u.share(slope, now)
	for i, p := range block {
		p.weight = Sub(p.weight, Mul(Sign(gradients[i]), Mul(p.unit, share)))
	}
}

// share takes how fast the loss falls with it.
func (u SignStep) share(slope *Node, now clock) *Node {
	return Min(Div(MulScalar(now.loss, u.Gain), slope), u.Limit.at(now))
}

// RowStep is SignStep for whitened gradients, whose direction a sign would lose. It moves each row along its gradient,
// by the same share of its int8 step in root mean square.
type RowStep SignStep

// Bytes implements Update.
func (RowStep) Bytes() int { return 0 }

func (RowStep) memory(*Node) []*Node { return nil }

func (u RowStep) move(block []*parameter, now clock) {
	slope := Scalar(now.loss.Graph(), dtypes.Float32, 1e-30)
	gradients, sizes := make([]*Node, len(block)), make([]*Node, len(block))
	for i, p := range block {
		gradients[i] = ConvertDType(p.gradient, dtypes.Float32)
		square := ReduceAndKeep(Square(gradients[i]), ReduceMean, 1)
		sizes[i] = Sqrt(AddScalar(square, 1e-36))
		slope = Add(slope, MulScalar(ReduceAllSum(Mul(sizes[i], p.unit)), p.weight.Shape().Dim(1)))
	}
	share := SignStep(u).share(slope, now)
	for i, p := range block {
		p.weight = Sub(p.weight, Mul(gradients[i], Div(Mul(p.unit, share), sizes[i])))
	}
}

// Adam is the usual optimizer, for losses that pull two ways and need an average over batches.
type Adam struct {
	Rate         Schedule
	Beta1, Beta2 float64
}

// Bytes implements Update.
func (Adam) Bytes() int { return 8 }

func (Adam) memory(w *Node) []*Node { return []*Node{ZerosLike(w), ZerosLike(w)} }

func (u Adam) move(block []*parameter, now clock) {
	unbias := func(beta float64) *Node { return OneMinus(Pow(ConstAs(now.age, beta), now.age)) }
	// The moments are kept as plain decayed sums, and their factors go into the rate, which is one number.
	rate := Div(Sqrt(DivScalar(unbias(u.Beta2), 1-u.Beta2)), DivScalar(unbias(u.Beta1), 1-u.Beta1))
	rate = Mul(rate, u.Rate.at(now))
	for _, p := range block {
		gradient := ConvertDType(p.gradient, dtypes.Float32)
		mean := Add(MulScalar(p.memory[0], u.Beta1), gradient)
		square := Add(MulScalar(p.memory[1], u.Beta2), Square(gradient))
		p.weight = Sub(p.weight, Mul(Div(mean, Sqrt(AddScalar(square, 1e-20))), Mul(p.unit, rate)))
		p.memory = []*Node{mean, square}
	}
}

// Rollback is the paper's baseline (its equation 9): after another update, a weight whose int8 code is Threshold
// or more from the original's goes back to where it began.
type Rollback struct {
	Update
	Threshold int
}

// Bytes implements Update.
func (u Rollback) Bytes() int { return 4 + u.Update.Bytes() }

func (u Rollback) memory(w *Node) []*Node { return append([]*Node{w}, u.Update.memory(w)...) }

func (u Rollback) move(block []*parameter, now clock) {
	originals := make([]*Node, len(block))
	for i, p := range block {
		originals[i], p.memory = p.memory[0], p.memory[1:]
	}
	u.Update.move(block, now)
	for i, p := range block {
		before, _ := int8Codes(originals[i])
		after, _ := int8Codes(p.weight)
		strayed := GreaterOrEqual(Abs(Sub(after, before)), ConstAs(after, float64(u.Threshold)))
		p.weight = Where(strayed, originals[i], p.weight)
		p.memory = append([]*Node{originals[i]}, p.memory...)
	}
}
