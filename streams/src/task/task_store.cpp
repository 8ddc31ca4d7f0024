#include "streams/src/task/task_store.hpp"

#include <array>

#include <fmt/core.h>

#include "streams/src/base/failure.hpp"
#include "streams/src/serde/service_wait.hpp"
#include "streams/src/state/cache_table.hpp"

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
  changelog_->write_like(spec);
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
  write({key, value, timestamp}, {});
}

void TaskStore::replace(std::string_view key, NullableBytes value, Timestamp timestamp, detail::Origin origin) {
  write({key, value, timestamp, origin}, {});
}

void TaskStore::put_with_headers(std::string_view key, NullableBytes value, Timestamp timestamp,
                                 std::span<const HeaderView> headers) {
  write({key, value, timestamp}, headers);
}

void TaskStore::write(const Write& change, std::span<const HeaderView> headers) {
  if (changelog_ != nullptr) {
    collector_.log(*changelog_, layout_.changelog_key(change.key, changelog_key_), change.value, change.timestamp,
                   headers);
  }
  guarded(collector_, [&] { uncommitted_.replace(change.key, change.value, change.timestamp, change.replaces); });
  count_load();
}

void TaskStore::look_ahead(std::string_view processed, std::span<const std::string_view> next) {
  const auto latest = cache_ != nullptr && cache_->gains_by_prefetching() ? cache_->latest_key() : std::nullopt;
  if (!latest) return;
  if (layout_.kind == detail::StoreKind::key_value) {
    if (*latest == processed) cache_->expect_loads(next);
    return;
  }
  const detail::TimedKey row = layout_.split(*latest, changelog_key_);
  if (layout_.kind != detail::StoreKind::window || row.key != processed) return;
  expected_keys_.resize(prefetch_group);
  std::array<std::string_view, prefetch_group> keys;
  for (std::size_t i = 0; i < next.size(); ++i)
    keys[i] = layout_.join({next[i], row.time, row.tail}, expected_keys_[i]);
  cache_->expect_loads({keys.data(), next.size()});
}

Error TaskStore::on_unreadable(const Error& error) const {
  Error failure =
      is_service_failure(error)
          ? error
          : error.with_context(fmt::format(
                "the store '{}' holds an entry that its serde cannot read; give it a serde that reads what it stored "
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
