#include "streams/src/group/classic/metadata.hpp"

#include <fmt/core.h>

#include "protocol/src/invariant.hpp"
#include "protocol/src/wire/define_codec.hpp"

namespace weir::protocol {

using streams::AssignmentMetadata;
using streams::SubscriptionMetadata;

WEIR_DEFINE_CODEC(SubscriptionMetadata);
WEIR_DEFINE_CODEC(AssignmentMetadata);

}  // namespace weir::protocol

namespace weir::streams {
namespace {

// The codec's notion of a version stays at 0, since `version` does not change how the fields are laid out.
constexpr protocol::Version field_layout = 0;
constexpr std::size_t max_error_length = 4096;

std::string to_bytes(const auto& metadata) {
  protocol::Buffer buffer;
  invariant(protocol::encode(metadata, field_layout, buffer).has_value(), "streams metadata has no oversized field");
  return std::string(buffer.view());
}

template <class Metadata>
Result<Metadata> from_bytes(const std::optional<std::string>& user_data, const protocol::ParseLimit& limit) {
  if (!user_data) return Error(ErrorCode::malformed_response, "there is no user data");
  auto metadata = protocol::decode<Metadata>(*user_data, field_layout, limit);
  if (metadata && metadata->version < 1) {
    return Error(ErrorCode::malformed_response, fmt::format("there is no version {}", metadata->version));
  }
  return metadata;
}

}  // namespace

TaskEntry to_entry(const AssignedTask& task) {
  return {task.id.subtopology, task.id.partition, static_cast<std::int8_t>(task.role)};
}

std::vector<AssignedTask> known_tasks(const std::vector<TaskEntry>& entries) {
  std::vector<AssignedTask> tasks;
  for (const TaskEntry& entry : entries) {
    const auto role = static_cast<TaskRole>(entry.role);
    if (role != TaskRole::active && role != TaskRole::standby) continue;
    tasks.push_back({.id = {entry.subtopology, entry.partition}, .role = role});
  }
  return tasks;
}

void set_error(AssignmentMetadata& metadata, const Error& error) {
  metadata.error_code = error.code() == ErrorCode::none ? ErrorCode::assignment_failed : error.code();
  metadata.error_cause = error.cause().substr(0, max_error_length);
  if (error.topic()) metadata.error_topic = error.topic()->substr(0, max_error_length);
}

std::optional<Error> error_of(const AssignmentMetadata& metadata) {
  if (metadata.error_code == ErrorCode::none) return std::nullopt;
  const Error error = Error(metadata.error_code, metadata.error_cause).with_recovery(Recovery::fatal);
  return metadata.error_topic ? error.with_topic(*metadata.error_topic) : error;
}

std::string encode_metadata(const SubscriptionMetadata& metadata) { return to_bytes(metadata); }
std::string encode_metadata(const AssignmentMetadata& metadata) { return to_bytes(metadata); }

Result<SubscriptionMetadata> decode_subscription_metadata(const std::optional<std::string>& user_data,
                                                          const protocol::ParseLimit& limit) {
  return from_bytes<SubscriptionMetadata>(user_data, limit);
}

Result<AssignmentMetadata> decode_assignment_metadata(const std::optional<std::string>& user_data,
                                                      const protocol::ParseLimit& limit) {
  return from_bytes<AssignmentMetadata>(user_data, limit);
}

}  // namespace weir::streams
