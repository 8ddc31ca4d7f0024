"""What happened in a run: what the workers wrote in their journals, and what Java read back afterwards.

A worker's process is named CLIENT.N, counting its starts. Its journal has these lines:

    acked NUMBER PARTITION OFFSET       the event PROCESS:NUMBER was delivered; the offset may be -1
    refused NUMBER                      it was reported as not persisted
    assigned|revoked TOPIC PARTITION
    read TOPIC PARTITION OFFSET VALUE
    committed|aborted TRANSACTION       a copy's value is EVENT@TRANSACTION
    processed                           a streams instance has done some records
    fed                                 a round of the operators' input was delivered
    heap KIB                            what it has allocated and not freed, every second
    error CODE                          a call failed in a way that faults excuse
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

READ_BACK = "read-back.txt"
JOURNAL_SUFFIX = ".journal"
# Stands for a null key or value.
NULL = "-"

TopicPartition = tuple[str, int]


class Record(NamedTuple):
    offset: int
    key: str
    value: str
    time: int


@dataclass
class History:
    # Each process's lines.
    journals: dict[str, list[str]] = field(default_factory=dict)
    # The committed records, in offset order.
    logs: dict[TopicPartition, list[Record]] = field(default_factory=lambda: defaultdict(list))
    # Each group's commits, in the order in which they took effect.
    commits: dict[tuple[str, TopicPartition], list[int]] = field(default_factory=lambda: defaultdict(list))

    @staticmethod
    def load(directory: Path) -> "History":
        history = History()
        for path in sorted(directory.glob(f"*{JOURNAL_SUFFIX}")):
            history.add_journal(path.stem, path.read_text())
        history.add_read_back((directory / READ_BACK).read_text())
        return history

    def add_journal(self, process: str, text: str) -> None:
        # A kill may have torn the last line.
        self.journals[process] = text.split("\n")[:-1]

    def add_read_back(self, text: str) -> None:
        for line in text.splitlines():
            match line.split(" "):
                case ["record", topic, partition, offset, key, value, time]:
                    self.logs[topic, int(partition)].append(Record(int(offset), key, value, int(time)))
                case ["commit", group, topic, partition, offset]:
                    self.commits[group, (topic, int(partition))].append(int(offset))
                case _:
                    raise ValueError(f"the read-back has the line '{line}'")

    def entries(self, kind: str) -> Iterator[tuple[str, list[str]]]:
        """Each process with the words that follow `kind`, for all such lines."""
        for process, lines in self.journals.items():
            yield from ((process, line.split(" ")[1:]) for line in lines if line.startswith(f"{kind} "))

    def records(self, topic: str) -> Iterator[tuple[int, Record]]:
        for (name, partition), log in sorted(self.logs.items()):
            if name == topic:
                yield from ((partition, record) for record in log)
