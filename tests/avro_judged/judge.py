"""fastavro's side of the comparison.

judge.py write COUNT   prints a line for each seed: its two schemas and some records in hex, separated by tabs
judge.py check         reads lines of a seed, a record in hex and what Weir made of it in the later schema,
                       and prints each disagreement and then how many lines it checked
"""

import decimal
import functools
import io
import json
import random
import struct
import sys
import uuid
from typing import Any

import fastavro  # type: ignore[import-not-found, unused-ignore]

from random_schemas import branch_name, definitions, versions

RECORDS_PER_SEED = 10
LETTERS = "ab \"\\\n\0é€😀"
# What Python's dates and times can hold.
TIME_RANGES = {"date": (-700_000, 2_000_000), "time-millis": (0, 86_399_999), "time-micros": (0, 86_399_999_999),
               "timestamp-millis": (-10**13, 10**14), "timestamp-micros": (-10**16, 10**17),
               "local-timestamp-micros": (-10**16, 10**17)}


class Values:
    def __init__(self, seed: int, schema: Any) -> None:
        self.random = random.Random(seed)
        self.named = definitions(schema)

    def integer(self, bits: int) -> int:
        return self.random.randint(-2**(bits - 1), 2**(bits - 1) - 1) >> self.random.choice([0, *range(bits)])

    def text(self) -> str:
        return "".join(self.random.choices(LETTERS[:self.random.choice([2, 99])], k=self.random.randint(0, 40)))

    def logical(self, schema: Any) -> Any:
        if schema["logicalType"] == "uuid":
            return uuid.UUID(int=self.random.getrandbits(128))
        if schema["logicalType"] == "decimal":
            largest = 10**self.random.randint(1, schema["precision"]) - 1
            return decimal.Decimal(self.random.randint(-largest, largest)).scaleb(-schema["scale"])
        return self.random.randint(*TIME_RANGES[schema["logicalType"]])

    def primitive(self, name: str) -> Any:
        if name in ("int", "long"):
            return self.integer(32 if name == "int" else 64)
        if name in ("float", "double"):
            layout = "<f" if name == "float" else "<d"
            number = struct.unpack(layout, self.random.randbytes(struct.calcsize(layout)))[0]
            return number if number == number else float("-inf")
        others = {"null": None, "boolean": self.random.random() < 0.5, "string": self.text()}
        return others.get(name, self.random.randbytes(self.random.randint(0, 9)))

    def make(self, schema: Any, depth: int = 0) -> Any:
        if isinstance(schema, list):
            branch = "null" if depth > 5 and "null" in schema else self.random.choice(schema)
            return branch_name(branch), self.make(branch, depth)
        if isinstance(schema, str):
            return self.make(self.named[schema], depth) if schema in self.named else self.primitive(schema)
        if "logicalType" in schema:
            return self.logical(schema)
        count = self.random.randint(0, 3 if depth < 5 else 0)
        if schema["type"] == "record":
            return {field["name"]: self.make(field["type"], depth + 1) for field in schema["fields"]}
        if schema["type"] == "array":
            return [self.make(schema["items"], depth + 1) for _ in range(count)]
        if schema["type"] == "map":
            # Weir writes the keys in order.
            return {key: self.make(schema["values"], depth + 1) for key in sorted(self.text() for _ in range(count))}
        if schema["type"] == "enum":
            return self.random.choice(schema["symbols"])
        return self.random.randbytes(schema["size"])


@functools.cache
def parsed(seed: int) -> list[Any]:
    return [fastavro.parse_schema(schema) for schema in versions(seed)]


def write(count: int) -> None:
    for seed in range(1, count + 1):
        writer, reader = versions(seed)
        values = Values(seed, writer)
        columns = [json.dumps(writer), json.dumps(reader)]
        for _ in range(RECORDS_PER_SEED):
            out = io.BytesIO()
            fastavro.schemaless_writer(out, parsed(seed)[0], values.make(writer))
            columns.append("x" + out.getvalue().hex())
        print("\t".join(columns))


def read(record: str, writer: Any, reader: Any) -> Any:
    stream = io.BytesIO(bytes.fromhex(record[1:]))
    value = fastavro.schemaless_reader(stream, writer, reader)
    return ("bytes are left over", value) if stream.read() else value


def check() -> None:
    lines = sys.stdin.read().splitlines()
    for seed, original, resolved in (line.split("\t") for line in lines):
        writer, reader = parsed(int(seed))
        expected, found = read(original, writer, reader), read(resolved, reader, None)
        if expected != found:
            print(f"seed {seed}: fastavro has {expected!r}, and Weir {found!r}")
    print(f"checked {len(lines)}")


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(int(sys.argv[2]))
    else:
        check()
