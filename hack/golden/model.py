"""Writes trainer/model/testdata/golden.json: what transformers and autograd make of the tiny generated models.

Run it again after a change to test/synthetic, whose weights the file does not hold.
"""

import json
import random
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from model_variants import CHANGED, IGNORED
from transformers import AutoModelForCausalLM

ROOT = Path(__file__).parents[2]
OUTPUT = ROOT / "trainer/model/testdata/golden.json"

TOKENS = random.Random(0).choices(range(256), k=48)  # six times the sliding window
PROMPT_LENGTHS = [5, 40, 1, 19, 7]
NEW_TOKENS = 12
PROJECTIONS = 3
VISIBLE = 0.01  # a change in a log-probability that is far above the Go tests' tolerance


def load(folder: Path) -> Any:
    loaded: Any = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
    )
    model, info = loaded
    if any(info.values()):
        raise SystemExit(f"{folder.name} is not what transformers expects: {info}")
    return model


def rounded(values: torch.Tensor) -> list[float]:
    return [float(f"{value:.7g}") for value in values.tolist()]


def log_probabilities(model: Any) -> torch.Tensor:
    tokens = torch.tensor(TOKENS)
    logits = model(tokens[None, :-1], use_cache=False).logits[0]
    return -torch.nn.functional.cross_entropy(logits, tokens[1:], reduction="none")


def continuation(model: Any, prompt: list[int]) -> list[int]:
    tokens = model.generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=NEW_TOKENS, eos_token_id=None)
    return list(tokens[0, len(prompt) :].tolist())


def gradients(model: Any) -> dict[str, list[float]]:
    """For each linear layer as [out, in], the gradient's norm and then its projections on sin(k * index**2)."""
    weights = 1.0 + torch.arange(len(TOKENS) - 1) % 3

    def emphasize(_: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
        """Mirrors `emphasizeGraph` of trainer/model/loss.go."""
        size = inputs[0].detach().norm(dim=-1, keepdim=True)
        usual = (size.flatten().log() @ weights / weights.sum()).exp()
        inputs[0].register_hook(lambda grad: grad * (size / usual).clamp(min=1))  # type: ignore[no-untyped-call]

    decoder = model.base_model
    with (decoder.norm if hasattr(decoder, "norm") else decoder.ln_f).register_forward_pre_hook(emphasize):
        (-log_probabilities(model) @ weights).backward()  # type: ignore[no-untyped-call]

    found = {}
    for name, layer in model.named_modules():
        is_conv1d = isinstance(layer, transformers.pytorch_utils.Conv1D)
        if name != "lm_head" and (is_conv1d or isinstance(layer, torch.nn.Linear)):
            gradient = (layer.weight.grad.T if is_conv1d else layer.weight.grad).flatten().double()
            squares = torch.arange(len(gradient)).double() ** 2
            projections = [gradient @ (k * squares).sin() for k in range(1, PROJECTIONS + 1)]
            found[f"{name}.weight"] = rounded(torch.stack([gradient.norm(), *projections]))
    return found


def describe_model(folder: Path) -> dict[str, Any]:
    model = load(folder)
    prompts = [TOKENS[-length:] for length in PROMPT_LENGTHS]
    return {
        "model": folder.name,
        "logProbabilities": rounded(log_probabilities(model)),
        "prompts": prompts,
        "continuations": [continuation(model, prompt) for prompt in prompts],
        "gradients": gradients(model),
    }


def describe_variant(base: Path, name: str, keys: dict[str, Any], ignored: bool) -> dict[str, Any]:
    folder = shutil.copytree(base, base.with_name(f"{base.name} with {name}"))
    (folder / "config.json").write_text(json.dumps(json.loads((base / "config.json").read_text()) | keys))
    scores = log_probabilities(load(folder))
    change = (scores - log_probabilities(load(base))).abs().max().item()
    if change != 0 if ignored else change < VISIBLE:
        raise SystemExit(f"{folder.name} changes a log-probability by {change}: it is in the wrong table")
    return {"model": base.name, "name": name, "keys": keys, "logProbabilities": rounded(scores)}


def one_a_line(cases: list[dict[str, Any]]) -> str:
    return "[\n" + ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases) + "\n]"


def main() -> None:
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    names = sorted(path.stem for path in (ROOT / "test/synthetic/configs").glob("tiny*.json"))
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        subprocess.run(["go", "build", "-o", scratch / "genmodel", "./hack/genmodel"], cwd=ROOT, check=True)
        for name in names:
            subprocess.run([scratch / "genmodel", "-size", name, "-out", scratch / name], check=True)
        models = [describe_model(scratch / name) for name in names]
        variants = [
            describe_variant(scratch / model, name, keys, ignored=table is IGNORED)
            for table in (CHANGED, IGNORED)
            for model, name, keys in table
        ]
    OUTPUT.parent.mkdir(exist_ok=True)
    OUTPUT.write_text(f'{{"tokens": {TOKENS},\n"models": {one_a_line(models)},\n"variants": {one_a_line(variants)}}}\n')


if __name__ == "__main__":
    main()
