"""One seed's run, in a process of its own, so that a crash or a hang costs only that seed."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

# The tags of tests/model. A seed takes the one at its remainder, so a change here changes what each seed means.
WORKLOADS = ("windows", "tables", "stream-joins", "transactions", "window-chains", "groups", "cogroups", "punctuators",
             "join-chains", "update-streams", "window-regrouping", "at-least-once", "window-joins", "tables", "lookups",
             "transactions", "disorder", "global-tables", "expiry")
REPORT = re.compile(r"^simulated (\d+) faults, trace (\d+)$", re.MULTILINE)
SECONDS_PER_SEED = 300


@dataclass(frozen=True)
class Outcome:
    seed: int
    workload: str
    faults: int
    # A digest of each simulation's trace.
    traces: tuple[str, ...]
    # What the program said, if it found an anomaly.
    anomaly: str | None


def workload_of(seed: int) -> str:
    return WORKLOADS[seed % len(WORKLOADS)]


def run_seed(program: Path, seed: int, workload: str, trace: Path | None) -> Outcome:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WEIR_")}
    environment |= {"WEIR_SIMULATE": "1", "WEIR_SEED": str(seed)}
    if trace is not None:
        environment["WEIR_TRACE"] = str(trace)
    try:
        done = subprocess.run([program, f"[{workload}]"], env=environment, stdin=subprocess.DEVNULL, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace",
                              timeout=SECONDS_PER_SEED)
    except subprocess.TimeoutExpired:
        return Outcome(seed, workload, 0, (), f"it did not end within {SECONDS_PER_SEED} s of real time")
    reports = REPORT.findall(done.stdout)
    has_passed = done.returncode == 0 and bool(reports)
    return Outcome(seed, workload, sum(int(faults) for faults, _ in reports), tuple(digest for _, digest in reports),
                   None if has_passed else REPORT.sub("", done.stdout).strip())
