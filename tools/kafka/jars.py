"""Kafka's own jars, which Maven resolves once for each version."""

import hashlib
from pathlib import Path

from common import ToolError, cached, digest, install, run, say

HERE = Path(__file__).resolve().parent
POM = HERE / "pom.xml"
COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
# Releases before 4.0 bring these. Without them, every release logs through Log4j 2.
RIVAL_LOGGERS = "slf4j-log4j12,slf4j-reload4j"


def classpath(version: str) -> str:
    """The class path of the broker, its tools and Kafka Streams. The `*` in it is for Java to expand."""
    install("java")
    jars = cached("kafka", f"{version}-{digest(POM)}", lambda folder: download(version, folder))
    return f"{HERE / 'resources'}:{jars}/*"


def classpath_with(source: Path, version: str) -> str:
    """The class path with a Java program on it, which is one file or a whole folder.

    It is compiled again only when a source in its folder changes.
    """
    if not source.exists():
        raise ToolError(f"there is no file {source}")
    folder = source if source.is_dir() else source.parent
    sources = sorted(folder.glob("*.java"))
    libraries = classpath(version)
    inputs = [version.encode(), *(path.read_bytes() for path in sources)]

    def compile_into(classes: Path) -> None:
        run(["javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-encoding", "UTF-8", "-cp", libraries,
             "-sourcepath", folder, "-d", classes, *(sources if source.is_dir() else [source])], timeout=600)

    classes = cached("java", f"{source.stem}-{hashlib.sha256(b' '.join(inputs)).hexdigest()[:16]}", compile_into)
    return f"{classes}:{libraries}"


def download(version: str, jars: Path) -> None:
    say(f"Downloading Kafka {version} with Maven")
    try:
        run(["mvn", "--batch-mode", "--quiet", "--file", POM, f"-Dkafka.version={version}", COPY_DEPENDENCIES,
             "-DincludeScope=runtime", f"-DexcludeArtifactIds={RIVAL_LOGGERS}", f"-DoutputDirectory={jars}"],
            timeout=1800)
    except ToolError as error:
        raise ToolError(f"cannot download Kafka {version}: {error}") from error
