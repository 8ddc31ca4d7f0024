#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <typeinfo>

#include <weir/streams/detail/store/query_source.hpp>

#include "client/src/lease.hpp"
#include "streams/src/ports/group_participant.hpp"
#include "streams/src/query/served_state.hpp"
#include "streams/src/topology/plan.hpp"

namespace weir::streams {

/// Knows where each partition of each store is. Query handles share it with the instance, which they may outlive.
/// Thread-safe.
class QueryDirectory : public std::enable_shared_from_this<QueryDirectory> {
 public:
  /// Queries fail once `stop` is requested.
  QueryDirectory(const Plan& plan, std::stop_token stop);

  /// `options` is the type of the store's Materialized.
  Result<std::shared_ptr<const detail::QuerySource>> open(std::string_view name, detail::StoreKind kind,
                                                          const std::type_info& options) const;

  void set_hosts(std::shared_ptr<const HostDirectory> hosts);
  /// Replaces whatever an earlier owner of the task's state has added.
  void add(TaskId task, std::shared_ptr<const ServedState> state);
  /// The task answers only while this is held. Call it before `add`. Null sets no limit.
  void set_lease(TaskId task, std::shared_ptr<const detail::Lease> lease);
  ServedState& global_state() { return global_state_; }

 private:
  enum class Access { by_key, scan };
  class Source;

  struct Store {
    detail::StoreSpec spec{};
    /// Empty for a global store.
    std::optional<std::int32_t> subtopology{};
    /// Whether a key has been found in another partition than its hash gives.
    std::unique_ptr<std::atomic<bool>> defies_hash = std::make_unique<std::atomic<bool>>(false);
  };

  /// 0 until an assignment has told.
  std::int32_t partition_count(std::int32_t subtopology) const;
  /// Calls `reader` if the result is local.
  Location read(const Store& store, std::int32_t partition, Access access, const ServedState::Reader& reader) const;

  std::map<std::string, Store, std::less<>> stores_;
  std::stop_token stop_;
  ServedState global_state_;

  mutable std::mutex mutex_;
  std::shared_ptr<const HostDirectory> hosts_ = std::make_shared<HostDirectory>();
  std::map<TaskId, std::shared_ptr<const ServedState>> served_;
  std::map<TaskId, std::shared_ptr<const detail::Lease>> leases_;
};

}  // namespace weir::streams
