#include <fmt/core.h>

#include "tests/avro/helpers.hpp"

namespace weir::avro {
namespace {

TEST_CASE("a schema is printed in Java's order, with docs and properties") {
  const Schema schema = parsed(
      "\xef\xbb\xbf"
      R"({ // a comment
    "aliases": ["Old", "x.Older"], "z": {"b": 1e10, "a": [0.50]}, "doc": "a \"b\"\n", "name": "a.b.R", "type": "record",
    "fields": [
      {"p": 1, "aliases": ["e"], "order": "ignore", "default": "B", "doc": "d", "name": "f",
       "type": {"default": "A", "symbols": ["A", "B"], "name": "E", "type": "enum"}},
      {"name": "g", "order": "ascending", "type": ["null", "a.b.E", "R", {"type": "string"}]},
      {"name": "h", "type": {"logicalType": "duration", "size": 12, "type": "fixed", "name": "F", "namespace": ""}}]}
    )"
      "\r\n");
  CHECK(schema.to_json() ==
        R"({"type":"record","name":"R","namespace":"a.b","doc":"a \"b\"\n","fields":[)"
        R"({"name":"f","type":{"type":"enum","name":"E","symbols":["A","B"],"default":"A"},"doc":"d","default":"B",)"
        R"("order":"ignore","aliases":["e"],"p":1},{"name":"g","type":["null","E","R","string"]},)"
        R"({"name":"h","type":{"type":"fixed","name":"F","namespace":"","size":12,"logicalType":"duration"}}],)"
        R"("z":{"b":1.0E10,"a":[0.5]},"aliases":["Old","x.Older"]})");
  CHECK(parsed(schema.to_json()) == schema);
  CHECK(schema.name() == "R");
  CHECK(schema.name_space() == "a.b");
  CHECK(schema.aliases()[0] == "a.b.Old");
  CHECK(schema.property("z") == R"({"b":1.0E10,"a":[0.5]})");
  CHECK(schema.field("f")->default_bytes == "\x02");
  CHECK(schema.field("g")->schema.branches()[2].identity() == schema.identity());
  CHECK(schema.fields()[2].schema.logical_type() == LogicalType::duration);
  CHECK(schema.named_types().size() == 3);
}

TEST_CASE("an invalid schema is refused with its place") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"{\n\"type\" 1}", "line 2, column 8"},
      {"", "ends too soon"},
      {R"({"type":"int","type":"long"})", "two members of one name"},
      {record_text("R", R"({"name":"a","type":"Missing"})"), "at R.a: the type Missing is not defined"},
      {record_text("R", R"({"name":"a","type":"int"},{"name":"a","type":"int"})"), "at R.a: the field comes twice"},
      {record_text("R", R"({"name":"a-b","type":"int"})"), R"("a-b" is no valid name)"},
      {record_text("R", R"({"name":"a","type":["int",null]})"), "needs quotes"},
      {record_text("R", R"({"name":"a","type":"int","default":3000000000})"), "at R.a: the default does not fit"},
      {record_text("R", R"({"name":"a","type":"R","default":{}})"), "levels deep"},
      {record_text("R", R"({"name":"a","type":)" + record_text("R", "") + "}"), "R is defined twice"},
      {R"(["int",{"type":"int","logicalType":"date"}])", "has int twice"},
      {R"(["int",["long"]])", "union as a branch"},
      {R"({"type":"enum","name":"E","symbols":["A"],"default":"B"})", "none of the symbols"},
      {R"({"type":"fixed","name":"F","size":-1})", R"("size" must be)"},
      {std::string(100'000, '['), "levels deep"},
      {std::string(Schema::longest_text + 1, ' '), "longer than"},
  }));
  CHECK_THAT(cause_of(Schema::parse(text)), mentions(cause));
}

TEST_CASE("a long namespace cannot multiply the memory of a schema") {
  std::string aliases = R"("a")";
  for (int index = 0; index < 20'000; ++index) aliases += R"(,"a")";
  const std::string text =
      fmt::format(R"({{"type":"fixed","size":1,"name":"{}.F","aliases":[{}]}})", std::string(1000, 'n'), aliases);
  CHECK_THAT(cause_of(Schema::parse(text)), mentions("its full names take more than"));
}

TEST_CASE("an invalid logical type is ignored") {
  CHECK(parsed(R"({"type":"int","logicalType":"timestamp-millis"})").logical_type() == LogicalType::none);
  const auto fixed = [](int precision) {
    return parsed(
        fmt::format(R"({{"type":"fixed","name":"F","size":4,"logicalType":"decimal","precision":{}}})", precision));
  };
  CHECK(fixed(9).precision() == 9);
  CHECK(fixed(10).logical_type() == LogicalType::none);
}

TEST_CASE("a lenient parse takes what older tools have registered") {
  const std::string text = record_text("R", R"({"name":"a-b","type":"string","default":null})");
  const Schema schema = Schema::parse(text, {.strict = false}).value();
  CHECK(schema.to_json() == text);
  CHECK_FALSE(schema.fields()[0].default_bytes);
}

TEST_CASE("a schema uses the named types of its references, and outlives them") {
  const std::string inner = record_text("In", "");
  const std::string text = record_text("Out", R"({"name":"a","type":"In"})");
  const Schema schema = Schema::parse(text, {.references = {parsed(inner), parsed(inner)}}).value();
  CHECK(schema.to_json() == record_text("Out", R"({"name":"a","type":)" + inner + "}"));
  CHECK(schema.to_json(std::array{parsed(inner)}) == text);
}

TEST_CASE("texts refer to each other in any order, and must agree") {
  std::vector<SchemaSource> sources{{"a.avsc", record_text("A", R"({"name":"b","type":["null","B"]})")},
                                    {"b.avsc", record_text("B", R"({"name":"a","type":"A","default":{"b":null}})")}};
  sources.push_back({"same.avsc", sources[0].text});
  const auto schemas = Schema::parse_all(sources, {}).value();
  CHECK(schemas[1].fields()[0].schema.identity() == schemas[2].identity());
  sources.push_back({"other.avsc", record_text("A", "")});
  CHECK_THAT(cause_of(Schema::parse_all(sources, {})), mentions("in other.avsc: A has two definitions that differ"));
}

/// Each record holds the one before it twice.
std::string doubling_records(int levels, const std::string& field_end) {
  std::string fields = R"({"name":"f0","type":)" + record_text("R0", "") + "}";
  for (int level = 1; level <= levels; ++level) {
    const std::string inner =
        fmt::format(R"({{"name":"a","type":"R{0}"{1}}},{{"name":"b","type":"R{0}"{1}}})", level - 1, field_end);
    fields += fmt::format(R"(,{{"name":"f{}","type":{}}})", level, record_text(fmt::format("R{}", level), inner));
  }
  return record_text("Top", fields);
}

TEST_CASE("schemas that stand for huge values are refused or skipped") {
  CHECK_THAT(cause_of(Schema::parse(doubling_records(60, R"(,"default":{})"))), mentions("too large a value"));
  const Schema schema = parsed(doubling_records(60, ""));
  CHECK_THAT(cause_of(read_as<Value>(schema, "", {.memory = 100'000})), mentions("bytes of memory"));
  CHECK_THAT(cause_of(binary_to_json(schema, "", JsonUnions::tagged, {.memory = 100'000})), mentions("of memory"));
  Value value;
  CHECK(Reader<Value>::create(schema, record_of("Top", ""))->read("", value));
}

}  // namespace
}  // namespace weir::avro
