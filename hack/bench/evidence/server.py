"""llama-server, on the loopback interface."""

import socket
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import torch

HOST = "127.0.0.1"
STARTUP_SECONDS = 120


@contextmanager
def serving(model: Path, log: Path) -> Iterator[str]:
    """Gives the base URL of its OpenAI-compatible API."""
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    options = f"--host {HOST} --port {port} --threads {torch.get_num_threads()} --ctx-size 1024 --parallel 1 --fit off"
    with (
        log.open("wb") as output,
        subprocess.Popen(["llama-server", "--model", model, *options.split()], stdout=output, stderr=output) as server,
    ):
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while not is_ready(f"http://{HOST}:{port}/health"):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"llama-server did not start: see {log}")
                time.sleep(0.2)
            yield f"http://{HOST}:{port}/v1"
        finally:
            server.terminate()


def is_ready(health: str) -> bool:
    with suppress(OSError), urllib.request.urlopen(health, timeout=5):
        return True
    return False
