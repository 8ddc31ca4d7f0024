"""Who is measured."""

import functools
import shutil
from collections.abc import Callable

from benchmarks.harness.avro import avro_classpath, generate_classes
from benchmarks.harness.building import BUILD, SOURCES, build_program, compile_java, conda_forge, jvm
from benchmarks.harness.flink import flink_with
from benchmarks.harness.programs import Client
from common import ROOT, ToolError, run


def of_checkout(name: str, target: str, *environment: str) -> Callable[[], Client]:
    return lambda: Client(name, ("env", *environment, build_program(target)), "this checkout")


def librdkafka() -> Client:
    origin = "conda-forge" if conda_forge("librdkafka") else "the system's"
    return Client("librdkafka", (build_program("bench_librdkafka"),), origin)


@functools.cache
def franz_go() -> Client:
    prefix = None if shutil.which("go") else conda_forge("go")
    if not prefix and not shutil.which("go"):
        raise ToolError("franz-go needs Go: put `go` or `micromamba` on PATH")
    go = str(prefix / "bin/go") if prefix else "go"
    program = BUILD / "bench_franz"
    run(["env", "CGO_ENABLED=0", go, "build", "-C", SOURCES / "franz", "-o", program, "."], timeout=900)
    return Client("franz-go", (str(program),), run([go, "env", "GOVERSION"]).strip())


@functools.cache
def java_classpath() -> str:
    jars = run([ROOT / "tools/broker", "classpath"]).strip()
    return compile_java([*sorted(SOURCES.glob("java/*.java")), *generate_classes()], f"{jars}:{avro_classpath()}",
                        "java")


def java(heap_mib: int) -> Callable[[], Client]:
    return lambda: Client("java", (*jvm(heap_mib), "-cp", java_classpath(), "Peer"), f"{heap_mib} MiB heap",
                          resident=True)


def flink() -> Client:
    return flink_with(java_classpath().partition(":")[0])


WEIR = of_checkout("weir", "bench_weir")
WEIR_STREAMS = of_checkout("weir", "bench_weir_streams")
FLOOR = of_checkout("floor", "bench_floor")
# The clients keep next to nothing alive, and a small heap stays in the processor's caches.
JAVA = java(256)
JAVA_STREAMS = java(2048)

CLIENTS: dict[str, Callable[[], Client]] = {
    "weir": WEIR, "librdkafka": librdkafka, "franz-go": franz_go, "java": JAVA}
STREAMS = {"weir": WEIR_STREAMS, "java": JAVA_STREAMS}
SERDES = {"weir": of_checkout("weir", "bench_weir_serdes"), "java": JAVA}

BY_ACTION: dict[str, dict[str, Callable[[], Client]]] = {
    "consume": {**CLIENTS, "floor": FLOOR,
                "weir-read-uncommitted": of_checkout("weir-read-uncommitted", "bench_weir", "READ_UNCOMMITTED=1")},
    "produce": {**CLIENTS, "floor": FLOOR,
                "weir-single-sends": of_checkout("weir-single-sends", "bench_weir", "SINGLE_SENDS=1")},
    "latency": CLIENTS,
    "streams": {**STREAMS, "flink": flink},
    "nexmark": {"weir": of_checkout("weir", "bench_nexmark_weir"), "java": JAVA_STREAMS, "flink": flink},
    "restore": STREAMS,
    "start": STREAMS,
    "failover": STREAMS,
    "json_read": SERDES,
    "json_write": SERDES,
    "avro_read": SERDES,
    "avro_write": SERDES,
    "idle": {"weir": WEIR},
    "idle_streams": {"weir": WEIR_STREAMS},
    "assign": {"weir": WEIR_STREAMS},
}
