"""Confluent's serdes, for records that are given and printed in hexadecimal.

Usage: peer.py REGISTRY_URL TOPIC TYPE SCHEMA_FILE write JSON | read HEX
"""

import importlib
import json
import pathlib
import subprocess
import sys

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import json_format

CONF = {"subject.name.strategy.type": "TOPIC"}


def serdes(kind, file, registry):
    """Two functions of a value or bytes, and a context."""
    if kind == "avro":
        return AvroSerializer(registry, file.read_text(), conf=CONF), AvroDeserializer(registry, conf=CONF)
    if kind == "json-schema":
        return (JSONSerializer(file.read_text(), registry, conf=CONF),
                JSONDeserializer(None, schema_registry_client=registry, conf=CONF))
    subprocess.run(["protoc", "--python_out=.", file.name], cwd=file.parent, check=True)
    sys.path.append(str(file.parent))
    message = importlib.import_module(file.stem + "_pb2").Fruit
    writer, reader = ProtobufSerializer(message, registry, CONF), ProtobufDeserializer(message, CONF, registry)
    return (lambda value, context: writer(json_format.ParseDict(value, message()), context),
            lambda data, context: json_format.MessageToDict(reader(data, context)))


def main():
    url, topic, kind, file, action, text = sys.argv[1:]
    write, read = serdes(kind, pathlib.Path(file), SchemaRegistryClient({"url": url}))
    context = SerializationContext(topic, MessageField.VALUE, [])
    if action == "write":
        print(write(json.loads(text), context).hex())
    else:
        print(json.dumps(read(bytes.fromhex(text), context), separators=(",", ":"), ensure_ascii=False))


if __name__ == "__main__":
    main()
