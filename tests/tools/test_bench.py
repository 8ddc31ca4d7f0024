"""The harness of tools/bench, with scripts in place of the clients and the broker."""

import argparse
import contextlib
import io
import json
import os
import tempfile
import unittest
from dataclasses import replace
from pathlib import Path
from unittest import mock

from benchmarks.harness import cli
from benchmarks.harness.bench import LOADER, Bench, SerdeBench
from benchmarks.harness.clients import BY_ACTION
from benchmarks.harness.programs import Client, Program, Run
from benchmarks.harness.report import Row, tables
from benchmarks.harness.workload import DATA, Workload
from benchmarks.harness.workloads import ALL

CONSUME = Workload("first", "consume", 10, runs=2)
COUNT = Workload("count", "streams", 10, topology="count", runs=1)
RESULT = json.dumps({"records": 10, "checksum": 7, "cpu_ns": 500, "wall_ns": 1000, "peak_rss_kib": 1000})
ANSWER = f"echo '{RESULT}'"
WAIT = "echo ready; read -r reply"
DATA_SCRIPT = f"case $0 in time_*) {WAIT};; esac; {ANSWER}"


def client(name, script=ANSWER, resident=False):
    """In the script, $0 is the action, and the job's words follow."""
    return Client(name, ("sh", "-c", script), "", resident)


class HarnessTest(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.options = argparse.Namespace(json=self.directory / "rows.json", chart=self.directory / "chart.svg")
        self.output = self.enterContext(contextlib.redirect_stdout(io.StringIO()))
        self.errors = self.enterContext(contextlib.redirect_stderr(io.StringIO()))
        self.enterContext(mock.patch("os.sync"))

    def measure(self, plan, data=DATA_SCRIPT):
        core = min(os.sched_getaffinity(0))
        command = ["sh", "-c", data]
        targets = {DATA, LOADER, *(workload.data for workload in plan)}
        bench = Bench("", self.directory, [core], dict.fromkeys(targets, command))
        serdes = SerdeBench(core, Program(command))
        rows = cli.measure_all(lambda each: bench if each.needs_broker else serdes, plan, self.options)
        return [(row.workload.name, row.client, len(row.runs)) for row in rows]

    def saved(self):
        return json.loads(self.options.json.read_text())

    def test_the_json_has_an_object_for_each_compared_client(self):
        self.measure({CONSUME: [client("weir"), client("weir-single-sends")]})
        self.assertEqual(self.saved(), [{"workload": "first", "client": "weir", "cpu_ns_per_record": 50,
                                         "records_per_second": 10_000_000, "peak_rss_mb": 1}])
        self.assertIn("weir-single-sends", self.output.getvalue())

    def test_every_workload_is_reported(self):
        weir = client("weir", f'case "$0 $*" in serve*|*gated=1*) {WAIT};; esac; {ANSWER}')
        java = client("java", f'if [ $0 = serve ]; then {WAIT}; fi; while read -r job; do '
                              f'case $job in *gated=1*) {WAIT};; esac; {ANSWER}; done', resident=True)
        workloads = [replace(each, runs=1, warm_ups=0, lead_in=0) for each in ALL]
        rows = self.measure({workload: [weir, java] for workload in workloads})
        self.assertEqual(rows, [(each.name, name, 1) for each in workloads for name in ("weir", "java")])
        self.assertEqual([entry["workload"] for entry in self.saved() if entry["client"] == "weir"],
                         [each.name for each in workloads if each.records])

    def test_an_idle_workload_has_no_records_to_divide_by(self):
        idle = next(each for each in ALL if each.name == "idle-consumer")
        self.assertIn("1.00% of a core", tables([Row(idle, "weir", [Run(0, 0, 10, 1000, 1)])]))

    def test_workloads_name_only_clients_and_baselines_that_exist(self):
        for workload in ALL:
            self.assertLessEqual(set(workload.clients), set(BY_ACTION[workload.action]), workload.name)
            self.assertIn(workload.baseline, ["", *(each.name for each in ALL)])

    def test_a_client_that_logs_the_wrong_state_has_no_row(self):
        data = f"if [ $0 = read_changelogs ]; then {ANSWER.replace('7', '8')}; else {ANSWER}; fi"
        plan = {COUNT: [client("weir"), replace(client("other"), has_changelogs=False)]}
        self.assertEqual(self.measure(plan, data), [("count", "other", 1)])
        self.assertIn("it logged", self.errors.getvalue())

    def test_an_input_is_made_once_and_dropped_after_its_last_workload(self):
        log = self.directory / "actions"
        plan = {each: [client("weir")] for each in (CONSUME, replace(CONSUME, name="second"))}
        self.measure(plan, f'echo $0 "$*" >> {log}; {ANSWER}')
        lines = [line.split() for line in log.read_text().splitlines()]
        self.assertEqual([words[0] for words in lines if f"topic={self.directory.name}-0" in words],
                         ["create", "load", "drop"])
        self.assertEqual([words[0] for words in lines].count("load"), 1)

    def test_the_ratios_leave_out_the_lead_in_and_take_the_best_peer(self):
        def rows(workload, **costs):
            return [Row(workload, name, [Run(10, 0, cost, 1, 1)]) for name, cost in costs.items()]

        first = replace(COUNT, name="first", family="both")
        second = replace(first, name="second", baseline="first", lead_in=5)
        text = tables(rows(first, weir=10, java=20, flink=50) + rows(second, weir=15, java=150, flink=120))
        self.assertRegex(text, r"second +\| +10.00 \| +8.00 \(flink\)")
        self.assertRegex(text, r"both, geometric mean of 2 \| +\| +4.00")
        self.assertRegex(text, r"second +\| first +\| +3.00")

    def test_a_client_that_fails_loses_only_its_own_row(self):
        for cause, broken in {
            "exited with 1": client("java", "exit 1"),
            "instead of (10, 7)": client("java", ANSWER.replace("7", "8")),
            "instead of a result": client("java", "echo warning"),
            "ended": client("java", "exit 1", resident=True),
            "no result in 2 seconds": client("java", "exec sleep 60", resident=True),
        }.items():
            with self.subTest(cause):
                plan = {replace(CONSUME, timeout=2): [client("weir"), broken, client("floor")]}
                self.assertEqual(self.measure(plan), [("first", "weir", 2), ("first", "floor", 2)])
                self.assertIn(cause, self.errors.getvalue())

    def test_a_client_that_writes_the_wrong_records_has_no_row(self):
        data = f"if [ $0 = read_back ]; then {ANSWER.replace('7', '8')}; else {ANSWER}; fi"
        self.assertEqual(self.measure({replace(CONSUME, action="produce"): [client("weir")]}, data), [])

    def test_a_serde_that_gets_other_values_has_no_row(self):
        for action in ("json_read", "json_write", "avro_read", "avro_write"):
            with self.subTest(action):
                workload = replace(CONSUME, action=action)
                self.assertFalse(workload.needs_broker)
                plan = {workload: [client("weir"), client("java", ANSWER.replace("7", "8"))]}
                self.assertEqual(self.measure(plan), [("first", "weir", 2)])

    def test_a_topic_that_cannot_be_deleted_loses_nothing(self):
        plan = {replace(CONSUME, action="produce"): [client("weir")]}
        self.assertEqual(self.measure(plan, f"[ $0 != drop ] && {ANSWER}"), [("first", "weir", 2)])

    def test_an_input_that_cannot_be_made_loses_only_its_workload(self):
        plan = {CONSUME: [client("weir")], replace(CONSUME, name="second", codec="lz4"): [client("weir")]}
        data = f'case "$*" in *codec=none*) exit 1;; esac; {ANSWER}'
        self.assertEqual(self.measure(plan, data), [("second", "weir", 2)])

    def test_an_interruption_keeps_the_workloads_that_have_finished(self):
        plan = {CONSUME: [client("weir")], replace(CONSUME, name="second"): [client("weir")]}
        with mock.patch("os.sync", side_effect=[None, KeyboardInterrupt]), self.assertRaises(KeyboardInterrupt):
            self.measure(plan)
        self.assertEqual([entry["workload"] for entry in self.saved()], ["first"])
        self.assertIn("| first", self.output.getvalue())
        self.assertIn(">first<", self.options.chart.read_text())
