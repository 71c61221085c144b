"""Random charts that exercise what is around the templates: subcharts, values, schemas, files and flags."""

import json
import random
from typing import Any

KEYS = ["a", "b", "on", "global", "x", "y", "z", "tags", "exports"]
SCALARS: list[Any] = [None, None, True, False, 0, 1, 2.5, "", "ab", "10.0.0.1", [], [1, 1], ["a", 2]]
DRAFTS = ["draft-04/schema", "draft-06/schema", "draft-07/schema", "draft/2019-09/schema", "draft/2020-12/schema"]
SET_PIECES = ["a", "b", "x", ".", ".", "=", "=", "=", ",", "[0]", "[1]", "[", "{", "}", "\\", "1", "01", "null", '"']
FILES = ["a.txt", "f/a.txt", "f/b.yaml", "f/g/a.txt", "f/.h", "crds/c.yaml", "templates/.t.yaml"]
GLOB_PIECES = ["*", "*", "**", "/", "f/", "a", ".txt", "?", "[a-b]", "[!a]", "{a,b}", "{f/*,a.*}", "g", ".*"]
IGNORE_LINES = ["*.txt", "f/", "/a.txt", "f/*.yaml", "g", "!*.yaml", "# a.txt", "/f/g/", ".*", "[ab].*", "a.txt/"]
ASSERTIONS: dict[str, list[Any]] = {
    "type": ["object", "object", "string", "integer", "number", ["null", "boolean", "array"], "text"],
    "enum": [[1, "ab", None], [], [[1.0, 1]]],
    "const": [1, {}],
    "required": [["a"], ["a", "b"], [], True],
    "minimum": [1],
    "exclusiveMaximum": [1, 3],
    "multipleOf": [0.5, 2],
    "minLength": [1],
    "maxItems": [1],
    "minProperties": [2],
    "uniqueItems": [True],
    "pattern": ["^a", "\\d", "(?=a)"],
    "format": ["ipv4", "hostname", "uri", "email", "date"],
    "dependencies": [{"a": ["b"]}],
    "dependentRequired": [{"b": ["a"]}],
    "$ref": ["#/definitions/d", "#/definitions/d", "#/none"],
}
APPLICATORS = ["not", "if", "then", "else", "items", "contains", "propertyNames"]
APPLICATORS += ["additionalProperties", "unevaluatedProperties", "unevaluatedItems"]


class Chart:
    """`files` is the chart and a values file beside it; `flags` go on the command line."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.files: dict[str, str] = {"values.yaml": json.dumps(self.values(3))}
        self.flags = ["-f", "values.yaml", "--include-crds"]
        aspect = rng.choice([self.add_schema, self.add_files, self.add_assignments, None, None])
        self.add_chart("chart", "top", 0 if aspect else 2)
        if aspect:
            aspect()

    def values(self, depth: int) -> dict[str, Any]:
        keys = self.rng.sample(KEYS if depth > 1 else KEYS[:3], self.rng.randrange(4))
        nests = {key: depth > 0 and self.rng.random() < (0.5 if key in KEYS[:3] else 0.97) for key in keys}
        return {key: self.values(depth - 1) if nests[key] else self.rng.choice(SCALARS) for key in keys}

    def dependency(self, name: str) -> dict[str, Any]:
        imports = [{"child": self.rng.choice(["a", "b", "a.b"]), "parent": self.rng.choice(["a", "b.a", "."])}, "a"]
        optional = {
            "alias": "z",
            "condition": self.rng.choice([f"{name}.on", "a,on", "global.on", "a.on,b"]),
            "tags": self.rng.sample(["a", "b", "on"], 2),
            "import-values": self.rng.sample(imports, self.rng.randint(1, 2)),
        }
        chosen = {key: value for key, value in optional.items() if self.rng.random() < 0.3}
        return {"name": name, "version": "1.x", **chosen}

    def add_chart(self, folder: str, name: str, depth: int) -> None:
        children = self.rng.sample(["x", "y"], self.rng.randint(depth - 1, 2)) if depth else []
        metadata: dict[str, Any] = {"apiVersion": "v2", "name": name, "version": "1.0.0"}
        # Helm takes undeclared subcharts in random order, which matters if there are several.
        if len(children) > 1 or self.rng.random() < 0.7:
            metadata["dependencies"] = [self.dependency(child) for child in children]
        self.files[f"{folder}/Chart.yaml"] = json.dumps(metadata)
        self.files[f"{folder}/values.yaml"] = json.dumps(self.values(4))
        self.files[f"{folder}/templates/a.yaml"] = (
            'values: {{ toJson .Values }}\nchart: {{ printf "%v" .Chart.Dependencies | quote }}\n'
        )
        for child in children:
            self.add_chart(f"{folder}/charts/{child}", child, depth - 1)

    def schema(self, depth: int) -> dict[str, Any]:
        names = self.rng.sample(list(ASSERTIONS), self.rng.randrange(2))
        schema: dict[str, Any] = {name: self.rng.choice(ASSERTIONS[name]) for name in names}
        for _ in range(self.rng.randint(1, 2) if depth else 0):
            one, other = self.schema(depth - 1), self.schema(depth - 1)
            schema |= self.rng.choice(
                [
                    {self.rng.choice(["properties", "properties", "patternProperties"]): {"a": one, "b": other}},
                    {self.rng.choice(["allOf", "anyOf", "oneOf", "items", "prefixItems"]): [one, other]},
                    {name: self.rng.choice([one, other, False]) for name in self.rng.sample(APPLICATORS, 2)},
                ]
            )
        return schema

    def add_schema(self) -> None:
        header = {"$schema": f"http://json-schema.org/{self.rng.choice(DRAFTS)}", "definitions": {"d": self.schema(0)}}
        self.files["chart/values.schema.json"] = json.dumps(header | self.schema(self.rng.randint(1, 2)))

    def add_files(self) -> None:
        self.files |= {f"chart/{name}": "a: 1\n" for name in FILES}
        self.files["chart/.helmignore"] = "\n".join(self.rng.sample(IGNORE_LINES, self.rng.randrange(3)))
        patterns = ["".join(self.rng.choices(GLOB_PIECES, k=self.rng.randint(1, 4))) for _ in range(5)]
        self.files["chart/templates/a.yaml"] = "".join(
            f'# {pattern}{{{{ range $name, $_ := .Files.Glob "{pattern}" }}}} {{{{ $name }}}}{{{{ end }}}}\n'
            for pattern in patterns
        )

    def add_assignments(self) -> None:
        for _ in range(self.rng.randint(1, 2)):
            key, value = ("".join(self.rng.choices(SET_PIECES, k=self.rng.randrange(3))) for _ in range(2))
            flag = self.rng.choice(["--set", "--set", "--set-string", "--set-json", "--set-literal"])
            self.flags.append(f"{flag}={self.rng.choice(['a', 'b.a', 'a[0]', 'x[1].a'])}{key}={value}")
