#include <random>

#include "tests/avro/helpers.hpp"
#include "tests/avro/samples.hpp"
#include "tests/support/allocation_counter.hpp"

namespace weir::avro {
namespace {

using samples::Everything;
using samples::Line;
using samples::Side;

Everything random_everything(std::mt19937_64& random) {
  const auto integer = [&] { return static_cast<std::int64_t>(random()) >> random() % 64; };
  const auto text = [&] {
    std::string made;
    for (auto left = random() % (random() % 20 == 0 ? 1500 : 20); left > 0; --left) made += random() % 30 ? "a" : "é";
    return made;
  };
  const auto small = [&] { return static_cast<std::uint8_t>(random()); };
  Everything value{.flag = random() % 2 == 0,
                   .tiny = static_cast<std::int8_t>(random()),
                   .unsigned_int = static_cast<std::uint32_t>(random()),
                   .large = integer(),
                   .narrow = static_cast<float>(integer()) / 7,
                   .wide = static_cast<double>(integer()) / 7,
                   .text = text(),
                   .bytes = Bytes(random() % 5, small()),
                   .three = {small(), small(), small()},
                   .side = random() % 2 ? Side::buy : Side::sell,
                   .day = Date(std::chrono::days(static_cast<std::int32_t>(random()))),
                   .time = TimeMicros(integer()),
                   .at = TimestampMillis(TimeMillis(integer())),
                   .local = LocalTimestampNanos(std::chrono::nanoseconds(integer())),
                   .id = {{small(), small(), small()}},
                   .price = {Int128{integer()} * 10},
                   .rate = {integer() % 1'000'000'000},
                   .period = {small(), small(), small()}};
  while (random() % 3) value.lines.push_back({text(), small()});
  while (random() % 3) value.bits.push_back(random() % 2 == 0);
  while (random() % 3) value.named[text()].assign(random() % 3, integer());
  if (random() % 2) value.note = text();
  if (random() % 2) value.either = integer();
  if (random() % 3 == 0) value.either = Line{text(), 1};
  if (random() % 3 == 0) value.next = random_everything(random);
  return value;
}

TEST_CASE("random structs survive every route, into reused targets") {
  const Schema& schema = schema_of<Everything>();
  const auto reader = Reader<Everything>::create(parsed(schema.to_json())).value();
  const auto generic_reader = Reader<Value>::create(schema).value();
  Everything reused;
  Value generic;
  for (int seed = 1; seed <= 200; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    const Everything value = random_everything(random);
    std::string bytes = encode(value).value();
    reader.read(bytes, reused).value();
    REQUIRE(reused == value);
    generic_reader.read(bytes, generic).value();
    REQUIRE(generic == Value(value));
    REQUIRE(generic.as<Everything>() == value);
    REQUIRE(json_to_binary(schema, to_json(generic).value()).value() == bytes);
    REQUIRE_FALSE(reader.read(bytes.substr(0, random() % bytes.size()), reused));

    // A struct is stricter than a value, and what it takes it can write.
    bytes[random() % bytes.size()] = static_cast<char>(random());
    if (!reader.read(bytes, reused)) continue;
    REQUIRE(generic_reader.read(bytes, generic));
    REQUIRE(encode(reused));
  }
}

TEST_CASE("values have the bytes that the specification gives them") {
  CHECK(encode(Line{"foo", -65}).value() == from_hex("06666f6f8101"));
  CHECK(encode(std::vector<std::int64_t>{3, 27}).value() == from_hex("04063600"));
  CHECK(encode(std::optional<std::string>("a")).value() == from_hex("020261"));
  CHECK(encode(std::int64_t{INT64_MIN}).value() == from_hex("ffffffffffffffffff01"));
  CHECK(encode(Side::sell).value() == from_hex("02"));
  CHECK(encode(Decimal<5, 2>{128}).value() == from_hex("040080"));
  CHECK(encode(Decimal<5, 2, 3>{-129}).value() == from_hex("ffff7f"));
  CHECK(encode(Duration{1, 2, 3}).value() == from_hex("010000000200000003000000"));
  CHECK(encode(Uuid{{0xab, 1}}).value() == "Hab010000-0000-0000-0000-000000000000");
  CHECK(encode(-std::numeric_limits<float>::quiet_NaN()).value() == from_hex("0000c07f"));
}

struct Settings {
  std::int16_t retries = 3;
  std::optional<std::string> name = "x";
  std::optional<double> limit{};
  std::vector<Line> lines{{"a", 1}};
};
WEIR_AVRO_RECORD_WITH_DEFAULTS(Settings, "Settings", retries, name, limit, lines);

TEST_CASE("initializers become defaults, which fill a reused target") {
  CHECK(schema_of<Settings>().to_json() ==
        record_text("Settings",
                    R"({"name":"retries","type":"int","default":3},{"name":"name","type":["string","null"],)"
                    R"("default":"x"},{"name":"limit","type":["null","double"],"default":null},{"name":"lines","type":)"
                    R"({"type":"array","items":{"type":"record","name":"Line","namespace":"acme","fields":[{"name":)"
                    R"("item","type":"string"},{"name":"count","type":"int"}]}},"default":[{"item":"a","count":1}]})"));
  Settings settings{9, std::nullopt, 1.0, {}};
  Reader<Settings>::create(record_of("Settings", ""))->read("", settings).value();
  CHECK(encode(settings).value() == encode(Settings()).value());
  CHECK(settings.name == "x");
}

struct Exact {
  std::optional<std::int32_t> kind{};
  Uuid id{};
};
WEIR_AVRO_SCHEMA(Exact,
                 R"({"type":"record","name":"Exact","doc":"kept","fields":[{"name":"id","type":{"type":"fixed",)"
                 R"("name":"Id","size":16,"logicalType":"uuid"}},{"name":"class","type":["int","null"]}]})",
                 WEIR_AVRO_FIELD("class", kind), WEIR_AVRO_FIELD("id", id));

struct TwoTexts {
  std::string first{};
  std::string second{};
};
WEIR_AVRO_RECORD(TwoTexts, "TwoTexts", first, second);

TEST_CASE("a string of any length is checked up to its last byte and no further, whatever its member held") {
  const auto reader = Reader<TwoTexts>::create(schema_of<TwoTexts>()).value();
  TwoTexts read{.first = std::string(GENERATE(0, 20, 100), 'x')};
  for (std::size_t size = 1; size < 60; ++size) {
    // The length of the second has its high bit set.
    const TwoTexts written{std::string(size, 'a'), std::string(70, 'b')};
    std::string bytes = encode(written).value();
    reader.read(bytes, read).value();
    CHECK(read.first == written.first);
    bytes[size] = '\xff';
    CHECK_FALSE(reader.read(bytes, read));
  }
}

struct Legacy {
  std::int32_t a_b = 0;
};
WEIR_AVRO_SCHEMA(Legacy, R"({"type":"record","name":"L","fields":[{"name":"a-b","type":"int","default":null}]})",
                 WEIR_AVRO_FIELD("a-b", a_b));

TEST_CASE("an exact schema may have the faults that a registry lets pass") {
  CHECK(decode<Legacy>(encode(Legacy{7}).value()).value().a_b == 7);
}

struct Misfit {
  TimestampMicros at{};
};
WEIR_AVRO_SCHEMA(Misfit,
                 R"({"type":"record","name":"M","fields":[{"name":"at","type":{"type":"long",)"
                 R"("logicalType":"timestamp-millis"}}]})",
                 WEIR_AVRO_FIELD("at", at));

struct Namesake {
  Line line{};
};
WEIR_AVRO_RECORD(Namesake, "acme.Line", line);

TEST_CASE("an exact schema binds by name, and a binding that does not fit is refused") {
  CHECK(schema_of<Exact>().doc() == "kept");
  CHECK(encode(Exact{1, {{7}}}).value() == "\x07" + std::string(16, '\0') + "\x02");
  CHECK(decode<Exact>(encode(Exact{1}).value())->kind == 1);
  CHECK_THAT(cause_of(encode(Misfit())), mentions("in the field at does not fit"));
  CHECK_THAT(cause_of(encode(Namesake())), mentions("two types have the name acme.Line"));
}

TEST_CASE("bad data is refused with its field and byte") {
  const auto [hex, cause] = GENERATE(table<std::string, std::string>({
      {"020261020000", "the Avro value is followed by more bytes (at byte 5)"},
      {"0202ff0200", "$[0].item is not UTF-8 (at byte 1)"},
      {"0201", "$[0].item has a negative length"},
      {"020661", "$[0].item is cut short"},
      {"0200800000", "$[0].count has an overlong varint (at byte 2)"},
      {"020080000000000000000000", "overlong varint"},
      {"0200ffffffffffffffffff0200", "overlong varint"},
      {"0200808080801000", "$[0].count does not fit an int"},
      {"feffffff0f", "more elements than bytes"},
      {"0106000200", "not as long as it says"},
  }));
  CHECK_THAT(cause_of(decode<std::vector<Line>>(from_hex(hex))), mentions(cause));
}

TEST_CASE("what does not fit a member or a schema is refused") {
  CHECK_THAT(cause_of(decode<std::uint8_t>(from_hex("8004"))), mentions("holds 0 to 255"));
  CHECK_THAT(cause_of(decode<bool>("\x02")), mentions("neither 0 nor 1"));
  CHECK_THAT(cause_of(decode<Side>("\x06")), mentions("does not have"));
  CHECK_THAT(cause_of(decode<Uuid>("\x02z")), mentions("not a UUID"));
  CHECK_THAT(cause_of(encode(std::uint64_t{1} << 63)), mentions("does not fit a long"));
  CHECK_THAT(cause_of(encode(static_cast<Side>(2))), mentions("none of the symbols of acme.Side"));
  CHECK_THAT(cause_of(encode(Decimal<2>{100})), mentions("cannot hold exactly"));
  std::string out = "kept";
  const auto writer = Writer<std::vector<Line>>::create(schema_of<std::vector<Line>>()).value();
  CHECK_THAT(cause_of(writer.write({{std::string(5000, 'a')}, {"\xff"}}, out)), mentions("$[1].item is not UTF-8"));
  CHECK(out == "kept");
}

TEST_CASE("arrays come in blocks, which may state their size") {
  CHECK(decode<std::vector<std::int32_t>>(from_hex("03040204020600")).value() == std::vector{1, 2, 3});
}

struct Chain {
  std::optional<Box<Chain>> next{};
};
WEIR_AVRO_RECORD(Chain, "Chain", next);

TEST_CASE("depth, size and memory have limits") {
  const auto chain = [](int depth) { return std::string(depth - 1, '\x02') + '\0'; };
  Chain deepest = decode<Chain>(chain(max_depth)).value();
  CHECK(json_to_binary(schema_of<Chain>(), to_json(deepest).value()).value() == chain(max_depth));
  CHECK_THAT(cause_of(decode<Chain>(chain(100'000))), mentions("more than 256 levels deep"));
  CHECK_THAT(cause_of(encode(Chain{.next = deepest})), mentions("more than 256 levels deep"));
  CHECK_THAT(cause_of(read_as<std::string>(parsed(R"("string")"), "\x04hi", {.bytes = 2})),
             mentions("limit of 2 bytes"));
  const Schema nulls = parsed(R"({"type":"array","items":"null"})");
  CHECK(read_as<Value>(nulls, from_hex("c80100"))->items().size() == 100);
  for (const char* hex : {"8080800100", "feffffffffffffffff0100"}) {
    CHECK_THAT(cause_of(read_as<Value>(nulls, from_hex(hex))), mentions("of memory"));
    CHECK_THAT(cause_of(binary_to_json(nulls, from_hex(hex))), mentions("of memory"));
  }
}

TEST_CASE("reading and writing allocate nothing once their targets are warm") {
  const std::string text(40, 'a');
  const Everything value{
      .text = text, .lines = {{text, 1}}, .named = {{text, {1, 2}}}, .note = text, .next = Everything()};
  const auto writer = Writer<Everything>::create(schema_of<Everything>()).value();
  const auto reader = Reader<Everything>::create(schema_of<Everything>()).value();
  std::string bytes = encode(value).value();
  Everything target = decode<Everything>(bytes).value();
  bytes.clear();
  const auto before = test::allocation_count();
  const bool succeeded = writer.write(value, bytes) && reader.read(bytes, target);
  const auto after = test::allocation_count();
  CHECK(succeeded);
  CHECK(after == before);
}

TEST_CASE("a decimal is parsed and printed exactly") {
  CHECK(Decimal<4, 2>::parse("-19.990")->unscaled == -1999);
  CHECK(Decimal<4, 2>::parse(".5")->to_string() == "0.50");
  CHECK(Decimal<38>::parse("-" + std::string(38, '9'))->to_string() == "-" + std::string(38, '9'));
  for (const char* text : {"100", "0.001", "", "-", "1e2", "1.2.3"}) CHECK_FALSE(Decimal<4, 2>::parse(text));
}

}  // namespace
}  // namespace weir::avro
