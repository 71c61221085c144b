"""Times `serve` on PostgreSQL: an upload beside a local one, and reads as the store grows."""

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

from local_cluster import free_port

from .measure import Bench, duration, table, times
from .uploads import MARK, sample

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


def upload_table(bench: Bench, served: Served, text: str) -> Iterator[str]:
    timings: dict[str, list[tuple[float, float]]] = {"First": [], "Unchanged": []}
    for run in range(bench.runs):
        own, local = text.replace(MARK, f"timed{run}"), f"--store={served.home}/local.db"
        for pairs in timings.values():
            pairs.append((served.upload(f"t{run}", own, local), served.upload(f"t{run}", own)))

    def cells(name: str) -> list[str]:
        local, remote = map(statistics.median, zip(*timings[name], strict=True))
        bench.expect(is_met=remote / local <= MAX_UPLOAD_RATIO, target=f"upload through a server: {name}")
        return [name, duration(local), duration(remote), times(remote / local)]

    return table(["Upload", "Local, SQLite", "Server, PostgreSQL", "Ratio"], map(cells, timings))


def read_table(bench: Bench, stores: list[Served], text: str) -> Iterator[str]:
    """The stores become one of 1,000 Units, one of a hundred such Spaces, and one with a hundred copies in a Space."""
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

    def cells(name: str) -> list[str]:
        pairs = list(zip(stores, paths, strict=True))
        rounds = [[it.get(own[name])[0] for it, own in pairs] for _ in range(bench.runs * READS_PER_RUN)]
        base, *others = map(statistics.median, zip(*rounds, strict=True))
        bench.expect(is_met=max(others) / base <= MAX_READ_RATIO, target=f"server read: {name}")
        return [name, duration(base), *(times(it / base) for it in others)]

    rows = list(map(cells, paths[0]))
    reading = [served.peak_megabytes() for served in stores]
    bench.expect(is_met=max(reading) < MAX_MEGABYTES, target="the server's memory")
    for name, peaks in {"Peak memory, reading": reading, "Peak memory, filling it": filling}.items():
        rows.append([name, *(f"{peak:.0f} MB" for peak in peaks)])
    return table(["Read", "1,000 Units", "100 Spaces of 1,000", "One Space of 100,000"], rows)


def section(bench: Bench) -> Iterator[str]:
    bench.timed.append("serve")
    text = sample(bench)
    with ExitStack() as stack:
        yield from upload_table(bench, Served(bench.binary, stack), text)
    yield ""
    with ExitStack() as stack:
        yield from read_table(bench, [Served(bench.binary, stack) for _ in range(3)], text)
