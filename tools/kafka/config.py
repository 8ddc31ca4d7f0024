"""Describes a cluster, and generates the server.properties that both launchers use."""

import base64
import dataclasses
import json
import random
import socket
import uuid
from dataclasses import dataclass
from pathlib import Path

from common import ToolError
from kafka import security
from kafka.logins import Login

HOST = "127.0.0.1"
DEFAULT_VERSION = "4.4.0"
# What a version without its third number stands for, where that is not the first release.
LAST_PATCH = {"2.8": "2.8.2", "4.0": "4.0.2"}
OLDEST, FIRST_WITHOUT_ZOOKEEPER, FIRST_WITH_IMAGE = (2, 8), (3, 3), (3, 7)
FIRST_WITH_OIDC, FIRST_WITH_FEATURES = (3, 4), (3, 8)

# Below Linux's ephemeral range, so that no outgoing connection takes the port of a node while that is down.
PORTS = range(20000, 32000)

# Kafka's defaults suit production. These make groups, transactions and compaction quick enough to test.
TEST_SETTINGS: dict[str, str | int] = {
    "num.network.threads": 2,
    "num.io.threads": 4,
    "background.threads": 2,
    "initial.broker.registration.timeout.ms": 180_000,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "group.consumer.min.session.timeout.ms": 1000,
    "group.consumer.session.timeout.ms": 10_000,
    "group.consumer.min.heartbeat.interval.ms": 100,
    "group.consumer.heartbeat.interval.ms": 300,
    "group.consumer.assignment.interval.ms": 0,
    "group.coordinator.append.linger.ms": 0,
    "group.coordinator.threads": 1,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    "log.cleaner.backoff.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 4 << 20,
    "log.initial.task.delay.ms": 1000,
    "log.retention.check.interval.ms": 2000,
    # Tests write small timestamps, which a time limit would delete at the next check.
    "log.retention.ms": -1,
}

FAILOVER_SETTINGS: dict[str, str | int] = {
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
    "replica.lag.time.max.ms": 5000,
    "auto.leader.rebalance.enable": "false",
    "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector",
}


def release(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in version.split("."))


@dataclass(frozen=True)
class Node:
    id: int
    port: int
    controller_port: int
    # By the name of the listener.
    secure_ports: dict[str, int] = dataclasses.field(default_factory=dict)
    # Unless these are 0, a further listener binds the first and sends its clients to the second, where a proxy belongs.
    proxied_port: int = 0
    proxy_port: int = 0
    # Likewise for the listener that the brokers use among themselves.
    relayed_port: int = 0
    relay_port: int = 0
    # Unless it is 0, the nodes look for this one's controller there.
    controller_relay_port: int = 0


@dataclass(frozen=True)
class Spec:
    """All that is fixed when a cluster is created."""

    cluster_id: str
    version: str
    launcher: str
    benchmark: bool
    nodes: tuple[Node, ...]
    features: tuple[str, ...] = ()
    # Each is "key=value", and outranks what is generated.
    settings: tuple[str, ...] = ()
    logins: tuple[Login, ...] = ()

    @property
    def bootstrap(self) -> str:
        return ",".join(f"{HOST}:{node.port}" for node in self.nodes)

    @property
    def zookeeper(self) -> Node | None:
        """Where KRaft is not ready for use, one ZooKeeper server takes the place and the port of a controller."""
        if release(self.version) >= FIRST_WITHOUT_ZOOKEEPER:
            return None
        return Node(0, self.nodes[0].controller_port, 0)

    @property
    def servers(self) -> tuple[Node, ...]:
        """Every process of the cluster."""
        return (*self.nodes, self.zookeeper) if self.zookeeper else self.nodes

    @property
    def secure(self) -> bool:
        return bool(self.nodes[0].secure_ports)

    @property
    def secure_listeners(self) -> tuple[security.Listener, ...]:
        return security.listeners(self.logins) if self.secure else ()

    def node(self, node_id: int) -> Node:
        for node in self.nodes:
            if node.id == node_id:
                return node
        raise ToolError(f"there is no node {node_id}: the nodes are {', '.join(str(n.id) for n in self.nodes)}")

    def save(self, path: Path) -> None:
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(dataclasses.asdict(self), indent=2) + "\n")
        partial.replace(path)

    @staticmethod
    def load(path: Path) -> "Spec | None":
        try:
            fields = json.loads(path.read_text())
            fields["nodes"] = tuple(Node(**node) for node in fields["nodes"])
            fields["features"] = tuple(fields.get("features", ()))
            fields["settings"] = tuple(fields.get("settings", ()))
            fields["logins"] = tuple(Login(**login) for login in fields.get("logins", ()))
            return Spec(**fields)
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, KeyError) as error:
            raise ToolError(f"{path} does not describe a cluster: {error!r}") from error


def new_spec(node_count: int, version: str, launcher: str, benchmark: bool, secure: bool = False,
             logins: tuple[Login, ...] = ()) -> Spec:
    names = [listener.name for listener in security.listeners(logins)] if secure or logins else []
    ports = iter(free_ports((2 + len(names)) * node_count))
    nodes = tuple(Node(index + 1, next(ports), next(ports), {name: next(ports) for name in names})
                  for index in range(node_count))
    # The zero byte keeps the id from starting with a dash, which Kafka's scripts would take for an option.
    cluster_id = base64.urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
    return Spec(cluster_id, version, launcher, benchmark, nodes, logins=logins)


def behind_proxy(spec: Spec) -> Spec:
    """The same cluster with ports for a proxy before its clients, and for a relay between its nodes.

    It cannot start without the relay, and needs Kafka 4.0. The other listeners bypass both.
    """
    taken = {port for node in spec.nodes for port in (node.port, node.controller_port, *node.secure_ports.values())}
    ports = (port for port in free_ports(len(taken) + 5 * len(spec.nodes)) if port not in taken)
    nodes = tuple(dataclasses.replace(node, proxied_port=next(ports), proxy_port=next(ports), relayed_port=next(ports),
                                      relay_port=next(ports), controller_relay_port=next(ports)) for node in spec.nodes)
    return dataclasses.replace(spec, nodes=nodes)


def free_ports(count: int) -> list[int]:
    found: list[int] = []
    for port in random.sample(PORTS, len(PORTS)):
        with socket.socket() as candidate:
            try:
                candidate.bind((HOST, port))
            except OSError:
                continue
        found.append(port)
        if len(found) == count:
            return found
    raise ToolError(f"fewer than {count} ports from {PORTS.start} to {PORTS.stop} are free on {HOST}")


def secure_address(node: Node, listener: security.Listener) -> str:
    # Certificates and Kerberos know the broker by this name.
    return f"{'localhost' if listener.certificate or listener.login else HOST}:{node.secure_ports[listener.name]}"


def write_client_files(spec: Spec, directory: Path) -> None:
    bootstrap = {listener.name: ",".join(secure_address(node, listener) for node in spec.nodes)
                 for listener in spec.secure_listeners}
    for name, settings in security.client_files(directory, bootstrap, spec.logins).items():
        (directory / name).write_text(as_properties(settings))
    if spec.logins:
        (directory / "java.options").write_text("".join(f'"{option}"\n' for option in login_options(spec)))


def server_properties(spec: Spec, node: Node, data_directory: str, extra: security.Settings | None = None) -> str:
    replicas = len(spec.nodes)
    quorum = replicas // 2 + 1
    settings: dict[str, str | int] = {
        "process.roles": "broker,controller",
        "node.id": node.id,
        "broker.rack": f"r{node.id}",
        "controller.quorum.voters": ",".join(f"{n.id}@{HOST}:{n.controller_relay_port or n.controller_port}"
                                             for n in spec.nodes),
        "controller.listener.names": "CONTROLLER",
        "inter.broker.listener.name": "PLAINTEXT",
        "listeners": f"PLAINTEXT://{HOST}:{node.port},CONTROLLER://{HOST}:{node.controller_port}",
        "advertised.listeners": f"PLAINTEXT://{HOST}:{node.port}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "log.dirs": data_directory,
        "default.replication.factor": replicas,
        "min.insync.replicas": quorum,
        "offsets.topic.num.partitions": replicas,
        "offsets.topic.replication.factor": replicas,
        "transaction.state.log.num.partitions": replicas,
        "transaction.state.log.replication.factor": replicas,
        "transaction.state.log.min.isr": quorum,
        "share.coordinator.state.topic.num.partitions": replicas,
        "share.coordinator.state.topic.replication.factor": replicas,
        "share.coordinator.state.topic.min.isr": quorum,
        **TEST_SETTINGS,
        **(FAILOVER_SETTINGS if replicas > 1 else {}),
        **(extra or {}),
        **dict(setting.split("=", 1) for setting in spec.settings),
    }
    for listener in spec.secure_listeners:
        add_listener(settings, listener.name, listener.protocol, node.secure_ports[listener.name],
                     secure_address(node, listener))
    if node.proxy_port:
        add_listener(settings, "PROXIED", "PLAINTEXT", node.proxied_port, f"{HOST}:{node.proxy_port}")
        add_listener(settings, "RELAYED", "PLAINTEXT", node.relayed_port, f"{HOST}:{node.relay_port}")
        settings["inter.broker.listener.name"] = "RELAYED"
        # A new leader of the quorum tells the others this address.
        controller = f"CONTROLLER://{HOST}:{node.controller_relay_port}"
        settings["advertised.listeners"] = f"{settings['advertised.listeners']},{controller}"
    return as_properties(on_zookeeper(settings, spec.zookeeper) if spec.zookeeper else settings)


def add_listener(settings: dict[str, str | int], name: str, protocol: str, port: int, advertised: str) -> None:
    for key, entry in (("listeners", f"//{HOST}:{port}"), ("advertised.listeners", f"//{advertised}"),
                       ("listener.security.protocol.map", protocol)):
        settings[key] = f"{settings[key]},{name}:{entry}"


def on_zookeeper(settings: dict[str, str | int], zookeeper: Node) -> dict[str, str | int]:
    """The same broker without its KRaft controller."""
    kept = {key: ",".join(part for part in str(value).split(",") if not part.startswith("CONTROLLER:"))
            for key, value in settings.items() if not key.startswith(("process.", "node.", "controller."))}
    return {
        **kept,
        **({"authorizer.class.name": "kafka.security.authorizer.AclAuthorizer"} if "super.users" in settings else {}),
        "broker.id": settings["node.id"],
        "zookeeper.connect": f"{HOST}:{zookeeper.port}",
        "zookeeper.connection.timeout.ms": 180_000,
        "zookeeper.session.timeout.ms": 6000 if "broker.session.timeout.ms" in settings else 18_000,
    }


def zookeeper_properties(zookeeper: Node, data_directory: str) -> str:
    return as_properties({
        "clientPortAddress": HOST,
        "clientPort": zookeeper.port,
        "dataDir": data_directory,
        "tickTime": 1000,
        "forceSync": "no",
        "admin.enableServer": "false",
        "4lw.commands.whitelist": "dump",
    })


def as_properties(settings: dict[str, str | int]) -> str:
    return "".join(f"{key}={value}\n" for key, value in settings.items())


def login_options(spec: Spec) -> list[str]:
    return [option for login in spec.logins for option in login.java_options]


def jvm_options(spec: Spec) -> list[str]:
    """A test broker starts fast and idles cheaply. A benchmark's gets the optimising compiler and a fixed heap."""
    if spec.benchmark:
        tuning = ["-Xms1g", "-Xmx1g", "-XX:+UseG1GC"]
    else:
        tuning = ["-Xms128m", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    return [*tuning, "-XX:-UsePerfData", "-Djava.awt.headless=true", "-Djava.net.preferIPv4Stack=true",
            *login_options(spec)]
