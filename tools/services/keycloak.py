"""Keycloak, an OpenID Connect provider. Its build and its filled database are cached, since both are slow to make."""

import json
import shutil
from pathlib import Path

from common import cached, digest, install, run, say
from kafka.config import HOST, free_ports
from kafka.logins import Login
from services import realm
from services.maven import maven
from services.service import JVM_OPTIONS, SERVER, Service, answers

VERSION = "26.5.6"
COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"
OAUTHBEARER = "org.apache.kafka.common.security.oauthbearer.OAuthBearer"


def command(program: Path, home: Path) -> list[str | Path]:
    """What bin/kc.sh runs. That script would stay between us and the server's process, and allows only one home."""
    return ["java", *JVM_OPTIONS, f"-Dkc.home.dir={home}", f"-Djboss.server.config.dir={program / 'conf'}",
            "-Duser.language=en", "-Duser.country=US",
            "-Djava.util.logging.manager=org.jboss.logmanager.LogManager",
            "-Djava.util.concurrent.ForkJoinPool.common.threadFactory="
            "io.quarkus.bootstrap.forkjoin.QuarkusForkJoinWorkerThreadFactory",
            *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("util", "util.concurrent", "security")),
            "-cp", program / "lib/quarkus-run.jar", "io.quarkus.bootstrap.runner.QuarkusEntryPoint"]


def build(program: Path) -> None:
    say(f"Downloading and building Keycloak {VERSION}")
    maven(COPY, f"-Dartifact=org.keycloak:keycloak-quarkus-dist:{VERSION}:tar.gz", f"-DoutputDirectory={program}")
    archive = program / f"keycloak-quarkus-dist-{VERSION}.tar.gz"
    run(["tar", "--extract", "--no-same-owner", "--strip-components=1", "--file", archive, "--directory", program])
    archive.unlink()
    run([program / "bin/kc.sh", "build", "--db=dev-file", "--features=jwt-authorization-grant"], timeout=900,
        environment={"JAVA_OPTS": " ".join(JVM_OPTIONS)})


def create_home(program: Path, home: Path) -> None:
    say("Creating Keycloak's database")
    home.mkdir(mode=0o700)
    for name in ("conf", "lib", "providers", "themes"):
        (home / name).symlink_to(program / name)
    realm.create_keys(home)
    (home / "realm.json").write_text(json.dumps(realm.description(home), indent=2) + "\n")
    run([*command(program, home), "import", "--optimized", "--file", home / "realm.json"], timeout=900)


def login(issuer: str, keys: Path) -> Login:
    token_url, keys_url = (f"{issuer}/protocol/openid-connect/{name}" for name in ("token", "certs"))
    module = f"{OAUTHBEARER}LoginModule required;"
    shared = {"sasl.jaas.config": module, "sasl.login.callback.handler.class": f"{OAUTHBEARER}LoginCallbackHandler",
              "sasl.oauthbearer.token.endpoint.url": token_url}
    clients = {name: shared | {f"sasl.oauthbearer.{key}": value for key, value in settings.items()}
               for name, settings in realm.client_settings(issuer, keys).items()}
    allowed = "-Dorg.apache.kafka.sasl.oauthbearer.allowed"
    return Login(
        listener="OIDC",
        mechanism="OAUTHBEARER",
        listener_settings={
            "oauthbearer.sasl.jaas.config": module,
            "oauthbearer.sasl.server.callback.handler.class": f"{OAUTHBEARER}ValidatorCallbackHandler",
            "sasl.oauthbearer.jwks.endpoint.url": keys_url,
            "sasl.oauthbearer.expected.issuer": issuer,
            "sasl.oauthbearer.expected.audience": realm.AUDIENCE,
            "sasl.oauthbearer.clock.skew.seconds": "0",
            # The client's id. The subject is a random one.
            "sasl.oauthbearer.sub.claim.name": "azp",
        },
        java_options=[f"{allowed}.urls={token_url},{keys_url}",
                      f"{allowed}.files={','.join(str(key) for key in sorted(keys.glob('*.key')))}"],
        users=list(clients),
        clients=clients)


class Keycloak(Service):
    @staticmethod
    def fetch() -> tuple[Path, Path]:
        install("java")
        program = cached("keycloak", VERSION, build)
        name = f"{VERSION}-home-{digest(Path(realm.__file__))}"
        return program, cached("keycloak", name, lambda home: create_home(program, home))

    def start(self) -> str:
        program, home = self.fetch()
        shutil.copytree(home, self.directory, symlinks=True, dirs_exist_ok=True)
        port, = free_ports(1)
        # A local cache needs no cluster port, and without health checks and metrics there is no management port.
        self.spawn(SERVER, [*command(program, self.directory), "start", "--optimized", "--cache=local",
                            "--http-enabled=true", f"--http-host={HOST}", f"--http-port={port}",
                            f"--hostname=http://{HOST}:{port}"])
        path = f"/realms/{realm.NAME}"
        self.wait_until_serving(SERVER, lambda: answers(port, f"{path}/protocol/openid-connect/certs"))
        issuer = f"http://{HOST}:{port}{path}"
        login(issuer, self.directory).save(self.directory)
        return issuer
