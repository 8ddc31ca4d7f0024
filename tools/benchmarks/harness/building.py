"""Gets the peers' packages, and builds the programs."""

import functools
import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

from common import ROOT, ToolError, cache_directory, install, locked, run, say
from kafka.jars import COPY_DEPENDENCIES

SOURCES = ROOT / "tools/benchmarks"
BUILD = ROOT / "build/bench"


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


@functools.cache
def configure() -> None:
    run(["cmake", "--preset", "release", "-S", ROOT, "-B", BUILD, "-DWEIR_BENCHMARKS=ON", "-DWEIR_TESTS=OFF",
         "-DWEIR_PROGRAMS=OFF", f"-DWEIR_RDKAFKA_PREFIX={conda_forge('librdkafka') or ''}"])


@functools.cache
def build_program(target: str) -> str:
    configure()
    if subprocess.run(["cmake", "--build", str(BUILD), "--target", target], stdout=sys.stderr).returncode != 0:
        raise ToolError(f"cannot build {target}")
    return str(BUILD / "bin" / target)


def jdk_tool(name: str) -> str:
    """`java` or `javac`, of the newest JDK."""
    if prefix := conda_forge("openjdk"):
        return str(prefix / "bin" / name)
    install("java")
    return name


def maven_jars(name: str) -> Path:
    """The folder of the jars that NAME/pom.xml names."""
    install("java")
    pom = SOURCES / name / "pom.xml"
    cache = cache_directory(name)
    folder = cache / hashlib.sha256(pom.read_bytes()).hexdigest()[:8]
    with locked(cache):
        if not folder.exists():
            say(f"Downloading {name.title()} with Maven into {folder}")
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            run(["mvn", "--batch-mode", "--quiet", "--file", pom, COPY_DEPENDENCIES, "-DincludeScope=runtime",
                 f"-DoutputDirectory={partial}"], timeout=1800)
            partial.rename(folder)
    return folder


def compile_java(sources: list[Path], classpath: str, name: str) -> str:
    """Compiles into a folder of this name, and returns the class path with that on it."""
    classes = BUILD / name
    run([jdk_tool("javac"), "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", classpath, "-d", classes, *sources])
    return f"{classes}:{classpath}"


def jvm(heap_mib: int) -> tuple[str, ...]:
    """The start of a peer's command line. On one core, the serial collector takes the least CPU time."""
    return (jdk_tool("java"), f"-Xms{heap_mib}m", f"-Xmx{heap_mib}m", "-XX:+UseSerialGC",
            "-XX:+UseTransparentHugePages", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UseCompactObjectHeaders",
            # Peer.Stopwatch subtracts the time of the compilers' threads, so none of them may end.
            "-XX:-UseDynamicNumberOfCompilerThreads",
            # Standard output is for results.
            "-Xlog:disable", "-Xlog:all=error:stderr", f"-Dlog4j2.configurationFile={SOURCES}/java/log4j2.xml",
            "--enable-native-access=ALL-UNNAMED", "-Dsun.misc.unsafe.memory.access=allow")
