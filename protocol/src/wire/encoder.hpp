#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>

#include "protocol/src/buffer.hpp"
#include "protocol/src/wire/field.hpp"
#include "protocol/src/wire/field_path.hpp"
#include "protocol/src/wire/writer.hpp"

namespace weir::protocol {

/// Appends any struct that has `fields()` to a buffer, in one version.
class MessageEncoder {
 public:
  /// Fails from the start if `version` is not among those `supported`.
  MessageEncoder(Buffer& out, Version version, Versions supported, Versions flexible);

  template <class Struct>
  void write_struct(const Struct& value) {
    TagSection tags;
    Struct::fields([&](std::string_view name, auto member, Versions versions = {}, FieldOptions options = {}) {
      if (!versions.contains(version_)) return;
      const std::size_t start = buffer_->size();
      write_field(name, value.*member, options);
      if (!options.tag) return;
      const std::size_t default_start = buffer_->size();
      write_field(name, Struct{}.*member, options);
      move_to_section(*options.tag, start, default_start, tags);
    });
    if (flexible_) write_section(tags);
  }

  /// After a failure, takes back what was written.
  Result<void> finish(std::string_view message);

 private:
  struct TagSection {
    std::uint32_t count = 0;
    Buffer fields;
  };

  template <class T>
  [[gnu::noinline]] void write_field(std::string_view name, const T& value, const FieldOptions& options) {
    if (out_.failed()) return;
    if constexpr (is_optional<T>) {
      if (!value && !options.nullable.contains(version_)) out_.fail("it must not be null in this version");
    }
    if constexpr (is_string_or_bytes<T>) {
      options.is_bytes ? write_bytes(value) : write(value);
    } else {
      write(value);
    }
    if (out_.failed()) path_.prepend(name);
  }

  void write(bool value) { out_.write_bool(value); }
  void write(std::int8_t value) { out_.write_int8(value); }
  void write(std::int16_t value) { out_.write_int16(value); }
  void write(std::int32_t value) { out_.write_int32(value); }
  void write(std::int64_t value) { out_.write_int64(value); }
  void write(ErrorCode value) { out_.write_int16(static_cast<std::int16_t>(value)); }
  void write(const Uuid& value) { out_.write_uuid(value); }
  void write(const std::string& value) { out_.write_string(value); }
  void write(const std::optional<std::string>& value) { value ? write(*value) : out_.write_null_string(); }
  void write(const std::optional<std::string_view>& records) { write_bytes(records); }
  void write_bytes(std::optional<std::string_view> value) { value ? out_.write_bytes(*value) : out_.write_null(); }

  template <class Struct>
  void write(const Struct& value) {
    write_struct(value);
  }

  template <class T>
  void write(const std::vector<T>& values) {
    out_.write_count(values.size());
    for (std::size_t index = 0; index < values.size() && !out_.failed(); ++index) {
      write(values[index]);
      if (out_.failed()) path_.prepend(index);
    }
  }

  template <class T>
  void write(const std::optional<std::vector<T>>& values) {
    values ? write(*values) : out_.write_null();
  }

  template <class Struct>
  void write(const std::optional<Struct>& value) {
    out_.write_int8(value ? 1 : -1);
    if (value) write_struct(*value);
  }

  /// The buffer ends in a tagged field's value, from `start`, and then its default, from `default_start`.
  /// Removes both, and adds the value to `tags` if they differ.
  void move_to_section(std::uint32_t tag, std::size_t start, std::size_t default_start, TagSection& tags);
  void write_section(const TagSection& tags);

  Buffer* buffer_;
  std::size_t message_start_;
  Version version_;
  bool flexible_;
  Writer out_;
  FieldPath path_;
};

}  // namespace weir::protocol
