"""The queries of Nexmark. nexmark/ has their input, their models and Weir's topologies."""

from dataclasses import replace

from benchmarks.harness.workload import Workload

# One partition, because after a repartition Java drops the records of all partitions but the one that is furthest on.
QUERY = Workload("nexmark", "nexmark", 600_000, partitions=1, exactly_once=True, data="bench_nexmark_data",
                 family="nexmark", more_flink_warm_ups=2, runs=1)

# The first also warms up what all of them use.
NEXMARK = tuple(replace(QUERY, name=f"nexmark-{query}", topology=query, warm_ups=2 if query == "q1" else 1)
                for query in ("q1", "q2", "q3", "q5", "q7", "q8", "q11"))
