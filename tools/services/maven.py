"""Maven, kept to its default repository."""

from pathlib import Path

from common import run

SETTINGS = Path(__file__).resolve().with_name("maven-settings.xml")


def maven(*arguments: str | Path) -> None:
    run(["mvn", "--batch-mode", "--quiet", "--global-settings", SETTINGS, *arguments], timeout=1800,
        environment={"JDK_JAVA_OPTIONS": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1"})
