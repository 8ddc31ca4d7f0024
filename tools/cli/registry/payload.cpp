#include "tools/cli/registry/payload.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <nlohmann/json.hpp>

#include <weir/avro/json.hpp>
#include <weir/schema_registry/avro.hpp>
#include <weir/schema_registry/json_validator.hpp>

#include "tools/cli/registry/json_text.hpp"
#include "tools/cli/registry/protobuf_payload.hpp"

namespace weir::cli {
namespace {

std::string with_avro_length(std::string_view bytes) {
  std::string encoded;
  std::size_t zigzag = bytes.size() * 2;
  for (; zigzag >= 0x80; zigzag >>= 7) encoded += static_cast<char>(zigzag | 0x80);
  encoded += static_cast<char>(zigzag);
  return encoded += bytes;
}

void erase_avro_length(std::string& encoded) {
  const auto last = std::ranges::find_if(encoded, [](char byte) { return (byte & 0x80) == 0; });
  encoded.erase(encoded.begin(), last + 1);
}

Result<PayloadReader> avro_reader(const sr::ResolvedSchema& resolved) {
  const Result<avro::Schema> parsed = sr::parse_avro(resolved);
  if (!parsed) return parsed.error();
  return [schema = *parsed](sr::Frame frame) {
    if (sr::has_raw_payload(schema)) return avro::binary_to_json(schema, with_avro_length(frame.payload));
    return avro::binary_to_json(schema, frame.payload);
  };
}

Result<PayloadWriter> avro_writer(const sr::ResolvedSchema& resolved) {
  const Result<avro::Schema> parsed = sr::parse_avro(resolved);
  if (!parsed) return parsed.error();
  const auto write = [schema = *parsed](std::string_view json) {
    Result<std::string> bytes = avro::json_to_binary(schema, json);
    if (bytes && sr::has_raw_payload(schema)) erase_avro_length(*bytes);
    return bytes;
  };
  return PayloadWriter{write, std::string(parsed->type() == avro::Type::record ? parsed->full_name() : "")};
}

Result<PayloadReader> json_reader(const sr::ResolvedSchema& schema, bool validates) {
  std::optional<sr::JsonValidator> validator;
  if (validates) {
    const Result<sr::JsonValidator> compiled = sr::JsonValidator::compile(schema);
    if (!compiled) return compiled.error();
    validator = *compiled;
  }
  return [validator](sr::Frame frame) -> Result<std::string> {
    const std::string_view json = trimmed(frame.payload);
    Result<void> valid = check_json(json);
    if (valid && validator) valid = validator->validate(json);
    if (!valid) return valid.error();
    return json.find_first_of("\t\n\r") == std::string_view::npos ? std::string(json) : compact_json(json);
  };
}

Result<PayloadWriter> json_writer(const sr::ResolvedSchema& schema) {
  const Result<sr::JsonValidator> compiled = sr::JsonValidator::compile(schema);
  if (!compiled) return compiled.error();
  const auto write = [validator = *compiled](std::string_view json) -> Result<std::string> {
    if (const auto valid = validator.validate(json); !valid) return valid.error();
    return std::string(json);
  };
  const auto document = nlohmann::json::parse(schema.schema.text, nullptr, false);
  const auto title = document.find("title");
  return PayloadWriter{write, title != document.end() && title->is_string() ? title->get<std::string>() : ""};
}

}  // namespace

Result<PayloadReader> payload_reader(const sr::ResolvedSchema& schema, const sr::SerdeConfig& config) {
  if (schema.schema.type == sr::SchemaType::avro) return avro_reader(schema);
  if (schema.schema.type == sr::SchemaType::protobuf) return protobuf_reader(schema);
  return json_reader(schema, config.json_fail_invalid_schema);
}

Result<PayloadWriter> payload_writer(const sr::ResolvedSchema& schema, const std::string& message) {
  if (schema.schema.type == sr::SchemaType::protobuf) return protobuf_writer(schema, message);
  Result<PayloadWriter> writer = schema.schema.type == sr::SchemaType::avro ? avro_writer(schema) : json_writer(schema);
  if (!writer || message.empty() || message == writer->record_name) return writer;
  return Error(ErrorCode::invalid_argument, "its name is not " + message);
}

}  // namespace weir::cli
