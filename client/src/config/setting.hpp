#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weir::client {

/// One member of a config struct, seen as text. It refers to the member, which must outlive it.
struct Setting {
  /// Ends the sentence "it must be ...".
  std::string allowed{};
  /// Stores the value that trimmed text stands for. False if it stands for none.
  std::function<bool(std::string_view)> parse{};
  /// The member's value, as `parse` reads it.
  std::function<std::string()> show{};
  /// Whether the member holds an allowed value.
  std::function<bool()> is_valid = [] { return true; };
  /// Says what is wrong with an invalid value, where `allowed` does not make it plain.
  std::function<std::string()> explain{};
  /// Keeps the value out of messages.
  bool is_secret = false;
};

inline constexpr std::int64_t int32_max = std::numeric_limits<std::int32_t>::max();
inline constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

Setting integer(std::int16_t& member, std::int64_t min);
Setting integer(std::int32_t& member, std::int64_t min);
Setting integer(std::int64_t& member, std::int64_t min);
Setting duration(std::chrono::milliseconds& member, std::int64_t min, std::int64_t max = int32_max);
/// Also reads a decimal fraction, which it rounds up.
Setting fractional_duration(std::chrono::milliseconds& member);
/// Reads a number of KiB into a member that holds bytes.
Setting kibibytes(std::int64_t& member);
Setting flag(bool& member);
Setting flag(std::optional<bool>& member);
Setting text(std::string& member);

/// A name made of the characters that Kafka allows in a topic's.
Setting identifier(std::string& member);
Setting identifier(std::optional<std::string>& member);

/// For a key that has no member, because all that Weir can honour is its default: the first of `values`.
/// `reason` says why.
Setting only(std::vector<std::string_view> values, std::string_view reason);

/// For a key that only acts on other keys' members. `apply` is given each number from `min` to `max`.
Setting integer_action(std::int32_t min, std::int32_t max, std::function<void(std::int32_t)> apply);

/// Also reads the first of each pair, in any letter case, as if it were the second.
Setting with_aliases(Setting setting, std::vector<std::pair<std::string_view, std::string_view>> aliases);

/// Also reads librdkafka's other spellings of true and false.
Setting with_boolean_aliases(Setting setting);

/// Refuses a value for which `objection` returns a reason, and gives that reason in the error.
Setting with_objection(Setting setting, std::function<std::string_view(std::string_view value)> objection);

/// One of `names`, in any letter case. `get` gives an index past the end for a value that has no name.
Setting named_choice(std::vector<std::string_view> names, std::function<std::size_t()> get,
                     std::function<void(std::size_t)> set);

template <class Enum>
Setting choice(Enum& member, const std::vector<std::pair<std::string_view, Enum>>& options) {
  std::vector<std::string_view> names;
  std::vector<Enum> values;
  for (const auto& [name, value] : options) {
    names.push_back(name);
    values.push_back(value);
  }
  return named_choice(
      std::move(names), [&member, values] { return std::ranges::find(values, member) - values.begin(); },
      [&member, values](std::size_t index) { member = values[index]; });
}

}  // namespace weir::client
