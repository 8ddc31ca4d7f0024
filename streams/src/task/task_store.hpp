#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/streams/detail/store/store_spec.hpp>
#include <weir/topic_partition.hpp>

#include "streams/src/output/record_collector.hpp"
#include "streams/src/state/committed_store.hpp"
#include "streams/src/state/prefetching_store.hpp"
#include "streams/src/state/uncommitted_store.hpp"
#include "streams/src/task/uncommitted_load.hpp"

namespace weir::streams {

/// The byte layers of a running task's store: changelog, uncommitted, committed. Destroying it is a rollback.
/// A failure dooms the collector, so that neither a processor nor an error handler can pass over it.
class TaskStore final : public detail::PrefetchingStore {
 public:
  /// `committed` must be restored.
  TaskStore(const detail::StoreSpec& spec, CommittedStore& committed, const std::optional<TopicPartition>& changelog,
            RecordCollector& collector, UncommittedLoad* load = nullptr);

  std::optional<detail::StoredEntry> get(std::string_view key) const override;
  std::optional<detail::StoredEntry> first_in(const detail::KeyRange& range) const override;
  std::optional<detail::StoredEntry> last_in(const detail::KeyRange& range) const override;
  void put(std::string_view key, NullableBytes value, Timestamp timestamp) override;
  void replace(std::string_view key, NullableBytes value, Timestamp timestamp, detail::Origin origin) override;
  void put_with_headers(std::string_view key, NullableBytes value, Timestamp timestamp,
                        std::span<const HeaderView> headers) override;

  /// Gives the key of the record that the task has just processed, and up to `prefetch_group` that follow. If that one
  /// has led to an entry of this store, theirs are prefetched, in the same window.
  void look_ahead(std::string_view processed, std::span<const std::string_view> next);

  /// Throws if the store is damaged or cannot be saved, even if a processor has swallowed the first such exception.
  void check() { committed_.check(); }
  /// Sets the writes so far apart for a commit, with their changelog offset. The collector must have been flushed.
  void seal();
  /// For when Kafka has that commit. Later writes stay uncommitted.
  void promote() {
    uncommitted_.promote(sealed_offset_);
    count_load();
  }
  /// Both at once for a global store, which has no changelog but an offset in each partition of its topic.
  void commit(std::vector<std::int64_t> partition_offsets) { uncommitted_.commit(std::move(partition_offsets)); }

  std::size_t uncommitted_bytes() const { return uncommitted_.bytes(); }
  /// How many more changelog records may be uncommitted before they would lengthen the restore after a crash too much.
  /// It is negative beyond that, and 0 for a store where they make no difference.
  std::int64_t replay_allowance() const;

 private:
  void write(const Write& change, std::span<const HeaderView> headers);
  void on_cached_by(const detail::CacheTable& cache) override { cache_ = &cache; }
  void expect_reads(std::span<const std::string_view> keys) const override { uncommitted_.expect_reads(keys); }
  void expect_writes(std::span<const std::string_view> keys) const override { uncommitted_.expect_writes(keys); }
  Error on_unreadable(const Error& error) const override;
  void count_load() { load_.set(uncommitted_bytes(), replay_allowance()); }

  detail::StoreLayout layout_;
  CommittedStore& committed_;
  UncommittedStore uncommitted_;
  RecordCollector& collector_;
  RecordCollector::Changelog* changelog_ = nullptr;
  std::int64_t sealed_offset_ = 0;
  bool is_persistent_;
  std::string changelog_key_;
  /// Null if it has none.
  const detail::CacheTable* cache_ = nullptr;
  std::vector<std::string> expected_keys_;
  UncommittedLoad::Part load_;
};

}  // namespace weir::streams
