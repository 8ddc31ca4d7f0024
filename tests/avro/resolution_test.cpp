#include "tests/avro/helpers.hpp"
#include "tests/avro/samples.hpp"

namespace weir::avro {
namespace {

using samples::Line;
using samples::Side;

/// The JSON of what `reader` makes of it, or the cause of the failure.
std::string resolved(const std::string& writer, const std::string& reader, const std::string& json) {
  const auto made = Reader<Value>::create(parsed(writer), parsed(reader));
  if (!made) return made.error().cause();
  Value value;
  const auto read = made->read(bytes_of(parsed(writer), json), value);
  return read ? written_as(parsed(reader), value) : read.error().cause();
}

TEST_CASE("fields are matched by name and alias, skipped and defaulted") {
  const Schema writer = record_of("other.Line", R"({"name":"count","type":"int"},
      {"name":"gone","type":{"type":"map","values":{"type":"array","items":["null","double"]}}},
      {"name":"item","type":"bytes"})");
  CHECK(read_json_as<Line>(writer, R"({"count":2,"gone":{"a":[null,1.5]},"item":"x"})").value() == Line{"x", 2});
  CHECK(resolved(record_text("Old", R"({"name":"a","type":"int"})"),
                 R"({"type":"record","name":"New","aliases":["Old"],"fields":[{"name":"c","type":["int","string"],
                     "default":"d"},{"name":"b","aliases":["a"],"type":"double"}]})",
                 R"({"a":1})") == R"({"c":{"string":"d"},"b":1.0})");
}

TEST_CASE("schemas that do not resolve are refused with the field") {
  const auto lines = [](const std::string& fields) {
    const Schema writer = parsed(R"({"type":"array","items":)" + record_text("Line", fields) + "}");
    return cause_of(Reader<std::vector<Line>>::create(writer));
  };
  CHECK_THAT(lines(R"({"name":"item","type":"string"},{"name":"count","type":"long"})"),
             mentions("$.*.count was written as long, which cannot be read as int"));
  CHECK_THAT(lines(R"({"name":"item","type":"string"})"), mentions("lacks the field count of acme.Line"));
  CHECK_THAT(cause_of(Reader<Line>::create(record_of("Other", ""))), mentions("record Other"));
}

TEST_CASE("a branch or a symbol fails only when a record has it") {
  const Schema writer = parsed(R"(["null","int",)" + record_text("Line", "") + "]");
  using Target = std::variant<Line, double>;
  CHECK(read_json_as<Target>(writer, "3").value() == Target(3.0));
  CHECK_THAT(cause_of(read_json_as<Target>(writer, "null")), mentions("was written as null"));
  CHECK_THAT(cause_of(read_json_as<Target>(writer, "{}")), mentions("lacks the field item"));
  CHECK(resolved(R"("int")", R"(["double","int"])", "1") == R"({"int":1})");

  const std::string sides = R"({"type":"enum","name":"Side","symbols":["hold","sell"]})";
  CHECK(read_json_as<Side>(parsed(sides), R"("sell")").value() == Side::sell);
  CHECK(read_json_as<Side>(parsed(sides), R"("hold")").value() == Side::unknown);
  const std::string fewer = R"({"type":"enum","name":"Side","symbols":["sell"]})";
  CHECK(resolved(sides, fewer, R"("sell")") == R"("sell")");
  CHECK_THAT(resolved(sides, fewer, R"("hold")"), mentions("has no default") && !mentions("hold"));
}

TEST_CASE("a changed unit or scale is converted exactly or refused") {
  const Schema& millis = schema_of<TimestampMillis>();
  const Schema& nanos = schema_of<TimestampNanos>();
  CHECK(read_json_as<TimestampMicros>(millis, "-7")->time_since_epoch().count() == -7000);
  CHECK(read_json_as<TimestampMillis>(nanos, "7000000")->time_since_epoch().count() == 7);
  CHECK(read_json_as<TimeMicros>(schema_of<TimeMillis>(), "7")->count() == 7000);
  CHECK_THAT(cause_of(read_json_as<TimestampMillis>(nanos, "7000001")), mentions("cannot hold exactly"));
  CHECK_THAT(cause_of(read_json_as<TimestampNanos>(millis, "10000000000000")), mentions("cannot hold exactly"));
  CHECK_FALSE(Reader<LocalTimestampMillis>::create(millis));
  CHECK_FALSE(Reader<TimestampMillis>::create(schema_of<Date>()));
  CHECK(written_as(nanos, TimestampMillis(TimeMillis(2))) == "2000000");

  using Cents = Decimal<6, 2>;
  const std::string bytes = encode(Cents{-1250}).value();
  CHECK(read_as<Decimal<8, 4>>(schema_of<Cents>(), bytes)->to_string() == "-12.5000");
  CHECK(read_as<Decimal<3, 1>>(schema_of<Cents>(), bytes)->to_string() == "-12.5");
  CHECK_FALSE(read_as<Decimal<6, 0>>(schema_of<Cents>(), bytes));
  CHECK_FALSE(read_as<Decimal<3, 2>>(schema_of<Cents>(), bytes));
  CHECK_FALSE(Reader<Cents>::create(schema_of<Bytes>()));
  CHECK(resolved(schema_of<Cents>().to_json(), schema_of<Decimal<6, 1>>().to_json(), R"("d")") == R"("\n")");
}

TEST_CASE("a struct and a value are written in a later schema, but lose no field") {
  const Schema later = record_of("acme.Line", R"({"name":"extra","type":"string","default":"e"},
      {"name":"count","type":["null","long"]},{"name":"name","aliases":["item"],"type":"string"})");
  const Schema shorter = record_of("acme.Line", R"({"name":"item","type":"string"})");
  const Schema longer = record_of("acme.Line", R"({"name":"item","type":"string"},{"name":"count","type":"int"},
      {"name":"more","type":"int"})");
  const auto check = [&](const auto& line) {
    CHECK(written_as(later, line) == R"({"extra":"e","count":{"long":2},"name":"x"})");
    CHECK_THAT(written_as(shorter, line), mentions("has the field count"));
    CHECK_THAT(written_as(longer, line), mentions("more") && mentions("has no default"));
  };
  check(Line{"x", 2});
  check(Value(Line{"x", 2}));
}

}  // namespace
}  // namespace weir::avro
