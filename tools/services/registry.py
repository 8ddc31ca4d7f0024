"""Apicurio Registry, which has the API of Confluent's Schema Registry and keeps its schemas in memory."""

import shutil
import sys
import tempfile
from pathlib import Path

from common import cached, digest, install, say
from kafka.config import HOST, free_ports
from services.maven import maven
from services.service import JVM_OPTIONS, SERVER, Service, accepts, answers

HERE = Path(__file__).resolve().parent
PROJECT = HERE / "apicurio"
JAR = "apicurio-runner-1-runner.jar"
API = "/apis/ccompat/v6"
# Clients come through this process, so that they can be refused while the server and its schemas live on.
FORWARDER = "forwarder"


def build(runner: Path) -> None:
    say("Building Apicurio Registry with Maven")
    with tempfile.TemporaryDirectory() as scratch:
        project = shutil.copytree(PROJECT, Path(scratch) / "project")
        maven("--file", project / "pom.xml", "package")
        shutil.copytree(project / "target/lib", runner / "lib")
        shutil.copy(project / "target" / JAR, runner)


class Registry(Service):
    @staticmethod
    def fetch() -> Path:
        install("java")
        return cached("apicurio", digest(PROJECT / "pom.xml", *sorted(PROJECT.rglob("*.java"))), build)

    def start(self) -> str:
        runner = self.fetch()
        port, own_port = free_ports(2)
        (self.directory / "ports").write_text(f"{port} {own_port}\n")
        self.spawn(SERVER, ["java", *JVM_OPTIONS, f"-Dquarkus.http.host={HOST}", f"-Dquarkus.http.port={own_port}",
                            "-jar", runner / JAR])
        self.forward()
        self.wait_until_serving(SERVER, lambda: answers(own_port, f"{API}/subjects"))
        return f"http://{HOST}:{port}{API}"

    def cut(self) -> None:
        self.running()
        self.kill(FORWARDER)

    def resume(self) -> None:
        super().resume()
        if not self.state(FORWARDER):
            self.forward()

    def forward(self) -> None:
        port, own_port = (self.directory / "ports").read_text().split()
        self.spawn(FORWARDER, [sys.executable, "-I", HERE / "forwarder.py", HOST, port, own_port])
        self.wait_until_serving(FORWARDER, lambda: accepts(int(port)))
