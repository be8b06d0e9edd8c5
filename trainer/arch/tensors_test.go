package arch_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/weights"
)

const embedding, head = "model.embed_tokens.weight", "lm_head.weight"

// shapes are a folder's tensors, by name.
type shapes map[string][]int

// saved lists what transformers saves for a config.
func saved(t *testing.T, config []byte) shapes {
	t.Helper()
	a, err := arch.Describe(config)
	require.NoError(t, err)
	all := shapes{}
	for _, tensor := range a.Tensors() {
		all[tensor.Name] = tensor.StoredShape()
	}
	return all
}

func read(t *testing.T, config []byte, tensors shapes) (*arch.Architecture, error) {
	t.Helper()
	zeros := func(_ int, dst []float32) { clear(dst) }
	var list []weights.Generated
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		list = append(list, weights.Generated{Name: name, Shape: tensors[name], Fill: zeros})
	}
	dir := t.TempDir()
	_, err := weights.Generate(t.Context(), dir, map[string][]byte{"config.json": config}, list)
	require.NoError(t, err)
	folder, err := weights.Open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, folder.Close()) })
	return arch.Read(folder)
}

func TestTiedAndUntiedHeads(t *testing.T) {
	for name, c := range map[string]struct {
		tied                     bool
		absent                   []string
		embedding, head, refusal string
	}{
		"tied, with the embedding alone":   {tied: true, absent: []string{head}, embedding: embedding, head: embedding},
		"tied, with the head alone":        {tied: true, absent: []string{embedding}, embedding: head, head: head},
		"tied, beside a head of its own":   {tied: true, embedding: embedding, head: head},
		"tied, with neither":               {tied: true, absent: []string{embedding, head}, refusal: embedding},
		"untied":                           {embedding: embedding, head: head},
		"untied, with the embedding alone": {absent: []string{head}, refusal: head},
		"untied, with the head alone":      {absent: []string{embedding}, refusal: embedding},
	} {
		t.Run(name, func(t *testing.T) {
			tensors := saved(t, config(t, "tiny", keys{"tie_word_embeddings": false}))
			for _, name := range c.absent {
				delete(tensors, name)
			}
			a, err := read(t, config(t, "tiny", keys{"tie_word_embeddings": c.tied}), tensors)
			if c.refusal != "" {
				requireRefusal(t, err, "no tensor "+c.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.embedding, a.Embedding.Name)
			assert.Equal(t, c.head, a.Head[0].Name)
			assert.Len(t, a.Tensors(), len(tensors), "each tensor is listed once")
		})
	}
}

func withoutPrefix(tensors shapes) shapes {
	bare := shapes{}
	for name, shape := range tensors {
		bare[strings.TrimPrefix(name, "transformer.")] = shape
	}
	return bare
}

func TestTheFirstGPT2HasNoPrefixAndKeepsItsMasks(t *testing.T) {
	gpt2 := config(t, "tiny-gpt2", nil)
	tensors := withoutPrefix(saved(t, gpt2))
	tensors["h.0.attn.bias"], tensors["h.0.attn.masked_bias"] = []int{1, 1, 96, 96}, []int{1}
	a, err := read(t, gpt2, tensors)
	require.NoError(t, err)
	assert.Equal(t, "wte.weight", a.Head[0].Name)
	assert.Equal(t, "wpe.weight", a.Positions.Name)
	assert.Contains(t, a.Linears(), weights.Linear{Name: "h.1.attn.c_attn.weight", Transposed: true})
}

func TestASecondSetOfBlocksIsRefused(t *testing.T) {
	gpt2 := config(t, "tiny-gpt2", nil)
	tensors := saved(t, gpt2)
	maps.Copy(tensors, withoutPrefix(tensors))
	_, err := read(t, gpt2, tensors)
	requireRefusal(t, err, "transformer.h.0.", "has no place")
}

func TestTensorsThatDisagreeWithTheConfig(t *testing.T) {
	for _, c := range []struct {
		model, tensor string
		shape         []int  // nil removes it
		refusal       string // empty if it does no harm
	}{
		{"tiny", "model.layers.0.self_attn.rotary_emb.inv_freq", []int{8}, ""},
		{"tiny", "score.weight", []int{2, 64}, ""},
		{"tiny-gpt-neo", "transformer.h.1.attn.attention.bias", []int{1, 1, 96, 96}, ""},
		{"tiny", "model.layers.0.self_attn.q_proj.bias", []int{64}, "has no place"},
		{"tiny", "model.layers.1.self_attn.q_norm.weight", []int{16}, "has no place"},
		{"tiny", "model.layers.3.mlp.up_proj.weight", []int{128, 64}, "has no place"},
		{"tiny", "model.layers.0.mlp.up_proj.lora_A.weight", []int{4, 64}, "has no place"},
		{"tiny", "model.layers.2.mlp.down_proj.weight", nil, "no tensor"},
		{"tiny-qwen2", "model.layers.0.self_attn.k_proj.bias", nil, "no tensor"},
		{"tiny", "model.layers.0.self_attn.k_proj.weight", []int{64, 64}, "shape [64 64], but config.json calls for [32 64]"},
		{"tiny", embedding, []int{273, 64}, "calls for [272 64]"},
		{"tiny", "model.norm.weight", []int{1, 64}, "calls for [64]"},
		{"tiny-gpt2", "transformer.h.0.mlp.c_fc.weight", []int{256, 64}, "calls for [64 256]"},
		{"tiny-gpt2", "transformer.wpe.weight", []int{95, 64}, "calls for [96 64]"},
	} {
		t.Run(c.tensor, func(t *testing.T) {
			file := config(t, c.model, nil)
			tensors := saved(t, file)
			if tensors[c.tensor] = c.shape; c.shape == nil {
				delete(tensors, c.tensor)
			}
			_, err := read(t, file, tensors)
			if c.refusal == "" {
				require.NoError(t, err)
			} else {
				requireRefusal(t, err, c.tensor, c.refusal)
			}
		})
	}
}
