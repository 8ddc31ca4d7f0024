#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include <weir/streams/detail/store/cache.hpp>

#include "streams/src/state/cache_budget.hpp"
#include "streams/src/state/prefetching_store.hpp"
#include "streams/src/storage/by_key.hpp"
#include "streams/src/storage/gaps.hpp"
#include "streams/src/storage/key_order.hpp"

namespace weir::detail {

/// What a cache knows of a key. In one allocation, the key comes before it and the typed row after it.
struct CacheEntry {
  /// Orders the entries that wait to be flushed by their last write, and is 0 in the others. Over bytes that another
  /// thread writes, nothing waits, and this is the version at which the entry was read.
  std::uint64_t write_number : 52 = 0;
  /// With `origin_place`, the `Origin` that it was read with, if that fits and it has not been written below since.
  std::uint64_t origin_size : 12 = 0;
  /// Of the record that wrote it, if it waits to be forwarded and that had any.
  std::unique_ptr<std::vector<Header>> headers{};
  std::uint32_t origin_place = 0;
  std::uint32_t key_size = 0;
  /// What its value owns on the heap, roughly.
  std::uint32_t heap_bytes = 0;
  std::uint16_t writes_since_flush = 0;
  /// False if the store has no such key.
  bool present = false;
  bool recently_used = false;

  static CacheEntry& of(RowBase& typed) { return *(reinterpret_cast<CacheEntry*>(&typed) - 1); }
  RowBase& row() { return *std::launder(reinterpret_cast<RowBase*>(this + 1)); }
  const RowBase& row() const { return *std::launder(reinterpret_cast<const RowBase*>(this + 1)); }
  std::string_view key() const { return {reinterpret_cast<const char*>(this) - key_size, key_size}; }

  /// How far into its allocation an entry lies.
  static std::size_t offset_after(std::size_t key_bytes) {
    return (key_bytes + alignof(std::max_align_t) - 1) & ~(alignof(std::max_align_t) - 1);
  }
};

static_assert(sizeof(CacheEntry) % alignof(std::max_align_t) == 0, "the row that follows must be aligned");

/// The entries of a Cache, whose functions these are. The order of the hash table never shows: it is only searched.
class CacheTable {
 public:
  CacheTable(Cache& cache, const StoreBinding& binding, std::size_t row_size, bool flat);

  // Each of these three becomes part of its caller in Cache, so that a record pays for one call and not for two.
  [[gnu::always_inline]] inline CacheEntry& load(std::string_view key);
  [[gnu::always_inline]] inline CacheEntry& place(std::string_view key);
  [[gnu::always_inline]] inline void on_written(CacheEntry& entry, std::span<const HeaderView> headers);

  bool is_waiting(const CacheEntry& entry) const { return entry.write_number != 0 && version_ == nullptr; }
  void on_torn_update() { torn_ = true; }
  void listen(Cache::Listening listening) { listening_ = listening; }
  Timestamp earliest_waiting() const { return earliest_waiting_; }
  bool flush();
  bool needs_flush() const { return torn_ || !waiting_.empty(); }
  void clear();

  std::optional<StoredEntry> get(std::string_view key);
  std::optional<StoredEntry> first_in(const KeyRange& range);
  std::optional<StoredEntry> last_in(const KeyRange& range);

  /// That of the last `load()` or `place()`, unless it has been evicted.
  std::optional<std::string_view> latest_key() const { return latest_ ? std::optional(latest_->key()) : std::nullopt; }
  /// Whether the thread's caches are too large for the processor's.
  bool gains_by_prefetching() const { return budget_.used() > (512 << 10); }
  /// Announces loads of up to `prefetch_group` keys.
  void expect_loads(std::span<const std::string_view> keys) const;

  std::size_t bytes() const { return bytes_; }
  void evict(std::size_t wanted);

 private:
  using Listening = Cache::Listening;

  struct Free {
    void operator()(void* memory) const { ::operator delete(memory); }
  };
  using Memory = std::unique_ptr<void, Free>;
  using Numbered = std::pair<std::uint64_t, CacheEntry*>;
  using Sorted = streams::KeyOrder<CacheEntry>;

  bool is_stale(const CacheEntry& entry) const;
  Memory take_memory(std::size_t offset);
  void give_memory(Memory memory, std::size_t offset);
  CacheEntry& insert(std::string_view key);
  void fill(CacheEntry& entry);
  CacheEntry& take_from_ring(std::size_t position);
  void discard(std::span<CacheEntry* const> entries);
  void expect_writes(std::size_t first) const;
  void discard_newest();
  void write_below(CacheEntry& entry);
  void sort_flushing_by_last_write();
  void flush_entry(CacheEntry& entry);
  void note_value_size(CacheEntry& entry, std::size_t size);
  std::size_t size_of(const CacheEntry& entry) const;
  StoredEntry bytes_of(const CacheEntry& entry);
  const Sorted& sorted_waiting();

  Cache& cache_;
  ByteStore& below_;
  /// The same, or null.
  PrefetchingStore* prefetching_below_;
  CacheBudget& budget_;
  Timestamp& current_timestamp_;
  const std::atomic<std::uint64_t>* version_;
  std::size_t entry_size_;
  bool flat_;
  Listening listening_ = Listening::no;
  bool torn_ = false;
  bool scanned_ = false;
  std::size_t bytes_ = 0;
  std::uint64_t writes_ = 0;
  Timestamp earliest_waiting_ = end_of_time;

  absl::flat_hash_set<CacheEntry*, streams::ByKey, streams::ByKey> by_key_;
  /// All entries, for the hand that looks for one to evict.
  std::vector<CacheEntry*> ring_;
  std::size_t hand_ = 0;
  const CacheEntry* latest_ = nullptr;
  std::vector<CacheEntry*> waiting_;
  std::vector<CacheEntry*> flushing_;
  std::vector<Numbered> numbered_;
  std::vector<Numbered> rewritten_;
  /// The waiting entries, once the store has been scanned.
  Sorted sorted_;
  /// Where scans have found only waiting deletes.
  streams::Gaps gaps_;
  /// That of entries which were evicted, for the next ones. All have one size.
  std::vector<Memory> spares_;
  std::size_t spare_offset_ = 0;
  std::string buffer_;
};

}  // namespace weir::detail
