"""A cluster whose state is kept in a directory. Each operation returns once it has taken effect."""

import functools
import shutil
import signal
import time
from collections.abc import Callable
from pathlib import Path

from common import ToolError, last_lines
from kafka import probe, security, users
from kafka.config import Node, Spec, write_client_files
from kafka.launchers import Status, launcher_for

SPEC_FILE = "cluster.json"
TIMEOUT_SECONDS = 240


class Cluster:
    def __init__(self, spec: Spec, directory: Path) -> None:
        self.spec = spec
        self.directory = directory
        self.security_directory = directory / security.DIRECTORY
        self.launcher = launcher_for(spec, directory)

    @staticmethod
    def find(directory: Path) -> "Cluster | None":
        spec = Spec.load(directory / SPEC_FILE)
        return Cluster(spec, directory) if spec else None

    def create(self) -> None:
        """Starts a new cluster. If that fails or is interrupted, nothing is left of it."""
        for folder in self.folders():
            if folder.exists():
                raise ToolError(f"{folder} is in the way: no cluster owns it")
        self.spec.save(self.directory / SPEC_FILE)
        try:
            if self.spec.secure:
                security.create_certificates(self.security_directory)
                write_client_files(self.spec, self.security_directory)
            self.launcher.create()
            self.bring_up(*self.spec.nodes)
            if self.spec.secure:
                users.create(self.spec.nodes[0])
                self.wait_until(list(self.spec.nodes), lambda: users.check(self.spec.nodes))
        except BaseException:
            self.destroy()
            raise

    def destroy(self, keep_in: Path | None = None) -> None:
        """Ends the nodes and deletes their folders, or moves them to `keep_in`."""
        for node in self.spec.servers:
            self.launcher.remove(node)
        for node in self.spec.servers:
            self.wait_for(node, Status.DOWN)
        for folder in self.folders():
            if keep_in:
                shutil.move(folder, keep_in)
            else:
                shutil.rmtree(folder, ignore_errors=True)
        (self.directory / SPEC_FILE).unlink()

    def folders(self) -> list[Path]:
        of_nodes = [self.launcher.node_directory(node) for node in self.spec.servers]
        return [*of_nodes, self.security_directory] if self.spec.secure else of_nodes

    def nodes_in(self, status: Status) -> list[Node]:
        return [node for node in self.spec.nodes if self.launcher.status(node) is status]

    def bring_up(self, *nodes: Node) -> None:
        """Starts or resumes nodes as each needs. Without a quorum none can serve, so then it does not wait."""
        for node in nodes:
            self.unpause(node)
            if self.launcher.status(node) is Status.DOWN:
                self.start(node)
        expected = [node for node in self.spec.nodes if node in nodes or self.launcher.status(node) is Status.RUNNING]
        if 2 * len(expected) > len(self.spec.nodes):
            # Such a setting may be meant to leave the cluster without transactions.
            transactions = not any(setting.startswith("transaction.state.log.") for setting in self.spec.settings)
            self.wait_until(expected, lambda: probe.check_serving(expected, transactions))

    def start(self, node: Node) -> None:
        if zookeeper := self.spec.zookeeper:
            self.wait_until([zookeeper], functools.partial(probe.check_unregistered, zookeeper, node))
        self.launcher.start(node)

    def create_topic(self, name: str, partitions: int) -> None:
        nodes = self.nodes_in(Status.RUNNING)
        if not nodes:
            raise ToolError("no node is running")
        self.wait_until(nodes, lambda: probe.create_topic(nodes, name, partitions))
        self.wait_until(nodes, lambda: probe.check_topic(nodes, name, partitions))

    def kill(self, node: Node) -> None:
        if self.launcher.status(node) is not Status.DOWN:
            self.launcher.send(node, signal.SIGKILL)
            self.wait_for(node, Status.DOWN)

    def stop(self, node: Node) -> None:
        self.unpause(node)
        if self.launcher.status(node) is not Status.DOWN:
            self.launcher.send(node, signal.SIGTERM)
            self.wait_for(node, Status.DOWN)

    def pause(self, node: Node) -> None:
        self.require_alive(node)
        if self.launcher.status(node) is Status.RUNNING:
            self.launcher.send(node, signal.SIGSTOP)
            self.wait_for(node, Status.PAUSED)

    def resume(self, node: Node) -> None:
        self.require_alive(node)
        self.bring_up(node)

    def unpause(self, node: Node) -> None:
        if self.launcher.status(node) is Status.PAUSED:
            self.launcher.send(node, signal.SIGCONT)
            self.wait_for(node, Status.RUNNING)

    def require_alive(self, node: Node) -> None:
        if self.launcher.status(node) is Status.DOWN:
            raise ToolError(f"node {node.id} is down; `tools/broker start {node.id}` starts it")

    def wait_for(self, node: Node, status: Status) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.launcher.status(node) is not status:
            if time.monotonic() > deadline:
                raise ToolError(f"node {node.id} is not {status.value} after {TIMEOUT_SECONDS} s")
            time.sleep(0.05)

    def wait_until(self, nodes: list[Node], check: Callable[[], None]) -> None:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            for node in nodes:
                if self.launcher.status(node) is Status.DOWN:
                    raise ToolError(f"node {node.id} exited. Its log ends:\n{last_lines(self.launcher.log(node))}")
            try:
                check()
                return
            except probe.NotReady as reason:
                if time.monotonic() > deadline:
                    raise ToolError(f"Kafka is not ready after {TIMEOUT_SECONDS} s: {reason}") from reason
            time.sleep(0.2)
