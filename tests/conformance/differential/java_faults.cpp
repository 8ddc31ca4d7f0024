#include "tests/conformance/differential/java_faults.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <sstream>
#include <utility>

#include <absl/strings/str_join.h>

namespace weir::differential {
namespace {

struct Written {
  std::string topic;
  std::string timestamp;
  std::string key;
  std::string value;
  std::vector<std::string> headers;
};

Written parse_written(const std::string& line) {
  Written record;
  std::istringstream words(line);
  words >> record.topic >> record.timestamp >> record.key >> record.value;
  record.headers.assign(std::istream_iterator<std::string>(words), {});
  return record;
}

}  // namespace

std::vector<std::string> comparable(const std::vector<std::string>& transcript, const std::vector<JavaFault>& faults) {
  const auto has = [&](JavaFault fault) { return std::ranges::count(faults, fault) > 0; };
  const auto is_step = [](const std::string& line) {
    return line.starts_with("pipe ") || line.starts_with("advance ");
  };
  const auto first_step = std::ranges::find_if(transcript, is_step);
  std::vector<std::string> lines(transcript.begin(), first_step);

  std::map<std::pair<std::string, std::string>, std::vector<std::string>> by_key;
  for (auto line = first_step; line != transcript.end(); ++line) {
    if (is_step(*line)) continue;
    if (!line->starts_with(' ')) {
      lines.push_back(*line);
      continue;
    }
    Written record = parse_written(*line);
    const auto is_of = [&](const char* part) { return record.topic.find(part) != std::string::npos; };
    if (has(JavaFault::compounds_them)) continue;
    const bool is_of_unmatched = is_of("OUTERSHARED") || is_of("shared-join-store");
    const bool is_of_suppression = is_of("SUPPRESS") || is_of("closed-store");
    if (has(JavaFault::skips_the_grace) && is_of_unmatched) continue;
    if (has(JavaFault::wrong_old_values)) {
      if (record.topic == "sums" || record.topic == "histogram" || is_of("KTABLE-AGGREGATE-")) continue;
      if (is_of_suppression && record.value != "null") record.value = "held";
    }
    if (has(JavaFault::deletes_missing_rows)) {
      const bool is_first_of_key = !by_key.contains({record.topic, record.key});
      if (is_of_suppression || (is_first_of_key && record.value == "null")) continue;
    }
    if (has(JavaFault::closes_out_of_time)) {
      if (record.key.find(closing_key) != std::string::npos) continue;
      // A buffer's deletes, and the wall clock that it stamps its changelog with, tell when a result came.
      if ((is_of_unmatched || is_of_suppression) && record.value == "null") continue;
      if (!record.topic.starts_with("app-")) record.headers.clear();
    }
    by_key[{record.topic, record.key}].push_back(absl::StrJoin(
        {record.topic, record.timestamp, record.key, record.value, absl::StrJoin(record.headers, " ")}, " "));
  }
  for (auto& [key, records] : by_key) {
    if (has(JavaFault::closes_out_of_time)) std::ranges::sort(records);
    lines.insert(lines.end(), records.begin(), records.end());
  }
  return lines;
}

}  // namespace weir::differential
