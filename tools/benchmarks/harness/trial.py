"""One run of one client: the topics that it needs, the measurement, and the checks of what it read and wrote."""

import contextlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.eviction import kept_cold
from benchmarks.harness.programs import Job, Program, Run, checked
from benchmarks.harness.workload import Workload


@dataclass(frozen=True)
class Hands:
    """The programs that are not measured."""

    # Makes and drops topics.
    admin: Program
    # See Workload.data.
    data: Program
    # The same, for what runs while a client is measured.
    data_on_broker_core: Program
    broker_core: int


@dataclass(frozen=True)
class Expected:
    """Each is None where there is nothing of the kind."""

    shared_input: Run | None = None
    output: Run | None = None
    changelogs: Run | None = None


@dataclass(frozen=True)
class Trial:
    workload: Workload
    hands: Hands
    expected: Expected
    client: Program
    job: Job
    # What the client is told besides, or instead.
    for_client: Job

    def run(self) -> Run:
        if self.workload.action in ("consume", "assign"):
            return checked("read", self._measure(), self.expected.shared_input)
        self._create(f"{self.job['run']}-out")
        if self.workload.action == "start":
            return self._start()
        if self.workload.action == "restore":
            rows = self.hands.data.measure("fill", self._create_changelog())
            return checked("restored", self._measure(), rows)
        if self.workload.history:
            self.hands.data.do("fill_changelog", self._create_changelog())
        if self.workload.action == "failover":
            result = self._failover()
        elif self.workload.gated:
            result = self._gated()
        elif self.workload.topology and self.workload.rate:
            result = self._paced()
        else:
            result = checked("read", self._measure(), self.expected.shared_input)
        if self.expected.output:
            checked("wrote", self.hands.data.measure("read_back", self.job), self.expected.output)
        if self.expected.changelogs:
            checked("logged", self.hands.data.measure("read_changelogs", self.job), self.expected.changelogs)
        return result

    def _create(self, topic: str) -> Job:
        job: Job = {**self.job, "topic": topic}
        self.hands.admin.do("create", job)
        return job

    def _create_changelog(self) -> Job:
        return self._create(f"{self.job['run']}-store-changelog")

    def _measure(self) -> Run:
        return self.client.measure(self.workload.action, {**self.job, **self.for_client})

    def _paced(self) -> Run:
        self.hands.admin.do("create", self.job)
        with ThreadPoolExecutor(1) as pool:
            filling = pool.submit(self.hands.data_on_broker_core.measure, "fill", self.job)
            return checked("read", self._measure(), filling.result())

    def _gated(self) -> Run:
        """The client holds its first record back until the whole input is there."""
        self.hands.admin.do("create", self.job)
        filled: list[Run] = []
        with contextlib.ExitStack() as stack:
            def fill() -> None:
                filled.append(self.hands.data.measure("fill", self.job))
                if self.workload.cold:
                    stack.enter_context(kept_cold(Path(str(self.job["state_dir"])), self.hands.broker_core))

            result = self.client.measure(self.workload.action, self.job, fill)
        return checked("read", result, filled[0])

    def _start(self) -> Run:
        with contextlib.ExitStack() as stack:
            result = self.hands.data_on_broker_core.measure(
                "time_first_output", self.job, lambda: stack.callback(self.client.start("serve", self.job).close))
        return result

    def _failover(self) -> Run:
        """The instance that is killed starts first, so it has at least half of the tasks."""
        self.hands.admin.do("create", self.job)
        with contextlib.ExitStack() as stack:
            instances = []
            for name in ("first", "second"):
                job: Job = {**self.job, "state_dir": f"{self.job['state_dir']}/{name}"}
                instances.append(stack.enter_context(contextlib.closing(self.client.start("serve", job))))
                instances[-1].await_ready()
            filling = stack.enter_context(ThreadPoolExecutor(1)).submit(
                self.hands.data_on_broker_core.do, "fill", self.job)
            result = self.hands.data_on_broker_core.measure("time_longest_pause", self.job, instances[0].close)
            filling.result()
        return result
