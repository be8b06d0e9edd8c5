#!/usr/bin/env python3
"""Writes trainer/weights/testdata: tiny models, and the int8 checkpoints that transformers makes of them."""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, BitsAndBytesConfig, GPT2Config, LlamaConfig, PreTrainedConfig

OUTPUT = Path(__file__).parents[2] / "trainer/weights/testdata"
TOKENS: dict[str, Any] = {"vocab_size": 16, "bos_token_id": 0, "eos_token_id": 0}


def write(name: str, config: PreTrainedConfig, stored: torch.dtype, named: str | None, shard_size: str) -> None:
    """`named` is the dtype in config.json, which need not be the one that the tensors are stored in."""
    source, int8 = OUTPUT / name / "source", OUTPUT / name / "int8"
    shutil.rmtree(OUTPUT / name, ignore_errors=True)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config, dtype=stored)  # type: ignore[no-untyped-call]
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.05)
    model.save_pretrained(source, max_shard_size=shard_size)
    keys = json.loads((source / "config.json").read_text())
    del keys["dtype"]
    (source / "config.json").write_text(json.dumps(keys | {"dtype": named} if named else keys, indent=2) + "\n")
    quantization = BitsAndBytesConfig(load_in_8bit=True)  # type: ignore[no-untyped-call]
    quantized = AutoModelForCausalLM.from_pretrained(source, quantization_config=quantization, device_map="cpu")
    quantized.save_pretrained(int8)


def main() -> None:
    gpt2 = GPT2Config(n_embd=12, n_layer=1, n_head=2, n_positions=8, **TOKENS)
    llama = LlamaConfig(hidden_size=12, intermediate_size=21, num_hidden_layers=1, num_attention_heads=2, **TOKENS)
    write("gpt2", gpt2, stored=torch.float32, named="bfloat16", shard_size="1GB")
    write("llama", llama, stored=torch.bfloat16, named=None, shard_size="2KB")


if __name__ == "__main__":
    main()
