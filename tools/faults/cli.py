"""The command line of tools/chaos, and its summary."""

import argparse
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from common import ROOT, ToolError, locked, run, say
from faults import models, resources
from faults.checker import Kind
from faults.history import History
from faults.run import PROGRESS_SECONDS, Outcome, Plan, perform
from faults.workloads import GROUPS, TOPICS

RUNS = ROOT / "build/chaos"
EXAMPLES_PER_KIND = 5
MOST_MINUTES = 24 * 60
ANOMALY_STATUS, TROUBLE_STATUS = 1, 2


def minutes(text: str) -> float:
    try:
        if 0 < float(text) <= MOST_MINUTES:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number of minutes above 0 and up to a day")


def fault_count(text: str) -> int:
    if text.isdecimal() and int(text) > 0:
        return int(text)
    raise argparse.ArgumentTypeError(f"'{text}' is not a number of faults above 0")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/chaos", description="Runs Weir's clients on three brokers under faults, and checks the history.",
        epilog="Exits with 1 after an anomaly, and with 2 if the run could not be completed. Either leaves the "
        "journals, the logs and the brokers' data in build/chaos/.")
    parser.add_argument("--seed", type=int, default=random.randrange(1_000_000), metavar="N",
                        help="chooses the faults, the transaction protocol and whether clients use TLS; any four in a "
                        "row have all combinations; default: a random one")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--minutes", type=minutes, metavar="M",
                        help="how long faults last; default: 2, or 20 in a soak")
    length.add_argument("--faults", type=fault_count, metavar="N", help="go on until this many faults have hit")
    parser.add_argument("--soak", action="store_true",
                        help="never end a client, and require flat memory, threads and file descriptors")
    parser.add_argument("--worker", type=Path, metavar="PROGRAM",
                        help="use this chaos_worker, such as a sanitizer's, rather than build one")
    parser.add_argument("--keep", action="store_true", help="keep those of a clean run too")
    options = parser.parse_args()
    if options.soak and options.faults:
        parser.error("a soak is judged by time, so it takes --minutes and not --faults")
    options.minutes = options.minutes or (MOST_MINUTES if options.faults else 20 if options.soak else 2)
    if options.soak and options.minutes < 1:
        parser.error("a soak needs at least a minute")
    if options.worker and not options.worker.is_file():
        parser.error(f"there is no program {options.worker}")
    return options


def build_worker() -> Path:
    build = ROOT / "build/release"
    run(["cmake", "--preset", "release", "-S", ROOT])
    if subprocess.run(["cmake", "--build", str(build), "--target", "chaos_worker"], stdout=sys.stderr).returncode != 0:
        raise ToolError("cannot build chaos_worker")
    return build / "bin/chaos_worker"


def table(title: str, counts: dict[str, int]) -> Iterator[str]:
    yield f"{title}: {sum(counts.values())}"
    yield from (f"{count:9}  {name}" for name, count in sorted(counts.items()))


def checked(history: History) -> Iterator[str]:
    def count(kind: str) -> int:
        return sum(1 for _ in history.entries(kind))

    yield from table("Records checked", {topic: sum(1 for _ in history.records(topic)) for topic in TOPICS})
    yield (f"Checked against them: {count('acked')} acknowledgements, {count('read')} reads, "
           f"{count('committed')} committed and {count('aborted')} aborted transactions, "
           f"{sum(map(len, history.commits.values()))} committed offsets")
    yield from table("Results checked against the models", Counter(
        key.partition("/")[0] for key in [*(item.key for item in models.expected_streams(history)),
                                          *models.expected_rows(history)]))
    yield from table("Errors that clients reported and survived",
                     Counter(code for _, (code,) in history.entries("error")))


def summary(plan: Plan, outcome: Outcome) -> Iterator[str]:
    yield from table("Faults injected", outcome.faults)
    if seconds := outcome.working:
        yield "Share of the time with faults in which a group worked: " + ", ".join(
            f"{group} {sum(group in groups for groups in seconds) / len(seconds):.0%}" for group in GROUPS)
    yield from checked(outcome.history)
    if plan.soak:
        yield "Medians of the second quarter -> the last:"
        for client in sorted(outcome.usage):
            yield f"  {client:16} " + ", ".join("{} {} -> {}".format(name, *resources.early_and_late(samples))
                                                for name, samples, _ in outcome.gauges(client) if samples)
    if not any(anomaly.kind is Kind.STUCK for anomaly in outcome.anomalies):
        yield (f"Caught up {outcome.recovery_seconds:.1f} s after healing; resuming and catching up may each take "
               f"{PROGRESS_SECONDS} s")
    for kind in Kind:
        if details := [anomaly.detail for anomaly in outcome.anomalies if anomaly.kind is kind]:
            yield f"ANOMALY {kind.value}: {len(details)}"
            yield from (f"  {detail}" for detail in details[:EXAMPLES_PER_KIND])
    yield f"tools/chaos: seed {plan.seed}, {outcome.faults.total()} faults, {len(outcome.anomalies)} anomalies"


def conduct(plan: Plan, keep: bool) -> int:
    """Returns the exit status."""
    try:
        outcome = perform(plan)
        print("\n".join(summary(plan, outcome)), flush=True)
        status = ANOMALY_STATUS if outcome.anomalies else 0
    except (ToolError, OSError) as error:
        say(f"tools/chaos: {error}")
        status = TROUBLE_STATUS
    except Exception:
        # Python's own status for it would be that of an anomaly.
        traceback.print_exc()
        status = TROUBLE_STATUS
    if status or keep:
        say(f"The journals, the logs and the brokers' data are in {plan.directory}")
    else:
        shutil.rmtree(plan.directory)
    return status


def main() -> None:
    options = parse_arguments()
    # So that the cluster and the workers are taken down, as they are on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        RUNS.mkdir(parents=True, exist_ok=True)
        with locked(RUNS):
            original = options.worker or build_worker()
            directory = Path(tempfile.mkdtemp(prefix=f"seed-{options.seed}-", dir=RUNS))
            # Clients restart throughout the run, and meanwhile a build may replace the original.
            program = Path(shutil.copy(original, directory / "chaos_worker"))
        plan = Plan(options.seed, options.minutes, options.soak, program, directory, options.faults)
        sys.exit(conduct(plan, options.keep))
    except (ToolError, OSError) as error:
        say(f"tools/chaos: {error}")
        sys.exit(TROUBLE_STATUS)
    except KeyboardInterrupt:
        sys.exit(130)
