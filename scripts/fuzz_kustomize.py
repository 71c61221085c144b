#!/usr/bin/env python3
"""Build random overlays with kustomize and with forelook, and print each disagreement, shrunk.

    scripts/fuzz_kustomize.py target/quick/forelook --count 500

A disagreement belongs in crates/kustomize/tests/cases once it is fixed; it is printed in that format.
"""

import argparse
import copy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from random_overlay import Overlay, Tree, to_text


def build(command: list[str], directory: Path) -> str:
    done = subprocess.run([*command, "."], cwd=directory, capture_output=True, text=True, timeout=60, check=False)
    if done.returncode in (0, 1) or command[0] == "kustomize":
        return f"error: {done.stderr}" if done.returncode else done.stdout
    return f"crash: {done.stderr}"


def outcomes(tree: Tree, binary: str) -> tuple[str, str]:
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in tree.items():
            path = Path(scratch, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(to_text(content))
        return build(["kustomize", "build"], Path(scratch)), build([binary, "kustomize"], Path(scratch))


def verdict(expected: str, actual: str) -> tuple[bool, bool] | None:
    """Which side failed, or None if they agree."""
    failed = expected.startswith("error:"), actual.startswith("error:")
    return None if all(failed) or expected == actual else failed


def removable(node: Any) -> Iterator[tuple[Any, Any]]:
    """Each container with each of its keys, outermost first. Safe against removal of the one just given."""
    level = [node]
    while level:
        for container in level:
            yield from ((container, key) for key in reversed(keys_of(container)))
        level = [container[key] for container in level for key in keys_of(container)]


def keys_of(node: Any) -> list[Any]:
    return list(node) if isinstance(node, dict) else list(range(len(node))) if isinstance(node, list) else []


def shrink(tree: Tree, binary: str) -> Tree:
    tree = copy.deepcopy(tree)
    wanted = verdict(*outcomes(tree, binary))
    for container, key in removable(tree):
        if key in ("apiVersion", "kind", "op"):
            continue
        removed = container.pop(key)
        if verdict(*outcomes(tree, binary)) == wanted:
            continue
        if isinstance(container, list):
            container.insert(key, removed)
        else:
            container[key] = removed
    return tree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, help="the forelook program")
    parser.add_argument("--first", type=int, default=0, help="the number of the first overlay")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--shrink", type=int, default=3, help="how many disagreements to shrink and print")
    args = parser.parse_args()
    binary, built, different = str(args.binary.resolve()), 0, []
    for number in range(args.first, args.first + args.count):
        tree = Overlay(number).tree()
        expected, actual = outcomes(tree, binary)
        built += not expected.startswith("error:")
        if verdict(expected, actual) is None:
            continue
        different.append(number)
        if len(different) <= args.shrink:
            tree = shrink(tree, binary)
            expected, actual = outcomes(tree, binary)
            files = "".join(f"-- {name}\n{to_text(content)}" for name, content in tree.items())
            print(f"== overlay {number}\n{files}-- output\n{expected}-- forelook gives\n{actual}", flush=True)
    print(f"{args.count} overlays, {built} of them valid; disagreements: {different or 'none'}")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
