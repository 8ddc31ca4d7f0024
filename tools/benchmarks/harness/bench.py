"""Prepares a workload, and runs it on each client in turn."""

import contextlib
import dataclasses
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from benchmarks.harness.building import BUILD
from benchmarks.harness.programs import Client, Job, Program, Run, checked, on_cores
from benchmarks.harness.report import Row
from benchmarks.harness.trial import Expected, Hands, Trial
from benchmarks.harness.workload import DATA, Workload
from common import ROOT, ToolError, run, say

# Writes what consumers read.
LOADER = "bench_librdkafka"


def close_all(programs: dict[Client, Program]) -> None:
    while programs:
        programs.popitem()[1].close()


def take_turns(workload: Workload, clients: list[Client], cores: list[int],
               run_once: Callable[[Client, Program, bool], Run],
               kept: dict[Client, Program] | None = None) -> list[Row]:
    """`run_once` is told whether the run counts. A client that fails in any run has no row, and the others go on.

    With `kept`, programs come from there and stay there, and the caller closes them.
    """
    rows = {client: Row(workload, client.name, []) for client in clients}
    programs = {} if kept is None else kept
    with contextlib.ExitStack() as stack:
        if kept is None:
            stack.callback(close_all, programs)
        for client in clients:
            programs.setdefault(client, Program([*on_cores(cores), *client.command], client.resident, workload.timeout))
        turns = range(-workload.warm_ups - workload.more_flink_warm_ups, workload.runs)
        for turn, client in itertools.product(turns, clients):
            # A process that ends after each run has nothing to warm up.
            if client not in rows or (turn < 0 and not client.resident):
                continue
            if turn < -workload.warm_ups and client.name != "flink":
                continue
            try:
                result = run_once(client, programs[client], turn >= 0)
            except ToolError as error:
                say(f"{client.name} failed in {workload.name}: {error}")
                # One that hangs would go on using the core.
                programs.pop(client).close()
                del rows[client]
                continue
            if turn >= 0:
                rows[client].runs.append(result)
    return list(rows.values())


@dataclasses.dataclass(frozen=True)
class SerdeBench:
    """For the workloads that need no broker."""

    client_core: int
    # Writes the documents, and says what a run must find. See weir_serdes.cpp.
    data: Program

    def measure(self, workload: Workload, clients: list[Client], later: Iterable[Workload]) -> list[Row]:
        with tempfile.NamedTemporaryFile(prefix="weir-bench-") as documents:
            job: Job = {"records": workload.records, "payloads": documents.name}
            expected = self.data.measure(f"expect_{workload.action}", job)
            return take_turns(workload, clients, [self.client_core],
                              lambda _, program, __: checked("got", program.measure(workload.action, job), expected))


@dataclasses.dataclass(frozen=True)
class Bench:
    bootstrap: str
    directory: Path
    # The broker has the first, and a client the last.
    cores: list[int]
    # The commands of DATA, LOADER and each workload's `data`.
    commands: Mapping[str, list[str]]
    # What a client is told in order to use TLS.
    tls: Job = dataclasses.field(default_factory=dict)
    # By Workload.shared_input: the topic, and what a run must find in it.
    _inputs: dict[tuple[object, ...], tuple[str, Run]] = dataclasses.field(default_factory=dict)
    # Workloads of one family that follow each other share their JVMs, which would take most of their time to warm up.
    _family_programs: dict[Client, Program] = dataclasses.field(default_factory=dict)
    _numbers: Iterator[int] = dataclasses.field(default_factory=itertools.count)

    def measure(self, workload: Workload, clients: list[Client], later: Iterable[Workload]) -> list[Row]:
        """Keeps the input if one of the `later` workloads reads it too."""
        data = self.commands[workload.data]
        hands = Hands(Program(self.commands[DATA]), Program(data), Program([*on_cores(self.cores[:1]), *data]),
                      self.cores[0])
        job: Job = {"bootstrap": self.bootstrap, "payloads": str(self.directory / "payloads"), **workload.job}
        try:
            job, expected = self._prepare(workload, hands, job)
            # Writing the data back to disk would otherwise compete with the first runs.
            os.sync()

            def run_once(client: Client, program: Program, counts: bool) -> Run:
                # The history brings a log to where it is being cleaned. RocksDB compacts without it.
                history = min(workload.history, 1) if client.resident else workload.history
                checks = expected if client.has_changelogs else dataclasses.replace(expected, changelogs=None)
                with self._run({**job, "history": history}) as job_of_run:
                    return Trial(workload, hands, checks if counts else Expected(), program, job_of_run,
                                 self.tls if workload.tls else {}).run()

            return take_turns(workload, clients, self.cores if workload.threads else self.cores[-1:], run_once,
                              self._family_programs if workload.family else None)
        finally:
            if workload.family != next((each.family for each in later), ""):
                close_all(self._family_programs)
            for key in self._inputs.keys() - {each.shared_input for each in later}:
                self._drop(self._inputs.pop(key)[0])

    def _new_name(self) -> str:
        return f"{self.directory.name}-{next(self._numbers)}"

    def _drop(self, topic: str) -> None:
        """Topics that stay behind only take up space, which is no reason to lose a result."""
        try:
            Program(self.commands[DATA]).do("drop", {"bootstrap": self.bootstrap, "topic": topic})
        except ToolError as error:
            say(f"cannot delete {topic}: {error}")

    def _prepare(self, workload: Workload, hands: Hands, job: Job) -> tuple[Job, Expected]:
        """Makes what all runs share."""
        read = output = changelogs = None
        if workload.action in ("produce", "latency"):
            hands.data.do("payloads", job)
        if key := workload.shared_input:
            if key not in self._inputs:
                topic = self._new_name()
                self._inputs[key] = topic, self._fill(workload, hands, {**job, "topic": topic})
            topic, read = self._inputs[key]
            job = {**job, "topic": topic}
        if workload.action == "produce" or (workload.topology and workload.action not in ("start", "idle_streams")):
            output = hands.data.measure("expect", {**job, "history": workload.history})
            job = {**job, "results": output.records}
            if workload.topology:
                changelogs = hands.data.measure("expect_changelogs", {**job, "history": workload.history})
        return job, Expected(read, output, changelogs)

    def _fill(self, workload: Workload, hands: Hands, job: Job) -> Run:
        hands.admin.do("create", job)
        if workload.input in ("table", "pairs"):
            hands.admin.do("create", {**job, "topic": f"{job['topic']}-other"})
        if workload.transaction_size:
            return hands.data.measure("fill_in_transactions", job)
        if workload.action == "consume":
            return Program(self.commands[LOADER]).measure("load", job)
        return hands.data.measure("fill", job)

    @contextlib.contextmanager
    def _run(self, job: Job) -> Iterator[Job]:
        """Gives a run its names, and deletes what it leaves."""
        name = self._new_name()
        state = self.directory / name
        state.mkdir()
        try:
            yield {"topic": f"{name}-in", **job, "run": name, "state_dir": str(state)}
        finally:
            self._drop(name)
            shutil.rmtree(state, ignore_errors=True)


def tls_of(security: Path) -> Job:
    servers = re.findall(r"^bootstrap\.servers=(.*)", (security / "ssl.properties").read_text(), re.MULTILINE)
    return {"bootstrap": servers[0], "ca": str(security / "ca.pem")}


@contextlib.contextmanager
def started_bench(commands: Mapping[str, list[str]], with_tls: bool) -> Iterator[Bench]:
    cores = sorted(os.sched_getaffinity(0))
    broker = ROOT / "tools/broker"
    with tempfile.TemporaryDirectory(prefix="run-", dir=BUILD) as name:
        directory = Path(name)
        os.environ["WEIR_BROKER_DIR"] = str(directory / "broker")
        say("Starting Kafka")
        try:
            # From the jars, because a container would not inherit the core. It frees a run's files before the kernel
            # would write them out during another run.
            address = run([*on_cores(cores[:1]), broker, "up", "--local", "--benchmark", f"--owner={os.getpid()}",
                           "--set=log.segment.delete.delay.ms=1000", *(["--secure"] if with_tls else [])])
            yield Bench(address.strip(), directory, cores, commands,
                        tls_of(directory / "broker/security") if with_tls else {})
        finally:
            run([broker, "down"])
