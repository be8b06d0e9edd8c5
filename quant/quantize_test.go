package quant

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDifferencesCountsCodesAndScalesOnEveryPath(t *testing.T) {
	row := func(cols int, head ...float32) Matrix {
		return Matrix{1, cols, append(head, make([]float32, cols-len(head))...)}
	}
	for name, c := range map[string]struct {
		q    Quantizer
		a, b Matrix
		want int
	}{
		"a move within the code":       {bnbInt8, row(70, 127, 3), row(70, 127, 3.25), 0},
		"a code, on both paths":        {bnbInt8, row(70, 127, 3), row(70, 127, 4), 2},
		"a code past the last vector":  {bnbInt8, row(2, 127, 3), row(2, 127, 4), 2},
		"a code, only after bfloat16":  {bnbInt8, row(70, 127, 101), row(70, 127, 101.375), 1},
		"a scale alone":                {bnbInt8, row(70, 127), row(70, 254), 2},
		"a 4-bit scale, only unloaded": {bnbNF4, row(64, 1), row(64, 1.0001), 1},
		"the sign of the Q4_0 step":    {ggufQ4, row(32, 1), row(32, -1), 3},
		"a matrix left in floats":      {ggufQ8, row(33, 127, 3), row(33, 127, 3.25), 1},
	} {
		assert.Equal(t, c.want, Differences(c.q, c.a, c.b), name)
	}
}

func TestDifferencesReachesEveryWeight(t *testing.T) {
	w := gaussian(13, 96, BFloat16, 1)
	for _, q := range All() {
		for i := 0; i < len(w.Data); i += 29 {
			moved := slices.Clone(w.Data)
			moved[len(moved)-1-i] += 0.1
			require.Positive(t, Differences(q, w, Matrix{w.Rows, w.Cols, moved}), "%s, %d from the end", q.Name, i)
		}
	}
}

func TestTheInt8FunctionsAgree(t *testing.T) {
	w := gaussian(9, 75, Float32, 1)
	for _, load := range precisions {
		codes, scales, alone := make([]int8, len(w.Data)), make([]float32, w.Rows), make([]float32, w.Rows)
		Int8(w, load, codes, scales)
		Int8Scales(w, load, alone)
		assert.Equal(t, scales, alone)

		restored, inPlace := gaussian(9, 75, Float32, 2), gaussian(9, 75, Float32, 1)
		FromInt8(codes, scales, restored)
		RoundTrip(bnbInt8, inPlace, load, inPlace.Data)
		assert.Equal(t, restored, inPlace)
	}
}

func TestInt8OfARowThatOverflowsIsZero(t *testing.T) {
	codes, scales := []int8{9, 9}, []float32{0}
	Int8(Matrix{1, 2, []float32{7e4, 3e4}}, Float32, codes, scales)
	assert.Equal(t, []int8{0, 0}, codes)
	assert.Equal(t, []float32{infinity}, scales)
}

func TestStepsAreFinite(t *testing.T) {
	assert.Equal(t, []float32{2, 0, 65504. / 127}, Steps(Matrix{3, 2, []float32{3, -254, 0, 0, 1e9, 1}}))
}

func TestRoundTripOfAMatrixLeftInFloats(t *testing.T) {
	restored := make([]float32, 2)
	RoundTrip(ggufQ4, Matrix{1, 2, []float32{1.0001, 0.25}}, Float32, restored)
	assert.Equal(t, []float32{1, 0.25}, restored)
}

func TestLookup(t *testing.T) {
	q, err := Lookup("gguf-q4_0")
	require.NoError(t, err)
	assert.Equal(t, "gguf-q4_0", q.Name)

	_, err = Lookup("gguf-q4_k_m")
	assert.ErrorContains(t, err, "bnb-int8, bnb-nf4")
	assert.ErrorContains(t, err, "no exact interval")
}
