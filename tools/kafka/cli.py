"""The command line of tools/broker."""

import argparse
import dataclasses
import os
import re
import signal
import sys
from pathlib import Path

from common import ROOT, ToolError, locked, say
from kafka import jars, security, wheel
from kafka.cluster import Cluster
from kafka.config import (DEFAULT_VERSION, FIRST_WITH_FEATURES, FIRST_WITH_IMAGE, FIRST_WITH_OIDC, LAST_PATCH, OLDEST,
                          new_spec, release)
from kafka.launchers import DockerLauncher, Status
from kafka.logins import Login
from kafka.process import running_process, watch

FAULTS = {
    "kill": "crash a node with SIGKILL",
    "stop": "shut a node down cleanly",
    "start": "start a node again, and wait until it has caught up",
    "pause": "freeze a node, leaving its connections open",
    "resume": "let a paused node run, and wait until it has caught up",
}


def version_number(text: str) -> str:
    if not re.fullmatch(r"\d+\.\d+(\.\d+)?", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a version such as 4.4 or 4.3.2")
    if release(text) < OLDEST:
        raise argparse.ArgumentTypeError(f"Kafka {text} is older than 2.8, the oldest that Weir supports")
    return text if text.count(".") == 2 else LAST_PATCH.get(text, text + ".0")


def feature_level(text: str) -> str:
    if not re.fullmatch(r"[a-z.]+=\d+", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a feature and its level, such as transaction.version=1")
    return text


def broker_setting(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9.]+=.*", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a setting and its value, such as num.partitions=3")
    return text


def partition_count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 10_000:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 1 to 10000")
    return int(text)


def seconds(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 10**8:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from 1 to 100000000")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/broker", description="Runs real Apache Kafka on loopback.",
                                     epilog="The cluster lives in WEIR_BROKER_DIR, by default build/broker.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    start = commands.add_parser("up", help="start a cluster unless it runs, and print its bootstrap address")
    start.add_argument("--nodes", type=int, choices=(1, 3), help="default: 1")
    start.add_argument("--version", type=version_number, default=os.environ.get("WEIR_KAFKA_VERSION") or None,
                       help=f"default: WEIR_KAFKA_VERSION, or else {DEFAULT_VERSION}")
    start.add_argument("--secure", action="store_true",
                       help="add TLS and SASL listeners, users and ACLs, and write a client file for each listener")
    start.add_argument("--oidc", type=Path, metavar="FOLDER",
                       help="--secure, and listeners for the tokens of the Keycloak that tools/service runs in FOLDER")
    start.add_argument("--kerberos", type=Path, metavar="FOLDER",
                       help="--secure, and listeners for the tickets of the KDC that tools/service runs in FOLDER")
    start.add_argument("--benchmark", action="store_true", help="tune the JVM for speed rather than a quick start")
    start.add_argument("--feature", type=feature_level, action="append", default=[], metavar="NAME=LEVEL",
                       help="format the storage with this feature level; may be repeated, and needs the jars")
    start.add_argument("--set", type=broker_setting, action="append", default=[], metavar="KEY=VALUE",
                       help="put this into every node's server.properties; may be repeated")
    start.add_argument("--owner", type=running_process, metavar="PID",
                       help="take the cluster down when this process has ended, however it ends")
    launcher = start.add_mutually_exclusive_group()
    launcher.add_argument("--docker", dest="launcher", action="store_const", const="docker",
                          help="use only the apache/kafka image")
    launcher.add_argument("--local", dest="launcher", action="store_const", const="local", help="use only the jars")
    commands.add_parser("down", help="end the cluster and delete its data")
    for name, description in FAULTS.items():
        commands.add_parser(name, help=description).add_argument("node", type=int, metavar="NODE")
    topic = commands.add_parser("create-topic", help="create a topic")
    topic.add_argument("name", metavar="NAME")
    topic.add_argument("--partitions", type=partition_count, default=1, metavar="N", help="default: 1")
    certificate = commands.add_parser("certificate", help="write a new key and client certificate for alice")
    certificate.add_argument("stem", type=Path, metavar="STEM", help="the files are STEM.key and STEM.pem")
    certificate.add_argument("--seconds", type=seconds, default=3600, metavar="N", help="its lifetime; default: 3600")
    classpath = commands.add_parser("classpath", help="print the Java class path of Kafka's tools and Streams")
    classpath.add_argument("--version", type=version_number, default=DEFAULT_VERSION)
    classpath.add_argument("--compile", type=Path, metavar="SOURCE", help="compile this Java file or folder and add it")
    commands.add_parser("pythonpath", help="print the PYTHONPATH of confluent-kafka, a client built on librdkafka")
    return parser.parse_args()


def logins_of(options: argparse.Namespace) -> tuple[Login, ...]:
    services = ((options.oidc, "keycloak", "OAUTHBEARER"), (options.kerberos, "kdc", "GSSAPI"))
    return tuple(Login.load(folder, service, mechanism) for folder, service, mechanism in services if folder)


def create(directory: Path, options: argparse.Namespace) -> Cluster:
    logins = logins_of(options)

    def create_with(launcher: str) -> Cluster:
        spec = new_spec(options.nodes or 1, options.version or DEFAULT_VERSION, launcher, options.benchmark,
                        options.secure, logins)
        nodes = "1 node" if len(spec.nodes) == 1 else f"{len(spec.nodes)} nodes"
        say(f"Starting Kafka {spec.version} {'in Docker' if launcher == 'docker' else 'from its jars'}, {nodes}")
        spec = dataclasses.replace(spec, features=tuple(options.feature), settings=tuple(options.set))
        cluster = Cluster(spec, directory)
        cluster.create()
        return cluster

    if options.feature and options.launcher == "docker":
        raise ToolError("the image formats its storage without --feature; leave out --docker")
    if options.feature and release(options.version or DEFAULT_VERSION) < FIRST_WITH_FEATURES:
        raise ToolError(f"Kafka {options.version} has no feature levels to choose; leave out --feature")
    if logins and options.launcher == "docker":
        raise ToolError("--oidc and --kerberos need the jars; leave out --docker")
    if options.oidc and release(options.version or DEFAULT_VERSION) < FIRST_WITH_OIDC:
        raise ToolError(f"--oidc needs Kafka 3.4 or newer, not {options.version}")
    if options.launcher == "local" or options.feature or logins:
        return create_with("local")
    if release(options.version or DEFAULT_VERSION) < FIRST_WITH_IMAGE:
        if options.launcher == "docker":
            raise ToolError(f"there is no official image of Kafka {options.version}; leave out --docker")
        return create_with("local")
    if not DockerLauncher.engine_answers():
        if options.launcher == "docker":
            raise ToolError("no Docker engine answers; without --docker, Kafka runs from its jars")
        say("No Docker engine answers, so Kafka runs from its jars.")
        return create_with("local")
    try:
        return create_with("docker")
    except ToolError as error:
        if options.launcher == "docker":
            raise
        say(f"{error}\nThe container did not come up, so Kafka runs from its jars.")
        return create_with("local")


def require_same(cluster: Cluster, options: argparse.Namespace) -> None:
    spec = cluster.spec
    for name, wanted, actual in (("nodes", options.nodes, len(spec.nodes)), ("version", options.version, spec.version),
                                 ("launcher", options.launcher, spec.launcher),
                                 ("features", tuple(options.feature), spec.features),
                                 ("settings", tuple(options.set), spec.settings),
                                 ("benchmark", options.benchmark, spec.benchmark),
                                 ("secure", options.secure, spec.secure)):
        if wanted and wanted != actual:
            raise ToolError(f"the cluster in {cluster.directory} has {name}={actual}, not {wanted}; "
                            "run `tools/broker down` first, or set WEIR_BROKER_DIR for a second cluster")
    if any(login not in spec.logins for login in logins_of(options)):
        raise ToolError(f"the cluster in {cluster.directory} was not started for that Keycloak or KDC; "
                        "run `tools/broker down` first")


def up(directory: Path, options: argparse.Namespace) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    if options.owner:
        watch(directory, options.owner, lambda: down(directory))
    with locked(directory):
        cluster = Cluster.find(directory)
        if cluster and len(cluster.nodes_in(Status.DOWN)) == len(cluster.spec.nodes):
            say("Replacing a cluster of which no node runs.")
            cluster.destroy()
            cluster = None
        if cluster:
            require_same(cluster, options)
            cluster.bring_up(*cluster.spec.nodes)
        else:
            cluster = create(directory, options)
    if cluster.spec.secure:
        say("Client files for the secure listeners:")
        for path in sorted(cluster.security_directory.glob("*.properties")):
            say(f"  {path}")
    print(cluster.spec.bootstrap)


def down(directory: Path) -> None:
    if directory.is_dir():
        with locked(directory):
            if cluster := Cluster.find(directory):
                cluster.destroy()


def existing(directory: Path) -> Cluster:
    cluster = Cluster.find(directory)
    if not cluster:
        raise ToolError(f"there is no cluster in {directory}; `tools/broker up` starts one")
    return cluster


def issue_certificate(directory: Path, stem: Path, lifetime_seconds: int) -> None:
    cluster = existing(directory)
    if not cluster.spec.secure:
        raise ToolError(f"the cluster in {directory} has no CA; `tools/broker up --secure` makes one")
    security.issue_certificate(cluster.security_directory, stem, lifetime_seconds)


def fault(directory: Path, command: str, node_id: int) -> None:
    cluster = existing(directory)
    actions = {"kill": cluster.kill, "stop": cluster.stop, "pause": cluster.pause, "resume": cluster.resume}
    with locked(directory):
        if command == "start":
            cluster.bring_up(cluster.spec.node(node_id))
        else:
            actions[command](cluster.spec.node(node_id))


def main() -> None:
    options = parse_arguments()
    directory = Path(os.environ.get("WEIR_BROKER_DIR") or ROOT / "build/broker").resolve()
    # So that a cluster which is half up is taken down, as it is on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.command == "up":
            up(directory, options)
        elif options.command == "down":
            down(directory)
        elif options.command == "create-topic":
            existing(directory).create_topic(options.name, options.partitions)
        elif options.command == "certificate":
            issue_certificate(directory, options.stem, options.seconds)
        elif options.command == "classpath" and options.compile:
            print(jars.classpath_with(options.compile.resolve(), options.version))
        elif options.command == "classpath":
            print(jars.classpath(options.version))
        elif options.command == "pythonpath":
            print(wheel.pythonpath(*wheel.CONFLUENT_KAFKA))
        else:
            fault(directory, options.command, options.node)
    except (ToolError, OSError) as error:
        sys.exit(f"tools/broker: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
