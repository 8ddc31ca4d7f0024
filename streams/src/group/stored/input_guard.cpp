#include "streams/src/group/stored/input_guard.hpp"

#include <algorithm>
#include <set>

#include "client/src/time.hpp"
#include "streams/src/config/streams_config.hpp"
#include "streams/src/group/stored/input_refusals.hpp"

namespace weir::streams {
namespace {

/// The next poll tells the thread what has become of its tasks.
Error as_rebalance(const Error& error) {
  const ErrorCode code = error.code();
  if (code != ErrorCode::illegal_generation && code != ErrorCode::unknown_member_id) return error;
  return Error(ErrorCode::rebalance_in_progress, error.cause()).with_recovery(Recovery::retry);
}

}  // namespace

Result<Offsets> InputGuard::start_offsets(const std::vector<TopicPartition>& partitions, const Wait& wait) try {
  if (context_.config.refill_changelogs) note_refills(partitions);
  return settle(partitions, wait);
} catch (const Exception& failure) {
  return as_rebalance(failure.error());
}

Offsets InputGuard::settle(const std::vector<TopicPartition>& partitions, const Wait& wait) {
  commits_.check_starts_are_final().value();
  Offsets offsets = consumer_.committed(partitions, wait).value();
  std::vector<TopicPartition> unread = partitions;
  std::erase_if(unread, [&](const TopicPartition& partition) { return offsets.contains(partition); });
  if (!unread.empty()) {
    std::ranges::sort(unread);
    Offsets starts = choose_starts(unread, wait);
    commits_.commit_starts(starts, wait).value();
    for (const auto& [partition, start] : starts) {
      consumer_.seek(partition, start.offset).value();
      note_.topics[partition.topic].started.insert(partition.partition);
    }
    commits_.check_starts_are_final().value();
    offsets.merge(starts);
  }
  // Before any input is processed, so that from then on a missing offset is known to be lost.
  send_note();
  return offsets;
}

Offsets InputGuard::choose_starts(const std::vector<TopicPartition>& partitions, const Wait& wait) {
  const std::string& application_id = context_.config.application_id;
  const Recollection& past = context_.record.read();
  std::set<std::string> names;
  for (const TopicPartition& partition : partitions) names.insert(partition.topic);
  const TopicDescriptions topics = context_.topics.describe(names).value();

  std::vector<TopicPartition> lost;
  for (const TopicPartition& partition : partitions) {
    if (!topics.contains(partition.topic)) {
      // The leader is about to notice.
      throw Exception(
          Error(ErrorCode::unknown_topic_or_partition, "the topic does not exist").with_partition(partition));
    }
    const std::string id = id_text(topics.at(partition.topic).id);
    note_.topics[partition.topic].id = id;
    const RecordedTopic* recorded = past.find(partition.topic);
    if (recorded == nullptr) continue;
    if (ids_differ(recorded->id, id)) throw Exception(input_was_replaced(application_id, partition.topic));
    if (recorded->started.contains(partition.partition)) lost.push_back(partition);
  }
  // The record is newer than what was read of the offsets, and a thread that was held up may have a successor by now.
  if (!lost.empty() && !consumer_.committed(lost, wait).value().empty()) {
    throw Exception({ErrorCode::unknown_member_id, "another member has started these partitions"});
  }
  if (!lost.empty()) throw Exception(offsets_are_lost(application_id, lost));

  const OffsetReset policy = offset_reset_of(context_.config);
  const PartitionOffsets beginnings = consumer_.beginning_offsets(partitions, wait).value();
  const PartitionOffsets ends =
      policy == OffsetReset::latest ? consumer_.end_offsets(partitions, wait).value() : PartitionOffsets{};
  Offsets starts;
  for (const TopicPartition& partition : partitions) {
    const bool is_input = !context_.facts.repartitions.contains(partition.topic);
    if (is_input && policy == OffsetReset::none) {
      throw Exception(Error(ErrorCode::no_offset, "no offset is committed, and auto.offset.reset is none")
                          .with_partition(partition));
    }
    std::int64_t start = beginnings.at(partition);
    const RecordedTopic* recorded = past.find(partition.topic);
    if (recorded != nullptr && recorded->starts.contains(partition.partition)) {
      start = std::max(start, recorded->starts.at(partition.partition));
    } else if (recorded == nullptr && is_input && policy == OffsetReset::latest) {
      start = ends.at(partition);
    }
    // Without metadata, like what a tool commits: nothing has been processed.
    starts[partition] = {.offset = start};
  }
  return starts;
}

// A task that has got this far has a copy to refill from, and its own commits tell how far that has come.
void InputGuard::note_refills(const std::vector<TopicPartition>& partitions) {
  const Recollection& past = context_.record.read();
  for (const auto& [changelog, store] : context_.facts.stores) {
    const RecordedTopic* recorded = past.find(changelog);
    for (const TopicPartition& partition : partitions) {
      if (recorded == nullptr || !recorded->unfilled.contains(partition.partition)) continue;
      if (lookup_.task_of(partition) != TaskId{store.subtopology, partition.partition}) continue;
      RecordedTopic& noted = note_.topics[changelog];
      noted.role = TopicRole::changelog;
      noted.id = recorded->id;
      noted.unfilled.insert(partition.partition);
    }
  }
}

void InputGuard::send_note() {
  const auto says_nothing = [](const auto& entry) {
    return entry.second.started.empty() && entry.second.unfilled.empty();
  };
  std::erase_if(note_.topics, says_nothing);
  if (note_.topics.empty()) return;
  if (context_.record.read().record) context_.record.add_note(note_);
  note_ = {};
}

Result<Records> InputGuard::screen(Result<Records> polled, const std::stop_token& stop) try {
  if (polled) {
    joins_.inspect(*polled);
    return polled;
  }
  if (!polled.error().partition()) return polled;
  handle(polled.error(), stop);
  return Records();
} catch (const Exception& failure) {
  return as_rebalance(failure.error());
}

void InputGuard::handle(const Error& error, const Wait& wait) {
  const std::string& application_id = context_.config.application_id;
  const TopicPartition partition{error.topic().value(), error.partition().value()};
  switch (error.code()) {
    case ErrorCode::no_offset:
      // A task that has not started has its partitions paused, and will ask for their offsets.
      if (std::ranges::count(consumer_.paused(), partition) == 0) start_added_partitions(wait);
      return;
    case ErrorCode::inconsistent_topic_id:
      throw Exception(input_was_replaced(application_id, partition.topic));
    case ErrorCode::log_truncated:
      context_.log.warn("{}; going on from there", error.message());
      return consumer_.seek(partition, error.offset().value()).value();
    case ErrorCode::offset_out_of_range:
      break;
    default:
      throw Exception(error);
  }
  const std::int64_t position = error.offset().value();
  // In this order, since whoever purges has committed before.
  const OffsetRange range = context_.topics.offset_ranges({partition}).value().at(partition);
  const Offsets committed = context_.admin.list_group_offsets(application_id, wait).value();
  // The task's next owner has read on, and purged what it has read. The group will soon tell this thread.
  const bool is_overtaken = committed.contains(partition) && committed.at(partition).offset > position;
  if (is_overtaken || (position >= range.beginning && position <= range.end)) {
    throw Exception(error.with_recovery(Recovery::retry));
  }
  throw Exception(offset_is_outside(application_id, partition, position, range));
}

// A pattern's new match may join a task that is running.
void InputGuard::start_added_partitions(const Wait& wait) {
  const std::vector<TopicPartition> paused = consumer_.paused();
  std::vector<TopicPartition> added = consumer_.assignment();
  std::erase_if(added, [&](const TopicPartition& partition) {
    return std::ranges::count(paused, partition) > 0 || consumer_.position(partition, client::Millis{0}).has_value();
  });
  if (!added.empty()) settle(added, wait);
}

}  // namespace weir::streams
