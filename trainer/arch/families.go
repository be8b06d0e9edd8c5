package arch

import "maps"

// family is what sets one model_type apart. Names, defaults and rules are those of transformers.
type family struct {
	*layout
	modules map[Role]string // the tensors of a block, less ".weight"

	defaults string            // config.json's keys when absent
	aliases  map[string]string // the family's own names for the common keys
	synonyms []string          // common keys that it knows too, and that win over their aliases
	ignored  []string          // common keys that it has under no name
	fixed    map[string]any    // keys that would change the computation at any other value

	biased func(c *config) []Role
	local  func(c *config, layer int) bool // nil when no layer has a window
	adjust func(c *config, a *Architecture)
}

// layout names the tensors outside the blocks.
type layout struct {
	prefix, blocks, embedding, positions, finalNorm string
	transposed                                      bool // linears are stored [in, out]
}

var (
	llamaLayout = &layout{prefix: "model.", blocks: "layers.", embedding: "embed_tokens", finalNorm: "norm"}
	neoLayout   = &layout{prefix: "transformer.", blocks: "h.", embedding: "wte", positions: "wpe", finalNorm: "ln_f"}
	gpt2Layout  = &layout{
		prefix: "transformer.", blocks: "h.", embedding: "wte", positions: "wpe", finalNorm: "ln_f", transposed: true,
	}

	llamaModules = map[Role]string{
		AttentionNorm: "input_layernorm", MLPNorm: "post_attention_layernorm",
		Query: "self_attn.q_proj", Key: "self_attn.k_proj", Value: "self_attn.v_proj", Output: "self_attn.o_proj",
		Gate: "mlp.gate_proj", Up: "mlp.up_proj", Down: "mlp.down_proj",
	}
	headNorms  = map[Role]string{QueryNorm: "self_attn.q_norm", KeyNorm: "self_attn.k_norm"}
	gemmaNorms = map[Role]string{
		PostAttentionNorm: "post_attention_layernorm",
		MLPNorm:           "pre_feedforward_layernorm", PostMLPNorm: "post_feedforward_layernorm",
	}
	gemmaAliases = map[string]string{"hidden_act": "hidden_activation"}
	gptIgnored   = []string{"head_dim", "num_key_value_heads"}
)

const (
	qwenDefaults = `"vocab_size": 151936, "hidden_size": 4096, "intermediate_size": 22016, "num_hidden_layers": 32,
		"num_attention_heads": 32, "num_key_value_heads": 32, "hidden_act": "silu", "max_position_embeddings": 32768,
		"rms_norm_eps": 1e-6, "rope_theta": 1e4, "sliding_window": 4096, "max_window_layers": 28`
	gemmaDefaults = `"hidden_size": 2304, "intermediate_size": 9216, "num_hidden_layers": 26, "num_attention_heads": 8,
		"num_key_value_heads": 4, "head_dim": 256, "hidden_activation": "gelu_pytorch_tanh", "rms_norm_eps": 1e-6,
		"tie_word_embeddings": true, "query_pre_attn_scalar": 256, "sliding_window": 4096`
)

var families = map[string]family{
	"llama": {
		layout: llamaLayout, modules: llamaModules,
		defaults: `"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008, "num_hidden_layers": 32,
			"num_attention_heads": 32, "hidden_act": "silu", "max_position_embeddings": 2048, "rms_norm_eps": 1e-6,
			"rope_theta": 1e4`,
		biased: func(c *config) []Role { return append(attentionBias(c), when(c.MLPBias, Gate, Up, Down)...) },
	},
	"mistral": {
		layout: llamaLayout, modules: llamaModules,
		defaults: `"vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32,
			"num_attention_heads": 32, "num_key_value_heads": 8, "hidden_act": "silu", "rms_norm_eps": 1e-6,
			"max_position_embeddings": 131072, "rope_theta": 1e4, "sliding_window": 4096`,
		fixed: map[string]any{"layer_types": nil},
		local: everyLayer,
	},
	"qwen2": {
		layout: llamaLayout, modules: llamaModules, defaults: qwenDefaults,
		biased: func(*config) []Role { return []Role{Query, Key, Value} },
		local:  qwenLocal,
	},
	"qwen3": {
		layout: llamaLayout, modules: merged(llamaModules, headNorms), defaults: qwenDefaults + `, "head_dim": 128`,
		biased: attentionBias, local: qwenLocal,
	},
	"gemma2": {
		layout: llamaLayout, modules: merged(llamaModules, gemmaNorms), aliases: gemmaAliases,
		defaults: gemmaDefaults + `, "vocab_size": 256000, "max_position_embeddings": 8192, "rope_theta": 1e4,
			"final_logit_softcapping": 30, "attn_logit_softcapping": 50`,
		biased: attentionBias, adjust: adjustGemma,
		local: func(c *config, layer int) bool { return c.slides(layer, layer%2 == 0) },
	},
	"gemma3_text": {
		layout: llamaLayout, modules: merged(llamaModules, gemmaNorms, headNorms), aliases: gemmaAliases,
		defaults: gemmaDefaults + `, "vocab_size": 262208, "max_position_embeddings": 131072, "rope_theta": 1e6,
			"rope_local_base_freq": 1e4, "sliding_window_pattern": 6`,
		// Runtimes disagree on whether Gemma 3 applies this cap, and no released model sets it.
		fixed:  map[string]any{"attn_logit_softcapping": nil},
		biased: attentionBias, adjust: adjustGemma,
		local: func(c *config, layer int) bool {
			return c.slides(layer, (layer+1)%max(c.WindowPattern, 1) != 0)
		},
	},
	"phi3": {
		layout: llamaLayout,
		modules: map[Role]string{
			AttentionNorm: "input_layernorm", QKV: "self_attn.qkv_proj", Output: "self_attn.o_proj",
			MLPNorm: "post_attention_layernorm", GateUp: "mlp.gate_up_proj", Down: "mlp.down_proj",
		},
		defaults: `"vocab_size": 32064, "hidden_size": 3072, "intermediate_size": 8192, "num_hidden_layers": 32,
			"num_attention_heads": 32, "hidden_act": "silu", "max_position_embeddings": 4096, "rms_norm_eps": 1e-5,
			"original_max_position_embeddings": 4096, "rope_theta": 1e4`,
		local: everyLayer,
	},
	"gpt2": {
		layout: gpt2Layout,
		modules: map[Role]string{
			AttentionNorm: "ln_1", QKV: "attn.c_attn", Output: "attn.c_proj",
			MLPNorm: "ln_2", Up: "mlp.c_fc", Down: "mlp.c_proj",
		},
		defaults: `"vocab_size": 50257, "n_positions": 1024, "n_embd": 768, "n_layer": 12, "n_head": 12,
			"activation_function": "gelu_new", "layer_norm_epsilon": 1e-5, "scale_attn_weights": true,
			"tie_word_embeddings": true`,
		aliases: map[string]string{
			"hidden_size": "n_embd", "intermediate_size": "n_inner", "num_hidden_layers": "n_layer",
			"num_attention_heads": "n_head", "max_position_embeddings": "n_positions",
			"hidden_act": "activation_function", "rms_norm_eps": "layer_norm_epsilon",
		},
		synonyms: []string{"hidden_size", "num_hidden_layers", "num_attention_heads", "max_position_embeddings"},
		ignored:  gptIgnored,
		fixed:    map[string]any{"scale_attn_by_inverse_layer_idx": false, "add_cross_attention": false},
		biased:   func(*config) []Role { return []Role{AttentionNorm, QKV, Output, MLPNorm, Up, Down, FinalNorm} },
		adjust: func(c *config, a *Architecture) {
			a.LayerNorm = true
			if !c.ScaleAttention {
				a.AttentionScale = 1
			}
		},
	},
	"gpt_neo": {
		layout: neoLayout,
		modules: map[Role]string{
			AttentionNorm: "ln_1", Query: "attn.attention.q_proj", Key: "attn.attention.k_proj",
			Value: "attn.attention.v_proj", Output: "attn.attention.out_proj",
			MLPNorm: "ln_2", Up: "mlp.c_fc", Down: "mlp.c_proj",
		},
		defaults: `"vocab_size": 50257, "max_position_embeddings": 2048, "hidden_size": 2048, "num_layers": 24,
			"num_heads": 16, "window_size": 256, "activation_function": "gelu_new", "layer_norm_epsilon": 1e-5,
			"tie_word_embeddings": true`,
		aliases: map[string]string{
			"num_hidden_layers": "num_layers", "num_attention_heads": "num_heads", "sliding_window": "window_size",
			"hidden_act": "activation_function", "rms_norm_eps": "layer_norm_epsilon",
		},
		synonyms: []string{"num_hidden_layers", "num_attention_heads"}, ignored: gptIgnored,
		biased: func(*config) []Role { return []Role{AttentionNorm, Output, MLPNorm, Up, Down, FinalNorm} },
		local:  func(c *config, layer int) bool { return c.slides(layer, false) },
		adjust: func(_ *config, a *Architecture) { a.LayerNorm, a.AttentionScale = true, 1 },
	},
}

// fixedEverywhere applies to all families.
var fixedEverywhere = map[string]any{
	"is_causal": true, "use_bidirectional_attention": false, "pruned_heads": map[string]any{},
	"per_layer_config": nil, "attention_chunk_size": nil,
}

func attentionBias(c *config) []Role { return when(c.AttentionBias, Query, Key, Value, Output) }

func everyLayer(*config, int) bool { return true }

func qwenLocal(c *config, layer int) bool {
	return c.UseWindow && c.slides(layer, layer >= c.FullLayers)
}

func when(condition bool, roles ...Role) []Role {
	if condition {
		return roles
	}
	return nil
}

func merged(tables ...map[Role]string) map[Role]string {
	all := map[Role]string{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}
