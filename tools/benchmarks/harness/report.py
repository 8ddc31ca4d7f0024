"""Turns runs into tables and into JSON."""

import itertools
import json
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.programs import Run
from benchmarks.harness.workload import Workload


@dataclass(frozen=True)
class Row:
    workload: Workload
    client: str
    runs: list[Run]

    @property
    def costs(self) -> list[float]:
        return [run.cpu_ns / (run.records - self.workload.lead_in) for run in self.runs]

    @property
    def cpu_ns_per_record(self) -> float:
        return statistics.median(self.costs)

    @property
    def records_per_second(self) -> float:
        return statistics.median((run.records - self.workload.lead_in) * 1e9 / run.wall_ns for run in self.runs)

    @property
    def peak_rss_mb(self) -> float:
        return max(run.peak_rss_kib for run in self.runs) * 1024 / 1e6

    @property
    def milliseconds(self) -> float:
        return statistics.median(run.wall_ns for run in self.runs) / 1e6

    @property
    def p50_ms(self) -> float:
        return statistics.median(run.p50_us for run in self.runs) / 1000

    @property
    def p99_ms(self) -> float:
        return statistics.median(run.p99_us for run in self.runs) / 1000

    @property
    def is_variant(self) -> bool:
        """Weir with other settings or calls is no peer."""
        return self.client.startswith("weir-")


def markdown(lines: Sequence[Sequence[str]], text_columns: int) -> str:
    """Aligned, so that it also reads in a terminal."""
    widths = [max(map(len, column)) for column in zip(*lines)]
    cells = [[cell.ljust(width) if column < text_columns else cell.rjust(width)
              for column, (cell, width) in enumerate(zip(line, widths))] for line in lines]
    cells.insert(1, [("" if column < text_columns else ":").rjust(width, "-") for column, width in enumerate(widths)])
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def table(heading: Sequence[str], lines: Sequence[Sequence[str]], text_columns: int) -> str:
    """Without the columns that are empty."""
    columns = [column for column in zip(heading, *lines) if any(column[1:])]
    return markdown(list(zip(*columns)), text_columns) if lines else ""


def compared(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.workload.has_cost and not row.is_variant]


def by_workload(rows: list[Row]) -> dict[Workload, dict[str, Row]]:
    return {workload: {row.client: row for row in group}
            for workload, group in itertools.groupby(compared(rows), lambda row: row.workload)}


def cost_table(rows: list[Row]) -> str:
    weir = {row.workload: row.cpu_ns_per_record for row in compared(rows) if row.client == "weir"}
    lines = [(row.workload.name, row.client, f"{row.cpu_ns_per_record:,.1f}",
              f"{min(row.costs):,.0f} to {max(row.costs):,.0f}",
              f"{row.cpu_ns_per_record / weir[row.workload]:.2f}" if row.workload in weir else "",
              f"{row.records_per_second:,.0f}", f"{row.peak_rss_mb:.0f}") for row in rows if row.workload.has_cost]
    return table(("Workload", "Client", "CPU ns/record", "Min to max", "Times Weir's", "Records/s", "Peak RSS MB"),
                 lines, text_columns=2)


def ratio_table(rows: list[Row]) -> str:
    """How many times less CPU Weir takes than its peers, and how many times more than the floor."""
    def figure(ratio: float | None) -> str:
        return f"{ratio:.2f}" if ratio else ""

    lines = []
    families: dict[str, list[float]] = {}
    for workload, clients in by_workload(rows).items():
        weir, floor = clients.pop("weir", None), clients.pop("floor", None)
        if not weir or not (floor or clients):
            continue
        ratios = {name: row.cpu_ns_per_record / weir.cpu_ns_per_record for name, row in clients.items()}
        best = min(ratios, key=ratios.__getitem__, default=None)
        if best and workload.family:
            families.setdefault(workload.family, []).append(ratios[best])
        librdkafka = clients.get("librdkafka")
        lines.append((workload.name, figure(ratios.get("java")), figure(ratios.get("librdkafka")),
                      f"{ratios[best]:.2f} ({best})" if best else "",
                      figure(weir.cpu_ns_per_record / floor.cpu_ns_per_record if floor else None),
                      figure(weir.peak_rss_mb / librdkafka.peak_rss_mb if librdkafka else None)))
    lines += [(f"{family}, geometric mean of {len(each)}", "", "", figure(statistics.geometric_mean(each)), "", "")
              for family, each in families.items()]
    return table(("Workload", "Than Java", "Than librdkafka", "Than the best peer", "Cost against the floor",
                  "RSS against librdkafka"), lines, text_columns=1)


def growth_table(rows: list[Row]) -> str:
    """Weir against itself."""
    weir = {row.workload.name: row for row in compared(rows) if row.client == "weir"}
    lines = [(name, row.workload.baseline,
              f"{row.cpu_ns_per_record / weir[row.workload.baseline].cpu_ns_per_record:.2f}")
             for name, row in weir.items() if row.workload.baseline in weir]
    return table(("Workload", "Against", "Times the cost"), lines, text_columns=2)


def finding(row: Row) -> str:
    if row.workload.action == "latency":
        return f"p50 {row.p50_ms:.2f} ms, p99 {row.p99_ms:.2f} ms"
    if row.workload.records:
        return f"{row.milliseconds:,.0f} ms"
    return f"{statistics.median(run.cpu_ns / run.wall_ns for run in row.runs):.2%} of a core"


def tables(rows: list[Row]) -> str:
    findings = [(row.workload.name, row.client, finding(row)) for row in rows if not row.workload.has_cost]
    parts = [cost_table(rows), ratio_table(rows), growth_table(rows),
             table(("Workload", "Client", "Result"), findings, text_columns=3)]
    return "\n\n".join(filter(None, parts))


def figures(row: Row) -> dict[str, float]:
    is_latency = row.workload.action == "latency"
    if not row.workload.has_cost and not is_latency:
        return {"milliseconds": round(row.milliseconds, 1)}
    return {"cpu_ns_per_record": round(row.cpu_ns_per_record, 1), "records_per_second": round(row.records_per_second),
            "peak_rss_mb": round(row.peak_rss_mb, 1),
            **({"p50_ms": row.p50_ms, "p99_ms": row.p99_ms} if is_latency else {})}


def write_json(rows: list[Row], path: Path) -> None:
    entries: list[dict[str, str | float]] = [
        {"workload": row.workload.name, "client": row.client, **figures(row)}
        for row in rows if row.workload.records and not row.is_variant]
    path.write_text(json.dumps(entries, indent=2) + "\n")
