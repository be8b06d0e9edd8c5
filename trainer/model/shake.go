package model

import (
	"math/rand/v2"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"quantmark.io/quantmark/trainer/device"
)

// Shake has training add noise to what each block makes of the tokens [From, To], as a share of that block's own
// contribution. What is learned in spite of it stands more of the drift that fine-tuning brings to every layer.
type Shake struct {
	From, To int
	Share    float32
	Seed     uint64
}

// shaken gives a block's output with the noise of shakes, and spends it.
func (m *Model) shaken(shakes []Shake, block int, input, output *tensors.Tensor) (*tensors.Tensor, error) {
	if len(shakes) == 0 {
		return output, nil
	}
	noise := make([]float32, output.Size())
	for _, shake := range shakes {
		random := rand.New(rand.NewPCG(shake.Seed, uint64(block)))
		for i := shake.From * m.Hidden; i < (shake.To+1)*m.Hidden; i++ {
			noise[i] = shake.Share * float32(random.NormFloat64())
		}
	}
	onHost := tensors.FromFlatDataAndDimensions(noise, output.Shape().Dimensions...)
	outputs, err := m.shake.Run(input, device.Spent{Tensor: output}, device.Spent{Tensor: onHost})
	if err != nil {
		return nil, err
	}
	return outputs[0], nil
}

func shakeGraph(inputs []*Node) []*Node {
	input, output, noise := inputs[0], inputs[1], inputs[2]
	size := Sqrt(ReduceAndKeep(Square(Sub(output, input)), ReduceMean, -1))
	return []*Node{Add(output, Mul(noise, size))}
}
