"""The topics, groups and clients of a run. worker/ has the programs."""

from dataclasses import dataclass

EVENTS, COPIES = "events", "copies"
AT_LEAST_ONCE, EXACTLY_ONCE = "at-least-once", "exactly-once"
CONSUMER_GROUPS = ("cooperative", "kip848")
COPIER = "copier"
# The application with windows, joins and punctuators, its two streams and two tables, and its output.
OPERATORS = "operators"
LEFTS, RIGHTS, ROWS, TARGETS, RESULTS = "lefts", "rights", "rows", "targets", "results"


def tallies_topic(application: str) -> str:
    return f"{application}-tallies"


# With their partitions at the start.
TOPICS = {EVENTS: 4, COPIES: 3, tallies_topic(AT_LEAST_ONCE): 2, tallies_topic(EXACTLY_ONCE): 2,
          LEFTS: 2, RIGHTS: 2, ROWS: 2, TARGETS: 2, RESULTS: 1}

Settings = dict[str, str | int]

# Timeouts are short enough for faults of a few seconds to cross them. Fetches wait, to leave the brokers some CPU.
COMMON: Settings = {
    "log.level": "info",
    "request.timeout.ms": 4000,
    "socket.connection.setup.timeout.ms": 3000,
    "metadata.max.age.ms": 15_000,
    "fetch.min.bytes": 1 << 16,
    "fetch.max.wait.ms": 500,
    "max.poll.interval.ms": 20_000,
}
CLASSIC: Settings = {"session.timeout.ms": 6000, "heartbeat.interval.ms": 1000}
READER: Settings = {"auto.offset.reset": "earliest", "isolation.level": "read_committed"}
STREAMS: Settings = {
    **CLASSIC,
    "commit.interval.ms": 500,
    # A restore is over sooner, which leaves more of the time between two faults for work.
    "restore.consumer.fetch.min.bytes": 1,
    "num.standby.replicas": 1,
    "probing.rebalance.interval.ms": 10_000,
    "repartition.purge.interval.ms": 5000,
    # These leave the stores 64 KiB: the state soon outgrows that, and RocksDB merges its files many times in a soak.
    "statestore.memory.max.bytes": 1 << 20,
    "statestore.cache.max.bytes": 64 << 10,
    "statestore.uncommitted.max.bytes": 896 << 10,
}


@dataclass(frozen=True)
class Client:
    name: str
    role: str
    settings: Settings
    # The journal entry that shows it at work.
    progress: str
    group: str = ""

    @property
    def transactional(self) -> bool:
        return self.group in (COPIER, EXACTLY_ONCE, OPERATORS)

    @property
    def is_source(self) -> bool:
        return self.role in ("produce", "feed")

    @property
    def has_state(self) -> bool:
        return self.role in ("tally", "operate")

    @property
    def may_end(self) -> bool:
        """The feeder's event time would start again."""
        return self.role != "feed"


def producer(number: int, settings: Settings) -> Client:
    return Client(f"producer-{number}", "produce", settings, "acked")


def consumer(group: str, number: int, protocol: Settings) -> Client:
    commits: Settings = {"enable.auto.commit": "true" if number == 1 else "false", "auto.commit.interval.ms": 1000}
    return Client(f"{group}-{number}", "consume", {**READER, **protocol, **commits, "group.id": group}, "read", group)


def copier(number: int) -> Client:
    name = f"{COPIER}-{number}"
    settings: Settings = {**READER, **CLASSIC, "group.id": COPIER, "enable.auto.commit": "false",
                          "transactional.id": name, "transaction.timeout.ms": 10_000}
    return Client(name, "copy", settings, "committed", COPIER)


def instance(application: str, choices: Settings, number: int) -> Client:
    settings: Settings = {**STREAMS, **choices, "application.id": application, "num.stream.threads": number}
    return Client(f"{application}-{number}", "tally", settings, "processed", application)


def operators_instance(number: int) -> Client:
    # Each of its transactions spans some twenty partitions.
    settings: Settings = {**STREAMS, "application.id": OPERATORS, "commit.interval.ms": 1000}
    return Client(f"{OPERATORS}-{number}", "operate", settings, "processed", OPERATORS)


OPERATING = (
    # It never gives a record up, since one that failed could still arrive, and then be late.
    Client("feeder", "feed", {"delivery.timeout.ms": 2**31 - 1}, "fed"),
    *(operators_instance(n) for n in (1, 2)),
)
CLIENTS = (
    # A burst fills more than one of its batches.
    producer(1, {"batch.size": 180}),
    # Its deliveries expire during an outage, after which it has to number its batches anew.
    producer(2, {"batch.size": 1024, "delivery.timeout.ms": 6000, "compression.type": "lz4"}),
    *(consumer("cooperative", n, {**CLASSIC, "partition.assignment.strategy": "cooperative-sticky"}) for n in (1, 2)),
    *(consumer("kip848", n, {"group.protocol": "consumer"}) for n in (1, 2)),
    *(copier(n) for n in (1, 2)),
    *(instance(AT_LEAST_ONCE, {"processing.guarantee": "at_least_once"}, n) for n in (1, 2)),
    # It names no guarantee, so that the exact checks are of the default.
    *(instance(EXACTLY_ONCE, {}, n) for n in (1, 2)),
    *OPERATING,
)
GROUPS = sorted({client.group for client in CLIENTS if client.group})


def inputs(group: str, topics: set[str]) -> set[str]:
    """Those of the cluster's topics that a group reads."""
    if group in CONSUMER_GROUPS:
        return {EVENTS, COPIES}
    between_tasks = {topic for topic in topics
                     if topic.startswith(group) and topic.endswith(("-repartition", "-topic"))}
    sources = {LEFTS, RIGHTS, ROWS, TARGETS} if group == OPERATORS else {EVENTS}
    return sources | between_tasks - {f"{group}-weir-record-repartition"}
