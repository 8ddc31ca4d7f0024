"""Processes that outlive the command which started them."""

import argparse
import contextlib
import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


def stat_fields(pid: int) -> list[str] | None:
    """The fields of /proc/PID/stat from the third, the state, on."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None


def birth(fields: list[str]) -> str:
    return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}/{fields[19]}"


@dataclass(frozen=True)
class Process:
    """A process id with the boot and the moment that it began at, so a recycled id is never mistaken for it."""

    pid: int
    born: str

    @staticmethod
    def find(pid: int) -> "Process | None":
        fields = stat_fields(pid)
        return Process(pid, birth(fields)) if fields else None

    @staticmethod
    def load(path: Path) -> "Process | None":
        try:
            pid, born = path.read_text().split()
            return Process(int(pid), born)
        except (FileNotFoundError, ValueError):
            return None

    def save(self, path: Path) -> None:
        path.write_text(f"{self.pid} {self.born}\n")

    def state(self) -> str | None:
        """Linux's letter for its state, or None once it has ended."""
        fields = stat_fields(self.pid)
        if not fields or birth(fields) != self.born:
            return None
        # The main thread is a zombie before the others have gone, and until then the ports and file locks are held.
        state, threads = fields[0], int(fields[17])
        return None if state in "ZX" and threads <= 1 else state

    def send(self, number: signal.Signals) -> None:
        if self.state():
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)


def running_process(text: str) -> Process:
    if text.isdecimal() and (process := Process.find(int(text))):
        return process
    raise argparse.ArgumentTypeError(f"there is no process '{text}'")


def watch(directory: Path, owner: Process, take_down: Callable[[], None]) -> None:
    """Leaves a detached process behind. After `owner` has ended, it calls `take_down` and removes the empty folder."""
    if os.fork() != 0:
        return
    try:
        os.setsid()
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(nothing, descriptor)
        os.closerange(3, 1024)
        while owner.state() and directory.exists():
            time.sleep(0.5)
        take_down()
        directory.rmdir()
    finally:
        os._exit(0)
