"""MIT's Kerberos KDC, with a realm of its own. It reads and writes none of the system's Kerberos files."""

import os
from pathlib import Path

from common import install, run
from kafka.config import HOST, free_ports
from kafka.logins import Login
from services.service import SERVER, Service, accepts

REALM = "WEIR.TEST"
BROKER = "kafka/localhost"
# How long each user's tickets last.
USERS = {"alice": "10h", "brief": "20s"}
# A ticket is accepted this long after its end. Less would refuse the fresh messages of a busy machine.
CLOCK_SKEW_SECONDS = 5


def client_profile(directory: Path, port: int) -> str:
    return f"""\
[libdefaults]
  default_realm = {REALM}
  default_ccache_name = FILE:{directory}/ccache
  default_keytab_name = FILE:{directory}/absent.keytab
  default_client_keytab_name = FILE:{directory}/absent.keytab
  clockskew = {CLOCK_SKEW_SECONDS}
  udp_preference_limit = 1
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_uri_lookup = false
  dns_canonicalize_hostname = false
  rdns = false
  qualify_shortname = ""

[realms]
  {REALM} = {{
    kdc = {HOST}:{port}
  }}

[domain_realm]
  localhost = {REALM}
"""


def server_profile(directory: Path, port: int) -> str:
    return f"""\
[kdcdefaults]
  kdc_listen = {HOST}:{port}
  kdc_tcp_listen = {HOST}:{port}

[realms]
  {REALM} = {{
    database_name = {directory}/principals
    key_stash_file = {directory}/stash
    acl_file = {directory}/absent.acl
    max_life = 10h
    max_renewable_life = 0
  }}

[logging]
  default = STDERR
"""


def keytab(directory: Path, principal: str) -> Path:
    return directory / f"{principal.partition('/')[0]}.keytab"


def login(directory: Path) -> Login:
    def module(principal: str, options: str = "") -> str:
        return (f"com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true {options}"
                f'keyTab="{keytab(directory, principal)}" principal="{principal}@{REALM}";')

    service = {"sasl.kerberos.service.name": "kafka"}
    return Login(
        listener="KERBEROS",
        mechanism="GSSAPI",
        listener_settings=service | {"gssapi.sasl.jaas.config": module(BROKER, "isInitiator=false ")},
        java_options=[f"-Djava.security.krb5.conf={directory / 'krb5.conf'}"],
        users=list(USERS),
        clients={user: service | {"sasl.jaas.config": module(user)} for user in USERS})


class Kdc(Service):
    @staticmethod
    def fetch() -> None:
        install("kdc")

    def start(self) -> str:
        self.fetch()
        port, = free_ports(1)
        client, server = self.directory / "krb5.conf", self.directory / "kdc.conf"
        client.write_text(client_profile(self.directory, port))
        server.write_text(server_profile(self.directory, port))
        environment = {"KRB5_CONFIG": str(client), "KRB5_KDC_PROFILE": str(server),
                       "PATH": f"{os.environ.get('PATH', os.defpath)}:/usr/sbin"}

        def administer(*words: str | Path) -> None:
            run(["kadmin.local", "-p", "admin", *words], timeout=60, environment=environment)

        run(["kdb5_util", "create", "-s", "-P", "master-secret"], timeout=60, environment=environment)
        for principal, life in {BROKER: "10h", **USERS}.items():
            administer("add_principal", "-randkey", "-maxlife", life, "+requires_preauth", principal)
            administer("ktadd", "-k", keytab(self.directory, principal), principal)
        self.spawn(SERVER, ["krb5kdc", "-n"], environment)
        self.wait_until_serving(SERVER, lambda: accepts(port))
        login(self.directory).save(self.directory)
        return f"{HOST}:{port}"
