"""Inputs for `template` and `kustomize`."""

from .charts import serve_charts
from .shapes import Job, Shape, Site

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


SUBCHART_TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
  labels: {{- include "shared.labels" . | nindent 4 }}
data: {{- toYaml (merge .Values.settings .Values.global.settings) | nindent 2 }}
"""

LAYER = """\
resources: [../layer-{below}]
commonAnnotations: {{layer-{n}: passed}}
images: [{{name: example.com/app, newTag: '{n}'}}]
configMapGenerator: [{{name: settings-0, behavior: merge, literals: [LAYER={n}]}}]
patches:
- target: {{kind: Deployment}}
  patch: '[{{"op": "add", "path": "/spec/replicas", "value": {n}}}]'
"""


def kustomize(folder: str) -> list[Job]:
    return [Job(f"kustomize {folder}", "`kustomize`", [f"kustomize build {folder}"], prints_as_peer=True)]


def template(arguments: str, *, uses_cache: bool = False) -> list[Job]:
    peers = [f"helm template {arguments}"]
    return [Job(f"template {arguments}", "`template`", peers, prints_as_peer=True, uses_cache=uses_cache)]


def chart_file(name: str) -> str:
    return f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n"


def wide_overlay(site: Site, objects: int) -> list[Job]:
    """An app is three objects and a generated ConfigMap. There is one patch for each ten objects."""
    apps = range(objects // 4)
    generators = "".join(GENERATOR.format(n=n) for n in apps)
    patches = "".join(PATCHES[n % len(PATCHES)].format(n=n * 2) for n in range(objects // 10))
    site.write(
        {
            "base/kustomization.yaml": "resources: [apps.yaml]\n",
            "base/apps.yaml": "".join(APP.format(n=n) for n in apps),
            "top/kustomization.yaml": f"{OVERLAY}configMapGenerator:\n{generators}patches:\n{patches}",
        }
    )
    return kustomize("top")


def deep_overlays(site: Site, depth: int) -> list[Job]:
    base = f"resources: [apps.yaml]\nconfigMapGenerator:\n{GENERATOR.format(n=0)}"
    site.write({"layer-0/kustomization.yaml": base, "layer-0/apps.yaml": "".join(APP.format(n=n) for n in range(30))})
    site.write({f"layer-{n}/kustomization.yaml": LAYER.format(n=n, below=n - 1) for n in range(1, depth + 1)})
    return kustomize(f"layer-{depth}")


def ranging_chart(site: Site, objects: int) -> list[Job]:
    values = "apps:\n" + "".join(APP_VALUES.format(n=n) for n in range(objects))
    site.write({"top/Chart.yaml": chart_file("top"), "top/templates/apps.yaml": TEMPLATE, "top/values.yaml": values})
    return template("top")


def umbrella(site: Site, subcharts: int) -> list[Job]:
    """Each subchart has a condition, its own defaults, globals, and a copy of one shared helper."""
    names = [f"part{n}" for n in range(subcharts)]
    listed = "".join(f"- {{name: {name}, version: 1.0.0, condition: {name}.enabled}}\n" for name in names)
    settings = "".join(f"  key{n}: value{n}\n" for n in range(40))
    values = "global:\n  settings: {region: north}\n" + "".join(f"{name}: {{enabled: true}}\n" for name in names)
    site.write({"top/Chart.yaml": f"{chart_file('top')}dependencies:\n{listed}", "top/values.yaml": values})
    for name in names:
        files = {
            "Chart.yaml": chart_file(name),
            "values.yaml": f"settings:\n{settings}",
            "templates/_shared.tpl": '{{- define "shared.labels" -}}\nchart: {{ .Chart.Name }}\n{{- end }}\n',
            "templates/settings.yaml": SUBCHART_TEMPLATE,
            "templates/app.yaml": APP.format(n="{{ .Chart.Name }}"),
        }
        site.write({f"top/charts/{name}/{file}": text for file, text in files.items()})
    return template("top")


def large_index(site: Site, versions: int) -> list[Job]:
    address = site.servers.enter_context(serve_charts([f"chart{n}" for n in range(100)], versions // 100))
    return template(f"chart50 --repo {address} --set image=app:1", uses_cache=True)


SHAPES = (
    Shape("An overlay of {} objects, with a prefix, labels, patches and generators", 1_000, wide_overlay),
    Shape("{} overlays on top of each other, over 91 objects", 9, deep_overlays),
    Shape("A chart that ranges over {} values", 1_000, ranging_chart),
    Shape("An umbrella of {} subcharts", 50, umbrella),
    Shape("A chart from a Helm repository that lists {} versions", 5_000, large_index),
)
