#!/usr/bin/env python3
"""Time an overlay and a chart at growing sizes, with forelook and with the real programs.

    scripts/bench_engines.py target/release/forelook

Needs helm and kustomize on the path. Times are user plus system CPU, the best of --runs. The script fails if the
outputs differ, or if ten times the objects cost forelook more than twelve times as much.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SIZES = (1_000, 3_000, 10_000)
MAX_GROWTH = 12

APP = """\
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app-{n}
spec:
  selector:
    matchLabels:
      app: app-{n}
  template:
    metadata:
      labels:
        app: app-{n}
    spec:
      serviceAccountName: app-{n}
      containers:
      - name: main
        image: example.com/app:1.{n}
        envFrom:
        - configMapRef:
            name: settings-{n}
---
apiVersion: v1
kind: Service
metadata:
  name: app-{n}
spec:
  selector:
    app: app-{n}
  ports:
  - port: 80
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: app-{n}
"""

OVERLAY = """\
resources: [../base]
namePrefix: prod-
labels:
- pairs: {tier: prod}
  includeSelectors: true
"""

GENERATOR = "- {{name: settings-{n}, literals: [ID={n}]}}\n"

# The three ways in which a patch finds and changes its object.
PATCHES = (
    "- patch: '{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: app-{n}}}, spec: {{replicas: 3}}}}'\n",
    """\
- target: {{kind: Deployment, name: app-{n}}}
  patch: '{{kind: Deployment, metadata: {{name: any}}, spec: {{template: {{spec: {{containers: [{{name: side}}]}}}}}}}}'
""",
    """\
- target: {{kind: Service, name: app-{n}}}
  patch: '[{{"op": "replace", "path": "/spec/ports/0/port", "value": 8080}}]'
""",
)

TEMPLATE = """\
{{- define "labels" -}}
app: {{ .name | quote }}
release: {{ .root.Release.Name }}
{{- end }}
{{- range $name, $app := .Values.apps }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-%s" $.Release.Name $name | trunc 63 }}
  labels: {{- include "labels" (dict "name" $name "root" $) | nindent 4 }}
data:
  url: {{ tpl $app.url $ }}
  {{- toYaml $app.settings | nindent 2 }}
{{- end }}
"""

APP_VALUES = """\
  app-{n}:
    url: http://app-{n}.{{{{ .Release.Namespace }}}}
    settings: {{id: '{n}', level: info}}
"""


def overlay(objects: int) -> dict[str, str]:
    """An app is three objects and a generated ConfigMap. There is one patch for each ten objects."""
    apps = range(objects // 4)
    generators = "".join(GENERATOR.format(n=n) for n in apps)
    patches = "".join(PATCHES[n % len(PATCHES)].format(n=n * 2) for n in range(objects // 10))
    return {
        "base/kustomization.yaml": "resources: [apps.yaml]\n",
        "base/apps.yaml": "".join(APP.format(n=n) for n in apps),
        "top/kustomization.yaml": f"{OVERLAY}configMapGenerator:\n{generators}patches:\n{patches}",
    }


def chart(objects: int) -> dict[str, str]:
    return {
        "top/Chart.yaml": "{apiVersion: v2, name: top, version: 1.0.0}\n",
        "top/templates/apps.yaml": TEMPLATE,
        "top/values.yaml": "apps:\n" + "".join(APP_VALUES.format(n=n) for n in range(objects)),
    }


class Workload(NamedTuple):
    files: Callable[[int], dict[str, str]]
    subcommand: str
    peer: tuple[str, str]


WORKLOADS = (Workload(overlay, "kustomize", ("kustomize", "build")), Workload(chart, "template", ("helm", "template")))


class Run(NamedTuple):
    seconds: float
    digest: str


def run(command: list[str]) -> Run:
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"failed: {' '.join(command)}")
        output.seek(0)
        return Run(usage.ru_utime + usage.ru_stime, hashlib.file_digest(output, "sha256").hexdigest())


def measure(workload: Workload, objects: int, binary: str, runs: int, with_peer: bool) -> float:
    """Print one row, and return forelook's time."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in workload.files(objects).items():
            path = Path(scratch, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        top = str(Path(scratch, "top"))
        ours = min(run([binary, workload.subcommand, top]) for _ in range(runs))
        row = f"{workload.files.__name__:<8}{objects:>7} objects{ours.seconds * 1e3:9.1f} ms"
        if with_peer:
            peer = run([*workload.peer, top])
            if peer.digest != ours.digest:
                sys.exit(f"{row}: the output is not what {workload.peer[0]} prints")
            row += f"{workload.peer[0]:>12}{peer.seconds * 1e3:9.0f} ms{peer.seconds / ours.seconds:8.0f}x"
    print(row, flush=True)
    return ours.seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", help="the forelook program")
    parser.add_argument("--runs", type=int, default=9, help="runs of forelook at each size (default 9)")
    parser.add_argument(
        "--peer-limit",
        type=int,
        default=1_000,
        metavar="OBJECTS",
        help="the largest size at which a real program is run, once (default 1000, which takes kustomize a minute)",
    )
    args = parser.parse_args()
    growths = []
    for workload in WORKLOADS:
        times = [measure(workload, size, args.binary, args.runs, size <= args.peer_limit) for size in SIZES]
        growths.append(times[-1] / times[0])
        print(f"{SIZES[-1]} objects take {growths[-1]:.1f} times as long as {SIZES[0]}\n")
    return 0 if max(growths) <= MAX_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
