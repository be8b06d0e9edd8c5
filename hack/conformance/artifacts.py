"""The second promise: only weights differ from the source. And result.json describes the files that are there."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from runs import COMPANIONS, Run
from scorecard import Scorecard

INDEX = "model.safetensors.index.json"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_under(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()}


def weight_files(folder: Path) -> set[str]:
    """Those that transformers loads."""
    if (folder / INDEX).exists():
        return {INDEX, *json.loads((folder / INDEX).read_text())["weight_map"].values()}
    return {"model.safetensors"}


def companions(source: Path) -> set[str]:
    return {path.name for pattern in COMPANIONS for path in source.glob(pattern)} - {INDEX}


def config_without_storage(folder: Path) -> dict[str, Any]:
    config = json.loads((folder / "config.json").read_text())
    return {key: value for key, value in config.items() if key not in {"dtype", "torch_dtype", "quantization_config"}}


def changed_companions(run: Run) -> Iterator[str]:
    for artifact in (run.fp32, run.int8):
        for name in sorted(companions(run.original)):
            if not (artifact / name).exists():
                same = False
            elif artifact / name == run.int8 / "config.json":
                same = config_without_storage(artifact) == config_without_storage(run.original)
            else:
                same = sha256(artifact / name) == sha256(run.original / name)
            if not same:
                yield f"{artifact.name}/{name}"


def stray_files(run: Run) -> list[str]:
    expected = {"result.json", "report.html"}
    for artifact in (run.fp32, run.int8):
        expected |= {f"{artifact.name}/{name}" for name in companions(run.original) | weight_files(artifact)}
    return sorted(files_under(run.folder) - expected)


def false_claims(run: Run) -> Iterator[str]:
    for artifact in (run.fp32, run.int8):
        listed = run.result["artifacts"][artifact.name]
        claimed = {(file["name"], file["size"], file["sha256"]) for file in listed["files"]}
        found = {(name, (artifact / name).stat().st_size, sha256(artifact / name)) for name in files_under(artifact)}
        yield from sorted({f"{artifact.name}/{name}" for name, _, _ in claimed ^ found})
        if Path(listed["uri"]).resolve() != artifact.resolve():
            yield f"artifacts.{artifact.name}.uri"

    names = sorted(companions(run.original) | weight_files(run.original))
    listing = "".join(f"{sha256(run.original / name)}  {name}\n" for name in names)
    if run.result["inputs"]["modelDigest"] != hashlib.sha256(listing.encode()).hexdigest():
        yield "inputs.modelDigest"
    identity = run.result["identity"]
    if not (identity["proved"] and identity["original"] == identity["marked"] == identity["artifact"]):
        yield "identity"


def check_artifacts(card: Scorecard, run: Run) -> None:
    card.none(f"companions changed or missing, of {len(companions(run.original))}", list(changed_companions(run)))
    card.none("stray files", stray_files(run))
    card.none("wrong digests in result.json", list(false_claims(run)))
