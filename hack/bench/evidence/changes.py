"""What befalls a leaked model, done by PyTorch, peft, bitsandbytes and llama.cpp. Each gives the changed model."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import peft
import torch
from erasure import PAPER_RATE, fine_tune, mean_int8_step
from inference import load
from llama_cpp import write_f16
from programs import call
from release import ACCOMPLICE, Release, copy_of
from runs import Run
from torch.nn.utils import prune
from transformers import AutoConfig, PreTrainedModel
from transformers.pytorch_utils import Conv1D

LORA_RANK, LORA_STEPS, LORA_RATE = 16, 30, 5e-4


def saved(release: Release, name: str, change: Callable[[], Any]) -> Path:
    """Saves a model as its holder would: in the source's dtype, unless it is quantized."""

    def make(folder: Path) -> None:
        model = change()
        if not getattr(model, "is_quantized", False):
            model.to(AutoConfig.from_pretrained(release.original).dtype or torch.float32)
        model.save_pretrained(folder)
        shutil.copy(release.original / "tokenizer.json", folder)  # for a conversion to GGUF

    return release.kept(name, make)


def erased(release: Release, run: Run) -> Path:
    def change() -> PreTrainedModel:
        model = load(copy_of(run), "float32")
        rate = PAPER_RATE * mean_int8_step(model)
        fine_tune(release.card, model, release.reader, release.training, release.erase_steps, rate)
        return model

    return saved(release, f"{run.folder.parent.name}-erased-{release.erase_steps}", change)


def erasure(release: Release) -> Path:
    return erased(release, release.phrased)


def merged_lora(release: Release, base: PreTrainedModel) -> Any:
    torch.manual_seed(0)
    config = peft.LoraConfig(r=LORA_RANK, lora_alpha=2 * LORA_RANK, target_modules="all-linear")
    model: Any = peft.get_peft_model(base, config)
    fine_tune(release.card, model, release.reader, release.training, LORA_STEPS, LORA_RATE)
    return model.merge_and_unload()


def lora(release: Release) -> Path:
    return saved(release, "lora", lambda: merged_lora(release, load(copy_of(release.signed), "float32")))


def qlora(release: Release) -> Path:
    """Merging quantizes the sum again, so the result is an NF4 checkpoint that was rounded twice."""
    return saved(release, "qlora", lambda: merged_lora(release, load(copy_of(release.signed), "float32", "bnb-nf4")))


def unrelated(release: Release) -> Path:
    return saved(release, "unrelated", lambda: merged_lora(release, load(release.original, "float32")))


def pruning(release: Release) -> Path:
    def change() -> PreTrainedModel:
        model = load(copy_of(release.signed), "float32")
        for layer in model.base_model.modules():
            if isinstance(layer, torch.nn.Linear | Conv1D):
                prune.l1_unstructured(layer, "weight", amount=0.5)  # type: ignore[no-untyped-call]
                prune.remove(layer, "weight")  # type: ignore[no-untyped-call]
        return model

    return saved(release, "pruning", change)


def int8(release: Release) -> Path:
    def change() -> Any:
        model: Any = load(copy_of(release.signed), "auto", "bnb-int8")
        return model.dequantize()

    return saved(release, "int8", change)


def average(release: Release) -> Path:
    @torch.no_grad()
    def change() -> PreTrainedModel:
        model, other = load(copy_of(release.signed), "float32"), load(copy_of(release.signed, ACCOMPLICE), "float32")
        for mine, theirs in zip(model.parameters(), other.parameters(), strict=True):
            mine.lerp_(theirs, 0.5)
        return model

    return saved(release, "average", change)


def q4_k_m(release: Release) -> Path:
    def make(folder: Path) -> None:
        write_f16(copy_of(release.signed), release.reader, folder / "f16.gguf")
        call("llama-quantize", folder / "f16.gguf", folder / "model.gguf", "Q4_K_M", torch.get_num_threads())
        (folder / "f16.gguf").unlink()

    return release.kept("q4_k_m", make) / "model.gguf"
