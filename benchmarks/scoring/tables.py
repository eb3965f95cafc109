"""The scorecard's tables, printed as Markdown."""

from collections.abc import Sequence
from typing import NamedTuple


class Target(NamedTuple):
    name: str
    result: str
    is_met: bool


def heading(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def verdicts(targets: Sequence[Target]) -> None:
    heading("Target", "Result", "Verdict")
    for name, result, is_met in targets:
        row(name, result, "met" if is_met else "MISSED")
