"""Spares PyTorch's bfloat16 products on an x86 processor with no instruction for them, where they take minutes."""

import platform
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


class Widened(TorchFunctionMode):
    """The same arithmetic through the float32 kernel: bfloat16 in, sums in float32, and bfloat16 out."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (torch.nn.functional.linear, torch.addmm) and args[0].dtype == torch.bfloat16:
            return func(*(None if x is None else x.float() for x in args), **kwargs or {}).bfloat16()
        return func(*args, **kwargs or {})


def where_needed() -> AbstractContextManager[Any]:
    is_slow = platform.machine() == "x86_64" and not torch.cpu._is_avx512_bf16_supported()
    return Widened() if is_slow else nullcontext()
