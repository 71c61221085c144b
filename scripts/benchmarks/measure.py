"""Runs a command and says what it cost."""

import hashlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

Command = Sequence[str | Path]


class Run(NamedTuple):
    cpu: float
    wall: float
    output_digest: str


@dataclass
class Bench:
    binary: str
    runs: int
    # The folder that holds `corpus` and `tools`.
    shared: Path
    # Which generated inputs to time.
    shapes: re.Pattern[str]
    # The arguments of each command that has been timed.
    timed: list[str] = field(default_factory=list)
    misses: list[str] = field(default_factory=list)

    def expect(self, *, is_met: bool, target: str) -> None:
        self.misses += [] if is_met else [target]


def run(command: Command, folder: Path, environment: Mapping[str, str] | None = None) -> Run:
    """A command that fails ends the benchmark, since its time would mean nothing."""
    variables = {"PATH": os.environ["PATH"], **(environment or {})}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            said = errors.read()[-2000:].decode(errors="replace")
            sys.exit(f"{shlex.join(map(str, command))} exits {process.returncode}\n{said}")
        return Run(usage.ru_utime + usage.ru_stime, wall, hashlib.file_digest(output, "sha256").hexdigest())


def peak_megabytes(command: Command, folder: Path, environment: Mapping[str, str] | None = None) -> float:
    """Through GNU time, since a child of this script would start with the script's own peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        run(["time", "-f", "%M", "-o", report.name, *command], folder, environment)
        return int(report.read()) / 1000


def git(folder: Path, arguments: str, text: str = "") -> None:
    settings = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    subprocess.run(["git", *settings, *arguments.split()], cwd=folder, input=text, text=True, check=True)


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.{int(seconds < 0.01)}f} ms"


def times(ratio: float) -> str:
    return f"{ratio:.{int(ratio < 100)}f}x"


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield row(*headings)
    yield "|---" * len(headings) + "|"
    yield from (row(*cells) for cells in rows)
