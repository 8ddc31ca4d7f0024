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
from benchmarks.harness.bench import Bench, SerdeBench
from benchmarks.harness.clients import Client
from benchmarks.harness.programs import Program
from benchmarks.harness.workloads import COMPARISON, RESPONSIVENESS, SCALING, Workload

CONSUME = Workload("first", "consume", 10, runs=2)
RESULT = json.dumps({"records": 10, "checksum": 7, "cpu_ns": 500, "wall_ns": 1000, "peak_rss_kib": 1000})
ANSWER = f"echo '{RESULT}'"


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

    def measure(self, plan, data=ANSWER):
        core = min(os.sched_getaffinity(0))
        program = Program(["sh", "-c", data])
        bench = Bench("", self.directory, core, core, program, program, program)
        serdes = SerdeBench(core, program)
        rows = cli.measure_all(lambda each: bench if each.needs_broker else serdes, plan, self.options)
        return [(row.workload.name, row.client, len(row.runs)) for row in rows]

    def saved(self):
        return json.loads(self.options.json.read_text())

    def test_the_json_has_an_object_for_each_compared_client(self):
        self.measure({CONSUME: [client("weir"), client("weir-system-rocksdb")]})
        self.assertEqual(self.saved(), [{"workload": "first", "client": "weir", "cpu_ns_per_record": 50,
                                         "records_per_second": 10_000_000, "peak_rss_mb": 1}])
        self.assertIn("weir-system-rocksdb", self.output.getvalue())

    def test_every_workload_is_reported(self):
        java = client("java", f"while read -r job; do {ANSWER}; done", resident=True)
        workloads = [replace(each, runs=1) for each in (*COMPARISON, *RESPONSIVENESS, *SCALING)]
        rows = self.measure({workload: [client("weir"), java] for workload in workloads})
        self.assertEqual(rows, [(each.name, name, 1) for each in workloads for name in ("weir", "java")])

    def test_a_workload_has_more_records_than_keys(self):
        self.assertEqual([each.name for each in SCALING if each.keys >= each.records], [])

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
        plan = {replace(CONSUME, action="json_read"): [client("weir"), client("java", ANSWER.replace("7", "8"))]}
        self.assertEqual(self.measure(plan), [("first", "weir", 2)])

    def test_a_topic_that_cannot_be_deleted_loses_nothing(self):
        plan = {replace(CONSUME, action="produce"): [client("weir")]}
        self.assertEqual(self.measure(plan, f"[ $0 != drop ] && {ANSWER}"), [("first", "weir", 2)])

    def test_an_input_that_cannot_be_made_loses_only_its_workload(self):
        plan = {CONSUME: [client("weir")], replace(CONSUME, name="second"): [client("weir")]}
        self.assertEqual(self.measure(plan, f'[ "$2" != topic=first ] && {ANSWER}'), [("second", "weir", 2)])

    def test_an_interruption_keeps_the_workloads_that_have_finished(self):
        plan = {CONSUME: [client("weir")], replace(CONSUME, name="second"): [client("weir")]}
        with mock.patch("os.sync", side_effect=[None, KeyboardInterrupt]), self.assertRaises(KeyboardInterrupt):
            self.measure(plan)
        self.assertEqual([entry["workload"] for entry in self.saved()], ["first"])
        self.assertIn("| first", self.output.getvalue())
        self.assertIn(">first<", self.options.chart.read_text())
