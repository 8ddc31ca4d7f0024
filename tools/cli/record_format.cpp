#include "tools/cli/record_format.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include <weir/text.hpp>

#include "tools/cli/escapes.hpp"
#include "tools/cli/json.hpp"

namespace weir::cli {
namespace {

constexpr std::string_view tokens = "tpoTkKsSh";
constexpr std::string_view null_text = "NULL";

std::string length_text(const NullableBytes& bytes) { return std::to_string(bytes ? std::ssize(*bytes) : -1); }

void print_headers(const HeadersView& headers, std::string& out) {
  std::string_view separator;
  for (const HeaderView header : headers) {
    out.append(std::exchange(separator, ",")).append(header.key).append("=").append(header.value.value_or(null_text));
  }
}

}  // namespace

RecordFormat::RecordFormat(const FormatOptions& options, const Properties& properties, bool is_for_terminal,
                           std::stop_token stop)
    : print_null_(options.print_null),
      is_json_(options.json),
      is_for_terminal_(is_for_terminal),
      stop_(std::move(stop)) {
  if (options.format) {
    parse(*options.format);
  } else if (options.key_delimiter) {
    pieces_ = {{.token = 'k'}, {unescape(*options.key_delimiter), 's'}, {unescape(options.delimiter)}};
  } else {
    pieces_ = {{.token = 's'}, {unescape(options.delimiter)}};
  }

  for (const std::string& type : options.types) {
    if (type.starts_with("key=") || type.starts_with("value=")) {
      (type.starts_with("key=") ? key_decoder_ : value_decoder_) = Decoder(type.substr(type.find('=') + 1), properties);
    } else {
      key_decoder_ = value_decoder_ = Decoder(type, properties);
    }
  }
  if (!key_decoder_.uses_registry() && !value_decoder_.uses_registry()) refuse_unused_registry(properties);
}

void RecordFormat::parse(std::string_view format) {
  std::string text;
  while (!format.empty()) {
    if (!format.starts_with('%')) {
      text += take_character(format);
      continue;
    }
    const std::string_view token = format.substr(0, 2);
    format.remove_prefix(token.size());
    if (token == "%%") {
      text += '%';
    } else if (tokens.find(token.back()) != std::string_view::npos) {
      pieces_.push_back({std::exchange(text, {}), token.back()});
    } else {
      throw std::invalid_argument(fmt::format("-f: unknown token '{}'", token));
    }
  }
  pieces_.push_back({text});
}

Result<void> RecordFormat::print(const RecordView& record, std::string& out) const {
  const std::size_t size_before = out.size();
  const Result<void> printed = is_json_ ? print_json(record, out) : print_pieces(record, out);
  if (printed) return {};
  out.resize(size_before);
  return printed.error().with_partition({std::string(record.topic), record.partition}).with_offset(record.offset);
}

Result<void> RecordFormat::print_json(const RecordView& record, std::string& out) const {
  const auto json = to_json(record, key_decoder_, value_decoder_, stop_);
  if (!json) return json.error();
  out.append(*json).append("\n");
  return {};
}

Result<void> RecordFormat::print_pieces(const RecordView& record, std::string& out) const {
  for (const Piece& piece : pieces_) {
    out += piece.text;
    const std::size_t start = out.size();
    if (auto printed = print_token(piece.token, record, out); !printed) return printed;
    if (is_for_terminal_) out.replace(start, std::string::npos, printable(std::string_view(out).substr(start), "\t\n"));
  }
  return {};
}

Result<void> RecordFormat::print_token(char token, const RecordView& record, std::string& out) const {
  switch (token) {
    case 'k':
      return print_bytes(record, RecordPart::key, out);
    case 's':
      return print_bytes(record, RecordPart::value, out);
    case 'K':
      out += length_text(record.key);
      break;
    case 'S':
      out += length_text(record.value);
      break;
    case 't':
      out += record.topic;
      break;
    case 'p':
      out += std::to_string(record.partition);
      break;
    case 'o':
      out += std::to_string(record.offset);
      break;
    case 'T':
      out += std::to_string(record.timestamp);
      break;
    case 'h':
      print_headers(record.headers, out);
      break;
    default:
      break;
  }
  return {};
}

Result<void> RecordFormat::print_bytes(const RecordView& record, RecordPart part, std::string& out) const {
  const bool is_key = part == RecordPart::key;
  const NullableBytes& bytes = is_key ? record.key : record.value;
  if (!bytes) {
    if (print_null_) out += null_text;
    return {};
  }
  const std::size_t start = out.size();
  const auto decoded = (is_key ? key_decoder_ : value_decoder_).decode(*bytes, record, part, stop_, out);
  if (!decoded) return decoded.error().with_context(is_key ? "cannot unpack the key" : "cannot unpack the value");
  if (const std::optional<Decoder::Window>& window = decoded->window) {
    // As Java prints a Windowed.
    out.insert(start, "[").append("@").append(std::to_string(window->start));
    if (window->end) out.append("/").append(std::to_string(*window->end));
    out += ']';
  }
  return {};
}

}  // namespace weir::cli
