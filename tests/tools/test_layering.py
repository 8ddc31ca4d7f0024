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
    "serde": {"protocol"},
    "avro": {"protocol", "serde"},
    "logins": {"protocol", "client"},
    "schema_registry": {"protocol", "client", "serde", "avro", "logins"},
    "streams": {"protocol", "assignor", "client", "consumer", "producer", "testing", "serde"},
}
PRIVATE_ACCESS = {**PUBLIC_ACCESS, "testing": {"protocol", "assignor", "client"},
                  "schema_registry": {"protocol", "client", "logins"},
                  "streams": {"protocol", "assignor", "client", "testing"}}
# A streams config embeds the clients' configs, so it reads and checks them with their tables of keys.
KEY_TABLES = {"consumer/src/consumer_config.hpp", "producer/src/base/producer_config.hpp"}
# Streams and the model cluster must choose partitions and match patterns as the clients do, and Streams must know
# what a poll weighs.
CLIENT_RULES = {"consumer/src/footprint.hpp", "consumer/src/topic_pattern.hpp", "producer/src/base/partitioner.hpp"}
# Only those who include one of these headers need its library.
OPTIONAL_LIBRARIES = {"serde/include/weir/streams/json.hpp": "<nlohmann/",
                      "schema_registry/include/weir/schema_registry/protobuf.hpp": "<google/protobuf/"}
PROGRAMS = ("tools", "examples")

# A folder includes only itself and those before it.
FOLDER_ORDER = {
    "streams/src/": ["base", "config", "serde", "topology", "operators", "ports", "storage", "state", "restore",
                     "output", "query", "group", "task", "instance", "kafka", "testing"],
    "producer/src/": ["base", "delivery", "batching", "identity", "sending", "api"],
    "streams/include/weir/streams/detail/": ["store", "graph", "operators"],
}

SYSTEM_HOST = "client/src/host/system/"
WAYS_OUT = {
    "reads a clock": r"_clock::now\b|Clock::now\b|\b(clock_gettime|gettimeofday|__builtin_ia32_rdtsc)\b|std::time\(",
    "starts a thread": r"std::(j?thread|async|this_thread)\b|\bpthread_create\b|<(thread|future)>",
    "sleeps": r"\b(u|nano)sleep\(|::sleep\(\d|condition_variable|<(semaphore|latch|barrier)>|\.notify_(one|all)\(",
    "draws on the system's randomness": r"\b(random_device|getrandom|s?rand)\b[ (;]",
    "opens a socket": r"<asio|::socket\(|\bgetaddrinfo\b",
}


def resolve(source, name, files):
    """The file of the project that an include names, if any."""
    places = [os.path.dirname(source), "", *(f"{module}/include" for module in PUBLIC_ACCESS)]
    paths = (os.path.normpath(os.path.join(place, name)) for place in places)
    return next((path for path in paths if path in files), None)


def is_public(path):
    return path.split("/")[1] == "include"


def folder_objection(source, target):
    for top, order in FOLDER_ORDER.items():
        if source.startswith(top) and target.startswith(top):
            own, other = (path.removeprefix(top).split("/")[0] for path in (source, target))
            if order.index(other) > order.index(own):
                return f"{own}/ may not include the later {other}/"
    return None


def ways_out_in(text):
    code = re.sub(r"//.*", "", text)
    return [way for way, pattern in WAYS_OUT.items() if re.search(pattern, code)]


def objection(source, include, files):
    target = resolve(source, include[1:-1], files)
    owner = source.split("/")[0]
    if target is None:
        if include.startswith(('"', "<weir/")):
            return "no such header"
        if source in OPTIONAL_LIBRARIES and include.startswith(OPTIONAL_LIBRARIES[source]):
            return None
        if is_public(source) and not re.fullmatch(r"<[a-z_]+>", include):
            return "a public header includes only the standard library and Weir"
        if include.startswith("<asio") and not source.startswith("client/src/"):
            return "only the client uses Asio"
        if include.startswith("<librdkafka") and not source.startswith("tools/benchmarks/"):
            return "only the benchmarks use librdkafka"
        return None

    if backwards := folder_objection(source, target):
        return backwards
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

    def test_every_source_has_a_place_in_its_order(self):
        strays = [name for top, order in FOLDER_ORDER.items() for path in (ROOT / top).rglob("*.[ch]pp")
                  if (name := str(path.relative_to(ROOT))).removeprefix(top).split("/")[0] not in order]
        self.assertEqual(strays, [])

    def test_only_the_systems_host_reaches_the_world(self):
        found = [f"{name} {way}" for module in PUBLIC_ACCESS for path in sorted((ROOT / module).rglob("*.[ch]pp"))
                 if not (name := str(path.relative_to(ROOT))).startswith(SYSTEM_HOST)
                 for way in ways_out_in(path.read_text())]
        self.assertEqual("\n".join(found), "")

    def test_the_ways_out_are_recognised(self):
        for code, ways in [
            ("auto t = std::chrono::steady_clock::now();", ["reads a clock"]),
            ("std::jthread worker;", ["starts a thread"]),
            ("std::condition_variable_any changed_;", ["sleeps"]),
            ("std::random_device entropy;", ["draws on the system's randomness"]),
            ("#include <asio/ip/tcp.hpp>", ["opens a socket"]),
            ("auto t = host().now();  // Not steady_clock::now().", []),
        ]:
            with self.subTest(code=code):
                self.assertEqual(ways_out_in(code), ways)

    def test_nothing_calls_what_clang_cannot_link(self):
        # Clang 18 and later mangle its helper differently from the GCC that built Debian's fmt.
        callers = [path for top in (*PUBLIC_ACCESS, *PROGRAMS, "tests") for path in (ROOT / top).rglob("*.[ch]pp")
                   if "fmt::format_to(" in path.read_text()]
        self.assertEqual(callers, [])

    def test_the_rules_tell_good_from_bad(self):
        files = {f"{module}/{name}" for module in PUBLIC_ACCESS for name in (f"include/weir/{module}.hpp", "src/x.hpp")}
        files |= {"streams/src/state/x.hpp", "streams/src/task/x.hpp"}
        for source, include, reason in [
            ("consumer/src/a.cpp", '"client/src/x.hpp"', None),
            ("streams/src/a.cpp", "<weir/consumer.hpp>", None),
            ("streams/src/task/a.cpp", '"streams/src/state/x.hpp"', None),
            ("streams/src/state/a.cpp", '"streams/src/task/x.hpp"', "state/ may not include the later task/"),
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
