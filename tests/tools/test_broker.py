"""The parts of tools/broker and tools/service that need no Kafka and no other judge."""

import argparse
import contextlib
import io
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import unittest
import warnings
from pathlib import Path
from unittest import mock

from common import ToolError
from kafka import cli, config, security
from kafka.cluster import Cluster
from kafka.config import Node, Spec
from kafka.launchers import DockerLauncher
from kafka.logins import Login
from kafka.process import Process
from services import kdc, keycloak
from services.registry import Registry
from services.service import SERVER, answers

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


class LoginTest(WithDirectory):
    def test_one_broker_has_listeners_and_client_files_for_certificates_tokens_and_tickets(self):
        logins = (keycloak.login("http://127.0.0.1:1/realms/weir", self.directory), kdc.login(self.directory))
        cluster = Cluster(config.new_spec(1, "4.4.0", "local", False, logins=logins), self.directory)
        node, = cluster.spec.nodes
        security.create_certificates(cluster.security_directory)
        config.write_client_files(cluster.spec, cluster.security_directory)
        cluster.launcher.write_config(node, "/data")

        broker = properties(cluster.launcher.config_file(node).read_text())
        self.assertTrue(all("://127.0.0.1:" in listener for listener in broker["listeners"].split(",")))
        for name, listener, protocol, mechanism in [("mtls", "MTLS", "SSL", None),
                                                    ("oidc-brief", "OIDC", "SASL_PLAINTEXT", "OAUTHBEARER"),
                                                    ("kerberos-ssl-brief", "KERBEROS_SSL", "SASL_SSL", "GSSAPI")]:
            client = properties((cluster.security_directory / f"{name}.properties").read_text())
            self.assertEqual((client["security.protocol"], client.get("sasl.mechanism")), (protocol, mechanism))
            self.assertIn(f"{listener}://{client['bootstrap.servers']}", broker["advertised.listeners"].split(","))
            self.assertIn(f"{listener}:{protocol}", broker["listener.security.protocol.map"].split(","))
            self.assertEqual(broker.get(f"listener.name.{listener.lower()}.sasl.enabled.mechanisms"), mechanism)

        cluster.spec.save(self.directory / "cluster.json")
        self.assertEqual(Spec.load(self.directory / "cluster.json"), cluster.spec)

    def test_the_folder_of_another_service_is_named(self):
        kdc.login(self.directory).save(self.directory)
        self.assertEqual(Login.load(self.directory, "kdc", "GSSAPI"), kdc.login(self.directory))
        for folder in (self.directory, self.directory / "absent"):
            with self.assertRaisesRegex(ToolError, "not the folder that `tools/service up keycloak` has written"):
                Login.load(folder, "keycloak", "OAUTHBEARER")

    def test_a_certificate_lasts_the_seconds_that_were_asked_for(self):
        authority, certificate = self.directory / "security", self.directory / "new.pem"
        security.create_certificates(authority)
        before = int(time.time())
        security.issue_certificate(authority, self.directory / "new", 600)
        line = subprocess.check_output(["openssl", "x509", "-noout", "-enddate", "-in", certificate], text=True)
        self.assertIn(ssl.cert_time_to_seconds(line.strip().partition("=")[2]) - 600,
                      range(before, int(time.time()) + 1))
        subprocess.check_output(["openssl", "verify", "-purpose", "sslclient", "-CAfile", authority / "ca.pem",
                                 certificate])
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(certificate, self.directory / "new.key")


class FileServer(Registry):
    """Python's own web server in the place of Apicurio."""

    module = "http.server"

    def start(self):
        self.port, own_port = config.free_ports(2)
        (self.directory / "ports").write_text(f"{self.port} {own_port}")
        self.spawn(SERVER, [sys.executable, "-m", self.module, "--bind", config.HOST, str(own_port)])
        self.forward()
        self.wait_until_serving(SERVER, lambda: answers(own_port, "/"))
        return str(self.port)


class ServiceTest(WithDirectory):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="ignore", category=ResourceWarning))
        self.service = FileServer(self.directory / "registry")
        self.addCleanup(self.service.down)

    def test_the_same_server_is_back_at_the_same_address_after_a_cut_and_a_pause(self):
        address = self.service.up()
        server = self.service.running()
        self.service.cut()
        with self.assertRaises(ConnectionRefusedError):
            socket.create_connection((config.HOST, self.service.port))
        self.service.pause()
        self.assertEqual(server.state(), "T")
        self.assertEqual(self.service.up(), address)
        self.assertTrue(answers(self.service.port, "/"))
        self.assertEqual(self.service.running(), server)
        self.service.down()
        self.assertIsNone(server.state())
        self.assertFalse(self.service.directory.exists())

    def test_a_server_that_exits_leaves_its_last_words_and_nothing_else(self):
        self.service.module = "absent"
        with self.assertRaisesRegex(ToolError, "No module named absent"):
            self.service.up()
        self.assertFalse(self.service.directory.exists())

    def test_a_folder_of_someone_else_is_left_alone(self):
        self.service.directory.mkdir()
        with self.assertRaisesRegex(ToolError, "in the way"):
            self.service.up()
        self.assertTrue(self.service.directory.exists())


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
