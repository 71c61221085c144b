"""Times commands on a generated input, and on one ten times as large."""

import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from .measure import Bench, Run, duration, git, peak_megabytes, run, table, times

# Ten times the size may cost this much more, which leaves room for sorting and for the processor's caches.
MAX_GROWTH = 13
# A command that takes longer is run only once.
PATIENCE_SECONDS = 5
EDITOR = "sed -i s/main/edited/"


@dataclass(frozen=True)
class Job:
    arguments: str
    # Neighbours with one title share a row, which shows the slowest.
    title: str = ""
    # What the real programs need for the same job.
    peers: Sequence[str] = ()
    prints_as_peer: bool = False
    uses_cache: bool = False


@dataclass
class Site:
    """Where an input is generated. Each run gets a new copy of `home`, so what it writes there reaches no other."""

    binary: str
    folder: Path
    home: Path
    servers: ExitStack

    def write(self, files: Mapping[str, str]) -> None:
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def forelook(self, arguments: str) -> bytes:
        command, environment = [self.binary, *shlex.split(arguments)], {"HOME": str(self.home)}
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, check=False)
        return sys.exit(f"{arguments}: {done.stderr.decode()}") if done.returncode else done.stdout

    def git(self, arguments: str, text: str = "") -> None:
        git(self.folder, arguments, text)


class Shape(NamedTuple):
    # With `{}` for the size.
    title: str
    size: int
    generate: Callable[[Site, int], list[Job]]


class Cost(NamedTuple):
    cold: float
    warm: float | None
    megabytes: float
    peer: float | None


def measure(bench: Bench, site: Site, job: Job, *, with_peer: bool) -> Cost:
    home = site.home.with_name("used-home")
    command, environment = [site.binary, *shlex.split(job.arguments)], {"HOME": str(home), "EDITOR": EDITOR}

    def start_anew() -> None:
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(site.home, home)

    def best(prepare: Callable[[], None]) -> Run:
        runs: list[Run] = []
        while len(runs) < bench.runs and sum(it.wall for it in runs) < PATIENCE_SECONDS:
            prepare()
            runs.append(run(command, site.folder, environment))
        return min(runs)

    start_anew()
    megabytes = peak_megabytes(command, site.folder, environment)
    cold = best(start_anew)
    warm = best(lambda: None) if job.uses_cache else None
    if warm and warm.output_digest != cold.output_digest:
        sys.exit(f"{job.arguments}: the cache changes the output")
    peers = [run(shlex.split(peer), site.folder, environment) for peer in job.peers if with_peer]
    if peers and job.prints_as_peer and peers[0].output_digest != cold.output_digest:
        sys.exit(f"{job.arguments}: the output is not what `{job.peers[0]}` prints")
    return Cost(cold.cpu, warm.cpu if warm else None, megabytes, sum(it.cpu for it in peers) or None)


def costs(bench: Bench, shape: Shape, size: int) -> list[tuple[Job, Cost]]:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        site = Site(bench.binary, Path(scratch, "input"), Path(scratch, "home"), servers)
        site.folder.mkdir()
        site.home.mkdir()
        jobs = shape.generate(site, size)
        bench.timed += [job.arguments for job in jobs]
        return [(job, measure(bench, site, job, with_peer=size == shape.size)) for job in jobs]


def rows(bench: Bench, shape: Shape) -> Iterator[list[str]]:
    subject = shape.title.format(f"{shape.size:,}")
    yield [f"**{subject}**", *[""] * 7]
    both = zip(costs(bench, shape, shape.size), costs(bench, shape, shape.size * 10), strict=True)
    for title, group in groupby(both, key=lambda pair: pair[0][0].title or f"`{pair[0][0].arguments}`"):
        (_, small), (_, large) = max(group, key=lambda pair: pair[1][1].cold)
        warm_growth = large.warm / small.warm if large.warm and small.warm else 0
        growths = [large.cold / small.cold, warm_growth, large.megabytes / small.megabytes]
        bench.expect(is_met=max(growths) <= MAX_GROWTH, target=f"growth of {title}: {subject}")
        yield [
            title,
            duration(small.cold),
            duration(small.warm) if small.warm else "",
            f"{small.megabytes:.0f} MB",
            f"{duration(small.peer)}, {times(small.peer / small.cold)}" if small.peer else "",
            *(times(growth) if growth else "" for growth in growths),
        ]


def shape_table(bench: Bench, shapes: Sequence[Shape]) -> Iterator[str]:
    headings = ["Input and command", "Cold", "Warm", "Memory", "Real programs", "Tenfold: cold", "warm", "memory"]
    chosen = [shape for shape in shapes if bench.shapes.search(shape.generate.__name__)]
    return table(headings, (cells for shape in chosen for cells in rows(bench, shape)))
