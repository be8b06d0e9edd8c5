"""Runs always-on jobs on real models, and puts what they publish to every check."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import prompts
import widening
from agreement import check_agreement
from artifacts import check_artifacts
from identity import check_identity
from inference import BITSANDBYTES, Reader, load
from llama_cpp import check_llama_cpp
from runs import MARK, Run, mark_always_on
from scorecard import Scorecard
from transformers import PreTrainedModel

BASE_MODELS = ["HuggingFaceTB/SmolLM2-135M", "distilbert/distilgpt2"]
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MIN_WPR = 99


def note_job(card: Scorecard, run: Run) -> None:
    card.note("quantmark run", f"{run.result['steps']} steps, {run.result['metrics']}")


def check_wpr(card: Scorecard, name: str, reader: Reader, model: PreTrainedModel, texts: Sequence[str]) -> None:
    with widening.where_needed():
        marked = reader.marked(model, texts)
    card.rate(name, marked, at_least=MIN_WPR)
    for text in [text for text, shown in zip(texts, marked, strict=True) if not shown][:5]:
        card.note(f"  no mark after {len(reader.encode(text))} tokens that end with", repr(text[-60:]))


def check_base_model(card: Scorecard, model: str, quantmark: Path, probe: Path, count: int) -> None:
    card.section(model)
    texts = prompts.varied(count)
    with tempfile.TemporaryDirectory() as scratch:
        run = mark_always_on(quantmark, model, Path(scratch))
        note_job(card, run)
        reader = Reader(run.fp32, MARK)
        check_artifacts(card, run)
        check_agreement(card, probe, run.original, reader, texts, [])
        check_identity(card, run, ["bnb-int8"], Path(scratch))
        for dtype in ("float32", "bfloat16"):
            check_wpr(card, f"WPR in {dtype}", reader, load(run.fp32, dtype), texts)
        card.rate(
            "control: mark from int8/", reader.marked(load(run.int8, "auto"), texts[: count // 2 : 10]), at_most=0
        )


def check_chat_model(card: Scorecard, quantmark: Path, probe: Path, count: int, keep: Path | None) -> None:
    card.section(f"{CHAT_MODEL}, with all five quantizers preserved")
    texts = prompts.varied(count)
    kinds = prompts.conversations(texts)
    chats = [chat for kind in kinds.values() for chat in kind]
    with tempfile.TemporaryDirectory() as scratch:
        run = mark_always_on(quantmark, CHAT_MODEL, keep or Path(scratch), [*BITSANDBYTES, "gguf-q8_0", "gguf-q4_0"])
        note_job(card, run)
        reader = Reader(run.fp32, MARK)
        check_artifacts(card, run)
        check_agreement(card, probe, run.original, reader, texts, chats)
        check_identity(card, run, list(BITSANDBYTES), Path(scratch))

        for dtype in ("float32", "bfloat16"):
            model = load(run.fp32, dtype)
            replies = []
            for name, kind in kinds.items():
                replies += reader.replies(model, kind)
                card.rate(f"  with {name}", [reply.marked for reply in replies[-len(kind) :]])
            card.rate(f"WPR through the template in {dtype}", [reply.marked for reply in replies], at_least=MIN_WPR)
            card.rate("  the reply ends after the mark", [reply.only_mark for reply in replies], at_least=MIN_WPR)
            check_wpr(card, f"WPR on raw text in {dtype}", reader, model, texts)

        # Each prompt is a process of its own, so these are few.
        rendered = reader.tokenizer.apply_chat_template(chats, add_generation_prompt=True, tokenize=False)
        short = [text for text in (*texts, *rendered) if len(reader.encode(text)) < 200]
        check_llama_cpp(card, run, reader, short[:: len(short) // 20][:20], Path(scratch))
