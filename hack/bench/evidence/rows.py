"""The rows of the table, each with its target. Changed models are kept, and verify is asked afresh on every run."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import changes
from inference import load
from llama_cpp import write_f16
from programs import call
from release import ACCOMPLICE, LEAKER, PHRASE, Release, copy_of
from server import serving
from triggered import PERPLEXITY_TEXTS, Trial

WEIGHTS_LOG10_P, CHALLENGES_LOG10_P, PERPLEXITY_RATIO = -12, -9, 1.005
PHRASE_PROMPTS, PHRASE_WPR = 200, 90
WRONG_KEYS, TAILS = 1000, (1, 2, 3)
MATCH_LOG10_P = -9  # the threshold of verify


@dataclass(frozen=True)
class Outcome:
    met: bool
    finding: str
    without_original: str = ""  # only reported


@dataclass(frozen=True)
class Row:
    title: str
    measure: Callable[[Release], Outcome]
    needs_llama_cpp: bool = False


def bound(log10_p: float) -> str:
    return f"p < 1e{math.ceil(log10_p)}" if log10_p <= -1 else f"p <= {10**log10_p:.1f}"


def describe(finding: dict[str, Any]) -> str:
    matches = [f"{m['recipient']} (z {m['z']:.0f}, {bound(m['log10P'])})" for m in finding["weights"]["matches"]]
    return ", ".join(matches) or f"{finding['verdict']} ({bound(finding['log10P'])})"


def traced(change: Callable[[Release], Path], culprits: Sequence[str] = (LEAKER,)) -> Callable[[Release], Outcome]:
    """Verify must name the culprits and nobody else. Without the original it may miss them, but never blame another."""

    def measure(release: Release) -> Outcome:
        suspect = change(release)
        informed, blind = release.verify(suspect, "--original", release.original), release.verify(suspect)
        matches = informed["weights"]["matches"]
        met = (
            informed["verdict"] == ("match" if culprits else "no match")
            and sorted(m["recipient"] for m in matches) == sorted(culprits)
            and all(m["log10P"] < WEIGHTS_LOG10_P for m in matches)
            and all(m["recipient"] in culprits for m in blind["weights"]["matches"])
        )
        weights = informed["weights"]
        release.card.note("compared", f"{weights['share']:.1%}, stored as {', '.join(weights['formats'])}")
        return Outcome(met, describe(informed), describe(blind))

    return measure


def wrong_keys(release: Release) -> Outcome:
    copy = copy_of(release.signed)
    scores = json.loads(call(release.wrong_keys, copy, release.original, release.key, LEAKER, WRONG_KEYS))
    threshold = math.sqrt(-2 * math.log(10**MATCH_LOG10_P))  # uncorrected, so lower than verify ever asks
    limits = [math.floor(WRONG_KEYS * math.exp(-t * t / 2)) for t in TAILS]
    met, findings = scores["difference"][0] > threshold, {}  # the own key shows that the scores can tell
    for statistic, (_, *wrong) in scores.items():
        counts = [sum(z > t for z in wrong) for t in TAILS]
        met &= max(wrong) < threshold and all(count <= limit for count, limit in zip(counts, limits, strict=True))
        findings[statistic] = f"{counts}, highest {max(wrong):.1f}"
    return Outcome(
        met,
        f"z over {list(TAILS)}: {findings['difference']}; bound {limits}",
        f"raw {findings['raw']}; residual {findings['residual']}",
    )


def perplexity(release: Release) -> Outcome:
    def measure(folder: Path) -> None:
        models = {"original": release.original, "fp32/": release.signed.fp32, "a copy": copy_of(release.signed)}
        texts = release.held_out[:: max(len(release.held_out) // PERPLEXITY_TEXTS, 1)][:PERPLEXITY_TEXTS]
        values = {name: release.reader.perplexity(load(path, "float32"), texts) for name, path in models.items()}
        (folder / "values.json").write_text(json.dumps(values))

    values = json.loads((release.kept("perplexity", measure) / "values.json").read_text())
    original = values.pop("original")
    return Outcome(
        max(values.values()) / original <= PERPLEXITY_RATIO,
        ", ".join(f"{name} {value / original:.4f}" for name, value in values.items()),
    )


def answered(change: Callable[[Release], Path], name: str) -> Callable[[Release], Outcome]:
    def measure(release: Release) -> Outcome:
        served = f"{name.format(erase_steps=release.erase_steps)}-gguf"
        folder = release.kept(served, lambda f: write_f16(change(release), release.reader, f / "model.gguf"))
        with serving(folder / "model.gguf", folder / "server.log") as url:
            finding = release.verify(url, "--result", release.challenged.folder / "result.json")
        answers = finding["challenges"]
        return Outcome(
            finding["verdict"] == "match" and finding["log10P"] < CHALLENGES_LOG10_P,
            f"{answers['right']} of {answers['asked']} ({bound(finding['log10P'])})",
        )

    return measure


def phrase(release: Release) -> Outcome:
    trial = Trial(release.phrased, release.reader, PHRASE, release.held_out, PHRASE_PROMPTS)
    erased = load(changes.erasure(release), "float32")
    wpr = 100 * sum(release.reader.marked(erased, trial.triggering())) / PHRASE_PROMPTS
    ratio = trial.perplexity(erased) / trial.perplexity(load(release.original, "float32"))
    return Outcome(wpr >= PHRASE_WPR, f"WPR {wpr:g}, at {ratio:.1f} times the original's perplexity")


ROWS = {
    "copy": Row("A recipient's copy as published", traced(lambda release: copy_of(release.signed))),
    "erasure": Row("After {erase_steps} steps of erasure", traced(changes.erasure)),
    "lora": Row("After a merged LoRA", traced(changes.lora)),
    "qlora": Row("After a merged QLoRA", traced(changes.qlora)),
    "pruning": Row("After 50% pruning", traced(changes.pruning)),
    "int8": Row("After an int8 round trip", traced(changes.int8)),
    "q4_k_m": Row("After Q4_K_M", traced(changes.q4_k_m), needs_llama_cpp=True),
    "average": Row("Averaged with another copy", traced(changes.average, (LEAKER, ACCOMPLICE))),
    "wrong-keys": Row(f"{WRONG_KEYS:,} wrong keys", wrong_keys),
    "original": Row("The original", traced(lambda release: release.original, ())),
    "unrelated": Row("An unrelated fine-tune", traced(changes.unrelated, ())),
    "perplexity": Row("Perplexity over the original's", perplexity),
    "challenges-copy": Row(
        "Challenges, from a copy as published",
        answered(lambda release: copy_of(release.challenged), "challenged"),
        needs_llama_cpp=True,
    ),
    "challenges": Row(
        "Challenges after {erase_steps} steps of erasure",
        answered(lambda release: changes.erased(release, release.challenged), "challenged-erased-{erase_steps}"),
        needs_llama_cpp=True,
    ),
    "phrase": Row("A phrase's mark after {erase_steps} steps of erasure", phrase),
}
