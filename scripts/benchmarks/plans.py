"""Times `plan` beside `kubectl diff --server-side`, against a real API server.

An app is five objects, and a namespace has twenty apps.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml
from local_cluster import Cluster, Json, started

from .measure import Bench, duration, table, times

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


def app(name: str, namespace: str, tag: int) -> list[Json]:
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
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return [{"apiVersion": version, "kind": kind, "metadata": metadata, **body} for version, kind, body in bodies]


def apps(prefix: str, objects: int, namespaces: list[str], *, is_edited: bool = False) -> list[Json]:
    def one(index: int) -> list[Json]:
        tag = int(is_edited and index % 20 == 0)
        return app(f"{prefix}-{index}", namespaces[index % len(namespaces)], tag)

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


def cells(bench: Bench, size: int) -> list[str]:
    with started() as cluster:
        namespaces = [f"team-{index}" for index in range(size // 5 // APPS_PER_NAMESPACE)]
        create(cluster, apps("app", size, namespaces))
        file = cluster.folder / "all.yaml"
        file.write_text(yaml.dump_all(json.loads(json.dumps(apps("app", size, namespaces, is_edited=True)))))
        plan: list[str | Path] = [bench.binary, "plan", file]
        peer = timed(cluster, ["kubectl", "diff", "--server-side", "-f", file], "admin", max(bench.runs // 3, 1))
        alone = timed(cluster, plan, "reader", bench.runs)
        crowded = []
        for others in ([f"other-{index}" for index in range(50)], namespaces):
            create(cluster, apps("foreign", FOREIGN, others))
            crowded.append(timed(cluster, plan, "reader", bench.runs))
    changed = peer.output.count("\n+++ ")
    is_steady = all(it.output == alone.output for it in crowded)
    if not (changed and is_steady and f"0 to create, {changed} to change" in alone.output):
        sys.exit(f"kubectl finds {changed} changes, and forelook says {alone.output[-80:]!r}")
    ratio, megabytes = peer.seconds / alone.seconds, max(it.megabytes for it in [alone, *crowded])
    bench.expect(is_met=ratio >= MIN_RATIO and megabytes <= MAX_MEGABYTES, target=f"plan of {size:,} objects")
    alone_cells = [duration(peer.seconds), duration(alone.seconds), times(ratio), f"{megabytes:.0f} MB"]
    return [f"{size:,}", *alone_cells, *(duration(it.seconds) for it in crowded)]


def section(bench: Bench) -> Iterator[str]:
    bench.timed.append("plan")
    headings = ["Objects", "kubectl diff", "plan", "Ratio", "Memory", "Others elsewhere", "Others here too"]
    return table(headings, (cells(bench, size) for size in SIZES))
