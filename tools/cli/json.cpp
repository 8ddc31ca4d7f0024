#include "tools/cli/json.hpp"

#include <algorithm>
#include <utility>

#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

#include <weir/text.hpp>

namespace weir::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string line_of(const Json& json) {
  const auto dump = [&](bool as_ascii) { return json.dump(-1, ' ', as_ascii, Json::error_handler_t::replace); };
  std::string line = dump(false);
  // JSON lets DEL and the C1 controls stand unescaped.
  const bool may_have_controls = line.find('\x7f') != std::string::npos || line.find('\xc2') != std::string::npos;
  return may_have_controls && printable(line) != line ? dump(true) : line;
}

struct CellJson {
  Json operator()(std::monostate) const { return nullptr; }
  Json operator()(const auto& value) const { return value; }
};

std::string base64(std::string_view bytes) { return absl::Base64Escape({bytes.data(), bytes.size()}); }

const char* name_of(TimestampType type) {
  if (type == TimestampType::none) return "unknown";
  return type == TimestampType::create_time ? "create" : "logappend";
}

void add_headers(const HeadersView& headers, Json& object) {
  if (headers.empty()) return;
  const bool is_text = std::ranges::all_of(
      headers, [](const HeaderView& header) { return is_utf8(header.key) && is_utf8(header.value.value_or("")); });
  Json items = Json::array();
  for (const HeaderView header : headers) {
    for (const NullableBytes& bytes : {NullableBytes(header.key), header.value}) {
      items.push_back(bytes ? Json(is_text ? std::string(*bytes) : base64(*bytes)) : Json());
    }
  }
  object["headers"] = std::move(items);
  if (!is_text) object["headers_encoding"] = "base64";
}

Result<void> add_bytes(const std::string& name, const NullableBytes& bytes, const Decoder& decoder, Json& object) {
  object[name] = nullptr;
  if (!bytes) return {};
  std::string text;
  const auto window = decoder.decode(*bytes, text);
  if (!window) return window.error();

  if (decoder.is_numeric() && Json::accept(text)) {
    object[name] = Json::parse(text);
  } else if (is_utf8(text)) {
    object[name] = std::move(text);
  } else {
    object[name] = base64(text);
    object[name + "_encoding"] = "base64";
  }
  if (*window) {
    const auto& [start, end] = **window;
    object[name + "_window"] = {{"start", start}, {"end", end ? Json(*end) : Json()}};
  }
  return {};
}

}  // namespace

std::string to_json(const Report& report) {
  Json object = Json::object();
  for (const auto& [name, cell] : report.fields) object[name] = std::visit(CellJson{}, cell);
  for (const Table& table : report.tables) {
    Json rows = Json::array();
    for (const std::vector<Cell>& cells : table.rows) {
      Json row = Json::object();
      for (std::size_t i = 0; i < cells.size(); ++i) row[table.columns.at(i)] = std::visit(CellJson{}, cells[i]);
      rows.push_back(std::move(row));
    }
    object[table.name] = std::move(rows);
  }
  return line_of(object);
}

Result<std::string> to_json(const RecordView& record, const Decoder& key, const Decoder& value) {
  Json object = Json::object();
  object["topic"] = std::string(record.topic);
  object["partition"] = record.partition;
  object["offset"] = record.offset;
  object["tstype"] = name_of(record.timestamp_type);
  object["ts"] = record.timestamp;
  add_headers(record.headers, object);
  if (auto added = add_bytes("key", record.key, key, object); !added) {
    return added.error().with_context("cannot unpack the key");
  }
  if (auto added = add_bytes("payload", record.value, value, object); !added) {
    return added.error().with_context("cannot unpack the value");
  }
  return line_of(object);
}

}  // namespace weir::cli
