#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_set.h>

#include <weir/streams/detail/store/cache.hpp>

#include "streams/src/storage/by_key.hpp"

namespace weir::detail {
namespace {

using streams::ByKey;
using streams::prefetch_ahead;

/// The allocator's header, and an entry's places in the index.
constexpr std::size_t entry_overhead = 32;
/// Eviction frees at least this part of a cache, so that its sweep costs a constant for each entry.
constexpr std::size_t eviction_divisor = 8;

std::size_t header_bytes(const CacheEntry& entry) {
  if (!entry.headers) return 0;
  std::size_t bytes = entry_overhead;
  for (const Header& header : *entry.headers) {
    bytes += sizeof header + header.key.size() + (header.value ? header.value->size() : 0);
  }
  return bytes;
}

}  // namespace

struct Cache::Index {
  struct KeyLess {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    bool operator()(const auto& one, const auto& other) const { return ByKey::key_of(one) < ByKey::key_of(other); }
  };
  struct Free {
    void operator()(void* memory) const { ::operator delete(memory); }
  };
  using Memory = std::unique_ptr<void, Free>;
  using Sorted = absl::btree_set<const CacheEntry*, KeyLess>;

  /// Only a store that is scanned pays for keeping its waiting entries in order.
  const Sorted& sorted_waiting() {
    if (!std::exchange(scanned, true)) {
      for (const CacheEntry* entry : ring) {
        if (entry->write_number != 0) sorted.insert(entry);
      }
    }
    return sorted;
  }

  void sort_flushing_by_last_write() {
    numbered.clear();
    for (CacheEntry* entry : flushing) numbered.emplace_back(entry->write_number, entry);
    std::ranges::sort(numbered, {}, [](const auto& each) { return each.first; });
    std::ranges::transform(numbered, flushing.begin(), [](const auto& each) { return each.second; });
  }

  absl::flat_hash_set<CacheEntry*, ByKey, ByKey> by_key;
  /// All entries, for the hand that looks for one to evict.
  std::vector<CacheEntry*> ring;
  std::size_t hand = 0;
  std::vector<CacheEntry*> waiting;
  std::vector<CacheEntry*> flushing;
  std::vector<std::pair<std::uint64_t, CacheEntry*>> numbered;
  Sorted sorted;
  bool scanned = false;
  /// That of the last entry to be evicted. With no budget there is one of those for each record.
  Memory spare;
  std::size_t spare_key_size = 0;
};

void CacheBudget::shrink() {
  while (used_ > limit_) (*std::ranges::max_element(occupied_, {}, &Cache::bytes_))->evict(used_ - limit_);
}

Cache::Cache(const StoreBinding& binding, bool caching, std::size_t row_size, bool flat)
    : below_(binding.bytes),
      budget_(binding.budget),
      current_timestamp_(binding.current_timestamp),
      version_(binding.version),
      index_(std::make_unique<Index>()),
      row_size_(row_size),
      write_back_(caching && binding.budget.limit_ > 0 && version_ == nullptr),
      flat_(flat),
      update_copies_(binding.update_copies) {}

Cache::~Cache() = default;

void Cache::clear() {
  while (!index_->ring.empty()) remove(index_->ring.size() - 1);
}

bool Cache::is_stale(const CacheEntry& entry) const {
  if (version_ == nullptr) return false;
  return entry.write_number % 2 != 0 || entry.write_number != version_->load(std::memory_order_acquire);
}

CacheEntry& Cache::load(std::string_view key) {
  if (const auto found = index_->by_key.find(key); found != index_->by_key.end()) [[likely]] {
    if (is_stale(**found)) {
      fill(**found);
    } else {
      ++budget_.hits_;
    }
    (*found)->recently_used = true;
    return **found;
  }
  CacheEntry& entry = insert(key);
  try {
    fill(entry);
  } catch (...) {
    remove(index_->ring.size() - 1);
    throw;
  }
  return entry;
}

CacheEntry& Cache::place(std::string_view key) {
  const auto found = index_->by_key.find(key);
  if (found == index_->by_key.end()) return insert(key);
  (*found)->recently_used = true;
  return **found;
}

CacheEntry& Cache::insert(std::string_view key) {
  Index::Memory memory = key.size() <= index_->spare_key_size ? std::move(index_->spare) : nullptr;
  if (!memory) memory.reset(::operator new(row_size_ + key.size()));
  CacheEntry* entry = construct(memory.get());
  entry->key_offset = static_cast<std::uint32_t>(row_size_);
  entry->key_size = static_cast<std::uint32_t>(key.size());
  std::ranges::copy(key, static_cast<char*>(memory.release()) + row_size_);
  if (index_->ring.empty()) budget_.occupied_.push_back(this);
  index_->ring.push_back(entry);
  index_->by_key.insert(entry);
  bytes_ += size_of(*entry);
  budget_.used_ += size_of(*entry);
  return *entry;
}

void Cache::fill(CacheEntry& entry) {
  ++budget_.misses_;
  // Taken first, so that a change during the read leaves the entry stale.
  const std::uint64_t version = version_ != nullptr ? version_->load(std::memory_order_acquire) : 0;
  const auto stored = below_.get(entry.key());
  entry.present = stored.has_value();
  entry.timestamp = stored ? stored->timestamp : no_timestamp;
  if (stored) {
    read_value(stored->value, entry);
    note_value_size(entry, stored->value.size());
  }
  if (version_ != nullptr) entry.write_number = version;
}

void Cache::remove(std::size_t position) {
  auto& ring = index_->ring;
  CacheEntry* entry = std::exchange(ring[position], ring.back());
  ring.pop_back();
  if (ring.empty()) std::erase(budget_.occupied_, this);
  index_->by_key.erase(entry);
  bytes_ -= size_of(*entry);
  budget_.used_ -= size_of(*entry);
  index_->spare_key_size = entry->key_size;
  destroy(*entry);
  index_->spare.reset(entry);
}

void Cache::on_written(CacheEntry& entry, std::span<const HeaderView> headers) {
  if (!write_back_) {
    try {
      write_below(entry);
    } catch (...) {
      // Nobody must read what was not written.
      const bool was_torn = std::exchange(torn_, true);
      fill(entry);
      torn_ = was_torn;
      throw;
    }
    return;
  }
  earliest_waiting_ = std::min(earliest_waiting_, entry.timestamp);
  if (std::exchange(entry.write_number, ++writes_) == 0) {
    index_->waiting.push_back(&entry);
    if (index_->scanned) index_->sorted.insert(&entry);
  }
  // Only serializing tells a value's size, so a value that keeps changing is measured ever more rarely.
  if (!flat_ && entry.present && std::has_single_bit(++entry.writes_since_flush)) {
    try {
      note_value_size(entry, write_value(entry, buffer_).size());
    } catch (...) {
      on_torn_update();
      throw;
    }
  }
  if (entry.headers || (!headers.empty() && listening_ != Listening::no)) [[unlikely]] {
    auto copies = headers.empty() ? nullptr : std::make_unique<std::vector<Header>>();
    for (const HeaderView& header : headers) {
      copies->push_back({std::string(header.key), std::optional<std::string>(header.value)});
    }
    const std::size_t before = header_bytes(entry);
    entry.headers = std::move(copies);
    bytes_ += header_bytes(entry) - before;
    budget_.used_ += header_bytes(entry) - before;
  }
}

void Cache::write_below(CacheEntry& entry) {
  NullableBytes value;
  if (entry.present) {
    value = write_value(entry, buffer_);
    note_value_size(entry, value->size());
  }
  below_.put(entry.key(), value, entry.timestamp);
}

bool Cache::needs_flush() const { return torn_ || !index_->waiting.empty(); }

bool Cache::flush() {
  const bool needed = needs_flush();
  const Timestamp timestamp = current_timestamp_;
  // What is forwarded may write to this store again.
  while (needs_flush()) {
    if (torn_) {
      throw Exception({ErrorCode::illegal_state, "an update of a store failed half way, so it cannot be committed"});
    }
    auto& flushing = index_->flushing;
    flushing.clear();
    flushing.swap(index_->waiting);
    // Nobody sees the order of a changelog's different keys, but a window must be forwarded before one that closes it.
    if (listening_ != Listening::no) index_->sort_flushing_by_last_write();
    try {
      for (std::size_t i = 0; i < flushing.size(); ++i) {
        prefetch_ahead(flushing, i);
        flush_entry(*flushing[i]);
      }
    } catch (...) {
      // The rest of this round's entries will never be written.
      torn_ = true;
      throw;
    }
  }
  current_timestamp_ = timestamp;
  earliest_waiting_ = end_of_time;
  return needed;
}

void Cache::flush_entry(CacheEntry& entry) {
  entry.write_number = 0;
  entry.writes_since_flush = 0;
  if (index_->scanned) index_->sorted.erase(&entry);
  if (listening_ == Listening::no) return write_below(entry);

  bytes_ -= header_bytes(entry);
  budget_.used_ -= header_bytes(entry);
  const auto headers = std::move(entry.headers);
  bool has_old = false;
  if (listening_ == Listening::old_values || !entry.present) {
    const auto old = below_.get(entry.key());
    // A row that came and went between two flushes was never seen.
    if (!old && !entry.present) return;
    has_old = old && listening_ == Listening::old_values;
    if (has_old) keep_old(old->value);
  }
  write_below(entry);
  std::vector<HeaderView> views;
  if (headers) {
    for (const Header& header : *headers) views.push_back({header.key, NullableBytes(header.value)});
  }
  current_timestamp_ = entry.timestamp;
  notify(entry, has_old, views);
}

void Cache::note_value_size(CacheEntry& entry, std::size_t size) {
  if (flat_) return;
  const auto bytes = static_cast<std::uint32_t>(std::min<std::size_t>(size, std::numeric_limits<std::uint32_t>::max()));
  const std::size_t growth = std::size_t{bytes} - std::exchange(entry.heap_bytes, bytes);
  bytes_ += growth;
  budget_.used_ += growth;
}

std::size_t Cache::size_of(const CacheEntry& entry) const {
  return entry_overhead + row_size_ + entry.key_size + entry.heap_bytes + header_bytes(entry);
}

void Cache::evict(std::size_t wanted) {
  auto& ring = index_->ring;
  if (torn_ || index_->waiting.size() > ring.size() / 2) flush();
  const std::size_t target = bytes_ - std::min(bytes_, std::max(wanted, bytes_ / eviction_divisor));
  std::size_t& hand = index_->hand;
  for (std::size_t steps = 2 * ring.size(); steps > 0 && bytes_ > target; --steps) {
    if (hand >= ring.size()) hand = 0;
    prefetch_ahead(ring, hand);
    CacheEntry& entry = *ring[hand];
    if (!is_waiting(entry) && !std::exchange(entry.recently_used, false)) remove(hand);
    ++hand;
  }
}

StoredEntry Cache::bytes_of(const CacheEntry& entry) const {
  return {entry.key(), write_value(entry, buffer_), entry.timestamp};
}

std::optional<StoredEntry> Cache::get(std::string_view key) const {
  const auto found = index_->by_key.find(key);
  if (found == index_->by_key.end() || is_stale(**found)) return below_.get(key);
  return (*found)->present ? std::optional(bytes_of(**found)) : std::nullopt;
}

std::optional<StoredEntry> Cache::first_in(const KeyRange& range) const {
  if (!write_back_) return below_.first_in(range);
  const auto& waiting = index_->sorted_waiting();
  auto stored = below_.first_in(range);
  for (auto place = waiting.lower_bound(range.from); place != waiting.end(); ++place) {
    const CacheEntry& entry = **place;
    if (!range.contains(entry.key()) || (stored && stored->key < entry.key())) break;
    if (entry.present) return bytes_of(entry);
    if (stored && stored->key == entry.key()) {
      buffer_.assign(entry.key()).push_back('\0');
      stored = below_.first_in({buffer_, range.end});
    }
  }
  return stored;
}

std::optional<StoredEntry> Cache::last_in(const KeyRange& range) const {
  if (!write_back_) return below_.last_in(range);
  const auto& waiting = index_->sorted_waiting();
  auto stored = below_.last_in(range);
  for (auto place = range.end ? waiting.lower_bound(*range.end) : waiting.end(); place != waiting.begin();) {
    const CacheEntry& entry = **--place;
    if (!range.contains(entry.key()) || (stored && stored->key > entry.key())) break;
    if (entry.present) return bytes_of(entry);
    if (stored && stored->key == entry.key()) stored = below_.last_in({range.from, entry.key()});
  }
  return stored;
}

}  // namespace weir::detail
