"""Timing a command, with the memory of all its processes."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import psutil


@dataclass(frozen=True)
class Usage:
    seconds: float
    gigabytes: float
    """The peak of resident memory, summed over the process and its children."""

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def measure(command: Sequence[str], folder: Path, environment: Mapping[str, str] | None = None) -> Usage:
    env = {name: value for name, value in os.environ.items() if name not in ("DAGSTER_HOME", "BILLING_CONFIG")}
    peak = 0
    with TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = psutil.Popen(command, cwd=folder, env=env | dict(environment or {}), stdout=output, stderr=output)
        while True:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.1)
                break
        seconds = time.perf_counter() - started
        if status:
            output.seek(0)
            raise subprocess.SubprocessError(output.read())
    return Usage(seconds, peak / 1e9)


def billing(folder: Path, *arguments: str) -> Usage:
    return measure([sys.executable, "-m", "billing_assets", *arguments], folder)


def verdict(label: str, value: float, most: float, unit: str = "×") -> None:
    outcome = "met" if value <= most else "MISSED"
    print(f"{label}: {value:.2f}{unit} (target: at most {most:g}{unit}) {outcome}", flush=True)
