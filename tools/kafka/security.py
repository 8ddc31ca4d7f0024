"""The listeners, throw-away certificates and users of a secure cluster, and client files for them."""

import shutil
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from common import install, run
from kafka.logins import Login

DIRECTORY = "security"
PASSWORD = "store-secret"
# alice may do anything. guest may use only the topics and groups whose names start with GUEST_PREFIX.
USERS = {"alice": "alice-secret", "guest": "guest-secret"}
GUEST_PREFIX = "guest-"
SESSION_LIFETIME_MS = 5000
NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes")

MODULES = {
    "PLAIN": "org.apache.kafka.common.security.plain.PlainLoginModule",
    "SCRAM-SHA-256": "org.apache.kafka.common.security.scram.ScramLoginModule",
    "SCRAM-SHA-512": "org.apache.kafka.common.security.scram.ScramLoginModule",
    "OAUTHBEARER": "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule",
}

Settings = dict[str, str | int]


@dataclass(frozen=True)
class Listener:
    name: str
    certificate: str | None = None
    mechanisms: tuple[str, ...] = ()
    wants_client_certificate: bool = False
    login: Login | None = None

    @property
    def protocol(self) -> str:
        transport = "SSL" if self.certificate else "PLAINTEXT"
        return f"SASL_{transport}" if self.mechanisms or self.login else transport


LISTENERS = (
    Listener("SSL", "broker"),
    Listener("MTLS", "broker", wants_client_certificate=True),
    Listener("SASL_PLAINTEXT", mechanisms=tuple(MODULES)),
    Listener("SASL_SSL", "broker", tuple(MODULES)),
    # The rest are there to be refused.
    Listener("SCRAM_ONLY", mechanisms=("SCRAM-SHA-512",)),
    Listener("EXPIRED", "expired"),
    Listener("WRONG_HOST", "wrong-host"),
)


def listeners(logins: Sequence[Login]) -> tuple[Listener, ...]:
    return (*LISTENERS, *(Listener(login.listener + suffix, certificate, login=login)
                          for login in logins for suffix, certificate in (("", None), ("_SSL", "broker"))))


def create_certificates(directory: Path) -> None:
    install("openssl")
    directory.mkdir(mode=0o700)
    run(["openssl", "req", "-x509", *NEW_KEY, "-days", "365", "-subj", "/CN=Weir test CA",
         "-keyout", directory / "ca.key", "-out", directory / "ca.pem"])
    local = "DNS:localhost,IP:127.0.0.1"
    for serial, (name, hosts, days) in enumerate((("broker", local, 365), ("expired", local, 0),
                                                  ("wrong-host", "DNS:kafka.invalid", 365),
                                                  ("alice", "DNS:alice.invalid", 365)), start=1):
        request, extensions = directory / f"{name}.csr", directory / f"{name}.ext"
        extensions.write_text(f"subjectAltName={hosts}\nauthorityKeyIdentifier=keyid\n")
        run(["openssl", "req", "-new", *NEW_KEY, "-subj", f"/CN={name}", "-keyout", directory / f"{name}.key",
             "-out", request])
        run(["openssl", "x509", "-req", "-in", request, "-extfile", extensions, "-days", str(days),
             "-set_serial", str(serial), "-CA", directory / "ca.pem", "-CAkey", directory / "ca.key",
             "-out", directory / f"{name}.pem"])
        request.unlink()
        extensions.unlink()
    run(["openssl", "pkcs12", "-export", "-inkey", directory / "alice.key", "-in", directory / "alice.pem",
         "-passout", f"pass:{PASSWORD}", "-out", directory / "alice.p12"])


def issue_certificate(directory: Path, stem: Path, lifetime_seconds: int) -> None:
    """Writes STEM.key and STEM.pem for alice. Of OpenSSL 3.0's commands, only `ca` can count in less than days."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "index").touch()
        (scratch / "ca.cnf").write_text(f"[authority]\ndatabase={scratch}/index\nnew_certs_dir={scratch}\n"
                                        "rand_serial=yes\ndefault_md=sha256\npolicy=names\n"
                                        "[names]\ncommonName=supplied\n[client]\nextendedKeyUsage=clientAuth\n")
        run(["openssl", "req", "-new", *NEW_KEY, "-subj", "/CN=alice", "-keyout", scratch / "key",
             "-out", scratch / "request"])
        end = time.strftime("%Y%m%d%H%M%SZ", time.gmtime(time.time() + lifetime_seconds))
        run(["openssl", "ca", "-batch", "-notext", "-config", scratch / "ca.cnf", "-name", "authority",
             "-extensions", "client", "-cert", directory / "ca.pem", "-keyfile", directory / "ca.key",
             "-enddate", end, "-in", scratch / "request", "-out", scratch / "pem"])
        for suffix in ("key", "pem"):
            Path(shutil.copy(scratch / suffix, f"{stem}.{suffix}.partial")).replace(f"{stem}.{suffix}")


def jaas(mechanism: str, options: dict[str, str]) -> str:
    return " ".join([MODULES[mechanism], "required", *(f'{key}="{value}"' for key, value in options.items())]) + ";"


def broker_settings(directory: Path, logins: Sequence[Login]) -> Settings:
    """Certificates are written inline, so that a container needs no further file."""
    def inline(name: str) -> str:
        return (directory / name).read_text().replace("\n", "\\n")

    options = {"PLAIN": {f"user_{user}": password for user, password in USERS.items()},
               "OAUTHBEARER": {"unsecuredLoginStringClaim_sub": "broker"}}
    users = dict.fromkeys(["ANONYMOUS", "alice", "CN=alice", *(user for each in logins for user in each.users)])
    settings: Settings = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": ";".join(f"User:{user}" for user in users),
        "connections.max.reauth.ms": SESSION_LIFETIME_MS,
    }
    for listener in listeners(logins):
        own: Settings = {}
        if listener.certificate:
            own |= {"ssl.keystore.type": "PEM", "ssl.keystore.key": inline(f"{listener.certificate}.key"),
                    "ssl.keystore.certificate.chain": inline(f"{listener.certificate}.pem")}
        if listener.wants_client_certificate:
            own |= {"ssl.client.auth": "required", "ssl.truststore.type": "PEM",
                    "ssl.truststore.certificates": inline("ca.pem")}
        if listener.mechanisms:
            own["sasl.enabled.mechanisms"] = ",".join(listener.mechanisms)
        for mechanism in listener.mechanisms:
            own[f"{mechanism.lower()}.sasl.jaas.config"] = jaas(mechanism, options.get(mechanism, {}))
        if listener.login:
            own |= {"sasl.enabled.mechanisms": listener.login.mechanism, **listener.login.listener_settings}
        settings |= {f"listener.name.{listener.name.lower()}.{key}": value for key, value in own.items()}
    return settings


def login(mechanism: str, user: str) -> Settings:
    if mechanism == "OAUTHBEARER":
        options = {"unsecuredLoginStringClaim_sub": user}
    else:
        options = {"username": user, "password": USERS[user]}
    return {"sasl.mechanism": mechanism, "sasl.jaas.config": jaas(mechanism, options)}


def client_files(directory: Path, bootstrap: dict[str, str], logins: Sequence[Login]) -> dict[str, Settings]:
    """By file name, in Java's keys. `bootstrap` has each listener's servers."""
    files: dict[str, Settings] = {}
    for listener in listeners(logins):
        name = listener.name.lower().replace("_", "-")
        settings: Settings = {"bootstrap.servers": bootstrap[listener.name], "security.protocol": listener.protocol}
        if listener.certificate:
            settings |= {"ssl.truststore.type": "PEM", "ssl.truststore.location": str(directory / "ca.pem")}
        if listener.wants_client_certificate:
            settings |= {"ssl.keystore.type": "PKCS12", "ssl.keystore.location": str(directory / "alice.p12"),
                         "ssl.keystore.password": PASSWORD}
        if listener.login:
            settings["sasl.mechanism"] = listener.login.mechanism
            files |= {f"{name}-{client}": {**settings, **own} for client, own in listener.login.clients.items()}
        elif len(listener.mechanisms) > 1:
            files |= {f"{name}-{each.lower()}": settings | login(each, "alice") for each in listener.mechanisms}
        else:
            files[name] = settings | (login(listener.mechanisms[0], "alice") if listener.mechanisms else {})
    files["guest"] = files["sasl-ssl-plain"] | login("PLAIN", "guest")
    return {f"{name}.properties": settings for name, settings in files.items()}
