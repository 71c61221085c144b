"""Random kustomizations for fuzz_kustomize.py. Scalars are held as they are spelled in YAML."""

import copy
import random
from collections.abc import Callable, Iterator
from typing import Any

Map = dict[str, Any]
Tree = dict[str, Any]

STRINGS = ["a", "b", '"a"', "'b c'", '"5"', '"true"', "yes", '""', "x/y:z", "$(V)", "p-$(V)-$$(V)", '"l1\\nl2\\n"']
STRINGS += [">\n  one\n    two\n  three", "|-\n  5"]
SCALARS = [*STRINGS, "5", "0x1F", "1.10", "2.0", "12345678", "true", "null", "~", "", "2020-01-02", "1e3"]
NAMES = ["a", "b", "c.d"]
KINDS = {
    "Deployment": "apps/v1",
    "StatefulSet": "apps/v1",
    "Service": "v1",
    "ConfigMap": "v1",
    "Secret": "v1",
    "ServiceAccount": "v1",
    "Namespace": "v1",
    "Role": "rbac.authorization.k8s.io/v1",
    "RoleBinding": "rbac.authorization.k8s.io/v1",
    "ClusterRoleBinding": "rbac.authorization.k8s.io/v1",
    "ValidatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
    "Widget": "example.com/v1",
}
EMBEDDED = ['"a: 1 # one\\n# two\\nb:\\n  - c: x\\n"', """'{"a": 1, "b": [{"c": "<"}]}'""", """'a: "q"'"""]


class Documents(list[Any]):
    """A stream of YAML documents, or as a field's value the text of one."""


def lines(node: Any) -> list[str]:
    if isinstance(node, Documents):
        return [line for index, document in enumerate(node) for line in ["---"] * (index > 0) + lines(document)]
    if not node or isinstance(node, str):
        return str(node).split("\n")
    result = []
    for lead, child in [(f"{key}:", node[key]) for key in node] if isinstance(node, dict) else [("-", c) for c in node]:
        inner = lines(child)
        if isinstance(child, Documents) or (child and not isinstance(child, str)):
            result += [lead + " |" * isinstance(child, Documents), *(f"  {line}" for line in inner)]
        else:
            result += [f"{lead} {inner[0]}".rstrip(), *inner[1:]]
    return result


def to_text(node: Any) -> str:
    return "\n".join(lines(node)) + "\n"


def paths(node: Any, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if not isinstance(node, str):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield (*above, str(key))
            yield from paths(child, (*above, str(key)))


class Overlay(random.Random):
    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.files: Tree = {}
        self.objects: list[Map] = []

    def some(self, chance: float, **fields: Callable[[], Any] | list[Any]) -> Map:
        """Each field with the given chance, its value made by a function or picked from a list."""
        chosen = {key: source for key, source in fields.items() if self.random() < chance}
        return {
            key: source() if callable(source) else copy.deepcopy(self.choice(source)) for key, source in chosen.items()
        }

    def few(self, make: Callable[[], Any], most: int = 2) -> Callable[[], list[Any]]:
        return lambda: [make() for _ in range(self.randint(1, most))]

    def pairs(self) -> Map:
        return {key: self.choice(STRINGS[:6] + STRINGS[9:11]) for key in self.sample(["app", "tier", "x.io/y"], 2)}

    def loose(self) -> Map:
        return self.some(0.5, app=SCALARS, tier=SCALARS, v=SCALARS)

    def keyed(self, key: str, values: list[str], **fields: Callable[[], Any] | list[Any]) -> Callable[[], list[Any]]:
        return self.few(lambda: {**self.some(0.97, **{key: values}), **self.some(0.4, **fields)}, 3)

    def pod(self) -> Map:
        containers = self.keyed(
            "name",
            ["app", "side", '"app"'],
            image=["web", "web:1", "r.io:5/web:1@sha256:ab", '"db@sha256:ab"'],
            env=self.keyed("name", ["A", "B", "C"], value=SCALARS),
            ports=self.keyed("containerPort", ["80", "53"], protocol=["TCP", "UDP"], name=STRINGS),
            envFrom=self.few(lambda: {self.choice(["configMapRef", "secretRef"]): {"name": self.choice(NAMES)}}),
            args=self.few(lambda: self.choice(STRINGS)),
        )
        volumes = self.keyed("name", NAMES, configMap=[{"name": name} for name in NAMES], emptyDir=[{}, ""])
        return {
            "containers": containers(),
            **self.some(0.3, volumes=volumes, serviceAccountName=NAMES, initContainers=["", []]),
        }

    def body(self, kind: str) -> Map:
        namespaces = ["default", "n1", "n2"]
        if kind in ("Deployment", "StatefulSet", "Widget"):
            template = {
                "spec": self.pod(),
                **self.some(0.5, metadata=lambda: self.some(0.6, labels=self.loose, annotations=self.loose)),
            }
            return {
                "spec": {
                    "template": template,
                    **self.some(0.4, replicas=SCALARS, selector=lambda: {"matchLabels": self.pairs()}),
                }
            }
        if kind == "Service":
            ports = self.keyed("port", ["80", "53"], protocol=["TCP", "UDP"], targetPort=SCALARS)
            return {"spec": self.some(0.7, ports=ports, selector=self.loose)}
        if kind in ("ConfigMap", "Secret"):
            return {"data": {**self.loose(), **self.some(0.3, file=EMBEDDED)}}
        if kind.endswith("Binding"):
            subjects = self.few(
                lambda: {
                    "kind": "ServiceAccount",
                    "name": self.choice([*NAMES, "default"]),
                    **self.some(0.6, namespace=namespaces),
                }
            )
            return {
                "subjects": subjects(),
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": self.choice(NAMES)},
            }
        if kind.startswith("Validating"):
            service = {"name": self.choice(NAMES), **self.some(0.8, namespace=namespaces)}
            return {"webhooks": [{"name": "w", "clientConfig": {"service": service}}]}
        return {"rules": [{"resourceNames": self.sample(NAMES, 2)}]} if kind == "Role" else {}

    def metadata(self) -> Map:
        return self.some(
            0.3, labels=self.loose, annotations=self.loose, finalizers=self.few(lambda: self.choice(STRINGS[:5]), 3)
        )

    def new_object(self) -> Map:
        kind = self.choice([*KINDS, "Deployment", "Deployment", "ConfigMap", "Service"])
        identity = {"name": self.choice(NAMES), **self.some(0.3, namespace=["n1", "n2", "default"])}
        self.objects.append(
            {"apiVersion": KINDS[kind], "kind": kind, "metadata": identity | self.metadata(), **self.body(kind)}
        )
        return self.objects[-1]

    def selector(self, target: Map) -> Map:
        loose = self.some(
            0.1, name=[".*", "a|b"], namespace=["default", "n.*"], labelSelector=["app", "app=a", "'!tier'"]
        )
        return {"kind": target["kind"], "name": target["metadata"]["name"], **loose}

    def add_directives(self, node: Any) -> None:
        for child in [] if isinstance(node, str) else list(node.values()) if isinstance(node, dict) else node:
            self.add_directives(child)
        directive = self.some(0.06, **{"$patch": ["delete", "replace", "merge"]})
        if isinstance(node, dict):
            node.update(directive)
        elif directive and isinstance(node, list):
            node.append(directive)

    def merge_patch(self, target: Map) -> Map:
        identity = {key: target["metadata"][key] for key in ("name", "namespace") if key in target["metadata"]}
        patch = {"apiVersion": target["apiVersion"], "kind": target["kind"], "metadata": identity | self.metadata()}
        patch.update(self.body(target["kind"]))
        self.add_directives(patch)
        return patch

    def operation(self, target: Map) -> Map:
        def pointer() -> str:
            steps = self.choice([path for path in paths(target) if len(path) > 1])
            return "/" + "/".join(step.replace("/", "~1") for step in steps) + self.choice([""] * 12 + ["/-", "/x"])

        verb = self.choice(["add", "add", "replace", "replace", "remove", "copy", "move"])
        return {"op": verb, "path": pointer(), "from": pointer(), "value": self.choice([*SCALARS, self.loose()])}

    def patch(self) -> Map:
        target = self.choice(self.objects)
        if self.random() < 0.25:
            return {"target": self.selector(target), "patch": Documents([self.few(lambda: self.operation(target))()])}
        patch = self.merge_patch(target)
        extra = self.some(0.5, target=lambda: self.selector(target)) | self.some(
            0.1, options=[{"allowNameChange": "true"}]
        )
        patch["metadata"].update(self.some(0.5 * ("target" in extra), name=["renamed"]))
        return {"patch": Documents([patch]), **extra}

    def field_path(self, target: Map, endings: list[str]) -> str:
        steps = self.choice([path for path in paths(target) if len(path) > 1])
        spelled = [self.choice(["0"] * 4 + ["*", "[name=app]", "[name=a]"]) if step == "0" else step for step in steps]
        spelled = [f"[{step}]" if "." in step else step for step in spelled]
        inside = self.choice([".a", ".b.0.c", ".n"]) if steps[-1] == "file" else self.choice(endings)
        return ".".join(spelled) + inside

    def replacement(self) -> Map:
        source, target = self.choice(self.objects), self.choice(self.objects)
        options = self.some(0.2, delimiter=['":"', '"."'], index=["0", "1", "-1"]) | self.some(0.5, create=["true"])
        fields = self.few(lambda: self.field_path(target, [""] * 9 + [".new"]))() + self.some(
            0.2, at=[["metadata.labels.app"]]
        ).get("at", [])
        origin = {
            "kind": source["kind"],
            "name": source["metadata"]["name"],
            **self.some(0.7, fieldPath=lambda: self.field_path(source, [""])),
        }
        targets = [{"select": self.selector(target), "fieldPaths": fields, "options": options}]
        return {"targets": targets, **(self.some(0.2, sourceValue=STRINGS[:6]) or {"source": origin})}

    def generator(self, kind: str) -> Map:
        known = [item["metadata"] for item in self.objects if item["kind"] == kind]
        entry: Map = {"name": self.choice(NAMES)}
        if known:
            entry = {key: value for key, value in self.choice(known).items() if key in ("name", "namespace")}
            entry["behavior"] = self.choice(["merge", "merge", "replace"])
        self.objects.append({"apiVersion": "v1", "kind": kind, "metadata": {"name": entry["name"]}})
        options = self.some(
            0.25, labels=self.pairs, annotations=self.pairs, disableNameSuffixHash=["true"], immutable=["true"]
        )
        return {
            **entry,
            "options": options,
            "literals": self.sample(["v=1", "app='x'", "tier=<é>", "e=", "l=" + "long " * 20], 2),
        }

    def plugin(self) -> Documents:
        paths = ["metadata/labels", "spec/template/metadata/labels", "spec/selector", "metadata/annotations"]
        specs = [{"path": path, **self.some(0.7, create=["true"])} for path in self.sample(paths, 2)]
        subjects = self.some(0.5, unsetOnly=["true"], setRoleBindingSubjects=["allServiceAccounts", "none"])
        kind, fields = self.choice(
            [
                ("LabelTransformer", {"labels": self.loose(), "fieldSpecs": specs}),
                ("NamespaceTransformer", {"metadata": {"name": "p", "namespace": "n2"}, **subjects}),
                ("PrefixSuffixTransformer", {"prefix": "q-", "fieldSpecs": [{"path": "metadata/name"}]}),
                ("HashTransformer", {}),
                ("PatchTransformer", self.patch()),
                ("ValueAddTransformer", {"value": "v", "targets": [{"fieldPath": "data/v", "filePathPosition": "2"}]}),
            ]
        )
        return Documents([{"apiVersion": "builtin", "kind": kind, "metadata": {"name": "p"}, **fields}])

    def kustomization(self, directory: str, depth: int, kind: str) -> None:
        fields: Map = {"kind": kind, "resources": ["objects.yaml"]}
        self.files[directory + "objects.yaml"] = Documents(self.few(self.new_object, 3)())
        for name in self.sample(["one", "two"], self.choice([0, 1, 1, 2]) if depth else 0):
            self.kustomization(f"{directory}{name}/", depth - 1, "Kustomization")
            fields["resources"].append(name)
        fields |= self.some(
            0.2,
            configMapGenerator=lambda: [self.generator("ConfigMap")],
            secretGenerator=lambda: [self.generator("Secret")],
        )
        if depth and self.random() < 0.15:
            self.kustomization(directory + "part/", 0, "Component")
            fields["components"] = ["part"]
        labels = self.few(
            lambda: {"pairs": self.pairs(), **self.some(0.4, includeSelectors=["true"], includeTemplates=["true"])}
        )
        images = self.few(
            lambda: (
                self.some(1, name=["web", "db", ".*web"])
                | self.some(0.4, newName=["db"], newTag=['"2"'], digest=["sha256:c"], tagSuffix=["-s"])
            )
        )
        fields |= self.some(0.4, patches=self.few(self.patch), namePrefix=["p-", "q-"])
        fields |= self.some(
            0.2, namespace=["n1", "n2"], nameSuffix=["-s"], labels=labels, images=images, commonLabels=self.pairs
        )
        fields |= self.some(0.2, replacements=self.few(self.replacement, 1), commonAnnotations=self.pairs)
        fields |= self.some(
            0.1,
            transformers=lambda: [self.plugin()],
            patchesStrategicMerge=lambda: [Documents([self.merge_patch(self.choice(self.objects))])],
        )
        scalable = [
            {"name": item["metadata"]["name"], "count": "3"} for item in self.objects if item["kind"] == "Deployment"
        ]
        fields |= self.some(0.15 * bool(scalable), replicas=[scalable[:1]])
        self.files[directory + "kustomization.yaml"] = fields

    def var(self) -> list[Map]:
        source = self.choice(self.objects)
        reference = {"apiVersion": source["apiVersion"], "kind": source["kind"], "name": source["metadata"]["name"]}
        return [
            {
                "name": "V",
                "objref": reference,
                **self.some(0.5, fieldref=[{"fieldPath": self.field_path(source, [""])}]),
            }
        ]

    def tree(self) -> Tree:
        self.kustomization("", self.choice([0, 1, 1, 2]), "Kustomization")
        metadata = [["originAnnotations"], ["originAnnotations", "transformerAnnotations"], ["managedByLabel"]]
        self.files["kustomization.yaml"] |= self.some(
            0.15, vars=self.var, buildMetadata=metadata, sortOptions=[{"order": "fifo"}]
        )
        return self.files
