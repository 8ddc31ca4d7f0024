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


# What may come and go with a client's share of the partitions, its connections and its allocator's mood.
SLACK = Usage(memory_kib=4096, threads=1, descriptors=8)
FEWEST_SAMPLES = 20


def measure(pid: int) -> Usage | None:
    """None if the process has ended. Memory is the anonymous part of the resident set, which leaves out code."""
    try:
        status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        return Usage(int(status["RssAnon"].split()[0]), int(status["Threads"]), len(os.listdir(f"/proc/{pid}/fd")))
    except (OSError, KeyError):
        return None


def medians(samples: Sequence[Usage]) -> Usage:
    return Usage._make(median_low(column) for column in zip(*samples))


def early_and_late(samples: Sequence[Usage]) -> tuple[Usage, Usage]:
    """The medians of the second and the last quarter. The first is for warming up."""
    quarter = max(len(samples) // 4, 1)
    early, late = samples[quarter:2 * quarter] or samples, samples[-quarter:]
    return medians(early), medians(late)


def check_flat(client: str, samples: Sequence[Usage]) -> Iterator[Anomaly]:
    if len(samples) < FEWEST_SAMPLES:
        yield Anomaly(Kind.GROWTH, f"{client} has only {len(samples)} samples, too few to judge")
        return
    for name, early, late, slack in zip(Usage._fields, *early_and_late(samples), SLACK):
        if late > early + slack:
            yield Anomaly(Kind.GROWTH, f"{name} of {client} went from {early} to {late}")
