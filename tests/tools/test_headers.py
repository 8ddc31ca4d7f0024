"""Each public header compiles alone. That none includes a private dependency is for test_layering.py."""

import functools
import os
import re
import unittest
from concurrent.futures import ThreadPoolExecutor

from compiler import INCLUDE_FOLDERS, complaints

HEADERS = {str(path.relative_to(folder)): path for folder in INCLUDE_FOLDERS for path in folder.rglob("*.hpp")}


@functools.cache
def reach(header: str) -> frozenset[str]:
    """The header and all of Weir's that it includes, directly or not."""
    included = re.findall(r"^#include <(weir/.*)>", HEADERS[header].read_text(), re.MULTILINE)
    return frozenset({header}).union(*map(reach, included))


def chains() -> list[list[str]]:
    """The fewest lists that hold all headers, each after only such ones as it includes anyway.

    A header then sees nothing that it would not see alone, so a list can be one translation unit. The standard library
    is most of a unit's cost.
    """
    follower: dict[str, str] = {}

    def find_leader(header: str, tried: set[str]) -> bool:
        for leader in sorted(reach(header) - {header}):
            if leader not in tried:
                tried.add(leader)
                if leader not in follower or find_leader(follower[leader], tried):
                    follower[leader] = header
                    return True
        return False

    found = [[header] for header in sorted(HEADERS) if not find_leader(header, set())]
    for chain in found:
        while chain[-1] in follower:
            chain.append(follower[chain[-1]])
    return found


class HeadersTest(unittest.TestCase):
    def test_each_compiles_alone(self) -> None:
        units = chains()
        self.assertIn("weir/streams.hpp", HEADERS)
        self.assertCountEqual([header for unit in units for header in unit], HEADERS)
        sources = ["".join(f"#include <{header}>\n" for header in unit) for unit in units]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            if found := "".join(pool.map(complaints, sources)):
                self.fail(f"\n{found}")
