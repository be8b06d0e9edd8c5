package arch_test

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/badinput"
)

// What each key does is tested in trainer/model, against transformers. Here are the refusals and the limits.

type keys = map[string]any

// config is a built-in config.json with some keys set.
func config(t *testing.T, name string, set keys) []byte {
	t.Helper()
	file, err := synthetic.Config(name)
	require.NoError(t, err)
	var all keys
	require.NoError(t, json.Unmarshal(file, &all))
	maps.Copy(all, set)
	file, err = json.Marshal(all)
	require.NoError(t, err)
	return file
}

func describe(t *testing.T, name string, set keys) *arch.Architecture {
	t.Helper()
	a, err := arch.Describe(config(t, name, set))
	require.NoError(t, err)
	return a
}

func requireRefusal(t *testing.T, err error, causes ...string) {
	t.Helper()
	require.True(t, badinput.Is(err), "%v is not bad input", err)
	for _, cause := range causes {
		require.ErrorContains(t, err, cause)
	}
}

func TestKeysAreRefusedByName(t *testing.T) {
	for _, c := range []struct {
		model, key string
		value      any
	}{
		{"tiny", "model_type", "mixtral"},
		{"tiny", "model_type", nil},
		{"tiny", "is_causal", false},
		{"tiny", "per_layer_config", keys{"0": keys{"head_dim": 8}}},
		{"tiny", "attention_chunk_size", 8},
		{"tiny", "hidden_act", "relu2"},
		{"tiny", "partial_rotary_factor", 0.5},
		{"tiny", "num_key_value_heads", 3},
		{"tiny", "num_key_value_heads", -2},
		{"tiny", "num_attention_heads", 0},
		{"tiny", "head_dim", 15},
		{"tiny", "head_dim", 1 << 20},
		{"tiny", "hidden_size", "64"},
		{"tiny", "hidden_size", 64.5},
		{"tiny", "vocab_size", 1 << 40},
		{"tiny", "intermediate_size", -1},
		{"tiny", "max_position_embeddings", nil},
		{"tiny", "rms_norm_eps", -1},
		{"tiny-mistral", "layer_types", []string{"full_attention", "sliding_attention"}},
		{"tiny-qwen3", "layer_types", []string{"full_attention", "linear_attention"}},
		{"tiny-qwen3", "layer_types", []string{"full_attention"}},
		{"tiny-qwen3", "rope_parameters", keys{"full_attention": keys{"rope_theta": 5}}},
		{"tiny-gemma2", "hidden_activation", "mish"},
		{"tiny-gemma2", "query_pre_attn_scalar", 0},
		{"tiny-gemma3", "use_bidirectional_attention", true},
		{"tiny-gemma3", "attn_logit_softcapping", 50},
		{"tiny-phi3", "partial_rotary_factor", 1.5},
		{"tiny-phi3", "original_max_position_embeddings", -4},
		{"tiny-gpt2", "scale_attn_by_inverse_layer_idx", true},
		{"tiny-gpt2", "add_cross_attention", true},
		{"tiny-gpt2", "pruned_heads", keys{"0": []int{1}}},
		{"tiny-gpt2", "activation_function", "quick_gelu"},
		{"tiny-gpt2", "n_head", -1},
		{"tiny-gpt2", "layer_norm_epsilon", nil},
		{"tiny-gpt-neo", "attention_types", []any{[]any{[]string{"global", "sparse"}, 1}}},
		{"tiny-gpt-neo", "attention_types", []any{[]any{[]string{"global"}, 1 << 50}}},
		{"tiny-gpt-neo", "attention_types", []any{"global"}},
		{"tiny-gpt-neo", "attention_layers", []string{"local"}},
	} {
		t.Run(c.model+" "+c.key, func(t *testing.T) {
			_, err := arch.Describe(config(t, c.model, keys{c.key: c.value}))
			requireRefusal(t, err, "config.json", c.key)
		})
	}
}

func TestAnUnknownFamilyIsToldTheKnownOnes(t *testing.T) {
	_, err := arch.Describe([]byte(`{"model_type": "gemma3"}`))
	requireRefusal(t, err, append(arch.Families(), `"gemma3"`)...)
}

func TestTooManyLayersAreRefused(t *testing.T) {
	_, err := arch.Describe(config(t, "tiny", keys{"num_hidden_layers": 1 << 30}))
	requireRefusal(t, err, "the limit is 1024")
}

func TestHarmlessValuesOfRefusedKeysPass(t *testing.T) {
	assert.Equal(t, describe(t, "tiny-gpt2", nil), describe(t, "tiny-gpt2", keys{
		"pruned_heads": keys{}, "add_cross_attention": false, "use_bidirectional_attention": nil, "is_causal": true,
	}))
}

// The sizes are those of transformers' default configs, counted on the meta device.
func TestAbsentKeysTakeTheDefaultsOfTransformers(t *testing.T) {
	sizes := map[string]int{
		"llama": 6_738_415_616, "mistral": 7_241_732_096, "qwen2": 12_049_846_272,
		"qwen3": 12_049_461_248, "gemma2": 2_614_341_888, "gemma3_text": 2_628_658_432,
		"phi3": 3_821_079_552, "gpt2": 124_439_808, "gpt_neo": 1_315_575_808,
	}
	require.ElementsMatch(t, arch.Families(), slices.Collect(maps.Keys(sizes)))
	for family, size := range sizes {
		a, err := arch.Describe([]byte(`{"model_type": "` + family + `"}`))
		require.NoError(t, err)
		assert.Equal(t, size, a.Size(), family)
	}
}

func TestGPTNeoAlternatesWhenAttentionTypesIsNull(t *testing.T) {
	a := describe(t, "tiny-gpt-neo", keys{"num_layers": 24, "attention_types": nil})
	for i, block := range a.Blocks {
		assert.Equal(t, i%2 == 1, block.Local, "block %d", i)
	}
}

func TestTheContextEndsWhereTheComputationWouldChange(t *testing.T) {
	assert.Equal(t, 96, describe(t, "tiny-phi3", nil).Context, "longrope takes other factors from there")
	assert.Equal(t, 64, describe(t, "tiny", keys{"sliding_window": 64}).Context, "generate() drops keys from there")
	assert.Equal(t, 96, describe(t, "tiny-qwen3", nil).Context, "a window that is switched off is no limit")
}

func FuzzDescribe(f *testing.F) {
	for _, name := range synthetic.Names() {
		file, err := synthetic.Config(name)
		require.NoError(f, err)
		f.Add(file)
	}
	f.Add([]byte(`null`))
	f.Fuzz(func(t *testing.T, file []byte) {
		a, err := arch.Describe(file)
		if err != nil {
			requireRefusal(t, err, "config.json")
			return
		}
		require.NotEmpty(t, a.Blocks)
		require.Positive(t, a.Context)
		require.Zero(t, a.Heads%a.KVHeads)
		for _, tensor := range slices.Concat(a.Head, a.Blocks[0].Tensors()) {
			require.Positive(t, slices.Min(tensor.Shape), tensor.Name)
		}
		for _, rotary := range []*arch.Rotary{a.Global.Rotary, a.Local.Rotary} {
			if a.Positions != nil {
				require.Nil(t, rotary)
				continue
			}
			require.LessOrEqual(t, 2*len(rotary.Frequencies), a.HeadSize)
			for _, value := range append([]float32{rotary.Gain}, rotary.Frequencies...) {
				require.True(t, value > 0 && value <= math.MaxFloat32, value)
			}
		}
	})
}
