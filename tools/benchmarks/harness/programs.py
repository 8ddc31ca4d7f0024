"""Starts the programs that have the command line and output of measurement.hpp."""

import contextlib
import json
import select
import subprocess
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from common import ToolError, run

Job = Mapping[str, str | int]


@dataclass(frozen=True)
class Client:
    name: str
    command: tuple[str, ...]
    origin: str
    # Whether one process does all runs of a workload, so that it can warm up.
    resident: bool = False
    # Whether it logs its state in Kafka, where that is checked.
    has_changelogs: bool = True

    def describe(self) -> str:
        return f"{self.name} {run([*self.command, 'version']).strip()} ({self.origin})"


@dataclass(frozen=True)
class Run:
    """What a program prints."""

    records: int
    checksum: int
    cpu_ns: int
    wall_ns: int
    peak_rss_kib: int
    p50_us: int = 0
    p99_us: int = 0

    @property
    def tally(self) -> tuple[int, int]:
        return self.records, self.checksum


def checked(verb: str, result: Run, expected: Run | None) -> Run:
    if expected and result.tally != expected.tally:
        raise ToolError(f"it {verb} (count, checksum) {result.tally} instead of {expected.tally}")
    return result


def on_cores(cores: Iterable[int]) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cores))]


def words_of(action: str, job: Job) -> list[str]:
    return [action, *(f"{name}={int(value) if isinstance(value, bool) else value}" for name, value in job.items())]


class Process:
    """A running program that answers a line with a line."""

    def __init__(self, command: list[str], timeout: float) -> None:
        self._timeout = timeout
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def close(self) -> None:
        """As by kill -9."""
        if self._process.returncode is None:
            self._process.kill()
            self._process.communicate()

    def tell(self, line: str) -> None:
        try:
            print(line, file=self._process.stdin, flush=True)
        except BrokenPipeError as error:
            raise ToolError("it had already ended") from error

    def next_line(self) -> str:
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], self._timeout)[0]:
            raise ToolError(f"no result in {self._timeout} seconds")
        if line := self._process.stdout.readline():
            return line
        raise ToolError("it ended without a result")

    def await_ready(self) -> None:
        if (line := self.next_line()) != "ready\n":
            raise ToolError(f"it printed {line!r} instead of 'ready'")


class Program:
    """A process for each job or, if it is resident, one process that reads all jobs from its input."""

    def __init__(self, command: list[str], resident: bool = False, timeout: float = 300) -> None:
        self._command = command
        self._is_resident = resident
        self._timeout = timeout
        self._resident: Process | None = None

    def close(self) -> None:
        if self._resident:
            self._resident.close()

    def start(self, action: str, job: Job) -> Process:
        """A new process in any case, which the caller must close."""
        return Process([*self._command, *words_of(action, job)], self._timeout)

    def do(self, action: str, job: Job, when_ready: Callable[[], object] | None = None) -> str:
        """With `when_ready`, the program says that it is ready, and goes on once that function has returned."""
        if not self._is_resident and not when_ready:
            return run([*self._command, *words_of(action, job)], timeout=self._timeout)
        with contextlib.ExitStack() as stack:
            if self._is_resident:
                process = self._resident = self._resident or Process(self._command, self._timeout)
                process.tell("\t".join(words_of(action, job)))
            else:
                process = stack.enter_context(contextlib.closing(self.start(action, job)))
            if when_ready:
                process.await_ready()
                when_ready()
                process.tell("go")
            output = process.next_line()
        return output

    def measure(self, action: str, job: Job, when_ready: Callable[[], object] | None = None) -> Run:
        output = self.do(action, job, when_ready)
        try:
            return Run(**json.loads(output))
        except (ValueError, TypeError) as error:
            raise ToolError(f"it printed {output!r} instead of a result") from error
