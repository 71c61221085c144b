#!/usr/bin/env python3
"""Write what the real helm makes of each case in crates/helm/tests/cases into the case files."""

import json
import re
from pathlib import Path

from fuzz_helm import ask_helm, render
from random_template import VALUES

CASES = Path(__file__).resolve().parent.parent / "crates/helm/tests/cases"
DEFAULT_FILES = {"values.yaml": "", "chart/Chart.yaml": "{apiVersion: v2, name: top, version: 1.0.0}"}


def record_expressions(text: str) -> str:
    """A template on a line, and under it `= ` with its output in JSON, or `= null` if it fails."""
    lines = []
    for line in text.splitlines():
        if not line or line.startswith("##"):
            lines.append(line)
        elif not line.startswith("= "):
            (output,) = ask_helm([line])
            lines += [line, "= " + json.dumps(output if output is None else output.decode(), ensure_ascii=False)]
    return "\n".join(lines) + "\n"


def record_chart(case: str) -> str:
    """A title, files that each start with `-- NAME`, and last `-- output` or `-- error`."""
    case = re.split(r"^-- (?:output|error)\n", case, flags=re.MULTILINE)[0].rstrip("\n") + "\n"
    _, *parts = re.split(r"^-- (.*)\n", case, flags=re.MULTILINE)
    files = DEFAULT_FILES | dict(zip(parts[::2], parts[1::2], strict=True))
    output = render("helm", files, ["-f", "values.yaml", "--include-crds"])
    return f"== {case}" + ("-- error\n" if output is None else f"-- output\n{output.rstrip()}\n")


def main() -> None:
    expressions, charts = CASES / "expressions.txt", CASES / "charts.txt"
    (CASES / "values.json").write_text(json.dumps(VALUES) + "\n")
    expressions.write_text(record_expressions(expressions.read_text()))
    charts.write_text("\n".join(map(record_chart, re.split(r"^== ", charts.read_text(), flags=re.MULTILINE)[1:])))


if __name__ == "__main__":
    main()
