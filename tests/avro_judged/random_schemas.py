"""Seeded random Avro schemas, each with a later version that can read it.

Usage: random_schemas.py COUNT FILE writes both versions for the first COUNT seeds, as one union.
"""

import copy
import json
import random
import sys
from pathlib import Path
from typing import Any

PRIMITIVES = ["null", "boolean", "int", "long", "float", "double", "bytes", "string"]
LOGICAL: list[dict[str, Any]] = [
    {"type": "int", "logicalType": "date"},
    {"type": "int", "logicalType": "time-millis"},
    {"type": "long", "logicalType": "time-micros"},
    {"type": "long", "logicalType": "timestamp-millis"},
    {"type": "long", "logicalType": "timestamp-micros"},
    {"type": "long", "logicalType": "local-timestamp-micros"},
    {"type": "string", "logicalType": "uuid"},
    {"type": "bytes", "logicalType": "decimal", "precision": 27, "scale": 3},
]
# fastavro does not round what it promotes to a float, so that promotion is left to the unit tests.
PROMOTIONS = {"int": ["long", "double"], "long": ["double"], "float": ["double"], "string": ["bytes"]}
# It also returns a default as the JSON has it, so these are types whose JSON is their value.
NEW_FIELDS: list[tuple[Any, Any]] = [
    (["null", "string"], None), ("long", -2**40), ("string", "é\"\n"), ("double", 0.5), (["boolean", "null"], True),
    ({"type": "array", "items": "int"}, [1, 2]), ({"type": "map", "values": "string"}, {"k": "v"}),
]
FAMILIES = {"long": "int", "float": "int", "double": "int", "bytes": "string"}


def branch_name(schema: Any) -> str:
    return str(schema if isinstance(schema, str) else schema.get("name", schema["type"]))


class Maker:
    """Names have no namespace, and are unique among all seeds."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.prefix = f"S{seed}"
        self.count = 0
        self.finished: list[str] = []
        self.open: list[str] = []

    def name(self) -> str:
        self.count += 1
        return f"{self.prefix}N{self.count}"

    def record(self, name: str, depth: int) -> Any:
        self.open.append(name)
        size = self.random.randint(0, 4) if depth else self.random.randint(3, 8)
        fields = [{"name": f"f{index}", "type": self.any(depth + 1)} for index in range(size)]
        self.finished.append(self.open.pop())
        return {"type": "record", "name": name, "fields": fields}

    def single(self, depth: int) -> Any:
        kinds = ["primitive"] * 4 + ["logical", "enum", "fixed", "used"]
        kind = self.random.choice(kinds + (["record", "array", "map"] * 2 if depth < 4 else []))
        if kind == "record":
            return self.record(self.name(), depth)
        if kind in ("array", "map"):
            return {"type": kind, "items" if kind == "array" else "values": self.any(depth + 1)}
        if kind == "enum":
            self.finished.append(self.name())
            return {"type": kind, "name": self.finished[-1], "symbols": list("ABCDE"[:self.random.randint(1, 5)])}
        if kind == "fixed":
            decimal = self.random.choice([{}, {"logicalType": "decimal", "precision": 9, "scale": 2}])
            return {"type": kind, "name": self.name(), "size": self.random.randint(4, 20), **decimal}
        if kind == "used" and self.finished:
            return self.random.choice(self.finished)
        return self.random.choice(LOGICAL if kind == "logical" else PRIMITIVES)

    def any(self, depth: int) -> Any:
        roll = self.random.random()
        if roll < 0.05:
            return ["null", self.random.choice(self.open)]
        if roll > 0.3:
            return self.single(depth)
        # No two branches can be promoted to each other, as fastavro and Java then choose differently.
        branches: dict[str, Any] = {}
        for _ in range(self.random.randint(1, 4)):
            finished = list(self.finished)
            branch = "null" if self.random.random() < 0.3 else self.single(depth)
            family = FAMILIES.get(branch_name(branch), branch_name(branch))
            if family in branches:
                self.finished = finished
            branches.setdefault(family, branch)
        return list(branches.values())


def definitions(schema: Any) -> dict[str, Any]:
    if isinstance(schema, str):
        return {}
    if isinstance(schema, list):
        return {name: each for branch in schema for name, each in definitions(branch).items()}
    inner = [field["type"] for field in schema.get("fields", [])] + [schema.get("items", schema.get("values", "null"))]
    return ({schema["name"]: schema} if "name" in schema else {}) | definitions(inner)


class Evolver:
    """Renames each named type, with an alias, and defines it where the new schema first uses it."""

    def __init__(self, seed: int, writer: Any) -> None:
        self.random = random.Random(-seed)
        self.waiting = copy.deepcopy(definitions(writer))

    def evolve(self, schema: Any, may_be_union: bool = True) -> Any:
        if isinstance(schema, list):
            branches = self.random.sample(schema, len(schema))
            return [self.evolve(branch, False) for branch in branches]
        evolved = self.single(schema)
        return ["null", evolved] if may_be_union and evolved != "null" and self.random.random() < 0.15 else evolved

    def single(self, schema: Any) -> Any:
        name = branch_name(schema)
        if name in PRIMITIVES:
            return self.random.choice([name, *PROMOTIONS.get(name, [])]) if isinstance(schema, str) else schema
        if name in ("array", "map"):
            key = "items" if name == "array" else "values"
            return {"type": name, key: self.evolve(schema[key])}
        if name not in self.waiting:
            return f"{name}New"
        named = self.waiting.pop(name) | {"name": f"{name}New", "aliases": [name]}
        if named["type"] == "enum":
            symbols = named["symbols"][self.random.randint(0, 1):] + ["Z"]
            named |= {"symbols": self.random.sample(symbols, len(symbols)), "default": "Z"}
        if named["type"] == "record":
            named["fields"] = self.fields(named["fields"])
        return named

    def fields(self, old: list[Any]) -> list[Any]:
        fields = []
        for field in self.random.sample(old, len(old)):
            if self.random.random() < 0.2:
                schema, default = self.random.choice(NEW_FIELDS)
                fields.append({"name": f"new_{field['name']}", "type": schema, "default": default})
            if self.random.random() < 0.8:
                renamed = {"name": f"was_{field['name']}", "aliases": [field["name"]]}
                fields.append(field | self.random.choice([{}, {}, renamed]) | {"type": self.evolve(field["type"])})
        return fields


def versions(seed: int) -> tuple[Any, Any]:
    writer = Maker(seed).record(f"S{seed}", 0)
    return writer, Evolver(seed, writer).evolve(writer, False)


if __name__ == "__main__":
    schemas = [schema for seed in range(1, int(sys.argv[1]) + 1) for schema in versions(seed)]
    Path(sys.argv[2]).write_text(json.dumps(schemas))
