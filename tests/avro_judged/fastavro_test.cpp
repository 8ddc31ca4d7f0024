#include <sstream>

#include <fmt/core.h>

#include "random_structs.hpp"
#include "tests/avro/helpers.hpp"
#include "tests/support/judges.hpp"
#include "tests/support/process.hpp"

namespace weir::avro {
namespace {

/// Two versions of a schema, and records that fastavro has written in the first.
struct Case {
  int seed = 0;
  Schema writer{};
  Schema reader{};
  std::vector<std::string> records{};
};

std::string ask_fastavro(std::vector<std::string> arguments, std::string input = {}) {
  arguments.insert(arguments.begin(), {test::judge_python(), "-B", test::source_path("tests/avro_judged/judge.py")});
  return test::output_of({.arguments = std::move(arguments), .input = std::move(input)});
}

std::vector<Case> cases_of_fastavro(std::size_t count) {
  std::vector<Case> cases;
  std::istringstream lines(ask_fastavro({"write", std::to_string(count)}));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream stream(line);
    std::vector<std::string> columns;
    for (std::string column; std::getline(stream, column, '\t');) columns.push_back(column);
    Case made{static_cast<int>(cases.size()) + 1, parsed(columns.at(0)), parsed(columns.at(1))};
    for (std::size_t index = 2; index < columns.size(); ++index)
      made.records.push_back(from_hex(columns[index].substr(1)));
    cases.push_back(std::move(made));
  }
  REQUIRE(cases.size() == count);
  return cases;
}

/// The x keeps the column of an empty record.
std::string hex_column(std::string_view bytes) {
  std::string hex = "x";
  for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<std::uint8_t>(byte));
  return hex;
}

template <class T>
std::string rewritten(const std::string& bytes, const Schema& from, const Schema& to, T& reused) {
  Reader<T>::create(from, to)->read(bytes, reused).value();
  std::string out;
  Writer<T>::create(to)->write(reused, out).value();
  return out;
}

/// Checks that Weir writes each record as fastavro did, and adds to `lines` what it makes of it in the later schema.
template <class Old, class New>
void go_through(const Case& each, std::string& lines) {
  CAPTURE(each.seed);
  Old old_value;
  New new_value;
  for (const std::string& record : each.records) {
    REQUIRE(hex_column(rewritten(record, each.writer, each.writer, old_value)) == hex_column(record));
    const std::string resolved = rewritten(record, each.writer, each.reader, new_value);
    lines += fmt::format("{}\t{}\t{}\n", each.seed, hex_column(record), hex_column(resolved));
  }
}

void check_with_fastavro(const std::string& lines) {
  REQUIRE_FALSE(lines.empty());
  CHECK(ask_fastavro({"check"}, lines) == fmt::format("checked {}\n", std::ranges::count(lines, '\n')));
}

TEST_CASE("generic values agree with fastavro on random schemas and their evolutions") {
  std::string lines;
  for (const Case& each : cases_of_fastavro(500)) {
    go_through<Value, Value>(each, lines);
    CAPTURE(each.seed);
    for (const std::string& record : each.records) {
      REQUIRE(bytes_of(each.writer, binary_to_json(each.writer, record).value()) == record);
    }
  }
  check_with_fastavro(lines);
}

template <class Old, class New>
void go_through_structs(const Case& each, std::string& lines) {
  REQUIRE(schema_of<Old>() == each.writer);
  REQUIRE(schema_of<New>() == each.reader);
  go_through<Old, New>(each, lines);
}

#define WEIR_STRUCTS_OF(seed) go_through_structs<random_structs::S##seed, random_structs::S##seed##New>

TEST_CASE("generated structs agree with fastavro on random schemas and their evolutions") {
  const std::array checks{WEIR_STRUCTS_OF(1), WEIR_STRUCTS_OF(2),  WEIR_STRUCTS_OF(3),  WEIR_STRUCTS_OF(4),
                          WEIR_STRUCTS_OF(5), WEIR_STRUCTS_OF(6),  WEIR_STRUCTS_OF(7),  WEIR_STRUCTS_OF(8),
                          WEIR_STRUCTS_OF(9), WEIR_STRUCTS_OF(10), WEIR_STRUCTS_OF(11), WEIR_STRUCTS_OF(12)};
  std::string lines;
  for (const Case& each : cases_of_fastavro(checks.size())) checks.at(each.seed - 1)(each, lines);
  check_with_fastavro(lines);
}

}  // namespace
}  // namespace weir::avro
