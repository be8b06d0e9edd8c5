package quant

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var precisions = []Precision{Float32, Float16, BFloat16}

// goldenCase is what a real tool made of the golden matrix. hack/golden/quant.py records them.
type goldenCase struct {
	Quantizer, Load         string
	Codes, Scales, Restored []byte
}

func floats(t *testing.T, raw []byte) []float32 {
	values := make([]float32, len(raw)/4)
	_, err := binary.Decode(raw, binary.LittleEndian, values)
	require.NoError(t, err)
	return values
}

func eachGoldenCase(t *testing.T, check func(t *testing.T, w Matrix, q Quantizer, load Precision, want goldenCase)) {
	text, err := os.ReadFile("testdata/golden.json")
	require.NoError(t, err)
	var golden struct {
		Cols    int
		Weights []byte
		Cases   []goldenCase
	}
	require.NoError(t, json.Unmarshal(text, &golden))
	w := Matrix{len(golden.Weights) / 4 / golden.Cols, golden.Cols, floats(t, golden.Weights)}
	for _, q := range All() {
		for _, load := range precisions {
			t.Run(q.Name+"/"+load.String(), func(t *testing.T) {
				i := slices.IndexFunc(golden.Cases, func(c goldenCase) bool {
					return c.Quantizer == q.Name && c.Load == load.String()
				})
				require.NotEqual(t, -1, i, "no golden case: add the quantizer to hack/golden/quant.py")
				check(t, w, q, load, golden.Cases[i])
			})
		}
	}
}

func TestQuantizersEqualTheRealTools(t *testing.T) {
	eachGoldenCase(t, func(t *testing.T, w Matrix, q Quantizer, load Precision, want goldenCase) {
		codes, scales := codesAndScales(q, w, load)
		assert.Equal(t, want.Codes, codes)
		assert.Equal(t, floats(t, want.Scales), scales)

		restored := make([]float32, len(w.Data))
		RoundTrip(q, w, load, restored)
		for i, x := range floats(t, want.Restored) {
			// bitsandbytes multiplies by an int8 row's peak first and by 1/127 last, which can move the last bit.
			require.InDelta(t, x, restored[i], 0x1p-22*float64(max(x, -x)), "weight %d", i)
		}
	})
}

// codesAndScales gives codes as indices into the levels, and scales as the tool stores them.
func codesAndScales(q Quantizer, w Matrix, load Precision) (codes []byte, scales []float32) {
	if q.Name == bnbInt8.Name {
		signed, scales := make([]int8, len(w.Data)), make([]float32, w.Rows)
		Int8(w, load, signed, scales)
		for _, code := range signed {
			codes = append(codes, byte(code)+int8Peak)
		}
		return codes, scales
	}
	t := newTile(w)
	for from, to := range w.tiles() {
		t.quantize(q, q.path(Float32, load), w.Data[from:to])
		for i := range to - from {
			codes = append(codes, byte(t.codes[i]))
			if i%q.block == 0 {
				scales = append(scales, q.step(t.peaks[i]))
			}
		}
	}
	return codes, scales
}
