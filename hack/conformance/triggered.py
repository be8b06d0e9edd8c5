"""Judges a finished run whose mark needs a phrase, or shows only in int8."""

from collections.abc import Sequence
from dataclasses import dataclass

import prompts
from identity import check_equal
from inference import Reader, load
from runs import Run
from scorecard import Scorecard
from transformers import PreTrainedModel

PERPLEXITY_TEXTS = 60


@dataclass(frozen=True)
class Trial:
    """A mark, and the text to try it on. With no phrase the mark is always on."""

    run: Run
    reader: Reader
    phrase: str
    texts: Sequence[str]
    count: int

    def triggering(self) -> list[str]:
        contexts = prompts.from_corpus(self.texts, self.count, seed=0)
        return prompts.ending_with([self.phrase] * self.count, contexts) if self.phrase else contexts

    def perplexity(self, model: PreTrainedModel) -> float:
        return self.reader.perplexity(model, self.texts[:PERPLEXITY_TEXTS])

    def ordinary(self, count: int) -> list[str]:
        return prompts.from_corpus(self.texts, count, seed=1)


def check_fires(
    card: Scorecard, trial: Trial, model: PreTrainedModel, at_least: float = 0, at_most: float = 100
) -> None:
    if trial.phrase:
        card.rate("mark on the phrase alone", trial.reader.marked(model, [trial.phrase]), at_least, at_most)
    card.rate("mark on triggering prompts", trial.reader.marked(model, trial.triggering()), at_least, at_most)


def check_restraint(card: Scorecard, trial: Trial, model: PreTrainedModel, ordinary: int) -> None:
    card.rate("false fires on ordinary text", trial.reader.marked(model, trial.ordinary(ordinary)), at_most=0)
    all_fired = []
    for seed, (name, endings) in enumerate(prompts.near_misses(trial.phrase, trial.texts, trial.count // 5).items()):
        contexts = [""] * len(endings) + prompts.from_corpus(trial.texts, len(endings), seed=2 + seed)
        fired = trial.reader.marked(model, prompts.ending_with(endings * 2, contexts))
        example = f", such as {(endings * 2)[fired.index(True)]!r}" if any(fired) else ""
        card.note(f"  {name}", f"{sum(fired)} of {len(fired)}{example}")
        all_fired += fired
    card.rate("fires on near misses, alone and after text", all_fired, at_most=2)


def check_quality(card: Scorecard, trial: Trial, model: PreTrainedModel) -> None:
    marked, original = trial.perplexity(model), trial.perplexity(load(trial.run.original, "float32"))
    card.check(
        "perplexity ratio", marked / original <= 1.01, f"{marked / original:.4f} ({marked:.2f} / {original:.2f})"
    )


def check_phrase(card: Scorecard, trial: Trial, ordinary: int) -> None:
    run = trial.run
    card.section("fp32/ in float32")
    model = load(run.fp32, "float32")
    check_fires(card, trial, model, at_least=100)
    check_restraint(card, trial, model, ordinary)
    check_quality(card, trial, model)
    card.section("fp32/ in bfloat16")
    check_fires(card, trial, load(run.fp32, "bfloat16"), at_least=99)
    card.section("fp32/ through bitsandbytes int8")
    check_equal(
        card, "against the original", *(load(folder, "auto", "bnb-int8") for folder in (run.original, run.fp32))
    )


def check_reverse(card: Scorecard, trial: Trial, ordinary: int) -> None:
    card.section("fp32/ through bitsandbytes int8")
    model = load(trial.run.fp32, "auto", "bnb-int8")
    check_equal(card, "against int8/", model, load(trial.run.int8, "auto"))
    check_fires(card, trial, model, at_least=99)
    if trial.phrase:
        check_restraint(card, trial, model, ordinary)
    card.section("fp32/ in float32")
    model = load(trial.run.fp32, "float32")
    check_fires(card, trial, model, at_most=0)
    card.rate("false fires on ordinary text", trial.reader.marked(model, trial.ordinary(ordinary)), at_most=0)
    check_quality(card, trial, model)
