"""The command line of tools/bench."""

import argparse
import contextlib
import dataclasses
import fnmatch
import os
import re
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness.bench import LOADER, Bench, SerdeBench, started_bench
from benchmarks.harness.building import build_program
from benchmarks.harness.chart import write_chart
from benchmarks.harness.clients import BY_ACTION
from benchmarks.harness.programs import Client, Program
from benchmarks.harness.report import Row, tables, write_json
from benchmarks.harness.workload import DATA, Workload
from benchmarks.harness.workloads import ALL, COMPARISON, RESPONSIVENESS, SCALING
from common import ToolError, say
from kafka.config import DEFAULT_VERSION


def processor() -> str:
    match = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return match[1] if match else os.uname().machine


def hardware() -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return f"{processor()}, {os.cpu_count()} cores, {memory / 2**30:.0f} GiB"


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def workload_names(pattern: str) -> list[str]:
    if names := fnmatch.filter([workload.name for workload in ALL], pattern):
        return names
    raise argparse.ArgumentTypeError(f"there is no workload {pattern}; --help lists them")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench",
                                     description="Measures Weir and its peers in turns, on the same broker and data.")
    parser.add_argument("--quick", action="store_true", help="use fewer records, in one run")
    parser.add_argument("--scaling", action="store_true",
                        help="measure instead TLS, large values and state, partitions, threads, start and failover")
    parser.add_argument("--shrink", type=positive, metavar="N",
                        help="use 1/N of the records in every workload, to try the programs out")
    parser.add_argument("--runs", type=positive, metavar="N", help="count this many runs of each client")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results to this file")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw them in this SVG file")
    parser.add_argument("--workload", action="extend", type=workload_names, metavar="NAME",
                        help=f"run only this one; may be repeated, or have a *: {', '.join(each.name for each in ALL)}")
    clients = sorted({name for names in BY_ACTION.values() for name in names})
    parser.add_argument("--client", action="append", choices=clients, metavar="NAME",
                        help=f"run only this one; may be repeated: {', '.join(clients)}")
    options = parser.parse_args()
    for path in (options.json, options.chart):
        if path and (path.is_dir() or not os.access(path.parent, os.W_OK)):
            parser.error(f"cannot write {path}")
    return options


def resized(workload: Workload, options: argparse.Namespace) -> Workload:
    if options.quick:
        workload = dataclasses.replace(workload, runs=1, warm_ups=min(workload.warm_ups, 1), more_flink_warm_ups=0)
    divisor = options.shrink or (workload.quick_divisor if options.quick else 1)
    # Rounds up, so that something is left to measure.
    return dataclasses.replace(workload, records=-(-workload.records // divisor), lead_in=workload.lead_in // divisor,
                               keys=-(-workload.keys // (options.shrink or 1)), runs=options.runs or workload.runs)


def chosen_workloads(options: argparse.Namespace) -> list[Workload]:
    workloads: list[Workload] = [*SCALING] if options.scaling else [*COMPARISON, *RESPONSIVENESS]
    if options.workload:
        workloads = [each for each in ALL if each.name in options.workload]
    return [resized(each, options) for each in workloads]


def build_clients(workload: Workload, options: argparse.Namespace) -> list[Client]:
    return [build() for name, build in BY_ACTION[workload.action].items()
            if name in (workload.clients or [name]) and name in (options.client or [name])]


def save(rows: list[Row], options: argparse.Namespace) -> None:
    if options.json:
        write_json(rows, options.json)
    if options.chart:
        write_chart(rows, options.chart)


def measure_all(bench_for: Callable[[Workload], Bench | SerdeBench], plan: dict[Workload, list[Client]],
                options: argparse.Namespace) -> list[Row]:
    """Goes on after a workload that fails. What has finished is saved at once, and printed however this ends."""
    rows: list[Row] = []
    try:
        for done, (workload, clients) in enumerate(plan.items(), 1):
            say(f"{workload.name}: {workload.records:,} records")
            start = time.monotonic()
            try:
                finished = bench_for(workload).measure(workload, clients, list(plan)[done:])
            except (ToolError, OSError) as error:
                say(f"{workload.name} failed: {error}")
                continue
            rows += finished
            say(f"{tables(finished)}\n  took {time.monotonic() - start:.0f} s")
            save(rows, options)
    finally:
        print(tables(rows), flush=True)
    return rows


def compare(options: argparse.Namespace) -> None:
    plan = {workload: build_clients(workload, options) for workload in chosen_workloads(options)}
    plan = {workload: clients for workload, clients in plan.items() if clients}
    if not plan:
        raise ToolError("none of these clients runs any of these workloads")
    for client in dict.fromkeys(client for clients in plan.values() for client in clients):
        print(f"- {client.describe()}")
    with contextlib.ExitStack() as stack:
        core = max(os.sched_getaffinity(0))
        setting = f"{hardware()}; client on core {core}"
        benches: dict[bool, Bench | SerdeBench] = {}
        if not all(workload.needs_broker for workload in plan):
            benches[False] = SerdeBench(core, Program([build_program("bench_weir_serdes")]))
        if any(workload.needs_broker for workload in plan):
            commands = {target: [build_program(target)] for target in {DATA, LOADER, *(each.data for each in plan)}}
            benches[True] = bench = stack.enter_context(started_bench(commands, any(each.tls for each in plan)))
            setting = f"Kafka {DEFAULT_VERSION}; {setting}, broker on core {bench.cores[0]}"
        print(f"- {setting}\n", flush=True)
        rows = measure_all(lambda workload: benches[workload.needs_broker], plan, options)
    measured = {(row.workload, row.client) for row in rows}
    if failed := [f"{client.name} in {workload.name}" for workload, clients in plan.items() for client in clients
                  if (workload, client.name) not in measured]:
        raise ToolError(f"no results for {', '.join(failed)}; the causes are above")


def main() -> None:
    options = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        compare(options)
    except (ToolError, OSError) as error:
        sys.exit(f"tools/bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
