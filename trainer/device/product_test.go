package device_test

import (
	"math/rand/v2"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer/device"
)

// Small whole numbers multiply exactly in every precision.
func TestAProductIsTheSameHoweverItIsLaidOut(t *testing.T) {
	d, err := device.Open(device.CPU)
	require.NoError(t, err)
	defer d.Close()
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(count int) (values []float32) {
		for range count {
			values = append(values, float32(random.IntN(15)-7))
		}
		return values
	}
	for _, size := range [][3]int{
		{1, 24, 40}, {2, 24, 40}, {3, 24, 40}, {8, 24, 40}, {11, 24, 40}, {32, 24, 40}, {33, 24, 40},
		{3, 1024, 4200}, {33, 1024, 4200}, // too many weights to widen at once
	} {
		tokens, in, out := size[0], size[1], size[2]
		x, w, want := draw(2*tokens*in), draw(out*in), make([]float32, 2*tokens*out)
		for i := range want {
			for k := range in {
				want[i] += x[i/out*in+k] * w[i%out*in+k]
			}
		}
		products, err := d.Program("products", func(inputs []*graph.Node) (products []*graph.Node) {
			for _, precision := range []dtypes.DType{dtypes.Float32, dtypes.BFloat16} {
				matrix := graph.ConvertDType(inputs[1], precision)
				products = append(products, d.Product(inputs[0], matrix, 1, dtypes.Float32),
					d.Product(inputs[0], graph.Transpose(matrix, 0, 1), 0, dtypes.Float32))
			}
			return products
		}).Run(tensors.FromFlatDataAndDimensions(x, 2, tokens, in), tensors.FromFlatDataAndDimensions(w, out, in))
		require.NoError(t, err)
		for _, product := range products {
			assert.Equal(t, []int{2, tokens, out}, product.Shape().Dimensions)
			assert.Equal(t, want, tensors.MustCopyFlatData[float32](product), "%d tokens", tokens)
		}
	}
}
