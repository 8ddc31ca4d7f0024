"""Judges whether a process's memory, threads and file descriptors stay flat."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from faults.checker import Anomaly, Kind


class Usage(NamedTuple):
    memory_kib: int
    threads: int
    descriptors: int
    # Counted apart from the other descriptors: they come and go as logs are cleaned and RocksDB merges its tables.
    table_files: int = 0


class Gauge(NamedTuple):
    name: str
    samples: Sequence[int]
    slack: int


# What may come and go with a client's share of the partitions, its connections and its allocator's mood.
SLACK = Usage(memory_kib=4096, threads=1, descriptors=8, table_files=32)
# Allocated memory leaves out what the allocator keeps, so it shows a smaller leak than resident memory does.
HEAP_SLACK_KIB = 1024
FEWEST_SAMPLES = 20


def measure(pid: int) -> Usage | None:
    """None if the process has ended. Memory is the anonymous part of the resident set, which leaves out code."""
    try:
        status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        files = [os.path.realpath(link) for link in Path(f"/proc/{pid}/fd").iterdir()]
        tables = sum(file.endswith(".sst") or Path(file).parent.suffix == ".log" for file in files)
        return Usage(int(status["RssAnon"].split()[0]), int(status["Threads"]), len(files) - tables, tables)
    except (OSError, KeyError):
        return None


def early_and_late(samples: Sequence[int]) -> tuple[int, int]:
    """The medians of the second and the last quarter. The first is for warming up."""
    quarter = max(len(samples) // 4, 1)
    return median_low(samples[quarter:2 * quarter] or samples), median_low(samples[-quarter:])


def gauges(usage: Sequence[Usage], heap_kib: Sequence[int]) -> Iterator[Gauge]:
    # Another allocator than glibc's, such as a sanitizer's, reads as 0, which must not pass for flat.
    yield Gauge("heap_kib", [kib for kib in heap_kib if kib > 0], HEAP_SLACK_KIB)
    for index, name in enumerate(Usage._fields):
        yield Gauge(name, [sample[index] for sample in usage], SLACK[index])


def check_flat(client: str, gauge: Gauge) -> Iterator[Anomaly]:
    if len(gauge.samples) < FEWEST_SAMPLES:
        yield Anomaly(Kind.GROWTH, f"{gauge.name} of {client} has only {len(gauge.samples)} samples, too few to judge")
        return
    early, late = early_and_late(gauge.samples)
    if late > early + gauge.slack:
        yield Anomaly(Kind.GROWTH, f"{gauge.name} of {client} went from {early} to {late}")
