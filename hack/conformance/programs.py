"""Runs another program, and ends this one if it fails."""

import subprocess
from pathlib import Path


def call(*command: str | Path | int) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise SystemExit(f"{done.stderr.decode(errors='replace')}\n{command[0]} exited with {done.returncode}")
    return done.stdout.decode(errors="replace")
