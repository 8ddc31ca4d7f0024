#include "streams/src/task/changelog_refill.hpp"

#include <algorithm>
#include <utility>

#include "streams/src/restore/changelog_marks.hpp"
#include "streams/src/task/stream_task.hpp"

namespace weir::streams {
namespace {

/// Small enough for any transaction timeout and producer buffer.
constexpr std::size_t refill_page_bytes = 1 << 20;
constexpr std::size_t refill_record_overhead = 64;
/// Then the thread polls, and turns to its other tasks.
constexpr int refill_pages_per_turn = 8;

void set_mark_in(Offsets& offsets, const std::string& changelog, const ChangelogMark& mark) {
  for (auto& [partition, committed] : offsets) {
    OffsetMetadata metadata = decode_offset_metadata(committed.metadata);
    set_mark(metadata.processors, changelog, mark);
    committed.metadata = encode(metadata);
  }
}

}  // namespace

ChangelogRefill::ChangelogRefill(Restoration& restoration, Offsets offsets, const ThreadServices& services)
    : services_(services), offsets_(std::move(offsets)) {
  for (auto& [partition, source] : restoration.changelogs) {
    if (source.needs_refill) begin(partition, source);
  }
}

void ChangelogRefill::begin(const TopicPartition& partition, RestoredChangelog& source) {
  CommittedStore& store = *source.store;
  ChangelogIdentity identity = store.identity();
  if (identity.topic_id == source.bounds.identity.topic_id) identity.topic_id = detached_from(identity.topic_id);
  const std::int64_t offset = store.changelog_offset();
  store.rebase(identity, offset);
  const std::int64_t end = source.mark && source.mark->end > 0 ? std::min(source.mark->end, offset) : offset;
  set_mark_in(offsets_, partition.topic, {tag_of(identity.topic_id), end});

  RecordCollector::Changelog& changelog = services_.collector.open_changelog(partition, source.bounds.end);
  changelog.write_like(*source.spec);
  parts_.push_back({source, changelog});
}

bool ChangelogRefill::advance() {
  if (!may_write_ && !commit(offsets_)) return false;
  for (int page = 0; page < refill_pages_per_turn && next_part_ < parts_.size(); ++page) {
    if (write_page(parts_[next_part_])) ++next_part_;
    if (!commit(offsets_)) return false;
  }
  return next_part_ == parts_.size() && finish();
}

bool ChangelogRefill::write_page(Part& part) {
  std::size_t bytes = 0;
  const auto write = [&](std::string_view key, NullableBytes value, Timestamp timestamp) {
    services_.collector.log(part.changelog, key, value, std::max<Timestamp>(timestamp, 0));
    bytes += key.size() + value.value_or("").size() + refill_record_overhead;
  };
  const Timestamp now = services_.instance.environment.now().wall;
  for (auto& strays = part.source.stray_keys; !strays.empty(); strays.erase(strays.begin())) {
    if (bytes >= refill_page_bytes) return false;
    write(*strays.begin(), std::nullopt, now);
  }
  std::string buffer;
  while (bytes < refill_page_bytes) {
    const auto entry = part.source.store->first_in({part.next_key});
    if (!entry) return true;
    write(part.source.spec->layout.changelog_key(entry->key, buffer), entry->value, entry->timestamp);
    part.next_key.assign(entry->key).push_back('\0');
    ++part.entries;
  }
  return false;
}

// After a crash between the commit and the save, the store is rebuilt from a changelog that is whole.
bool ChangelogRefill::finish() {
  Offsets whole = offsets_;
  for (const Part& part : parts_) {
    const ChangelogBounds& bounds = part.source.bounds;
    set_mark_in(whole, part.changelog.partition.topic,
                {tag_of(bounds.identity.topic_id), std::max(part.changelog.delivered_end, bounds.end),
                 part.source.expires ? 0 : bounds.beginning});
  }
  if (!commit(whole)) return false;
  for (const Part& part : parts_) {
    part.source.store->rebase(part.source.bounds.identity, part.changelog.next_offset);
    part.source.needs_refill = false;
    services_.log.info("changelog {} is refilled with {} entries", to_string(part.changelog.partition), part.entries);
  }
  return true;
}

bool ChangelogRefill::commit(const Offsets& offsets) {
  services_.collector.flush();
  const auto committed = services_.collector.commit(offsets, services_.consumer);
  may_write_ = committed.has_value();
  if (committed) return true;
  const Error error = committed.error().with_context("cannot commit the refill of a changelog");
  if (error.recovery() != Recovery::retry && !means_transaction_lost(error)) throw Exception(error);
  services_.log.warn("{}", error.message());
  return false;
}

}  // namespace weir::streams
