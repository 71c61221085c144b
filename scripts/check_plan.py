#!/usr/bin/env python3
"""Check `forelook plan`, as a user who may only get and list, against a real API server.

    scripts/check_plan.py target/release/forelook CHARTS

CHARTS is a folder of chart archives. Three things must hold:

applied    after `kubectl apply --server-side` of a chart's render, its plan is empty
installed  after `helm install` of a chart, so are the plans of a tazuna.yaml and of a HelmRelease that name it
edits      for random edits of the applied objects, the plan changes the fields that the server's dry run changes

Needs etcd, kube-apiserver, kubectl, helm, kustomize and flux on the path.
"""

import argparse
import json
import sys
import tarfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from local_cluster import Cluster, Json, started
from random_edit import Editor

CLEAN = "No changes detected.\n"
CRD = "CustomResourceDefinition"
BOOKKEEPING = ("managedFields", "resourceVersion", "generation", "uid", "creationTimestamp")
MIN_AGREEMENT = 0.99
EDITS_PER_PLAN = 100

# helm-controller labels each object through a post-renderer.
POST_RENDERER = """#!/bin/sh
cd "$(mktemp -d -p "$HOME")" && cat > all.yaml
echo "{resources: [all.yaml], labels: [{pairs: {helm.toolkit.fluxcd.io/name: $1, helm.toolkit.fluxcd.io/namespace: $1}}]}" \\
  > kustomization.yaml
kustomize build
"""


def expect(cluster: Cluster, command: list[str | Path], text: str = "") -> str:
    done = cluster.run(command, text)
    if done.returncode:
        raise RuntimeError(f"{command[0]} {command[1]}: {done.stderr.strip().splitlines()[-1][:200]}")
    return done.stdout


def documents(text: str) -> Iterator[Json]:
    decoder, text = json.JSONDecoder(), text.lstrip()
    while text:
        item, end = decoder.raw_decode(text)
        yield from item.get("items", [item])
        text = text[end:].lstrip()


def render(cluster: Cluster, chart: Path, name: str) -> list[Json]:
    flags = ["--namespace", name, "--include-crds", "--no-hooks", "--kube-version=1.34.0"]
    text = expect(cluster, ["helm", "template", name, chart, *flags])
    return list(
        documents(expect(cluster, ["kubectl", "patch", "--local", "--type=merge", "-p{}", "-ojson", "-f-"], text))
    )


def calls_out(item: Json) -> bool:
    """Whether the server would try to reach a service for it."""
    return item["kind"] == "APIService" or "webhook" in (item.get("spec") or {}).get("conversion", {})


def is_clean(cluster: Cluster, command: list[str | Path], text: str = "") -> bool:
    done = cluster.run(command, text, "reader")
    if (done.returncode, done.stdout) != (0, CLEAN):
        print(f"NOT CLEAN: {command[2:]}\n{done.stdout[:3000]}{done.stderr[-1500:]}")
    return (done.returncode, done.stdout) == (0, CLEAN)


def kubectl_apply(cluster: Cluster, items: list[Json], *flags: str) -> None:
    """CRDs go first, and must be served before their objects can follow."""
    for are_crds in (True, False):
        if part := [item for item in items if (item["kind"] == CRD) == are_crds]:
            text = json.dumps({"apiVersion": "v1", "kind": "List", "items": part})
            expect(cluster, ["kubectl", "apply", "--server-side", "--force-conflicts", "-f-", *flags], text)
            for item in part if are_crds else []:
                while "Established" not in json.dumps(cluster.request("GET", cluster.path(item))[1]["status"]):
                    time.sleep(0.05)


def check_applied(cluster: Cluster, binary: Path, charts: list[Path], pool: dict[str, Json]) -> list[bool]:
    results = []
    for chart in charts:
        name = chart.stem
        try:
            cluster.add_namespace(name)
            items = [item for item in render(cluster, chart, name) if not calls_out(item)]
            kubectl_apply(cluster, [{**it, "metadata": {"namespace": name, **it["metadata"]}} for it in items])
        except RuntimeError as error:
            print(f"left out: {name}: {error}")
            continue
        if items:
            results.append(is_clean(cluster, [binary, "plan", "-n", name, "-"], "\n---\n".join(map(json.dumps, items))))
        for item in items:
            item["metadata"].setdefault("namespace", name)
            if "/namespaces/" not in cluster.path(item) or item["kind"] == "Namespace":
                del item["metadata"]["namespace"]
            pool[cluster.path(item)] = item
    return results


def write_project(folder: Path, chart: Path, name: str) -> list[Json]:
    """A tazuna.yaml and a Flux repository that both name the chart. Gives the repository's own objects."""
    with tarfile.open(chart) as archive:
        archive.extractall(folder / "charts", filter="data")
    path = f"./charts/{next((folder / 'charts').iterdir()).name}"
    options = {"defaultNamespace": name, "includeCRDs": True}
    manifest = {"name": name, "type": "helmfile", "path": "helmfile.yaml", "helmfile": options}
    (folder / "tazuna.yaml").write_text(json.dumps({"spec": {"manifests": [manifest]}}, indent=1))
    release = {"name": name, "namespace": name, "chart": path}
    (folder / "helmfile.yaml").write_text(json.dumps({"releases": [release]}, indent=1))
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    labels = {f"kustomize.toolkit.fluxcd.io/{key}": "flux-system" for key in ("name", "namespace")}
    spec = {"chart": {"spec": {"chart": path, "sourceRef": source}}, "driftDetection": {"mode": "enabled"}}
    item = {
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": {"name": name, "namespace": name, "labels": labels},
        "spec": {"interval": "1h", **spec},
    }
    (folder / "cluster").mkdir()
    (folder / "cluster/release.yaml").write_text(json.dumps(item))
    return [item]


def check_installed(cluster: Cluster, binary: Path, charts: list[Path]) -> list[bool]:
    flux = expect(cluster, ["flux", "install", "--export", "--components=helm-controller"])
    flux = expect(cluster, ["kubectl", "patch", "--local", "--type=merge", "-p{}", "-ojson", "-f-"], flux)
    kubectl_apply(cluster, [item for item in documents(flux) if item["kind"] == CRD])
    plugin = cluster.folder / "home/.local/share/helm/plugins/label"
    plugin.mkdir(parents=True)
    (plugin / "run").write_text(POST_RENDERER)
    (plugin / "run").chmod(0o755)
    runtime = {"runtime": "subprocess", "runtimeConfig": {"platformCommand": [{"command": str(plugin / "run")}]}}
    description = {"apiVersion": "v1", "type": "postrenderer/v1", "name": "label", "version": "1.0.0", **runtime}
    (plugin / "plugin.yaml").write_text(json.dumps(description))
    results = []
    for chart in charts:
        name, folder = chart.stem, cluster.folder / "projects" / chart.stem
        flags: list[str | Path] = [
            name,
            chart,
            "--namespace",
            name,
            "--no-hooks",
            "--take-ownership",
            "--force-conflicts",
        ]
        try:
            items = render(cluster, chart, name)
            if any(map(calls_out, items)):
                raise RuntimeError("it has an object for which the server would call a service")
            cluster.add_namespace(name)
            expect(cluster, ["helm", "install", *flags])
        except RuntimeError as error:
            print(f"left out: {name}: {error}")
            continue
        kubectl_apply(cluster, write_project(folder, chart, name), "--field-manager=kustomize-controller")
        expect(cluster, ["git", "init", "--quiet", folder])
        is_project_clean = is_clean(cluster, [binary, "plan", "-f", folder / "tazuna.yaml"])
        expect(cluster, ["helm", "uninstall", name, "--namespace", name, "--no-hooks"])
        expect(cluster, ["helm", "install", *flags, "--post-renderer=label", f"--post-renderer-args={name}"])
        results.append(is_clean(cluster, [binary, "plan", "-p", folder / "cluster"]) and is_project_clean)
        # The next chart may bring the same CRDs in another version.
        for item in (item for item in items if item["kind"] == CRD):
            cluster.request("DELETE", cluster.path(item))
    return results


def stripped(item: Json) -> Json:
    """Without what the server keeps for itself, and a DaemonSet's counter of its templates."""
    metadata = {key: value for key, value in item["metadata"].items() if key not in BOOKKEEPING}
    annotations = metadata.pop("annotations", {})
    metadata["annotations"] = {key: value for key, value in annotations.items() if "daemonset.template" not in key}
    return {**item, "metadata": metadata, "status": None}


def changed_fields(old: Any, new: Any, path: str = "") -> set[str]:
    """The paths of the scalars that differ."""
    if old == new:
        return set()
    sides = [dict(enumerate(side)) if isinstance(side, list) else side for side in (old, new)]
    maps = [side if isinstance(side, dict) else {} for side in sides]
    below = (changed_fields(maps[0].get(key), maps[1].get(key), f"{path}/{key}") for key in {*maps[0], *maps[1]})
    is_scalar = any(side is not None and not isinstance(side, dict) for side in sides)
    return set().union(*below, [path] if is_scalar else [])


def interfere(cluster: Cluster, editor: Editor, item: Json) -> None:
    """A second manager sets a field by an update, or applies its own variant of the whole object."""
    if editor.random.random() < 0.5:
        cluster.apply(editor.edited(editor.edited(item, "remove")[0], "add")[0], "rival")
    else:
        live = cluster.request("GET", cluster.path(item))[1]
        edited = editor.edited({**item, "metadata": {**item["metadata"]}}, editor.random.choice(["set", "add"]))[0]
        edited["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"]
        cluster.request("PATCH", cluster.path(item) + "?fieldManager=editor", edited, "application/merge-patch+json")


def check_edits(cluster: Cluster, binary: Path, pool: dict[str, Json], count: int, seed: int) -> Counter[str]:
    editor, tally = Editor(cluster, Random(seed)), Counter[str]()
    random = editor.random
    paths = [path for path, item in pool.items() if len(json.dumps(item)) < 100_000]
    # The kinds with most fields have most that can go wrong.
    weights = [6 if "template" in pool[path].get("spec", {}) else 1 for path in paths]
    while tally["edits"] < count:
        trials: dict[str, tuple[Json, Json, Json, str]] = {}
        while len(trials) < min(EDITS_PER_PLAN, count - tally["edits"], len(paths) // 2):
            path = random.choices(paths, weights)[0]
            if path in trials:
                continue
            has_rival = random.random() < 0.3
            if has_rival:
                interfere(cluster, editor, pool[path])
            item, first = editor.edited(pool[path])
            item, second = editor.edited(item) if random.random() < 0.4 else (item, "")
            if (after := cluster.apply(item, is_dry_run=True)) and item != pool[path]:
                live = cluster.request("GET", path)[1]
                trials[path] = (item, stripped(live), stripped(after), f"{first} {second}")
                tally["with a second manager"] += len({it["manager"] for it in live["metadata"]["managedFields"]}) > 1
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": [trial[0] for trial in trials.values()]})
        report = json.loads(cluster.run([binary, "plan", "-", "-o", "json"], text, "reader").stdout)
        changes = {(it["kind"], it["namespace"], it["name"]): it for it in report["changes"]}
        for path, (item, live, after, edit) in trials.items():
            change = changes.get((item["kind"], item["metadata"].get("namespace", ""), item["metadata"]["name"]))
            planned, real = (
                changed_fields(change["old"], change["new"]) if change else set(),
                changed_fields(live, after),
            )
            agrees = planned == real and bool(change) == (live != after)
            tally.update(["edits", *["changed"] * (live != after), *["agree"] * agrees])
            tally["missed"] += live != after and not change
            is_refused = change and change["caveat"]
            tally["wrongly refused"] += bool(is_refused)
            if not agrees:
                print(
                    f"DIFFERS: {path}: {edit}\n  plan only {sorted(planned - real)[:6]}, server only {sorted(real - planned)[:6]}"
                )
                print(f"  plan changes: {bool(change)}, server changes: {live != after}")
            if is_refused:
                found = [it for it in report["consequences"] if it["subjects"][0]["name"] == item["metadata"]["name"]]
                print(f"REFUSED: {path}: {edit}: {[it['details'] for it in found if it['severity'] == 'danger']}")
            # Some edits stay, so that later ones meet objects with a past.
            if random.random() < 0.3 and cluster.apply(item):
                pool[path] = item
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=lambda text: Path(text).resolve())
    parser.add_argument("charts", type=lambda text: Path(text).resolve())
    parser.add_argument("--only", choices=["applied", "installed"], help="`applied` includes the edits")
    parser.add_argument("--min-charts", type=int, default=40, help="how many the server must accept")
    parser.add_argument("--edits", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    charts, failures = sorted(args.charts.glob("*.tgz")), []
    for check in [args.only] if args.only else ["applied", "installed"]:
        with started() as cluster:
            if check == "applied":
                pool: dict[str, Json] = {}
                results = check_applied(cluster, args.binary, charts, pool)
                tally = check_edits(cluster, args.binary, pool, args.edits, args.seed)
                print(f"edits of {len(pool)} objects: {dict(tally)}")
                failures += ["edits"] * (tally["agree"] < MIN_AGREEMENT * tally["edits"] or tally["missed"] > 0)
                failures += ["refusals"] * bool(tally["wrongly refused"])
            else:
                results = check_installed(cluster, args.binary, charts)
            verbs = Counter(cluster.audited_verbs())
            print(f"{check}: {sum(results)} of {len(results)} charts plan clean; the audit log has {dict(verbs)}")
            failures += [check] * (not all(results) or len(results) < args.min_charts)
            failures += ["audit"] * (set(verbs) != {"get", "list"})
    sys.exit(f"failed: {', '.join(failures)}" if failures else 0)


if __name__ == "__main__":
    main()
