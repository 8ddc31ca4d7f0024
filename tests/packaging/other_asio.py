"""A release of Asio that is not Debian's, from conda-forge."""

import asyncio
import shutil
import sys
from pathlib import Path

from common import cache_directory, locked
from kafka import wheel

VERSION = "1.36.0"
# It holds only headers, so it serves on any processor.
PACKAGE = f"linux-64/asio-{VERSION}-hecca717_0.conda"
SHA256 = "b7a0bfa9b721a489c7d5aac4511063a12a07a17712738024f48b6c349bcce214"


def headers() -> Path:
    cache = cache_directory("conda-forge")
    folder = cache / f"asio-{VERSION}"
    with locked(cache):
        if not folder.exists():
            download(folder)
    return folder / "include"


def download(folder: Path) -> None:
    # Debian has no conda client, and pip has this one.
    sys.path.append(str(wheel.pythonpath("py-rattler", "0.28.0")))
    from rattler import Channel
    from rattler.networking import Client
    from rattler.package_streaming import download_and_extract

    partial = folder.with_name(folder.name + ".partial")
    shutil.rmtree(partial, ignore_errors=True)
    url = Channel("conda-forge").base_url + PACKAGE
    asyncio.run(download_and_extract(Client(), url, partial, bytes.fromhex(SHA256)))
    partial.rename(folder)
