"""Gets Flink, and builds its peer."""

import functools
import shutil

from benchmarks.harness.avro import avro_classpath
from benchmarks.harness.building import BUILD, SOURCES, compile_java, jvm, maven_jars
from benchmarks.harness.programs import Client

HEAP_MIB = 2048


@functools.cache
def flink_with(java_classes: str) -> Client:
    """Shares the data types and the stopwatch of Java's peer, but not its jars, whose RocksDB differs from Flink's."""
    libraries = f"{java_classes}:{maven_jars('flink')}/*:{avro_classpath()}"
    classpath = compile_java(sorted(SOURCES.glob("flink/*.java")), libraries, "flink")
    # The peer is killed when its workload is over, and leaves its temporary files behind.
    scratch = BUILD / "flink-scratch"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    options = (f"-Djava.io.tmpdir={scratch}", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error")
    return Client("flink", (*jvm(HEAP_MIB), *options, "-cp", classpath, "FlinkPeer"), f"{HEAP_MIB} MiB heap",
                  resident=True, has_changelogs=False)
