"""Times on the corpus of public charts, overlays and repositories."""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .measure import Bench, Run, duration, git, run, table

MAX_SHARE_ON_TWO_CORES = 0.6
MAX_SHARE_WHEN_WARM = 1 / 3
MAX_START_UP_SECONDS = 0.003
LARGE_REPOSITORIES = ("homeops-helmrepo", "homeops-multicluster-main", "homeops-oci")
VERDICT = re.compile(r"(\d+)/(\d+) match; CPU ([\d.]+)s against ([\d.]+)s: ([\d.]+x), net ([\d.]+x), worst ([\d.]+x)")


class Suite(NamedTuple):
    name: str
    subject: str
    target: str
    runs: int


SUITES = (
    Suite("helm", "`template`", "--min-ratio=10", 1),
    Suite("kustomize", "`kustomize`", "--min-ratio=20", 1),
    Suite("flux", "`build` of whole clusters", "--min-ratio=20", 3),
    Suite("edits", "`diff` of an image bump, beside one `helm template`", "--min-worst=3", 9),
)


def suite_row(bench: Bench, suite: Suite) -> list[str]:
    command = [sys.executable, str(bench.shared / "tools/conform"), suite.name, bench.binary, "--bench", suite.target]
    done = subprocess.run([*command, f"--runs={suite.runs}"], stdout=subprocess.PIPE, text=True, check=False)
    bench.expect(is_met=done.returncode == 0, target=f"conform {suite.name} {suite.target}")
    matching, cases, ours, theirs, *ratios = (VERDICT.search(done.stdout) or sys.exit(done.stdout)).groups()
    seconds = [duration(float(it)) for it in (ours, theirs)]
    return [f"`{suite.name}`: {suite.subject}", f"{matching} of {cases}", *seconds, *ratios]


def suites(bench: Bench) -> Iterator[str]:
    headings = ["Suite", "Cases that match", "forelook", "Real programs", "Ratio", "Net", "Worst"]
    yield from table(headings, (suite_row(bench, suite) for suite in SUITES))
    ours, helm = (
        statistics.median(run(command, bench.shared).cpu for _ in range(101))
        for command in ([bench.binary, "--version"], ["helm", "version"])
    )
    bench.expect(is_met=ours < MAX_START_UP_SECONDS, target="start-up")
    yield from ("", f"`forelook --version` takes {duration(ours)}, and `helm version` {duration(helm)}.")
    with tempfile.TemporaryDirectory() as scratch:
        jobs = ("completions bash", "manual pages")
        bench.timed += jobs
        costs = [min(run([bench.binary, *job.split()], Path(scratch)).cpu for _ in range(bench.runs)) for job in jobs]
    yield f"`completions` takes {duration(costs[0])}, and `manual` {duration(costs[1])}."


@contextmanager
def served_charts(bench: Bench) -> Iterator[None]:
    command = [sys.executable, str(bench.shared / "tools/serve-charts"), str(bench.shared / "corpus/flux/charts")]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            if not (said := server.stderr.readline()).startswith("serving"):
                sys.exit(said)
            yield
        finally:
            server.terminate()


def unpack(bench: Bench, name: str, scratch: Path) -> Path:
    with tarfile.open(bench.shared / f"corpus/flux/repos/{name}.tar.gz") as archive:
        archive.extractall(scratch, filter="tar")
    own_address = "remote add origin http://127.0.0.1:5077/git/self.git"
    for step in ("init -q -b main", own_address, "add -A", "commit -qm base"):
        git(scratch / name, step)
    return scratch / name


def repository_row(bench: Bench, case: dict[str, str], scratch: Path) -> list[str]:
    folder, cache = unpack(bench, case["repo"], scratch), scratch / "cache"
    command = [bench.binary, "build", "-p", case["entry"], "--kube-version=1.34.0", f"--cache-dir={cache}"]
    cores = sorted(os.sched_getaffinity(0))

    def build(core_count: int, *, remove: str) -> Run:
        for area in cache.glob(remove):
            shutil.rmtree(area)
        return run(["taskset", "--cpu-list", ",".join(map(str, cores[:core_count])), *command], folder)

    # The chart server would take a share of two cores and none of one, so these start with the downloads in the cache.
    ways: list[Callable[[], Run]] = [
        partial(build, 2, remove="*/"),
        partial(build, 2, remove="nothing"),
        *(partial(build, count, remove="releases-*") for count in (1, 2)),
    ]
    cold, warm, one, two = zip(*([way() for way in ways] for _ in range(bench.runs * 3)), strict=True)
    cold_cpu, warm_cpu = (statistics.median(it.cpu for it in runs) for runs in (cold, warm))
    one_wall, two_wall = (statistics.median(it.wall for it in runs) for runs in (one, two))
    bench.expect(is_met=warm_cpu / cold_cpu <= MAX_SHARE_WHEN_WARM, target=f"warm build of {case['id']}")
    bench.expect(is_met=two_wall / one_wall <= MAX_SHARE_ON_TWO_CORES, target=f"two cores on {case['id']}")
    cache_cells = [duration(cold_cpu), duration(warm_cpu), f"{warm_cpu / cold_cpu:.2f}"]
    return [f"`{case['id']}`", *cache_cells, duration(one_wall), duration(two_wall), f"{two_wall / one_wall:.2f}"]


def cores_and_cache(bench: Bench) -> Iterator[str]:
    cases = map(json.loads, (bench.shared / "corpus/flux/cases.jsonl").read_text().splitlines())
    headings = ["Repository", "Cold", "Warm", "Share", "One core, on the clock", "Two cores", "Share"]
    with served_charts(bench), tempfile.TemporaryDirectory() as scratch:
        chosen = (case for case in cases if case["id"] in LARGE_REPOSITORIES)
        yield from table(headings, (repository_row(bench, case, Path(scratch, case["id"])) for case in chosen))
