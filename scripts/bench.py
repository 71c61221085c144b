#!/usr/bin/env python3
"""Time every command of forelook, beside the real programs, and write the tables of docs/performance.md.

    scripts/bench.py target/release/forelook --write
    scripts/bench.py target/release/forelook engines repositories --shapes 'umbrella|clusters'

It needs Linux, GNU time and the programs that `scripts/test-with-servers --install` gives, and a machine that does
nothing else. It fails if an output is wrong, a target is missed or, in a whole run, a command has no row.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import corpus, engines, plans, repositories, server, stores, uploads
from benchmarks.measure import Bench
from benchmarks.shapes import shape_table

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/performance.md"
PROGRAMS = Path(os.environ.get("FORELOOK_TEST_PROGRAMS") or Path.home() / ".cache/forelook-test-programs")

# Each gives lines of Markdown, which stand under its name in the page.
SECTIONS: dict[str, Callable[[Bench], Iterator[str]]] = {
    "suites": corpus.suites,
    "cores": corpus.cores_and_cache,
    "engines": partial(shape_table, shapes=engines.SHAPES),
    "repositories": partial(shape_table, shapes=repositories.SHAPES),
    "stores": partial(shape_table, shapes=stores.SHAPES),
    "uploads": uploads.section,
    "plans": plans.section,
    "server": server.section,
}


def commands(binary: str, parent: str = "") -> Iterator[str]:
    """Every command that has no subcommand, as `--help` lists them."""
    text = subprocess.run([binary, *parent.split(), "--help"], capture_output=True, text=True, check=True).stdout
    listed = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    names = [name for name in re.findall(r"(?m)^  (\S+)", listed) if name != "help"]
    yield from [] if names else [parent]
    for name in names:
        yield from commands(binary, f"{parent} {name}".strip())


def write(name: str, lines: list[str]) -> None:
    start, end = f"<!-- bench: {name} -->\n", "<!-- end -->\n"
    before, found, rest = PAGE.read_text().partition(start)
    if not found:
        sys.exit(f"{PAGE} has no line {start}")
    PAGE.write_text(before + start + "".join(f"{line}\n" for line in lines) + rest[rest.index(end) :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="the forelook program")
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)} (default: all)")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--write", action="store_true", help="put the tables in docs/performance.md")
    choice.add_argument("--shapes", default="", metavar="REGEX", help="generated inputs, by their function's name")
    parser.add_argument("--runs", type=int, default=5, help="of each command (default 5)")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared", help="holds corpus/ and tools/")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}")
    folders = [PROGRAMS / "peers/bin", PROGRAMS / "cluster/bin", *Path("/usr/lib/postgresql").glob("*/bin")]
    os.environ["PATH"] = os.pathsep.join([*map(str, folders), os.environ["PATH"]])

    bench = Bench(str(args.binary.resolve()), args.runs, args.shared.resolve(), re.compile(args.shapes))
    for name in args.sections or SECTIONS:
        print(f"\n## {name}\n")
        lines = []
        for line in SECTIONS[name](bench):
            print(line, flush=True)
            lines.append(line)
        if args.write:
            write(name, lines)
    for command in commands(bench.binary) if not args.sections and not args.shapes else []:
        is_timed = any(f"{timed} ".startswith(f"{command} ") for timed in bench.timed)
        bench.expect(is_met=is_timed, target=f"a row for `{command}`")
    sys.exit("\n".join(f"missed: {target}" for target in bench.misses) or 0)


if __name__ == "__main__":
    main()
