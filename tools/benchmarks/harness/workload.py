"""What a workload is. workloads.py lists them."""

from dataclasses import dataclass

from benchmarks.harness.programs import Job

DATA = "bench_data"
INPUT_FIELDS = ("input", "records", "value_size", "codec", "partitions", "keys", "zipf", "transaction_size")
JOB_FIELDS = (*INPUT_FIELDS, "rate", "topology", "exactly_once", "threads", "standbys", "lead_in", "gated",
              "java_in_memory", "java_cache")
# The actions that are not about CPU per record.
FINDINGS = ("latency", "idle", "idle_streams", "assign", "start", "failover")


@dataclass(frozen=True)
class Workload:
    """From `records` to `lead_in`, the fields are those of a Job in measurement.hpp."""

    name: str
    # Chooses the clients, in clients.py, and is the first word of their command line.
    action: str
    records: int
    input: str = "records"
    value_size: int = 100
    codec: str = "none"
    partitions: int = 8
    keys: int = 0
    zipf: bool = False
    rate: int = 0
    topology: str = ""
    exactly_once: bool = False
    transaction_size: int = 0
    # Unless it is 0, the client has this many stream threads and may use every core. Otherwise it has one of each.
    threads: int = 0
    standbys: int = 0
    lead_in: int = 0
    # Unless it is 0, the store starts with every key, from a changelog that has this many records for each.
    history: int = 0
    # Whether the state's files are kept out of the page cache.
    cold: bool = False
    tls: bool = False
    # Whether Java's stores are in memory rather than in RocksDB, and whether they have a cache.
    java_in_memory: bool = True
    java_cache: bool = True
    # The CMake target that makes the input and judges a run. Its actions are `fill`, whose tally a client must find
    # in the input; `expect` and `read_back` for the output; and `expect_changelogs` and `read_changelogs`.
    data: str = DATA
    # The workload whose cost to Weir this one's is set against.
    baseline: str = ""
    # The ratios of workloads with the same family get a geometric mean.
    family: str = ""
    # Empty means all that can.
    clients: tuple[str, ...] = ()
    runs: int = 5
    # Runs that a JVM gets first and that do not count.
    warm_ups: int = 1
    # Flink gets this many more, where its runs are so much shorter than Java's that they warm less.
    more_flink_warm_ups: int = 0
    # --quick divides the records by this.
    quick_divisor: int = 4
    # The seconds after which a run counts as hung.
    timeout: int = 300

    @property
    def needs_broker(self) -> bool:
        return self.action not in ("json_read", "json_write", "avro_read", "avro_write")

    @property
    def has_cost(self) -> bool:
        return self.action not in FINDINGS

    @property
    def gated(self) -> bool:
        """Whether the input comes only once the client has its tasks and their state, and is at rest."""
        return bool(self.history or self.threads)

    @property
    def shared_input(self) -> tuple[object, ...] | None:
        """Workloads that are equal in this read the same topics. None if there is no input, or each run has its own."""
        if self.action != "consume" and (not self.topology or not self.records or self.gated or self.rate):
            return None
        return (self.data, self.action == "consume", *(getattr(self, name) for name in INPUT_FIELDS))

    @property
    def job(self) -> Job:
        return {name: getattr(self, name) for name in JOB_FIELDS}
