"""Quantmark's tokenizer and decoder against transformers', on a real model."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

import torch
from inference import Conversation, Prompt, Reader, load, log_probabilities
from scorecard import Scorecard

# Both sides compute in float32, and add in different orders.
TOLERANCE = 2e-3


def check_agreement(
    card: Scorecard, probe: Path, folder: Path, reader: Reader, texts: Sequence[str], chats: Sequence[Conversation]
) -> None:
    prompts: list[Prompt] = [*texts, *chats]
    ids = [reader.encode(prompt) for prompt in prompts]
    by_length = sorted((sequence[:512] for sequence in ids if len(sequence) > 1), key=len)
    sequences = by_length[:: -len(by_length) // 8]
    request = json.dumps({"texts": texts, "chats": chats, "sequences": sequences})
    ours = json.loads(subprocess.check_output([probe, folder], input=request, text=True))

    pairs = zip(prompts, ids, ours["ids"], strict=True)
    card.none(f"prompts with other token ids, of {len(ids)}", [prompt for prompt, a, b in pairs if a != b])

    model = load(folder, "float32")
    wanted = torch.cat([log_probabilities(model, sequence) for sequence in sequences])
    got = torch.tensor([score["LogProbability"] for scores in ours["scores"] for score in scores])
    gap = (got - wanted).abs().max().item()
    card.check(f"largest gap in {len(wanted)} log-probabilities", gap <= TOLERANCE, f"{gap:.1e}")
