"""Starts the programs that have the command line and output of measurement.hpp."""

import json
import select
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from types import TracebackType

from common import ToolError, run

Job = Mapping[str, str | int]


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


def on_core(core: int) -> list[str]:
    return ["taskset", "--cpu-list", str(core)]


class Program:
    """A process for each job or, if it is resident, one process that reads all jobs from its input."""

    def __init__(self, command: list[str], resident: bool = False, timeout: float = 300) -> None:
        self._command = command
        self._timeout = timeout
        self._process = None
        if resident:
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self) -> "Program":
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None,
                 traceback: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        if self._process and self._process.returncode is None:
            self._process.kill()
            self._process.communicate()

    def do(self, action: str, job: Job) -> str:
        words = [action, *(f"{name}={int(value) if isinstance(value, bool) else value}" for name, value in job.items())]
        if not self._process:
            return run([*self._command, *words], timeout=self._timeout)
        assert self._process.stdin and self._process.stdout
        try:
            print(*words, sep="\t", file=self._process.stdin, flush=True)
        except BrokenPipeError as error:
            raise ToolError("it had already ended") from error
        if not select.select([self._process.stdout], [], [], self._timeout)[0]:
            raise ToolError(f"no result in {self._timeout} seconds")
        if line := self._process.stdout.readline():
            return line
        raise ToolError("it ended without a result")

    def measure(self, action: str, job: Job) -> Run:
        output = self.do(action, job)
        try:
            return Run(**json.loads(output))
        except (ValueError, TypeError) as error:
            raise ToolError(f"it printed {output!r} instead of a result") from error
