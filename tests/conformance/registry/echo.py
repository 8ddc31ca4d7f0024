"""Reads records with Confluent's serdes, and writes what it has read again with them.

Usage: echo.py REGISTRY_URL. Each line of input is a job in JSON, and gets a line of output.
"""

import json
import sys

from confluent_kafka.schema_registry import (Schema, SchemaReference, SchemaRegistryClient, header_schema_id_serializer,
                                             prefix_schema_id_serializer)
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import json_format, symbol_database

HEADER = "__value_schema_id"


def serdes_for(job, registry):
    """A deserializer, a serializer, and a function that turns a value into JSON."""
    reading = {"subject.name.strategy.type": "TOPIC"}
    framing = header_schema_id_serializer if "header" in job else prefix_schema_id_serializer
    writing = {**reading, "schema.id.serializer": framing}
    if job["type"] == "PROTOBUF":
        message = symbol_database.Default().GetSymbol(job["schema"])
        return (ProtobufDeserializer(message, reading, registry), ProtobufSerializer(message, registry, writing),
                json_format.MessageToDict)
    schema = Schema(job["schema"], job["type"], [SchemaReference(*each) for each in job["references"]])
    if job["type"] == "JSON":
        return (JSONDeserializer(None, schema_registry_client=registry, conf=reading),
                JSONSerializer(schema, registry, conf=writing), lambda value: value)
    return AvroDeserializer(registry, schema, conf=reading), AvroSerializer(registry, schema, conf=writing), repr


def read(deserializer, record):
    headers = [(HEADER, bytes.fromhex(record["header"]))] if "header" in record else []
    data = bytes.fromhex(record["bytes"])
    # Python refuses fewer than 6 bytes even where they are a whole record, and ignores what follows an Avro record.
    if isinstance(deserializer, AvroDeserializer):
        data = data.ljust(6, b"\xff")
    return deserializer(data, SerializationContext("any", MessageField.VALUE, headers))


def write(serializer, topic, value):
    context = SerializationContext(topic, MessageField.VALUE, [])
    record = {"bytes": serializer(value, context).hex()}
    return {**record, "header": dict(context.headers)[HEADER].hex()} if context.headers else record


def echo(job, registry):
    deserializer, serializer, show = serdes_for(job, registry)
    value = read(deserializer, job)
    return {"value": show(value), **write(serializer, job["topic"] + "-echo", value)}


def main():
    __import__("shop.order_pb2")
    registry = SchemaRegistryClient({"url": sys.argv[1]})
    for line in sys.stdin:
        print(json.dumps(echo(json.loads(line), registry)))


if __name__ == "__main__":
    main()
