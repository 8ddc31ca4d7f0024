"""A typical type mistake in a topology fails to compile, and the first error is Weir's own message."""

import unittest
from typing import NamedTuple

from compiler import complaints

PROGRAM = """
#include <weir/streams.hpp>
namespace ws = weir::streams;
using std::string;
using namespace std::chrono_literals;
struct Trade {{ int size = 0; }};
struct TradeSerde {{
  static void serialize(const Trade&, string&);
  static weir::Result<void> deserialize(std::string_view, Trade&);
}};
void build(ws::Builder& builder, const ws::Stream<string, string>& words, const ws::Stream<string, double>& prices) {{
{}
}}
"""


class Mistake(NamedTuple):
    statement: str  # with @ where `wrong` or `right` goes
    wrong: str
    right: str
    message: str


MISTAKES = [
    Mistake('builder.stream<string, Trade>("trades"@);', "", ", {.value_serde = TradeSerde()}",
            "no serde for this type"),
    Mistake('words.join(builder.table<@, string>("table"), std::plus<string>());', "std::int64_t", "string",
            "both sides of a join must have the same key type"),
    Mistake('words.join(builder.table<string, string>("table"), [](const string& word, @) { return word; });',
            "int", "const string&", "the joiner must take (left value, right value)"),
    Mistake('words.map_values([](@ word) { return word; }).to("out");', "int", "const string&",
            "the function must take (value) or (key, value)"),
    Mistake('words.group_by([](@const string& word) { return word; }).count();', "", "const string&, ",
            "the function must take (key, value)"),
    Mistake("words.group_by_key().aggregate(0, [](@const string&, int& count) { ++count; });", "", "const string&, ",
            "the aggregator must take (const K& key, const V& value, A& aggregate)"),
    Mistake('builder.table<string, @>("table");', "std::string_view", "string", "a store needs owning types"),
    Mistake("words.group_by_key().windowed_by(ws::TimeWindows{.size = 1s@}).count();", "", ", .grace = 0s",
            "a window needs a grace period"),
    Mistake("words.group_by_key().windowed_by(ws::SessionWindows{1s@}).count();", "", ", 0s",
            "a window needs a grace period"),
    Mistake("words.group_by_key().windowed_by(ws::SlidingWindows{1s@}).count();", "", ", 0s",
            "a window needs a grace period"),
    Mistake("words.join(words, std::plus<string>(), ws::JoinWindows::within(10s@));", "", ", 0s",
            "a window needs a grace period"),
    Mistake("words.join(words, std::plus<string>(), {.before = 0s, .after = 1s@});", "", ", .grace = 0s",
            "a window needs a grace period"),
    Mistake("prices.group_by_key().aggregate(@, [](const string&, double price, double sum) { return sum + price; });",
            "0", "0.0", "returns a wider number than the aggregate"),
    Mistake("prices.group_by_key().aggregate(@, [](const string&, double price, auto& sum) { sum += price; });",
            "0", "0.0", "the values are wider numbers than the aggregate"),
]


JSON_PROGRAM = """
#include <weir/streams/json.hpp>
struct Socket {{}};
struct Order {{ int id = 0; {} odd; std::string name; }};
{}(Order, id, odd, name);
weir::streams::AnySerde<Order> serde;
"""


def first_error(statements: list[str]) -> str:
    """Empty if they compile."""
    found = complaints(PROGRAM.format("\n".join(statements)), "-Wfatal-errors")
    return next((line for line in found.splitlines() if "error: " in line), found)


class TypeErrorTest(unittest.TestCase):
    def test_each_mistake_is_named_first(self) -> None:
        for mistake in MISTAKES:
            statement = mistake.statement.replace("@", mistake.wrong)
            with self.subTest(statement):
                error = first_error([statement])
                self.assertIn("static assertion failed", error)
                self.assertIn(mistake.message, error)

    def test_a_member_that_json_cannot_hold_is_the_only_error(self) -> None:
        for member, macro in [("Socket", "WEIR_JSON_SERDE"),
                              ("std::vector<std::optional<Socket>>", "WEIR_JSON_SERDE_WITH_DEFAULTS"),
                              ("std::string_view", "WEIR_JSON_SERDE")]:
            with self.subTest(member):
                errors = [line for line in complaints(JSON_PROGRAM.format(member, macro)).splitlines()
                          if "error: " in line]
                self.assertEqual(len(errors), 1, errors)
                self.assertIn("JSON cannot hold the member `odd`", errors[0])

    def test_the_correct_twins_compile(self) -> None:
        self.assertEqual(first_error([each.statement.replace("@", each.right) for each in MISTAKES]), "")
