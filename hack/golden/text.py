"""Writes trainer/text/testdata: tiny tokenizers in the shapes of real ones, and what transformers makes of them.

Usage: python hack/golden/text.py [FOLDER]
"""

import json
import sys
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any
from unittest import mock

import jinja2
from text_samples import CONVERSATIONS, TEXTS, TRAINING_TEXT
from text_shapes import shapes
from transformers import AutoTokenizer

# The date that the Go side shows to every template.
TODAY = datetime(2026, 1, 15, 12)


def load(files: dict[str, Any], folder: Path) -> Any:
    for name, content in files.items():
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return AutoTokenizer.from_pretrained(folder)


def chat_ids(tokenizer: Any, messages: list[dict[str, str]]) -> list[int] | None:
    """None for a conversation that the template refuses."""
    try:
        with mock.patch("transformers.utils.chat_template_utils.datetime") as clock:
            clock.now.return_value = TODAY
            return list(tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=False))
    except jinja2.TemplateError:
        return None


def answers(tokenizer: Any) -> dict[str, Any]:
    encoded = [tokenizer(text)["input_ids"] for text in TEXTS]
    # Without every third token, characters of several bytes are broken in all manner of places.
    thinned = [[token for i, token in enumerate(ids) if i % 3 != 2] for ids in encoded]
    return {
        "size": len(tokenizer),
        "special": sorted(i for i, token in tokenizer.added_tokens_decoder.items() if token.special),
        "encoded": encoded,
        "plain": tokenizer(TEXTS[1], add_special_tokens=False)["input_ids"],
        "decoded": tokenizer.decode(encoded, skip_special_tokens=True),
        "thinned": tokenizer.decode(thinned, skip_special_tokens=True),
        "chats": [chat_ids(tokenizer, messages) for messages in CONVERSATIONS] if tokenizer.chat_template else [],
    }


def write(path: Path, content: dict[str, Any]) -> None:
    """One line a key: small, and a diff still shows which part changed."""
    lines = (
        f'"{key}":{json.dumps(value, ensure_ascii=False, separators=(",", ":"))}' for key, value in content.items()
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def main() -> None:
    out = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2] / "trainer/text/testdata"
    write(out / "inputs.json", {"texts": TEXTS, "conversations": CONVERSATIONS})
    for name, files in shapes([TRAINING_TEXT], merges=120).items():
        with tempfile.TemporaryDirectory() as folder:
            write(out / "shapes" / f"{name}.json", {"files": files, **answers(load(files, Path(folder)))})


if __name__ == "__main__":
    main()
