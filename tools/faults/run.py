"""One run: start, inject faults, heal, wait for the clients to catch up, and read everything back."""

import contextlib
import dataclasses
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from common import say
from faults import admin, checker, resources, workloads
from faults.checker import Anomaly, Kind
from faults.history import History, TopicPartition
from faults.nemesis import Nemesis
from faults.proxy import Proxy
from faults.read_back import JAVA_SOURCE, read_back
from faults.workers import Worker
from kafka import config, jars, probe
from kafka.cli import watch
from kafka.cluster import Cluster
from kafka.process import Process

# For the clients to be at work again once the faults are undone, and again for the groups to reach the end.
PROGRESS_SECONDS = 90


@dataclass(frozen=True)
class Plan:
    seed: int
    minutes: float
    soak: bool
    program: Path
    directory: Path

    @property
    def transaction_version(self) -> int:
        return 2 - self.seed % 2


@dataclass
class Outcome:
    faults: Counter[str] = field(default_factory=Counter)
    history: History = field(default_factory=History)
    usage: dict[str, list[resources.Usage]] = field(default_factory=lambda: defaultdict(list))
    recovery_seconds: float = 0
    anomalies: list[Anomaly] = field(default_factory=list)

    def gauges(self, client: str) -> Iterator[resources.Gauge]:
        heap_kib = [int(kib) for process, (kib,) in self.history.entries("heap") if process.startswith(f"{client}.")]
        return resources.gauges(self.usage[client], heap_kib)


def await_progress(laggards: Callable[[], Sequence[str]], seconds: float = PROGRESS_SECONDS) -> list[Anomaly]:
    """Waits until nothing lags, and reports what still does when the time is up."""
    deadline = time.monotonic() + seconds
    while (behind := laggards()) and time.monotonic() < deadline:
        time.sleep(0.25)
    return [Anomaly(Kind.STUCK, f"after {seconds} s, {detail}") for detail in behind]


def lags(group: str, committed: Mapping[TopicPartition, int], ends: Mapping[TopicPartition, int]) -> Iterator[str]:
    inputs = workloads.inputs(group, {topic for topic, _ in ends})
    for (topic, index), end in ends.items():
        if topic in inputs and (offset := committed.get((topic, index), 0)) < end:
            yield f"{group} has committed {topic}-{index} at {offset} of {end}"


@contextlib.contextmanager
def running_cluster(plan: Plan) -> Iterator[Cluster]:
    directory = plan.directory / "cluster"
    directory.mkdir()
    if this_process := Process.find(os.getpid()):
        watch(directory, this_process)
    spec = config.behind_proxy(config.new_spec(3, config.DEFAULT_VERSION, "local", benchmark=False))
    cluster = Cluster(dataclasses.replace(spec, features=(f"transaction.version={plan.transaction_version}",)),
                      directory)
    cluster.create()
    try:
        yield cluster
    finally:
        cluster.destroy(keep_in=plan.directory)


class Run:
    def __init__(self, plan: Plan, cluster: Cluster, proxy: Proxy) -> None:
        self.plan = plan
        self.cluster = cluster
        self.workers = [Worker(client, plan.program, proxy.bootstrap, plan.directory) for client in workloads.CLIENTS]
        self.nemesis = Nemesis(cluster, proxy, self.workers, self.log)
        self.outcome = Outcome()

    def log(self, message: str) -> None:
        line = f"{time.strftime('%H:%M:%S', time.gmtime())} {message}"
        say(line)
        with open(self.plan.directory / "faults.log", "a") as file:
            print(line, file=file)

    def perform(self) -> None:
        try:
            for topic, partitions in workloads.TOPICS.items():
                self.cluster.create_topic(topic, partitions)
            for worker in self.workers:
                worker.start()
            self.outcome.anomalies += self.await_work()
            if not self.outcome.anomalies:
                self.inject_faults()
                self.recover()
            self.stop(self.workers)
        finally:
            for worker in self.workers:
                worker.kill()
        self.outcome.anomalies += [anomaly for worker in self.workers for anomaly in worker.anomalies]

    def inject_faults(self) -> None:
        self.log("All clients are at work. Injecting faults.")
        deadline = time.monotonic() + 60 * self.plan.minutes
        with self.nemesis.raging(self.plan.seed, spare_processes=self.plan.soak):
            while time.monotonic() < deadline:
                time.sleep(1)
                for worker in self.workers:
                    self.tend(worker)
            self.log("Healing.")
        self.outcome.faults = self.nemesis.counts()

    def tend(self, worker: Worker) -> None:
        if worker.busy.acquire(blocking=False):
            try:
                worker.revive()
                if worker.process and (usage := resources.measure(worker.process.pid)):
                    self.outcome.usage[worker.client.name].append(usage)
            finally:
                worker.busy.release()

    def recover(self) -> None:
        healed = time.monotonic()
        self.outcome.anomalies += self.await_work()
        self.stop([worker for worker in self.workers if worker.client.role == "produce"])
        self.outcome.anomalies += await_progress(self.lagging_groups)
        self.outcome.recovery_seconds = time.monotonic() - healed

    def await_work(self) -> list[Anomaly]:
        """Every single client must work, because a group would hide a member that is stuck."""
        marks = {worker: worker.mark() for worker in self.workers}
        return await_progress(lambda: [f"{worker.name} has done no work" for worker, mark in marks.items()
                                       if not worker.has_worked_since(mark)])

    def lagging_groups(self) -> list[str]:
        nodes = self.cluster.spec.nodes
        groups = sorted({client.group for client in workloads.CLIENTS if client.group})
        try:
            # One group's output is another's input, so the ends are read last.
            committed = {group: admin.committed_offsets(nodes, group) for group in groups}
            ends = admin.end_offsets(nodes)
        except probe.NotReady as reason:
            return [str(reason)]
        return [lag for group in groups for lag in lags(group, committed[group], ends)]

    @staticmethod
    def stop(workers: Sequence[Worker]) -> None:
        with ThreadPoolExecutor(len(workers)) as pool:
            list(pool.map(Worker.stop, workers))


def perform(plan: Plan) -> Outcome:
    classpath = jars.classpath_with(JAVA_SOURCE, config.DEFAULT_VERSION)
    say(f"Seed {plan.seed}: starting three nodes with transaction.version={plan.transaction_version}")
    with running_cluster(plan) as cluster, Proxy(cluster.spec.nodes).running() as proxy:
        run = Run(plan, cluster, proxy)
        run.perform()
        # A stuck client can leave a transaction open, and then there is no read-back and no summary.
        for anomaly in run.outcome.anomalies:
            run.log(f"ANOMALY {anomaly.kind.value}: {anomaly.detail}")
        run.log("Reading the topics back with Java.")
        read_back(cluster.spec, [*workloads.TOPICS, "__consumer_offsets"], classpath, plan.directory)
    outcome = run.outcome
    outcome.history = History.load(plan.directory)
    outcome.anomalies += checker.check(outcome.history)
    if plan.soak:
        for client in workloads.CLIENTS:
            for gauge in outcome.gauges(client.name):
                outcome.anomalies += resources.check_flat(client.name, gauge)
    return outcome
