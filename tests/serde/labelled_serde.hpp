#pragma once

#include <string>
#include <string_view>

#include <weir/streams/serde.hpp>

namespace weir::test {

/// Shifts a text's bytes by its length. It cannot be read without its header, or in another topic. Without headers it
/// writes a prefix instead, as a registry's serde does.
struct LabelledSerde {
  static std::string header_of(RecordPart part) { return part == RecordPart::key ? "key-label" : "value-label"; }

  static void serialize(const std::string& text, std::string& out, const SerdeContext& context) {
    const auto shift = static_cast<char>(text.size() + 1);
    if (context.headers != nullptr) {
      context.headers->set(header_of(context.part), shift + std::string(context.topic));
    } else {
      out += shift;
    }
    for (const char each : text) out += static_cast<char>(each + shift);
  }

  static Result<void> deserialize(std::string_view bytes, std::string& text, const SerdeContext& context) {
    std::string_view label = bytes;
    if (context.headers != nullptr) {
      label = context.headers->last(header_of(context.part)).value_or(HeaderView{}).value.value_or("");
      if (label.empty() || label.substr(1) != context.topic) {
        return Error(ErrorCode::deserialization_failed, "it has no label for " + std::string(context.topic));
      }
    } else {
      bytes.remove_prefix(1);
    }
    text.clear();
    for (const char each : bytes) text += static_cast<char>(each - label.front());
    return {};
  }
};

}  // namespace weir::test
