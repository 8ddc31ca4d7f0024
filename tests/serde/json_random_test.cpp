// Compares the serde with nlohmann-json, which wrote the keys that release 0.1 has stored.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/streams/json.hpp>

#include "tests/serde/json_helpers.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::json {
namespace {

using Ordered = nlohmann::ordered_json;

struct Sample {
  std::string text{};
  std::int8_t tiny = 0;
  std::uint16_t small = 0;
  std::int32_t medium = 0;
  std::int64_t large = 0;
  std::uint64_t a_member_whose_name_takes_more_than_two_blocks = 0;
  float narrow = 0;
  std::optional<double> wide{};
  std::vector<bool> bits{};
  std::map<std::string, std::string> named{};
  std::vector<Sample> children{};
  bool operator==(const Sample&) const = default;
};
WEIR_JSON_SERDE(Sample, text, tiny, small, medium, large, a_member_whose_name_takes_more_than_two_blocks, narrow, wide,
                bits, named, children);

Ordered tree_of(const Sample& sample) {
  Ordered children = Ordered::array();
  for (const Sample& child : sample.children) children.push_back(tree_of(child));
  return {{"text", sample.text},
          {"tiny", sample.tiny},
          {"small", sample.small},
          {"medium", sample.medium},
          {"large", sample.large},
          {"a_member_whose_name_takes_more_than_two_blocks", sample.a_member_whose_name_takes_more_than_two_blocks},
          {"narrow", sample.narrow},
          {"wide", sample.wide ? Ordered(*sample.wide) : Ordered()},
          {"bits", sample.bits},
          {"named", sample.named},
          {"children", children}};
}

class Sampler {
 public:
  explicit Sampler(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }

  std::string text() {
    constexpr std::array wide{"é", "€", "😀", "\u2028", "\uffff"};
    const std::size_t size = below(below(30) == 0 ? 3000 : 24);
    const std::size_t rarity = 1 + below(40);
    std::string text;
    while (text.size() < size) {
      if (below(rarity) != 0) {
        text += static_cast<char>('a' + below(26));
      } else if (below(4) == 0) {
        text += wide[below(wide.size())];
      } else {
        text += static_cast<char>(below(128));
      }
    }
    return text;
  }

  /// Decimals of each length and size, their neighbours, and any bits.
  double real() {
    const double any = std::bit_cast<double>(random_());
    if (below(5) == 0 && std::isfinite(any)) return any;
    const double decimal = static_cast<double>(integer<std::int64_t>() % 10'000'000'000'000'000) /
                           std::pow(10.0, static_cast<double>(below(9)));
    return below(8) == 0 ? std::nextafter(decimal, 1.0) : decimal;
  }

  Sample sample(int depth) {
    Sample sample{text(),
                  integer<std::int8_t>(),
                  integer<std::uint16_t>(),
                  integer<std::int32_t>(),
                  integer<std::int64_t>(),
                  integer<std::uint64_t>(),
                  static_cast<float>(integer<std::int32_t>()) / 1000};
    if (below(4) != 0) sample.wide = real();
    while (below(3) != 0) sample.bits.push_back(below(2) == 0);
    while (below(2) != 0) sample.named[text()] = text();
    while (depth > 0 && below(2) != 0) sample.children.push_back(this->sample(depth - 1));
    return sample;
  }

  /// The same members in another order, among unknown ones.
  Ordered shuffled(const Ordered& tree) {
    std::vector<std::pair<std::string, Ordered>> members;
    for (const auto& [name, value] : tree.items()) members.emplace_back(name, value);
    for (Ordered& child : members.back().second) child = shuffled(child);
    while (below(2) != 0) members.emplace_back("?" + text(), below(2) == 0 ? tree_of(sample(0)) : Ordered(real()));
    std::ranges::shuffle(members, random_);
    return Ordered::object_t(members.begin(), members.end());
  }

  void damage(std::string& text) {
    constexpr std::string_view likely = "{}[],:\"\\ \n-+.eE019tfnu\xc3\xff";
    const std::size_t at = below(text.size());
    text.replace(at, below(3), below(2), likely[below(likely.size())]);
  }

 private:
  template <class T>
  T integer() {
    return static_cast<T>(static_cast<std::int64_t>(random_()) >> below(64));
  }

  std::mt19937_64 random_;
};

TEST_CASE("Random structs are written with the bytes of nlohmann-json, and read from any of its layouts", "[json]") {
  Sampler sampler(1);
  Sample reused;
  for (int i = 0; i < 400; ++i) {
    const Sample sample = sampler.sample(2);
    const Ordered tree = tree_of(sample);
    REQUIRE(text_of(sample) == tree.dump());
    const std::string text = sampler.shuffled(tree).dump(i % 3 - 1, '\t', /*ensure_ascii=*/i % 2 == 0);
    CAPTURE(text);
    streams::Serde<Sample>::deserialize(text, reused).value();
    REQUIRE(reused == sample);
  }
}

TEST_CASE("Random doubles are written with the bytes of nlohmann-json", "[json]") {
  Sampler sampler(2);
  std::vector<double> numbers{0.0, -0.0, 0.001, 1e9, 999999999.999999, 1e15, 1e-5, 5e-324};
  for (int exponent = -20; exponent < 60; ++exponent) numbers.push_back(std::ldexp(1.0, exponent));
  for (int cents = 0; cents < 50'000; ++cents) numbers.push_back(cents / 100.0);
  while (numbers.size() < 200'000) numbers.push_back(sampler.real());
  const auto is_written_alike = [](double number) { return text_of(number) == nlohmann::json(number).dump(); };
  std::vector<double> different;
  std::ranges::remove_copy_if(numbers, std::back_inserter(different), is_written_alike);
  CHECK(different == std::vector<double>());
  CHECK((value_of<std::vector<double>>(text_of(numbers)) == numbers));
}

TEST_CASE("Integers of every length are written in full", "[json]") {
  std::vector<std::int64_t> numbers{INT64_MIN, INT64_MAX};
  for (std::int64_t four = 0; four < 10'000; ++four) numbers.push_back(four * 10'001);
  for (std::int64_t power = 1'000'000'000'000'000'000; power > 0; power /= 10) {
    numbers.insert(numbers.end(), {power - 1, power, -power});
  }
  CHECK((text_of(numbers) == nlohmann::json(numbers).dump()));
}

TEST_CASE("Random numbers of many digits are read as nlohmann-json reads them", "[json]") {
  Sampler sampler(3);
  const auto digits = [&](std::size_t count) {
    std::string text;
    while (text.size() < count) text += static_cast<char>('0' + sampler.below(10));
    return text;
  };
  for (int i = 0; i < 5000; ++i) {
    std::string text = i % 2 == 0 ? "-" : "";
    text += sampler.below(2) == 0 ? "0" : "1" + digits(sampler.below(25));
    if (sampler.below(4) != 0) text += "." + std::string(sampler.below(3), '0') + digits(1 + sampler.below(30));
    if (sampler.below(2) != 0) text += "e" + std::to_string(static_cast<int>(sampler.below(630)) - 350);
    CAPTURE(text);
    REQUIRE(value_of<double>(text) == nlohmann::json::parse(text).get<double>());
  }
}

struct Skipper {
  std::optional<int> absent{};
};
WEIR_JSON_SERDE(Skipper, absent);

TEST_CASE("Damaged documents are JSON to the serde if they are to nlohmann-json, also where it skips", "[json]") {
  Sampler sampler(4);
  int accepted = 0;
  for (int i = 0; i < 3000; ++i) {
    std::string text = text_of(sampler.sample(0));
    sampler.damage(text);
    CAPTURE(text);
    const bool is_json = nlohmann::json::accept(text);
    accepted += is_json ? 1 : 0;
    Skipper skipper;
    REQUIRE(streams::Serde<Skipper>::deserialize(text, skipper).has_value() == is_json);
    if (Sample sample; streams::Serde<Sample>::deserialize(text, sample)) REQUIRE(is_json);
  }
  CHECK(accepted > 500);
  CHECK(accepted < 2500);
}

}  // namespace
}  // namespace weir::test::json
