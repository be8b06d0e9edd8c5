package suspect_test

import (
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/suspect"
	"quantmark.io/quantmark/trainer/weights"
)

func open(t *testing.T, dir, pattern string) *suspect.Model {
	names, err := fs.Glob(os.DirFS(dir), pattern)
	require.NoError(t, err)
	model, err := suspect.Open(dir, names)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, model.Close()) })
	return model
}

// values reads a layer in two uneven strips.
func values(l suspect.Layer) []float32 {
	all := make([]float32, l.Size())
	l.Read(0, 1, all[:l.Cols])
	l.Read(1, l.Rows, all[l.Cols:])
	l.Release()
	return all
}

func unreadable(m *suspect.Model) map[string]string {
	reasons := map[string]string{}
	for _, l := range m.Layers {
		if l.Unreadable != "" {
			reasons[l.Name] = l.Unreadable
		}
	}
	return reasons
}

func TestReadsWhatTheToolsThemselvesRead(t *testing.T) {
	for name, formats := range map[string]string{
		"gguf-types": "BF16 F16 F32 IQ4_NL IQ4_XS Q2_K Q3_K Q4_0 Q4_1 Q4_K Q5_0 Q5_1 Q5_K Q6_K Q8_0",
		"gguf-llama": "F32", "floats": "F64 F8_E4M3 F8_E5M2",
		"bnb-int8": "int8", "bnb-fp4": "FP4", "bnb-nf4": "NF4", "bnb-nf4-double": "NF4",
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join("testdata", name)
			model, expected := open(t, dir, "model*"), open(t, dir, "expected*")
			require.Equal(t, strings.Fields(formats), model.Formats())
			readable := slices.DeleteFunc(model.Layers, func(l suspect.Layer) bool { return l.Unreadable != "" })
			require.Len(t, readable, len(expected.Layers))
			for i, want := range expected.Layers {
				got := readable[i]
				require.Equal(t, []any{want.Place, want.Rows, want.Cols}, []any{got.Place, got.Rows, got.Cols})
				gotValues := values(got)
				for at, x := range values(want) {
					// bitsandbytes orders the products of int8 differently, which can move the last bit.
					y := gotValues[at]
					same := x == y || math.IsNaN(float64(x)) && math.IsNaN(float64(y)) ||
						name == "bnb-int8" && math.Abs(float64(y/x-1)) < 3e-7
					require.True(t, same, "%s (%s) has %v at %d, not %v", got.Name, got.Format, y, at, x)
				}
			}
		})
	}
}

func TestNamesWhatItCannotRead(t *testing.T) {
	require.Equal(t, map[string]string{"blk.15.attn_q.weight": "IQ2_XXS cannot be read"},
		unreadable(open(t, "testdata/gguf-types", "model*")))
	require.Contains(t, unreadable(open(t, "testdata/gguf-llama", "model-00002*"))["blk.0.attn_k.weight"], "first part")

	model := generated(t, map[string][]int{
		"layers.0.mlp.up_proj.qweight": {2, 3}, "layers.0.mlp.experts.0.w1.weight": {2, 3},
		"layers.0.mlp.experts.0.w2.weight": {2, 3}, "layers.0.input_layernorm.weight": {3},
	})
	require.Len(t, unreadable(model), 3)
	require.Equal(t, 18, model.Size())
}

// write makes a file of float32 tensors whose elements count from 0.
func write(t *testing.T, shapes map[string][]int) (dir string) {
	var tensors []weights.Generated
	for name, shape := range shapes {
		tensors = append(tensors, weights.Generated{Name: name, Shape: shape, Fill: func(first int, dst []float32) {
			for i := range dst {
				dst[i] = float32(first + i)
			}
		}})
	}
	dir = t.TempDir()
	_, err := weights.Generate(t.Context(), dir, nil, tensors)
	require.NoError(t, err)
	return dir
}

func generated(t *testing.T, shapes map[string][]int) *suspect.Model {
	return open(t, write(t, shapes), "*.safetensors")
}

func TestFindsALayerUnderAnyPrefixAndLayout(t *testing.T) {
	plain, turned := []float32{0, 1, 2, 3}, []float32{0, 2, 1, 3}
	for name, c := range map[string]struct {
		shapes map[string][]int
		want   []float32
	}{
		"llama": {map[string][]int{"model.layers.7.self_attn.o_proj.weight": {2, 2}}, plain},
		"peft":  {map[string][]int{"base_model.model.model.layers.7.self_attn.o_proj.base_layer.weight": {2, 2}}, plain},
		"beside an image encoder": {map[string][]int{
			"language_model.layers.7.self_attn.o_proj.weight": {2, 2}, "a_tower.layers.7.self_attn.o_proj.weight": {1, 3},
		}, plain},
		"gpt-neo":         {map[string][]int{"_orig_mod.transformer.h.7.attn.attention.out_proj.weight": {2, 2}}, plain},
		"gpt-2, one left": {map[string][]int{"h.7.attn.c_proj.weight": {2, 2}}, turned},
		"gpt-2":           {map[string][]int{"h.7.attn.c_proj.weight": {2, 2}, "h.8.mlp.c_proj.weight": {8, 2}}, turned},
		"nanogpt":         {map[string][]int{"h.7.attn.c_proj.weight": {2, 2}, "h.8.mlp.c_fc.weight": {8, 2}}, plain},
	} {
		t.Run(name, func(t *testing.T) {
			first := generated(t, c.shapes).Layers[0]
			require.Equal(t, suspect.Place{Block: 7, Role: arch.Output}, first.Place)
			require.Equal(t, c.want, values(first))
		})
	}
}

func TestRefusesALayerThatComesTwice(t *testing.T) {
	dir := write(t, map[string][]int{"layers.1.mlp.up_proj.weight": {2, 2}, "layers.01.mlp.up_proj.weight": {2, 2}})
	_, err := suspect.Open(dir, []string{"model.safetensors"})
	require.True(t, badinput.Is(err))
	require.ErrorContains(t, err, "the same layer")
}

func TestChoosesOneModelsFiles(t *testing.T) {
	const parts = "q4/m-00001-of-00002.gguf q4/m-00002-of-00002.gguf"
	for _, c := range []struct{ listing, pattern, want, refusal string }{
		{listing: "config.json consolidated.safetensors m.gguf model.safetensors", want: "model.safetensors"},
		{listing: "a.safetensors consolidated.safetensors model.safetensors.index.json", want: "a.safetensors"},
		{listing: "x/a.safetensors x/b.safetensors", want: "x/a.safetensors x/b.safetensors"},
		{listing: "README.md mmproj-f16.gguf " + parts, want: parts},
		{listing: "m.gguf " + parts, pattern: "q4/m-?????-of-00002.gguf", want: parts},
		{listing: "m.gguf " + parts, refusal: `choose one with --files, from ["m.gguf" "q4/m-?????-of-00002.gguf"]`},
		{listing: "fp32/model.safetensors int8/model.safetensors", refusal: "2 models"},
		{listing: "config.json pytorch_model.bin", refusal: "pickles"},
		{listing: "m.gguf", pattern: "n*", refusal: "matches none"},
		{listing: "m.gguf", pattern: "[", refusal: "syntax error"},
	} {
		names, err := suspect.Choose(strings.Fields(c.listing), c.pattern)
		require.Equal(t, c.want, strings.Join(names, " "), c.listing)
		if c.refusal != "" {
			require.True(t, badinput.Is(err))
			require.ErrorContains(t, err, c.refusal)
		}
	}
}

// FuzzDamagedFiles changes a byte of a real file, or cuts the file there. All that opens must be readable to its end.
func FuzzDamagedFiles(f *testing.F) {
	files, err := filepath.Glob("testdata/*/model*")
	require.NoError(f, err)
	chance := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		f.Add(uint8(chance.Uint32()), chance.Uint32N(1<<chance.UintN(14)), uint8(chance.Uint32()), chance.IntN(8) == 0)
	}
	f.Fuzz(func(t *testing.T, file uint8, at uint32, value byte, cut bool) {
		source, dir := files[int(file)%len(files)], t.TempDir()
		content, err := os.ReadFile(source)
		require.NoError(t, err)
		if content[int(at)%len(content)] = value; cut {
			content = content[:int(at)%len(content)]
		}
		require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(source)), content, 0o600))
		model, err := suspect.Open(dir, []string{filepath.Base(source)})
		if err != nil {
			require.True(t, badinput.Is(err), err)
			return
		}
		for _, l := range model.Layers {
			if l.Unreadable == "" && l.Size() > 0 {
				require.Len(t, values(l), l.Rows*l.Cols)
			}
		}
		require.NoError(t, model.Close())
	})
}
