"""Time forelook on generated Flux repositories of two sizes, to show that cost grows only as the job does.

usage: scripts/bench_flux.py target/release/forelook
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

RUNS = 5
FILES_PER_APP = 49
DEPENDENCIES = 50


def kustomization(name: str, path: str, more: str = "") -> str:
    return (
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n"
        f"metadata: {{name: {name}, namespace: flux-system}}\n"
        f"spec:\n  path: ./{path}\n  prune: true\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n{more}"
    )


def config_map(name: str) -> str:
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: apps\ndata:\n  word: old\n"


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def many_files(root: Path, count: int) -> list[str]:
    """`count` Kustomizations with 50 files each, and an edit to one file."""
    for app in range(count):
        write(root / f"cluster/app{app}.yaml", kustomization(f"app{app}", f"apps/app{app}"))
        for file in range(FILES_PER_APP):
            write(root / f"apps/app{app}/map{file}.yaml", config_map(f"app{app}-{file}"))
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    for step in ("init -q -b main", "add -A", "commit -qm base"):
        subprocess.run(["git", *identity, *step.split()], cwd=root, check=True)
    write(root / "apps/app0/map0.yaml", config_map("app0-0").replace("old", "new"))
    return ["diff", "-p", "cluster", "--base", "main"]


def dense_dependencies(root: Path, count: int) -> list[str]:
    """`count` Kustomizations, each depending on the 50 before it."""
    for app in range(count):
        names = ", ".join(f"{{name: app{other}}}" for other in range(max(0, app - DEPENDENCIES), app))
        write(root / f"cluster/app{app}.yaml", kustomization(f"app{app}", f"apps/{app}", f"  dependsOn: [{names}]\n"))
        write(root / f"apps/{app}/map.yaml", config_map(f"app{app}"))
    return ["build", "-p", "cluster"]


def measure(command: list[str], root: Path) -> tuple[float, float, int]:
    """CPU seconds, wall seconds and peak kilobytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{' '.join(command)} exits {process.returncode}")
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss


def compare(binary: Path, title: str, generate: Callable[[Path, int], list[str]], size: int) -> None:
    costs = []
    for count in (size // 10, size):
        with tempfile.TemporaryDirectory() as folder:
            command = [str(binary), *generate(Path(folder), count), "--no-cache"]
            cpu, wall, memory = min(measure(command, Path(folder)) for _ in range(RUNS))
        print(f"{title:<20}{count:>6} Kustomizations{cpu * 1e3:8.0f} ms CPU{wall * 1e3:8.0f} ms{memory / 1024:6.0f} MB")
        costs.append(cpu)
    print(f"{title:<20}ten times the size costs {costs[1] / costs[0]:.1f} times the CPU")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    compare(Path(sys.argv[1]).resolve(), "one-file diff", many_files, 1000)
    compare(Path(sys.argv[1]).resolve(), "dense dependsOn", dense_dependencies, 5000)
