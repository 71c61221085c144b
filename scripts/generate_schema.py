#!/usr/bin/env python3
"""Write a table of built-in kinds for crates/object/src/schema from Kubernetes' OpenAPI v2.

current.rs comes from an API server with every API switched on:

    kubectl get --raw /openapi/v2 > swagger.json
    scripts/generate_schema.py swagger.json > crates/object/src/schema/current.rs

kustomize.rs comes from the copy that kustomize embeds, which is a protocol buffer:

    scripts/generate_schema.py kyaml/openapi/kubernetesapi/v1_21_2/swagger.pb > crates/object/src/schema/kustomize.rs

Needs PyYAML.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import yaml

Json = dict[str, Any]
KIND_KEY = "x-kubernetes-group-version-kind"


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value, position


def message(data: bytes) -> dict[int, list[bytes]]:
    """The length-delimited fields of a protocol buffer, by number."""
    fields: dict[int, list[bytes]] = defaultdict(list)
    position = 0
    while position < len(data):
        header, position = read_varint(data, position)
        if header & 7 == 1:
            position += 8
            continue
        value, position = read_varint(data, position)
        if header & 7 == 2:
            fields[header >> 3].append(data[position : position + value])
            position += value
    return fields


def named(entries: list[bytes]) -> dict[str, bytes]:
    return {pair[1][0].decode(): b"".join(pair[2]) for pair in map(message, entries)}


def extensions(entries: list[bytes]) -> Json:
    return {name: yaml.safe_load(message(value)[2][0]) for name, value in named(entries).items()}


def proto_schema(data: bytes) -> Json:
    """The field numbers here and in `proto_document` are those of gnostic's OpenAPIv2.proto."""
    fields = message(data)
    schema = extensions(fields[31])
    for ref in fields[1]:
        schema["$ref"] = ref.decode()
    for key, number in (("additionalProperties", 21), ("items", 23)):
        for inner in message(b"".join(fields[number]))[1]:
            schema[key] = proto_schema(inner)
    for properties in fields[25]:
        schema["properties"] = {name: proto_schema(value) for name, value in named(message(properties)[1]).items()}
    return schema


def proto_document(data: bytes) -> Json:
    fields = message(data)
    paths = {
        path: {"get": extensions(message(b"".join(message(item)[2]))[13])}
        for path, item in named(message(fields[8][0])[2]).items()
    }
    definitions = {name: proto_schema(value) for name, value in named(message(fields[9][0])[1]).items()}
    return {"info": {"version": message(fields[2][0])[2][0].decode()}, "paths": paths, "definitions": definitions}


class Shapes:
    """Rust statics for the parts of a schema that lead to a keyed list. Equal shapes are written once."""

    def __init__(self, definitions: Json) -> None:
        self.definitions = definitions
        self.names: dict[str, str] = {}
        self.resolved: dict[str, str | None] = {}

    def definition(self, name: str) -> str | None:
        if name not in self.resolved:
            self.resolved[name] = None  # Ends the recursion of JSONSchemaProps.
            self.resolved[name] = self.shape(self.definitions[name])
        return self.resolved[name]

    def shape(self, schema: Json) -> str | None:
        if "$ref" in schema:
            return self.definition(schema["$ref"].rpartition("/")[2])
        if "items" in schema:
            return self.list_shape(schema)
        if isinstance(values := schema.get("additionalProperties"), dict) and self.shape(values):
            raise ValueError("a keyed list below a map of arbitrary keys needs a new variant of Shape")
        fields = {key: self.shape(value) for key, value in sorted(schema.get("properties", {}).items())}
        entries = ", ".join(f'("{key}", &{inner})' for key, inner in fields.items() if inner)
        return self.declare(f"Fields(&[{entries}])") if entries else None

    def list_shape(self, schema: Json) -> str | None:
        merge_key = schema.get("x-kubernetes-patch-merge-key")
        keys = schema.get("x-kubernetes-list-map-keys", [merge_key] if merge_key else [])
        merges = "merge" in schema.get("x-kubernetes-patch-strategy", "").split(",")
        is_set = schema.get("x-kubernetes-list-type") == "set"
        items = self.shape(schema["items"])
        if not (keys or merges or is_set or items):
            return None
        flags = f"merges: {json.dumps(merges)}, is_set: {json.dumps(is_set)}"
        return self.declare(f"List {{ keys: &{json.dumps(keys)}, {flags}, items: &{items or 'PLAIN'} }}")

    def declare(self, shape: str) -> str:
        return self.names.setdefault(shape, f"S{len(self.names)}")


def identity(kind: Json) -> tuple[str, str, str]:
    return kind["kind"], kind["group"], kind["version"]


def table(document: Json, with_definitions: bool) -> str:
    namespaced: dict[tuple[str, str, str], bool] = defaultdict(bool)
    for path, item in document["paths"].items():
        for verb in ("get", "post"):
            if kind := item.get(verb, {}).get(KIND_KEY):
                namespaced[identity(kind)] |= "namespaces/{namespace}" in path
    definitions = document["definitions"]
    types = {identity(kind): name for name, schema in definitions.items() for kind in schema.get(KIND_KEY, [])}
    shapes = Shapes(definitions)
    rows = []
    for key in sorted(namespaced):
        shape = shapes.definition(types[key]) if key in types else None
        scope = "Namespaced" if namespaced[key] else "Cluster"
        rows.append(f"    ({', '.join(map(json.dumps, key))}, {scope}, &{shape or 'PLAIN'}),")
    if with_definitions:
        found = ((name, shapes.definition(name)) for name in sorted(definitions))
        rows += ["];", "", "pub static DEFINITIONS: &[(&str, &Shape)] = &["]
        rows += [f'    ("{name}", &{shape}),' for name, shape in found if shape]
    lines = [
        f"//! Generated by scripts/generate_schema.py from Kubernetes {document['info']['version']}. Do not edit.",
        "",
        "use super::Scope::*;",
        "use super::Shape::{self, *};",
        "use super::{Kind, PLAIN};",
        "",
        "pub static KINDS: &[Kind] = &[",
        *rows,
        "];",
        "",
        *(f"static {name}: Shape = {shape};" for shape, name in shapes.names.items()),
    ]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("openapi", type=Path, help="swagger.json or swagger.pb")
    path = parser.parse_args().openapi
    data, is_kustomize = path.read_bytes(), path.suffix == ".pb"
    print(table(proto_document(data) if is_kustomize else json.loads(data), with_definitions=is_kustomize))


if __name__ == "__main__":
    main()
