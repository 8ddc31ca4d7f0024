#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <weir/record.hpp>
#include <weir/result.hpp>

#include "tools/cli/pack.hpp"

namespace weir::cli {

/// How to read a key or a value: an argument of `-s`. By default the bytes are taken as they are.
class Decoder {
 public:
  struct Window {
    Timestamp start = 0;
    /// A time window's bytes do not hold it, so it is known only if the window's size is.
    std::optional<Timestamp> end{};
  };

  Decoder() = default;
  /// Throws unless `text` is TYPE, "windowed[:TYPE[:SIZE]]" or "session[:TYPE]", where TYPE is a name or a pack.
  explicit Decoder(std::string_view text);

  /// Appends the text of `bytes`, without their window, and returns that window if they have one.
  Result<std::optional<Window>> decode(std::string_view bytes, std::string& out) const;

  /// Whether that text is a number, which includes "NaN" and "Infinity".
  bool is_numeric() const { return type_ == Type::integer || type_ == Type::real; }

 private:
  enum class Type { pack, integer, real, hex };
  enum class Windowing { none, time, session };

  void set_type(std::string_view name);
  Result<void> decode_content(std::string_view bytes, std::string& out) const;

  Type type_ = Type::pack;
  Pack pack_;
  /// Of a number, in bytes.
  std::size_t width_ = 0;
  Windowing windowing_ = Windowing::none;
  std::optional<std::int64_t> window_size_;
};

}  // namespace weir::cli
