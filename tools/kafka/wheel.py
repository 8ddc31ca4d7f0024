"""Python packages that the tests need, which pip installs once for each version."""

import sys
from pathlib import Path

from common import ToolError, cached, install, run, say

# Its wheel bundles a librdkafka that is newer than Debian's and speaks KIP-848.
CONFLUENT_KAFKA = ("confluent-kafka", "2.16.2")


def pythonpath(package: str, version: str) -> Path:
    """The folder from which this Python can import the package."""
    name = f"{package}-{version}-{sys.implementation.cache_tag}"
    return cached("python", name, lambda folder: download(package, version, folder))


def download(package: str, version: str, folder: Path) -> None:
    install("pip")
    say(f"Downloading {package} {version} with pip")
    try:
        run([sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:",
             "--target", folder, f"{package}=={version}"], timeout=1800)
    except ToolError as error:
        raise ToolError(f"cannot download {package} {version}: {error}") from error
