"""A TCP proxy on loopback between the clients and each broker, which breaks their traffic on request.

Given a certificate, it is the clients' TLS peer, so that it can still read their frames. It tells clients apart by the
start of their client id. Except for a held EndTxn, a request that it has not passed on when its client hangs up is
dropped: Kafka has no defence against a commit that arrives after its successor.
"""

import asyncio
import contextlib
import enum
import functools
import os
import ssl
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from faults import frames
from faults.frames import Api, Header
from faults.serving import serving
from kafka.config import HOST, Node
from kafka.probe import Reader

HOLD_SECONDS = 8
# The start of a TLS record of 64 bytes: of data, and of the handshake.
TORN_RECORD, TORN_HANDSHAKE = b"\x17\3\3\0\x40" + bytes(20), b"\x16\3\3\0\x40\2\0\0"

# Each with the time at which it is due.
Frames = asyncio.Queue[tuple[float, bytes]]


class Action(enum.Enum):
    CUT_REQUEST = enum.auto()
    CUT_RESPONSE = enum.auto()
    # The broker has applied the request. Then the connection closes, or carries nothing more.
    LOSE_RESPONSE = enum.auto()
    SWALLOW_RESPONSE = enum.auto()
    # The connection stays open and carries nothing more, from this request on.
    SWALLOW_REQUEST = enum.auto()
    # Answers a Produce with NOT_LEADER_OR_FOLLOWER, and lets the next one through.
    REFUSE_PRODUCE = enum.auto()
    # Hangs up on the client, and delivers its EndTxn once its next transaction has written something.
    HOLD_END_TXN = enum.auto()


@dataclass(eq=False)
class Trap:
    """Acts once, on the client's next request of this kind."""

    client: str
    api: Api
    action: Action
    # How much of a frame gets through a cut.
    share: float = 0.5
    sprung: threading.Event = field(default_factory=threading.Event)


@dataclass(eq=False)
class HandshakeTrap:
    """Breaks off the next TLS handshake, whoever's it is. Then the connection closes, or stays silent."""

    hangs_up: bool
    sprung: threading.Event = field(default_factory=threading.Event)


@dataclass(eq=False)
class Condition:
    """Lasts for a while, between a client and some brokers. Without a delay, their connections go silent for good."""

    client: str
    nodes: frozenset[int]
    delay: float | None = None
    felt: bool = False


@dataclass
class Hold:
    """Follows a client from an EndTxn that is held into its next transaction."""

    ended_again: bool = False
    wrote_again: asyncio.Event = field(default_factory=asyncio.Event)


Rule = Trap | HandshakeTrap | Condition


def tls_context(certificates: Path) -> ssl.SSLContext:
    """Takes the folder of `security.create_certificates`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / "broker.pem", certificates / "broker.key")
    return context


class Proxy:
    """Runs on a thread of its own. Any thread may set traps and conditions."""

    def __init__(self, nodes: Sequence[Node], tls: ssl.SSLContext | None = None) -> None:
        self.nodes = nodes
        self.tls = tls
        self.lock = threading.Lock()
        self.rules: list[Rule] = []
        self.holds: dict[str, Hold] = {}
        self.links: set[Link] = set()

    @property
    def bootstrap(self) -> str:
        return ",".join(f"{HOST}:{node.proxy_port}" for node in self.nodes)

    @contextlib.contextmanager
    def running(self) -> Iterator["Proxy"]:
        with serving(self.listen):
            yield self

    async def listen(self) -> list[asyncio.Server]:
        return [await asyncio.start_server(functools.partial(self.serve, node), HOST, node.proxy_port)
                for node in self.nodes]

    @contextlib.contextmanager
    def applying(self, rule: Rule) -> Iterator[None]:
        with self.lock:
            self.rules.append(rule)
        try:
            yield
        finally:
            with self.lock:
                if rule in self.rules:
                    self.rules.remove(rule)

    def take_trap(self, header: Header) -> Trap | None:
        with self.lock:
            for rule in self.rules:
                if isinstance(rule, Trap) and rule.api == header.api and header.client_id.startswith(rule.client):
                    self.rules.remove(rule)
                    return rule
        return None

    def take_handshake_trap(self) -> HandshakeTrap | None:
        with self.lock:
            for rule in self.rules:
                if isinstance(rule, HandshakeTrap):
                    self.rules.remove(rule)
                    return rule
        return None

    def conditions(self, client_id: str, node: Node) -> list[Condition]:
        with self.lock:
            return [rule for rule in self.rules
                    if isinstance(rule, Condition) and node.id in rule.nodes and client_id.startswith(rule.client)]

    def follow_transaction(self, answered: Header) -> None:
        if hold := self.holds.get(answered.client_id):
            hold.ended_again |= answered.api == Api.END_TXN
            if hold.ended_again and answered.api == Api.PRODUCE:
                hold.wrote_again.set()

    async def serve(self, node: Node, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
            if self.tls and (trap := self.take_handshake_trap()):
                await break_handshake(reader, writer, trap)
                return
            if self.tls:
                # Nothing may be awaited before this, or the reader would take the client's first bytes.
                await writer.start_tls(self.tls)
            from_broker, to_broker = await asyncio.open_connection(HOST, node.proxied_port)
            link = Link(self, node, writer, to_broker)
            # The event loop does not keep a waiting task alive.
            self.links.add(link)
            try:
                await link.run(reader, from_broker)
            finally:
                self.links.remove(link)
                to_broker.close()


class HangUp(Exception):
    """Ends a link."""


class Link:
    """One connection of a client, with the proxy's own to the broker."""

    def __init__(self, proxy: Proxy, node: Node, to_client: asyncio.StreamWriter,
                 to_broker: asyncio.StreamWriter) -> None:
        self.proxy = proxy
        self.node = node
        self.to_client = to_client
        self.to_broker = to_broker
        self.client_id = ""
        self.silent = False
        self.unanswered: dict[int, tuple[Header, Trap | None]] = {}
        self.held: tuple[bytes, Trap] | None = None
        self.tasks: list[asyncio.Task[None]] = []

    async def run(self, from_client: asyncio.StreamReader, from_broker: asyncio.StreamReader) -> None:
        requests: Frames = asyncio.Queue()
        responses: Frames = asyncio.Queue()
        self.tasks = [asyncio.create_task(step) for step in (
            self.receive(from_client, requests), self.deliver(requests, self.pass_request),
            self.receive(from_broker, responses), self.deliver(responses, self.pass_response))]
        try:
            done, _ = await asyncio.wait(self.tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
            if self.silent and not self.held:
                # Not even the broker's hanging up gets through.
                await self.tasks[0]
        finally:
            for task in self.tasks:
                task.cancel()
        if self.held:
            await self.hold(*self.held)

    async def receive(self, source: asyncio.StreamReader, queue: Frames) -> None:
        with contextlib.suppress(OSError, asyncio.IncompleteReadError):
            while True:
                frame = await source.readexactly(int.from_bytes(await source.readexactly(4), "big"))
                self.client_id = self.client_id or frames.read_header(Reader(frame)).client_id
                delay = 0.0
                for condition in self.proxy.conditions(self.client_id, self.node):
                    condition.felt |= not self.silent
                    self.silent |= condition.delay is None
                    delay += condition.delay or 0
                queue.put_nowait((time.monotonic() + delay, frame))

    async def deliver(self, queue: Frames, step: Callable[[bytes], Awaitable[None]]) -> None:
        with contextlib.suppress(OSError, HangUp):
            while True:
                due, frame = await queue.get()
                if (early := due - time.monotonic()) > 0:
                    await asyncio.sleep(early)
                if not self.silent:
                    await step(frame)

    async def pass_request(self, frame: bytes) -> None:
        header = frames.read_header(Reader(frame))
        trap = self.proxy.take_trap(header)
        self.unanswered[header.correlation_id] = header, trap
        if trap and trap.action is Action.CUT_REQUEST:
            await cut(self.to_broker, frame, trap)
        elif trap and trap.action is Action.SWALLOW_REQUEST:
            self.silent = True
            trap.sprung.set()
        elif trap and trap.action is Action.HOLD_END_TXN:
            self.held = frame, trap
            raise HangUp
        elif trap and trap.action is Action.REFUSE_PRODUCE:
            await send(self.to_broker, frames.spoil_produce(frame))
        else:
            await send(self.to_broker, frame)

    async def pass_response(self, frame: bytes) -> None:
        header, trap = self.unanswered.pop(Reader(frame).integer(4))
        self.proxy.follow_transaction(header)
        if not trap:
            await send(self.to_client, frame)
            return
        trap.sprung.set()
        if trap.action is Action.CUT_RESPONSE:
            await cut(self.to_client, frame, trap)
        elif trap.action is Action.REFUSE_PRODUCE:
            await send(self.to_client, frames.as_not_leader(frame, header.version))
        elif trap.action is Action.SWALLOW_RESPONSE:
            self.silent = True
        else:
            raise HangUp

    async def hold(self, frame: bytes, trap: Trap) -> None:
        self.to_client.close()
        hold = self.proxy.holds[self.client_id] = Hold()
        try:
            await asyncio.wait_for(hold.wrote_again.wait(), HOLD_SECONDS)
        except TimeoutError:
            return
        finally:
            self.proxy.holds.pop(self.client_id, None)
        await send(self.to_broker, frame)
        trap.sprung.set()
        # A broker may drop a request whose connection has closed.
        await asyncio.sleep(1)


async def send(destination: asyncio.StreamWriter, frame: bytes) -> None:
    destination.write(frames.sized(frame))
    await destination.drain()


async def cut(destination: asyncio.StreamWriter, frame: bytes, trap: Trap) -> None:
    whole = frames.sized(frame)
    destination.write(whole[:1 + int(trap.share * (len(whole) - 1))])
    await destination.drain()
    trap.sprung.set()
    if destination.get_extra_info("ssl_object"):
        # A network cuts within a record, and sends no closing alert.
        os.write(destination.get_extra_info("socket").fileno(), TORN_RECORD)
        destination.transport.abort()
    raise HangUp


async def break_handshake(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, trap: HandshakeTrap) -> None:
    if await reader.read(1 << 16):
        writer.write(TORN_HANDSHAKE)
        trap.sprung.set()
    if not trap.hangs_up:
        await reader.read()
