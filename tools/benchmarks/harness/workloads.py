"""What is measured. A workload runs on every client that has its action."""

from dataclasses import replace

from benchmarks.harness.nexmark import NEXMARK
from benchmarks.harness.workload import Workload

PEERS = ("weir", "librdkafka", "franz-go", "java")
WITHOUT_FLINK = ("weir", "java")

# On one core, Java's clients get faster for about six runs.
CONSUME = Workload("consume-100-none", "consume", 6_000_000, warm_ups=5, quick_divisor=2, clients=(*PEERS, "floor"))
PRODUCE = Workload("produce-100-none", "produce", 3_000_000, warm_ups=5, quick_divisor=2)
PRODUCE_1K = replace(PRODUCE, name="produce-1k-none", records=500_000, value_size=1000)

COUNT = Workload("streams-count", "streams", 2_000_000, keys=100_000, zipf=True, topology="count")
COUNT_EOS = replace(COUNT, name="streams-count-eos", records=1_000_000, exactly_once=True, clients=WITHOUT_FLINK)
# Java's cache is a tree like its store in memory, so it only costs where it saves no writes.
JOIN = replace(COUNT, name="streams-join", input="table", topology="join", java_cache=False)
JSON_MAP = replace(COUNT_EOS, name="json-map", input="purchases", topology="json-map", clients=())
# The lead-in warms Java up.
MILLION_KEYS = replace(COUNT, name="count-1m-keys", keys=1_000_000, zipf=False, history=4, records=3_000_000,
                       lead_in=1_000_000, java_cache=False, runs=3, warm_ups=0, quick_divisor=1)

COMPARISON = (
    CONSUME,
    replace(CONSUME, name="consume-100-lz4", codec="lz4"),
    replace(CONSUME, name="consume-100-zstd", codec="zstd"),
    replace(CONSUME, name="consume-1k-none", records=1_500_000, value_size=1000),
    PRODUCE,
    replace(PRODUCE, name="produce-100-lz4", codec="lz4", clients=(*PEERS, "weir-single-sends")),
    Workload("streams-filter-map", "streams", 2_000_000, topology="filter-map"),
    COUNT,
    replace(COUNT, name="streams-window", topology="window"),
    COUNT_EOS,
    replace(COUNT_EOS, name="streams-repartition", topology="repartition"),
    JOIN,
    # In memory, Java's join would search a map for each millisecond of the window.
    Workload("streams-join-streams", "streams", 600_000, input="pairs", topology="join-streams", exactly_once=True,
             java_in_memory=False, clients=WITHOUT_FLINK),
    Workload("streams-restore", "restore", 1_000_000, java_cache=False, quick_divisor=1),
    MILLION_KEYS,
    JSON_MAP,
    replace(JSON_MAP, name="json-window", topology="json-window"),
    replace(JSON_MAP, name="avro-map", input="orders", topology="avro-map"),
    *NEXMARK,
    Workload("json-read", "json_read", 1_000_000, warm_ups=5, quick_divisor=1),
    Workload("json-write", "json_write", 1_000_000, warm_ups=5, quick_divisor=1),
    Workload("avro-read", "avro_read", 3_000_000, warm_ups=5, quick_divisor=3),
    Workload("avro-write", "avro_write", 3_000_000, warm_ups=5, quick_divisor=3),
)

RESPONSIVENESS = (
    Workload("latency", "latency", 25_000, rate=10_000, runs=3, warm_ups=3, quick_divisor=1),
    Workload("idle-consumer", "idle", 0, runs=1),
    Workload("idle-streams", "idle_streams", 0, topology="count", runs=1),
)

# Markers cost little, so it takes many runs to see it.
TRANSACTIONS = replace(CONSUME, name="consume-large-transactions", transaction_size=100_000, runs=31,
                       clients=("weir", "weir-read-uncommitted"))

CONSUME_TEN = replace(CONSUME, name="consume-10-partitions", records=3_000_000, partitions=10,
                      clients=("weir", "librdkafka"))
# Each run makes its topics anew, which takes seconds at 1,000 partitions.
PRODUCE_TEN = replace(PRODUCE, name="produce-10-partitions", partitions=10, clients=("weir",), runs=3)
COUNT_TEN = replace(COUNT, name="count-10-partitions", partitions=10, clients=("weir",), runs=3)
ONE_THREAD = replace(COUNT_EOS, name="count-1-thread", records=4_000_000, threads=1, clients=("weir",), runs=3)

TEN_MILLION_KEYS = replace(MILLION_KEYS, name="count-10m-keys", keys=10_000_000, history=2, records=5_000_000,
                           java_in_memory=False, runs=1, timeout=900)
FAILOVER = Workload("pause-after-kill", "failover", 30_000, keys=1_000_000, history=1, rate=10_000, topology="count",
                    exactly_once=True, java_cache=False, runs=1, warm_ups=0, quick_divisor=1)

SCALING = (
    TRANSACTIONS,
    replace(TRANSACTIONS, name="consume-small-transactions", records=400_000, transaction_size=200),
    replace(CONSUME, name="consume-100-tls", tls=True, clients=PEERS, baseline=CONSUME.name),
    replace(PRODUCE, name="produce-100-tls", tls=True, clients=PEERS, baseline=PRODUCE.name),
    PRODUCE_1K,
    replace(JOIN, name="streams-join-1k", records=500_000, value_size=1000, exactly_once=True, warm_ups=2),
    CONSUME_TEN,
    replace(CONSUME_TEN, name="consume-1000-partitions", partitions=1000, baseline=CONSUME_TEN.name),
    replace(CONSUME_TEN, name="consume-tenfold-backlog", records=10 * CONSUME_TEN.records, clients=("weir",),
            baseline=CONSUME_TEN.name),
    PRODUCE_TEN,
    replace(PRODUCE_TEN, name="produce-1000-partitions", partitions=1000, baseline=PRODUCE_TEN.name),
    COUNT_TEN,
    replace(COUNT_TEN, name="count-1000-partitions", partitions=1000, baseline=COUNT_TEN.name),
    replace(COUNT_TEN, name="count-tenfold-backlog", records=10 * COUNT.records, runs=1, baseline=COUNT_TEN.name),
    ONE_THREAD,
    replace(ONE_THREAD, name="count-2-threads", threads=2, baseline=ONE_THREAD.name),
    replace(ONE_THREAD, name="count-4-threads", threads=4, baseline=ONE_THREAD.name),
    TEN_MILLION_KEYS,
    replace(TEN_MILLION_KEYS, name="count-cold-state", cold=True, history=1, records=400_000, lead_in=200_000,
            exactly_once=True, clients=WITHOUT_FLINK),
    replace(COUNT_EOS, name="count-eos-100k-per-second", rate=100_000, runs=1, warm_ups=2),
    replace(COUNT_EOS, name="start-to-first-output", action="start", runs=3, warm_ups=0),
    FAILOVER,
    replace(FAILOVER, name="pause-after-kill-with-standby", standbys=1),
    Workload("assign-10000-tasks", "assign", 10_000, quick_divisor=1),
)

ALL = (*COMPARISON, *RESPONSIVENESS, *SCALING)
