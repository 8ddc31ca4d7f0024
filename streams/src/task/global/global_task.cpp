#include "streams/src/task/global/global_task.hpp"

#include <algorithm>
#include <utility>

#include <absl/cleanup/cleanup.h>

#include "streams/src/base/failure.hpp"
#include "streams/src/restore/store_fitness.hpp"
#include "streams/src/serde/packed_headers.hpp"
#include "streams/src/serde/service_wait.hpp"

namespace weir::streams {

GlobalTask::GlobalTask(const GlobalGroup& group, CommittedStore& store, std::atomic<std::uint64_t>& version,
                       const Services& services)
    : group_(group),
      services_(services),
      committed_(store),
      version_(version),
      uncommitted_(group.subtopology.stores.front().spec, store, std::nullopt, services.collector),
      context_{.application_id = services.config.application_id, .id = {group.id, -1}},
      graph_(group.subtopology, context_, services.collector, services.errors),
      slot_(graph_.source_of(group.topic).make_slot()) {}

GlobalTask::~GlobalTask() {
  context_.record = nullptr;
  if (auto closed = graph_.close(); !closed) {
    services_.log.warn("cannot close the processor of store {}: {}", committed_.name(), closed.error().message());
  }
}

bool GlobalTask::start(const std::vector<ChangelogBounds>& partitions, const Now& now) {
  const ChangelogIdentity& identity = partitions.front().identity;
  const bool resumes = can_resume(partitions);
  if (!resumes) committed_.reset(identity);
  if (committed_.identity() != identity) committed_.rebase(identity, committed_.changelog_offset());
  offsets_ = committed_.partition_offsets();
  while (offsets_.size() < partitions.size()) add_partition(partitions[offsets_.size()].beginning);

  typed_ = spec().make({.bytes = uncommitted_,
                        .budget = no_cache_,
                        .current_timestamp = context_.timestamp,
                        .update_copies = services_.config.processing_exception_handler.always() != Handling::fail,
                        .serde_topic = spec().serde_topic});
  context_.stores[committed_.name()] = typed_.get();
  context_.timestamp = context_.wall_clock_time = now.wall;
  graph_.init();
  has_work_ = true;
  return !resumes;
}

bool GlobalTask::can_resume(const std::vector<ChangelogBounds>& partitions) const {
  const auto& stored = committed_.partition_offsets();
  if (const std::string origin = other_origin(committed_.identity(), partitions.front().identity); !origin.empty()) {
    services_.log.warn("store {} is rebuilt: {}", committed_.name(), origin);
    return false;
  }
  for (std::size_t i = 0; i < stored.size(); ++i) {
    // What was deleted before the store had read it may have included tombstones.
    if (i < partitions.size() && stored[i] >= partitions[i].beginning && stored[i] <= partitions[i].end) continue;
    services_.log.warn("store {} is rebuilt: {}-{} has no offset {}", committed_.name(), group_.topic, i, stored[i]);
    return false;
  }
  if (stored.empty()) return false;
  if (has_keys_of_today()) return true;
  services_.log.warn("store {} is rebuilt: its keys now have other bytes, as with another schema", committed_.name());
  return false;
}

// One key tells, since all were written in one way.
bool GlobalTask::has_keys_of_today() const {
  const detail::KeyCodec& codec = spec().key_codec;
  const auto entry = codec.takes_context ? committed_.first_in({}) : std::nullopt;
  if (!entry) return true;
  const std::string stored(entry->key);
  const SerdeContext context = spec().serde_topic.context(RecordPart::key);
  const auto key = codec.read(stored, context);
  if (!key && is_service_failure(key.error())) throw Exception(key.error());
  std::string written;
  if (key) codec.write(key->get(), written, context);
  return key && written == stored;
}

void GlobalTask::process(const PartitionRecords& run, const Now& now) {
  context_.wall_clock_time = now.wall;
  for (const RecordView& record : run.records) {
    if ((group_.copies_topic && !record.key) || !load(record)) continue;
    if (group_.copies_topic) {
      copy(record);
    } else {
      forward(record);
    }
  }
  // The position, not the last record: a topic may end in transaction markers or a compacted gap.
  offsets_.at(run.partition.partition) = run.next_offset;
  has_work_ = true;
}

// Even a record that is copied is read first, or it would fail every thread that looks it up.
bool GlobalTask::load(const RecordView& record) {
  try {
    slot_->load(record, context_.stream_time).value();
    return true;
  } catch (...) {
    services_.errors.handle(Stage::deserialization, current_error(),
                            {context_.id, group_.subtopology.nodes.front().name, &record});
    return false;
  }
}

void GlobalTask::copy(const RecordView& record) {
  std::string_view key = *record.key;
  // The producer may have written the same key otherwise than a lookup will, such as with another schema's id.
  if (const detail::KeyCodec& codec = spec().key_codec; codec.takes_context) {
    SerdeHeaders headers(record.headers);
    const auto read = codec.read(key, detail::serde_context(record.topic, RecordPart::key, &headers)).value();
    key_.clear();
    codec.write(read.get(), key_, spec().serde_topic.context(RecordPart::key));
    key = key_;
  }
  uncommitted_.put(key, spec().keeps_headers ? packed_value(record, value_) : record.value, record.timestamp);
}

void GlobalTask::forward(const RecordView& record) {
  context_.record = &record;
  context_.timestamp = record.timestamp;
  context_.stream_time = std::max(context_.stream_time, record.timestamp);
  headers_.assign(record.headers.begin(), record.headers.end());
  slot_->forward(record.timestamp, headers_);
  context_.record = nullptr;
  no_cache_.enforce();
}

void GlobalTask::punctuate(const Now& now) {
  context_.wall_clock_time = now.wall;
  context_.timestamp = context_.stream_time;
  has_work_ |= context_.by_stream_time.punctuate(context_.stream_time);
  context_.timestamp = now.wall;
  has_work_ |= context_.by_wall_clock.punctuate(now.wall);
  no_cache_.enforce();
}

void GlobalTask::commit() {
  if (!std::exchange(has_work_, false)) return;
  // This fails if an update was torn. The second delivers the dead letters.
  flush_store(*typed_);
  services_.errors.flush();
  ++version_;
  const absl::Cleanup end_change = [this] { ++version_; };
  uncommitted_.commit(offsets_);
}

}  // namespace weir::streams
