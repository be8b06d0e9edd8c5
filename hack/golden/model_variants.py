"""Keys to set in the config.json of a tiny model, whose weights stay as they are: (model, name, keys)."""

from typing import Any

Variants = list[tuple[str, str, dict[str, Any]]]

FULL, SLIDING = "full_attention", "sliding_attention"
LINEAR = {"rope_type": "linear", "factor": 3.0}
YARN = {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 24}
LONGROPE = {"short_factor": [1.0, 3.0, 5.0, 7.0], "long_factor": [9.0] * 4}
OF_GEMMA = {"query_pre_attn_scalar": 3, "attn_logit_softcapping": 1.0, "final_logit_softcapping": 2.0}
OF_LLAMA = {"head_dim": 8, "num_key_value_heads": 1, "hidden_act": "relu", "rms_norm_eps": 0.5, "rope_theta": 5.0}

# Each of these changes what transformers computes.
CHANGED: Variants = [
    ("tiny", "a large epsilon", {"rms_norm_eps": 0.1}),
    ("tiny", "relu", {"hidden_act": "relu"}),
    ("tiny", "gelu_fast", {"hidden_act": "gelu_fast"}),
    ("tiny", "theta in both places", {"rope_theta": 9.0, "rope_parameters": {"rope_theta": 99.0}}),
    ("tiny", "rope_scaling beside rope_parameters", {"rope_scaling": LINEAR, "rope_parameters": {"rope_theta": 99.0}}),
    ("tiny", "an empty rope_scaling", {"rope_scaling": {}, "rope_parameters": LINEAR}),
    ("tiny", "yarn with no factor", {"rope_scaling": YARN | {"factor": None}}),
    ("tiny", "yarn with its own ramp", {"rope_scaling": YARN | {"beta_fast": 2, "beta_slow": 0.1, "truncate": False}}),
    ("tiny", "yarn with mscale", {"rope_scaling": YARN | {"mscale": 3.0, "mscale_all_dim": 0.5}}),
    ("tiny", "yarn with attention_factor", {"rope_scaling": YARN | {"attention_factor": 0.7}}),
    ("tiny", "the original context in both places", {"rope_scaling": YARN, "original_max_position_embeddings": 90}),
    ("tiny-mistral", "no window", {"sliding_window": None}),
    ("tiny-mistral", "a window one longer", {"sliding_window": 9}),
    ("tiny-qwen2", "the window off", {"use_sliding_window": False}),
    ("tiny-qwen2", "layer_types", {"layer_types": [SLIDING, FULL]}),
    ("tiny-qwen3", "the window on", {"use_sliding_window": True, "max_window_layers": 0}),
    ("tiny-gemma2", "layer_types", {"layer_types": [FULL, SLIDING]}),
    ("tiny-gemma2", "no caps", {"attn_logit_softcapping": None, "final_logit_softcapping": None}),
    ("tiny-gemma2", "hidden_activation", {"hidden_activation": "silu"}),
    ("tiny-gemma3", "a logit cap", {"final_logit_softcapping": 5.0}),
    ("tiny-gemma3", "every layer sliding", {"sliding_window_pattern": 6}),
    ("tiny-gemma3", "type for rope_type", {"rope_scaling": {"type": "linear", "factor": 4.0}}),
    ("tiny-gemma3", "yarn", {"rope_scaling": YARN | {"truncate": False}, "original_max_position_embeddings": 90}),
    ("tiny-gemma3-nested", "rope_scaling beside rope_parameters", {"rope_scaling": LINEAR | {"factor": 8.0}}),
    ("tiny-phi3", "su", {"rope_scaling": LONGROPE | {"type": "su"}}),
    ("tiny-phi3", "yarn for longrope", {"rope_scaling": LONGROPE | {"type": "yarn", "factor": 9.0}}),
    ("tiny-phi3", "whole heads rotated", {"rope_scaling": None, "partial_rotary_factor": 1.0}),
    ("tiny-gpt2", "unscaled attention", {"scale_attn_weights": False}),
    ("tiny-gpt2", "relu and a large epsilon", {"activation_function": "relu", "layer_norm_epsilon": 0.1}),
    ("tiny-gpt2", "num_attention_heads over n_head", {"num_attention_heads": 2}),
    ("tiny-gpt-neo", "num_attention_heads over num_heads", {"num_attention_heads": 2}),
    ("tiny-gpt-neo", "a window one longer", {"window_size": 9}),
    ("tiny-gpt-neo", "two runs of attention_types", {"attention_types": [[["local"], 1], [["global"], 1]]}),
    ("tiny-gpt-neo", "attention_layers over attention_types", {"attention_layers": ["local", "local"]}),
]

# transformers passes over these, which mean something to another family or nothing at all.
IGNORED: Variants = [
    ("tiny", "Gemma's keys", OF_GEMMA | {"hidden_activation": "relu", "rope_local_base_freq": 5.0}),
    ("tiny", "a window", {"sliding_window": 64, "use_sliding_window": True, "max_window_layers": 0}),
    ("tiny", "keys in capitals", {"HEAD_DIM": 8, "Attention_Bias": True}),
    ("tiny", "keys for training", {"pretraining_tp": 2, "attention_dropout": 0.5}),
    ("tiny-mistral", "biases", {"attention_bias": True, "mlp_bias": True, "use_sliding_window": False}),
    ("tiny-qwen2", "biases", {"attention_bias": False, "mlp_bias": True}),
    ("tiny-gemma2", "others' keys", {"hidden_act": "relu", "sliding_window_pattern": 1, "rope_local_base_freq": 5.0}),
    ("tiny-phi3", "others' keys", OF_GEMMA | {"attention_bias": True, "layer_types": [FULL, FULL]}),
    ("tiny-gpt2", "Llama's keys", OF_LLAMA | {"intermediate_size": 8}),
    ("tiny-gpt-neo", "others' keys", OF_LLAMA | {"scale_attn_weights": True, "layer_types": [SLIDING, FULL]}),
]
