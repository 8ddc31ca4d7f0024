#include "tools/cli/registry/protobuf_payload.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>

#include "tools/cli/registry/proto_schema.hpp"

namespace weir::cli {
namespace {

Error unreadable(std::string cause) { return {ErrorCode::deserialization_failed, std::move(cause)}; }

/// Null if there is none.
const pb::Descriptor* message_at(const pb::FileDescriptor& file, std::span<const std::int32_t> indexes,
                                 bool counts_maps) {
  if (indexes.front() >= file.message_type_count()) return nullptr;
  const pb::Descriptor* message = file.message_type(indexes.front());
  for (std::int32_t index : indexes.subspan(1)) {
    const pb::Descriptor* const outer = std::exchange(message, nullptr);
    for (int i = 0; i < outer->nested_type_count() && message == nullptr; ++i) {
      if ((counts_maps || !outer->nested_type(i)->options().map_entry()) && index-- == 0) {
        message = outer->nested_type(i);
      }
    }
    if (message == nullptr || message->options().map_entry()) return nullptr;
  }
  return message;
}

/// Counted in the file's text, as Weir's serde does.
std::vector<std::int32_t> indexes_of(const pb::Descriptor* message) {
  std::vector<std::int32_t> indexes;
  for (; message != nullptr; message = message->containing_type()) {
    std::int32_t& index = indexes.emplace_back(message->index());
    const pb::Descriptor* const outer = message->containing_type();
    for (int i = 0; outer != nullptr && i < message->index(); ++i) {
      if (outer->nested_type(i)->options().map_entry()) --index;
    }
  }
  std::ranges::reverse(indexes);
  return indexes;
}

/// Whether `payload` is such a message, and has no field that the type lacks.
bool is_exactly(ProtoSchema& schema, const pb::Descriptor& type, std::string_view payload) {
  const std::unique_ptr<pb::Message> message = schema.make(type);
  return message->ParseFromArray(payload.data(), static_cast<int>(payload.size())) &&
         message->GetReflection()->GetUnknownFields(*message).empty();
}

/// Some writers count the entry types of maps and some do not. Where that matters, only the payload can tell.
const pb::Descriptor* type_of_record(ProtoSchema& schema, std::span<const std::int32_t> indexes,
                                     std::string_view payload) {
  const pb::Descriptor* const in_text = message_at(schema.file(), indexes, false);
  const pb::Descriptor* const in_descriptor = message_at(schema.file(), indexes, true);
  if (in_descriptor == nullptr || in_descriptor == in_text) return in_text;
  if (in_text == nullptr) return in_descriptor;
  return !is_exactly(schema, *in_text, payload) && is_exactly(schema, *in_descriptor, payload) ? in_descriptor
                                                                                               : in_text;
}

Result<const pb::Descriptor*> message_named(const pb::FileDescriptor& file, const std::string& name) {
  if (file.message_type_count() == 0) return Error(ErrorCode::invalid_argument, "it has no message");
  if (name.empty()) return file.message_type(0);
  for (const std::string& full_name : {name, std::string(file.package()) + "." + name}) {
    const pb::Descriptor* message = file.pool()->FindMessageTypeByName(full_name);
    if (message != nullptr && message->file() == &file && !message->options().map_entry()) return message;
  }
  std::vector<std::string> names(file.message_type_count());
  for (int i = 0; i < file.message_type_count(); ++i) names[i] = file.message_type(i)->full_name();
  return Error(ErrorCode::invalid_argument, fmt::format("it has no message {}, but {}", name, fmt::join(names, ", ")));
}

std::string cause_in(const auto& status) {
  std::string cause(status.message());
  // The path of a field comes first, and is empty for the message itself.
  if (cause.starts_with(": ")) cause.erase(0, 2);
  absl::RemoveExtraAsciiWhitespace(&cause);
  return cause;
}

Result<std::string> message_to_json(ProtoSchema& schema, sr::Frame frame) {
  const Result<std::vector<std::int32_t>> indexes = sr::take_message_indexes(frame);
  if (!indexes) return indexes.error();
  const pb::Descriptor* const type = type_of_record(schema, *indexes, frame.payload);
  if (type == nullptr) return unreadable("its schema has no message at the record's indexes");

  const std::unique_ptr<pb::Message> message = schema.make(*type);
  if (!message->ParsePartialFromArray(frame.payload.data(), static_cast<int>(frame.payload.size()))) {
    return unreadable("it is not a valid " + std::string(type->full_name()));
  }
  if (!message->IsInitialized()) {
    return unreadable("it lacks the required fields " + message->InitializationErrorString());
  }
  std::string json;
  const auto status = pb::util::MessageToJsonString(*message, &json);
  if (!status.ok()) return unreadable(cause_in(status));
  return json;
}

Result<std::string> json_to_message(ProtoSchema& schema, const pb::Descriptor& type, std::string_view json) {
  const std::unique_ptr<pb::Message> message = schema.make(type);
  const auto status = pb::util::JsonStringToMessage({json.data(), json.size()}, message.get());
  if (!status.ok()) return unreadable(cause_in(status));
  std::string bytes;
  {
    pb::io::StringOutputStream sink(&bytes);
    pb::io::CodedOutputStream stream(&sink);
    // Equal keys must get equal bytes.
    stream.SetSerializationDeterministic(true);
    if (!message->SerializePartialToCodedStream(&stream)) return unreadable("it is too large for Protobuf");
  }
  return bytes;
}

}  // namespace

Result<PayloadReader> protobuf_reader(const sr::ResolvedSchema& schema) {
  const auto built = ProtoSchema::build(schema);
  if (!built) return built.error();
  return [proto = *built](sr::Frame frame) { return message_to_json(*proto, frame); };
}

Result<PayloadWriter> protobuf_writer(const sr::ResolvedSchema& schema, const std::string& message) {
  const auto built = ProtoSchema::build(schema);
  if (!built) return built.error();
  const Result<const pb::Descriptor*> found = message_named((*built)->file(), message);
  if (!found) return found.error();
  const pb::Descriptor* const type = *found;
  const auto write = [proto = *built, type](std::string_view json) { return json_to_message(*proto, *type, json); };
  return PayloadWriter{write, std::string(type->full_name()), indexes_of(type)};
}

}  // namespace weir::cli
