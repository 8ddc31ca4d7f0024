"""The command line of tools/service."""

import argparse
import os
import signal
import sys
from pathlib import Path

from common import ROOT, ToolError, locked, say
from kafka.process import running_process, watch
from services import python
from services.kdc import Kdc
from services.keycloak import Keycloak
from services.registry import Registry
from services.service import Service

SERVICES: dict[str, type[Service]] = {"registry": Registry, "keycloak": Keycloak, "kdc": Kdc}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/service", description="Runs Apicurio Registry, Keycloak and MIT's Kerberos KDC on loopback.",
        epilog="Each lives in a folder of its name in WEIR_SERVICE_DIR, by default build/services.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    start = commands.add_parser("up", help="start a service unless it runs, and print its address")
    start.add_argument("name", choices=SERVICES)
    start.add_argument("--owner", type=running_process, metavar="PID",
                       help="take the service down when this process has ended, however it ends")
    stop = commands.add_parser("down", help="end a service, or all of them, and delete the data")
    stop.add_argument("name", choices=SERVICES, nargs="?")
    for command, names, description in (
            ("pause", list(SERVICES), "freeze a service, leaving its connections open"),
            ("cut", ["registry"], "close the registry's connections and refuse new ones; it keeps its schemas"),
            ("resume", list(SERVICES), "end a pause or a cut")):
        commands.add_parser(command, help=description).add_argument("name", choices=names)
    commands.add_parser("python", help="print the interpreter that has confluent-kafka, fastavro and AWS's MSK signer")
    commands.add_parser("fetch", help="install, download and build all of these, and start nothing")
    return parser.parse_args()


def up(directory: Path, options: argparse.Namespace) -> None:
    service = SERVICES[options.name](directory / options.name)
    directory.mkdir(parents=True, exist_ok=True)
    if options.owner:
        watch(directory, options.owner, lambda: down(directory, options.name))
    with locked(directory):
        address = service.up()
    say(f"Its files are in {service.directory}")
    print(address)


def down(directory: Path, *names: str) -> None:
    if directory.is_dir():
        with locked(directory):
            for name in names:
                SERVICES[name](directory / name).down()


def fault(directory: Path, command: str, name: str) -> None:
    service = SERVICES[name](directory / name)
    service.running()
    with locked(directory):
        {"pause": service.pause, "resume": service.resume, "cut": Registry(service.directory).cut}[command]()


def main() -> None:
    options = parse_arguments()
    directory = Path(os.environ.get("WEIR_SERVICE_DIR") or ROOT / "build/services").resolve()
    # So that a service which is half up is taken down, as it is on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.command == "up":
            up(directory, options)
        elif options.command == "down":
            down(directory, *([options.name] if options.name else SERVICES))
        elif options.command == "python":
            print(python.interpreter())
        elif options.command == "fetch":
            python.interpreter()
            for service in SERVICES.values():
                service.fetch()
        else:
            fault(directory, options.command, options.name)
    except (ToolError, OSError) as error:
        sys.exit(f"tools/service: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
