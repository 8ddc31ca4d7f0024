"""The faults. Several lanes inject them at once, each in an order and with choices that follow from the seed."""

import contextlib
import functools
import random
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from faults import admin
from faults.frames import Api
from faults.proxy import HOLD_SECONDS, Action, Condition, HandshakeTrap, Proxy, Trap
from faults.relay import Channel, Cut, Relay
from faults.workers import Worker
from faults.workloads import AT_LEAST_ONCE, COPIER, EVENTS, EXACTLY_ONCE, OPERATORS, Client
from kafka import probe
from kafka.cluster import Cluster
from kafka.config import Node
from kafka.launchers import Status

MOST_EVENT_PARTITIONS = 10
TRAP_SECONDS = 4
# A client that has done no work for this long is spared until it has. Otherwise faults this dense would keep an
# application from ever getting to its records, and they would all find it with nothing to lose.
IDLE_SECONDS = 5
# How much more often than others a group's members are hit: these have the most states to be caught in.
WEIGHTS = {OPERATORS: 3, EXACTLY_ONCE: 3, COPIER: 2, AT_LEAST_ONCE: 2}

# It draws its choices, acts, and undoes what it can. It returns what it hit, or None if it found nothing to hit.
Fault = Callable[[random.Random], str | None]


class NoTarget(Exception):
    """Every client that a fault could hit is being spared."""


class Lane(NamedTuple):
    faults: dict[str, Fault]
    # The mean time between two faults, in seconds.
    rest: float
    # How many of its faults may overlap.
    width: int = 1


def frequent_requests(client: Client) -> list[Api]:
    if client.is_source:
        return [Api.PRODUCE]
    requests = [Api.FETCH, Api.CONSUMER_GROUP_HEARTBEAT if client.group == "kip848" else Api.HEARTBEAT]
    if client.role != "consume":
        requests.append(Api.PRODUCE)
    return requests + ([Api.TXN_OFFSET_COMMIT, Api.END_TXN] if client.transactional else [Api.OFFSET_COMMIT])


class Nemesis:
    def __init__(self, cluster: Cluster, proxy: Proxy, relay: Relay, workers: Sequence[Worker],
                 log: Callable[[str], None]) -> None:
        self.cluster = cluster
        self.proxy = proxy
        self.relay = relay
        self.workers = workers
        self.log = log
        self.over = threading.Event()
        self.injected: list[str] = []

    def lanes(self, spare_processes: bool) -> dict[str, Lane]:
        """Only one broker is faulted at a time, so a quorum and two replicas in sync remain."""
        def trap(action: Action) -> Fault:
            return functools.partial(self.trap, action)

        ending: dict[str, Fault] = {
            "client killed": functools.partial(self.restart_client, Worker.kill),
            "client restarted": functools.partial(self.restart_client, Worker.stop),
            "state directory deleted": self.delete_state,
            "first batch of a new producer refused": self.refuse_first_batch,
            "response lost during a rebalance": self.disturb_rebalance,
        }
        handshakes: dict[str, Fault] = {
            "TLS handshake cut": functools.partial(self.break_handshake, True),
            "TLS handshake stalled": functools.partial(self.break_handshake, False),
        }
        return {
            "brokers": Lane({
                "broker killed": functools.partial(self.fault_broker, self.cluster.kill),
                "broker paused": functools.partial(self.fault_broker, self.cluster.pause),
                "broker restarted": functools.partial(self.fault_broker, self.cluster.stop),
                "broker cut off from both others": functools.partial(self.part_brokers, 2, set(Channel)),
                "broker cut off from one other": functools.partial(self.part_brokers, 1, set(Channel)),
                "broker cut off from replication": functools.partial(self.part_brokers, 2, {Channel.BROKERS}),
                "broker cut off from the quorum": functools.partial(self.part_brokers, 2, {Channel.CONTROLLERS})},
                rest=6),
            "layout": Lane({
                "leaders moved": self.move_leaders,
                "group coordinators moved": functools.partial(self.move_coordinators, "__consumer_offsets"),
                "transaction coordinators moved": functools.partial(self.move_coordinators, "__transaction_state"),
                "partition added": self.add_partition}, rest=5),
            **({} if spare_processes else {"processes": Lane(ending, rest=3, width=2)}),
            "pauses": Lane({"client paused": self.pause_client}, rest=4, width=2),
            "links": Lane({"client cut off silently": self.cut_off, "traffic delayed": self.delay}, rest=3, width=2),
            "frames": Lane({
                "request cut in mid-frame": trap(Action.CUT_REQUEST),
                "response cut in mid-frame": trap(Action.CUT_RESPONSE),
                "connection dropped silently": trap(Action.SWALLOW_REQUEST),
                "response lost, connection closed": trap(Action.LOSE_RESPONSE),
                "response lost, connection silent": trap(Action.SWALLOW_RESPONSE),
                "batch refused as not leader": self.refuse_batch,
                "EndTxn held into the next transaction": self.hold_end_txn}, rest=1, width=4),
            **({"handshakes": Lane(handshakes, rest=8)} if self.proxy.tls else {}),
        }

    @contextlib.contextmanager
    def raging(self, seed: int, spare_processes: bool) -> Iterator[None]:
        """Injects faults until the block ends, and then waits until all of them are undone.

        If a fault cannot be injected or undone, `over` is set, and the end of the block raises that error.
        """
        tracks = [(random.Random(f"{seed} {name} {track}"), lane)
                  for name, lane in self.lanes(spare_processes).items() for track in range(lane.width)]
        with ThreadPoolExecutor(len(tracks)) as pool:
            running = [pool.submit(self.run_lane, dice, lane) for dice, lane in tracks]
            for track in running:
                track.add_done_callback(lambda _: self.over.set())
            try:
                yield
            finally:
                self.over.set()
            for track in running:
                track.result()

    def run_lane(self, dice: random.Random, lane: Lane) -> None:
        while True:
            # Like a deck of cards, so that a short run sees every kind.
            for name in dice.sample(list(lane.faults), len(lane.faults)):
                if self.over.wait(dice.uniform(0, 2 * lane.rest)):
                    return
                began = time.monotonic()
                # Dice of its own keep the later faults the same, however this one goes.
                with contextlib.suppress(NoTarget):
                    if target := lane.faults[name](random.Random(dice.random())):
                        self.injected.append(name)
                        self.log(f"{name}: {target} (began {time.monotonic() - began:.1f} s ago)")

    def counts(self) -> Counter[str]:
        return Counter(self.injected)

    def choose(self, dice: random.Random, wanted: Callable[[Client], bool] = lambda _: True) -> Worker:
        workers = [worker for worker in self.workers
                   if wanted(worker.client) and time.monotonic() - worker.worked_at < IDLE_SECONDS]
        if not workers:
            raise NoTarget
        return dice.choices(workers, [WEIGHTS.get(worker.client.group, 1) for worker in workers])[0]

    def fault_broker(self, action: Callable[[Node], None], dice: random.Random) -> str:
        node = dice.choice(self.cluster.spec.nodes)
        action(node)
        self.over.wait(dice.uniform(1, 10))
        self.cluster.bring_up(node)
        return f"node {node.id}"

    def part_brokers(self, others: int, channels: set[Channel], dice: random.Random) -> str | None:
        """Clients still reach the node, which may go on answering as the leader that it no longer is."""
        node, *rest = dice.sample(self.cluster.spec.nodes, 1 + others)
        cut = Cut(node.id, frozenset(other.id for other in rest), frozenset(channels))
        with self.relay.applying(cut):
            self.over.wait(dice.uniform(2, 12))
        self.cluster.bring_up(node)
        return f"node {node.id} and nodes {sorted(cut.others)}" if cut.felt else None

    def rearrange(self, change: Callable[[Node, list[probe.Partition]], str | None]) -> str | None:
        """Tries the nodes in turn, because one may be starting, or may have lost the controller."""
        for node in self.cluster.nodes_in(Status.RUNNING):
            with contextlib.suppress(probe.NotReady):
                return change(node, probe.metadata(node)[1])
        return None

    def move_leaders(self, dice: random.Random) -> str | None:
        def move(node: Node, partitions: list[probe.Partition]) -> str:
            others = sorted({p.topic for p in partitions if p.topic != EVENTS and not p.topic.startswith("__")})
            topics = [EVENTS, *dice.sample(others, min(3, len(others)))]
            for topic in topics:
                admin.move_leaders(node, topic)
            return ", ".join(topics)
        return self.rearrange(move)

    def move_coordinators(self, topic: str, _: random.Random) -> str | None:
        def move(node: Node, _: list[probe.Partition]) -> str:
            admin.move_leaders(node, topic)
            return topic
        return self.rearrange(move)

    def add_partition(self, _: random.Random) -> str | None:
        def add(node: Node, partitions: list[probe.Partition]) -> str | None:
            count = sum(partition.topic == EVENTS for partition in partitions)
            if count >= MOST_EVENT_PARTITIONS:
                return None
            admin.set_partition_count(node, EVENTS, count + 1)
            return f"{EVENTS}-{count}"
        return self.rearrange(add)

    def pause_client(self, dice: random.Random) -> str | None:
        worker = self.choose(dice)
        with worker.busy:
            if self.over.is_set():
                return None
            worker.send(signal.SIGSTOP)
            self.over.wait(dice.uniform(1, 14))
            worker.send(signal.SIGCONT)
            return worker.name

    @contextlib.contextmanager
    def down(self, worker: Worker, end: Callable[[Worker], None]) -> Iterator[None]:
        with worker.busy:
            end(worker)
            yield
            worker.start()

    def restart_client(self, end: Callable[[Worker], None], dice: random.Random) -> str:
        worker = self.choose(dice, lambda client: client.may_end)
        with self.down(worker, end):
            self.over.wait(dice.uniform(0, 4))
            return worker.name

    def delete_state(self, dice: random.Random) -> str:
        worker = self.choose(dice, lambda client: client.has_state)
        with self.down(worker, Worker.kill):
            worker.delete_state()
            return worker.name

    def refuse_first_batch(self, dice: random.Random) -> str | None:
        """A broker takes any sequence from a producer that it does not know, so a second batch could overtake."""
        worker = self.choose(dice, lambda client: client.role == "produce")
        trap = Trap(f"{worker.client.name}.{worker.starts + 1}", Api.PRODUCE, Action.REFUSE_PRODUCE)
        return self.spring(trap, after_killing=worker)

    def disturb_rebalance(self, dice: random.Random) -> str | None:
        """Restarts one member of a classic group, and has the other miss an answer in the rebalance that follows."""
        worker = self.choose(dice, lambda client: client.group not in ("", "kip848"))
        peer = self.choose(dice, lambda client: client.group == worker.client.group and client != worker.client)
        trap = Trap(peer.client.name, dice.choice([Api.JOIN_GROUP, Api.SYNC_GROUP]), Action.LOSE_RESPONSE)
        return self.spring(trap, after_killing=worker, seconds=10)

    def impose(self, condition: Condition, seconds: float) -> str | None:
        with self.proxy.applying(condition):
            self.over.wait(seconds)
        return f"{condition.client} and nodes {sorted(condition.nodes)}" if condition.felt else None

    def some_nodes(self, dice: random.Random) -> frozenset[int]:
        nodes = self.cluster.spec.nodes
        return frozenset(node.id for node in dice.sample(nodes, dice.choice([1, len(nodes)])))

    def cut_off(self, dice: random.Random) -> str | None:
        return self.impose(Condition(self.choose(dice).client.name, self.some_nodes(dice)), dice.uniform(2, 14))

    def delay(self, dice: random.Random) -> str | None:
        condition = Condition(self.choose(dice).client.name, self.some_nodes(dice), dice.uniform(0.05, 2.5))
        return self.impose(condition, dice.uniform(2, 8))

    def spring(self, trap: Trap, after_killing: Worker | None = None, seconds: float = TRAP_SECONDS) -> str | None:
        with self.proxy.applying(trap):
            if after_killing:
                with after_killing.busy:
                    after_killing.kill()
                    after_killing.start()
            return f"{trap.api.name} of {trap.client}" if self.comes(trap.sprung, seconds) else None

    def comes(self, event: threading.Event, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not event.wait(0.1):
            if self.over.is_set() or time.monotonic() > deadline:
                return False
        return True

    def break_handshake(self, hangs_up: bool, _: random.Random) -> str | None:
        trap = HandshakeTrap(hangs_up)
        with self.proxy.applying(trap):
            return "the next connection" if self.comes(trap.sprung, TRAP_SECONDS) else None

    def trap(self, action: Action, dice: random.Random) -> str | None:
        client = self.choose(dice).client
        return self.spring(Trap(client.name, dice.choice(frequent_requests(client)), action, dice.random()))

    def refuse_batch(self, dice: random.Random) -> str | None:
        client = self.choose(dice, lambda client: client.role != "consume").client
        return self.spring(Trap(client.name, Api.PRODUCE, Action.REFUSE_PRODUCE))

    def hold_end_txn(self, dice: random.Random) -> str | None:
        trap = Trap(self.choose(dice, lambda client: client.transactional).client.group, Api.END_TXN,
                    Action.HOLD_END_TXN)
        return self.spring(trap, seconds=TRAP_SECONDS + HOLD_SECONDS)
