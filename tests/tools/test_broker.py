"""The parts of tools/broker that need no Kafka."""

import argparse
import contextlib
import io
import signal
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from common import ToolError
from kafka import cli, config
from kafka.cluster import Cluster
from kafka.config import Node, Spec
from kafka.launchers import DockerLauncher
from kafka.process import Process

NODES = (Node(1, 21001, 22001), Node(2, 21002, 22002), Node(3, 21003, 22003))


def spec(nodes, launcher="local"):
    return Spec("AAAAAAAAAAAAAAAAAAAAAw", "4.4.0", launcher, False, nodes)


def properties(text):
    return dict(line.split("=", 1) for line in text.splitlines())


class WithDirectory(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))


class ConfigTest(WithDirectory):
    def test_one_node_keeps_one_replica_of_everything(self):
        settings = properties(config.server_properties(spec(NODES[:1]), NODES[0], "/data"))
        self.assertEqual(settings["controller.quorum.voters"], "1@127.0.0.1:22001")
        self.assertEqual({value for key, value in settings.items()
                          if key.endswith(("replication.factor", "min.isr", "insync.replicas"))}, {"1"})

    def test_three_nodes_share_a_quorum_and_survive_the_loss_of_one(self):
        settings = properties(config.server_properties(spec(NODES), NODES[1], "/data"))
        self.assertEqual(settings["node.id"], "2")
        self.assertEqual(settings["listeners"], "PLAINTEXT://127.0.0.1:21002,CONTROLLER://127.0.0.1:22002")
        self.assertEqual(settings["controller.quorum.voters"], "1@127.0.0.1:22001,2@127.0.0.1:22002,3@127.0.0.1:22003")
        self.assertEqual({value for key, value in settings.items() if key.endswith("replication.factor")}, {"3"})
        self.assertEqual(settings["min.insync.replicas"], "2")

    def test_an_old_release_has_zookeeper_in_place_of_controllers(self):
        old = Spec("id", cli.version_number("2.8"), "local", False, NODES)
        settings = properties(config.server_properties(old, NODES[1], "/data"))
        self.assertEqual(old.version, "2.8.2")
        self.assertEqual(settings["broker.id"], "2")
        self.assertEqual(settings["listeners"], "PLAINTEXT://127.0.0.1:21002")
        self.assertEqual(settings["zookeeper.connect"], "127.0.0.1:22001")
        self.assertNotIn("process.roles", settings)
        self.assertEqual(properties(config.zookeeper_properties(old.zookeeper, "/data"))["clientPortAddress"],
                         "127.0.0.1")
        with self.assertRaisesRegex(argparse.ArgumentTypeError, "older than 2.8"):
            cli.version_number("2.7.2")

    def test_a_port_in_use_is_not_chosen(self):
        with socket.create_server((config.HOST, 0)) as server:
            port = server.getsockname()[1]
            with mock.patch.object(config, "PORTS", range(port, port + 1)), self.assertRaisesRegex(ToolError, "free"):
                config.free_ports(1)

    def test_a_spec_survives_its_file_and_a_damaged_one_is_named(self):
        path = self.directory / "cluster.json"
        original = config.new_spec(3, "4.4.0", "local", False, secure=True)
        original.save(path)
        self.assertEqual(Spec.load(path), original)
        path.write_text("{")
        with self.assertRaisesRegex(ToolError, "cluster.json does not describe a cluster"):
            Spec.load(path)


class DockerTest(WithDirectory):
    def test_the_container_gets_the_generated_config_as_the_image_expects(self):
        launcher = DockerLauncher(spec(NODES[:1], "docker"), self.directory)
        with mock.patch("kafka.launchers.run") as run:
            launcher.create()
        self.assertEqual(run.call_args.args[0], [
            "docker", "create", "--name", "weir-kafka-AAAAAAAAAAAAAAAAAAAAAw-1", "--network", "host",
            "--volume", f"{self.directory}/node-1/config:/mnt/shared/config:ro,z",
            "--env", "CLUSTER_ID=AAAAAAAAAAAAAAAAAAAAAw", "--env", "KAFKA_HEAP_OPTS=-Xms128m -Xmx1g",
            "apache/kafka:4.4.0"])
        self.assertEqual((self.directory / "node-1/config/server.properties").read_text(),
                         config.server_properties(launcher.spec, NODES[0], "/var/lib/kafka/data"))

    def test_faults_become_docker_commands(self):
        launcher = DockerLauncher(spec(NODES, "docker"), self.directory)
        for number, words in [(signal.SIGKILL, ["kill", "--signal", "SIGKILL"]), (signal.SIGSTOP, ["pause"]),
                              (signal.SIGTERM, ["kill", "--signal", "SIGTERM"]), (signal.SIGCONT, ["unpause"])]:
            with mock.patch("kafka.launchers.run") as run:
                launcher.send(NODES[2], number)
            self.assertEqual(run.call_args.args[0], ["docker", *words, launcher.container(NODES[2])])

    def create_with_broken_containers(self, launcher):
        def create(cluster):
            if cluster.spec.launcher == "docker":
                raise ToolError("no such image")

        options = argparse.Namespace(nodes=None, version=None, benchmark=False, secure=False, feature=[], set=[],
                                     launcher=launcher, oidc=None, kerberos=None)
        with mock.patch.object(DockerLauncher, "engine_answers", return_value=True), \
                mock.patch.object(Cluster, "create", create), contextlib.redirect_stderr(io.StringIO()) as messages:
            return cli.create(self.directory, options), messages.getvalue()

    def test_a_failed_container_falls_back_to_the_jars_and_says_so(self):
        cluster, messages = self.create_with_broken_containers(None)
        self.assertEqual(cluster.spec.launcher, "local")
        self.assertIn("no such image\nThe container did not come up", messages)

    def test_there_is_no_fallback_when_docker_was_asked_for(self):
        with self.assertRaisesRegex(ToolError, "no such image"):
            self.create_with_broken_containers("docker")


class ProcessTest(unittest.TestCase):
    def test_a_recycled_id_is_not_signalled(self):
        with subprocess.Popen(["sleep", "600"]) as child:
            Process(child.pid, "another-boot/1").send(signal.SIGKILL)
            Process.find(child.pid).send(signal.SIGTERM)
        self.assertEqual(child.returncode, -signal.SIGTERM)
