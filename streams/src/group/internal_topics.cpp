#include "streams/src/group/internal_topics.hpp"

#include <vector>

#include <fmt/core.h>

namespace weir::streams {
namespace {

/// Fails if it exists with the wrong size.
Result<bool> exists(TopicAdmin& admin, const NewTopic& topic) {
  const auto count = admin.partition_count(topic.name);
  if (!count) return count.error().with_context(fmt::format("cannot look up the internal topic {}", topic.name));
  if (!*count || **count == topic.partitions) return count->has_value();
  const std::string cause = fmt::format(
      "the internal topic {} has {} partitions, but the topology needs {}; to start over with empty stores, run "
      "`weir streams reset` on the application",
      topic.name, **count, topic.partitions);
  return Error(ErrorCode::invalid_partitions, cause).with_topic(topic.name);
}

Result<void> create(TopicAdmin& admin, const NewTopic& topic, const client::Logger& log) {
  const auto created = admin.create(topic);
  if (created) {
    log.info("created the internal topic {} with {} partitions", topic.name, topic.partitions);
    return {};
  }
  if (created.error().code() != ErrorCode::topic_already_exists) {
    return created.error().with_context(fmt::format("cannot create the internal topic {}", topic.name));
  }
  // Someone else was quicker, perhaps with another size.
  const auto found = exists(admin, topic);
  if (!found) return found.error();
  if (*found) return {};
  return Error(ErrorCode::topic_already_exists,
               fmt::format("the internal topic {} is still being created or deleted", topic.name))
      .with_recovery(Recovery::retry);
}

}  // namespace

Result<std::vector<NewTopic>> missing_internal_topics(TopicAdmin& admin, std::span<const NewTopic> topics) {
  std::vector<NewTopic> missing;
  for (const NewTopic& topic : topics) {
    const auto found = exists(admin, topic);
    if (!found) return found.error();
    if (!*found) missing.push_back(topic);
  }
  return missing;
}

Result<void> create_internal_topics(TopicAdmin& admin, std::span<const NewTopic> topics, const client::Logger& log) {
  for (const NewTopic& topic : topics) {
    if (auto created = create(admin, topic, log); !created) return created;
  }
  return {};
}

}  // namespace weir::streams
