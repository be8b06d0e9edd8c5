package weights

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/quant"
)

func prove(t *testing.T, original, marked *Folder, linears []Linear) Proof {
	proof, err := ProveIdentity(t.Context(), original, marked, linears, quant.All())
	require.NoError(t, err)
	return proof
}

func TestAModelMarkedWithinItsIntervalsIsProvedIdentical(t *testing.T) {
	for _, p := range precisions {
		source := mustOpen(t, generate(t, p, "{}"))
		marked := writeMarked(t, source, linears, atIntervalEnds(source, quant.All()))
		require.NotEqual(t, source.Matrix(linears[1], nil), marked.Matrix(linears[1], nil))

		proof := prove(t, source, marked, linears)
		require.NoError(t, proof.Err())
		assert.Len(t, proof.Differences, len(quant.All()))
		for _, f := range []*Folder{source, marked, writeInt8(t, marked, linears)} {
			digest, err := Int8Digest(t.Context(), f, []Linear{linears[1], linears[0]})
			require.NoError(t, err)
			assert.Equal(t, proof.OriginalInt8, digest)
		}
	}
}

func TestTheProofCountsAsAWholeMatrixWould(t *testing.T) {
	source := mustOpen(t, generate(t, quant.Float32, "{}"))
	marked := writeMarked(t, source, linears, atIntervalEnds(source, quant.All()[:1]))
	proof := prove(t, source, marked, linears)
	for _, q := range quant.All() {
		want := 0
		for _, l := range linears {
			want += quant.Differences(q, source.Matrix(l, nil), marked.Matrix(l, nil))
		}
		assert.Equal(t, want, proof.Differences[q.Name], q.Name)
	}
	require.ErrorContains(t, proof.Err(), "gguf-q8_0")
	assert.NotContains(t, proof.Err().Error(), "bnb-int8")
}

func TestTheProofFindsASingleWeight(t *testing.T) {
	source := mustOpen(t, generate(t, quant.BFloat16, "{}"))
	withLastWeightMoved := func(l Linear) Proof {
		return prove(t, source, writeMarked(t, source, []Linear{l}, func(l Linear, dst quant.Matrix) error {
			source.Matrix(l, dst.Data).Data[len(dst.Data)-1] += 0.01
			return nil
		}), linears)
	}
	for _, l := range linears {
		proof := withLastWeightMoved(l)
		require.ErrorContains(t, proof.Err(), "2 codes and scales of bnb-int8")
		assert.NotEqual(t, proof.OriginalInt8, proof.MarkedInt8)
	}
	assert.ErrorContains(t, withLastWeightMoved(Linear{Name: "embed.weight"}).Err(), "among them embed.weight")
}

func TestTheProofFindsMissingTensorsAndAnotherLoadPrecision(t *testing.T) {
	only := func(name string) *Folder {
		return mustOpen(t, writeFolder(t, t.TempDir(), map[string]string{configFile: "{}", singleFile: shardOf(name)}))
	}
	assert.Equal(t, []string{"a", "b"}, prove(t, only("a"), only("b"), nil).ChangedTensors)

	a, b := generate(t, quant.Float32, "{}"), generate(t, quant.Float32, `{"dtype":"bfloat16"}`)
	assert.ErrorContains(t, prove(t, mustOpen(t, a), mustOpen(t, b), linears).Err(), "int8 digest")
}
