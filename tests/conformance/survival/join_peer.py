"""Writes the input of examples/avro_join with Confluent's producer and serdes, or prints its output as JSON.

Usage: join_peer.py BOOTSTRAP REGISTRY_URL write TOPIC SCHEMA_FILE, with a key and a value in each line of input, or
       join_peer.py BOOTSTRAP REGISTRY_URL read TOPIC COUNT, for a topic with one partition.
"""

import json
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}
LOGICAL = {"total": Decimal, "placed_at": datetime.fromisoformat}


def write(bootstrap, registry, topic, schema_file):
    serializer = AvroSerializer(registry, Path(schema_file).read_text(), conf=BY_TOPIC)
    producer = Producer({"bootstrap.servers": bootstrap, "partitioner": "murmur2_random"})
    for line in sys.stdin:
        key, text = line.split(" ", 1)
        value = {name: LOGICAL.get(name, lambda same: same)(each) for name, each in json.loads(text).items()}
        producer.produce(topic, serializer(value, SerializationContext(topic, MessageField.VALUE)), key)
    if producer.flush(60):
        sys.exit("not all records were delivered")


def read(bootstrap, registry, topic, count):
    deserializer = AvroDeserializer(registry, conf=BY_TOPIC)
    consumer = Consumer({"bootstrap.servers": bootstrap, "group.id": topic, "isolation.level": "read_committed"})
    consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
    for record in consumer.consume(int(count), 60):
        value = deserializer(record.value(), SerializationContext(topic, MessageField.VALUE))
        print(record.key().decode(), json.dumps(value, default=str, ensure_ascii=False))
    consumer.close()


if __name__ == "__main__":
    action = {"write": write, "read": read}[sys.argv[3]]
    action(sys.argv[1], SchemaRegistryClient({"url": sys.argv[2]}), *sys.argv[4:])
