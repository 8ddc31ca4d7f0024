#include "streams/src/group/stored/record_topic.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include <weir/producer.hpp>

namespace weir::streams {
namespace {

/// Until then the earlier entries stay, as a history.
constexpr std::int64_t first_trimmed_offset = 64;

}  // namespace

RecordTopic::RecordTopic(const std::string& application_id, Admin& admin, const TopicReader& reader,
                         ProducerConfig producer, std::stop_token stop)
    : name_(application_id + std::string(record_topic_suffix)),
      admin_(admin),
      reader_(reader),
      producer_(std::move(producer)),
      stop_(std::move(stop)) {
  const ProducerConfig defaults;
  producer_.acks = Acks::all;
  producer_.linger = {};
  producer_.buffer_memory = defaults.buffer_memory;
  producer_.max_request_size = defaults.max_request_size;
  producer_.allow_auto_create_topics = false;
}

NewTopic RecordTopic::specification() const {
  // Compaction would keep the loser of a race, since that comes last.
  return {.name = name_,
          .partitions = 1,
          .configs = {{"cleanup.policy", "delete"}, {"retention.ms", "-1"}, {"retention.bytes", "-1"}}};
}

const Recollection& RecordTopic::read() {
  try {
    refresh();
  } catch (const Exception& failure) {
    const ErrorCode code = failure.error().code();
    const bool is_forbidden = code == ErrorCode::topic_authorization_failed || code == ErrorCode::invalid_topic;
    if (!is_forbidden && code != ErrorCode::unknown_topic_or_partition) {
      throw Exception(failure.error().with_context("cannot read the application's record in " + name_));
    }
    recollection_ = {.is_forbidden = is_forbidden};
    end_ = -1;
  }
  return recollection_;
}

void RecordTopic::refresh() {
  const TopicPartition partition{name_, 0};
  const std::string id = id_text(admin_.describe_topic(name_, stop_).value().id);
  std::int64_t end = admin_.end_offsets({partition}, stop_).value().at(partition);
  if (id == id_ && end == end_) return;
  const std::int64_t beginning = end == 0 ? 0 : admin_.beginning_offsets({partition}, stop_).value().at(partition);
  // A trim leaves the latest record, so this end is older than that.
  if (beginning > 0 && beginning >= end) end = admin_.end_offsets({partition}, stop_).value().at(partition);
  id_ = id;
  end_ = -1;
  Recollection recollection{.is_available = true};
  auto entries = reader_.read({{partition, {beginning, end}}}, IsolationLevel::read_uncommitted,
                              std::numeric_limits<std::size_t>::max());
  for (const weir::Record& entry : entries[partition]) {
    take(entry, recollection);
    end = std::max(end, entry.offset + 1);
  }
  recollection_ = std::move(recollection);
  end_ = end;
}

void RecordTopic::take(const weir::Record& entry, Recollection& recollection) const {
  if (!entry.value) return;
  if (entry.key == "accept") recollection.accepted.insert(*entry.value);
  if (entry.key != "record" && entry.key != "note") return;
  auto record = decode_record(*entry.value);
  if (!record) {
    throw Exception({ErrorCode::illegal_state,
                     fmt::format("{}; to do without its checks once, run `weir topics delete {} --execute`",
                                 record.error().cause(), name_)});
  }
  if (entry.key == "note") {
    if (recollection.record) apply_note(*recollection.record, *record);
  } else if (record->home_offset == entry.offset && !ids_differ(record->home_id, id_)) {
    recollection.record = std::move(*record);
    recollection.accepted.clear();
  }
}

void RecordTopic::write(ApplicationRecord record) {
  record.home_id = id_;
  record.home_offset = end_;
  if (append("record", encode_record(record)) != end_) {
    throw Exception(Error(ErrorCode::illegal_state, "the application's record has changed meanwhile")
                        .with_recovery(Recovery::retry));
  }
  // If this fails, the topic is only a little longer.
  if (end_ >= first_trimmed_offset) std::ignore = admin_.delete_records({{{name_, 0}, end_}}, stop_);
  recollection_ = {.is_available = true, .record = std::move(record)};
  ++end_;
}

void RecordTopic::add_note(const ApplicationRecord& note) { append("note", encode_record(note)); }

std::int64_t RecordTopic::append(std::string_view key, const std::string& value) {
  Result<std::int64_t> offset = std::int64_t{-1};
  Producer producer = Producer::open(producer_).value();
  const auto on_delivery = [&](const Delivery& delivery) {
    offset = delivery.error != nullptr ? Result<std::int64_t>(*delivery.error) : Result<std::int64_t>(delivery.offset);
  };
  auto sent = producer.send({.topic = name_, .partition = 0, .key = key, .value = value}, on_delivery, stop_);
  if (sent) sent = producer.flush(stop_);
  // Otherwise the destructor would wait for what has just been given up.
  std::ignore = producer.close(std::chrono::milliseconds{0});
  if (sent && offset) return *offset;
  throw Exception((sent ? offset.error() : sent.error()).with_context("cannot write the application's record"));
}

}  // namespace weir::streams
