#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <absl/container/btree_set.h>

#include <weir/streams/detail/store/store_spec.hpp>
#include <weir/streams/processor.hpp>

namespace weir::detail {

/// Lists the rows of another store in the order in which they fall due. It has no changelog, so its operator lists them
/// anew whenever the task starts.
///
/// It keeps a fixed number of bytes in memory. Beyond that, the later half goes to its store in sorted blocks, each
/// under its first entry, and a block comes back when that entry is next. That is a merge sort, with one write for many
/// entries.
class DueIndex final : public TypedStore {
 public:
  struct Entry {
    Timestamp time = 0;
    std::int64_t tail = 0;
    std::string key{};

    friend bool operator<(const Entry& one, const Entry& other) {
      if (one.time != other.time) return one.time < other.time;
      return one.tail != other.tail ? one.tail < other.tail : one.key.compare(other.key) < 0;
    }
  };

  static constexpr std::size_t most_bytes_in_memory = 128 << 10;

  explicit DueIndex(ByteStore& blocks) : blocks_(blocks) {}

  /// The index of the store with this name.
  static DueIndex& of(streams::ProcessorContext& context, const std::string& store);

  bool empty() const { return near_.empty(); }
  /// Valid until the index changes.
  const Entry& front() const { return *near_.begin(); }
  void pop();
  /// An entry that it has already changes nothing.
  void insert(Entry entry);
  /// Removes an entry only if that is cheap, so readers must expect entries whose rows are gone.
  void try_erase(const Entry& entry);

  std::size_t bytes_in_memory() const { return bytes_; }

 private:
  bool flush() override { return false; }
  bool needs_flush() const override { return false; }

  void keep(Entry entry);
  void spill_if_full();
  void spill_later_half();
  void load_if_next();

  ByteStore& blocks_;
  /// Its first entry comes before all blocks. It is empty only if there are none.
  absl::btree_set<Entry> near_;
  std::size_t bytes_ = 0;
  std::optional<Entry> first_block_;
};

StoreSpec due_index_spec(const StoreSpec& rows);

}  // namespace weir::detail
