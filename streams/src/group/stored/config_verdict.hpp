#pragma once

#include <map>
#include <string>
#include <string_view>

#include <weir/admin_types.hpp>

#include "streams/src/topology/topology_layout.hpp"

namespace weir::streams {

enum class TopicUse { repartition, key_value_changelog, windowed_changelog };

/// The values that an internal topic needs so as not to lose records or their timestamps.
struct ConfigVerdict {
  /// In place of a broker's defaults, or of the retention that Java and release 0.1 give a windowed changelog.
  TopicConfigs repairs{};
  /// In place of what somebody has chosen for the topic, and so should hear about.
  TopicConfigs faults{};
};

/// `wanted` is what the topic would be created with, and `chosen` the part of that for which the user answers.
ConfigVerdict judge_configs(TopicUse use, const TopicConfigs& wanted, const TopicConfigs& chosen,
                            const std::map<std::string, ConfigEntry>& actual);

/// Whether the `cleanup.policy` among `configs` includes "compact" or "delete".
bool has_policy(const TopicConfigs& configs, std::string_view policy);

}  // namespace weir::streams
