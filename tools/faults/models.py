"""The definitions of the operators in worker/operators.cpp, computed in batch over the whole input."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from faults.history import NULL, History
from faults.workloads import LEFTS, RESULTS, RIGHTS, ROWS, TARGETS

# As in worker/. The last records of the input close the windows of those from CLOSING_TIME, and their own stay open.
CLOSING_TIME, FINAL_TIME = 1_000_000_000, 2_000_000_000
GROUPS = 5
FOREIGN_KEY = "foreign-key"


class Item(NamedTuple):
    """A record of a stream."""

    key: str
    value: str
    time: int


def by_key(items: Iterable[Item]) -> dict[str, list[Item]]:
    """Each key's items, in the order of their times."""
    found = defaultdict(list)
    for item in sorted(items, key=attrgetter("time")):
        found[item.key].append(item)
    return found


def regrouped(items: Iterable[Item]) -> list[Item]:
    return [item._replace(key=f"g{int(item.value) % GROUPS}") for item in items]


def total(members: Sequence[Item], start: int, end: int) -> Item:
    return Item(f"{members[0].key}/{start}/{end}", str(sum(int(member.value) for member in members)),
                max(member.time for member in members))


def windows(items: Iterable[Item], size: int, advance: int) -> list[Item]:
    members = defaultdict(list)
    for item in items:
        for start in range(item.time - item.time % advance, max(item.time - size, -1), -advance):
            members[item.key, start].append(item)
    return [total(inside, start, start + size) for (_, start), inside in members.items()]


def sessions(items: Iterable[Item], gap: int) -> list[Item]:
    found: list[list[Item]] = []
    for own in by_key(items).values():
        for index, item in enumerate(own):
            if index == 0 or item.time - own[index - 1].time > gap:
                found.append([])
            found[-1].append(item)
    return [total(session, session[0].time, session[-1].time) for session in found]


def partners(others: Iterable[Item], before: int, after: int) -> Callable[[Item], list[Item]]:
    """Looks up those of an item's key from `before` its time until `after` it."""
    index = by_key(others)

    def of(item: Item) -> list[Item]:
        own = index.get(item.key, [])
        return own[bisect_left(own, item.time - before, key=attrgetter("time")):
                   bisect_right(own, item.time + after, key=attrgetter("time"))]
    return of


def left_join(lefts: Sequence[Item], rights: Sequence[Item], before: int, after: int) -> Iterator[Item]:
    rights_of = partners(rights, before, after)
    for left in lefts:
        yield from ([Item(left.key, f"{left.value}+{right.value}", max(left.time, right.time))
                     for right in rights_of(left)] or [left._replace(value=f"{left.value}+")])


def outer_join(lefts: Sequence[Item], rights: Sequence[Item], before: int, after: int) -> Iterator[Item]:
    yield from left_join(lefts, rights, before, after)
    lefts_of = partners(lefts, after, before)
    yield from (right._replace(value=f"+{right.value}") for right in rights if not lefts_of(right))


def stream(history: History, topic: str, since: int) -> list[Item]:
    return [Item(record.key, record.value, record.time) for _, record in history.records(topic)
            if since <= record.time < FINAL_TIME]


def table(history: History, topic: str) -> dict[str, str]:
    latest = {record.key: record.value for _, record in history.records(topic)}
    return {key: value for key, value in latest.items() if value != NULL}


def expected_streams(history: History, since: int = 0) -> list[Item]:
    """The results that must each come once. A key starts with the name of its operator."""
    lefts, rights = stream(history, LEFTS, since), stream(history, RIGHTS, since)
    results: dict[str, Iterable[Item]] = {
        "tumbling": windows(lefts, size=3000, advance=3000),
        "hopping": windows(regrouped(lefts), size=4000, advance=1500),
        "sessions": sessions(regrouped(lefts), gap=1500),
        "outer-join": outer_join(lefts, rights, before=500, after=1000),
        "left-join": left_join(regrouped(lefts), regrouped(rights), before=500, after=1000),
        "stream-time": windows(regrouped(rights), size=3000, advance=3000),
        "wall-clock": rights,
    }
    return [item._replace(key=f"{name}/{item.key}") for name, items in results.items() for item in items]


def written_streams(history: History, since: int = 0) -> list[Item]:
    return [item for item in stream(history, RESULTS, since) if not item.key.startswith(FOREIGN_KEY)]


def expected_rows(history: History) -> dict[str, str]:
    """The value of a row is the key of its target."""
    targets = table(history, TARGETS)
    return {f"{FOREIGN_KEY}/{key}": f"{target}+{targets[target]}" for key, target in table(history, ROWS).items()
            if target in targets}


def written_rows(history: History) -> dict[str, str]:
    return {key: value for key, value in table(history, RESULTS).items() if key.startswith(FOREIGN_KEY)}
