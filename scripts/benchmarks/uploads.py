"""Times `variant upload` of rendered charts beside `kustomize build`, which only reads and prints the same file."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import yaml

from .measure import Bench, duration, run, table, times
from .shapes import MAX_GROWTH

OBJECTS = 1_000
REVISIONS = 1_000
MIN_RATIO = 10
MARK = "copy0"


def sample(bench: Bench) -> str:
    """Objects of the corpus's charts whose name or namespace has the mark, so that copies of them do not clash."""
    charts = sorted((bench.shared / "corpus/helm/charts").iterdir())
    documents: dict[tuple[str, ...], str] = {}
    for number in count():
        chart, name = charts[number % len(charts)], f"{MARK}-{number}"
        command = [bench.binary, "template", name, str(chart), "--namespace", name, "--offline"]
        rendered = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        for text in re.split(r"(?m)^---\n", rendered):
            item = yaml.load(text, yaml.CBaseLoader) or {}
            identity = (item.get("kind", ""), *(item.get("metadata", {}).get(key, "") for key in ("namespace", "name")))
            if MARK in "".join(identity) and identity[0] != "Secret" and identity[2]:
                documents[identity] = text
            if len(documents) == OBJECTS:
                return "".join(f"---\n{text}" for text in documents.values())
    raise AssertionError


class Uploader:
    def __init__(self, binary: str, folder: Path, runs: int) -> None:
        self.binary, self.folder, self.runs = binary, folder, runs

    def upload(self, store: str, file: str) -> float:
        flags = ["--component=bench", f"--store={self.folder / store}"]
        return run([self.binary, "variant", "upload", *flags, file], self.folder).cpu

    def best(self, store: str | None, file: str) -> float:
        """Each run starts from a copy of the store, or from none."""
        seconds = []
        for _ in range(self.runs):
            (self.folder / "timed.db").unlink(missing_ok=True)
            if store:
                shutil.copy(self.folder / store, self.folder / "timed.db")
            seconds.append(self.upload("timed.db", file))
        return min(seconds)

    def add_history(self, store: str, text: str) -> None:
        """Each upload changes one object, and the last changes it back."""
        for number in range(REVISIONS):
            (self.folder / "edited.yaml").write_text(text + (f"# {number}\n" if number < REVISIONS - 1 else ""))
            self.upload(store, "edited.yaml")


def section(bench: Bench) -> Iterator[str]:
    text = sample(bench)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        uploader = Uploader(bench.binary, folder, bench.runs)
        copies = "".join(text.replace(MARK, f"copy{copy}") for copy in range(10))
        for name, content in {"small": text, "large": copies}.items():
            (folder / f"{name}.yaml").write_text(content)
            (folder / f"{name}-new.yaml").write_text(re.sub(r"(?m)^( +image: .*?)(\"?)$", r"\1-new\2", content))
            uploader.upload(f"{name}.db", f"{name}.yaml")
        (folder / "kustomization.yaml").write_text("resources: [small.yaml]\n")
        peer = min(run(["kustomize", "build"], folder).cpu for _ in range(3))
        shutil.copy(folder / "small.db", folder / "old.db")
        uploader.add_history("old.db", text)

        def cells(title: str, suffix: str, *, has_store: bool) -> list[str]:
            sizes = ("small", "large")
            small, large = (uploader.best(f"{it}.db" if has_store else None, f"{it}{suffix}.yaml") for it in sizes)
            old = duration(uploader.best("old.db", f"small{suffix}.yaml")) if has_store else ""
            bench.expect(is_met=peer / small >= MIN_RATIO and large / small <= MAX_GROWTH, target=f"upload: {title}")
            return [title, duration(small), times(peer / small), times(large / small), old]

        yield from table(
            ["Upload", f"{OBJECTS:,} objects", "Against kustomize", "Tenfold", f"After {REVISIONS:,} uploads"],
            [
                cells("First", "", has_store=False),
                cells("Unchanged", "", has_store=True),
                cells("New images", "-new", has_store=True),
            ],
        )
