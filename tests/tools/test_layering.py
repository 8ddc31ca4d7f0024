"""Includes point one way between modules, and nothing private shows through a public header."""

import os
import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = re.compile(r'^\s*#\s*include\s*([<"][^>"]+[>"])', re.MULTILINE)

# For each module, the others whose public headers it may include, and those whose src/ it may include too.
PUBLIC_ACCESS = {
    "protocol": set(),
    "assignor": {"protocol"},
    "client": {"protocol"},
    "consumer": {"protocol", "assignor", "client"},
    "producer": {"protocol", "client"},
    "testing": {"protocol", "assignor", "client", "consumer", "producer"},
    "streams": {"protocol", "assignor", "client", "consumer", "producer", "testing"},
}
PRIVATE_ACCESS = {**PUBLIC_ACCESS, "testing": {"protocol", "assignor", "client"},
                  "streams": {"protocol", "assignor", "client", "testing"}}
# A streams config embeds the clients' configs, so it reads and checks them with their tables of keys.
KEY_TABLES = {"consumer/src/consumer_config.hpp", "producer/src/base/producer_config.hpp"}
# Streams and the model cluster must choose partitions and match patterns as the clients do.
CLIENT_RULES = {"consumer/src/topic_pattern.hpp", "producer/src/base/partitioner.hpp"}
# No other header includes this one, so only those who use it need the library.
OPTIONAL_JSON = ("streams/include/weir/streams/json.hpp", "<nlohmann/json.hpp>")
PROGRAMS = ("tools", "examples")


def resolve(source, name, files):
    """The file of the project that an include names, if any."""
    places = [os.path.dirname(source), "", *(f"{module}/include" for module in PUBLIC_ACCESS)]
    paths = (os.path.normpath(os.path.join(place, name)) for place in places)
    return next((path for path in paths if path in files), None)


def is_public(path):
    return path.split("/")[1] == "include"


def objection(source, include, files):
    target = resolve(source, include[1:-1], files)
    owner = source.split("/")[0]
    if target is None:
        if include.startswith(('"', "<weir/")):
            return "no such header"
        if (source, include) == OPTIONAL_JSON:
            return None
        if is_public(source) and not re.fullmatch(r"<[a-z_]+>", include):
            return "a public header includes only the standard library and Weir"
        if include.startswith("<asio") and not source.startswith("client/src/"):
            return "only the client uses Asio"
        if include.startswith("<librdkafka") and not source.startswith("tools/benchmarks/"):
            return "only the benchmarks use librdkafka"
        return None

    other = target.split("/")[0]
    if owner in PROGRAMS:
        return None if other in PROGRAMS or is_public(target) else "programs use only public headers"
    if other != owner and other not in PUBLIC_ACCESS[owner]:
        return f"{owner} may not depend on {other}"
    if is_public(target):
        return None
    if is_public(source):
        return "a public header includes a private one"
    if source.startswith("streams/src/config/") and target in KEY_TABLES:
        return None
    if source.startswith(("streams/src/", "testing/src/")) and target in CLIENT_RULES:
        return None
    return None if other == owner or other in PRIVATE_ACCESS[owner] else f"{owner} uses only the public API of {other}"


class LayeringTest(unittest.TestCase):
    def test_every_include_of_the_project(self):
        files = {str(path.relative_to(ROOT)) for top in (*PUBLIC_ACCESS, *PROGRAMS)
                 for path in (ROOT / top).rglob("*.[ch]pp")}
        self.assertIn("consumer/include/weir/consumer.hpp", files)
        found = [f"{source} includes {include}: {reason}" for source in sorted(files)
                 for include in INCLUDE.findall((ROOT / source).read_text())
                 if (reason := objection(source, include, files))]
        self.assertEqual("\n".join(found), "")

    def test_nothing_calls_what_clang_cannot_link(self):
        # Clang 18 and later mangle its helper differently from the GCC that built Debian's fmt.
        callers = [path for top in (*PUBLIC_ACCESS, *PROGRAMS, "tests") for path in (ROOT / top).rglob("*.[ch]pp")
                   if "fmt::format_to(" in path.read_text()]
        self.assertEqual(callers, [])

    def test_the_rules_tell_good_from_bad(self):
        files = {f"{module}/{name}" for module in PUBLIC_ACCESS for name in (f"include/weir/{module}.hpp", "src/x.hpp")}
        for source, include, reason in [
            ("consumer/src/a.cpp", '"client/src/x.hpp"', None),
            ("streams/src/a.cpp", "<weir/consumer.hpp>", None),
            ("examples/a.cpp", "<weir/streams.hpp>", None),
            ("client/src/a.cpp", "<weir/consumer.hpp>", "client may not depend on consumer"),
            ("consumer/src/a.cpp", "<weir/producer.hpp>", "consumer may not depend on producer"),
            ("producer/src/a.cpp", '"../../consumer/src/x.hpp"', "producer may not depend on consumer"),
            ("streams/src/a.cpp", '"consumer/src/x.hpp"', "streams uses only the public API of consumer"),
            ("client/include/weir/a.hpp", '"client/src/x.hpp"', "a public header includes a private one"),
            ("client/include/weir/a.hpp", "<fmt/format.h>",
             "a public header includes only the standard library and Weir"),
            ("tools/cli/a.cpp", '"client/src/x.hpp"', "programs use only public headers"),
            ("consumer/src/a.cpp", "<asio/io_context.hpp>", "only the client uses Asio"),
            ("consumer/src/a.cpp", '"tests/support/kafka.hpp"', "no such header"),
        ]:
            with self.subTest(source=source, include=include):
                self.assertEqual(objection(source, include, files), reason)
