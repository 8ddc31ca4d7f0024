#include <string>

#include <weir/avro.hpp>

#include "tests/avro/samples.hpp"
#include "tests/fuzz/target.hpp"

namespace weir::fuzz {
namespace {

using avro::Schema;
using avro::Value;
using avro::samples::Everything;

/// Small, so that an input which reaches them is still quick.
constexpr avro::Limits avro_limits{.bytes = 1 << 16, .memory = 1 << 18};

constexpr std::size_t avro_uses = 4;

/// What has been read must be written, and come back with the same bytes.
template <class T>
void read_avro_as(const Schema& writer, const Schema& reader, std::string_view bytes) {
  const auto resolving = avro::Reader<T>::create(writer, reader, avro_limits);
  T value;
  if (!resolving || !resolving->read(bytes, value)) return;
  const auto writing = avro::Writer<T>::create(reader).value();
  std::string first;
  std::string second;
  invariant(writing.write(value, first).has_value(), "what was read can be written");
  invariant(avro::Reader<T>::create(reader)->read(first, value) && writing.write(value, second) && first == second,
            "a value survives a round trip");

  // Writing it in the other schema may fail, but must give nothing that is invalid there.
  const auto back = avro::Writer<T>::create(writer, avro_limits);
  if (std::string old; back && back->write(value, old)) {
    const auto json = avro::binary_to_json(writer, old);
    invariant(json || json.error().cause().find("levels deep") != std::string::npos, "what is written is valid");
  }
}

void convert_avro_json(const Schema& schema, std::string_view input) {
  if (const auto json = avro::binary_to_json(schema, input, avro::JsonUnions::tagged, avro_limits)) {
    const auto bytes = avro::json_to_binary(schema, *json);
    invariant(bytes || bytes.error().cause().find("two members") != std::string::npos,
              "tagged JSON can be read back, unless a map had a key twice");
  }
  if (const auto bytes = avro::json_to_binary(schema, input, avro_limits)) {
    const auto json = avro::binary_to_json(schema, *bytes);
    invariant(json || json.error().cause().find("levels deep") != std::string::npos, "JSON gives valid bytes");
  }
}

/// A writer's schema, a reader's schema and a record. An empty schema stands for that of `Everything`.
void read_avro(std::string_view input) {
  const std::size_t use = take_choice(input, avro_uses);
  const bool strict = take_choice(input, 2) == 0;
  const auto take_schema = [&]() -> Result<Schema> {
    const std::string_view text = take_message(input);
    if (text.empty()) return avro::schema_of<Everything>();
    auto schema = Schema::parse(text, {.strict = strict});
    if (schema && strict) invariant(Schema::parse(schema->to_json()).has_value(), "a printed schema can be parsed");
    return schema;
  };
  const Result<Schema> writer = take_schema();
  const Result<Schema> reader = take_schema();
  if (!writer || !reader) return;
  if (use == 0) convert_avro_json(*writer, input);
  if (use == 1) read_avro_as<Value>(*writer, *writer, input);
  if (use == 2) read_avro_as<Value>(*writer, *reader, input);
  if (use == 3) read_avro_as<Everything>(*writer, avro::schema_of<Everything>(), input);
}

Inputs avro_seeds() {
  const Everything leaf{.text = "é", .lines = {{"a", 1}}, .bits = {true}, .named = {{"k", {1, -1}}}, .either = 5};
  const std::string record = avro::encode(Everything{.note = "n", .price = {-12345}, .next = leaf}).value();
  const std::string own = avro::schema_of<Everything>().to_json();
  const std::string list =
      R"({"type":"record","name":"a.L","fields":[{"name":"v","type":"int"},{"name":"n","type":["null","L"]}]})";
  const std::string later =
      R"({"type":"record","name":"M","aliases":["a.L"],"fields":[{"name":"w","aliases":["v"],"type":["float","M"]},)"
      R"({"name":"e","type":{"type":"enum","name":"E","symbols":["A"],"default":"A"},"default":"A"},)"
      R"({"name":"m","type":{"type":"map","values":{"type":"array","items":"null"}},"default":{"k":[null]}}]})";
  const auto input = [](const std::string& writer, const std::string& reader, const std::string& bytes) {
    return choice(0) + writer + separator + reader + separator + bytes;
  };
  const Inputs bodies{input("", "", record),
                      input(own, "", record),
                      input("", "", avro::to_json(leaf).value()),
                      input(list, later, std::string("\x02\x02\x04\0", 4)),
                      input(later, list, R"({"w":{"w":1.5}})"),
                      input(avro::schema_of<avro::Decimal<9, 2>>().to_json(),
                            avro::schema_of<avro::Decimal<9, 1>>().to_json(), "\x02\x64"),
                      input(avro::schema_of<avro::TimestampMillis>().to_json(),
                            avro::schema_of<avro::TimestampNanos>().to_json(), "\x02")};
  Inputs seeds;
  for (std::size_t use = 0; use < avro_uses; ++use) {
    for (const std::string& body : bodies) seeds.push_back(choice(use) + body);
  }
  return seeds;
}

}  // namespace

extern constinit const Target avro_target{"avro", read_avro, avro_seeds};

}  // namespace weir::fuzz
