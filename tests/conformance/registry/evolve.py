"""Confluent's Avro serdes on seeded random schemas.

evolve.py URL write prefix|header SEEDS   prints records, each with a later version of its schema
evolve.py URL check                       says of each whether Weir has resolved it to that version as Python does
"""

import json
import sys

from confluent_kafka.schema_registry import (SchemaRegistryClient, header_schema_id_serializer,
                                             prefix_schema_id_serializer)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer

from echo import read, write
from judge import Values
from random_schemas import versions

RECORDS_PER_SEED = 5
BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}


def write_records(registry, framing, seeds):
    id_serializer = header_schema_id_serializer if framing == "header" else prefix_schema_id_serializer
    for seed in range(1, seeds + 1):
        first, later = versions(seed)
        serializer = AvroSerializer(registry, json.dumps(first),
                                    conf={**BY_TOPIC, "schema.id.serializer": id_serializer})
        values = Values(seed, first)
        for _ in range(RECORDS_PER_SEED):
            record = write(serializer, f"random-{seed}", values.make(first))
            print(json.dumps({"seed": seed, "later_schema": json.dumps(later), "first": record}))


def check(registry):
    as_written = AvroDeserializer(registry, conf=BY_TOPIC)
    for job in map(json.loads, sys.stdin):
        expected = read(AvroDeserializer(registry, job["later_schema"], conf=BY_TOPIC), job["first"])
        found = read(as_written, job["later"])
        print(json.dumps("agrees" if expected == found else f"seed {job['seed']}: {expected!r} but {found!r}"))


if __name__ == "__main__":
    client = SchemaRegistryClient({"url": sys.argv[1]})
    if sys.argv[2] == "write":
        write_records(client, sys.argv[3], int(sys.argv[4]))
    else:
        check(client)
