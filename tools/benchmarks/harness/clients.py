"""Who is measured, and how each one's program is built."""

import functools
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common import ROOT, ToolError, cache_directory, install, locked, run, say

SOURCES = ROOT / "tools/benchmarks"
BUILD = ROOT / "build/bench"


@dataclass(frozen=True)
class Client:
    name: str
    command: tuple[str, ...]
    origin: str
    resident: bool = False

    def describe(self) -> str:
        return f"{self.name} {run([*self.command, 'version']).strip()} ({self.origin})"


@functools.cache
def conda_forge(package: str) -> Path | None:
    """The prefix of the package's newest release, or of the one from an earlier run if that cannot be had."""
    if not shutil.which("micromamba"):
        say(f"micromamba is not on PATH, so {package} is the system's, which may be old or slow.")
        return None
    cache = cache_directory("conda-forge")
    prefix = cache / package
    say(f"Getting the newest {package} from conda-forge")
    with locked(cache):
        try:
            run(["micromamba", "update" if prefix.exists() else "create", "--yes", "--quiet", "--prefix", prefix,
                 "--override-channels", "--channel", "conda-forge", package], timeout=900)
        except ToolError as error:
            say(f"{error}\nGoing on without the newest {package}.")
    return prefix if any(prefix.glob(f"conda-meta/{package}-*.json")) else None


def release_rocksdb_options() -> list[str]:
    """Offers CMake conda-forge's RocksDB, but none of the libraries that come with it."""
    prefix = conda_forge("rocksdb")
    if not prefix:
        return []
    folder = BUILD / "rocksdb"
    (folder / "lib/pkgconfig").mkdir(parents=True, exist_ok=True)
    shutil.copy(prefix / "lib/pkgconfig/rocksdb.pc", folder / "lib/pkgconfig")
    # It needs a newer C++ library than the linker sees, and finds that beside itself when it is loaded.
    return [f"-DCMAKE_PREFIX_PATH={folder}", "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined"]


def build_program(target: str, release_rocksdb: bool = True) -> str:
    build = BUILD if release_rocksdb else BUILD.with_name("bench-system-rocksdb")
    run(["cmake", "--preset", "release", "-S", ROOT, "-B", build, "-DWEIR_BENCHMARKS=ON", "-DWEIR_TESTS=OFF",
         "-DWEIR_PROGRAMS=OFF", f"-DWEIR_RDKAFKA_PREFIX={conda_forge('librdkafka') or ''}",
         *(release_rocksdb_options() if release_rocksdb else [])])
    if subprocess.run(["cmake", "--build", str(build), "--target", target], stdout=sys.stderr).returncode != 0:
        raise ToolError(f"cannot build {target}")
    return str(build / "bin" / target)


@functools.cache
def weir() -> Client:
    return Client("weir", (build_program("bench_weir"),), "this checkout")


@functools.cache
def weir_read_uncommitted() -> Client:
    return Client("weir-read-uncommitted", ("env", "READ_UNCOMMITTED=1", *weir().command), "this checkout")


@functools.cache
def weir_streams() -> Client:
    origin = "conda-forge's release build" if conda_forge("rocksdb") else "the system's"
    return Client("weir", (build_program("bench_weir_streams"),), origin)


@functools.cache
def weir_streams_on_system_rocksdb() -> Client:
    return Client("weir-system-rocksdb", (build_program("bench_weir_streams", release_rocksdb=False),), "the system's")


@functools.cache
def weir_json() -> Client:
    return Client("weir", (build_program("bench_weir_json"),), "this checkout")


@functools.cache
def floor() -> Client:
    return Client("floor", (build_program("bench_floor"),), "this checkout")


@functools.cache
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
def java() -> Client:
    install("java")
    classes = BUILD / "java"
    jars = run([ROOT / "tools/broker", "classpath"]).strip()
    run(["javac", "-proc:none", "-cp", jars, "-d", classes, *sorted(SOURCES.glob("java/*.java"))])
    options = ("-Xms256m", "-Xmx256m", "-XX:+UseSerialGC", f"-Dlog4j2.configurationFile={SOURCES}/java/log4j2.xml")
    return Client("java", ("java", *options, "-cp", f"{classes}:{jars}", "Peer"), "warmed up", resident=True)


BY_ACTION: dict[str, dict[str, Callable[[], Client]]] = {
    "consume": {"weir": weir, "librdkafka": librdkafka, "franz-go": franz_go, "java": java, "floor": floor,
                "weir-read-uncommitted": weir_read_uncommitted},
    "produce": {"weir": weir, "librdkafka": librdkafka, "franz-go": franz_go, "java": java},
    "streams": {"weir": weir_streams, "weir-system-rocksdb": weir_streams_on_system_rocksdb, "java": java},
    "restore": {"weir": weir_streams, "weir-system-rocksdb": weir_streams_on_system_rocksdb, "java": java},
    "json_read": {"weir": weir_json, "java": java},
    "json_write": {"weir": weir_json, "java": java},
    "latency": {"weir": weir, "librdkafka": librdkafka},
    "idle": {"weir": weir},
    "idle_streams": {"weir": weir_streams},
    "assign": {"weir": weir_streams},
}
