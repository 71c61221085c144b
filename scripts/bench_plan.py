#!/usr/bin/env python3
"""Time `forelook plan` beside `kubectl diff --server-side`, against a real API server.

    scripts/bench_plan.py target/release/forelook

An app is five objects, and a namespace has twenty apps. One Deployment in twenty has a new image. Then 20,000 objects
of the same kinds are added in other namespaces, and 20,000 more in the same ones, and the plan is timed after each.
Times are wall time, the median of --runs. Needs etcd, kube-apiserver and kubectl on the path, and Linux.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import yaml
from local_cluster import Cluster, Json, started

SIZES = (500, 5_000)
FOREIGN = 20_000
APPS_PER_NAMESPACE = 20
IDLE_TICKS = 75  # 15% of one core for five seconds.
MIN_RATIO = 10
MAX_MEGABYTES = 300


class Timing(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def app(name: str, namespace: str, tag: int, *, has_labels: bool) -> list[Json]:
    labels = {"app.kubernetes.io/name": name}
    container = {
        "name": "main",
        "image": f"example.com/{name}:1.{tag}",
        "ports": [{"name": "http", "containerPort": 8080}],
        "env": [
            {"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}},
            {"name": "MODE", "value": "x"},
        ],
        "envFrom": [{"configMapRef": {"name": name}}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
        "resources": {"requests": {"cpu": "0.1", "memory": "128Mi"}},
    }
    pod = {"metadata": {"labels": labels}, "spec": {"serviceAccountName": name, "containers": [container]}}
    bodies: list[tuple[str, str, Json]] = [
        ("apps/v1", "Deployment", {"spec": {"selector": {"matchLabels": labels}, "template": pod}}),
        ("v1", "Service", {"spec": {"selector": labels, "ports": [{"port": 80, "targetPort": "http"}]}}),
        ("v1", "ConfigMap", {"data": {f"KEY_{index}": f"value {index}" for index in range(8)}}),
        ("v1", "ServiceAccount", {}),
        ("policy/v1", "PodDisruptionBudget", {"spec": {"maxUnavailable": 1, "selector": {"matchLabels": labels}}}),
    ]
    metadata = {"name": name, "namespace": namespace, **({"labels": labels} if has_labels else {})}
    return [{"apiVersion": version, "kind": kind, "metadata": metadata, **body} for version, kind, body in bodies]


def apps(prefix: str, objects: int, namespaces: list[str], *, has_labels: bool, is_edited: bool = False) -> list[Json]:
    def one(index: int) -> list[Json]:
        tag = int(is_edited and index % 20 == 0)
        return app(f"{prefix}-{index}", namespaces[index % len(namespaces)], tag, has_labels=has_labels)

    return [item for index in range(objects // 5) for item in one(index)]


def create(cluster: Cluster, items: list[Json]) -> None:
    for namespace in {item["metadata"]["namespace"] for item in items}:
        cluster.add_namespace(namespace)
    if not all(map(cluster.apply, items)):
        sys.exit("the server refused an object")


def busy_ticks() -> int:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return user + nice + system


def wait_until_idle() -> None:
    """The server goes on working for a while after many writes, which would count against whatever is timed."""
    for _ in range(60):
        before = busy_ticks()
        time.sleep(5)
        if busy_ticks() - before < IDLE_TICKS:
            return
    print("the machine has not come to rest", file=sys.stderr)


def timed(cluster: Cluster, command: list[str | Path], user: str, runs: int) -> Timing:
    wait_until_idle()
    timings = []
    for _ in range(runs):
        with (cluster.folder / "output").open("w+") as output:
            start = time.perf_counter()
            # GNU time's own child starts small, so its peak memory is not that of this script.
            wrapped: list[str | Path] = ["time", "-f", "%M", "-o", cluster.folder / "memory", *command]
            subprocess.run(
                wrapped, env=cluster.environment(user), stdout=output, stderr=subprocess.DEVNULL, check=False
            )
            seconds = time.perf_counter() - start
            output.seek(0)
            kilobytes = int((cluster.folder / "memory").read_text().split()[-1])
            timings.append(Timing(seconds, kilobytes / 1000, output.read()))
    return Timing(
        statistics.median(it.seconds for it in timings), max(it.megabytes for it in timings), timings[0].output
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=lambda text: Path(text).resolve())
    parser.add_argument("--runs", type=int, default=9, help="of forelook; kubectl gets a third as many")
    parser.add_argument("--no-labels", action="store_true", help="leave labels off our objects, the worst case")
    args = parser.parse_args()
    has_labels, failures = not args.no_labels, []
    print(
        "| Objects | kubectl diff | plan | Ratio | Memory | Others elsewhere | Others here too |\n|---|---|---|---|---|---|---|"
    )
    for size in SIZES:
        with started() as cluster:
            namespaces = [f"team-{index}" for index in range(size // 5 // APPS_PER_NAMESPACE)]
            create(cluster, apps("app", size, namespaces, has_labels=has_labels))
            file, edited = (
                cluster.folder / "all.yaml",
                apps("app", size, namespaces, has_labels=has_labels, is_edited=True),
            )
            file.write_text(yaml.dump_all(json.loads(json.dumps(edited))))
            plan: list[str | Path] = [args.binary, "plan", file]
            peer = timed(cluster, ["kubectl", "diff", "--server-side", "-f", file], "admin", max(args.runs // 3, 1))
            alone = timed(cluster, plan, "reader", args.runs)
            crowded = []
            for others in ([f"other-{index}" for index in range(50)], namespaces):
                create(cluster, apps("foreign", FOREIGN, others, has_labels=True))
                crowded.append(timed(cluster, plan, "reader", args.runs))
        changed = peer.output.count("\n+++ ")
        if (
            f"0 to create, {changed} to change" not in alone.output
            or any(it.output != alone.output for it in crowded)
            or not changed
        ):
            sys.exit(f"kubectl finds {changed} changes, and forelook says {alone.output[-80:]!r}")
        ratio, megabytes = peer.seconds / alone.seconds, max(it.megabytes for it in [alone, *crowded])
        times = f"{peer.seconds:.2f} s | {alone.seconds:.3f} s | {ratio:.1f}x"
        print(
            f"| {size:,} | {times} | {megabytes:.0f} MB | {crowded[0].seconds:.3f} s | {crowded[1].seconds:.3f} s |",
            flush=True,
        )
        failures += [size] * (ratio < MIN_RATIO or megabytes > MAX_MEGABYTES)
    sys.exit(f"too slow or too large at {failures}" if failures else 0)


if __name__ == "__main__":
    main()
