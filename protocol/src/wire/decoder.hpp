#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/error.hpp>

#include "protocol/src/limits.hpp"
#include "protocol/src/wire/field.hpp"
#include "protocol/src/wire/field_path.hpp"
#include "protocol/src/wire/reader.hpp"

namespace weir::protocol {

/// Fills any struct that has `fields()` from the bytes of one version.
class MessageDecoder {
 public:
  /// Fails from the start if `version` is not among those `supported`.
  MessageDecoder(std::string_view bytes, Version version, Versions supported, Versions flexible,
                 const ParseLimit& limit);

  template <class Struct>
  void read_struct(Struct& value) {
    const auto read_fields = [&](std::optional<std::uint32_t> tag) {
      Struct::fields([&](std::string_view name, auto member, Versions versions = {}, FieldOptions options = {}) {
        if (options.tag == tag && versions.contains(version_)) read_field(name, value.*member, options);
      });
    };
    read_fields(std::nullopt);
    // A tag that no field claims is skipped.
    for (std::uint32_t left = read_tag_count(); left > 0 && !failed(); --left) {
      const OpenField field = enter_tagged_field();
      read_fields(field.tag);
      leave(field);
    }
    // Whoever lists a topic's partitions copies its name for each.
    if constexpr (requires { value.partitions.size(); }) {
      charge(value.partitions.size() * (sizeof(TopicPartition) + topic_name_size(value)));
    }
  }

  bool failed() const { return in_.failed(); }
  /// Requires `failed()`.
  Error error(std::string_view message) const;

 private:
  struct OpenField {
    std::uint32_t tag;
    std::string_view following;
  };

  template <class T>
  [[gnu::noinline]] void read_field(std::string_view name, T& value, const FieldOptions& options) {
    if (failed()) return;
    if constexpr (is_string_or_bytes<T>) {
      options.is_bytes ? read_bytes(value) : read(value);
    } else {
      read(value);
    }
    if constexpr (is_optional<T>) {
      if (!value && !options.nullable.contains(version_)) in_.fail("it must not be null in this version");
    }
    if (failed()) path_.prepend(name);
  }

  void read(bool& value) { value = in_.read_bool(); }
  void read(std::int8_t& value) { value = in_.read_int8(); }
  void read(std::int16_t& value) { value = in_.read_int16(); }
  void read(std::int32_t& value) { value = in_.read_int32(); }
  void read(std::int64_t& value) { value = in_.read_int64(); }
  void read(ErrorCode& value) { value = ErrorCode{in_.read_int16()}; }
  void read(Uuid& value) { value = in_.read_uuid(); }
  void read(std::string& value);
  void read(std::optional<std::string>& value);
  void read_bytes(std::string& value);
  void read_bytes(std::optional<std::string>& value);
  void read(std::optional<std::string_view>& value) { value = in_.read_nullable_bytes(); }

  template <class Struct>
  void read(Struct& value) {
    read_struct(value);
  }

  template <class T>
  void read(std::vector<T>& values) {
    read_elements(values, in_.read_count());
  }

  template <class T>
  void read(std::optional<std::vector<T>>& values) {
    values.reset();
    if (const auto count = in_.read_nullable_count()) read_elements(values.emplace(), *count);
  }

  template <class Struct>
  void read(std::optional<Struct>& value) {
    value.reset();
    if (in_.read_int8() >= 0) read_struct(value.emplace(Struct{}));
  }

  template <class T>
  void read_elements(std::vector<T>& values, std::size_t count) {
    values.clear();
    if (!charge(count * sizeof(T))) return;
    values.reserve(count);
    for (std::size_t index = 0; index < count && !failed(); ++index) {
      read(values.emplace_back());
      if (failed()) path_.prepend(index);
    }
  }

  template <class Struct>
  static std::size_t topic_name_size(const Struct& value) {
    if constexpr (requires { value.topic.size(); }) return value.topic.size();
    if constexpr (requires { value.topic_name.size(); }) return value.topic_name.size();
    if constexpr (requires { value.name.size(); }) return value.name.size();
    return 0;
  }

  /// Counts an allocation towards the limit, or fails. One byte on the wire can stand for dozens in memory.
  bool charge(std::size_t bytes);
  /// Empty if a copy of `bytes` would pass the limit.
  std::string_view charged(std::string_view bytes) { return charge(bytes.size()) ? bytes : std::string_view(); }

  std::uint32_t read_tag_count();
  /// Confines reading to the field's own bytes, until `leave`.
  OpenField enter_tagged_field();
  void leave(const OpenField& field);

  Version version_;
  bool flexible_;
  Reader in_;
  FieldPath path_;
  ParseLimit limit_;
  std::size_t charged_bytes_ = 0;
};

}  // namespace weir::protocol
