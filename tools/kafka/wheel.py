"""Python packages that the tests need, which pip installs once for each version."""

import shutil
import sys
from pathlib import Path

from common import ToolError, cache_directory, install, locked, run, say

# Its wheel bundles a librdkafka that is newer than Debian's and speaks KIP-848.
CONFLUENT_KAFKA = ("confluent-kafka", "2.16.2")


def pythonpath(package: str, version: str) -> Path:
    """The folder from which this Python can import the package."""
    cache = cache_directory("python")
    folder = cache / f"{package}-{version}-{sys.implementation.cache_tag}"
    with locked(cache):
        if not folder.exists():
            download(package, version, folder)
    return folder


def download(package: str, version: str, folder: Path) -> None:
    install("pip")
    say(f"Downloading {package} {version} with pip into {folder}")
    partial = folder.with_name(folder.name + ".partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        run([sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:",
             "--target", partial, f"{package}=={version}"], timeout=1800)
    except ToolError as error:
        raise ToolError(f"cannot download {package} {version}: {error}") from error
    partial.rename(folder)
