package weights

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/quant"
)

func TestFullPrecisionHoldsTheMarkedWeightsAndAllElseUnchanged(t *testing.T) {
	for _, p := range precisions {
		for _, keep := range []bool{false, true} {
			t.Run(fmt.Sprint(p, " keep=", keep), func(t *testing.T) {
				config := fmt.Sprintf("{ \"dtype\":\t%q }", p)
				source := mustOpen(t, writeFolder(t, generate(t, p, config), map[string]string{
					"pytorch_model.bin":                 "unmarked",
					"tokenizer.json":                    strings.Repeat("abc", 2*pieceLength),
					"additional_chat_templates/a.jinja": "",
				}))
				mark, dir := atIntervalEnds(source, quant.All()[:1]), t.TempDir()
				files, err := WriteFullPrecision(t.Context(), dir, source, linears, mark, keep)
				require.NoError(t, err)

				var names []string
				for _, file := range files {
					content := readFile(t, dir, file.Name)
					sum := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
					assert.Equal(t, File{file.Name, int64(len(content)), sum}, file)
					assert.Equal(t, file.Name != singleFile, content == readFile(t, source.dir, file.Name), file.Name)
					names = append(names, file.Name)
				}
				written, err := listFiles(dir)
				require.NoError(t, err)
				assert.Equal(t, written, names)
				assert.Equal(t, source.wanted, names)

				saved := mustOpen(t, dir)
				for _, l := range linears {
					want := source.Matrix(l, nil)
					require.NoError(t, mark(l, want))
					assert.Equal(t, want, saved.Matrix(l, nil))
				}
				embedding := Linear{Name: "embed.weight"}
				assert.Equal(t, source.Matrix(embedding, nil), saved.Matrix(embedding, nil))
				for _, tensor := range saved.tensors {
					assert.Equal(t, map[bool]DType{false: F32, true: floatTypes[p]}[keep], tensor.DType)
				}

				again, err := WriteFullPrecision(t.Context(), t.TempDir(), source, linears, mark, keep)
				require.NoError(t, err)
				assert.Equal(t, files, again)
			})
		}
	}
}

func TestOtherDTypesAreCarriedAlongAndStayAligned(t *testing.T) {
	source := mustOpen(t, writeFolder(t, t.TempDir(), map[string]string{configFile: "{}", singleFile: shard(`{
		"a": {"dtype":"BOOL","shape":[1,3],"data_offsets":[0,3]},
		"b": {"dtype":"F32","shape":[],"data_offsets":[3,7]},
		"c": {"dtype":"I64","shape":[1],"data_offsets":[7,15]},
		"d": {"dtype":"F32","shape":[0],"data_offsets":[15,15]}}`, 15)}))
	saved := writeMarked(t, source, nil, nil)
	require.Equal(t, source.Names(), saved.Names())
	for name, want := range source.tensors {
		got := saved.tensors[name]
		assert.Equal(t, []any{want.DType, want.Shape, want.Bytes}, []any{got.DType, got.Shape, got.Bytes})
		assert.Zero(t, got.offset%elementSizes[got.DType], name)
	}
}

func TestAnArtifactLoadsInItsSourcesPrecisionWhenTheConfigNamesNone(t *testing.T) {
	for _, p := range precisions {
		source := mustOpen(t, generate(t, p, "{}"))
		saved := writeMarked(t, source, linears, unchanged(source))
		assert.Equal(t, p, saved.LoadPrecision())
		assert.Equal(t, "{}", string(saved.Config()))
	}
}

func TestShardsHaveStandardNamesAndAnIndex(t *testing.T) {
	var tensors []plannedTensor
	for i, length := range []int{30, 10, 15, 5} {
		tensors = append(tensors, planFloats(fmt.Sprint(i), []int{length}, quant.Float32, gaussian))
	}
	planned, err := planShards(tensors, 100, "")
	require.NoError(t, err)
	dir := writeFolder(t, t.TempDir(), map[string]string{configFile: "{}"})
	_, err = writeFiles(t.Context(), dir, planned)
	require.NoError(t, err)

	assert.Equal(t, []string{"0", "1", "2", "3"}, mustOpen(t, dir).Names())
	assert.JSONEq(t, `{"metadata": {"total_size": 240}, "weight_map": {
		"0": "model-00001-of-00003.safetensors", "1": "model-00002-of-00003.safetensors",
		"2": "model-00002-of-00003.safetensors", "3": "model-00003-of-00003.safetensors"}}`,
		readFile(t, dir, indexFile))
}

func TestAFailedWriteLeavesNothingAndOverwritesNothing(t *testing.T) {
	source, fault := mustOpen(t, generate(t, quant.BFloat16, "{}")), errors.New("the device is gone")
	assertOnly := func(dir string, want ...string) {
		names, err := listFiles(dir)
		require.NoError(t, err)
		assert.Equal(t, want, names)
	}

	dir := t.TempDir()
	failing := func(Linear, quant.Matrix) error { return fault }
	_, err := WriteFullPrecision(t.Context(), dir, source, linears, failing, false)
	require.ErrorIs(t, err, fault)
	assertOnly(dir)

	ctx, cancel := context.WithCancel(t.Context())
	canceling := func(Linear, quant.Matrix) error { cancel(); return nil }
	_, err = WriteFullPrecision(ctx, dir, source, linears, canceling, false)
	require.ErrorIs(t, err, context.Canceled)
	assertOnly(dir)

	_, err = WriteInt8(t.Context(), writeFolder(t, dir, map[string]string{"LICENSE": "mine"}), source, linears)
	require.ErrorIs(t, err, os.ErrExist)
	assertOnly(dir, "LICENSE")
	assert.Equal(t, "mine", readFile(t, dir, "LICENSE"))
}
