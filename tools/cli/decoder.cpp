#include "tools/cli/decoder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

namespace weir::cli {
namespace {

/// Of 1 to 8 bytes, big-endian.
std::int64_t read_integer(std::string_view bytes) {
  std::uint64_t bits = (bytes.front() & 0x80) != 0 ? ~std::uint64_t{0} : 0;
  for (const char byte : bytes) bits = bits << 8 | static_cast<unsigned char>(byte);
  return static_cast<std::int64_t>(bits);
}

Timestamp take_last_time(std::string_view& bytes) {
  const Timestamp time = read_integer(bytes.substr(bytes.size() - sizeof(Timestamp)));
  bytes.remove_suffix(sizeof(Timestamp));
  return time;
}

template <class Real>
std::string real_text(Real number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  std::string text = fmt::format("{}", number);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

}  // namespace

Decoder::Decoder(std::string_view text, const Properties& properties) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), ':');
  if (parts[0] == "windowed") windowing_ = Windowing::time;
  if (parts[0] == "session") windowing_ = Windowing::session;
  if (windowing_ == Windowing::none) {
    set_type(text, properties);
    return;
  }

  if (parts.size() > 1) set_type(parts[1], properties);
  if (parts.size() <= 2) return;
  std::int64_t size = 0;
  if (windowing_ == Windowing::session || parts.size() > 3 || !absl::SimpleAtoi(parts[2], &size) || size <= 0) {
    throw std::invalid_argument(fmt::format("-s: '{}' is not windowed[:TYPE[:MILLISECONDS]] or session[:TYPE]", text));
  }
  window_size_ = size;
}

void Decoder::set_type(std::string_view name, const Properties& properties) {
  if (name == "string") return;
  if (const auto schema_type = schema_type_named(name)) {
    schemas_ = std::make_shared<SchemaDecoder>(properties);
    schema_type_ = *schema_type;
  } else if (name == "hex") {
    type_ = Type::hex;
  } else if (name == "short" || name == "int" || name == "long") {
    type_ = Type::integer;
    width_ = name == "short" ? 2 : name == "int" ? 4 : 8;
  } else if (name == "float" || name == "double") {
    type_ = Type::real;
    width_ = name == "float" ? 4 : 8;
  } else {
    pack_ = Pack(std::string(name));
  }
}

Result<Decoder::Decoded> Decoder::decode(std::string_view bytes, const RecordView& record, RecordPart part,
                                         const std::stop_token& stop, std::string& out) const {
  std::optional<Window> window;
  if (windowing_ != Windowing::none) {
    if (bytes.size() < (windowing_ == Windowing::session ? 2 : 1) * sizeof(Timestamp)) {
      return Error(ErrorCode::deserialization_failed, fmt::format("{} bytes are too few for a window", bytes.size()));
    }
    window = Window{.start = take_last_time(bytes)};
    if (windowing_ == Windowing::session) window->end = take_last_time(bytes);
    if (window_size_) {
      window->end = std::min(window->start, std::numeric_limits<Timestamp>::max() - *window_size_) + *window_size_;
    }
  }
  if (schemas_) {
    SerdeHeaders headers(record.headers);
    const auto id = schemas_->decode(schema_type_, bytes, {record.topic, part, &headers, stop}, out);
    if (!id) return id.error();
    return Decoded{window, *id};
  }
  if (const auto decoded = decode_content(bytes, out); !decoded) return decoded.error();
  return Decoded{window};
}

Result<void> Decoder::decode_content(std::string_view bytes, std::string& out) const {
  if (type_ == Type::pack) return pack_.print(bytes, out);
  if (type_ == Type::hex) {
    out += absl::BytesToHexString({bytes.data(), bytes.size()});
    return {};
  }
  if (bytes.size() != width_) {
    return Error(ErrorCode::deserialization_failed,
                 fmt::format("it has {} bytes, but the number takes {}", bytes.size(), width_));
  }
  const std::int64_t bits = read_integer(bytes);
  if (type_ == Type::integer) {
    out += std::to_string(bits);
  } else if (width_ == sizeof(float)) {
    out += real_text(std::bit_cast<float>(static_cast<std::int32_t>(bits)));
  } else {
    out += real_text(std::bit_cast<double>(bits));
  }
  return {};
}

}  // namespace weir::cli
