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

/// Appends the members of `object` to the text of an object that is still open.
void append_members(const Json& object, std::string& line) {
  if (object.empty()) return;
  const std::string text = line_of(object);
  line.append(",").append(text, 1, text.size() - 2);
}

/// Copies it, since a parser would round its numbers. Only DEL and the C1 controls are escaped, as in `line_of`.
void append_verbatim(std::string_view json, std::string& line) {
  for (std::size_t i = 0; i < json.size(); ++i) {
    const bool is_c1 = json[i] == '\xc2' && i + 1 < json.size() && static_cast<unsigned char>(json[i + 1]) < 0xa0;
    if (is_c1) ++i;
    if (is_c1 || json[i] == '\x7f') {
      line.append("\\u00").append(absl::BytesToHexString({&json[i], 1}));
    } else {
      line += json[i];
    }
  }
}

Result<void> append_part(const RecordView& record, RecordPart part, const Decoder& decoder, const std::stop_token& stop,
                         std::string& line) {
  const bool is_key = part == RecordPart::key;
  const std::string name = is_key ? "key" : "payload";
  const std::string role = is_key ? "key" : "value";
  const NullableBytes& bytes = is_key ? record.key : record.value;
  std::string text;
  const auto decoded = bytes ? decoder.decode(*bytes, record, part, stop, text) : Decoder::Decoded();
  if (!decoded) return decoded.error().with_context("cannot unpack the " + role);

  Json object = Json::object();
  if (!bytes) {
    object[name] = nullptr;
  } else if (decoded->schema) {
    append_verbatim(text, line.append(",\"").append(name).append("\":"));
    if (const Uuid* guid = std::get_if<Uuid>(&*decoded->schema)) {
      object[role + "_schema_guid"] = guid_text(*guid);
    } else {
      object[role + "_schema_id"] = std::get<std::int32_t>(*decoded->schema);
    }
  } else if (decoder.is_numeric() && Json::accept(text)) {
    object[name] = Json::parse(text);
  } else if (is_utf8(text)) {
    object[name] = std::move(text);
  } else {
    object[name] = base64(text);
    object[name + "_encoding"] = "base64";
  }
  if (decoded->window) {
    const auto& [start, end] = *decoded->window;
    object[name + "_window"] = {{"start", start}, {"end", end ? Json(*end) : Json()}};
  }
  append_members(object, line);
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

Result<std::string> to_json(const RecordView& record, const Decoder& key, const Decoder& value,
                            const std::stop_token& stop) {
  Json object = Json::object();
  object["topic"] = std::string(record.topic);
  object["partition"] = record.partition;
  object["offset"] = record.offset;
  object["tstype"] = name_of(record.timestamp_type);
  object["ts"] = record.timestamp;
  add_headers(record.headers, object);
  std::string line = line_of(object);
  line.pop_back();
  if (auto added = append_part(record, RecordPart::key, key, stop, line); !added) return added.error();
  if (auto added = append_part(record, RecordPart::value, value, stop, line); !added) return added.error();
  line += '}';
  return line;
}

}  // namespace weir::cli
