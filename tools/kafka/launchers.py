"""Two ways to run the nodes of a cluster: from Kafka's jars, and in the official Docker image."""

import abc
import enum
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import ToolError, run
from kafka import jars, security
from kafka.config import Node, Spec, jvm_options, server_properties, zookeeper_properties
from kafka.process import Process


class Status(enum.Enum):
    RUNNING = "running"
    PAUSED = "paused"
    DOWN = "down"


class Launcher(abc.ABC):
    """Its methods ask for a change and do not wait for it."""

    def __init__(self, spec: Spec, directory: Path) -> None:
        self.spec = spec
        self.directory = directory

    def node_directory(self, node: Node) -> Path:
        return self.directory / f"node-{node.id}"

    def config_file(self, node: Node) -> Path:
        return self.node_directory(node) / "config" / "server.properties"

    def write_config(self, node: Node, data_directory: str) -> None:
        path = self.config_file(node)
        path.parent.mkdir(parents=True, exist_ok=True)
        certificates = self.directory / security.DIRECTORY
        extra = security.broker_settings(certificates, self.spec.logins) if self.spec.secure else None
        path.write_text(server_properties(self.spec, node, data_directory, extra))
        # A container reads it as another user.
        path.parent.chmod(0o755)
        path.chmod(0o644)

    @abc.abstractmethod
    def create(self) -> None:
        """Prepares every node for its first start."""

    @abc.abstractmethod
    def start(self, node: Node) -> None: ...

    @abc.abstractmethod
    def status(self, node: Node) -> Status: ...

    @abc.abstractmethod
    def send(self, node: Node, number: signal.Signals) -> None:
        """Delivers SIGTERM, SIGKILL, SIGSTOP or SIGCONT to a node that is not down."""

    @abc.abstractmethod
    def log(self, node: Node) -> str: ...

    @abc.abstractmethod
    def remove(self, node: Node) -> None:
        """Ends a node in any state, and frees what it holds outside its directory."""


class LocalLauncher(Launcher):
    def java(self) -> list[str]:
        return ["java", *jvm_options(self.spec), "-cp", jars.classpath(self.spec.version)]

    def process(self, node: Node) -> Process | None:
        return Process.load(self.node_directory(node) / "pid")

    def create(self) -> None:
        for node in self.spec.nodes:
            self.write_config(node, str(self.node_directory(node) / "data"))
        command = [*self.java(), "kafka.tools.StorageTool", "format", f"--cluster-id={self.spec.cluster_id}"]
        command += [f"--feature={feature}" for feature in self.spec.features]
        with ThreadPoolExecutor() as pool:
            list(pool.map(run, [[*command, f"--config={self.config_file(node)}"] for node in self.spec.nodes]))

    def start(self, node: Node) -> None:
        self.spawn(node, "kafka.Kafka")

    def spawn(self, node: Node, main_class: str) -> None:
        command = [*self.java(), "-Dlog.level=INFO", main_class, str(self.config_file(node))]
        with open(self.node_directory(node) / "kafka.log", "ab") as log:
            child = subprocess.Popen(command, cwd=self.node_directory(node), stdin=subprocess.DEVNULL, stdout=log,
                                     stderr=log, start_new_session=True)
        if process := Process.find(child.pid):
            process.save(self.node_directory(node) / "pid")

    def status(self, node: Node) -> Status:
        process = self.process(node)
        state = process.state() if process else None
        if state is None:
            return Status.DOWN
        return Status.PAUSED if state == "T" else Status.RUNNING

    def send(self, node: Node, number: signal.Signals) -> None:
        if process := self.process(node):
            process.send(number)

    def log(self, node: Node) -> str:
        return (self.node_directory(node) / "kafka.log").read_text(errors="replace")

    def remove(self, node: Node) -> None:
        self.send(node, signal.SIGKILL)


class ZooKeeperLauncher(LocalLauncher):
    """Runs the ZooKeeper server that comes with an old release's jars beside its brokers."""

    def __init__(self, spec: Spec, directory: Path, zookeeper: Node) -> None:
        super().__init__(spec, directory)
        self.zookeeper = zookeeper

    def create(self) -> None:
        for node in self.spec.nodes:
            self.write_config(node, str(self.node_directory(node) / "data"))
        path = self.config_file(self.zookeeper)
        path.parent.mkdir(parents=True)
        path.write_text(zookeeper_properties(self.zookeeper, str(self.node_directory(self.zookeeper) / "data")))
        self.spawn(self.zookeeper, "org.apache.zookeeper.server.ZooKeeperServerMain")


class DockerLauncher(Launcher):
    """The image takes its config from /mnt/shared/config, and formats its storage under CLUSTER_ID."""

    @staticmethod
    def engine_answers() -> bool:
        try:
            return bool(run(["docker", "version", "--format", "{{.Server.Version}}"], timeout=10).strip())
        except ToolError:
            return False

    def container(self, node: Node) -> str:
        return f"weir-kafka-{self.spec.cluster_id}-{node.id}"

    def create_command(self, node: Node) -> list[str]:
        options = jvm_options(self.spec)
        heap = [option for option in options if option.startswith("-Xm")]
        # On the host's network the listeners are on loopback, and nodes and clients all use the same addresses.
        return ["docker", "create", "--name", self.container(node), "--network", "host",
                "--volume", f"{self.config_file(node).parent}:/mnt/shared/config:ro,z",
                "--env", f"CLUSTER_ID={self.spec.cluster_id}", "--env", f"KAFKA_HEAP_OPTS={' '.join(heap)}",
                f"apache/kafka:{self.spec.version}"]

    def create(self) -> None:
        for node in self.spec.nodes:
            self.write_config(node, "/var/lib/kafka/data")
            run(self.create_command(node), timeout=900)

    def start(self, node: Node) -> None:
        run(["docker", "start", self.container(node)], timeout=120)

    def status(self, node: Node) -> Status:
        try:
            state = run(["docker", "inspect", "--format", "{{.State.Status}}", self.container(node)], timeout=30)
        except ToolError:
            return Status.DOWN
        return {"running": Status.RUNNING, "paused": Status.PAUSED}.get(state.strip(), Status.DOWN)

    def send(self, node: Node, number: signal.Signals) -> None:
        verbs = {signal.SIGSTOP: ["pause"], signal.SIGCONT: ["unpause"]}
        run(["docker", *verbs.get(number, ["kill", "--signal", number.name]), self.container(node)], timeout=60)

    def log(self, node: Node) -> str:
        return subprocess.run(["docker", "logs", "--tail", "100", self.container(node)], stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, errors="replace").stdout

    def remove(self, node: Node) -> None:
        # It fails if the container was never created, and then there is nothing to do.
        subprocess.run(["docker", "rm", "--force", "--volumes", self.container(node)], capture_output=True)


def launcher_for(spec: Spec, directory: Path) -> Launcher:
    if spec.zookeeper:
        return ZooKeeperLauncher(spec, directory, spec.zookeeper)
    return DockerLauncher(spec, directory) if spec.launcher == "docker" else LocalLauncher(spec, directory)
