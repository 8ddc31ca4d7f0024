"""Runs a workload on each client in turn, and checks what each one read and wrote."""

import contextlib
import dataclasses
import itertools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness.clients import BUILD, Client
from benchmarks.harness.programs import Job, Program, Run, on_core
from benchmarks.harness.report import Row
from benchmarks.harness.workloads import Workload
from common import ROOT, ToolError, run, say

JOB_FIELDS = ("records", "value_size", "codec", "partitions", "keys", "zipf", "rate", "topology", "exactly_once",
              "transaction_size")


def take_turns(workload: Workload, clients: list[Client], core: int, run_once: Callable[[Program], Run]) -> list[Row]:
    """A client that fails in any run has no row, and the others go on."""
    rows = {client: Row(workload, client.name, []) for client in clients}
    with contextlib.ExitStack() as stack:
        programs = {client: stack.enter_context(
            Program([*on_core(core), *client.command], client.resident, workload.timeout)) for client in clients}
        for turn, client in itertools.product(range(-workload.warm_ups, workload.runs), clients):
            # A process that ends after each run has nothing to warm up.
            if client not in rows or (turn < 0 and not client.resident):
                continue
            try:
                result = run_once(programs[client])
            except ToolError as error:
                say(f"{client.name} failed in {workload.name}: {error}")
                # One that hangs would go on using the core.
                programs[client].close()
                del rows[client]
                continue
            if turn >= 0:
                rows[client].runs.append(result)
    return list(rows.values())


@dataclasses.dataclass(frozen=True)
class SerdeBench:
    """For the workloads that need no broker."""

    client_core: int
    # Writes the documents, and says what a run must find. See weir_json.cpp.
    data: Program

    def measure(self, workload: Workload, clients: list[Client]) -> list[Row]:
        with tempfile.NamedTemporaryFile(prefix="weir-bench-") as documents:
            job: Job = {"records": workload.records, "payloads": documents.name}
            expected = self.data.measure(f"expect_{workload.action}", job)
            return take_turns(workload, clients, self.client_core,
                              lambda program: checked("got", program.measure(workload.action, job), expected))


@dataclasses.dataclass(frozen=True)
class Bench:
    bootstrap: str
    directory: Path
    client_core: int
    broker_core: int
    # Writes what consumers read.
    loader: Program
    # See data.cpp.
    data: Program
    # The same, for what runs while a client is measured.
    data_on_broker_core: Program
    _run_numbers: Iterator[int] = dataclasses.field(default_factory=itertools.count)

    def measure(self, workload: Workload, clients: list[Client]) -> list[Row]:
        job: Job = {"bootstrap": self.bootstrap, "topic": workload.name, "payloads": str(self.directory / "payloads"),
                    **{name: getattr(workload, name) for name in JOB_FIELDS}}
        try:
            read = self._prepare(workload, job)
            written = self.data.measure("expect", job) if workload.action in ("produce", "streams") else None
            # Writing the data back to disk would otherwise compete with the first runs.
            os.sync()
            return take_turns(workload, clients, self.client_core,
                              lambda program: self._run_once(workload, program, job, read, written))
        finally:
            self._drop(job, workload.name)

    def _drop(self, job: Job, topic: str) -> None:
        """Topics that stay behind only take up space, which is no reason to lose a result."""
        try:
            self.data.do("drop", {**job, "topic": topic})
        except ToolError as error:
            say(f"cannot delete {topic}: {error}")

    def _prepare(self, workload: Workload, job: Job) -> Run | None:
        """Makes the input that all runs share, and returns what a run must find in it."""
        if workload.action in ("produce", "latency"):
            self.data.do("payloads", job)
        if workload.action not in ("consume", "streams"):
            return None
        self.data.do("create", job)
        if workload.topology == "join":
            self.data.do("create", {**job, "topic": f"{workload.name}-table"})
        if workload.transaction_size:
            return self.data.measure("fill_in_transactions", job)
        if workload.action == "consume":
            return self.loader.measure("load", job)
        return self.data.measure("fill", {**job, "rate": 0})

    def _run_once(self, workload: Workload, program: Program, job: Job, read: Run | None, written: Run | None) -> Run:
        if workload.action in ("consume", "assign"):
            return checked("read", program.measure(workload.action, job), read)
        name = f"run-{next(self._run_numbers)}"
        state = self.directory / name
        job = {**job, "run": name, "state_dir": str(state)}
        with contextlib.ExitStack() as stack:
            stack.callback(shutil.rmtree, state, ignore_errors=True)
            stack.callback(self._drop, job, name)
            self.data.do("create", {**job, "topic": f"{name}-out"})
            filling = None
            if workload.action == "restore":
                changelog: Job = {**job, "topic": f"{name}-store-changelog"}
                self.data.do("create", changelog)
                read = self.data.measure("fill", changelog)
            elif workload.action == "streams" and workload.rate:
                job = {**job, "topic": f"{name}-in"}
                self.data.do("create", job)
                filling = stack.enter_context(ThreadPoolExecutor(1)).submit(self.data_on_broker_core.do, "fill", job)
            result = checked("read", program.measure(workload.action, job), read)
            if filling:
                filling.result()
            if written:
                checked("wrote", self.data.measure("read_back", job), written)
        return result


def checked(verb: str, result: Run, expected: Run | None) -> Run:
    if expected and result.tally != expected.tally:
        raise ToolError(f"it {verb} (count, checksum) {result.tally} instead of {expected.tally}")
    return result


@contextlib.contextmanager
def started_bench(loader: Client, data: str) -> Iterator[Bench]:
    cores = sorted(os.sched_getaffinity(0))
    broker = ROOT / "tools/broker"
    with tempfile.TemporaryDirectory(prefix="run-", dir=BUILD) as directory:
        os.environ["WEIR_BROKER_DIR"] = f"{directory}/broker"
        say("Starting Kafka")
        try:
            # From the jars, because a container would not inherit the core.
            address = run([*on_core(cores[0]), broker, "up", "--local", "--benchmark", f"--owner={os.getpid()}"])
            yield Bench(address.strip(), Path(directory), client_core=cores[-1], broker_core=cores[0],
                        loader=Program([*on_core(cores[-1]), *loader.command]), data=Program([data]),
                        data_on_broker_core=Program([*on_core(cores[0]), data]))
        finally:
            run([broker, "down"])
