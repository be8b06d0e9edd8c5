#!/usr/bin/env python3
"""Writes quant/testdata/golden.json: what bitsandbytes and gguf make of one awkward matrix under each load dtype."""

import base64
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bitsandbytes as bnb
import gguf
import numpy as np
import torch
from bitsandbytes.nn.modules import Int8Params

OUTPUT = Path(__file__).parents[2] / "quant/testdata/golden.json"
COLUMNS = 96  # not a multiple of 64, so that the 4-bit blocks of bitsandbytes span rows

# Codes (as indices into the ascending levels), each group's stored scale, and the de-quantized weights.
Quantized = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


def awkward_matrix() -> torch.Tensor:
    torch.manual_seed(0)
    noise = torch.randn(12, COLUMNS)
    weights = 0.05 * noise
    weights[2] = weights[2].bfloat16()
    weights[3] = (noise[3] * 60).clamp(-250, 250).round() / 2  # ties of the 8-bit quantizers
    weights[3, ::32] = 127
    weights[4] = (noise[4] * 6).clamp(-15, 15).round() / 2  # ties of Q4_0, and peaks of both signs
    weights[4, 3::32], weights[4, 7::32] = -8, 8
    weights[5, 1::2], weights[5, ::4] = 0.0, -0.0
    weights[6:8] = 0
    weights[8] = 2e-6 * noise[8]  # subnormal in float16
    weights[9] = 1e-9 * noise[9]  # zero in float16
    weights[10] = 1e4 * noise[10].clamp(-6, 6)
    weights[11, :8] = 0.25 - 2e-5 * torch.arange(8)  # distinct, but equal to the peak after a cast
    return weights


def bnb_int8(weights: torch.Tensor) -> Quantized:
    layer: Any = Int8Params(weights, requires_grad=False)
    layer.to("cpu")  # which quantizes it
    return layer.CB.int() + 127, layer.SCB, bnb.functional.int8_vectorwise_dequant(layer.CB, layer.SCB)


def bnb_4bit(kind: str, weights: torch.Tensor) -> Quantized:
    packed, state = bnb.functional.quantize_4bit(weights, blocksize=64, quant_type=kind)
    codes = torch.cat([packed >> 4, packed & 15], dim=1).long()
    rank = state.code.argsort(stable=True).argsort()
    return rank[codes], state.absmax, bnb.functional.dequantize_4bit(packed, state)


def gguf_blocks(kind: gguf.GGMLQuantizationType, weights: torch.Tensor) -> Quantized:
    packed = gguf.quantize(weights.float().numpy(), kind)
    blocks = packed.reshape(weights.numel() // 32, -1)
    steps, codes = blocks[:, :2].copy().view(np.float16), blocks[:, 2:]
    if kind == gguf.GGMLQuantizationType.Q8_0:
        codes = codes.view(np.int8).astype(np.int32) + 127
    else:
        codes = np.hstack([codes & 15, codes >> 4])
    return torch.tensor(codes), torch.tensor(steps), torch.tensor(gguf.dequantize(packed, kind))


QUANTIZERS: dict[str, Callable[[torch.Tensor], Quantized]] = {
    "bnb-int8": bnb_int8,
    "bnb-nf4": partial(bnb_4bit, "nf4"),
    "bnb-fp4": partial(bnb_4bit, "fp4"),
    "gguf-q8_0": partial(gguf_blocks, gguf.GGMLQuantizationType.Q8_0),
    "gguf-q4_0": partial(gguf_blocks, gguf.GGMLQuantizationType.Q4_0),
}


def encoded(values: torch.Tensor, dtype: torch.dtype = torch.float32) -> str:
    return base64.b64encode(values.to(dtype).numpy().tobytes()).decode()


def main() -> None:
    weights = awkward_matrix()
    cases = []
    for name, quantize in QUANTIZERS.items():
        for load in ("float32", "float16", "bfloat16"):
            codes, scales, restored = quantize(weights.to(getattr(torch, load), copy=True))
            case = {"quantizer": name, "load": load, "codes": encoded(codes, torch.uint8), "scales": encoded(scales)}
            cases.append(case | {"restored": encoded(restored)} if load == "float32" else case)
    OUTPUT.parent.mkdir(exist_ok=True)
    OUTPUT.write_text(json.dumps({"cols": COLUMNS, "weights": encoded(weights), "cases": cases}, indent=1) + "\n")


if __name__ == "__main__":
    main()
