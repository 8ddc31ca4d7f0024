#include "streams/src/group/stored/application_record.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace weir::streams {
namespace {

constexpr std::array<std::string_view, 3> role_names{"input", "repartition", "changelog"};

std::vector<std::string_view> split_at(char separator, std::string_view text) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(parts.back().size() + 1, text.size()));
  }
  return parts;
}

[[noreturn]] void reject(std::string_view problem) {
  throw Exception({ErrorCode::illegal_state, std::string(problem)});
}

template <class T>
T number_from(std::string_view text) {
  T number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) reject("it has a malformed number");
  return number;
}

std::set<std::int32_t> partitions_from(std::string_view text) {
  std::set<std::int32_t> partitions;
  for (const std::string_view part : split_at(',', text)) partitions.insert(number_from<std::int32_t>(part));
  return partitions;
}

void read_field(RecordedTopic& topic, std::string_view key, std::string_view value) {
  if (key == "id") topic.id = value;
  if (key == "partitions") topic.partitions = number_from<std::int32_t>(value);
  if (key == "retired") topic.is_retired = value == "true";
  if (key == "trusted") topic.is_trusted = value == "true";
  if (key == "started") topic.started = partitions_from(value);
  if (key == "drained-at") topic.drained_at = number_from<std::int64_t>(value);
  if (key == "unfilled") topic.unfilled = partitions_from(value);
  if (key == "begins-at") topic.begins_at = number_from<std::int64_t>(value);
  if (key == "store") topic.store_kind = value;
  if (key == "feeds") {
    for (const std::string_view feed : split_at(',', value)) topic.feeds.emplace(feed);
  }
  if (key != "starts") return;
  for (const std::string_view start : split_at(',', value)) {
    const auto parts = split_at(':', start);
    if (parts.size() != 2) reject("it has a malformed start");
    topic.starts[number_from<std::int32_t>(parts[0])] = number_from<std::int64_t>(parts[1]);
  }
}

void read_line(ApplicationRecord& record, const std::vector<std::string_view>& words) {
  if (words.size() < 2) reject("it has a line without a name");
  const std::string name(words[1]);
  const auto role = std::ranges::find(role_names, words[0]);
  if (role != role_names.end()) record.topics[name].role = static_cast<TopicRole>(role - role_names.begin());
  if (words[0] == "home") record.home_offset = number_from<std::int64_t>(name);
  if (words[0] == "pattern") {
    std::string pattern;
    if (!absl::Base64Unescape(name, &pattern)) reject("it has a malformed pattern");
    record.patterns.insert(pattern);
  }
  for (std::size_t i = 2; i < words.size(); ++i) {
    const std::string_view key = words[i].substr(0, words[i].find('='));
    const std::string_view value = words[i].substr(std::min(key.size() + 1, words[i].size()));
    if (role != role_names.end()) read_field(record.topics[name], key, value);
    if (words[0] == "home" && key == "id") record.home_id = value;
  }
}

std::string line_of(const std::string& name, const RecordedTopic& topic) {
  std::string line = fmt::format("{} {}", role_names.at(static_cast<std::size_t>(topic.role)), name);
  const auto add = [&](std::string_view key, const std::string& value) {
    if (!value.empty()) line += fmt::format(" {}={}", key, value);
  };
  const auto number = [](std::int64_t value) { return value == 0 ? std::string() : std::to_string(value); };
  const auto list = [](const auto& values) { return fmt::format("{}", fmt::join(values, ",")); };
  std::vector<std::string> starts;
  starts.reserve(topic.starts.size());
  for (const auto& [partition, offset] : topic.starts) starts.push_back(fmt::format("{}:{}", partition, offset));
  add("id", topic.id);
  add("partitions", number(topic.partitions));
  add("retired", topic.is_retired ? "true" : "");
  add("trusted", topic.is_trusted ? "true" : "");
  add("started", list(topic.started));
  add("starts", list(starts));
  add("drained-at", number(topic.drained_at));
  add("unfilled", list(topic.unfilled));
  add("begins-at", number(topic.begins_at));
  add("store", topic.store_kind);
  add("feeds", list(topic.feeds));
  return line + '\n';
}

}  // namespace

const RecordedTopic* ApplicationRecord::find(const std::string& topic) const {
  const auto found = topics.find(topic);
  return found == topics.end() ? nullptr : &found->second;
}

std::string encode_record(const ApplicationRecord& record) {
  std::string text = fmt::format("version 1\nhome {} id={}\n", record.home_offset, record.home_id);
  for (const auto& [name, topic] : record.topics) text += line_of(name, topic);
  for (const std::string& pattern : record.patterns) text += fmt::format("pattern {}\n", absl::Base64Escape(pattern));
  return text;
}

Result<ApplicationRecord> decode_record(std::string_view text) try {
  if (!text.starts_with("version 1\n")) reject("it is not of version 1, so a later release may have written it");
  ApplicationRecord record;
  for (const std::string_view line : split_at('\n', text)) read_line(record, split_at(' ', line));
  return record;
} catch (const Exception& failure) {
  return failure.error();
}

void apply_note(ApplicationRecord& record, const ApplicationRecord& note) {
  for (const auto& [name, noted] : note.topics) {
    const auto found = record.topics.find(name);
    if (found == record.topics.end() || ids_differ(found->second.id, noted.id)) continue;
    RecordedTopic& topic = found->second;
    for (const std::int32_t partition : noted.started) {
      topic.started.insert(partition);
      topic.starts.erase(partition);
    }
    for (const std::int32_t partition : noted.unfilled) topic.unfilled.erase(partition);
  }
}

std::string id_text(const Uuid& id) { return id.is_zero() ? std::string() : to_string(id); }

}  // namespace weir::streams
