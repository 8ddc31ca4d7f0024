#include "tools/cli/admin/group_reset.hpp"

#include <algorithm>
#include <cstdio>
#include <set>
#include <stdexcept>
#include <utility>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <weir/text.hpp>

#include "tools/cli/offset_spec.hpp"

namespace weir::cli {
namespace {

void select_partitions(Session& session, const std::string& text, std::set<TopicPartition>& selected) {
  const std::size_t colon = text.find(':');
  const TopicDescription topic = session.admin().describe_topic(text.substr(0, colon), session.wait()).value();
  if (colon == std::string::npos) {
    for (const PartitionDescription& each : topic.partitions) selected.insert({topic.name, each.partition});
    return;
  }
  const std::vector<std::string> numbers = absl::StrSplit(text.substr(colon + 1), ',');
  for (const std::string& number : numbers) {
    std::int32_t partition = 0;
    if (!absl::SimpleAtoi(number, &partition) || partition < 0) {
      throw std::invalid_argument(fmt::format("-t: '{}' in '{}' is not a partition", number, text));
    }
    check_partition(topic.name, partition, std::ssize(topic.partitions));
    selected.insert({topic.name, partition});
  }
}

PartitionOffsets shifted(Session& session, const std::vector<TopicPartition>& partitions, const Offsets& committed,
                         std::int64_t shift) {
  const PartitionOffsets ends = session.admin().end_offsets(partitions, session.wait()).value();
  PartitionOffsets offsets = session.admin().beginning_offsets(partitions, session.wait()).value();
  for (auto& [partition, offset] : offsets) {
    const auto found = committed.find(partition);
    if (found == committed.end()) {
      throw std::invalid_argument(fmt::format("--shift: the group has no offset on {} to move", to_string(partition)));
    }
    const std::int64_t from = found->second.offset;
    offset = std::max(offset, from + std::min(shift, ends.at(partition) - from));
  }
  return offsets;
}

}  // namespace

GroupReset::GroupReset(Session& session, std::string group) : session_(session), group_(std::move(group)) {
  check_stopped();
  committed_ = session_.admin().list_group_offsets(group_, session_.wait()).value();
}

void GroupReset::check_stopped() {
  const auto group = session_.admin().describe_group(group_, session_.wait());
  exists_ = group || group.error().code() != ErrorCode::group_id_not_found;
  if (!exists_ || group.value().members.empty()) return;
  const std::string problem = fmt::format(
      "the group '{}' is still running, with {} member(s): stop them first; one that did not leave the group counts "
      "until its session.timeout.ms has passed",
      group_, group->members.size());
  if (session_.executes()) throw std::runtime_error(problem);
  std::fprintf(stderr, "weir: %s\n", printable(problem).c_str());
}

std::vector<std::string> GroupReset::committed_topics() const {
  std::vector<std::string> topics;
  for (const auto& [partition, place] : committed_) {
    if (topics.empty() || topics.back() != partition.topic) topics.push_back(partition.topic);
  }
  return topics;
}

void GroupReset::plan(const std::vector<std::string>& topics, const ResetTarget& target) {
  std::set<TopicPartition> selected;
  for (const std::string& text : topics) select_partitions(session_, text, selected);
  const std::vector<TopicPartition> partitions(selected.begin(), selected.end());
  if (target.shift) {
    planned_ = shifted(session_, partitions, committed_, *target.shift);
    return;
  }
  const OffsetSpec offset(target.offset);
  if (offset.is_stored()) throw std::invalid_argument("-o: 'stored' is where the offsets are already");
  // Only a consumer can look up offsets by time.
  // The end is where the log ends, as `groups describe` shows it, even while a transaction is open.
  Consumer consumer = Consumer::open({.client = session_.config(),
                                      .isolation_level = IsolationLevel::read_uncommitted,
                                      .allow_auto_create_topics = false})
                          .value();
  planned_ = offset.resolve(consumer, partitions, session_.wait()).value();
}

Table GroupReset::table() const {
  Table table{"offsets", {"topic", "partition", "committed", "new_offset"}};
  for (const auto& [partition, offset] : planned_) {
    const auto found = committed_.find(partition);
    table.rows.push_back({partition.topic, partition.partition,
                          found == committed_.end() ? Cell() : Cell(found->second.offset), offset});
  }
  return table;
}

void GroupReset::execute() const {
  if (planned_.empty()) return;
  Offsets offsets;
  for (const auto& [partition, offset] : planned_) offsets[partition].offset = offset;
  session_.admin().alter_group_offsets(group_, offsets, session_.wait()).value();
}

}  // namespace weir::cli
