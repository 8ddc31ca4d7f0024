"""Doctors a sound history in each way that tools/chaos must notice."""

import contextlib
import io
import random
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from unittest import mock

from faults import checker, cli, nemesis, resources, run, workers, workloads
from faults.checker import Anomaly, Kind
from faults.history import History
from faults.resources import Usage

# Three events, of which p.1:16 shares its keys with p.1:0. An aborted transaction fills offsets 0 to 2 of the copies.
READ_BACK = """\
record events 0 0 a p.1:0
record events 0 1 b p.1:1
record events 0 2 c p.1:16
record copies 0 3 - p.1:0@c.1:2
record copies 0 4 - p.1:1@c.1:2
record copies 0 6 - p.1:16@c.1:3
record exactly-once-tallies 0 0 all/0 1:1
record exactly-once-tallies 0 1 all/1 1:1
record exactly-once-tallies 0 2 p.1/0/1 1:1
record exactly-once-tallies 0 3 all/0 2:3
record exactly-once-tallies 0 4 p.1/0/0 2:3
record at-least-once-tallies 0 0 all/0 2:3
record at-least-once-tallies 0 1 all/1 1:1
record at-least-once-tallies 0 2 p.1/0/1 2:1
record at-least-once-tallies 0 3 p.1/0/0 2:3
record at-least-once-tallies 0 4 p.1/0/0 1:1
commit kip848 events 0 2
commit cooperative events 0 1
commit kip848 events 0 2
commit kip848 events 0 3
"""
MEMBER = """\
assigned events 0
assigned copies 0
read events 0 0 p.1:0
read events 0 1 p.1:1
read events 0 2 p.1:16
read copies 0 3 p.1:0@c.1:2
read copies 0 4 p.1:1@c.1:2
read copies 0 6 p.1:16@c.1:3
"""
SOUND = {
    "java": READ_BACK,
    "p.1": "acked 0 0 0\nacked 1 0 -1\nrefused 2\nerror TIMED_OUT\nacked 16 0 2\nacked 17 0",
    "c.1": "aborted c.1:1\ncommitted c.1:2\n",
    "cooperative-1.1": MEMBER,
    "kip848-1.1": MEMBER + "revoked events 0\nassigned events 0\nread events 0 2 p.1:16\n",
    "kip848-2.1": "assigned events 0\nread events 0 1 p.1:1\n",
}


def anomalies(*edits):
    texts = dict(SOUND)
    for name, old, new in edits:
        assert old in texts[name], old
        texts[name] = texts[name].replace(old, new)
    history = History()
    history.add_read_back(re.sub(r"(?m)^record .*", r"\g<0> 0", texts.pop("java")))
    for process, text in texts.items():
        history.add_journal(process, text)
    return checker.check(history)


class HistoryTest(unittest.TestCase):
    def expect(self, kind, words, *edits):
        found = anomalies(*edits)
        self.assertTrue(any(anomaly.kind is kind and words in anomaly.detail for anomaly in found), found)

    def test_repeats_after_a_rebalance_stale_updates_and_a_torn_line_are_no_anomalies(self):
        self.assertEqual(anomalies(), [])

    def test_an_acknowledged_write_is_lost(self):
        self.expect(Kind.LOST, "p.1:1 was", ("java", "record events 0 1 b p.1:1\n", ""))

    def test_an_acknowledgement_names_the_wrong_place(self):
        self.expect(Kind.LOST, "offset 1", ("p.1", "acked 16 0 2", "acked 16 0 1"))
        self.expect(Kind.LOST, "events-1", ("p.1", "acked 1 0 -1", "acked 1 1 -1"))

    def test_a_write_is_duplicated(self):
        self.expect(Kind.DUPLICATED, "in events 2 times",
                    ("java", "c p.1:16\n", "c p.1:16\nrecord events 1 0 b p.1:1\n"))

    def test_writes_are_reordered(self):
        self.expect(Kind.REORDERED, "p.1:0 follows p.1:1 in events",
                    ("java", "a p.1:0", "a p.1:1"), ("java", "b p.1:1", "b p.1:0"))

    def test_a_write_that_was_reported_as_not_persisted_is_there(self):
        self.expect(Kind.PHANTOM, "not persisted", ("p.1", "acked 1 0 -1", "refused 1"))

    def test_a_member_skips_a_record_although_another_reads_it(self):
        self.expect(Kind.SKIPPED, "after offset 0", ("kip848-1.1", "read events 0 1 p.1:1\n", ""))

    def test_a_record_is_skipped_between_two_owners(self):
        self.expect(Kind.SKIPPED, "cooperative never read events-0 offset 1",
                    ("cooperative-1.1", "read events 0 1 p.1:1\n", "revoked events 0\nassigned events 0\n"))

    def test_a_member_rewinds(self):
        self.expect(Kind.REWOUND, "after offset 2", ("kip848-1.1", "revoked events 0\nassigned events 0\n", ""))

    def test_a_member_reads_a_revoked_partition(self):
        self.expect(Kind.UNOWNED, "kip848-1.1", ("kip848-1.1", "0\nassigned events 0\n", "0\n"))

    def test_a_member_reads_other_bytes(self):
        self.expect(Kind.PHANTOM, "p.1:7", ("kip848-2.1", "p.1:1", "p.1:7"))

    def test_a_member_reads_an_aborted_record(self):
        self.expect(Kind.ABORTED_READ, "cooperative-1.1",
                    ("cooperative-1.1", "read copies 0 3", "read copies 0 0 p.1:0@c.1:1\nread copies 0 3"))

    def test_an_aborted_transaction_is_committed(self):
        self.expect(Kind.ABORTED_READ, "Java read", ("c.1", "committed c.1:2", "aborted c.1:2"))

    def test_a_committed_transaction_is_aborted(self):
        self.expect(Kind.LOST, "c.1:1", ("c.1", "aborted c.1:1", "committed c.1:1"))

    def test_a_transaction_is_torn(self):
        self.expect(Kind.SKIPPED, "p.1:1 was never copied", ("java", "record copies 0 4 - p.1:1@c.1:2\n", ""))

    def test_an_event_is_copied_twice(self):
        self.expect(Kind.DUPLICATED, "in copies", ("java", "record copies 0 6", "record copies 0 5 - p.1:1@c.1:3\n"
                                                   "record copies 0 6"))

    def test_copies_are_reordered(self):
        self.expect(Kind.REORDERED, "in copies",
                    ("java", "3 - p.1:0@", "3 - p.1:1@"), ("java", "4 - p.1:1@", "4 - p.1:0@"))

    def test_a_copy_has_no_original(self):
        self.expect(Kind.PHANTOM, "p.1:9 is in copies", ("java", "p.1:1@", "p.1:9@"))

    def test_a_committed_offset_moves_back(self):
        self.expect(Kind.COMMIT_MOVED_BACK, "at 2, then at 1", ("java", "kip848 events 0 3", "kip848 events 0 1"))

    def test_exactly_once_counts_wrongly(self):
        for wrong in ("3:3", "1:1", "2:1"):
            self.expect(Kind.WRONG_AGGREGATE, "for p.1/0/0", ("java", "0 4 p.1/0/0 2:3", f"0 4 p.1/0/0 {wrong}"))

    def test_exactly_once_misses_or_invents_a_key(self):
        edit = "java", "0 2 p.1/0/1 1:1", "0 2 p.9/0/1 1:1"
        self.expect(Kind.WRONG_AGGREGATE, "for p.1/0/1", edit)
        self.expect(Kind.WRONG_AGGREGATE, "for p.9/0/1", edit)

    def test_exactly_once_repeats_an_update_on_its_way_to_the_right_total(self):
        self.expect(Kind.WRONG_AGGREGATE, "as 2, then as 2", ("java", "0 0 all/0 1:1", "0 0 all/0 2:3"))

    def test_at_least_once_hides_a_loss_behind_a_repeat(self):
        self.expect(Kind.SKIPPED, "0x2 to p.1/0/0", ("java", "0 3 p.1/0/0 2:3", "0 3 p.1/0/0 2:1"))

    def test_at_least_once_invents_an_event(self):
        self.expect(Kind.WRONG_AGGREGATE, "0x4 of no event", ("java", "0 3 p.1/0/0 2:3", "0 3 p.1/0/0 3:7"))


# Topic, key, value and timestamp. The results were worked out from the manual's definitions. Amounts that end in 1 are
# in the group g1, and so on. The right 2 lies at the far end of the left 1's reach, and the right 101 just beyond.
OPERATED = """\
lefts a 1 2999
lefts a 10 3000
lefts b 1001 4499
lefts b 10001 6000
rights a 2 3999
rights a 101 4001
rows 1 7 0
rows 2 7 0
rows 3 8 0
rows 2 - 0
rows 4 9 0
targets 7 old 0
targets 8 gone 0
targets 7 new 0
targets 8 - 0
lefts a 1 2000000000
results wall-clock/a 1 2000000000
results tumbling/a/0/3000 1 2999
results tumbling/a/3000/6000 10 3000
results tumbling/b/3000/6000 1001 4499
results tumbling/b/6000/9000 10001 6000
results hopping/g0/0/4000 10 3000
results hopping/g0/1500/5500 10 3000
results hopping/g0/3000/7000 10 3000
results hopping/g1/0/4000 1 2999
results hopping/g1/1500/5500 1002 4499
results hopping/g1/3000/7000 11002 6000
results hopping/g1/4500/8500 10001 6000
results hopping/g1/6000/10000 10001 6000
results sessions/g0/3000/3000 10 3000
results sessions/g1/2999/4499 1002 4499
results sessions/g1/6000/6000 10001 6000
results outer-join/a 1+2 3999
results outer-join/a 10+2 3999
results outer-join/a +101 4001
results outer-join/b 1001+ 4499
results outer-join/b 10001+ 6000
results left-join/g0 10+ 3000
results left-join/g1 1+ 2999
results left-join/g1 1001+101 4499
results left-join/g1 10001+ 6000
results stream-time/g1/3000/6000 101 4001
results stream-time/g2/3000/6000 2 3999
results wall-clock/a 2 3999
results wall-clock/a 101 4001
results foreign-key/1 7+old 0
results foreign-key/2 7+old 0
results foreign-key/3 8+gone 0
results foreign-key/2 - 0
results foreign-key/1 7+new 0
results foreign-key/3 - 0
"""


def operated(text):
    history = History()
    for offset, line in enumerate(text.splitlines()):
        topic, rest = line.split(" ", 1)
        history.add_read_back(f"record {topic} 0 {offset} {rest}")
    return history


class ModelTest(unittest.TestCase):
    FINAL = [line for line in OPERATED.splitlines(keepends=True)
             if line.startswith("results") and "foreign-key" not in line and "2000000000" not in line]

    def found(self, old, new):
        self.assertIn(old, OPERATED)
        return checker.check(operated(OPERATED.replace(old, new)))

    def kinds(self, old, new):
        return {anomaly.kind for anomaly in self.found(old, new)}

    def test_passing_rows_and_windows_that_stay_open_are_no_anomalies(self):
        self.assertEqual(checker.check(operated(OPERATED)), [])

    def test_any_result_is_missing(self):
        for line in self.FINAL:
            self.assertEqual(self.found(line, ""),
                             [(Kind.MISSING_RESULT, "{1} = {2} at {3} never came".format(*line.split()))])

    def test_any_result_comes_twice(self):
        for line in self.FINAL:
            self.assertEqual(self.found(line, 2 * line),
                             [(Kind.REPEATED_RESULT, "{1} = {2} at {3} came 2 times".format(*line.split()))])

    def test_a_window_drops_a_record_or_counts_it_twice(self):
        for wrong in ("10001", "12003"):
            self.assertEqual(self.kinds("7000 11002", f"7000 {wrong}"), {Kind.MISSING_RESULT, Kind.WRONG_RESULT})

    def test_a_suppression_lets_an_update_through(self):
        final = "results hopping/g1/1500/5500 1002"
        self.assertEqual(self.found(final, f"results hopping/g1/1500/5500 1 2999\n{final}"),
                         [(Kind.WRONG_RESULT, "hopping/g1/1500/5500 = 1 at 2999")])

    def test_a_session_is_split(self):
        self.assertEqual(self.kinds("g1/2999/4499 1002", "g1/2999/2999 1 2999\nresults sessions/g1/4499/4499 1001"),
                         {Kind.MISSING_RESULT, Kind.WRONG_RESULT})

    def test_a_record_is_both_unmatched_and_matched(self):
        pair = "results outer-join/a 1+2"
        self.assertEqual(self.found(pair, f"results outer-join/a 1+ 2999\n{pair}"),
                         [(Kind.WRONG_RESULT, "outer-join/a = 1+ at 2999")])

    def test_a_result_has_the_wrong_timestamp(self):
        self.assertEqual(self.kinds("1+2 3999", "1+2 2999"), {Kind.MISSING_RESULT, Kind.WRONG_RESULT})

    def test_a_row_is_stale_survives_its_delete_or_is_lost(self):
        for line, instead, detail in (("1 7+new 0", "1 7+old 0", "1 ends as 7+old, not 7+new"),
                                      ("2 - 0", "2 7+new 0", "2 ends as 7+new, not deleted"),
                                      ("3 - 0", "3 8+gone 0", "3 ends as 8+gone, not deleted"),
                                      ("1 7+new 0", "1 - 0", "1 ends as deleted, not 7+new")):
            self.assertEqual(self.found(f"key/{line}", f"key/{instead}"), [(Kind.WRONG_ROW, f"foreign-key/{detail}")])

    def test_a_run_waits_for_the_results_of_the_closing_records_only(self):
        ends = ("lefts a 1 5\nrights a 2 1000000000\nrights a 2 2000000000\n"
                "results wall-clock/a 2 1000000000\nresults stream-time/g2/999999000/1000002000 2 1000000000\n")
        self.assertEqual(run.pending_results(operated(ends)), ["outer-join/a = +2 at 1000000000 never came"])
        self.assertEqual(run.pending_results(operated(ends + "results outer-join/a +2 1000000000\n")), [])


class NemesisTest(unittest.TestCase):
    def rage(self, *outcomes):
        """Runs one fault that has these outcomes, and then breaks down."""
        raging = nemesis.Nemesis(None, None, None, [], lambda _: None)
        lane = nemesis.Lane({"fault": mock.Mock(side_effect=[*outcomes, OSError("no node")])}, rest=0)
        with mock.patch.object(raging, "lanes", return_value={"lane": lane}), self.assertRaises(OSError), \
                raging.raging(1, spare_processes=False):
            self.assertTrue(raging.over.wait(60))
        return raging.counts()

    def test_only_faults_that_hit_count_and_one_that_breaks_down_ends_the_run(self):
        self.assertEqual(self.rage("a client", None, "a node"), {"fault": 2})

    def test_a_client_that_does_no_work_is_spared(self):
        idle, busy = (mock.Mock(client=client, worked_at=time.monotonic() + offset)
                      for client, offset in zip(workloads.CLIENTS, (-nemesis.IDLE_SECONDS, 3600)))
        raging = nemesis.Nemesis(None, None, None, [idle, busy], print)
        self.assertEqual({raging.choose(random.Random(seed)) for seed in range(20)}, {busy})
        self.assertRaises(nemesis.NoTarget, raging.choose, random.Random(1), lambda client: client == idle.client)

    def test_four_seeds_have_both_protocols_with_and_without_tls(self):
        plans = [run.Plan(seed, 1, False, Path(), Path()) for seed in range(5, 9)]
        self.assertEqual(len({(plan.tls, plan.transaction_version) for plan in plans}), 4)


class ProgressTest(unittest.TestCase):
    def test_a_group_lags_on_its_own_inputs_only(self):
        ends = {("events", 0): 5, ("events", 1): 0, ("copies", 0): 9, ("exactly-once-x-repartition", 0): 7,
                ("exactly-once-weir-record-repartition", 0): 2}
        self.assertEqual(list(run.lags("copier", {("events", 0): 5}, ends)), [])
        self.assertEqual(list(run.lags("kip848", {("events", 0): 5, ("copies", 0): 8}, ends)),
                         ["kip848 has committed copies-0 at 8 of 9"])
        self.assertEqual(list(run.lags("exactly-once", {("events", 0): 5}, ends)),
                         ["exactly-once has committed exactly-once-x-repartition-0 at 0 of 7"])

    def test_the_operators_lag_on_the_topics_of_their_join_by_foreign_key(self):
        ends = {("events", 0): 5, ("rows", 0): 1, ("operators-x-subscription-response-topic", 0): 2,
                ("operators-x-changelog", 0): 3}
        self.assertEqual(list(run.lags("operators", {}, ends)),
                         ["operators has committed rows-0 at 0 of 1",
                          "operators has committed operators-x-subscription-response-topic-0 at 0 of 2"])

    def test_lag_is_an_anomaly_once_the_time_is_up(self):
        self.assertEqual(run.await_progress(lambda: ["it lags"], seconds=0), [(Kind.STUCK, "after 0 s, it lags")])
        self.assertEqual(run.await_progress(mock.Mock(side_effect=[["it lags"], []])), [])


class WorkerTest(unittest.TestCase):
    def start(self, script):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        program = directory / "program"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        worker = workers.Worker(workloads.CLIENTS[0], program, {}, directory)
        worker.start()
        self.addCleanup(worker.kill)
        return worker

    def test_a_client_that_ends_by_itself_is_an_anomaly_even_if_a_kill_follows(self):
        worker = self.start("echo boom >&2; exit 1")
        worker.process.wait()
        worker.kill()
        self.assertEqual(worker.anomalies, [(Kind.CRASHED, "producer-1.1 ended with status 1: boom")])

    def test_a_data_race_ends_a_client_at_once(self):
        worker = self.start("echo $TSAN_OPTIONS")
        worker.process.wait()
        self.assertIn("halt_on_error=1", worker.file(".journal").read_text())

    def test_a_client_that_does_not_close_is_an_anomaly(self):
        worker = self.start("exec sleep 600")
        with mock.patch.object(subprocess.Popen, "wait", side_effect=[subprocess.TimeoutExpired("", 0), 0]):
            process = worker.process
            worker.stop()
        process.wait()
        self.assertEqual([anomaly.kind for anomaly in worker.anomalies], [Kind.STUCK])

    def test_only_work_after_the_mark_is_progress(self):
        worker = self.start("echo acked 0 0 0; echo error TIMED_OUT")
        worker.process.wait()
        self.assertTrue(worker.has_worked_since((worker.mark()[0], 0)))
        self.assertFalse(worker.has_worked_since((worker.mark()[0], len("acked 0 0 0\n"))))
        self.assertEqual([worker.watch(), worker.watch()], [True, False])


class SoakTest(unittest.TestCase):
    def growth(self, usage_at, heap_at=lambda i: 7, samples=100):
        journal = "".join(f"heap {heap_at(i)}\n" for i in range(samples))
        outcome = run.Outcome(usage={"c": [usage_at(i) for i in range(samples)]})
        outcome.history.add_journal("c.1", journal)
        return [anomaly.detail for gauge in outcome.gauges("c") for anomaly in resources.check_flat("c", gauge)]

    def test_warming_up_and_spikes_are_flat(self):
        self.assertEqual(self.growth(lambda i: Usage(1000 * min(i, 20), 5, 90 if i % 10 == 9 else 12)), [])

    def test_each_leak_is_named(self):
        self.assertEqual(self.growth(lambda i: Usage(100 * i, 5, 12)), ["memory_kib of c went from 3700 to 8700"])
        self.assertEqual(self.growth(lambda i: Usage(9, i // 20, 12)), ["threads of c went from 1 to 4"])
        self.assertEqual(self.growth(lambda i: Usage(9, 5, i // 4)), ["descriptors of c went from 9 to 21"])
        self.assertEqual(self.growth(lambda i: Usage(9, 5, 12, 2 * i)), ["table_files of c went from 74 to 174"])
        self.assertEqual(self.growth(lambda i: Usage(9, 5, 12), lambda i: 30 * (i + 1)),
                         ["heap_kib of c went from 1140 to 2640"])

    def test_a_client_without_samples_does_not_pass(self):
        self.assertEqual(len(self.growth(lambda i: Usage(9, 5, 12), samples=0)), 5)
        self.assertEqual(len(self.growth(lambda i: Usage(9, 5, 12), lambda i: 0)), 1)


class ExitStatusTest(unittest.TestCase):
    def conduct(self, **behaviour):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory())) / "run"
        directory.mkdir()
        output = io.StringIO()
        with mock.patch.object(cli, "perform", **behaviour), contextlib.redirect_stdout(output), \
                contextlib.redirect_stderr(output):
            status = cli.conduct(run.Plan(7, 1, False, Path(), directory), keep=False)
        return status, directory.exists(), output.getvalue()

    def test_a_clean_run_leaves_nothing(self):
        self.assertEqual(self.conduct(return_value=run.Outcome())[:2], (0, False))

    def test_the_summary_shows_a_group_that_the_faults_have_starved(self):
        output = self.conduct(return_value=run.Outcome(working=[{"copier"}, set()]))[2]
        self.assertRegex(output, "copier 50%.*operators 0%")

    def test_an_anomaly_is_printed_and_its_evidence_kept(self):
        status, kept, output = self.conduct(return_value=run.Outcome(anomalies=[Anomaly(Kind.LOST, "p.1:0")]))
        self.assertEqual((status, kept), (1, True))
        self.assertIn("ANOMALY lost write: 1\n  p.1:0\n", output)

    def test_a_run_that_breaks_down_does_not_pass(self):
        self.assertEqual(self.conduct(side_effect=OSError("no java"))[:2], (2, True))
        self.assertEqual(self.conduct(side_effect=ValueError("a bad line"))[:2], (2, True))
