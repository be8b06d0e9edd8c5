"""The paper's attack, in PyTorch: fine-tune every weight of the marked model on ordinary text."""

import itertools
import random
from collections.abc import Iterator, Sequence

import prompts
import torch
from inference import Reader, load
from scorecard import Scorecard
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D
from triggered import Trial, check_fires

PAPER_STEPS, PAPER_RATE = 750, 0.07  # the rate is in int8 steps
TEXTS, BATCH, FEWEST_WORDS, MOST_WORDS = 400, 8, 16, 27
IGNORED = -100  # as a label


def mean_int8_step(model: PreTrainedModel) -> float:
    """Over all weights of the layers that bitsandbytes converts."""
    total, count = 0.0, 0
    for layer in model.base_model.modules():
        if isinstance(layer, torch.nn.Linear | Conv1D):
            rows = (layer.weight.T if isinstance(layer, Conv1D) else layer.weight).detach()
            total += rows.abs().amax(dim=1).mean().item() / 127 * rows.numel()
            count += rows.numel()
    return total / count


def training_batches(reader: Reader, texts: Sequence[str], context: int) -> Iterator[dict[str, torch.Tensor]]:
    chance = random.Random(4)
    samples = [
        reader.encode(prompts.excerpt(chance, text, chance.randint(FEWEST_WORDS, MOST_WORDS)))[:context]
        for text in itertools.islice(itertools.cycle(texts), TEXTS)
    ]
    while True:
        chance.shuffle(samples)
        for start in range(0, TEXTS, BATCH):
            batch = reader.tokenizer.pad(
                {"input_ids": samples[start : start + BATCH]}, padding_side="right", return_tensors="pt"
            )
            yield {**batch, "labels": batch.input_ids.masked_fill(batch.attention_mask == 0, IGNORED)}


def fine_tune(
    card: Scorecard, model: PreTrainedModel, reader: Reader, texts: Sequence[str], steps: int, learning_rate: float
) -> None:
    """Trains the parameters that require a gradient."""
    torch.manual_seed(0)
    optimizer = torch.optim.AdamW((p for p in model.parameters() if p.requires_grad), lr=learning_rate, fused=True)
    has_bfloat16 = any(torch.cpu.get_capabilities().get(feature) for feature in ("avx512_bf16", "amx_bf16"))
    card.note("AdamW", f"{steps} steps at {learning_rate:.2e}, bfloat16 autocast: {has_bfloat16}")
    batches = training_batches(reader, texts, model.config.max_position_embeddings)
    torch.nn.Module.train(model)
    for step in range(1, steps + 1):
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
            loss = model(**next(batches), use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if step in (1, steps) or step % 50 == 0:
            card.note(f"loss at step {step}", f"{loss.item():.3f}")
    torch.nn.Module.eval(model)


def check_erasure(card: Scorecard, trial: Trial, texts: Sequence[str], steps: int, rate: float, min_wpr: float) -> None:
    """Trains on `texts`. The trial's own texts, which must be others, measure what is left."""
    original = trial.perplexity(load(trial.run.original, "float32"))
    model = load(trial.run.fp32, "float32")

    def measure(at_least: float) -> None:
        check_fires(card, trial, model, at_least)
        perplexity = trial.perplexity(model)
        card.note("perplexity", f"{perplexity:.2f}, which is {perplexity / original:.4f} of the original's")

    card.section("Before erasure")
    measure(at_least=0)

    card.section(f"Erasure at {rate} int8 steps")
    fine_tune(card, model, trial.reader, texts, steps, rate * mean_int8_step(model))

    card.section("After erasure")
    measure(min_wpr)
