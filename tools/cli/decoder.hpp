#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <weir/record.hpp>
#include <weir/result.hpp>

#include "tools/cli/pack.hpp"
#include "tools/cli/registry/schema_decoder.hpp"

namespace weir::cli {

/// How to read a key or a value: an argument of `-s`. By default the bytes are taken as they are.
class Decoder {
 public:
  struct Window {
    Timestamp start = 0;
    /// A time window's bytes do not hold it, so it is known only if the window's size is.
    std::optional<Timestamp> end{};
  };

  struct Decoded {
    std::optional<Window> window{};
    /// If there is one, the text is JSON.
    std::optional<sr::SchemaId> schema{};
  };

  Decoder() = default;
  /// Throws unless `text` is TYPE, "windowed[:TYPE[:SIZE]]" or "session[:TYPE]", where TYPE is a name or a pack.
  /// The properties name the registry, for a type that needs one.
  Decoder(std::string_view text, const Properties& properties);

  /// Appends the text of `bytes`, without their window. They are that `part` of the `record`.
  Result<Decoded> decode(std::string_view bytes, const RecordView& record, RecordPart part, const std::stop_token& stop,
                         std::string& out) const;

  bool uses_registry() const { return schemas_ != nullptr; }

  /// Whether that text is a number, which includes "NaN" and "Infinity".
  bool is_numeric() const { return type_ == Type::integer || type_ == Type::real; }

 private:
  enum class Type { pack, integer, real, hex };
  enum class Windowing { none, time, session };

  void set_type(std::string_view name, const Properties& properties);
  Result<void> decode_content(std::string_view bytes, std::string& out) const;

  Type type_ = Type::pack;
  Pack pack_;
  /// Null unless the type is one of the registry's, which `schema_type_` then names.
  std::shared_ptr<SchemaDecoder> schemas_;
  sr::SchemaType schema_type_{};
  /// Of a number, in bytes.
  std::size_t width_ = 0;
  Windowing windowing_ = Windowing::none;
  std::optional<std::int64_t> window_size_;
};

}  // namespace weir::cli
