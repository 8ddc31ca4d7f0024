#include "tools/cli/admin/streams_record.hpp"

#include <algorithm>
#include <stdexcept>

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <weir/consumer.hpp>
#include <weir/producer.hpp>

#include "tools/cli/admin/streams_waiver.hpp"

namespace weir::cli {
namespace {

/// Empty unless the entry is a record, at the place for which it was written.
std::optional<StreamsRecord> parse_streams_record(const RecordView& entry, const Uuid& home) {
  if (entry.key != "record" || !entry.value) return std::nullopt;
  const auto starts_with_home = [&](const std::string& id) {
    return entry.value->starts_with(fmt::format("version 1\nhome {} id={}", entry.offset, id));
  };
  if (!starts_with_home(home.is_zero() ? "" : to_string(home)) && !starts_with_home("\n")) return std::nullopt;

  StreamsRecord record;
  const std::string text(*entry.value);
  const std::vector<std::string> lines = absl::StrSplit(text, '\n');
  for (const std::string& line : lines) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    if (words.size() < 2 || (words[0] != "input" && words[0] != "repartition" && words[0] != "changelog")) continue;
    RecordEntry& topic = record[words[1]];
    topic = {.is_input = words[0] == "input", .is_retired = std::ranges::count(words, "retired=true") > 0};
    for (const std::string& word : words) {
      if (word.starts_with("id=")) topic.id = word.substr(3);
    }
  }
  return record;
}

}  // namespace

std::optional<StreamsRecord> read_streams_record(Session& session, const TopicDescription& topic) {
  const TopicPartition partition{topic.name, 0};
  Consumer consumer =
      Consumer::open(
          {.client = session.config(), .auto_offset_reset = OffsetReset::earliest, .allow_auto_create_topics = false})
          .value();
  const std::int64_t end = consumer.end_offsets({partition}, session.wait()).value().at(partition);
  consumer.assign({partition}).value();
  std::optional<StreamsRecord> latest;
  while (consumer.position(partition, session.wait()).value() < end) {
    const Records entries = consumer.poll(session.wait()).value();
    if (entries.partitions().empty()) throw std::runtime_error("timed out reading " + topic.name);
    for (const RecordView& entry : entries) {
      if (auto record = parse_streams_record(entry, topic.id)) latest = std::move(record);
    }
  }
  return latest;
}

void accept_topics(Session& session, const std::string& application, const std::vector<std::string>& topics) {
  const std::string home = application + std::string(streams_record_suffix);
  const auto description = session.admin().describe_topic(home, session.wait());
  if (!description && description.error().code() == ErrorCode::unknown_topic_or_partition) {
    throw std::runtime_error(
        fmt::format("the application '{}' has no record: there is no topic {}", application, home));
  }
  const StreamsRecord record = read_streams_record(session, *description).value_or(StreamsRecord{});
  Table plan{"topics", {"topic", "action"}};
  for (const std::string& topic : topics) {
    const bool is_known = record.contains(topic) || topic.starts_with(application + "-") ||
                          session.admin().describe_topic(topic, session.wait());
    if (!is_known) throw std::invalid_argument(fmt::format("'{}' has no topic '{}'", application, topic));
    plan.rows.push_back({topic, std::string("accept")});
  }
  session.carry_out({.fields = {{"application", application}}, .tables = {plan}}, [&] {
    waive_changelogs(session.admin(), application, topics, session.wait()).value();
    Result<void> outcome;
    const auto on_delivery = [&outcome](const Delivery& delivery) {
      if (delivery.error != nullptr) outcome = *delivery.error;
    };
    Producer producer = Producer::open({.client = session.config(), .allow_auto_create_topics = false}).value();
    for (const std::string& topic : topics) {
      producer.send({.topic = home, .partition = 0, .key = "accept", .value = topic}, on_delivery, session.wait())
          .value();
    }
    producer.flush(session.wait()).value();
    outcome.value();
  });
}

}  // namespace weir::cli
