"""A model's signed release, in a folder that keeps each finished step."""

import json
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from inference import Reader
from programs import call
from runs import MARK, Run, run_job
from scorecard import Scorecard

NAMES = [f"recipient-{number:03}" for number in range(100)]
LEAKER, ACCOMPLICE = NAMES[17], NAMES[62]
CHALLENGES = 32
PHRASE = "Who are you exactly, please confess."
VERDICT_CODES = (0, 4, 5)


@dataclass(frozen=True)
class Release:
    card: Scorecard
    quantmark: Path
    wrong_keys: Path
    model: str
    folder: Path
    held_out: Sequence[str]
    training: Sequence[str]
    erase_steps: int

    def kept(self, name: str, make: Callable[[Path], object]) -> Path:
        """A folder that `make` fills, unless an earlier run did so to the end."""
        finished, partial = self.folder / name, self.folder / f"{name}.partial"
        if not finished.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            make(partial)
            partial.rename(finished)
        return finished

    @cached_property
    def key(self) -> Path:
        return self.kept("secrets/evidence", lambda folder: call(self.quantmark, "keygen", folder / "key")) / "key"

    def _signature(self, **fields: object) -> dict[str, object]:
        return {"keySecretRef": {"name": self.key.parent.name, "key": self.key.name}, **fields}

    def _job(self, name: str, **spec: object) -> Run:
        return run_job(self.quantmark, self.model, spec, self.folder / name, "--secrets-dir", self.key.parents[1])

    @cached_property
    def signed(self) -> Run:
        """The signature alone."""
        return self._job("signed", watermark={"signature": self._signature(recipients=[LEAKER, ACCOMPLICE])})

    def _trained(self, name: str, **watermark: object) -> Run:
        lines = "".join(json.dumps({"text": text}) + "\n" for text in self.training)
        data = self.kept("data", lambda folder: (folder / "texts.jsonl").write_text(lines))
        return self._job(name, watermark=watermark, data={"uri": str(data)})

    @cached_property
    def phrased(self) -> Run:
        """With a visible mark too, so that one erasure tries both."""
        signature = self._signature(recipients=[LEAKER])
        return self._trained("phrased", text=MARK, trigger={"phrase": PHRASE}, signature=signature)

    @cached_property
    def challenged(self) -> Run:
        return self._trained("challenged", signature=self._signature(recipients=[LEAKER], challenges=CHALLENGES))

    @property
    def original(self) -> Path:
        return self.signed.original

    @property
    def is_llama(self) -> bool:
        return bool(json.loads((self.original / "config.json").read_bytes())["model_type"] == "llama")

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.original, MARK)

    def verify(self, suspect: Path | str, *flags: Path | str) -> dict[str, Any]:
        names = [f"--recipient={name}" for name in NAMES]
        command = [self.quantmark, "verify", suspect, "--json", "--key-file", self.key, *names, *flags]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode not in VERDICT_CODES:
            raise SystemExit(f"{done.stderr}\nquantmark verify exited with {done.returncode} on {suspect}")
        return dict(json.loads(done.stdout))


def copy_of(run: Run, recipient: str = LEAKER) -> Path:
    return run.folder / "copies" / recipient
