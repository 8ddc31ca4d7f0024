#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/btree_set.h>
#include <absl/container/node_hash_map.h>

#include <weir/streams/detail/operators/suppress.hpp>
#include <weir/streams/detail/store/store_spec.hpp>

#include "streams/src/operators/windows/suppress_format.hpp"

namespace weir::detail {

/// The store of a suppression: the latest update of each key, by buffer time and then by key. It reads its bytes once,
/// and writes to them only when it is flushed, so an update that is replaced before a commit is never logged.
class SuppressBuffer final : public TypedStore {
 public:
  explicit SuppressBuffer(const StoreBinding& binding);

  /// Changelog records are stamped with this context's wall clock. It must be set before the first change.
  void set_context(const streams::ProcessorContext& context, TableUpdates& updates) {
    context_ = &context;
    updates_ = &updates;
  }

  const ByteStore& bytes_below() const { return below_; }
  std::int64_t records() const { return std::ssize(by_time_); }
  std::int64_t bytes() const { return bytes_; }

  /// A key that is held already keeps its buffer time and its prior value.
  void put(std::string_view key, HeldUpdate update);
  Suppression state_of(std::string_view key);

  // These require a record.
  Timestamp oldest_time() const { return by_time_.begin()->first; }
  Timestamp newest_time() const { return by_time_.rbegin()->first; }
  /// The key and its update, which are valid until the buffer changes.
  std::pair<std::string_view, HeldUpdate> oldest();
  /// For while the oldest is being forwarded.
  Forwarding<void> forwarding(std::string_view key) { return {*updates_, forwarding_, key, nullptr}; }
  void remove_oldest();

 private:
  struct Entry {
    /// Empty once it has been removed, until that is flushed.
    std::string encoded{};
    std::int64_t size = 0;
    bool changed = false;
    /// The number of the table update that last reached it.
    std::uint64_t update = 0;
  };
  using Entries = absl::node_hash_map<std::string, Entry>;

  bool flush() override;
  bool needs_flush() const override { return !changed_.empty(); }

  Entries::value_type& entry_of(std::string_view key);
  void set(Entries::value_type& entry, const HeldUpdate& update);
  void note_change(Entries::value_type& entry);

  ByteStore& below_;
  const streams::ProcessorContext* context_ = nullptr;
  TableUpdates* updates_ = nullptr;
  const Forwarding<void>* forwarding_ = nullptr;
  Entries entries_;
  /// The keys are those of `entries_`.
  absl::btree_set<std::pair<Timestamp, std::string_view>> by_time_;
  std::int64_t bytes_ = 0;
  std::vector<Entries::value_type*> changed_;
  // Members, so that their memory is reused.
  protocol::Buffer encoded_;
  std::vector<HeaderView> oldest_headers_;
  std::vector<HeaderView> other_headers_;
};

}  // namespace weir::detail
