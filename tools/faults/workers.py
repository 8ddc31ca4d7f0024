"""The Weir processes of a run."""

import os
import shutil
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import ROOT, last_lines
from faults.checker import Anomaly, Kind
from faults.history import JOURNAL_SUFFIX
from faults.workloads import COMMON, Client, Settings

# The longest default of a close(), and a margin.
CLOSE_SECONDS = 75

# A worker asks to be killed when its parent ends, and to Linux its parent is the thread that started it.
SPAWNER = ThreadPoolExecutor(max_workers=1)


class Worker:
    """One client through all its restarts. Whoever faults it holds `busy`."""

    def __init__(self, client: Client, program: Path, connection: Settings, directory: Path) -> None:
        self.client = client
        self.program = program
        self.connection = connection
        self.directory = directory
        self.state_directory = directory / "state" / client.name
        self.busy = threading.Lock()
        self.starts = 0
        self.process: subprocess.Popen[bytes] | None = None
        self.anomalies: list[Anomaly] = []
        # When `watch` last saw it at work, and how far that has read.
        self.worked_at = time.monotonic()
        self.watched = Path(), 0

    @property
    def name(self) -> str:
        return f"{self.client.name}.{self.starts}"

    def file(self, suffix: str) -> Path:
        return self.directory / f"{self.name}{suffix}"

    def start(self) -> None:
        # The journal is there before another thread can look for it.
        (self.directory / f"{self.client.name}.{self.starts + 1}{JOURNAL_SUFFIX}").touch()
        self.starts += 1
        settings = {**COMMON, **self.connection, **self.client.settings, "client.id": self.name,
                    "state.dir": self.state_directory}
        command = [str(self.program), self.client.role]
        for key, value in settings.items():
            command += ["-X", f"{key}={value}"]
        # ThreadSanitizer would otherwise fail a process only at its exit, which one that is killed never reaches.
        options = f"halt_on_error=1:suppressions={ROOT}/tools/tsan.supp:{os.environ.get('TSAN_OPTIONS', '')}"
        environment = {**os.environ, "TSAN_OPTIONS": options}
        with open(self.file(JOURNAL_SUFFIX), "wb") as journal, open(self.file(".log"), "wb") as log:
            self.process = SPAWNER.submit(lambda: subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=journal, stderr=log, env=environment)).result()

    def send(self, number: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(number)

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        self.reap(-signal.SIGKILL)

    def stop(self) -> None:
        self.send(signal.SIGTERM)
        # A process that has only just started has no handler yet.
        self.reap(0, -signal.SIGTERM)

    def revive(self) -> None:
        """Starts it again if it has ended by itself, which is an anomaly."""
        if self.process and self.process.poll() is not None:
            self.reap()
            if self.client.may_end:
                self.start()

    def reap(self, *expected: int) -> None:
        if not self.process:
            return
        try:
            if (status := self.process.wait(CLOSE_SECONDS)) not in expected:
                cause = last_lines(self.file(".log").read_text(errors="replace"), 1)
                self.anomalies.append(Anomaly(Kind.CRASHED, f"{self.name} ended with status {status}: {cause}"))
        except subprocess.TimeoutExpired:
            self.anomalies.append(Anomaly(Kind.STUCK, f"{self.name} did not close within {CLOSE_SECONDS} s"))
            self.process.kill()
            self.process.wait()
        self.process = None

    def delete_state(self) -> None:
        shutil.rmtree(self.state_directory, ignore_errors=True)

    def mark(self) -> tuple[Path, int]:
        """The present end of its journal."""
        return self.file(JOURNAL_SUFFIX), self.file(JOURNAL_SUFFIX).stat().st_size

    def has_worked_since(self, mark: tuple[Path, int]) -> bool:
        with open(self.file(JOURNAL_SUFFIX)) as journal:
            journal.seek(mark[1] if mark[0] == self.file(JOURNAL_SUFFIX) else 0)
            return any(line.startswith(self.client.progress) for line in journal)

    def watch(self) -> bool:
        """Whether it has worked since the last call."""
        before, self.watched = self.watched, self.mark()
        if worked := self.has_worked_since(before):
            self.worked_at = time.monotonic()
        return worked
