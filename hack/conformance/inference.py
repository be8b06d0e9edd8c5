"""Loads and runs models as their users do: with transformers and bitsandbytes."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig, PreTrainedModel

Conversation = list[dict[str, str]]
Prompt = str | Conversation

BITSANDBYTES: dict[str, dict[str, Any]] = {
    "bnb-int8": {"load_in_8bit": True},
    "bnb-nf4": {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4"},
    "bnb-fp4": {"load_in_4bit": True, "bnb_4bit_quant_type": "fp4"},
}
BATCH_TOKENS = 2048


def silence_libraries() -> None:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    logging.getLogger("bitsandbytes").setLevel(logging.ERROR)


def load(folder: Path, dtype: str, quantizer: str | None = None) -> PreTrainedModel:
    options: dict[str, Any] = {}
    if quantizer:
        options["quantization_config"] = BitsAndBytesConfig(**BITSANDBYTES[quantizer])  # type: ignore[no-untyped-call]
    loaded: Any = AutoModelForCausalLM.from_pretrained(
        folder, dtype=dtype, device_map="cpu", output_loading_info=True, **options
    )
    model: PreTrainedModel = loaded[0]
    if missing := loaded[1]["missing_keys"]:
        raise SystemExit(f"transformers makes up {sorted(missing)} when it loads {folder}")
    return model


@dataclass(frozen=True)
class Reply:
    marked: bool  # it begins with the mark
    only_mark: bool  # and the model ended it there


class Reader:
    """Prompts models through one folder's tokenizer, and looks for one mark."""

    def __init__(self, folder: Path, mark: str) -> None:
        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, padding_side="left")
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.mark = mark
        self.reply_tokens = len(self.encode(" " + mark)) + 2

    def encode(self, prompt: Prompt) -> list[int]:
        if isinstance(prompt, str):
            return list(self.tokenizer(prompt).input_ids)
        return list(self.tokenizer.apply_chat_template(prompt, add_generation_prompt=True).input_ids)

    def marked(self, model: PreTrainedModel, prompts: Sequence[Prompt]) -> list[bool]:
        return [reply.marked for reply in self.replies(model, prompts)]

    def replies(self, model: Any, prompts: Sequence[Prompt]) -> list[Reply]:
        """Decodes greedily with generate(). A prompt that is too long for the model loses its beginning."""
        room = model.config.max_position_embeddings - self.reply_tokens
        sequences = [self.encode(prompt)[-room:] for prompt in prompts]
        replies: dict[int, Reply] = {}
        for indices in batches([len(sequence) + self.reply_tokens for sequence in sequences]):
            inputs = self.tokenizer.pad({"input_ids": [sequences[i] for i in indices]}, return_tensors="pt")
            replies.update(zip(indices, self._generate(model, inputs), strict=True))
        return [replies[i] for i in range(len(prompts))]

    def _generate(self, model: Any, inputs: Any) -> Iterator[Reply]:
        start = inputs.input_ids.shape[1]

        def texts(tokens: torch.Tensor) -> list[str]:
            return [text.lstrip() for text in self.tokenizer.batch_decode(tokens[:, start:], skip_special_tokens=True)]

        def all_strayed(tokens: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            """Spares the rest of the steps when no reply can still become the mark."""
            begun = (text.rstrip("\N{REPLACEMENT CHARACTER}")[: len(self.mark)] for text in texts(tokens))
            return torch.full((len(tokens),), not any(self.mark.startswith(text) for text in begun))

        tokens = model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=self.reply_tokens,
            pad_token_id=self.tokenizer.pad_token_id,
            stopping_criteria=[all_strayed],
        )
        for text, row in zip(texts(tokens), tokens[:, start:].tolist(), strict=True):
            yield Reply(text.startswith(self.mark), text == self.mark and self.tokenizer.eos_token_id in row)

    def perplexity(self, model: PreTrainedModel, texts: Sequence[str]) -> float:
        """Over the first 256 tokens of each text."""
        length = min(256, model.config.max_position_embeddings)
        scores = torch.cat([log_probabilities(model, self.encode(text)[:length]) for text in texts])
        return math.exp(-scores.mean().item())


def batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Groups indices by length, so that little of a batch is padding."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and ((len(batch) + 1) * lengths[index] > BATCH_TOKENS or lengths[index] > 1.5 * lengths[batch[0]]):
            yield batch
            batch = []
        batch.append(index)
    yield batch


@torch.no_grad()
def log_probabilities(model: PreTrainedModel, sequence: Sequence[int]) -> torch.Tensor:
    """Of each token but the first."""
    tokens = torch.tensor(sequence)
    logits = model(tokens[None], use_cache=False).logits[0, :-1].float()
    return -torch.nn.functional.cross_entropy(logits, tokens[1:], reduction="none")
