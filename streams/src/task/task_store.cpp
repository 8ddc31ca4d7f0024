#include "streams/src/task/task_store.hpp"

#include <fmt/core.h>

#include "streams/src/base/failure.hpp"

namespace weir::streams {
namespace {

template <class Access>
auto guarded(RecordCollector& collector, Access access) {
  try {
    return access();
  } catch (...) {
    collector.doom(current_error());
    throw;
  }
}

}  // namespace

TaskStore::TaskStore(const detail::StoreSpec& spec, CommittedStore& committed,
                     const std::optional<TopicPartition>& changelog, RecordCollector& collector, UncommittedLoad* load)
    : layout_(spec.layout),
      committed_(committed),
      uncommitted_(committed),
      collector_(collector),
      is_persistent_(spec.storage.kind() != Storage::Kind::in_memory),
      load_(load) {
  if (!changelog) return;
  changelog_ = &collector.open_changelog(*changelog, committed.changelog_offset());
  for (const Header& header : spec.changelog_headers) changelog_->headers.push_back({header.key, header.value});
  count_load();
}

std::optional<detail::StoredEntry> TaskStore::get(std::string_view key) const {
  return guarded(collector_, [&] { return uncommitted_.get(key); });
}

std::optional<detail::StoredEntry> TaskStore::first_in(const detail::KeyRange& range) const {
  return guarded(collector_, [&] { return uncommitted_.first_in(range); });
}

std::optional<detail::StoredEntry> TaskStore::last_in(const detail::KeyRange& range) const {
  return guarded(collector_, [&] { return uncommitted_.last_in(range); });
}

void TaskStore::put(std::string_view key, NullableBytes value, Timestamp timestamp) {
  put_with_headers(key, value, timestamp, {});
}

void TaskStore::put_with_headers(std::string_view key, NullableBytes value, Timestamp timestamp,
                                 std::span<const HeaderView> headers) {
  if (changelog_ != nullptr) {
    collector_.log(*changelog_, layout_.changelog_key(key, changelog_key_), value, timestamp, headers);
  }
  guarded(collector_, [&] { uncommitted_.put(key, value, timestamp); });
  count_load();
}

Error TaskStore::on_unreadable(const Error& error) const {
  Error failure = error.with_context(
      fmt::format("the store '{}' holds an entry that its serde cannot read; give it a serde that reads what it stored "
                  "before, or start over with `weir streams reset`",
                  committed_.name()));
  collector_.doom(failure);
  return failure;
}

std::int64_t TaskStore::replay_allowance() const {
  // The records of an open transaction are never replayed.
  if (changelog_ == nullptr || !is_persistent_ || collector_.is_transactional()) return 0;
  return committed_.changelog_offset() / 100 - uncommitted_.write_count();
}

void TaskStore::seal() {
  uncommitted_.seal();
  sealed_offset_ = changelog_ != nullptr ? changelog_->next_offset : committed_.changelog_offset();
}

}  // namespace weir::streams
