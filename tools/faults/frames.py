"""What the proxy needs to know of Kafka's frames, which it handles without their size prefix."""

import enum
import struct
from typing import NamedTuple

from kafka.probe import Reader

NOT_LEADER_OR_FOLLOWER = 6
INVALID_ACKS = 2
FIRST_FLEXIBLE_PRODUCE, FIRST_PRODUCE_BY_TOPIC_ID = 9, 13


class Api(enum.IntEnum):
    PRODUCE = 0
    FETCH = 1
    OFFSET_COMMIT = 8
    JOIN_GROUP = 11
    HEARTBEAT = 12
    SYNC_GROUP = 14
    END_TXN = 26
    TXN_OFFSET_COMMIT = 28
    CONSUMER_GROUP_HEARTBEAT = 68


class Header(NamedTuple):
    api: int
    version: int
    correlation_id: int
    client_id: str


def read_header(request: Reader) -> Header:
    return Header(request.integer(2), request.integer(2), request.integer(4), request.string())


def sized(frame: bytes) -> bytes:
    return struct.pack(">i", len(frame)) + frame


def spoil_produce(request: bytes) -> bytes:
    """Makes a broker refuse all of a request's batches, by way of an invalid `acks`."""
    reader = Reader(request)
    assert read_header(reader).version >= FIRST_FLEXIBLE_PRODUCE
    reader.skip_tagged_fields()
    reader.compact_string()  # transactional id
    return request[:reader.position] + struct.pack(">h", INVALID_ACKS) + request[reader.position + 2:]


def as_not_leader(response: bytes, version: int) -> bytes:
    """Changes the error of every partition in a Produce response."""
    changed = bytearray(response)
    reader = Reader(response)
    reader.integer(4)  # correlation id
    reader.skip_tagged_fields()
    for _ in reader.compact_array():
        reader.take(16 if version >= FIRST_PRODUCE_BY_TOPIC_ID else reader.varint() - 1)
        for _ in reader.compact_array():
            reader.integer(4)  # partition
            struct.pack_into(">h", changed, reader.position, NOT_LEADER_OR_FOLLOWER)
            reader.take(2 + 3 * 8)  # error, offset, time, log start
            for _ in reader.compact_array():  # errors of single records
                reader.integer(4), reader.compact_string()
                reader.skip_tagged_fields()
            reader.compact_string()
            reader.skip_tagged_fields()
        reader.skip_tagged_fields()
    return bytes(changed)
