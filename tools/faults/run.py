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
from faults import admin, checker, models, resources, workloads
from faults.checker import Anomaly, Kind
from faults.history import History, TopicPartition
from faults.nemesis import Nemesis
from faults.proxy import Proxy, tls_context
from faults.read_back import JAVA_SOURCE, read_back, read_ends
from faults.relay import Relay
from faults.workers import Worker
from kafka import config, jars, probe, security
from kafka.cli import down
from kafka.cluster import Cluster
from kafka.process import Process, watch

# For the clients to be at work again once the faults are undone, and again for the groups to reach the end.
PROGRESS_SECONDS = 90
# Most of a run's CPU goes to the brokers' requests, and these would add many that no fault needs.
BROKER_SETTINGS = ("group.consumer.heartbeat.interval.ms=1000", "metadata.max.idle.interval.ms=0")


@dataclass(frozen=True)
class Plan:
    seed: int
    minutes: float
    soak: bool
    program: Path
    directory: Path
    # The faults end once this many have hit, or else after `minutes`.
    faults: int | None = None

    @property
    def transaction_version(self) -> int:
        return 2 - self.seed % 2

    @property
    def tls(self) -> bool:
        return self.seed % 4 >= 2

    @property
    def certificates(self) -> Path:
        return self.directory / security.DIRECTORY


@dataclass
class Outcome:
    faults: Counter[str] = field(default_factory=Counter)
    history: History = field(default_factory=History)
    usage: dict[str, list[resources.Usage]] = field(default_factory=lambda: defaultdict(list))
    # Taken about once a second while the faults last: the groups that have worked since the time before.
    working: list[set[str]] = field(default_factory=list)
    recovery_seconds: float = 0
    anomalies: list[Anomaly] = field(default_factory=list)

    def gauges(self, client: str) -> Iterator[resources.Gauge]:
        heap_kib = [int(kib) for process, (kib,) in self.history.entries("heap") if process.startswith(f"{client}.")]
        return resources.gauges(self.usage[client], heap_kib)


def await_progress(laggards: Callable[[], Sequence[str]], seconds: float = PROGRESS_SECONDS) -> list[Anomaly]:
    """Waits until nothing lags, and reports what still does when the time is up."""
    deadline = time.monotonic() + seconds
    while (behind := laggards()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return [Anomaly(Kind.STUCK, f"after {seconds} s, {detail}") for detail in behind]


def lags(group: str, committed: Mapping[TopicPartition, int], ends: Mapping[TopicPartition, int]) -> Iterator[str]:
    inputs = workloads.inputs(group, {topic for topic, _ in ends})
    for (topic, index), end in ends.items():
        if topic in inputs and (offset := committed.get((topic, index), 0)) < end:
            yield f"{group} has committed {topic}-{index} at {offset} of {end}"


def pending_results(ends: History) -> list[str]:
    """An operator's results for the closing records come after all its others."""
    return [anomaly.detail for anomaly in checker.check_results(ends, since=models.CLOSING_TIME)
            if anomaly.kind is Kind.MISSING_RESULT]


@contextlib.contextmanager
def running_cluster(plan: Plan, spec: config.Spec) -> Iterator[Cluster]:
    directory = plan.directory / "cluster"
    directory.mkdir()
    if this_process := Process.find(os.getpid()):
        watch(directory, this_process, lambda: down(directory))
    features = (f"transaction.version={plan.transaction_version}",)
    cluster = Cluster(dataclasses.replace(spec, features=features, settings=BROKER_SETTINGS), directory)
    cluster.create()
    try:
        yield cluster
    finally:
        cluster.destroy(keep_in=plan.directory)


class Run:
    def __init__(self, plan: Plan, cluster: Cluster, proxy: Proxy, relay: Relay) -> None:
        self.plan = plan
        self.cluster = cluster
        connection: workloads.Settings = {"bootstrap.servers": proxy.bootstrap}
        if plan.tls:
            connection |= {"security.protocol": "SSL", "ssl.truststore.location": str(plan.certificates / "ca.pem")}
        self.workers = [Worker(client, plan.program, connection, plan.directory) for client in workloads.CLIENTS]
        self.nemesis = Nemesis(cluster, proxy, relay, self.workers, self.log)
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
            # The operators' many topics are made much sooner while the brokers have little else to do.
            self.start([worker for worker in self.workers if worker.client in workloads.OPERATING])
            self.start([worker for worker in self.workers if worker.client not in workloads.OPERATING])
            if not self.outcome.anomalies:
                self.inject_faults()
                self.recover()
            self.stop(self.workers)
        finally:
            for worker in self.workers:
                worker.kill()
        self.outcome.anomalies += [anomaly for worker in self.workers for anomaly in worker.anomalies]

    def start(self, workers: Sequence[Worker]) -> None:
        for worker in workers:
            worker.start()
        self.outcome.anomalies += self.await_work(workers)

    def inject_faults(self) -> None:
        self.log("All clients are at work. Injecting faults.")
        deadline = time.monotonic() + 60 * self.plan.minutes
        for worker in self.workers:
            worker.watch()
        with self.nemesis.raging(self.plan.seed, spare_processes=self.plan.soak):
            while time.monotonic() < deadline and not self.has_enough_faults() and not self.nemesis.over.wait(1):
                self.outcome.working.append({worker.client.group for worker in self.workers if worker.watch()})
                for worker in self.workers:
                    self.tend(worker)
            self.log("Healing.")
        self.outcome.faults = self.nemesis.counts()

    def has_enough_faults(self) -> bool:
        return self.plan.faults is not None and len(self.nemesis.injected) >= self.plan.faults

    def tend(self, worker: Worker) -> None:
        if worker.busy.acquire(blocking=False):
            try:
                worker.revive()
                if self.plan.soak and worker.process and (usage := resources.measure(worker.process.pid)):
                    self.outcome.usage[worker.client.name].append(usage)
            finally:
                worker.busy.release()

    def recover(self) -> None:
        healed = time.monotonic()
        self.outcome.anomalies += self.await_work(self.workers)
        starts = self.ends_of({workloads.LEFTS, workloads.RIGHTS, workloads.RESULTS})
        self.stop([worker for worker in self.workers if worker.client.is_source])
        self.outcome.anomalies += await_progress(lambda: self.lagging_groups() or self.open_windows(starts))
        self.outcome.recovery_seconds = time.monotonic() - healed

    @staticmethod
    def await_work(workers: Sequence[Worker]) -> list[Anomaly]:
        """Every single client must work, because a group would hide a member that is stuck."""
        marks = {worker: worker.mark() for worker in workers}
        return await_progress(lambda: [f"{worker.name} has done no work" for worker, mark in marks.items()
                                       if not worker.has_worked_since(mark)])

    def lagging_groups(self) -> list[str]:
        nodes = self.cluster.spec.nodes
        try:
            # One group's output is another's input, so the ends are read last.
            committed = {group: admin.committed_offsets(nodes, group) for group in workloads.GROUPS}
            ends = admin.end_offsets(nodes)
        except probe.NotReady as reason:
            return [str(reason)]
        return [lag for group in workloads.GROUPS for lag in lags(group, committed[group], ends)]

    def ends_of(self, topics: set[str]) -> dict[TopicPartition, int]:
        nodes = list(self.cluster.spec.nodes)
        ends: dict[TopicPartition, int] = {}
        self.cluster.wait_until(nodes, lambda: ends.update(admin.end_offsets(nodes)))
        return {partition: end for partition, end in ends.items() if partition[0] in topics}

    def open_windows(self, starts: Mapping[TopicPartition, int]) -> list[str]:
        try:
            return pending_results(read_ends(self.cluster.spec.nodes, starts))
        except probe.NotReady as reason:
            return [str(reason)]

    @staticmethod
    def stop(workers: Sequence[Worker]) -> None:
        with ThreadPoolExecutor(len(workers)) as pool:
            list(pool.map(Worker.stop, workers))


def perform(plan: Plan) -> Outcome:
    classpath = jars.classpath_with(JAVA_SOURCE, config.DEFAULT_VERSION)
    say(f"Seed {plan.seed}: starting three nodes with transaction.version={plan.transaction_version}, "
        f"{'with' if plan.tls else 'without'} TLS")
    if plan.tls:
        security.create_certificates(plan.certificates)
    spec = config.behind_proxy(config.new_spec(3, config.DEFAULT_VERSION, "local", benchmark=False))
    with (Relay(spec.nodes).running() as relay, running_cluster(plan, spec) as cluster,
          Proxy(spec.nodes, tls_context(plan.certificates) if plan.tls else None).running() as proxy):
        run = Run(plan, cluster, proxy, relay)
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
