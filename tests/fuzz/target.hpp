#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/src/invariant.hpp"

namespace weir::fuzz {

using Inputs = std::vector<std::string>;

/// A family of parsers.
struct Target {
  std::string_view name;
  /// Must return, whatever the input. It states what else must hold with `invariant`.
  void (*run)(std::string_view input);
  /// Well-formed inputs to start from.
  Inputs (*seeds)();
};

extern const Target responses_target, frames_target, records_target, codecs_target, consumer_group_target,
    streams_group_target, commit_metadata_target, internal_topics_target, scram_target, properties_target, json_target,
    values_target, state_log_target, avro_target, jks_target;

/// Takes the first byte off `input`, as a choice among `count` things.
inline std::size_t take_choice(std::string_view& input, std::size_t count) {
  if (input.empty()) return 0;
  const auto byte = static_cast<std::uint8_t>(input.front());
  input.remove_prefix(1);
  return byte % count;
}

/// What `take_choice` reads as `index`.
inline std::string choice(auto index) { return {static_cast<char>(index)}; }

/// Stands between the messages of an input that holds several.
inline const std::string separator = "<|>";

/// Takes the first message off `input`.
inline std::string_view take_message(std::string_view& input) {
  const std::string_view message = input.substr(0, input.find(separator));
  input.remove_prefix(message.size() == input.size() ? message.size() : message.size() + separator.size());
  return message;
}

}  // namespace weir::fuzz
