#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/streams/detail/store/store_spec.hpp>

namespace weir::detail {

class Cache;
class Node;

/// The memory that the caches of one thread share.
class CacheBudget {
 public:
  /// With no bytes, every write goes through at once.
  explicit CacheBudget(std::size_t limit) : limit_(limit) {}
  CacheBudget(const CacheBudget&) = delete;
  CacheBudget& operator=(const CacheBudget&) = delete;

  std::size_t used() const { return used_; }
  /// Reads of a key that a cache has answered, and those that went to the layer below.
  std::uint64_t hits() const { return hits_; }
  std::uint64_t misses() const { return misses_; }
  /// A limit must not change from or to 0 while there are caches.
  void set_limit(std::size_t limit) { limit_ = limit; }

  /// Evicts entries until the rest fit, which may forward records. Only this frees an entry, and it is called only
  /// between records, so an entry keeps its address for as long as any processor runs.
  void enforce() {
    if (used_ > limit_) shrink();
  }

 private:
  friend Cache;
  void shrink();

  std::size_t limit_;
  std::size_t used_ = 0;
  std::uint64_t hits_ = 0;
  std::uint64_t misses_ = 0;
  /// The caches that have entries.
  std::vector<Cache*> occupied_;
};

/// The start of a cached row. Its typed value and its key follow in the same allocation.
struct CacheEntry {
  Timestamp timestamp = no_timestamp;
  /// Orders the entries that wait to be flushed by their last write, and is 0 in the others. Over bytes that another
  /// thread writes, nothing waits, and this is the version at which the entry was read.
  std::uint64_t write_number = 0;
  /// Of the record that wrote it, if it waits to be forwarded and that had any.
  std::unique_ptr<std::vector<Header>> headers{};
  std::uint32_t key_offset = 0;
  std::uint32_t key_size = 0;
  /// What its value owns on the heap, roughly.
  std::uint32_t heap_bytes = 0;
  std::uint16_t writes_since_flush = 0;
  /// False if the store has no such key.
  bool present = false;
  bool recently_used = false;

  std::string_view key() const { return {reinterpret_cast<const char*>(this) + key_offset, key_size}; }
};

/// The half of a store's typed cache that needs no types. As a ByteReader it shows all writes, flushed or not.
class Cache : public ByteReader {
 public:
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache() override;

  /// Whether writes wait for a flush. Otherwise they reach the layer below at once, and the listener never hears them.
  bool is_write_back() const { return write_back_; }

  /// Turns that off. Nothing may have been written yet.
  void write_through() { write_back_ = false; }
  /// The earliest timestamp among the writes that wait, or `end_of_time`.
  Timestamp earliest_waiting() const { return earliest_waiting_; }

  /// Writes the waiting entries to the layer below and tells the listener, in the order of their last writes.
  bool flush();
  bool needs_flush() const;
  /// The store without the writes that wait.
  const ByteStore& flushed() const { return below_; }

  std::optional<StoredEntry> get(std::string_view key) const override;
  std::optional<StoredEntry> first_in(const KeyRange& range) const override;
  std::optional<StoredEntry> last_in(const KeyRange& range) const override;

 protected:
  /// What a flush has to find out for the listener.
  enum class Listening : std::uint8_t { no, new_values, old_values };

  /// `flat` says that values own nothing on the heap.
  Cache(const StoreBinding& binding, bool caching, std::size_t row_size, bool flat);

  /// Reads the entry from below if it is not cached.
  CacheEntry& load(std::string_view key);
  /// For an entry that is about to be overwritten, so it is not read.
  CacheEntry& place(std::string_view key);
  void on_written(CacheEntry& entry, std::span<const HeaderView> headers);
  /// Says that an update in place has thrown. Should somebody catch that, the next flush fails.
  void on_torn_update() { torn_ = true; }
  void listen(Listening listening) { listening_ = listening; }
  bool is_waiting(const CacheEntry& entry) const { return entry.write_number != 0 && version_ == nullptr; }
  bool updates_copies() const { return update_copies_; }
  /// The destructor of the typed half must call this.
  void clear();

 private:
  friend CacheBudget;
  struct Index;

  virtual CacheEntry* construct(void* memory) const = 0;
  virtual void destroy(CacheEntry& entry) const = 0;
  virtual void read_value(std::string_view bytes, CacheEntry& entry) const = 0;
  virtual std::string_view write_value(const CacheEntry& entry, std::string& buffer) const = 0;
  /// Keeps the value that the entry is about to replace, for `notify`.
  virtual void keep_old(std::string_view bytes) = 0;
  virtual void notify(const CacheEntry& entry, bool has_old, std::span<const HeaderView> headers) = 0;

  bool is_stale(const CacheEntry& entry) const;
  CacheEntry& insert(std::string_view key);
  void fill(CacheEntry& entry);
  void remove(std::size_t position);
  void write_below(CacheEntry& entry);
  void flush_entry(CacheEntry& entry);
  void note_value_size(CacheEntry& entry, std::size_t size);
  std::size_t size_of(const CacheEntry& entry) const;
  void evict(std::size_t wanted);
  StoredEntry bytes_of(const CacheEntry& entry) const;

  ByteStore& below_;
  CacheBudget& budget_;
  Timestamp& current_timestamp_;
  const std::atomic<std::uint64_t>* version_;
  std::unique_ptr<Index> index_;
  std::size_t row_size_;
  std::size_t bytes_ = 0;
  std::uint64_t writes_ = 0;
  Timestamp earliest_waiting_ = end_of_time;
  mutable std::string buffer_;
  Listening listening_ = Listening::no;
  bool write_back_;
  bool flat_;
  bool update_copies_;
  bool torn_ = false;
};

/// For the `init()` of a node that forwards what `cache` flushes: time downstream must not pass the writes that wait.
void hold_time_for(Node& node, const Cache& cache);

}  // namespace weir::detail
