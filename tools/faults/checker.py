"""Finds the anomalies in a history. It trusts the brokers and the Java client, and nothing that Weir says."""

import enum
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from faults import models
from faults.history import History, TopicPartition
from faults.workloads import AT_LEAST_ONCE, CONSUMER_GROUPS, COPIES, EVENTS, EXACTLY_ONCE, tallies_topic

# As in worker/tally.cpp.
LANES, BITS = 16, 64


class Kind(enum.Enum):
    LOST = "lost write"
    DUPLICATED = "duplicated write"
    REORDERED = "reordered write"
    PHANTOM = "record that should not exist"
    SKIPPED = "skipped record"
    REWOUND = "record read again without a rebalance"
    UNOWNED = "record read by a member that does not own it"
    ABORTED_READ = "aborted record read"
    COMMIT_MOVED_BACK = "committed offset moved back"
    WRONG_AGGREGATE = "wrong aggregate"
    MISSING_RESULT = "missing result"
    REPEATED_RESULT = "repeated result"
    WRONG_RESULT = "result that the model does not have"
    WRONG_ROW = "wrong row of a join"
    STUCK = "no progress"
    CRASHED = "client failed"
    GROWTH = "resource growth"


class Anomaly(NamedTuple):
    kind: Kind
    detail: str


class Tally(NamedTuple):
    events: int = 0
    mask: int = 0


def check(history: History) -> list[Anomaly]:
    return [*check_events(history), *check_copies(history), *check_commits(history),
            *(anomaly for group in CONSUMER_GROUPS for anomaly in check_group(history, group)),
            *check_exactly_once(history), *check_at_least_once(history),
            *check_results(history), *check_rows(history)]


def repeats(topic: str, events: Iterable[str]) -> Iterator[Anomaly]:
    for event, count in Counter(events).items():
        if count > 1:
            yield Anomaly(Kind.DUPLICATED, f"{event} is in {topic} {count} times")


def disorder(topic: str, sequence: Iterable[tuple[object, int, str]]) -> Iterator[Anomaly]:
    """Takes each event in log order, after the stream that it belongs to and its rank in that."""
    latest: dict[object, tuple[int, str]] = {}
    for stream, rank, event in sequence:
        if stream in latest and rank < latest[stream][0]:
            yield Anomaly(Kind.REORDERED, f"{event} follows {latest[stream][1]} in {topic}")
        latest[stream] = rank, event


def check_events(history: History) -> Iterator[Anomaly]:
    places = {record.value: (partition, record.offset) for partition, record in history.records(EVENTS)}
    yield from repeats(EVENTS, (record.value for _, record in history.records(EVENTS)))
    acked = {}
    for process, (number, partition, offset) in history.entries("acked"):
        event = f"{process}:{number}"
        acked[event] = process, int(number)
        place = places.get(event)
        if place is None or place[0] != int(partition) or int(offset) not in (-1, place[1]):
            yield Anomaly(Kind.LOST, f"{event} was acknowledged at {EVENTS}-{partition} offset {offset}, and is "
                          + (f"in partition {place[0]} at {place[1]}" if place else "nowhere"))
    yield from disorder(EVENTS, (((partition, acked[record.value][0]), acked[record.value][1], record.value)
                                 for partition, record in history.records(EVENTS) if record.value in acked))
    for process, (number,) in history.entries("refused"):
        if f"{process}:{number}" in places:
            yield Anomaly(Kind.PHANTOM, f"{process}:{number} was reported as not persisted, and is in {EVENTS}")


def check_copies(history: History) -> Iterator[Anomaly]:
    places = {record.value: (partition, record.offset) for partition, record in history.records(EVENTS)}
    aborted = {transaction for _, (transaction,) in history.entries("aborted")}
    copies = [record.value.partition("@")[::2] for _, record in history.records(COPIES)]
    for event, transaction in copies:
        if transaction in aborted:
            yield Anomaly(Kind.ABORTED_READ, f"Java read the copy of {event} by the aborted {transaction}")
        if event not in places:
            yield Anomaly(Kind.PHANTOM, f"{event} is in {COPIES} but not in {EVENTS}")
    yield from repeats(COPIES, (event for event, _ in copies))
    yield from disorder(COPIES, ((*places[event], event) for event, _ in copies if event in places))
    for event in sorted(places.keys() - {event for event, _ in copies}):
        yield Anomaly(Kind.SKIPPED, f"{event} was never copied")
    committed = {transaction for _, (transaction,) in history.entries("committed")}
    for transaction in sorted(committed - {transaction for _, transaction in copies}):
        yield Anomaly(Kind.LOST, f"the committed transaction {transaction} is not in {COPIES}")


def check_commits(history: History) -> Iterator[Anomaly]:
    for (group, (topic, partition)), offsets in history.commits.items():
        for earlier, later in pairwise(offsets):
            if later < earlier:
                yield Anomaly(Kind.COMMIT_MOVED_BACK, f"{group} committed {topic}-{partition} at {earlier}, "
                              f"then at {later}")


def check_group(history: History, group: str) -> Iterator[Anomaly]:
    """While a member owns a partition, it must read the records that Java read, one after the other."""
    logs = {partition: log for partition, log in history.logs.items() if partition[0] in (EVENTS, COPIES)}
    indexes = {(partition, record.offset): i for partition, log in logs.items() for i, record in enumerate(log)}
    unread = set(indexes)
    for process in (process for process in history.journals if process.startswith(group)):
        # The index of the last record read, or None before the first.
        owned: dict[TopicPartition, int | None] = {}
        for line in history.journals[process]:
            match line.split(" "):
                case ["assigned", topic, number]:
                    owned[topic, int(number)] = None
                case ["revoked", topic, number]:
                    owned.pop((topic, int(number)), None)
                case ["read", topic, number, offset, value]:
                    partition = topic, int(number)
                    index = indexes.get((partition, int(offset)))
                    if index is None or logs[partition][index].value != value:
                        kind = Kind.ABORTED_READ if index is None and topic == COPIES else Kind.PHANTOM
                        yield Anomaly(kind, f"{process} {line}, which Java did not")
                        continue
                    unread.discard((partition, int(offset)))
                    if partition not in owned:
                        yield Anomaly(Kind.UNOWNED, f"{process} {line}")
                        continue
                    last, owned[partition] = owned[partition], index
                    if last is not None and index != last + 1:
                        yield Anomaly(Kind.SKIPPED if index > last else Kind.REWOUND,
                                      f"{process} {line} after offset {logs[partition][last].offset}")
    for (topic, missed), missed_offset in sorted(unread):
        yield Anomaly(Kind.SKIPPED, f"{group} never read {topic}-{missed} offset {missed_offset}")


def expected_tallies(history: History) -> dict[str, Tally]:
    tallies: dict[str, Tally] = defaultdict(Tally)
    for _, record in history.records(EVENTS):
        process, _, number = record.value.partition(":")
        rank, lane = divmod(int(number), LANES)
        block, bit = divmod(rank, BITS)
        for key in (f"all/{lane}", f"{process}/{block}/{lane}"):
            tallies[key] = Tally(tallies[key].events + 1, tallies[key].mask | 1 << bit)
    return tallies


def updates(history: History, application: str) -> Iterator[tuple[str, list[Tally], Tally]]:
    """Each key that is or should be in an application's output, with its values in order and the right last one."""
    written = defaultdict(list)
    for _, record in history.records(tallies_topic(application)):
        written[record.key].append(Tally(*map(int, record.value.split(":"))))
    expected = expected_tallies(history)
    return ((key, written[key], expected[key]) for key in sorted(written.keys() | expected.keys()))


def check_exactly_once(history: History) -> Iterator[Anomaly]:
    for key, tallies, expected in updates(history, EXACTLY_ONCE):
        for earlier, later in pairwise(tallies):
            if later.events <= earlier.events:
                yield Anomaly(Kind.WRONG_AGGREGATE, f"{EXACTLY_ONCE} counted {key} as {earlier.events}, "
                              f"then as {later.events}")
        if (last := tallies[-1] if tallies else Tally()) != expected:
            yield Anomaly(Kind.WRONG_AGGREGATE, f"{EXACTLY_ONCE} ends with {last} for {key}, not {expected}")


def check_at_least_once(history: History) -> Iterator[Anomaly]:
    """A request that a fault delays can land after the new owner's, so a key's last update may be a stale one."""
    for key, tallies, expected in updates(history, AT_LEAST_ONCE):
        seen = 0
        for tally in tallies:
            seen |= tally.mask
        if missing := expected.mask & ~seen:
            yield Anomaly(Kind.SKIPPED, f"{AT_LEAST_ONCE} never added the bits {missing:#x} to {key}")
        if extra := seen & ~expected.mask:
            yield Anomaly(Kind.WRONG_AGGREGATE, f"{AT_LEAST_ONCE} added the bits {extra:#x} of no event to {key}")


def check_results(history: History, since: int = 0) -> Iterator[Anomaly]:
    """Each final result, pair and unmatched record of the models must come once, with its timestamp."""
    expected = Counter(models.expected_streams(history, since))
    written = Counter(models.written_streams(history, since))
    for item in sorted(expected.keys() | written.keys(), key=lambda item: (item.time, item)):
        result = f"{item.key} = {item.value} at {item.time}"
        if written[item] < expected[item]:
            yield Anomaly(Kind.MISSING_RESULT, f"{result} never came")
        elif not expected[item]:
            yield Anomaly(Kind.WRONG_RESULT, result)
        elif written[item] > expected[item]:
            yield Anomaly(Kind.REPEATED_RESULT, f"{result} came {written[item]} times")


def check_rows(history: History) -> Iterator[Anomaly]:
    expected, written = models.expected_rows(history), models.written_rows(history)
    for key in sorted(expected.keys() | written.keys()):
        if written.get(key) != expected.get(key):
            yield Anomaly(Kind.WRONG_ROW, f"{key} ends as {written.get(key, 'deleted')}, "
                          f"not {expected.get(key, 'deleted')}")
