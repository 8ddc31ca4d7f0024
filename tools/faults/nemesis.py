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

from faults import admin
from faults.frames import Api
from faults.proxy import HOLD_SECONDS, Action, Condition, Proxy, Trap
from faults.workers import Worker
from faults.workloads import AT_LEAST_ONCE, COPIER, EVENTS, EXACTLY_ONCE, Client
from kafka import probe
from kafka.cluster import Cluster
from kafka.config import Node
from kafka.launchers import Status

MOST_EVENT_PARTITIONS = 10
TRAP_SECONDS = 4
# How much more often than others a group's members are hit: these have the most states to be caught in.
WEIGHTS = {EXACTLY_ONCE: 4, COPIER: 2, AT_LEAST_ONCE: 2}

# It draws its choices, acts, and undoes what it can. It returns what it hit, or None if it found nothing to hit.
Fault = Callable[[random.Random], str | None]


def frequent_requests(client: Client) -> list[Api]:
    if client.role == "produce":
        return [Api.PRODUCE]
    requests = [Api.FETCH, Api.CONSUMER_GROUP_HEARTBEAT if client.group == "kip848" else Api.HEARTBEAT]
    if client.role != "consume":
        requests.append(Api.PRODUCE)
    return requests + ([Api.TXN_OFFSET_COMMIT, Api.END_TXN] if client.transactional else [Api.OFFSET_COMMIT])


class Nemesis:
    def __init__(self, cluster: Cluster, proxy: Proxy, workers: Sequence[Worker], log: Callable[[str], None]) -> None:
        self.cluster = cluster
        self.proxy = proxy
        self.workers = workers
        self.log = log
        self.over = threading.Event()
        self.injected: list[str] = []

    def lanes(self, spare_processes: bool) -> dict[str, tuple[float, dict[str, Fault]]]:
        """Each lane's mean rest in seconds, and its faults. Only one lane faults brokers, so a quorum remains."""
        def trap(action: Action) -> Fault:
            return functools.partial(self.trap, action)

        ending: dict[str, Fault] = {
            "client killed": functools.partial(self.restart_client, Worker.kill),
            "client restarted": functools.partial(self.restart_client, Worker.stop),
            "state directory deleted": self.delete_state,
            "first batch of a new producer refused": self.refuse_first_batch,
            "response lost during a rebalance": self.disturb_rebalance,
        }
        return {
            "brokers": (8, {
                "broker killed": functools.partial(self.fault_broker, self.cluster.kill),
                "broker paused": functools.partial(self.fault_broker, self.cluster.pause),
                "broker restarted": functools.partial(self.fault_broker, self.cluster.stop)}),
            "layout": (7, {
                "leaders moved": self.move_leaders,
                "group coordinators moved": functools.partial(self.move_coordinators, "__consumer_offsets"),
                "transaction coordinators moved": functools.partial(self.move_coordinators, "__transaction_state"),
                "partition added": self.add_partition}),
            **({} if spare_processes else {"processes": (3, ending)}),
            "pauses": (4, {"client paused": self.pause_client}),
            "links": (3, {"client cut off silently": self.cut_off, "traffic delayed": self.delay}),
            "frames": (1.5, {
                "request cut in mid-frame": trap(Action.CUT_REQUEST),
                "response cut in mid-frame": trap(Action.CUT_RESPONSE),
                "connection dropped silently": trap(Action.SWALLOW_REQUEST),
                "response lost, connection closed": trap(Action.LOSE_RESPONSE),
                "response lost, connection silent": trap(Action.SWALLOW_RESPONSE),
                "batch refused as not leader": self.refuse_batch,
                "EndTxn held into the next transaction": self.hold_end_txn}),
        }

    @contextlib.contextmanager
    def raging(self, seed: int, spare_processes: bool) -> Iterator[None]:
        """Injects faults until the block ends, and then waits until all of them are undone."""
        lanes = self.lanes(spare_processes)
        with ThreadPoolExecutor(len(lanes)) as pool:
            running = [pool.submit(self.run_lane, random.Random(f"{seed} {name}"), *lane)
                       for name, lane in lanes.items()]
            try:
                yield
            finally:
                self.over.set()
            for lane in running:
                lane.result()

    def run_lane(self, dice: random.Random, rest: float, faults: dict[str, Fault]) -> None:
        while True:
            # Like a deck of cards, so that a short run sees every kind.
            for name in dice.sample(list(faults), len(faults)):
                if self.over.wait(dice.uniform(0, 2 * rest)):
                    return
                began = time.monotonic()
                # Dice of its own keep the later faults the same, however this one goes.
                if target := faults[name](random.Random(dice.random())):
                    self.injected.append(name)
                    self.log(f"{name}: {target} (began {time.monotonic() - began:.1f} s ago)")

    def counts(self) -> Counter[str]:
        return Counter(self.injected)

    def choose(self, dice: random.Random, wanted: Callable[[Client], bool] = lambda _: True) -> Worker:
        workers = [worker for worker in self.workers if wanted(worker.client)]
        return dice.choices(workers, [WEIGHTS.get(worker.client.group, 1) for worker in workers])[0]

    def fault_broker(self, action: Callable[[Node], None], dice: random.Random) -> str:
        node = dice.choice(self.cluster.spec.nodes)
        action(node)
        self.over.wait(dice.uniform(1, 10))
        self.cluster.bring_up(node)
        return f"node {node.id}"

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

    def pause_client(self, dice: random.Random) -> str:
        worker = self.choose(dice)
        with worker.busy:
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
        worker = self.choose(dice)
        with self.down(worker, end):
            self.over.wait(dice.uniform(0, 4))
            return worker.name

    def delete_state(self, dice: random.Random) -> str:
        worker = self.choose(dice, lambda client: client.role == "tally")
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
            deadline = time.monotonic() + seconds
            while not trap.sprung.wait(0.1):
                if self.over.is_set() or time.monotonic() > deadline:
                    return None
        return f"{trap.api.name} of {trap.client}"

    def trap(self, action: Action, dice: random.Random) -> str | None:
        client = self.choose(dice).client
        return self.spring(Trap(client.name, dice.choice(frequent_requests(client)), action, dice.random()))

    def refuse_batch(self, dice: random.Random) -> str | None:
        client = self.choose(dice, lambda client: client.role != "consume").client
        return self.spring(Trap(client.name, Api.PRODUCE, Action.REFUSE_PRODUCE))

    def hold_end_txn(self, dice: random.Random) -> str | None:
        trap = Trap(dice.choice([COPIER, EXACTLY_ONCE]), Api.END_TXN, Action.HOLD_END_TXN)
        return self.spring(trap, seconds=TRAP_SECONDS + HOLD_SECONDS)
