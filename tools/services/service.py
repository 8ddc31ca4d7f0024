"""A server whose state is kept in a folder. Each operation returns once it has taken effect."""

import abc
import http.client
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from common import ToolError, last_lines
from kafka.config import HOST
from kafka.process import Process

TIMEOUT_SECONDS = 300
# These favour a quick start over a high speed.
JVM_OPTIONS = ("-Xms256m", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
               "-Djava.awt.headless=true", "-Djava.net.preferIPv4Stack=true", "-Dfile.encoding=UTF-8")
SERVER = "server"


class Service(abc.ABC):
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        # It marks the folder as a service's, and is empty until that serves.
        self.address_file = directory / "address"

    @staticmethod
    @abc.abstractmethod
    def fetch() -> object:
        """Installs, downloads and builds whatever a start needs and does not find."""

    @abc.abstractmethod
    def start(self) -> str:
        """Fills the new folder, spawns SERVER, and returns its address once it serves."""

    def up(self) -> str:
        """Returns the address. If a start fails or is interrupted, nothing is left of it."""
        if self.state(SERVER) and (address := self.address_file.read_text().strip()):
            self.resume()
            return address
        self.down()
        if self.directory.exists():
            raise ToolError(f"{self.directory} is in the way: no service owns it")
        self.directory.mkdir(mode=0o700)
        self.address_file.touch()
        try:
            address = self.start()
        except BaseException:
            self.down()
            raise
        self.address_file.write_text(address + "\n")
        return address

    def down(self) -> None:
        if self.address_file.exists():
            for path in self.directory.glob("*.pid"):
                self.kill(path.stem)
            shutil.rmtree(self.directory)

    def pause(self) -> None:
        self.running().send(signal.SIGSTOP)
        self.wait_until("paused", lambda: self.state(SERVER) == "T")

    def resume(self) -> None:
        self.running().send(signal.SIGCONT)
        self.wait_until("running", lambda: self.state(SERVER) != "T")

    def running(self) -> Process:
        if (process := self.process(SERVER)) and process.state():
            return process
        raise ToolError(f"nothing runs in {self.directory}; `tools/service up {self.directory.name}` starts it")

    def process(self, name: str) -> Process | None:
        return Process.load(self.directory / f"{name}.pid")

    def state(self, name: str) -> str | None:
        process = self.process(name)
        return process.state() if process else None

    def spawn(self, name: str, command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> None:
        with open(self.directory / f"{name}.log", "ab") as log:
            child = subprocess.Popen(command, cwd=self.directory, env={**os.environ, **(environment or {})},
                                     stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        if process := Process.find(child.pid):
            process.save(self.directory / f"{name}.pid")

    def kill(self, name: str) -> None:
        if process := self.process(name):
            process.send(signal.SIGKILL)
            self.wait_until("down", lambda: not self.state(name))

    def wait_until_serving(self, name: str, serves: Callable[[], bool]) -> None:
        def check() -> bool:
            if not self.state(name):
                log = (self.directory / f"{name}.log").read_text(errors="replace")
                raise ToolError(f"the {name} in {self.directory} exited. Its log ends:\n{last_lines(log)}")
            return serves()

        self.wait_until("serving", check)

    def wait_until(self, what: str, holds: Callable[[], bool]) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not holds():
            if time.monotonic() > deadline:
                raise ToolError(f"{self.directory.name} is not {what} after {TIMEOUT_SECONDS} s")
            time.sleep(0.1)


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def answers(port: int, path: str) -> bool:
    """Not through urllib, which would follow the user's proxy settings."""
    connection = http.client.HTTPConnection(HOST, port, timeout=60)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == http.HTTPStatus.OK
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
