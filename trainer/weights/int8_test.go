package weights

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/quant"
)

// hack/golden/quant_checkpoints.py made the models. The GPT-2 is stored in float32 and its config says bfloat16; the
// Llama is sharded bfloat16 and its config names no dtype.
func TestInt8OfAMarkedModelEqualsWhatTransformersMakesOfTheSource(t *testing.T) {
	for _, model := range []string{"gpt2", "llama"} {
		t.Run(model, func(t *testing.T) {
			source, want := mustOpen(t, "testdata/"+model+"/source"), mustOpen(t, "testdata/"+model+"/int8")
			var linears []Linear
			for _, name := range want.Names() {
				if layer, isScales := strings.CutSuffix(name, scalesName); isScales {
					linears = append(linears, Linear{layer + "weight", model == "gpt2"})
				}
			}
			got := writeInt8(t, writeMarked(t, source, linears, atIntervalEnds(source, quant.All()[:1])), linears)

			require.Equal(t, want.Names(), got.Names())
			for name, a := range want.tensors {
				b := got.tensors[name]
				assert.Equal(t, []any{a.DType, a.Shape, a.Bytes}, []any{b.DType, b.Shape, b.Bytes}, name)
			}
			var wantConfig, gotConfig map[string]any
			require.NoError(t, json.Unmarshal(want.Config(), &wantConfig))
			require.NoError(t, json.Unmarshal(got.Config(), &gotConfig))
			assert.Subset(t, wantConfig["quantization_config"], gotConfig["quantization_config"])
			wantConfig["quantization_config"] = gotConfig["quantization_config"]
			wantConfig["torch_dtype"] = wantConfig["dtype"]
			assert.Equal(t, wantConfig, gotConfig)
		})
	}
}

func TestMatrixOfACheckpointIsDequantized(t *testing.T) {
	source := mustOpen(t, generate(t, quant.Float32, `{"dtype":"bfloat16"}`))
	checkpoint := writeInt8(t, source, linears)
	for _, l := range linears {
		want := source.Matrix(l, nil)
		quant.RoundTrip(quant.All()[0], want, quant.BFloat16, want.Data)
		assert.Equal(t, want, checkpoint.Matrix(l, nil))
	}
}
