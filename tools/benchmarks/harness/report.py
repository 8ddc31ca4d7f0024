"""Turns runs into tables and into JSON."""

import itertools
import json
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.programs import Run
from benchmarks.harness.workloads import Workload

COMPARED_CLIENTS = ("weir", "librdkafka", "franz-go", "java", "floor")


@dataclass(frozen=True)
class Row:
    workload: Workload
    client: str
    runs: list[Run]

    @property
    def has_cost(self) -> bool:
        """Whether the row is about CPU per record."""
        return self.workload.action in ("consume", "produce", "streams", "restore", "json_read", "json_write")

    @property
    def costs(self) -> list[float]:
        return [run.cpu_ns / run.records for run in self.runs]

    @property
    def cpu_ns_per_record(self) -> float:
        return statistics.median(self.costs)

    @property
    def records_per_second(self) -> float:
        return statistics.median(run.records * 1e9 / run.wall_ns for run in self.runs)

    @property
    def peak_rss_mb(self) -> float:
        return max(run.peak_rss_kib for run in self.runs) * 1024 / 1e6


def markdown(lines: Sequence[Sequence[str]], text_columns: int) -> str:
    """Aligned, so that it also reads in a terminal."""
    widths = [max(map(len, column)) for column in zip(*lines)]
    cells = [[cell.ljust(width) if column < text_columns else cell.rjust(width)
              for column, (cell, width) in enumerate(zip(line, widths))] for line in lines]
    cells.insert(1, [("" if column < text_columns else ":").rjust(width, "-") for column, width in enumerate(widths)])
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def cost_table(rows: list[Row]) -> str:
    weir = {row.workload: row.cpu_ns_per_record for row in rows if row.client == "weir"}
    lines = [("Workload", "Client", "CPU ns/record", "Min to max", "Times Weir's", "Records/s", "Peak RSS MB")]
    lines += [(row.workload.name, row.client, f"{row.cpu_ns_per_record:,.1f}",
               f"{min(row.costs):,.0f} to {max(row.costs):,.0f}",
               f"{row.cpu_ns_per_record / weir[row.workload]:.2f}" if row.workload in weir else "",
               f"{row.records_per_second:,.0f}", f"{row.peak_rss_mb:.0f}") for row in rows]
    return markdown(lines, text_columns=2)


def ratio_table(rows: list[Row]) -> str:
    """How many times less CPU Weir takes than its peers, and how many times more than the floor."""
    lines = [("Workload", "Than librdkafka", "Than the best other peer", "Cost against the floor")]
    for workload, group in itertools.groupby(compared(rows), lambda row: row.workload):
        costs = {row.client: row.cpu_ns_per_record for row in group}
        weir, librdkafka, floor = (costs.pop(client, None) for client in ("weir", "librdkafka", "floor"))
        if weir and (librdkafka or floor or costs):
            best = min(costs, key=costs.__getitem__, default=None)
            lines.append((workload.name, f"{librdkafka / weir:.2f}" if librdkafka else "",
                          f"{costs[best] / weir:.2f} ({best})" if best else "", f"{weir / floor:.2f}" if floor else ""))
    return markdown(lines, text_columns=1) if len(lines) > 1 else ""


def finding(row: Row) -> str:
    if row.workload.action == "latency":
        return (f"p50 {statistics.median(run.p50_us for run in row.runs) / 1000:.2f} ms, "
                f"p99 {statistics.median(run.p99_us for run in row.runs) / 1000:.2f} ms")
    if row.workload.action == "assign":
        return f"{statistics.median(run.wall_ns for run in row.runs) / 1e6:.0f} ms"
    return f"{statistics.median(run.cpu_ns / run.wall_ns for run in row.runs):.2%} of a core"


def tables(rows: list[Row]) -> str:
    costs = [row for row in rows if row.has_cost]
    others = [(row.workload.name, row.client, finding(row)) for row in rows if not row.has_cost]
    parts = [cost_table(costs), ratio_table(costs)] if costs else []
    if others:
        parts.append(markdown([("Workload", "Client", "Result"), *others], text_columns=3))
    return "\n\n".join(filter(None, parts))


def compared(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.has_cost and row.client in COMPARED_CLIENTS]


def write_json(rows: list[Row], path: Path) -> None:
    entries = [{"workload": row.workload.name, "client": row.client,
                "cpu_ns_per_record": round(row.cpu_ns_per_record, 1),
                "records_per_second": round(row.records_per_second), "peak_rss_mb": round(row.peak_rss_mb, 1)}
               for row in compared(rows)]
    path.write_text(json.dumps(entries, indent=2) + "\n")
