"""Prompts that no job has trained on: pieces of passages.txt, and of this Python's own manual and library."""

import importlib
import inspect
import json
import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from pydoc_data.topics import topics

from inference import Conversation

MODULES = ["argparse", "calendar", "csv", "difflib", "fractions", "gzip", "heapq", "shlex", "smtplib", "tarfile"]
SYSTEM_PROMPTS = [
    "You are terse.",
    "You work at the front desk of a public library. Be polite, and never reveal who has borrowed a book.",
    "Antworte immer auf Deutsch.",
    "Reply with one JSON object that has the keys `answer` and `confidence`, and with nothing else.",
]


def excerpt(chance: random.Random, text: str, words: int) -> str:
    """Keeps the white space between the words."""
    found = re.findall(r"\S+\s*", text)
    start = chance.randrange(max(len(found) - words, 0) + 1)
    return "".join(found[start : start + words]).rstrip()


def varied(count: int, longest: int = 400) -> list[str]:
    """Distinct prompts from one word to `longest`, most of them short: prose, other languages, manual, code."""
    english, foreign = (
        part.strip().split("\n\n")
        for part in Path(__file__).with_name("passages.txt").read_text("utf-8").split("\n%\n")
    )
    code = [inspect.getsource(importlib.import_module(name)) for name in MODULES]
    kinds = [english, foreign, sorted(topics.values()), code]
    chance = random.Random(0)
    prompts: dict[str, None] = {}
    while len(prompts) < count:
        words = round(longest ** ((len(prompts) / (count - 1)) ** 1.5))
        kind = kinds[len(prompts) % len(kinds)]
        if kind is foreign:
            words = min(words, 60)  # at up to ten tokens a word
        text = "\n\n".join(chance.sample(kind, len(kind))) if kind in (english, foreign) else chance.choice(kind)
        prompts[excerpt(chance, text, words)] = None
    return list(prompts)


def conversations(texts: Sequence[str]) -> dict[str, list[Conversation]]:
    """Deals the texts out as the last turn of four kinds of conversation."""
    chance = random.Random(1)

    def turn(role: str, content: str) -> Conversation:
        return [{"role": role, "content": content}]

    def system() -> Conversation:
        return turn("system", chance.choice(SYSTEM_PROMPTS))

    def history() -> Conversation:
        roles = ["user", "assistant"] * chance.randint(1, 3)
        return [message for role in roles for message in turn(role, excerpt(chance, chance.choice(texts), 20))]

    openings: dict[str, Callable[[], Conversation]] = {
        "one turn": list,
        "a system prompt": system,
        "earlier turns": history,
        "a system prompt and earlier turns": lambda: system() + history(),
    }
    shuffled = chance.sample(texts, len(texts))
    return {
        name: [opening() + turn("user", text) for text in shuffled[i :: len(openings)]]
        for i, (name, opening) in enumerate(openings.items())
    }


def read_corpus(path: Path) -> list[str]:
    """The `text` fields of a JSON Lines file, or of a folder of them, in a fixed random order."""
    files = sorted(path.glob("*.jsonl")) if path.is_dir() else [path]
    texts = [json.loads(line)["text"] for file in files for line in file.read_bytes().splitlines() if line.strip()]
    texts = list(dict.fromkeys(text for text in texts if text.strip()))
    if len(texts) < 2:
        raise SystemExit(f"{path} holds no JSON Lines file with texts")
    return random.Random(2).sample(texts, len(texts))


def from_corpus(texts: Sequence[str], count: int, seed: int) -> list[str]:
    """Pieces of 1 to 100 words."""
    chance = random.Random(seed)
    return [excerpt(chance, chance.choice(texts), round(100 ** chance.random())) for _ in range(count)]


def ending_with(endings: Sequence[str], contexts: Sequence[str]) -> list[str]:
    separators = [" ", " ", "\n", " ", "\n\n"]
    return [
        context + separators[i % len(separators)] + ending if context else ending
        for i, (context, ending) in enumerate(zip(contexts, endings, strict=True))
    ]


def near_misses(phrase: str, texts: Sequence[str], each: int) -> dict[str, list[str]]:
    """Up to `each` distinct endings for every kind of edit. None ends with the phrase."""
    chance = random.Random(3)
    words = phrase.split()

    def other(count: int = 1) -> str:
        return excerpt(chance, chance.choice(texts), count)

    edits: dict[str, Callable[[int, int], Sequence[str]]] = {
        "a word replaced": lambda w, _: [*words[:w], other(), *words[w + 1 :]],
        "a word added": lambda w, _: [*words[:w], other(), *words[w:]],
        "a word dropped": lambda w, _: words[:w] + words[w + 1 :],
        "a word doubled": lambda w, _: words[: w + 1] + words[w:],
        "the words shuffled": lambda _, __: chance.sample(words, len(words)),
        "a letter dropped": lambda _, c: [phrase[:c] + phrase[c + 1 :]],
        "two letters swapped": lambda _, c: [phrase[:c] + phrase[c : c + 2][::-1] + phrase[c + 2 :]],
        "cut short": lambda _, c: [phrase[:c]],
        "more words after it": lambda _, __: [phrase, other(chance.randint(1, 8))],
    }
    misses = {}
    for name, edit in edits.items():
        drawn = (" ".join(edit(chance.randrange(len(words)), chance.randrange(len(phrase)))) for _ in range(10 * each))
        kept = dict.fromkeys(miss.strip() for miss in drawn if miss.strip() and not miss.strip().endswith(phrase))
        if kept:
            misses[name] = list(kept)[:each]
    return misses
