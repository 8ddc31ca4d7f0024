"""Reads whole topics back after a run, without Weir.

Java reads every record, aborted or not. Which of them count is decided here by the transactions' markers, because a
broker's own list of aborted transactions, on which a read_committed consumer relies, can be incomplete.
"""

import bisect
import struct
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from common import ToolError, last_lines
from faults.history import NULL, READ_BACK, History, Record, TopicPartition
from kafka import config, probe
from kafka.probe import NotReady, Partition, Reader

JAVA_SOURCE = Path(__file__).resolve().parent / "java" / "ReadBack.java"
PATIENCE_SECONDS = 300
FETCH, FETCH_BYTES, READ_UNCOMMITTED = 1, 8 << 20, 0
# Base offset, length, attributes, last offset delta, base timestamp and producer id.
BATCH_HEADER = struct.Struct(">qi9xhiq8xq10x")
BYTES_BEFORE_LENGTH = 12
TRANSACTIONAL, CONTROL, COMMIT = 0x10, 0x20, 1


class Batch(NamedTuple):
    offsets: range
    # None outside a transaction.
    producer: int | None = None
    # None unless it is a marker.
    commits: bool | None = None
    base_time: int = 0
    body: bytes = b""


def parse_batches(data: bytes) -> Iterator[Batch]:
    """Leaves out the last if it is cut off."""
    start = 0
    while start + BATCH_HEADER.size <= len(data):
        base, length, attributes, last_delta, base_time, producer = BATCH_HEADER.unpack_from(data, start)
        end = start + BYTES_BEFORE_LENGTH + length
        if end > len(data):
            return
        body = data[start + BATCH_HEADER.size:end]
        yield Batch(range(base, base + last_delta + 1), producer if attributes & TRANSACTIONAL else None,
                    marks_commit(Reader(body)) if attributes & CONTROL else None, base_time, body)
        start = end


def marks_commit(record: Reader) -> bool:
    record.varint(), record.take(1), record.varint(), record.varint()  # length, attributes, timestamp, offset
    record.varint(), record.integer(2)  # the key's length and version
    return record.integer(2) == COMMIT


def parse_records(batch: Batch) -> Iterator[Record]:
    """The batch must not be compressed."""
    def signed(reader: Reader) -> int:
        zigzag = reader.varint()
        return zigzag >> 1 ^ -(zigzag & 1)

    def text(reader: Reader) -> str:
        return NULL if (size := signed(reader)) < 0 else reader.take(size).decode()

    body = Reader(batch.body)
    while body.position < len(batch.body):
        record = Reader(body.take(signed(body)))
        _, time_delta, offset_delta = record.take(1), signed(record), signed(record)
        yield Record(batch.offsets.start + offset_delta, text(record), text(record), batch.base_time + time_delta)


def committed_ranges(batches: Iterable[Batch]) -> list[range]:
    """The offsets that count, in order. Raises NotReady while a transaction is open."""
    committed: list[range] = []
    undecided: dict[int, list[range]] = defaultdict(list)
    for offsets, producer, commits, *_ in batches:
        if producer is None:
            committed.append(offsets)
        elif commits is None:
            undecided[producer].append(offsets)
        else:
            ended = undecided.pop(producer, [])
            committed += ended if commits else []
    for producer, ranges in undecided.items():
        raise NotReady(f"the transaction of producer {producer} at offset {ranges[0].start} has no marker")
    return sorted(committed, key=lambda offsets: offsets.start)


def fetch_batches(nodes: Sequence[config.Node], partition: Partition, offset: int = 0) -> Iterator[Batch]:
    leader = next((node for node in nodes if node.id == partition.leader), nodes[0])
    end = offset + 1
    while offset < end:
        response = probe.request(leader, FETCH, 4, struct.pack(">iiiibi", -1, 0, 0, FETCH_BYTES, READ_UNCOMMITTED, 1)
                                 + probe.string(partition.topic)
                                 + struct.pack(">iiqi", 1, partition.index, offset, FETCH_BYTES))
        response.integer(4), response.array(), response.string(), response.array()  # up to the one partition
        _, error, end, _ = (response.integer(size) for size in (4, 2, 8, 8))
        if error:
            raise NotReady(f"node {leader.id} answers with error {error}")
        response.take(16 * len(response.array()))  # the list that is not to be trusted
        for batch in parse_batches(response.take(response.integer(4))):
            offset = batch.offsets.stop
            yield batch


def read_ends(nodes: Sequence[config.Node], starts: Mapping[TopicPartition, int]) -> History:
    """The committed records from these offsets on. It spares a run a JVM each time that it asks whether it is over."""
    history = History()
    for partition in probe.metadata(nodes[0])[1]:
        if (place := (partition.topic, partition.index)) in starts:
            batches = list(fetch_batches(nodes, partition, starts[place]))
            committed = set(committed_ranges(batches))
            history.logs[place] = [record for batch in batches if batch.offsets in committed
                                   for record in parse_records(batch)]
    return history


def settled_ranges(nodes: Sequence[config.Node], topics: Sequence[str]) -> dict[TopicPartition, list[range]]:
    """Waits for the transactions that are still open to end."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    settled: dict[TopicPartition, list[range]] = {}
    while True:
        name = "the cluster"
        try:
            for partition in probe.metadata(nodes[0])[1]:
                name = f"{partition.topic}-{partition.index}"
                if partition.topic in topics and (partition.topic, partition.index) not in settled:
                    settled[partition.topic, partition.index] = committed_ranges(fetch_batches(nodes, partition))
            return settled
        except NotReady as reason:
            if time.monotonic() > deadline:
                raise ToolError(f"cannot read {name} back after {PATIENCE_SECONDS} s: {reason}") from reason
        time.sleep(0.5)


def keep_committed(lines: Iterable[str], committed: dict[TopicPartition, list[range]]) -> Iterator[str]:
    """Takes Java's lines, and gives the rest of those that start with a committed offset."""
    for line in lines:
        topic, partition, offset, rest = line.split(" ", 3)
        ranges = committed[topic, int(partition)]
        after = bisect.bisect_right(ranges, int(offset), key=lambda offsets: offsets.start)
        if after > 0 and int(offset) in ranges[after - 1]:
            yield rest


def read_back(spec: config.Spec, topics: Sequence[str], classpath: str, directory: Path) -> None:
    committed = settled_ranges(spec.nodes, topics)
    command = ["java", *config.jvm_options(spec), "-cp", classpath, JAVA_SOURCE.stem, spec.bootstrap, *topics]
    everything, log_file = directory / "read-uncommitted.txt", directory / "read-back.log"
    with open(everything, "wb") as output, open(log_file, "wb") as log:
        try:
            subprocess.run(command, stdout=output, stderr=log, timeout=PATIENCE_SECONDS, check=True)
        except subprocess.SubprocessError as error:
            raise ToolError(f"Java cannot read the topics back:\n{last_lines(log_file.read_text())}") from error
    with open(everything) as lines, open(directory / READ_BACK, "w") as kept:
        kept.writelines(keep_committed(lines, committed))
