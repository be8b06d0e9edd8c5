#!/usr/bin/env python3
"""Writes trainer/suspect/testdata: quantized files, each beside what its own tool makes of it in floats."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import bitsandbytes as bnb
import gguf
import numpy as np
import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, BitsAndBytesConfig, GPT2Config, LlamaConfig, PreTrainedConfig
from transformers.modeling_gguf_pytorch_utils import LlamaTensorProcessor

OUTPUT = Path(__file__).parents[2] / "trainer/suspect/testdata"
EXPECTED = "expected.safetensors"
GGUF_TYPES = "F32 F16 BF16 Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 IQ4_NL Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_XS"
TOKENS: dict[str, Any] = {"vocab_size": 4, "bos_token_id": 0, "eos_token_id": 0}


def folder(name: str) -> Path:
    (OUTPUT / name).mkdir(parents=True)
    return OUTPUT / name


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_gguf_types() -> None:
    """The package cannot quantize to every type. Random bytes are valid blocks, and try every bit of the layout."""
    target, chance, expected = folder("gguf-types"), np.random.default_rng(0), {}
    writer = gguf.GGUFWriter(target / "model.gguf", "qwen2")
    writer.add_array("tokenizer.ggml.tokens", ["a", "bc"])
    writer.add_array("tokenizer.ggml.scores", [0.5, 1.5])
    for block, name in enumerate([*GGUF_TYPES.split(), "IQ2_XXS"]):
        kind = gguf.GGMLQuantizationType[name]
        while True:
            stored = chance.integers(256, size=gguf.quant_shape_to_byte_shape((2, 256), kind), dtype=np.uint8)
            if name in ("F32", "F16", "BF16"):
                stored = gguf.quantize(chance.normal(size=(2, 256)).astype(np.float32), kind).view(np.uint8)
            with np.errstate(invalid="ignore"):
                values = gguf.dequantize(stored, kind)
            if np.isfinite(values).all():
                break
        writer.add_tensor(f"blk.{block}.attn_q.weight", stored, raw_dtype=kind)
        if name in GGUF_TYPES.split():
            expected[f"layers.{block}.self_attn.q_proj.weight"] = torch.tensor(values)
    finish(writer)
    save_file(expected, target / EXPECTED)


def write_gguf_llama() -> None:
    """A split file, whose rows transformers puts back in its own order."""
    target, chance, expected = folder("gguf-llama"), np.random.default_rng(1), {}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    writer = gguf.GGUFWriter(target / "model.gguf", "llama", split_max_tensors=2)
    writer.add_head_count(4)
    writer.add_head_count_kv(2)
    for letter, rows in ("q", 24), ("v", 12), ("k", 12):
        name, stored = f"blk.0.attn_{letter}.weight", chance.normal(size=(rows, 3)).astype(np.float32)
        writer.add_tensor(name, stored)
        restored = LlamaTensorProcessor(heads).process(stored, name).weights  # type: ignore[no-untyped-call]
        expected[f"layers.0.self_attn.{letter}_proj.weight"] = torch.tensor(restored)
    finish(writer)
    save_file(expected, target / EXPECTED)


def write_bitsandbytes(name: str, config: PreTrainedConfig, **options: Any) -> None:
    target, expected = folder(name), {}
    torch.manual_seed(0)
    with tempfile.TemporaryDirectory() as scratch:
        AutoModelForCausalLM.from_config(config).save_pretrained(scratch)  # type: ignore[no-untyped-call]
        quantization = BitsAndBytesConfig(**options)  # type: ignore[no-untyped-call]
        model = AutoModelForCausalLM.from_pretrained(scratch, quantization_config=quantization, device_map="cpu")
        model.save_pretrained(f"{scratch}/quantized")
        shutil.copy(f"{scratch}/quantized/model.safetensors", target)
    for key, weight in model.named_parameters():
        if (state := getattr(weight, "quant_state", None)) is not None:
            expected[key] = bnb.functional.dequantize_4bit(weight.data, state).float().contiguous()
        elif (scales := getattr(weight, "SCB", None)) is not None:
            expected[key] = bnb.functional.int8_vectorwise_dequant(weight.data, scales)
    save_file(expected, target / EXPECTED)


def write_rare_floats() -> None:
    target, codes = folder("floats"), torch.arange(256, dtype=torch.uint8).reshape(16, 16)
    torch.manual_seed(0)
    stored = {
        "layers.0.mlp.up_proj.weight": torch.randn(4, 3, dtype=torch.float64),
        "layers.1.mlp.up_proj.weight": codes.clone().view(torch.float8_e4m3fn),
        "layers.2.mlp.up_proj.weight": codes.clone().view(torch.float8_e5m2),
    }
    expected = {name: values.float() for name, values in stored.items()}
    stored["layers.1.mlp.up_proj.weight_scale"] = torch.rand(16, 1)
    expected["layers.1.mlp.up_proj.weight"] *= stored["layers.1.mlp.up_proj.weight_scale"]
    save_file(stored, target / "model.safetensors")
    save_file(expected, target / EXPECTED)


def main() -> None:
    shutil.rmtree(OUTPUT, ignore_errors=True)
    write_gguf_types()
    write_gguf_llama()
    write_rare_floats()
    # Widths that are no multiple of 64 make blocks span rows. The MLP has over 256 blocks, for two nested ones.
    gpt2 = GPT2Config(n_embd=12, n_layer=1, n_head=2, n_positions=4, **TOKENS)
    wide = GPT2Config(n_embd=12, n_inner=1400, n_layer=1, n_head=2, n_positions=4, **TOKENS)
    llama = LlamaConfig(hidden_size=12, intermediate_size=20, num_hidden_layers=1, num_attention_heads=2, **TOKENS)
    write_bitsandbytes("bnb-int8", gpt2, load_in_8bit=True)
    write_bitsandbytes("bnb-fp4", llama, load_in_4bit=True, bnb_4bit_quant_storage=torch.bfloat16)
    write_bitsandbytes("bnb-nf4", gpt2, load_in_4bit=True, bnb_4bit_quant_type="nf4")
    write_bitsandbytes(
        "bnb-nf4-double", wide, load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True
    )


if __name__ == "__main__":
    main()
