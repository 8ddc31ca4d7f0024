"""Stands in for a machine whose page cache is too small for the state."""

import contextlib
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PERIOD_SECONDS = 0.1


def evict(directory: Path) -> None:
    """Drops the folder's files from the page cache. Only pages that are on the disk can go."""
    for folder, _, names in os.walk(directory):
        for name in names:
            # The client deletes files as it runs.
            with contextlib.suppress(FileNotFoundError), Path(folder, name).open("rb") as file:
                os.fdatasync(file)
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextlib.contextmanager
def kept_cold(directory: Path, core: int) -> Iterator[None]:
    ended = threading.Event()

    def keep_evicting() -> None:
        os.sched_setaffinity(0, {core})
        while not ended.wait(PERIOD_SECONDS):
            evict(directory)

    evict(directory)
    with ThreadPoolExecutor(1) as pool:
        evicting = pool.submit(keep_evicting)
        try:
            yield
        finally:
            ended.set()
        evicting.result()
