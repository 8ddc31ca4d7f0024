"""Gets Avro for Java, and has its compiler generate the peers' classes."""

import shutil
from pathlib import Path

from benchmarks.harness.building import BUILD, SOURCES, jdk_tool, maven_jars
from common import run


def avro_classpath() -> str:
    """It goes last, so that a peer keeps its own Jackson and logger."""
    return f"{maven_jars('avro')}/*"


def generate_classes() -> list[Path]:
    folder = BUILD / "avro-sources"
    shutil.rmtree(folder, ignore_errors=True)
    run([jdk_tool("java"), "-XX:TieredStopAtLevel=1", "-cp", avro_classpath(), SOURCES / "avro/Generate.java",
         SOURCES / "avro/order.avsc", folder])
    return sorted(folder.rglob("*.java"))
