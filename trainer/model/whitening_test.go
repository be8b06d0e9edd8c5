package model

import (
	"math/rand/v2"
	"testing"

	"github.com/gomlx/gomlx/core/tensors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"quantmark.io/quantmark/trainer/device"
)

// Where the rows span no more directions than the sketch has, the approximation is exact.
func TestTheBasisInvertsTheDampedCovariance(t *testing.T) {
	const tokens, width, rank, damping = 200, 24, 6, 0.3
	random := rand.New(rand.NewPCG(1, 0))
	normal := func(rows, cols int) *mat.Dense {
		m := mat.NewDense(rows, cols, nil)
		m.Apply(func(_, _ int, _ float64) float64 { return random.NormFloat64() }, m)
		return m
	}
	product := func(a, b mat.Matrix) *mat.Dense {
		var m mat.Dense
		m.Mul(a, b)
		return &m
	}
	tensor := func(m *mat.Dense) *tensors.Tensor {
		return tensors.FromFlatDataAndDimensions(converted[float32](m.RawMatrix().Data), m.RawMatrix().Rows, rank)
	}
	z := normal(tokens, rank)
	x := product(z, normal(rank, width))
	covariance := product(x.T(), x)
	shift := damping * covariance.Trace() / width

	cpu, err := device.Open(device.CPU)
	require.NoError(t, err)
	defer cpu.Close()
	m := &Model{device: cpu}
	m.cast = cpu.Program("cast", m.castGraph)
	onDevice, err := m.basis(tensor(product(x.T(), z)), tensor(product(z.T(), z)), damping*covariance.Trace())
	require.NoError(t, err)
	basis := mat.NewDense(width, rank, converted[float64](floats(onDevice)))

	whitener := product(basis, basis.T())
	whitener.Scale(-1, whitener)
	for i := range width {
		whitener.Set(i, i, whitener.At(i, i)+1)
		covariance.Set(i, i, covariance.At(i, i)+shift)
	}
	var inverse mat.Dense
	require.NoError(t, inverse.Inverse(covariance))
	inverse.Scale(shift, &inverse)
	assert.InDeltaSlice(t, inverse.RawMatrix().Data, whitener.RawMatrix().Data, 1e-4)
}
