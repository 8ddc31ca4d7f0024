"""Just enough of Kafka's protocol to tell whether a cluster serves, and to create a topic."""

import socket
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from common import ToolError
from kafka.config import HOST, Node

METADATA, OFFSET_FETCH, FIND_COORDINATOR, CREATE_TOPICS = 3, 9, 10, 19
GROUP, TRANSACTION = 0, 1
NOT_CONTROLLER = 41
NAME = "weir-tools"
NULL_ARRAY = struct.pack(">i", -1)


class NotReady(ToolError):
    """Says what the cluster cannot do yet."""


@dataclass(frozen=True)
class Partition:
    topic: str
    index: int
    leader: int
    replicas: list[int]
    in_sync: list[int]


class Reader:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.position = 0

    def take(self, size: int) -> bytes:
        if self.position + size > len(self.data):
            raise NotReady("a response was cut short")
        self.position += size
        return self.data[self.position - size:self.position]

    def integer(self, size: int) -> int:
        return int.from_bytes(self.take(size), "big", signed=True)

    def string(self) -> str:
        return self.take(max(self.integer(2), 0)).decode(errors="replace")

    def array(self) -> range:
        return range(self.integer(4))

    def varint(self) -> int:
        byte = self.take(1)[0]
        return byte if byte < 0x80 else byte - 0x80 + (self.varint() << 7)

    def compact_string(self) -> str:
        return self.take(max(self.varint() - 1, 0)).decode(errors="replace")

    def compact_array(self) -> range:
        return range(self.varint() - 1)

    def skip_tagged_fields(self) -> None:
        for _ in range(self.varint()):
            self.varint()
            self.take(self.varint())


def string(text: str) -> bytes:
    return struct.pack(">h", len(text.encode())) + text.encode()


def request(node: Node, api_key: int, version: int, body: bytes, timeout: float = 5) -> Reader:
    message = struct.pack(">hhi", api_key, version, 0) + string(NAME) + body
    try:
        with socket.create_connection((HOST, node.port), timeout) as connection:
            connection.sendall(struct.pack(">i", len(message)) + message)
            with connection.makefile("rb") as stream:
                response = Reader(stream.read(Reader(stream.read(4)).integer(4)))
    except OSError as error:
        raise NotReady(f"node {node.id} does not answer: {error}") from error
    response.integer(4)  # correlation id
    return response


def metadata(node: Node) -> tuple[set[int], list[Partition]]:
    """The brokers and partitions that `node` knows of."""
    response = request(node, METADATA, 1, NULL_ARRAY)
    brokers = set()
    for _ in response.array():
        brokers.add(response.integer(4))
        response.string(), response.integer(4), response.string()  # host, port, rack
    response.integer(4)  # controller
    partitions = []
    for _ in response.array():
        _, topic, _ = response.integer(2), response.string(), response.integer(1)
        for _ in response.array():
            _, index, leader = response.integer(2), response.integer(4), response.integer(4)
            replicas = [response.integer(4) for _ in response.array()]
            in_sync = [response.integer(4) for _ in response.array()]
            partitions.append(Partition(topic, index, leader, replicas, in_sync))
    return brokers, partitions


def find_coordinator(nodes: Sequence[Node], kind: int, name: str = NAME) -> Node:
    """The first call for each kind makes Kafka create the internal topic, which needs every node up."""
    response = request(nodes[0], FIND_COORDINATOR, 1, string(name) + bytes([kind]))
    _, error, _, node_id = response.integer(4), response.integer(2), response.string(), response.integer(4)
    for node in nodes:
        if error == 0 and node.id == node_id:
            return node
    raise NotReady(f"there is no {'group' if kind == GROUP else 'transaction'} coordinator (error {error})")


def check_serving(nodes: Sequence[Node], transactions: bool = True) -> None:
    """Raises NotReady unless these nodes list each other, are in sync, and coordinate groups and transactions."""
    ids = {node.id for node in nodes}
    for node in nodes:
        brokers, partitions = metadata(node)
        if not ids <= brokers:
            raise NotReady(f"node {node.id} does not list nodes {sorted(ids - brokers)}")
        for partition in partitions:
            if partition.leader in ids and (behind := ids.intersection(partition.replicas) - set(partition.in_sync)):
                raise NotReady(f"nodes {sorted(behind)} are behind on {partition.topic}-{partition.index}")
    if transactions:
        find_coordinator(nodes, TRANSACTION)
    offsets = request(find_coordinator(nodes, GROUP), OFFSET_FETCH, 2, string(NAME) + NULL_ARRAY)
    _, error = offsets.array(), offsets.integer(2)
    if error != 0:
        raise NotReady(f"the group coordinator answers with error {error}")


def check_unregistered(zookeeper: Node, node: Node) -> None:
    """Raises NotReady while ZooKeeper holds the session of a crashed node, which would make its successor exit."""
    try:
        with socket.create_connection((HOST, zookeeper.port), 5) as connection:
            connection.sendall(b"dump")
            with connection.makefile("rb") as stream:
                words = stream.read().decode(errors="replace").split()
    except OSError as error:
        raise NotReady(f"ZooKeeper does not answer: {error}") from error
    if f"/brokers/ids/{node.id}" in words:
        raise NotReady(f"ZooKeeper still lists node {node.id}")


def create_topic(nodes: Sequence[Node], name: str, partitions: int) -> None:
    """On ZooKeeper only the controller takes the request, so the nodes are asked in turn."""
    # The default replication factor, no assignments and no configs; then 60 s to do it, and not as a dry run.
    body = struct.pack(">i", 1) + string(name) + struct.pack(">ihiii?", partitions, -1, 0, 0, 60_000, False)
    for node in nodes:
        response = request(node, CREATE_TOPICS, 4, body, timeout=70)
        response.integer(4), response.array(), response.string()  # throttle time, one topic, its name
        error = response.integer(2)
        if error == 0:
            return
        if error != NOT_CONTROLLER:
            raise ToolError(f"cannot create the topic '{name}': {response.string()}")
    raise NotReady("no running node is the controller")


def check_topic(nodes: Sequence[Node], name: str, partitions: int) -> None:
    """Raises NotReady unless each of these nodes knows a leader for every partition."""
    for node in nodes:
        if sum(partition.topic == name and partition.leader >= 0 for partition in metadata(node)[1]) < partitions:
            raise NotReady(f"node {node.id} does not know the leaders of '{name}'")
