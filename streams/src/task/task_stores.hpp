#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include <weir/streams/detail/store/store_spec.hpp>

#include "streams/src/task/task_store.hpp"

namespace weir::streams {

/// The stores of a running task, with all their layers. Destroying them is a rollback.
class TaskStores {
 public:
  /// What all stores of the task share.
  struct Services {
    RecordCollector& collector;
    detail::CacheBudget& budget;
    Timestamp& current_timestamp;
    bool update_copies = false;
    UncommittedLoad* load = nullptr;
  };

  /// `spec` must outlive this, and `committed` must be restored. Stores are flushed in the order of these calls.
  detail::TypedStore& open(const detail::StoreSpec& spec, CommittedStore& committed,
                           const std::optional<TopicPartition>& changelog, const Services& services);

  /// See `TaskStore`.
  void look_ahead(std::string_view processed, std::span<const std::string_view> next) {
    for (Store& store : stores_) store.bytes.look_ahead(processed, next);
  }
  bool empty() const { return stores_.empty(); }

  /// Empties the caches into the changelogs, which may forward records. Throws if a store is unfit for a commit.
  void flush();
  /// See `TaskStore`. The stores and then the collector must have been flushed.
  void seal();
  void promote();

  bool has_writes() const;
  /// Not counting the caches.
  std::size_t uncommitted_bytes() const;

 private:
  struct Store {
    Store(const detail::StoreSpec& spec, CommittedStore& committed, const std::optional<TopicPartition>& changelog,
          const Services& services);

    TaskStore bytes;
    std::unique_ptr<detail::TypedStore> typed;
  };

  std::deque<Store> stores_;
};

}  // namespace weir::streams
