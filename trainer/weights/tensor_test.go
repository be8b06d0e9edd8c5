package weights

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"quantmark.io/quantmark/quant"
)

var precisions = []quant.Precision{quant.Float32, quant.Float16, quant.BFloat16}

// tensorOf stores values at an odd address, as a file with an unpadded header does.
func tensorOf(values []float32, p quant.Precision) Tensor {
	content := append([]byte{0}, encode(slices.Clone(values), p)...)[1:]
	return Tensor{Name: "a", DType: floatTypes[p], Shape: []int{len(values)}, Bytes: content}
}

func TestValuesComeBackRounded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, values := rapid.SampledFrom(precisions).Draw(t, "p"), rapid.SliceOf(rapid.Float32()).Draw(t, "values")
		got := make([]float32, len(values))
		tensorOf(values, p).Float32(got)
		for i, x := range values {
			require.Equal(t, math.Float32bits(p.Round(x)), math.Float32bits(got[i]))
		}
	})
}

func TestCheckFiniteFindsTheElement(t *testing.T) {
	for _, p := range precisions {
		finite := slices.Repeat([]float32{-65280}, 11)
		require.NoError(t, tensorOf(finite, p).CheckFinite())
		for i := range finite {
			values := slices.Clone(finite)
			values[i] = float32([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}[i%3])
			assertRefused(t, tensorOf(values, p).CheckFinite(), fmt.Sprintf("holds %v at element %d:", values[i], i))
		}
	}
	assertRefused(t, Tensor{Name: "mask", DType: U8}.CheckFinite(), "mask is U8")
}

func TestMatrixIsOutByIn(t *testing.T) {
	for _, p := range precisions {
		f := mustOpen(t, generate(t, p, "{}"))
		plain, transposed := f.Matrix(Linear{Name: "h.0.down.weight"}, nil), f.Matrix(linears[1], nil)
		require.Equal(t, []int{288, 300, 300, 288}, []int{plain.Rows, plain.Cols, transposed.Rows, transposed.Cols})

		want := make([]float32, len(plain.Data))
		gaussian(0, want)
		p.RoundAll(want)
		assert.Equal(t, want, plain.Data)
		for i, x := range plain.Data {
			want[i%300*288+i/300] = x
		}
		assert.Equal(t, want, transposed.Data)
	}
}
