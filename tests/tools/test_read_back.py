"""The read-back of tools/chaos goes by the transactions' markers alone."""

import struct
import unittest

from faults import read_back
from kafka.probe import NotReady


def batch(base, count, producer=-1, attributes=0, records=b""):
    body = struct.pack(">ibIhiqqqhii", 0, 2, 0, attributes, count - 1, 0, 0, producer, 0, 0, count) + records
    return struct.pack(">qi", base, len(body)) + body


def records(base, count, producer):
    return batch(base, count, producer, 0x10)


def marker(offset, producer, commits):
    return batch(offset, 1, producer, 0x30, bytes([32, 0, 0, 0, 8, 0, 0, 0, commits, 12, 0, 0, 0, 0, 0, 0, 0]))


class ReadBackTest(unittest.TestCase):
    def test_only_plain_and_committed_records_count(self):
        log = (records(0, 2, 7) + records(2, 1, 8) + batch(3, 1, producer=9) + marker(4, 7, False) + records(5, 1, 7)
               + marker(6, 7, True) + marker(7, 8, True) + batch(8, 1, records=b"cut off")[:-1])
        committed = {("t", 0): read_back.committed_ranges(read_back.parse_batches(log))}
        lines = [f"t 0 {offset} line {offset}" for offset in (0, 1, 2, 3, 5, 8)]
        self.assertEqual(list(read_back.keep_committed(lines, committed)), ["line 2", "line 3", "line 5"])

    def test_records_have_their_offsets_times_and_nulls(self):
        two = bytes([16, 0, 0, 0, 2]) + b"k\2v\0" + bytes([16, 0, 0xD0, 0x0F, 2, 2]) + b"l\1\0"
        parsed, = read_back.parse_batches(batch(5, 2, records=two))
        self.assertEqual(list(read_back.parse_records(parsed)), [(5, "k", "v", 0), (6, "l", "-", 1000)])

    def test_an_open_transaction_is_waited_for(self):
        with self.assertRaisesRegex(NotReady, "producer 7 at offset 3 has no marker"):
            read_back.committed_ranges(read_back.parse_batches(records(3, 2, 7) + marker(5, 8, True)))
