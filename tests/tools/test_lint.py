"""Which translation units tools/lint checks, and the key under which it remembers a clean one."""

import tempfile
import unittest
from pathlib import Path
from unittest import mock

from linting import tidy

FILES = {
    ".clang-tidy": "Checks: a",
    "m/src/a.cpp": '#include <vector>\n#include "m/src/a.hpp"\n',
    "m/src/a.hpp": "#include <weir/b.hpp>\n",
    "m/include/weir/b.hpp": '#include "m/src/a.hpp"\n',
    "m/src/unrelated.hpp": "",
}


def key(changes, flag="-O2", version="19"):
    """The key of m/src/a.cpp in a new checkout."""
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory).resolve()
        for name, text in {**FILES, **changes}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        with mock.patch.object(tidy, "ROOT", root):
            return tidy.Unit(root / "m/src/a.cpp", (f"-I{root}", f"-I{root}/m/include", flag)).key(version)


class CacheKeyTest(unittest.TestCase):
    def test_ignores_the_place_of_the_checkout_and_files_that_are_not_included(self):
        self.assertEqual(key({}), key({"m/src/unrelated.hpp": "int x;"}))

    def test_changes_with_each_input(self):
        keys = [key({}), key({}, flag="-O0"), key({}, version="20"), key({"m/.clang-tidy": ""}),
                *(key({name: FILES[name] + "\n"}) for name in FILES if "unrelated" not in name)]
        self.assertEqual(len(set(keys)), len(keys))


class CoverTest(unittest.TestCase):
    def test_an_uncompiled_file_takes_the_nearest_flags_even_beside_generated_code(self):
        with tempfile.TemporaryDirectory() as directory:
            root = Path(directory).resolve()
            for name in ("generated.pb.cc", "a.cpp", "lonely.hpp"):
                (root / name).write_text("")
            compiled = [tidy.Unit(root / "generated.pb.cc", ("-DGENERATED",)), tidy.Unit(root / "a.cpp", ("-DA",))]
            self.assertEqual(tidy.units_covering([root / "lonely.hpp"], compiled),
                             [tidy.Unit(root / "lonely.hpp", ("-DA",))])
