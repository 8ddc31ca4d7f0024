"""Gets Flink, and builds its peer."""

import functools
import hashlib
import shutil
from pathlib import Path

from benchmarks.harness.building import BUILD, SOURCES, compile_java, jvm
from benchmarks.harness.programs import Client
from common import cache_directory, install, locked, run, say
from kafka.jars import COPY_DEPENDENCIES

POM = SOURCES / "flink/pom.xml"
HEAP_MIB = 2048


def jars() -> Path:
    install("java")
    cache = cache_directory("flink")
    folder = cache / hashlib.sha256(POM.read_bytes()).hexdigest()[:8]
    with locked(cache):
        if not folder.exists():
            say(f"Downloading Flink with Maven into {folder}")
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            run(["mvn", "--batch-mode", "--quiet", "--file", POM, COPY_DEPENDENCIES, "-DincludeScope=runtime",
                 f"-DoutputDirectory={partial}"], timeout=1800)
            partial.rename(folder)
    return folder


@functools.cache
def flink_with(java_classes: str) -> Client:
    """Shares the data types and the stopwatch of Java's peer, but not its jars, whose RocksDB differs from Flink's."""
    classpath = compile_java(sorted(SOURCES.glob("flink/*.java")), f"{java_classes}:{jars()}/*", "flink")
    # The peer is killed when its workload is over, and leaves its temporary files behind.
    scratch = BUILD / "flink-scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    options = (f"-Djava.io.tmpdir={scratch}", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error")
    return Client("flink", (*jvm(HEAP_MIB), *options, "-cp", classpath, "FlinkPeer"), f"{HEAP_MIB} MiB heap",
                  resident=True, has_changelogs=False)
