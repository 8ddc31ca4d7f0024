#include <array>
#include <stdexcept>

#include <weir/streams/serde.hpp>
#include <weir/text.hpp>

#include "client/src/security/stores.hpp"
#include "streams/src/query/page_builder.hpp"
#include "tests/fuzz/target.hpp"
#include "tools/cli/record_format.hpp"

namespace weir::fuzz {
namespace {

template <class Value>
void read_with_serde(std::string_view bytes) {
  Value value{};
  if (!streams::Serde<Value>::deserialize(bytes, value)) return;
  std::string written;
  streams::Serde<Value>::serialize(value, written);
  Value again{};
  invariant(streams::Serde<Value>::deserialize(written, again) && again == value, "a value survives a round trip");
}

void read_page_token(std::string_view bytes) {
  const auto page = streams::PageBuilder::create({.after = std::string(bytes)});
  invariant(page || page.error().code() == ErrorCode::invalid_argument, "a bad token is an invalid argument");
}

void read_pem(std::string_view bytes) {
  const auto certificates = client::Store::from_text("key", bytes).certificates();
  invariant(certificates || certificates.error().code() == ErrorCode::invalid_config, "bad PEM is an invalid config");
}

/// As `weir consume` does. The input is the way to print, a type, a format, and a record's key and value.
void print_record(std::string_view input) {
  const bool as_json = take_choice(input, 2) == 1;
  cli::FormatOptions options{.types = {std::string(take_message(input))}, .json = as_json};
  if (const std::string_view format = take_message(input); !format.empty()) options.format = format;
  std::optional<cli::RecordFormat> printer;
  try {
    printer.emplace(options, Properties(), /*is_for_terminal=*/true, std::stop_token());
  } catch (const std::invalid_argument&) {
    return;
  }
  RecordView record;
  record.key = take_message(input);
  record.value = input;
  std::string text;
  invariant(printer->print(record, text) || text.empty(), "a record that does not fit its type prints nothing");
  invariant(options.format || is_utf8(text), "a terminal gets only UTF-8 from a record");
}

constexpr std::array value_readers{
    read_with_serde<Uuid>, read_with_serde<bool>, read_with_serde<std::int64_t>, read_page_token, read_pem,
    print_record};

/// The input is a kind of value and its bytes.
void read_value(std::string_view input) {
  const auto read = value_readers[take_choice(input, value_readers.size())];
  read(input);
}

Inputs value_seeds() {
  Inputs seeds{choice(0) + "123e4567-e89b-12d3-a456-426614174000", choice(1) + "\1", choice(2) + "12345678",
               choice(3) + "3.a2V5",
               choice(4) + R"(-----BEGIN CERTIFICATE-----\nMIIB AAAA\n-----END CERTIFICATE-----)"};
  for (const std::string type : {"string", "hex", "key=long", "double", ">hHiq s", "windowed:long:1000", "session"}) {
    for (const std::string format : {"", R"(%t %p %o %T %k %K %s %S %h\n\x41)"}) {
      const std::string rest =
          type + separator + format + separator + "12345678" + separator + "0123456789abcd\xc3\xa9";
      seeds.push_back(choice(5) + choice(0) + rest);
      seeds.push_back(choice(5) + choice(1) + rest);
    }
  }
  return seeds;
}

}  // namespace

constinit const Target values_target{"values", read_value, value_seeds};

}  // namespace weir::fuzz
