"""Carries the traffic between the nodes, on loopback, and cuts it on request.

A connection that is cut carries nothing more, not even a hang-up, and is closed when the cut ends. The relay reads only
the first request's client id, in which Kafka's own clients have the number of their node.
"""

import asyncio
import contextlib
import enum
import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from faults import frames
from faults.serving import serving
from kafka.config import HOST, Node
from kafka.probe import NotReady, Reader


class Channel(enum.Enum):
    # Replication, and the requests of transaction coordinators.
    BROKERS = enum.auto()
    # The quorum, and the brokers' heartbeats.
    CONTROLLERS = enum.auto()


@dataclass(eq=False)
class Cut:
    """Parts a node from others, in both directions."""

    node: int
    others: frozenset[int]
    channels: frozenset[Channel]
    felt: bool = False

    def parts(self, channel: Channel, ends: set[int]) -> bool:
        return channel in self.channels and self.node in ends and bool(ends & self.others)


class Relay:
    """Runs on a thread of its own. Another may make one cut at a time."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        self.cut: Cut | None = None
        self.silenced: set[Caller] = set()
        self.loop: asyncio.AbstractEventLoop

    @contextlib.contextmanager
    def running(self) -> Iterator["Relay"]:
        with serving(self.listen) as self.loop:
            yield self

    async def listen(self) -> list[asyncio.Server]:
        loop = asyncio.get_running_loop()
        return [await loop.create_server(functools.partial(Caller, self, node, channel, behind), HOST, front)
                for node in self.nodes
                for channel, front, behind in ((Channel.BROKERS, node.relay_port, node.relayed_port),
                                               (Channel.CONTROLLERS, node.controller_relay_port, node.controller_port))]

    @contextlib.contextmanager
    def applying(self, cut: Cut) -> Iterator[None]:
        self.cut = cut
        try:
            yield
        finally:
            asyncio.run_coroutine_threadsafe(self.heal(), self.loop).result()

    async def heal(self) -> None:
        self.cut = None
        while self.silenced:
            self.silenced.pop().close()


class Caller(asyncio.Protocol):
    """The connection from a node. These are protocols and not streams, since most of a run's frames come this way."""

    def __init__(self, relay: Relay, destination: Node, channel: Channel, port: int) -> None:
        self.relay = relay
        self.channel = channel
        self.port = port
        self.destination = destination.id
        # Empty until the caller has said who it is.
        self.ends: set[int] = set()
        self.early = b""
        self.to_caller: asyncio.Transport
        self.to_callee: asyncio.Transport | None = None
        self.dialling: asyncio.Task[None]

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.to_caller = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if not self.to_callee:
            self.early += data
            if not self.ends:
                self.identify()
        elif self.is_open():
            self.to_callee.write(data)

    def identify(self) -> None:
        try:
            client_id = frames.read_header(Reader(self.early[4:])).client_id
        except NotReady:
            return
        if not (number := re.search(r"\d+", client_id)):
            raise ValueError(f"cannot tell the node of the client '{client_id}'")
        self.ends = {int(number[0]), self.destination}
        if self.is_open():
            self.dialling = asyncio.create_task(self.dial())

    async def dial(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            self.to_callee, _ = await loop.create_connection(lambda: Callee(self), HOST, self.port)
        except OSError as error:
            self.connection_lost(error)
            return
        if self.to_caller.is_closing():
            self.close()
        else:
            self.data_received(self.early)

    def connection_lost(self, _: Exception | None) -> None:
        if self.is_open():
            self.close()

    def is_open(self) -> bool:
        if (cut := self.relay.cut) and cut.parts(self.channel, self.ends):
            cut.felt = True
            self.relay.silenced.add(self)
            return False
        return True

    def close(self) -> None:
        self.to_caller.close()
        if self.to_callee:
            self.to_callee.close()


class Callee(asyncio.Protocol):
    """The relay's own connection to the node that was called."""

    def __init__(self, caller: Caller) -> None:
        self.caller = caller

    def data_received(self, data: bytes) -> None:
        if self.caller.is_open():
            self.caller.to_caller.write(data)

    def connection_lost(self, error: Exception | None) -> None:
        self.caller.connection_lost(error)
