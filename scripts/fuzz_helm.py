#!/usr/bin/env python3
"""Render random templates or charts with helm and with forelook, and print each disagreement.

    scripts/fuzz_helm.py templates target/quick/forelook --count 2000
    scripts/fuzz_helm.py charts target/quick/forelook --count 300

Once it is fixed, a disagreement belongs in crates/helm/tests/cases.
"""

import argparse
import base64
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from random_chart import Chart
from random_template import VALUES, Template

# Each template gets its own copy of the values, since it may change them.
PROLOGUE = '{{ $_ := set . "Values" (deepCopy .Values) }}{{ $d := dict "a" (dict "k" 1) "b" 0 }}{{ $l := list 1 "a" }}'
BATCH = 200


def render(program: str, files: dict[str, str], flags: list[str]) -> str | None:
    """The output, or None for a refusal."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in files.items():
            path = Path(scratch, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
        command, environment = [program, "template", "chart", *flags], {**os.environ, "TZ": "UTC"}
        done = subprocess.run(command, cwd=scratch, env=environment, capture_output=True, timeout=60, check=False)
    if done.returncode not in (0, 1) and program != "helm":
        return f"crash: {done.stderr!r}"
    return None if done.returncode else done.stdout.decode(errors="replace")


def evaluate(program: str, templates: list[str]) -> list[bytes] | None:
    files = {f"chart/templates/_{number}": PROLOGUE + template for number, template in enumerate(templates)}
    calls = (f'# {{{{ include "c/templates/_{n}" (omit . "") | b64enc }}}}.\n' for n in range(len(templates)))
    files["chart/templates/all.yaml"] = "".join(calls)
    files["chart/Chart.yaml"] = "{apiVersion: v2, name: c, version: 1.0.0}"
    files["values.json"] = json.dumps(VALUES)
    output = render(program, files, ["-f", "values.json"])
    if output is None or output.startswith("crash"):
        return None if output is None else [output.encode()]
    return [base64.b64decode(text) for text in re.findall(r"^# (\S*)\.$", output, re.MULTILINE)]


def ask_helm(templates: list[str]) -> list[bytes | None]:
    """One failure spoils a run, so a batch that fails is halved."""
    if (results := evaluate("helm", templates)) is not None:
        return list(results)
    half = len(templates) // 2
    return ask_helm(templates[:half]) + ask_helm(templates[half:]) if half else [None]


def compare_templates(binary: str, templates: list[str]) -> Iterator[str]:
    ours = {template: next(iter(evaluate(binary, [template]) or []), None) for template in templates}
    accepted = [template for template, result in ours.items() if result is not None]
    batches = [accepted[start : start + BATCH] for start in range(0, len(accepted), BATCH)]
    for batch in batches + [[template] for template, result in ours.items() if result is None]:
        for template, expected in zip(batch, ask_helm(batch), strict=True):
            if expected != ours[template]:
                yield f"{template}\n  helm:     {expected!r}\n  forelook: {ours[template]!r}"


def compare_charts(binary: str, charts: list[Chart]) -> Iterator[str]:
    for chart in charts:
        expected, actual = (render(program, chart.files, chart.flags) for program in ("helm", binary))
        if expected != actual:
            files = "".join(f"-- {name}\n{text}\n" for name, text in chart.files.items() if "templates/" not in name)
            yield f"== {' '.join(chart.flags)}\n{files}-- helm\n{expected}\n-- forelook\n{actual}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=["templates", "charts"])
    parser.add_argument("binary", type=Path)
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    binary, rng = str(args.binary.resolve()), random.Random(args.seed)
    if args.kind == "templates":
        found = list(compare_templates(binary, [Template(rng).make() for _ in range(args.count)]))
    else:
        found = list(compare_charts(binary, [Chart(rng) for _ in range(args.count)]))
    print(*found, f"{len(found)} disagreements in {args.count} {args.kind}", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
