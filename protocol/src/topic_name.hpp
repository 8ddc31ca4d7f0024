#pragma once

#include <cstddef>
#include <string_view>

#include <weir/result.hpp>

namespace weir::protocol {

inline constexpr std::size_t max_topic_name_length = 249;

/// Whether brokers accept the name for a topic. They judge a `group.instance.id` by the same rule.
bool is_topic_name(std::string_view name);

/// Fails with `code` if they do not, and states the rule.
Result<void> check_topic_name(std::string_view name, ErrorCode code = ErrorCode::invalid_topic);

}  // namespace weir::protocol
