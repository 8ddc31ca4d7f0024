#include "tools/cli/registry/schema_decoder.hpp"

#include <absl/strings/escaping.h>

namespace weir::cli {
namespace {

constexpr std::size_t max_readers = 1000;

sr::Client open_without_retries(const Properties& properties) {
  sr::Config config = load_registry_config(properties);
  config.max_retries = 0;
  return sr::Client::open(std::move(config)).value();
}

std::string name_of_schema(const sr::SchemaId& id) {
  if (const Uuid* guid = std::get_if<Uuid>(&id)) return "schema " + guid_text(*guid);
  return "schema " + std::to_string(std::get<std::int32_t>(id));
}

}  // namespace

std::string guid_text(const Uuid& guid) {
  std::string text = absl::BytesToHexString(std::string(guid.bytes.begin(), guid.bytes.end()));
  for (const std::size_t at : {8, 13, 18, 23}) text.insert(at, 1, '-');
  return text;
}

SchemaDecoder::SchemaDecoder(const Properties& properties) : registry_(open_without_retries(properties)) {}

Result<sr::SchemaId> SchemaDecoder::decode(sr::SchemaType type, std::string_view bytes, const SerdeContext& context,
                                           std::string& out) {
  const Result<sr::Frame> frame = sr::read_frame(bytes, context);
  if (!frame) return frame.error();
  const std::string name = name_of_schema(frame->id);
  auto known = readers_.find({type, name});
  if (known == readers_.end()) {
    const Result<sr::ResolvedSchema> schema = registry_.schema_of(*frame, type, context.stop);
    if (!schema) return schema.error();
    Result<PayloadReader> reader = payload_reader(*schema, registry_.serde_config());
    if (!reader) return reader.error().with_context(name);
    if (readers_.size() == max_readers) readers_.clear();
    known = readers_.emplace(std::pair(type, name), std::move(*reader)).first;
  }
  const Result<std::string> json = known->second(*frame);
  if (!json) return json.error().with_context("with " + name);
  out += *json;
  return frame->id;
}

}  // namespace weir::cli
