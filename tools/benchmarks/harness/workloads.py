"""What is measured. A workload runs on every client that has its action."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Workload:
    """From `records` to `transaction_size`, the fields are those of a Job in measurement.hpp."""

    name: str
    action: str
    records: int
    value_size: int = 100
    codec: str = "none"
    partitions: int = 8
    keys: int = 0
    zipf: bool = False
    rate: int = 0
    topology: str = ""
    exactly_once: bool = False
    transaction_size: int = 0
    # Empty means all that can.
    clients: tuple[str, ...] = ()
    runs: int = 5
    # Runs that Java gets first and that do not count.
    warm_ups: int = 1
    # Whether the number of records is what the workload is about, so that --quick must keep it.
    fixed_size: bool = False
    # Otherwise --quick divides the records by this.
    quick_divisor: int = 4
    # The seconds after which a run counts as hung.
    timeout: int = 300

    @property
    def needs_broker(self) -> bool:
        return self.action not in ("json_read", "json_write")


# On one core, Java's clients get faster for about six runs.
CONSUME = Workload("consume-100-none", "consume", 6_000_000, warm_ups=5, quick_divisor=2,
                   clients=("weir", "librdkafka", "franz-go", "java", "floor"))
PRODUCE = Workload("produce-100-none", "produce", 3_000_000, warm_ups=5, quick_divisor=2)
COUNT = Workload("streams-count", "streams", 2_000_000, keys=100_000, zipf=True, topology="count")
COUNT_EOS = replace(COUNT, name="streams-count-eos", records=1_000_000, exactly_once=True)

COMPARISON = (
    CONSUME,
    replace(CONSUME, name="consume-100-lz4", codec="lz4"),
    replace(CONSUME, name="consume-100-zstd", codec="zstd"),
    replace(CONSUME, name="consume-1k-none", records=1_500_000, value_size=1000),
    PRODUCE,
    replace(PRODUCE, name="produce-100-lz4", codec="lz4"),
    Workload("streams-filter-map", "streams", 2_000_000, topology="filter-map"),
    COUNT,
    COUNT_EOS,
    replace(COUNT, name="streams-window", topology="window"),
    replace(COUNT, name="streams-join", topology="join"),
    Workload("streams-restore", "restore", 1_000_000, fixed_size=True),
    Workload("json-read", "json_read", 1_000_000, warm_ups=5, fixed_size=True),
    Workload("json-write", "json_write", 1_000_000, warm_ups=5, fixed_size=True),
)

RESPONSIVENESS = (
    Workload("latency", "latency", 25_000, rate=10_000, fixed_size=True),
    Workload("idle-consumer", "idle", 0, runs=1),
    Workload("idle-streams", "idle_streams", 0, topology="count", runs=1),
)

# A single run has no median to hide the compiler's work, so Java gets more runs first.
MANY_KEYS = replace(COUNT, zipf=False, runs=1, warm_ups=2, clients=("weir", "java"), fixed_size=True)

CONSUME_TEN = replace(CONSUME, name="consume-10-partitions", records=3_000_000, partitions=10,
                      clients=("weir", "librdkafka"))
# Each run makes its topic anew, which takes seconds at 1,000 partitions.
PRODUCE_TEN = replace(PRODUCE, name="produce-10-partitions", partitions=10, clients=("weir",), runs=3)

# Markers cost little, so it takes many runs to see it.
TRANSACTIONS = replace(CONSUME, name="consume-large-transactions", transaction_size=100_000, runs=31,
                       clients=("weir", "weir-read-uncommitted"))

SCALING = (
    TRANSACTIONS,
    replace(TRANSACTIONS, name="consume-small-transactions", records=1_000_000, transaction_size=200),
    CONSUME_TEN,
    replace(CONSUME_TEN, name="consume-1000-partitions", partitions=1000),
    replace(CONSUME_TEN, name="consume-tenfold-backlog", records=10 * CONSUME_TEN.records, clients=("weir",)),
    PRODUCE_TEN,
    replace(PRODUCE_TEN, name="produce-1000-partitions", partitions=1000),
    replace(COUNT, name="count-10-partitions", partitions=10, clients=("weir",), runs=1),
    replace(COUNT, name="count-1000-partitions", partitions=1000, clients=("weir",), runs=1),
    replace(COUNT, name="count-tenfold-backlog", records=10 * COUNT.records, clients=("weir",), runs=1),
    replace(MANY_KEYS, name="count-200k-keys", keys=200_000, records=2_000_000),
    replace(MANY_KEYS, name="count-1m-keys", keys=1_000_000, records=2_000_000),
    replace(MANY_KEYS, name="count-10m-keys", keys=10_000_000, records=15_000_000, warm_ups=0, timeout=900),
    replace(COUNT_EOS, name="count-eos-100k-per-second", rate=100_000, records=1_000_000, clients=("weir", "java"),
            runs=1, warm_ups=3),
    Workload("assign-10000-tasks", "assign", 10_000, fixed_size=True),
)
