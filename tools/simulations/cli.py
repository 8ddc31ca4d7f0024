"""The command line of tools/simulate."""

import argparse
import dataclasses
import os
import resource
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import ROOT, ToolError, run, say
from simulations.trial import WORKLOADS, Outcome, run_seed, workload_of

LAST_SEED = 2**31 - 1
SEEDS_PER_REPORT = 100


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/simulate",
        description="Runs topologies and plain clients on the model cluster, in virtual time and under faults, and "
        "checks them against their models. After an anomaly it prints the seed and exits with 1.")
    parser.add_argument("--seed", type=int, metavar="N", help="the first seed (default: 1)")
    parser.add_argument("--seeds", type=int, metavar="COUNT", help="how many (default: 1 with --seed, or else 100)")
    parser.add_argument("--workload", choices=sorted(set(WORKLOADS)), help="run this one, whatever the seed")
    parser.add_argument("--twice", action="store_true", help="run each seed twice, and require the same trace")
    parser.add_argument("--keep-going", action="store_true", help="go on after an anomaly")
    parser.add_argument("--trace", type=Path, metavar="FILE", help="write one seed's trace, with each request, here")
    parser.add_argument("--jobs", type=int, metavar="COUNT", help="seeds at a time (default: one for each core)")
    parser.add_argument("--program", type=Path, help="use this model_tests, such as a sanitizer's, and build nothing")
    options = parser.parse_args()
    if options.seeds is None:
        options.seeds = 100 if options.seed is None else 1
    if options.seed is None:
        options.seed = 1
    if options.seeds < 1 or options.seed < 0 or options.seed + options.seeds - 1 > LAST_SEED:
        parser.error(f"there must be at least one seed, and all must lie between 0 and {LAST_SEED}")
    if options.jobs is not None and options.jobs < 1:
        parser.error("--jobs takes a number above 0")
    if options.trace is not None and options.seeds > 1:
        parser.error("--trace is for one seed")
    return options


def build_program() -> Path:
    build = ROOT / "build/release"
    run(["cmake", "--preset", "release", "-S", ROOT, "--log-level=WARNING"])
    if subprocess.run(["cmake", "--build", str(build), "--target", "model_tests"], stdout=sys.stderr).returncode != 0:
        raise ToolError("cannot build model_tests")
    return build / "tests/bin/model_tests"


class Campaign:
    """Hands seeds to workers, in order, and adds up what they find."""

    def __init__(self, program: Path, options: argparse.Namespace) -> None:
        self.program = program
        self.options = options
        self.lock = threading.Lock()
        self.seeds: Iterator[int] = iter(range(options.seed, options.seed + options.seeds))
        self.done = 0
        self.faults = 0
        self.anomalies: list[Outcome] = []

    def work(self, core: int) -> None:
        # A simulation's threads take turns, which is several times cheaper on one core and without preemption.
        os.sched_setaffinity(0, {core})
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        while (seed := self.next_seed()) is not None:
            self.add(self.judge(seed))

    def stop(self) -> None:
        self.seeds = iter(())

    def next_seed(self) -> int | None:
        with self.lock:
            return next(self.seeds, None)

    def judge(self, seed: int) -> Outcome:
        workload = self.options.workload or workload_of(seed)
        outcome = run_seed(self.program, seed, workload, self.options.trace)
        if self.options.twice and outcome.anomaly is None:
            if run_seed(self.program, seed, workload, self.options.trace).traces != outcome.traces:
                return dataclasses.replace(outcome, anomaly="a second run gave another trace")
        return outcome

    def add(self, outcome: Outcome) -> None:
        with self.lock:
            self.done += 1
            self.faults += outcome.faults
            if outcome.anomaly is not None:
                self.anomalies.append(outcome)
                say(f"seed {outcome.seed}, {outcome.workload}:\n{outcome.anomaly}\n")
                if not self.options.keep_going:
                    self.stop()
            elif self.done % SEEDS_PER_REPORT == 0:
                say(f"{self.done} seeds, {self.faults} faults")


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def simulate(options: argparse.Namespace) -> bool:
    if options.trace is not None:
        options.trace.write_text("")
    campaign = Campaign(options.program or build_program(), options)
    cores = sorted(os.sched_getaffinity(0))
    jobs = min(options.jobs or len(cores), options.seeds)
    before = cpu_seconds()
    with ThreadPoolExecutor(jobs) as workers:
        try:
            list(workers.map(campaign.work, (cores[job % len(cores)] for job in range(jobs))))
        finally:
            campaign.stop()
    seconds = max(cpu_seconds() - before, 0.001)

    print(f"{campaign.done} seeds, {campaign.faults} faults, {seconds:.0f} s of CPU: "
          f"{campaign.faults * 60 / seconds:.0f} faults per CPU minute")
    chosen = f" --workload {options.workload}" if options.workload else ""
    for outcome in sorted(campaign.anomalies, key=lambda each: each.seed):
        print(f"ANOMALY in seed {outcome.seed} ({outcome.workload}); to repeat it: "
              f"tools/simulate --seed {outcome.seed}{chosen} --trace FILE")
    if not campaign.anomalies:
        print("no anomaly")
    return not campaign.anomalies


def main() -> None:
    options = parse_options()
    try:
        sys.exit(0 if simulate(options) else 1)
    except (ToolError, OSError) as error:
        sys.exit(f"tools/simulate: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
