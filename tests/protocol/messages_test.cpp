#include <random>
#include <sstream>
#include <tuple>

#include "protocol/src/wire/header.hpp"
#include "protocol/src/wire/reader.hpp"
#include "tests/protocol/message_samples.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/hex.hpp"
#include "tests/support/process.hpp"

namespace weir::test {
namespace {

using namespace protocol;

/// As in MessageSamples.java.
constexpr std::int32_t correlation_id = 0x01020304;

struct JavaSample {
  std::string bytes{};
  FieldValues values{};
};

/// By message, version and kind.
using JavaSamples = std::map<std::tuple<std::string, Version, std::string>, JavaSample>;

JavaSamples run_java() {
  std::vector<std::string> arguments;
  for (const MessageType& type : message_types()) {
    arguments.push_back(type.name + ":" + std::to_string(type.versions.min) + ":" + std::to_string(type.versions.max));
  }
  JavaSamples samples;
  std::istringstream lines(output_of(java("MessageSamples", arguments)));
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string name;
    Version version = 0;
    std::string kind;
    std::string hex;
    words >> name >> version >> kind;
    std::getline(words.ignore(), hex, ' ');
    JavaSample& sample = samples[{name, version, kind}];
    sample.bytes = from_hex(hex);
    for (std::string path, value; std::getline(words >> std::ws, path, '=') >> value;) sample.values[path] = value;
  }
  return samples;
}

const JavaSample& java_sample(const MessageType& type, Version version, std::string_view kind) {
  static const JavaSamples samples = run_java();
  return samples.at({type.name, version, std::string(kind)});
}

void for_each_version(const auto& check) {
  for (const MessageType& type : message_types()) {
    for (Version version = type.versions.min; version <= type.versions.max; ++version) {
      INFO(type.name << " v" << version);
      check(type, version);
    }
  }
}

void check_reads(const MessageType& type, Version version, const JavaSample& sample) {
  REQUIRE(!sample.values.empty());
  FieldValues values = type.decode(sample.bytes, version).value();
  for (const auto& [path, value] : sample.values) {
    INFO(path);
    REQUIRE(values[path] == value);
  }
}

TEST_CASE("every message and version is written byte for byte as Java writes it") {
  for_each_version([](const MessageType& type, Version version) {
    for (std::size_t kind = 0; kind < sample_kind_names.size(); ++kind) {
      INFO(sample_kind_names[kind]);
      REQUIRE(type.encode_sample(version, static_cast<SampleKind>(kind)) ==
              java_sample(type, version, sample_kind_names[kind]).bytes);
    }
  });
}

TEST_CASE("Java's bytes read as the values that Java reads, with its defaults for absent fields") {
  for_each_version([](const MessageType& type, Version version) {
    for (const std::string_view kind : sample_kind_names) {
      INFO(kind);
      check_reads(type, version, java_sample(type, version, kind));
    }
  });
}

TEST_CASE("unknown tagged fields are skipped at every level") {
  for_each_version([](const MessageType& type, Version version) {
    check_reads(type, version, java_sample(type, version, "UNKNOWN_TAGS"));
  });
}

TEST_CASE("request and response headers are Java's") {
  for_each_version([](const MessageType& type, Version version) {
    if (!type.api_key) return;
    const std::string expected = java_sample(type, version, "HEADER").bytes + "body";
    const bool flexible = type.flexible.contains(version);
    if (type.name.ends_with("Response")) {
      const ResponseHeader header = read_response_header(expected, *type.api_key, flexible).value();
      CHECK(header.correlation_id == correlation_id);
      CHECK(header.body == "body");
      return;
    }
    Buffer out;
    out.append("an earlier frame");
    const std::size_t start = begin_request({*type.api_key, version, flexible, correlation_id, "client"}, out).value();
    out.append("body");
    end_request(start, out).value();
    CHECK(out.view().substr(0, start) == "an earlier frame");
    Reader frame(out.view().substr(start));
    CHECK(frame.read_bytes() == expected);
  });
}

/// A copy with no spare capacity, so that a sanitizer sees any read past its end.
std::vector<char> exact_copy(std::string_view bytes) { return {bytes.begin(), bytes.end()}; }

void require_malformed(const Error& error, const MessageType& type) {
  REQUIRE(error.code() == ErrorCode::malformed_response);
  REQUIRE_THAT(error.cause(), mentions(type.name + " v") && mentions(", field "));
}

TEST_CASE("a message that is cut short anywhere is malformed") {
  for_each_version([](const MessageType& type, Version version) {
    for (const SampleKind kind : {SampleKind::full, SampleKind::empty}) {
      const std::string bytes = type.encode_sample(version, kind);
      // Most of a full sample is the inside of strings.
      const std::size_t step = kind == SampleKind::full ? 13 : 1;
      for (std::size_t size = 0; size < bytes.size(); size += step) {
        const auto cut = exact_copy(std::string_view(bytes).substr(0, size));
        const auto result = type.rewrite({cut.data(), cut.size()}, version);
        REQUIRE(!result);
        require_malformed(result.error(), type);
      }
    }
  });
}

TEST_CASE("a corrupted message is malformed, or reads as a message that survives a round trip") {
  std::mt19937 random(1);
  int accepted = 0;
  int refused = 0;
  for_each_version([&](const MessageType& type, Version version) {
    for (const SampleKind kind : {SampleKind::full, SampleKind::empty, SampleKind::nested_defaults}) {
      const std::string original = type.encode_sample(version, kind);
      for (int round = 0; round < 100 && !original.empty(); ++round) {
        auto bytes = exact_copy(original);
        const std::array<std::uint32_t, 6> values{0x00, 0x01, 0x7f, 0x80, 0xff, static_cast<std::uint8_t>(random())};
        for (auto changes = 1 + random() % 3; changes > 0; --changes) {
          const std::size_t at = random() % bytes.size();
          bytes[at] = static_cast<char>(values[random() % values.size()]);
        }
        const auto result = type.rewrite({bytes.data(), bytes.size()}, version);
        ++(result ? accepted : refused);
        if (result) {
          REQUIRE(type.rewrite(*result, version).value() == *result);
        } else {
          require_malformed(result.error(), type);
        }
      }
    }
  });
  CHECK(accepted > 1000);
  CHECK(refused > 1000);
}

}  // namespace
}  // namespace weir::test
