"""Reads the libraries' symbol tables: nothing that they define may have a name that a dependency could define too."""

import re
import tempfile
import unittest
from pathlib import Path

from test_packaging import BUILD, HERE, run

# One such name, anywhere in a symbol, sets it apart from a dependency's own.
RENAMED = re.compile(r"\bweir_\w+::")
# Weir, the standard library, and what compilers and linkers add.
OURS = re.compile(r"weir(_\w+)?|std|_[_A-Z]\w+|_(init|fini|end|edata)")
KEYWORDS = {"const", "volatile", "operator", "decltype"}


def foreign_names(symbol: str) -> set[str]:
    """The outermost names in a demangled symbol that are not ours. Those in template arguments count."""
    if RENAMED.search(symbol):
        return set()
    function = re.match(r"(?:[\w ]+[ *&])?(?<!operator )(\w+)(?:$|[(<\[])", symbol)
    scopes = re.findall(r"(?<![\w:~])(\w+)::", symbol)
    names = [*scopes, function[1]] if function and not symbol.startswith("typeinfo") else scopes
    return {name for name in names if not OURS.fullmatch(name) and name not in KEYWORDS}


def defined_symbols(library: Path) -> list[tuple[str, str]]:
    """The type and the demangled name of each symbol that the library offers to a linker."""
    table = "--extern-only" if library.suffix == ".a" else "--dynamic"
    lines = run("nm", "--defined-only", table, library).replace("DW.ref.", "")
    return re.findall(r"^[0-9a-f]+ (\w) (.+)$", run("c++filt", "--no-recurse-limit", input=lines), re.MULTILINE)


class Symbols(unittest.TestCase):
    def check(self, library: Path) -> None:
        symbols = defined_symbols(library)
        self.assertTrue(any(symbol.startswith("weir::") for _, symbol in symbols), library)
        # Only Weir defines its own functions that are not inline, whatever types they take.
        leaks = {name: symbol for kind, symbol in symbols if not (kind == "T" and symbol.startswith("weir::"))
                 for name in foreign_names(symbol)}
        self.assertFalse(leaks, f"{library.name} leaks these; cmake/private_symbols.sh lists the dependencies")

    def check_sample(self, library: str, *options: str) -> None:
        with tempfile.TemporaryDirectory() as build:
            run("cmake", "-G", "Ninja", "-S", HERE / "sample_module", "-B", build, *options)
            run("cmake", "--build", build)
            self.check(Path(build, library))
            run(Path(build, "sample"))

    def test_foreign_names_are_told_from_ours(self) -> None:
        for symbol, names in {
            "asio::detail::scheduler::stop()": {"asio"},
            "asio_signal_handler": {"asio_signal_handler"},
            "int pick<int>(int)": {"pick"},
            "typeinfo for fmt::v9::format_error": {"fmt"},
            "std::unique_ptr<rocksdb::DB, std::default_delete<rocksdb::DB> >::~unique_ptr()": {"rocksdb"},
            "void weir::use<utf8::exception>()": {"utf8"},
            "std::vector<weir_asio::ip::address>::clear()": set(),
            "operator new(unsigned long, void*)": set(),
        }.items():
            self.assertEqual(foreign_names(symbol), names, symbol)

    def test_the_libraries_of_this_build(self) -> None:
        for module in ("protocol", "assignor", "client", "consumer", "producer", "testing", "streams"):
            with self.subTest(module):
                built = [Path(BUILD, module, f"libweir_{module}{suffix}") for suffix in (".a", ".so")]
                self.check(max(filter(Path.exists, built), key=lambda library: library.stat().st_mtime))

    # The samples are not optimised, so that every inline function that they use has a symbol.

    def test_a_static_library_in_a_project_with_link_time_optimisation(self) -> None:
        self.check_sample("libweir_sample.a", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON")

    def test_a_shared_library(self) -> None:
        self.check_sample("libweir_sample.so", "-DBUILD_SHARED_LIBS=ON")
