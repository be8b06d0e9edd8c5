"""Prints each finding as it is made, and remembers whether any missed its limit."""

import time
from collections.abc import Sequence


def percent(hits: Sequence[bool]) -> float:
    return 100 * sum(hits) / len(hits)


class Scorecard:
    def __init__(self) -> None:
        self.missed: list[str] = []
        self._subject = ""
        self._start = time.monotonic()

    def section(self, subject: str) -> None:
        self._subject = subject
        print(f"\n{subject}", flush=True)

    def note(self, name: str, finding: str, verdict: str = "") -> None:
        print(f"{time.monotonic() - self._start:5.0f} s  {verdict:4}  {name}: {finding}", flush=True)

    def check(self, name: str, passed: bool, finding: str) -> None:
        self.note(name, finding, "ok" if passed else "FAIL")
        if not passed:
            self.missed.append(f"{self._subject}: {name}")

    def none(self, name: str, faults: Sequence[object]) -> None:
        self.check(name, not faults, f"{len(faults)}, such as {list(faults[:3])}" if faults else "none")

    def rate(self, name: str, hits: Sequence[bool], at_least: float = 0, at_most: float = 100) -> None:
        finding = f"{percent(hits):.1f}% ({sum(hits)} of {len(hits)})"
        if (at_least, at_most) == (0, 100):
            self.note(name, finding)
        else:
            self.check(name, at_least <= percent(hits) <= at_most, finding)

    def conclude(self) -> None:
        if self.missed:
            raise SystemExit("\n".join(["\nMissed:", *self.missed]))
        print("\nAll checks passed.")
