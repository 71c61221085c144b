#!/usr/bin/env python3
"""Time `forelook variant upload` beside `kustomize build`, which only reads and prints the same file.

    scripts/bench_upload.py target/release/forelook CHARTS

CHARTS is a folder of charts, which are rendered until there are 1,000 objects; ten copies under other names make
10,000. Times are user plus system CPU, the best of --runs. Needs kustomize on the path.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

import yaml
from bench_engines import MAX_GROWTH, run

OBJECTS = 1_000
REVISIONS = 1_000
MIN_RATIO = 10
MARK = "copy0"


def sample(binary: str, charts: list[Path]) -> str:
    """Objects whose name or namespace has the mark, so that copies of them do not clash."""
    documents: dict[tuple[str, ...], str] = {}
    for number in count():
        chart, name = charts[number % len(charts)], f"{MARK}-{number}"
        command = [binary, "template", name, str(chart), "--namespace", name, "--offline"]
        rendered = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        for text in re.split(r"(?m)^---\n", rendered):
            item = yaml.load(text, yaml.CBaseLoader) or {}
            identity = (item.get("kind", ""), *(item.get("metadata", {}).get(key, "") for key in ("namespace", "name")))
            if MARK in "".join(identity) and identity[0] != "Secret" and identity[2]:
                documents[identity] = text
            if len(documents) == OBJECTS:
                return "".join(f"---\n{text}" for text in documents.values())
    raise AssertionError


class Bench:
    def __init__(self, binary: str, folder: Path, runs: int) -> None:
        self.binary, self.folder, self.runs = binary, folder, runs

    def upload(self, store: str, file: str) -> float:
        flags = ["--component=bench", f"--store={self.folder / store}"]
        return run([self.binary, "variant", "upload", *flags, str(self.folder / file)]).seconds

    def best(self, store: str | None, file: str) -> float:
        """Each run starts from a copy of the store, or from none."""
        times = []
        for _ in range(self.runs):
            (self.folder / "timed.db").unlink(missing_ok=True)
            if store:
                shutil.copy(self.folder / store, self.folder / "timed.db")
            times.append(self.upload("timed.db", file))
        return min(times)

    def add_history(self, store: str, text: str) -> None:
        """Each upload changes one object, and the last changes it back."""
        for number in range(REVISIONS):
            (self.folder / "edited.yaml").write_text(text + (f"# {number}\n" if number < REVISIONS - 1 else ""))
            self.upload(store, "edited.yaml")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("charts", type=Path)
    parser.add_argument("--runs", type=int, default=7)
    args = parser.parse_args()
    text = sample(args.binary, sorted(args.charts.iterdir()))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.binary, Path(scratch), args.runs)
        large = "".join(text.replace(MARK, f"copy{copy}") for copy in range(10))
        for name, content in {"small": text, "large": large}.items():
            Path(scratch, f"{name}.yaml").write_text(content)
            Path(scratch, f"{name}-new.yaml").write_text(re.sub(r"(?m)^( +image: .*?)(\"?)$", r"\1-new\2", content))
            bench.upload(f"{name}.db", f"{name}.yaml")
        Path(scratch, "kustomization.yaml").write_text("resources: [small.yaml]\n")
        peer = min(run(["kustomize", "build", scratch]).seconds for _ in range(3))
        shutil.copy(Path(scratch, "small.db"), Path(scratch, "old.db"))
        bench.add_history("old.db", text)
        print(f"{OBJECTS:,} objects, {len(text) / 1e6:.1f} MB; kustomize build takes {peer * 1e3:.0f} ms\n")
        print(f"| Upload | {OBJECTS:,} | Ratio | {OBJECTS * 10:,} | Growth | After {REVISIONS:,} uploads |")
        print("|---|---|---|---|---|---|")
        failures = []
        for row, has_store, suffix in (("First", False, ""), ("Unchanged", True, ""), ("New images", True, "-new")):
            small, big = (
                bench.best(f"{it}.db" if has_store else None, f"{it}{suffix}.yaml") for it in ("small", "large")
            )
            old = f"{bench.best('old.db', f'small{suffix}.yaml') * 1e3:.0f} ms" if has_store else ""
            cells = [
                row,
                f"{small * 1e3:.0f} ms",
                f"{peer / small:.1f}x",
                f"{big * 1e3:.0f} ms",
                f"{big / small:.1f}x",
                old,
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
            failures += [row] * (peer / small < MIN_RATIO or big / small > MAX_GROWTH)
    sys.exit(f"too slow: {failures}" if failures else 0)


if __name__ == "__main__":
    main()
