#include <bit>
#include <cmath>
#include <limits>
#include <sstream>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <weir/streams/windowed.hpp>

#include "tests/conformance/differential/family.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/hex.hpp"
#include "tests/support/process.hpp"

namespace weir::differential {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using Limits = std::numeric_limits<std::int64_t>;
using WindowedText = ws::Windowed<std::string>;

template <class T>
bool same(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  } else {
    return a == b;
  }
}

/// Collects questions for tests/java/SerdeSamples.java, so that one JVM answers all.
class Questions {
 public:
  /// Java makes the same value from `line`. The bytes must be equal, and Weir must read Java's back.
  template <class T>
  void write(const std::string& line, const T& value, const ws::AnySerde<T>& serde = {}) {
    add(line, [=](const std::string& hex) {
      std::string buffer;
      CHECK(absl::BytesToHexString(std::string(*serde.write(value, buffer))) == hex);
      const std::string bytes = test::from_hex(hex);
      T read{};
      serde.read(bytes, read).value();
      CHECK(same(read, value));
    });
  }

  /// Both must take these bytes, or both refuse them.
  template <class T>
  void read(const std::string& type, const std::string& bytes, const ws::AnySerde<T>& serde = {}) {
    add(fmt::format("read {} {}", type, absl::BytesToHexString(bytes)), [=](const std::string& verdict) {
      T value{};
      CHECK((serde.read(bytes, value) ? "taken" : "refused") == verdict);
    });
  }

  void ask() const {
    std::string input;
    for (const auto& [line, check] : questions_) input += line + "\n";
    std::istringstream answers(test::output_of(test::java("SerdeSamples", {}, input)));
    for (const auto& [line, check] : questions_) {
      INFO(line);
      std::string answer;
      REQUIRE(std::getline(answers, answer));
      check(answer);
    }
  }

 private:
  using Check = std::function<void(const std::string&)>;
  void add(const std::string& line, Check check) { questions_.emplace_back(line, std::move(check)); }

  std::vector<std::pair<std::string, Check>> questions_;
};

std::vector<std::int64_t> bit_patterns() {
  // Among them, as a float or a double: zeros, infinities, and quiet, signalling and negative NaNs.
  std::vector<std::int64_t> patterns{0, 1, -1, Limits::min(), Limits::max(), 0x7fff, 0x8000, 0x7fffffff, 0x80000000};
  for (const std::int64_t bits : {0x7f800000L, 0xff800000L, 0x7fc00000L, 0x7f800001L, 0xffc00123L, 0x7ff0L << 48,
                                  -1L << 52, 0x7ff8L << 48, (0x7ff0L << 48) + 1}) {
    patterns.push_back(bits);
  }
  Random random(1);
  for (int i = 0; i < 100; ++i)
    patterns.push_back(random.between(-0x80000000L, 0x7fffffff) << 32 | random.between(0, 0xffffffff));
  return patterns;
}

void add_numbers(Questions& questions) {
  std::int64_t previous = 0;
  for (const std::int64_t bits : bit_patterns()) {
    const auto line = [&](const char* type) { return fmt::format("{} {}", type, bits); };
    questions.write(line("short"), static_cast<std::int16_t>(bits));
    questions.write(line("int"), static_cast<std::int32_t>(bits));
    questions.write(line("long"), bits);
    questions.write(line("float"), std::bit_cast<float>(static_cast<std::int32_t>(bits)));
    questions.write(line("double"), std::bit_cast<double>(bits));
    Uuid id;
    for (int i = 0; i < 16; ++i) id.bytes[i] = static_cast<std::uint8_t>((i < 8 ? bits : previous) >> (56 - i % 8 * 8));
    questions.write(fmt::format("uuid {} {}", bits, std::exchange(previous, bits)), id);
  }
  questions.write("boolean 0", false);
  questions.write("boolean 1", true);
}

void add_texts(Questions& questions) {
  const std::vector<std::pair<std::string, std::string>> texts{
      {"", ""}, {" 97 0 98", "a\0b"s}, {" 233 8364 128512 65279", "é€😀\ufeff"}};
  for (const auto& [code_points, text] : texts) {
    questions.write("string" + code_points, text);
    for (const Timestamp start : {0L, 1'700'000'000'123L, Limits::max() - 5}) {
      const Timestamp end = start + std::min<Timestamp>(1000, Limits::max() - start);
      questions.write<WindowedText>(fmt::format("window {} {}{}", start, end, code_points), {text, {start, end}},
                                    ws::TimeWindowedSerde<std::string>(1s));
      questions.write<WindowedText>(fmt::format("session {} {}{}", start, end, code_points), {text, {start, end}},
                                    ws::SessionWindowedSerde<std::string>());
    }
  }
  questions.write("bytes", std::vector<std::byte>());
  questions.write("bytes 0 255 128", std::vector{std::byte{0}, std::byte{255}, std::byte{128}});
  questions.write("bytes 0 255 128", std::vector<std::uint8_t>{0, 255, 128});
}

void add_odd_bytes(Questions& questions) {
  for (const std::size_t size : {0, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17}) {
    const std::string bytes(size, '\1');
    questions.read<std::int16_t>("short", bytes);
    questions.read<std::int32_t>("int", bytes);
    questions.read<std::int64_t>("long", bytes);
    questions.read<float>("float", bytes);
    questions.read<double>("double", bytes);
    questions.read<bool>("boolean", bytes);
    questions.read<Uuid>("uuid", bytes);
    // Java reads an empty windowed key as null.
    if (size > 0) questions.read<WindowedText>("window", bytes, ws::TimeWindowedSerde<std::string>(1s));
  }
  questions.read<bool>("boolean", "\2");
  questions.read<std::string>("string", "\xff");
  questions.read<Uuid>("uuid", "123E4567-E89B-12D3-A456-426614174000");
  questions.read<Uuid>("uuid", "123e4567-e89b-12d3-a456-42661417400g");
  for (const std::size_t size : {1, 15, 16, 17}) {
    questions.read<WindowedText>("session", std::string(size, '\1'), ws::SessionWindowedSerde<std::string>());
  }
}

TEST_CASE("The built-in serdes write, read and refuse the bytes that Java's do", "[serdes]") {
  Questions questions;
  add_numbers(questions);
  add_texts(questions);
  add_odd_bytes(questions);
  questions.ask();
}

}  // namespace
}  // namespace weir::differential
