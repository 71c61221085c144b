"""Random edits of a Kubernetes object, guided by the server's OpenAPI. Many are invalid, and the server says which."""

import copy
import re
from collections.abc import Iterator
from random import Random
from typing import Any

from local_cluster import Cluster, Json

QUANTITIES = ["1", "1000m", "0.5", "500m", 2, 0.25, "1Gi", "1024Mi", "1.5Gi", "2G", "128Mi", "0.125Gi"]
UNTOUCHED = {"apiVersion", "kind", "status", "name", "namespace"}
FITTING: dict[str, tuple[type, ...]] = {"set": (str, int, float), "add": (dict, list), "reorder": (list,)}
METADATA = ["labels", "annotations"]

# What holds a value, its key there, and its schema.
Place = tuple[Any, Any, Json]


class Editor:
    def __init__(self, cluster: Cluster, random: Random) -> None:
        self.cluster, self.random = cluster, random
        self.definitions: Json = {}
        self.kinds: dict[tuple[str, str], Json] = {}

    def schema_of(self, item: Json) -> Json:
        version = item["apiVersion"]
        if (version, item["kind"]) not in self.kinds:
            document = self.cluster.request("GET", f"/openapi/v3/{'apis' if '/' in version else 'api'}/{version}")[1]
            self.definitions |= document["components"]["schemas"]
            for schema in document["components"]["schemas"].values():
                for kind in schema.get("x-kubernetes-group-version-kind", []):
                    self.kinds[f"{kind['group']}/{kind['version']}".lstrip("/"), kind["kind"]] = schema
        return self.kinds[version, item["kind"]]

    def resolved(self, schema: Any) -> Json:
        schema = schema if isinstance(schema, dict) else {}
        name = schema.get("allOf", [schema])[0].get("$ref", "").rpartition("/")[2]
        found: Json = {**self.definitions[name], "title": name} if name else schema
        if name.endswith(".ObjectMeta"):
            found["properties"] = {key: found["properties"][key] for key in METADATA}
        return found

    def places(self, value: Any, schema: Json, depth: int = 0) -> Iterator[Place]:
        children: list[tuple[Any, Any]] = []
        if isinstance(value, dict):
            keys = [key for key in value if depth > 1 or key not in UNTOUCHED]
            children = [
                (key, schema.get("properties", {}).get(key, schema.get("additionalProperties"))) for key in keys
            ]
        elif isinstance(value, list):
            children = [(index, schema.get("items")) for index in range(len(value))]
        for key, child in children:
            yield value, key, self.resolved(child)
            yield from self.places(value[key], self.resolved(child), depth + 1)

    def value(self, schema: Json, depth: int = 0) -> Any:
        pick = self.random.choice
        if schema.get("enum"):
            return pick(schema["enum"])
        if schema.get("title", "").endswith(".Quantity"):
            return pick(QUANTITIES)
        if schema.get("format") == "byte":
            return pick(["", "YQ==", "b3RoZXI="])
        match schema.get("type"):
            case "boolean":
                return pick([True, False])
            case "integer" | "number":
                return pick([0, 1, 2, 30, 8080])
            case "array" if depth < 3:
                return [self.value(self.resolved(schema.get("items")), depth + 1) for _ in range(pick([0, 1, 1, 2]))]
            case "object" if depth < 3:
                fields = schema.get("properties", {})
                keys = schema.get("required", []) + self.random.sample(
                    sorted(fields), min(len(fields), pick([0, 1, 2]))
                )
                made = {key: self.value(self.resolved(fields.get(key)), depth + 1) for key in keys}
                return made if fields else {"cpu": self.value(self.resolved(schema.get("additionalProperties")))}
        return pick(["", "alpha", "beta", "gamma", "delta"])

    def edited(self, item: Json, only: str = "") -> tuple[Json, str]:
        """A copy with one edit, and what that was."""
        item = copy.deepcopy(item)
        root = self.schema_of(item)
        places = list(self.places(item, root))
        action = only or self.random.choice(["set", "set", "add", "add", "remove", "remove", "reorder", "blank"])
        wanted = FITTING.get(action, (object,))
        fitting = [place for place in places if isinstance(place[0][place[1]], wanted)]
        holder, key, schema = self.random.choice(fitting or places)
        value = holder[key]
        if action == "remove" and key != "metadata":
            del holder[key]
        elif action == "blank" and key != "metadata":
            holder[key] = self.random.choice([None, type(value)()])
        elif action == "reorder" and isinstance(value, list):
            holder[key] = value[1:] + value[:1]
        elif isinstance(value, list):
            value.insert(self.random.randint(0, len(value)), self.value(self.resolved(schema.get("items"))))
        elif isinstance(value, dict):
            fields = schema.get("properties") or {"extra": schema.get("additionalProperties")}
            key = self.random.choice(sorted(fields))
            value[key] = self.value(self.resolved(fields[key]))
        elif key == "image":
            holder[key] = re.sub(r"[:@][^/]*$", "", value) + self.random.choice(["", ":latest", ":9.9"])
        else:
            holder[key] = self.value(schema)
        return item, f"{action} {key}"
