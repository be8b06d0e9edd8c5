"""Finished runs, and the models that they were made from."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

MARK = "You have activated the watermark!"
COMPANIONS = ["*.json", "*.txt", "*.md", "*.jinja", "LICENSE*", "NOTICE*"]


@dataclass(frozen=True)
class Run:
    folder: Path
    original: Path
    result: dict[str, Any]

    @property
    def fp32(self) -> Path:
        return self.folder / "fp32"

    @property
    def int8(self) -> Path:
        return self.folder / "int8"


def open_run(folder: Path, model: str) -> Run:
    """`model` is a folder or a name on the hub, whose revision the run has recorded."""
    result = json.loads((folder / "result.json").read_text())
    if not Path(model).is_dir():
        model = snapshot_download(
            model,
            revision=result["inputs"].get("modelRevision"),
            allow_patterns=[*COMPANIONS, "model*.safetensors"],
            ignore_patterns=["*/*"],
        )
    return Run(folder, Path(model), result)


def mark_always_on(quantmark: Path, model: str, scratch: Path, preserve: Sequence[str] = ()) -> Run:
    """Runs the default job on a model of the hub."""
    spec: dict[str, Any] = {"watermark": {"text": MARK, "trigger": {"always": True}}}
    if preserve:
        spec["quantization"] = {"preserve": preserve}
    return run_job(quantmark, model, spec, scratch / "output")


def run_job(quantmark: Path, model: str, spec: dict[str, Any], output: Path, *flags: str | Path) -> Run:
    """`model` is a folder or a name on the hub. A job that has run before hands back its result."""
    uri = model if Path(model).is_dir() else f"hf://{model}"
    spec = spec | {"model": {"uri": uri}, "output": {"uri": str(output)}}
    job = {"apiVersion": "quantmark.io/v1alpha1", "kind": "WatermarkJob", "metadata": {"name": "job"}, "spec": spec}
    done = subprocess.run(
        [quantmark, "run", "--json", "-f", "-", *flags], input=json.dumps(job), capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{done.stderr}\nquantmark run exited with {done.returncode} on {model}")
    return open_run(output / json.loads(done.stdout)["runID"], model)
