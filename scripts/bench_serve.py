#!/usr/bin/env python3
"""Time `forelook serve` on PostgreSQL: an upload beside a local one, and reads as the store grows.

    scripts/bench_serve.py target/release/forelook CHARTS

CHARTS gives 1,000 objects, as for bench_upload.py. Reads are timed on three stores in turn: one of those objects, one of
a hundred Spaces of them, and one of a single Space of a hundred copies. Times are wall time, the median of --runs. Needs
initdb and postgres on the path, and Linux.
"""

import argparse
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from pathlib import Path

from bench_upload import MARK, sample
from local_cluster import free_port

MAX_UPLOAD_RATIO = 3
MAX_READ_RATIO = 2
MAX_MEGABYTES = 200
READS_PER_RUN = 11
SPACE = "c0-base"


@contextmanager
def postgres() -> Iterator[str]:
    """Gives the URL of its one database. It has the default settings, so every commit is synced."""
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            subprocess.run(["chown", user, folder], check=True)
        subprocess.run(
            ["initdb", "-A", "trust", "-U", "bench", folder], user=user, cwd="/", capture_output=True, check=True
        )
        port = str(free_port())
        command = ["postgres", "-D", folder, "-h", "127.0.0.1", "-k", "", "-p", port]
        with subprocess.Popen(command, user=user, cwd="/", stderr=subprocess.DEVNULL) as server:
            try:
                while subprocess.run(["pg_isready", "-q", "-h", "127.0.0.1", "-p", port], check=False).returncode:
                    time.sleep(0.1)
                yield f"postgres://bench@127.0.0.1:{port}/postgres"
            finally:
                server.send_signal(signal.SIGINT)


class Served:
    def __init__(self, binary: str, stack: ExitStack) -> None:
        self.binary, self.stack, self.port = binary, stack, free_port()
        self.home, self.database = (
            Path(stack.enter_context(tempfile.TemporaryDirectory())),
            stack.enter_context(postgres()),
        )
        self.token = self.start().split()[-1]
        self.run("context", "add", "bench", f"http://127.0.0.1:{self.port}", "--token", self.token)
        self.run("context", "use", "bench")

    def start(self) -> str:
        """Gives its first line."""
        flags = [f"--listen=127.0.0.1:{self.port}", f"--store={self.database}", "--max-rate=100000"]
        started = subprocess.Popen([self.binary, "serve", *flags], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.process = self.stack.enter_context(started)
        self.stack.callback(started.terminate)
        assert started.stdout
        return started.stdout.readline().decode()

    def restart(self) -> None:
        self.process.terminate()
        self.process.wait()
        self.start()

    def run(self, *arguments: str, text: str = "") -> float:
        start, environment = time.perf_counter(), {"HOME": str(self.home)}
        subprocess.run(
            [self.binary, *arguments], input=text.encode(), env=environment, stdout=subprocess.DEVNULL, check=True
        )
        return time.perf_counter() - start

    def upload(self, component: str, text: str, *flags: str) -> float:
        return self.run("variant", "upload", "--component", component, *flags, "-", text=text)

    def get(self, path: str) -> tuple[float, bytes]:
        connection, start = HTTPConnection("127.0.0.1", self.port), time.perf_counter()
        connection.request("GET", path, headers={"Authorization": f"Bearer {self.token}"})
        reply = connection.getresponse()
        body, seconds = reply.read(), time.perf_counter() - start
        connection.close()
        if reply.status != 200:
            sys.exit(f"{path}: {reply.status} {body[-300:]!r}")
        return seconds, body

    def peak_megabytes(self) -> float:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())
        assert found
        return int(found[1]) / 1000

    def prepare_reads(self, text: str) -> dict[str, str]:
        """Gives the first Space a Release and some conflicts, and gives what to read by name."""
        self.run("release", "publish", SPACE)
        self.run("function", "set", "--space", SPACE, "--where", f"Slug LIKE '{MARK}-%'", "set-replicas", "7")
        self.upload("c0", re.sub(r"(?m)^  replicas: 1$", "  replicas: 2", text))
        conflicted = json.loads(self.get(f"/api/conflict?Space={SPACE}")[1])["Items"][0]["Slug"]
        first = json.loads(self.get(f"/api/change_set?Space={SPACE}")[1])["Items"][0]["Slug"]
        space, unit = f"/space/{SPACE}", f"/space/{SPACE}/unit/{conflicted}"
        return {
            "API: Units of every Space": "/api/unit",
            "API: Units of a Space": f"/api/unit?Space={SPACE}",
            "API: Links": f"/api/link?Space={SPACE}",
            "API: Releases of every Space": "/api/release",
            "API: conflicts": "/api/conflict",
            "API: revisions": f"/api/unit/{conflicted}/revision?Space={SPACE}",
            "Components": "/",
            "A Component": "/component/c0",
            "A Space's Units": space,
            "A search": f"{space}?search=redis",
            "A search that finds nothing": f"{space}?search=zzz",
            "A Unit": unit,
            "Its history": f"{unit}/history",
            "Its blame": f"{unit}/blame",
            "Its diff": f"{unit}/diff/frame",
            "ChangeSets": f"{space}/changesets",
            "A ChangeSet's diff": f"{space}/changeset/{first}/frame",
            "Conflicts": "/conflicts",
            "Releases": "/releases",
        }


def time_uploads(served: Served, text: str, runs: int) -> bool:
    times: dict[str, list[tuple[float, float]]] = {"First": [], "Unchanged": []}
    for run in range(runs):
        own, local = text.replace(MARK, f"timed{run}"), f"--store={served.home}/local.db"
        for pairs in times.values():
            pairs.append((served.upload(f"t{run}", own, local), served.upload(f"t{run}", own)))
    print("| Upload | Local, SQLite | Server, PostgreSQL | Ratio |\n|---|---|---|---|")
    ratios: list[float] = []
    for name, pairs in times.items():
        local_time, remote_time = map(statistics.median, zip(*pairs, strict=True))
        ratios.append(remote_time / local_time)
        print(f"| {name} | {local_time * 1e3:.0f} ms | {remote_time * 1e3:.0f} ms | {ratios[-1]:.1f}x |")
    print(f"\nThe server's peak memory: {served.peak_megabytes():.0f} MB\n", flush=True)
    return max(ratios) <= MAX_UPLOAD_RATIO


def time_reads(stores: list[Served], text: str, runs: int) -> bool:
    _, wide, deep = stores
    for served in stores:
        served.upload("c0", text)
    paths = [served.prepare_reads(text) for served in stores]
    copies = [text.replace(MARK, f"copy{number}") for number in range(1, 100)]
    for number, copy in enumerate(copies, 1):
        wide.upload(f"c{number}", copy)
    for number in range(9):
        deep.upload("c0", "".join(copies[number::9]), f"--source-name=s{number}")
    filling = [served.peak_megabytes() for served in stores]
    for served in stores:
        served.restart()
    print("| Read | 1,000 Units | 100 Spaces of 1,000 | One Space of 100,000 |\n|---|---|---|---|")
    ratios = []
    for name in paths[0]:
        rounds = [
            [it.get(own[name])[0] for it, own in zip(stores, paths, strict=True)] for _ in range(runs * READS_PER_RUN)
        ]
        base, *others = map(statistics.median, zip(*rounds, strict=True))
        ratios += [it / base for it in others]
        print(f"| {name} | {base * 1e3:.1f} ms | {' | '.join(f'{it / base:.1f}x' for it in others)} |", flush=True)
    reading = [served.peak_megabytes() for served in stores]
    for name, peaks in {"Peak memory, reading": reading, "Peak memory, filling it": filling}.items():
        print(f"| {name} | {' | '.join(f'{peak:.0f} MB' for peak in peaks)} |")
    return max(ratios) <= MAX_READ_RATIO and max(reading) < MAX_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=lambda text: str(Path(text).resolve()))
    parser.add_argument("charts", type=Path)
    parser.add_argument("--runs", type=int, default=7, help=f"of an upload; a read gets {READS_PER_RUN} times as many")
    args = parser.parse_args()
    text = sample(args.binary, sorted(args.charts.iterdir()))
    with ExitStack() as stack:
        uploads_pass = time_uploads(Served(args.binary, stack), text, args.runs)
    with ExitStack() as stack:
        reads_pass = time_reads([Served(args.binary, stack) for _ in range(3)], text, args.runs)
    sys.exit(0 if uploads_pass and reads_pass else "a target is missed")


if __name__ == "__main__":
    main()
