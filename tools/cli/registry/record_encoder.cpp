#include "tools/cli/registry/record_encoder.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "tools/cli/registry/json_text.hpp"

namespace weir::cli {
namespace {

const char* name_of_part(RecordPart part) { return part == RecordPart::key ? "key" : "value"; }

NullableBytes& bytes_of(ProducerRecord& record, RecordPart part) {
  return part == RecordPart::key ? record.key : record.value;
}

Result<std::string> payload_for(const PayloadWriter& writer, std::string_view text) {
  const std::string_view json = trimmed(text);
  if (json.empty()) return Error(ErrorCode::invalid_argument, "it is empty; -Z sends that as null");
  if (const auto valid = check_json(json); !valid) return valid.error();
  return writer.write(json);
}

}  // namespace

RecordEncoder::RecordEncoder(const EncodingOptions& options, const ClientOptions& client, const std::string& topic,
                             const std::stop_token& stop)
    : topic_(topic),
      wait_(client.timeout, stop),
      registry_(sr::Client::open(load_registry_config(client.properties)).value()) {
  if (options.key.is_set()) parts_.push_back(prepare(RecordPart::key, options.key, options.import_folders));
  if (options.value.is_set()) parts_.push_back(prepare(RecordPart::value, options.value, options.import_folders));
}

RecordEncoder::Part RecordEncoder::prepare(RecordPart which, const SchemaChoice& choice,
                                           const std::vector<std::string>& import_folders) const {
  Part part{which};
  if (choice.file) {
    part.file.emplace(*choice.file, choice.type, import_folders, wait_.stop());
  } else {
    part.registered = fetch(which, choice);
  }
  const sr::ResolvedSchema schema =
      part.file ? part.file->schema() : registry_.resolve(part.registered->schema, wait_).value();
  const std::string name = choice.file.value_or(fmt::format("the {}'s schema", name_of_part(which)));
  if (choice.type && choice.type != schema.schema.type) {
    throw std::invalid_argument(
        fmt::format("{} is {}, not {}", name, option_name_of(schema.schema.type), option_name_of(*choice.type)));
  }
  Result<PayloadWriter> writer = payload_writer(schema, choice.message);
  if (!writer) throw std::invalid_argument(name + ": " + writer.error().cause());
  part.writer = std::move(*writer);
  if (part.file) {
    part.subject = sr::subject_of(registry_.serde_config(), {topic_, which}, part.writer.record_name).value();
  }
  return part;
}

sr::RegisteredSchema RecordEncoder::fetch(RecordPart which, const SchemaChoice& choice) const {
  if (const auto id = choice.id ? choice.id : registry_.serde_config().use_schema_id) {
    return fetch_by_id(registry_, *id, wait_);
  }
  const char* const name = name_of_part(which);
  const Result<std::string> subject = sr::subject_of(registry_.serde_config(), {topic_, which}, choice.message);
  if (!subject) {
    throw std::invalid_argument(fmt::format(
        "{0}.subject.name.strategy needs a record's name: give --{0}-message NAME or --{0}-schema FILE", name));
  }
  auto latest = registry_.latest(*subject, wait_).value();
  if (latest) return std::move(*latest);
  throw std::invalid_argument(fmt::format("the registry has no subject {}: give --{}-schema FILE", *subject, name));
}

Result<ProducerRecord> RecordEncoder::encode(ProducerRecord record) {
  for (Part& part : parts_) {
    const NullableBytes& text = bytes_of(record, part.which);
    if (!text) continue;
    Result<std::string> payload = payload_for(part.writer, *text);
    if (!payload) {
      return Error(ErrorCode::serialization_failed,
                   fmt::format("the {} does not fit: {}", name_of_part(part.which), payload.error().cause()));
    }
    part.payload = std::move(*payload);
  }
  headers_.reset(record.headers);
  for (Part& part : parts_) {
    NullableBytes& bytes = bytes_of(record, part.which);
    if (!bytes) continue;
    if (const auto framed = frame(part); !framed) return framed.error();
    bytes = part.bytes;
  }
  record.headers = headers_.all();
  return record;
}

Result<void> RecordEncoder::frame(Part& part) {
  try {
    if (!part.registered) part.registered = part.file->publish(registry_, part.subject, wait_);
  } catch (const Exception& failure) {
    return failure.error();
  } catch (const std::invalid_argument& failure) {
    return Error(ErrorCode::service_refused, failure.what());
  }
  part.bytes.clear();
  Result<void> framed = sr::write_frame(*part.registered, part.writer.message_indexes, registry_.serde_config(),
                                        part.bytes, {topic_, part.which, &headers_});
  part.bytes += part.payload;
  return framed;
}

}  // namespace weir::cli
