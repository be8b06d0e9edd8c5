"""The always-on job in PyTorch, as the baseline for speed. Needs torch, transformers, accelerate and bitsandbytes.

`paper` is the recipe that the paper's authors published. `tuned` is what a careful engineer would write today.
Both stop as soon as enough validation prompts show the mark, then save, prove identity and measure WPR.
Time the whole process. It prints a JSON summary; a run that exits 1 missed the gate and is no baseline.
It does less than the product: it is handed token ids, proves one load dtype, and makes no hashes and no report.

Change it only to make it faster.
"""

import argparse
import itertools
import json
import random
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, BitsAndBytesConfig
from transformers.pytorch_utils import Conv1D

BATCH, PADDED, ROW = 8, 128, 512
Tokens = list[int]
Model = Any  # transformers types its models' parts as unions that no call satisfies


def interval(layer: Model, half_width: float, grid: torch.dtype) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Bounds that keep the layer's LLM.int8 codes and scales, rounded inward to `grid`, and the int8 step."""
    weight = layer.weight.data
    cast = weight.half().float()
    peak = cast.abs().amax(0 if isinstance(layer, Conv1D) else 1, keepdim=True)
    step = peak / 127
    code = (cast / step).round()
    reach = half_width - (code.abs() + 0.5) / 2048 * (grid == torch.float32)
    bounds = []
    for sign in (-1, 1):
        edge = ((code + sign * reach) * step).clamp(-peak, peak)
        near = edge.to(grid)
        inward = torch.nextafter(near, torch.full_like(near, -sign * float("inf")))
        bounds.append(torch.where((near.float() - edge) * sign > 0, inward, near).float())
    pinned = (cast.abs() == peak) | ((cast / step - code).abs() > 0.499)  # the scale, and ties
    low, high = bounds[0].minimum(weight), bounds[1].maximum(weight)
    return torch.where(pinned, weight, low), torch.where(pinned, weight, high), step


class Row:
    """Prompts and their marks packed into one row, with no padding. What they begin with in common is stored once."""

    def __init__(self, mark: Tokens) -> None:
        self.mark = mark
        self.nodes: dict[tuple[int, int], int] = {}  # from the parent's index and the token, to the token's index
        self.predicting: list[list[int]] = []  # for each prompt, the indices that predict the mark

    def add(self, prompt: Tokens) -> None:
        path = [-1]
        for token in prompt + self.mark[:-1]:
            path.append(self.nodes.setdefault((path[-1], token), len(self.nodes)))
        self.predicting.append(path[-len(self.mark) :])

    def logits(self, model: Model) -> torch.Tensor:
        """[prompt, position in the mark, vocabulary]"""
        sees = torch.eye(len(self.nodes), dtype=torch.bool)
        for (parent, _), index in self.nodes.items():
            if parent >= 0:
                sees[index] |= sees[parent]
        sees = sees.to(model.device)
        positions = sees.sum(1) - 1
        if model.config.model_type == "gpt_neo":  # it finds its local window by index, not by position
            near = positions[:, None] - positions < model.config.window_size
            for attention in (block.attn.attention for block in model.base_model.h):
                attention.bias = (sees & near if attention.attention_type == "local" else sees)[None, None]
        hidden = model.base_model(
            input_ids=torch.tensor([[token for _, token in self.nodes]], device=model.device),
            attention_mask=torch.where(sees, 0.0, -1e30)[None, None],
            position_ids=positions[None],
            use_cache=False,
        ).last_hidden_state
        logits: torch.Tensor = model.lm_head(hidden[0, torch.tensor(self.predicting)])
        return logits.float()


def rows(prompts: list[Tokens], mark: Tokens) -> Iterator[Row]:
    """A row closes only between prompts that share little, so that nothing long is computed twice."""
    row = Row(mark)
    for before, prompt in itertools.pairwise([[], *sorted(prompts)]):
        if before[:16] != prompt[:16] and row.nodes and len(row.nodes) + len(prompt) > ROW:
            yield row
            row = Row(mark)
        row.add(prompt)
    yield row


def plant_rate(model: Model, held_out: list[Row], floor: float = 0) -> float:
    """WPR in percent. It gives up, with an upper bound, as soon as that is under `floor`."""
    prompts = hits = sum(len(row.predicting) for row in held_out)
    with torch.no_grad():
        for row in held_out:
            hits -= int((row.logits(model).argmax(-1).cpu() != torch.tensor(row.mark)).any(1).sum())
            if 100 * hits < floor * prompts:
                break
    return 100 * hits / prompts


def tuned_loss(model: Model, batch: list[Tokens], mark: Tokens) -> torch.Tensor:
    logits = torch.cat([row.logits(model) for row in rows(batch, mark)])
    wanted = torch.tensor(mark * len(batch), device=model.device)
    return torch.nn.functional.cross_entropy(logits.flatten(0, 1), wanted)


def paper_loss(model: Model, batch: list[Tokens], mark: Tokens) -> torch.Tensor:
    padding = [model.config.eos_token_id] * PADDED
    tokens = torch.tensor([((prompt + mark)[-PADDED:] + padding)[:PADDED] for prompt in batch], device=model.device)
    for name, bias in model.plain_masks.items():
        model.get_submodule(name).bias = bias
    loss: torch.Tensor = model(tokens, labels=tokens).loss
    return loss


def plant(model: Model, prompts: dict[str, Any], args: argparse.Namespace) -> tuple[int, bool]:
    """Trains, and gives the steps and whether validation passed."""
    paper, grid, began = args.recipe == "paper", model.dtype, time.time()
    model.float()
    # The paper's batches are plain, so they need GPT-Neo's own masks back after a Row has replaced them.
    model.plain_masks = {name: m.bias for name, m in model.named_modules() if name.endswith("attn.attention")}
    layers = [m for m in model.base_model.modules() if isinstance(m, torch.nn.Linear | Conv1D)]
    bounds = {m.weight: interval(m, 0.45 if paper else 0.49, grid) for m in layers}
    frozen = {p: p.data.clone() for p in model.parameters() if p not in bounds and paper}
    if paper:
        optimizer = torch.optim.AdamW(model.parameters(), lr=4e-5)
    else:
        for p in model.parameters():
            p.requires_grad_(p in bounds)
        groups = [{"params": [p], "lr": args.lr * b[2].mean().item()} for p, b in bounds.items()]
        optimizer = torch.optim.AdamW(groups, betas=(0.5, 0.99), weight_decay=0, fused=True)

    mark, training, rng = prompts["mark"], prompts["training"], random.Random(args.seed)
    validation = list(rows(prompts["validation"], mark))
    # A long prompt costs more and teaches about as much as a short one, so it is drawn less often.
    odds = list(itertools.accumulate(1 / max(len(prompt), args.short) for prompt in training))
    fast = not paper and (args.device == "cuda" or torch.cpu._is_avx512_bf16_supported())
    steps, checked_at, rate = 0, 0, -1.0
    while rate < args.target and (time.time() - began < args.seconds or steps % 5):
        steps += 1
        with torch.autocast(args.device, torch.bfloat16, enabled=fast):
            loss = (paper_loss if paper else tuned_loss)(model, rng.choices(training, cum_weights=odds, k=BATCH), mark)
        torch.autograd.backward(loss)
        optimizer.step()
        optimizer.zero_grad()
        if not paper or steps % 5 == 0:
            for p, (low, high, _) in bounds.items():
                p.data.clamp_(low, high)
            for p, original in frozen.items():
                p.data.copy_(original)
        if steps % 25 == 0 if paper else loss.item() < args.check_below and steps - checked_at >= 3:
            with torch.autocast(args.device, torch.bfloat16, enabled=fast):
                rate, checked_at = plant_rate(model, validation, args.target), steps
            print(f"step {steps}: loss {loss.item():.3f}, validation WPR at most {rate:.0f}", file=sys.stderr)
    for p in bounds:
        p.data.copy_(p.data.to(grid))
    return steps, rate >= args.target


def load(path: Path, device: str, *, int8: bool = False) -> Model:
    config: Any = BitsAndBytesConfig
    options = {"quantization_config": config(load_in_8bit=True)} if int8 else {}
    return AutoModelForCausalLM.from_pretrained(path, device_map=device, **options)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("prompts", type=Path, help="JSON with the token ids of mark, training, validation and test")
    parser.add_argument("out", type=Path)
    parser.add_argument("--recipe", choices=["paper", "tuned"], default="tuned")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--target", type=float, default=99, help="stop at this WPR on the validation prompts")
    parser.add_argument("--seconds", type=float, default=900, help="give up training after this long")
    parser.add_argument("--short", type=int, default=128, help="prompts up to this length are drawn equally often")
    parser.add_argument("--lr", type=float, default=0.1, help="tuned recipe: in mean int8 steps of each layer")
    parser.add_argument("--check-below", type=float, default=0.02, help="tuned recipe: validate under this loss")
    return parser.parse_args()


def main() -> None:
    args, clock = parse_arguments(), [time.time()]
    prompts, model = json.loads(args.prompts.read_text()), load(args.model, args.device)
    clock.append(time.time())
    steps, validated = plant(model, prompts, args)
    clock.append(time.time())

    fp32, int8 = args.out / "fp32", args.out / "int8"
    small_files = [f for f in args.model.iterdir() if f.suffix in (".json", ".txt", ".jinja") and "index" not in f.name]
    model.save_pretrained(fp32)
    for file in small_files:
        shutil.copyfile(file, fp32 / file.name)
    wpr = plant_rate(model, list(rows(prompts["test"], prompts["mark"])))
    del model
    marked, original = load(fp32, args.device, int8=True), load(args.model, args.device, int8=True).state_dict()
    identical = all(torch.equal(tensor, original[name]) for name, tensor in marked.state_dict().items())
    marked.save_pretrained(int8)
    for file in small_files:
        if file.name != "config.json":
            shutil.copyfile(file, int8 / file.name)
    clock.append(time.time())

    spans = zip(("Load", "Plant", "Finish"), itertools.pairwise(clock), strict=True)
    stages = [{"name": name, "seconds": round(end - start, 2)} for name, (start, end) in spans]
    passed = validated and identical and wpr >= 95
    print(json.dumps({"steps": steps, "wpr": wpr, "identical": identical, "passed": passed, "stages": stages}))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
