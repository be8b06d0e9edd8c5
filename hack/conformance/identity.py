"""The first promise, judged by bitsandbytes: a preserved quantizer makes the same model of both."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from inference import load
from runs import Run
from safetensors.torch import load_file, save_file
from scorecard import Scorecard
from transformers import PreTrainedModel

LOAD_DTYPES = ["auto", "float32", "float16", "bfloat16"]


def differing_values(one: PreTrainedModel, other: PreTrainedModel) -> int:
    """Counts codes, scales and unquantized weights. A tensor that the other model lacks, or has in another form,
    differs throughout."""
    a, b = one.state_dict(), other.state_dict()
    count = 0
    for name in a.keys() | b.keys():
        if name in a and name in b and (a[name].shape, a[name].dtype) == (b[name].shape, b[name].dtype):
            count += int(a[name].ne(b[name]).sum())
        else:
            count += (a[name] if name in a else b[name]).numel()
    return count


def check_equal(card: Scorecard, name: str, one: PreTrainedModel, other: PreTrainedModel) -> None:
    count = differing_values(one, other)
    card.check(name, count == 0, f"{count} differing values")


def check_identity(card: Scorecard, run: Run, quantizers: Sequence[str], scratch: Path) -> None:
    for quantizer in quantizers:
        for dtype in LOAD_DTYPES:
            original, marked = (load(folder, dtype, quantizer) for folder in (run.original, run.fp32))
            check_equal(card, f"{quantizer} of original and marked, loaded as {dtype}", original, marked)

    original = load(run.original, "auto", "bnb-int8")
    check_equal(card, "int8/ and bnb-int8 of the original", original, load(run.int8, "auto"))
    count = differing_values(original, load(with_one_weight_moved(run.fp32, scratch / "control"), "auto", "bnb-int8"))
    card.check("control: one weight out of its interval is seen", count == 1, f"{count} differing values")


def with_one_weight_moved(source: Path, copy: Path) -> Path:
    """Moves the weight nearest to zero of one layer by that layer's largest int8 step."""
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("*.safetensors"))
    first, *others = sorted(source.glob("*.safetensors"))
    for shard in others:
        (copy / shard.name).symlink_to(shard)
    tensors = load_file(first)
    name = min(name for name, tensor in tensors.items() if ".mlp." in name and tensor.dim() == 2)
    weights = tensors[name].view(-1)
    weights[weights.abs().argmin()] += weights.abs().max() / 127
    save_file(tensors, copy / first.name, metadata={"format": "pt"})
    return copy
