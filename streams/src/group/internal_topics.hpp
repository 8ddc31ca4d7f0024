#pragma once

#include <span>
#include <vector>

#include "client/src/logger.hpp"
#include "streams/src/group/topic_admin.hpp"

namespace weir::streams {

/// Those of `topics` that do not exist. One that has another partition count is a fatal error: resizing it would part
/// keys from their state.
Result<std::vector<NewTopic>> missing_internal_topics(TopicAdmin& admin, std::span<const NewTopic> topics);

/// It is no error if someone else has just created one with the same partition count.
Result<void> create_internal_topics(TopicAdmin& admin, std::span<const NewTopic> topics, const client::Logger& log);

}  // namespace weir::streams
