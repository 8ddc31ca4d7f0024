#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/admin/session.hpp"

namespace weir::cli {

// The command's side of the record that docs/stored-state.md describes.

inline constexpr std::string_view streams_record_suffix = "-weir-record-repartition";

struct RecordEntry {
  bool is_input = false;
  /// The topology no longer uses it.
  bool is_retired = false;
  /// Empty if the brokers gave none.
  std::string id{};
};

/// By topic.
using StreamsRecord = std::map<std::string, RecordEntry>;

/// Empty if `topic`, an application's record topic, holds no record that this release can read.
std::optional<StreamsRecord> read_streams_record(Session& session, const TopicDescription& topic);

/// Has the application's next start take these topics as they are then.
void accept_topics(Session& session, const std::string& application, const std::vector<std::string>& topics);

}  // namespace weir::cli
