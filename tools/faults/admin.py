"""The requests with which a run rearranges the cluster and watches the groups. They bypass the proxy."""

import struct
import time
from collections.abc import Sequence

from faults.history import TopicPartition
from kafka import probe
from kafka.config import Node
from kafka.probe import NotReady, Partition, string

LIST_OFFSETS, CREATE_PARTITIONS, ELECT_LEADERS, ALTER_PARTITION_REASSIGNMENTS = 2, 37, 43, 45
LATEST = -1
TIMEOUT_MS = 3000
NO_TAGS = b"\0"


def int32(*values: int) -> bytes:
    return struct.pack(f">{len(values)}i", *values)


def compact_size(size: int) -> bytes:
    assert size < 127
    return bytes([size + 1])


def partitions_of(node: Node, topic: str) -> list[Partition]:
    return sorted((p for p in probe.metadata(node)[1] if p.topic == topic), key=lambda p: p.index)


def move_leaders(node: Node, topic: str) -> None:
    """Hands each partition that has a follower in sync over to that. Raises NotReady unless a leader has changed."""
    before = partitions_of(node, topic)
    moves = {}
    for partition in before:
        if followers := [replica for replica in partition.in_sync if replica != partition.leader]:
            successor = min(followers, key=lambda replica: (replica < partition.leader, replica))
            moves[partition.index] = sorted(partition.replicas, key=lambda replica: replica != successor)
    # Only the preferred replica, which is the first, can be elected.
    orders = b"".join(int32(index) + compact_size(len(replicas)) + int32(*replicas) + NO_TAGS
                      for index, replicas in moves.items())
    probe.request(node, ALTER_PARTITION_REASSIGNMENTS, 0, NO_TAGS + int32(TIMEOUT_MS) + compact_size(1)
                  + compact_size(len(topic)) + topic.encode() + compact_size(len(moves)) + orders + NO_TAGS * 2)
    probe.request(node, ELECT_LEADERS, 0, int32(1) + string(topic) + int32(len(moves), *moves, TIMEOUT_MS))
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while all(old.leader == new.leader for old, new in zip(before, partitions_of(node, topic))):
        if time.monotonic() > deadline:
            raise NotReady(f"no leader of {topic} has moved")
        time.sleep(0.1)


def set_partition_count(node: Node, topic: str, count: int) -> None:
    response = probe.request(node, CREATE_PARTITIONS, 1,
                             int32(1) + string(topic) + int32(count) + probe.NULL_ARRAY + int32(TIMEOUT_MS) + b"\0")
    response.integer(4), response.array(), response.string()  # throttle time, one topic, its name
    if response.integer(2) != 0:
        raise NotReady(f"cannot add partitions to {topic}: {response.string()}")


def end_offsets(nodes: Sequence[Node]) -> dict[TopicPartition, int]:
    """The high watermarks of all but Kafka's own topics."""
    partitions = [partition for partition in probe.metadata(nodes[0])[1] if not partition.topic.startswith("__")]
    ends = {}
    for node in nodes:
        led = [string(p.topic) + struct.pack(">iiq", 1, p.index, LATEST) for p in partitions if p.leader == node.id]
        response = probe.request(node, LIST_OFFSETS, 1, int32(-1, len(led)) + b"".join(led))
        for _ in response.array():
            topic = response.string()
            for _ in response.array():
                index, error, _, offset = (response.integer(size) for size in (4, 2, 8, 8))
                if error == 0:
                    ends[topic, index] = offset
    if len(ends) < len(partitions):
        raise NotReady("a partition has no leader")
    return ends


def committed_offsets(nodes: Sequence[Node], group: str) -> dict[TopicPartition, int]:
    coordinator = probe.find_coordinator(nodes, probe.GROUP, group)
    response = probe.request(coordinator, probe.OFFSET_FETCH, 2, string(group) + probe.NULL_ARRAY)
    offsets = {}
    for _ in response.array():
        topic = response.string()
        for _ in response.array():
            index, offset, _, _ = response.integer(4), response.integer(8), response.string(), response.integer(2)
            offsets[topic, index] = offset
    if error := response.integer(2):
        raise NotReady(f"the coordinator of {group} answers with error {error}")
    return offsets
