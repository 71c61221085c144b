#!/usr/bin/env python3
"""Write what the real kustomize prints into the `-- output` part of each case in crates/kustomize/tests/cases.

A case that ends in `-- error` keeps its text, which is forelook's own message, but kustomize must fail on it.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

CASES = Path(__file__).resolve().parent.parent / "crates/kustomize/tests/cases"


def recorded(case: str) -> str:
    title, *parts = re.split(r"^-- (.*)\n", case, flags=re.MULTILINE)
    *files, (ending, _) = zip(parts[::2], parts[1::2], strict=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in files:
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_text(content)
        done = subprocess.run(["kustomize", "build", scratch], capture_output=True, text=True, check=False)
    if (done.returncode != 0) != (ending == "error"):
        print(f"{title.strip()}: kustomize disagrees: {done.stderr[:400]}{done.stdout}", file=sys.stderr)
    return case if ending == "error" else f"{case.partition('-- output')[0]}-- output\n{done.stdout}\n"


def main() -> None:
    for path in sorted(CASES.glob("*.txt")):
        cases = re.split(r"^(?=== )", path.read_text(), flags=re.MULTILINE)[1:]
        path.write_text("".join(map(recorded, cases)).rstrip("\n") + "\n")


if __name__ == "__main__":
    main()
