#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <memory>
#include <utility>

#include "streams/src/state/cache_table.hpp"

namespace weir::detail {
namespace {

using streams::ByKey;
using streams::prefetch_ahead;
using streams::prefetch_group;

/// The allocator's header, and an entry's places in the index.
constexpr std::size_t entry_overhead = 32;
/// Eviction frees at least this part of a cache, so that its sweep costs a constant for each entry.
constexpr std::size_t eviction_divisor = 8;
// What fits the bits of an entry.
constexpr std::uint64_t highest_write_number = (std::uint64_t{1} << 52) - 1;
constexpr std::uint32_t largest_origin = (1U << 12) - 1;

std::size_t header_bytes(const CacheEntry& entry) {
  if (!entry.headers) return 0;
  std::size_t bytes = entry_overhead;
  for (const Header& header : *entry.headers) {
    bytes += sizeof header + header.key.size() + (header.value ? header.value->size() : 0);
  }
  return bytes;
}

}  // namespace

void CacheBudget::shrink() {
  while (used_ > limit_) (*std::ranges::max_element(occupied_, {}, &CacheTable::bytes))->evict(used_ - limit_);
}

Cache::Cache(const StoreBinding& binding, bool caching, std::size_t row_size, bool flat)
    : below_(binding.bytes),
      table_(std::make_unique<CacheTable>(*this, binding, row_size, flat)),
      write_back_(caching && binding.budget.limit() > 0 && binding.version == nullptr),
      update_copies_(binding.update_copies) {}

Cache::~Cache() = default;

Cache::Loaded Cache::load(std::string_view key) {
  CacheEntry& entry = table_->load(key);
  return {&entry.row(), entry.present};
}

Cache::Loaded Cache::load_flushed(std::string_view key, RowBase& spare) {
  CacheEntry& entry = table_->load(key);
  if (!table_->is_waiting(entry)) return {&entry.row(), entry.present};
  const auto stored = below_.get(key);
  if (stored) {
    spare.timestamp = stored->timestamp;
    read_value(stored->value, spare);
  }
  return {&spare, stored.has_value()};
}

std::string_view Cache::on_written(RowBase& row, bool present, std::span<const HeaderView> headers) {
  CacheEntry& entry = CacheEntry::of(row);
  entry.present = present;
  table_->on_written(entry, headers);
  return entry.key();
}

RowBase& Cache::place(std::string_view key) { return table_->place(key).row(); }
void Cache::on_torn_update() { table_->on_torn_update(); }
void Cache::listen(Listening listening) { table_->listen(listening); }
void Cache::clear() { table_->clear(); }
Timestamp Cache::earliest_waiting() const { return table_->earliest_waiting(); }
bool Cache::flush() { return table_->flush(); }
bool Cache::needs_flush() const { return table_->needs_flush(); }
std::optional<StoredEntry> Cache::get(std::string_view key) const { return table_->get(key); }
std::optional<StoredEntry> Cache::first_in(const KeyRange& range) const { return table_->first_in(range); }
std::optional<StoredEntry> Cache::last_in(const KeyRange& range) const { return table_->last_in(range); }

CacheTable::CacheTable(Cache& cache, const StoreBinding& binding, std::size_t row_size, bool flat)
    : cache_(cache),
      below_(binding.bytes),
      prefetching_below_(dynamic_cast<PrefetchingStore*>(&binding.bytes)),
      budget_(binding.budget),
      current_timestamp_(binding.current_timestamp),
      version_(binding.version),
      entry_size_(sizeof(CacheEntry) + row_size),
      flat_(flat) {
  if (prefetching_below_ != nullptr) prefetching_below_->on_cached_by(*this);
}

void CacheTable::clear() {
  while (!ring_.empty()) discard_newest();
}

bool CacheTable::is_stale(const CacheEntry& entry) const {
  if (version_ == nullptr) return false;
  return entry.write_number % 2 != 0 || entry.write_number != version_->load(std::memory_order_acquire);
}

CacheEntry& CacheTable::load(std::string_view key) {
  if (const auto found = by_key_.find(key); found != by_key_.end()) [[likely]] {
    if (is_stale(**found)) {
      fill(**found);
    } else {
      ++budget_.hits_;
    }
    (*found)->recently_used = true;
    latest_ = *found;
    return **found;
  }
  CacheEntry& entry = insert(key);
  try {
    fill(entry);
  } catch (...) {
    discard_newest();
    throw;
  }
  return entry;
}

CacheEntry& CacheTable::place(std::string_view key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return insert(key);
  (*found)->recently_used = true;
  latest_ = *found;
  return **found;
}

void CacheTable::expect_loads(std::span<const std::string_view> keys) const {
  std::array<ByKey::Glance, prefetch_group> glances;
  for (std::size_t i = 0; i < keys.size(); ++i) glances[i] = {ByKey()(keys[i])};
  streams::prefetch_slots(by_key_, std::span(glances).first(keys.size()));
  std::array<const CacheEntry*, prefetch_group> present{};
  std::array<std::string_view, prefetch_group> absent;
  std::size_t present_count = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (const auto found = by_key_.find(glances[i]); found != by_key_.end()) {
      present[present_count++] = *found;
    } else {
      absent[i - present_count] = keys[i];
    }
  }
  prefetch_ahead(std::span(present).first(present_count), 0);
  prefetching_below_->expect_reads({absent.data(), keys.size() - present_count});
}

CacheTable::Memory CacheTable::take_memory(std::size_t offset) {
  if (spares_.empty() || offset != spare_offset_) return Memory(::operator new(offset + entry_size_));
  Memory memory = std::move(spares_.back());
  spares_.pop_back();
  if (spares_.size() % prefetch_group == 0) {
    for (std::size_t i = spares_.size() - std::min(spares_.size(), prefetch_group); i < spares_.size(); ++i) {
      streams::prefetch_entry(static_cast<char*>(spares_[i].get()) + offset);
    }
  }
  return memory;
}

// It keeps what one eviction frees.
void CacheTable::give_memory(Memory memory, std::size_t offset) {
  if (spares_.empty()) spare_offset_ = offset;
  if (offset == spare_offset_) spares_.push_back(std::move(memory));
  while (spares_.size() > ring_.size() / (eviction_divisor - 2) + 1) spares_.pop_back();
}

CacheEntry& CacheTable::insert(std::string_view key) {
  const std::size_t offset = CacheEntry::offset_after(key.size());
  Memory memory = take_memory(offset);
  cache_.construct(static_cast<char*>(memory.get()) + offset + sizeof(CacheEntry));
  char* const place = static_cast<char*>(memory.release()) + offset;
  auto* entry = new (place) CacheEntry;
  entry->key_size = static_cast<std::uint32_t>(key.size());
  std::ranges::copy(key, place - key.size());
  if (ring_.empty()) budget_.occupied_.push_back(this);
  ring_.push_back(entry);
  by_key_.insert(entry);
  latest_ = entry;
  bytes_ += size_of(*entry);
  budget_.used_ += size_of(*entry);
  return *entry;
}

void CacheTable::fill(CacheEntry& entry) {
  ++budget_.misses_;
  // Taken first, so that a change during the read leaves the entry stale.
  const std::uint64_t version = version_ != nullptr ? version_->load(std::memory_order_acquire) : 0;
  const auto stored = below_.get(entry.key());
  entry.present = stored.has_value();
  entry.row().timestamp = stored ? stored->timestamp : no_timestamp;
  entry.origin_size = 0;
  if (stored) {
    entry.origin_place = stored->origin.place;
    if (stored->origin.size <= largest_origin) entry.origin_size = stored->origin.size & largest_origin;
    cache_.read_value(stored->value, entry.row());
    note_value_size(entry, stored->value.size());
  }
  if (version_ != nullptr) entry.write_number = version & highest_write_number;
}

CacheEntry& CacheTable::take_from_ring(std::size_t position) {
  CacheEntry& entry = *std::exchange(ring_[position], ring_.back());
  ring_.pop_back();
  if (ring_.empty()) std::erase(budget_.occupied_, this);
  bytes_ -= size_of(entry);
  budget_.used_ -= size_of(entry);
  return entry;
}

// They have left the ring, and are `prefetch_group` at most.
void CacheTable::discard(std::span<CacheEntry* const> entries) {
  std::array<ByKey::Known, prefetch_group> known;
  for (std::size_t i = 0; i < entries.size(); ++i) known[i] = {ByKey()(entries[i]), entries[i]};
  streams::prefetch_slots(by_key_, std::span(known).first(entries.size()));
  for (std::size_t i = 0; i < entries.size(); ++i) {
    CacheEntry* const entry = entries[i];
    by_key_.erase(by_key_.find(known[i]));
    if (latest_ == entry) latest_ = nullptr;
    const std::size_t offset = CacheEntry::offset_after(entry->key_size);
    cache_.destroy(entry->row());
    std::destroy_at(entry);
    give_memory(Memory(reinterpret_cast<char*>(entry) - offset), offset);
  }
}

void CacheTable::discard_newest() {
  CacheEntry* const entry = &take_from_ring(ring_.size() - 1);
  discard({&entry, 1});
}

void CacheTable::on_written(CacheEntry& entry, std::span<const HeaderView> headers) {
  if (!cache_.write_back_) {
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
  earliest_waiting_ = std::min(earliest_waiting_, entry.row().timestamp);
  const bool was_waiting = entry.write_number != 0;
  entry.write_number = ++writes_ & highest_write_number;
  if (!was_waiting) {
    waiting_.push_back(&entry);
    if (scanned_) sorted_.insert(&entry);
  }
  if (scanned_ && entry.present) gaps_.remove(entry.key());
  // Only serializing tells a value's size, so a value that keeps changing is measured ever more rarely.
  if (!flat_ && entry.present && std::has_single_bit(++entry.writes_since_flush)) {
    try {
      note_value_size(entry, cache_.write_value(entry.row(), buffer_).size());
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

void CacheTable::write_below(CacheEntry& entry) {
  NullableBytes value;
  if (entry.present) {
    value = cache_.write_value(entry.row(), buffer_);
    note_value_size(entry, value->size());
  }
  const Origin origin{entry.origin_place, static_cast<std::uint32_t>(entry.origin_size)};
  entry.origin_size = 0;
  below_.replace(entry.key(), value, entry.row().timestamp, origin);
}

void CacheTable::sort_flushing_by_last_write() {
  numbered_.clear();
  for (std::size_t i = 0; i < flushing_.size(); ++i) {
    prefetch_ahead(flushing_, i);
    numbered_.emplace_back(std::uint64_t{flushing_[i]->write_number}, flushing_[i]);
  }
  // They are in the order of their first writes, so only those that were written again need sorting.
  rewritten_.clear();
  auto in_order = numbered_.end();
  for (auto each = numbered_.rbegin(); each != numbered_.rend(); ++each) {
    if (in_order == numbered_.end() || each->first < in_order->first) {
      *--in_order = *each;
    } else {
      rewritten_.push_back(*each);
    }
  }
  const auto number_of = [](const Numbered& each) { return each.first; };
  std::ranges::sort(rewritten_, {}, number_of);
  auto other = rewritten_.begin();
  for (CacheEntry*& entry : flushing_) {
    const bool is_next = other != rewritten_.end() && (in_order == numbered_.end() || other->first < in_order->first);
    entry = (is_next ? other++ : in_order++)->second;
  }
}

bool CacheTable::flush() {
  const bool needed = needs_flush();
  const Timestamp timestamp = current_timestamp_;
  // What is forwarded may write to this store again.
  while (needs_flush()) {
    if (torn_) {
      throw Exception({ErrorCode::illegal_state, "an update of a store failed half way, so it cannot be committed"});
    }
    flushing_.clear();
    flushing_.swap(waiting_);
    // Nobody sees the order of a changelog's different keys, but a window must be forwarded before one that closes it.
    if (listening_ != Listening::no) sort_flushing_by_last_write();
    try {
      for (std::size_t i = 0; i < flushing_.size(); ++i) {
        if (i % prefetch_group == 0) expect_writes(i);
        flush_entry(*flushing_[i]);
      }
    } catch (...) {
      // The rest of this round's entries will never be written.
      torn_ = true;
      throw;
    }
  }
  current_timestamp_ = timestamp;
  earliest_waiting_ = end_of_time;
  gaps_.clear();
  return needed;
}

void CacheTable::expect_writes(std::size_t first) const {
  prefetch_ahead(flushing_, first);
  if (prefetching_below_ == nullptr) return;
  std::array<std::string_view, prefetch_group> keys;
  const std::size_t count = std::min(prefetch_group, flushing_.size() - first);
  for (std::size_t i = 0; i < count; ++i) keys[i] = flushing_[first + i]->key();
  prefetching_below_->expect_writes({keys.data(), count});
}

void CacheTable::flush_entry(CacheEntry& entry) {
  entry.write_number = 0;
  entry.writes_since_flush = 0;
  if (scanned_) sorted_.erase(&entry);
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
    if (has_old) cache_.keep_old(old->value);
  }
  write_below(entry);
  std::vector<HeaderView> views;
  if (headers) {
    for (const Header& header : *headers) views.push_back({header.key, NullableBytes(header.value)});
  }
  current_timestamp_ = entry.row().timestamp;
  cache_.notify(entry.key(), {&entry.row(), entry.present}, has_old, views);
}

void CacheTable::note_value_size(CacheEntry& entry, std::size_t size) {
  if (flat_) return;
  const auto bytes = static_cast<std::uint32_t>(std::min<std::size_t>(size, std::numeric_limits<std::uint32_t>::max()));
  const std::size_t growth = std::size_t{bytes} - std::exchange(entry.heap_bytes, bytes);
  bytes_ += growth;
  budget_.used_ += growth;
}

std::size_t CacheTable::size_of(const CacheEntry& entry) const {
  return entry_overhead + entry_size_ + entry.key_size + entry.heap_bytes + header_bytes(entry);
}

void CacheTable::evict(std::size_t wanted) {
  if (torn_ || waiting_.size() > ring_.size() / 2) flush();
  const std::size_t target = bytes_ - std::min(bytes_, std::max(wanted, bytes_ / eviction_divisor));
  std::array<CacheEntry*, prefetch_group> victims{};
  std::size_t count = 0;
  for (std::size_t steps = 2 * ring_.size(); steps > 0 && bytes_ > target; --steps) {
    if (hand_ >= ring_.size()) hand_ = 0;
    prefetch_ahead(ring_, hand_);
    CacheEntry& entry = *ring_[hand_];
    if (!is_waiting(entry) && !std::exchange(entry.recently_used, false)) victims[count++] = &take_from_ring(hand_);
    if (count == victims.size()) discard({victims.data(), std::exchange(count, 0)});
    ++hand_;
  }
  discard({victims.data(), count});
}

StoredEntry CacheTable::bytes_of(const CacheEntry& entry) {
  return {entry.key(), cache_.write_value(entry.row(), buffer_), entry.row().timestamp};
}

std::optional<StoredEntry> CacheTable::get(std::string_view key) {
  const auto found = by_key_.find(key);
  if (found == by_key_.end() || is_stale(**found)) return below_.get(key);
  return (*found)->present ? std::optional(bytes_of(**found)) : std::nullopt;
}

// Only a store that is scanned pays for keeping its waiting entries in order.
const CacheTable::Sorted& CacheTable::sorted_waiting() {
  if (!std::exchange(scanned_, true)) {
    for (const CacheEntry* entry : ring_) {
      if (entry->write_number != 0) sorted_.insert(entry);
    }
  }
  return sorted_;
}

std::optional<StoredEntry> CacheTable::first_in(const KeyRange& range) {
  if (!cache_.write_back_) return below_.first_in(range);
  const auto& waiting = sorted_waiting();
  std::optional<StoredEntry> found;
  int deletes = 0;
  for (KeyRange rest = range; gaps_.skip_first(rest); ++deletes) {
    const CacheEntry* entry = waiting.first_in(rest);
    const auto stored = below_.first_in(rest);
    const bool is_stored_first = entry == nullptr || (stored && stored->key < entry->key());
    if (is_stored_first || entry->present) {
      found = is_stored_first ? stored : bytes_of(*entry);
      break;
    }
    rest.from = buffer_.assign(entry->key()) += '\0';
  }
  if (deletes >= streams::Gaps::deletes_worth_noting) gaps_.add({range.from, found ? found->key : range.end});
  return found;
}

std::optional<StoredEntry> CacheTable::last_in(const KeyRange& range) {
  if (!cache_.write_back_) return below_.last_in(range);
  const auto& waiting = sorted_waiting();
  std::optional<StoredEntry> found;
  int deletes = 0;
  for (KeyRange rest = range; gaps_.skip_last(rest); ++deletes) {
    const CacheEntry* entry = waiting.last_in(rest);
    const auto stored = below_.last_in(rest);
    const bool is_stored_last = entry == nullptr || (stored && stored->key > entry->key());
    if (is_stored_last || entry->present) {
      found = is_stored_last ? stored : bytes_of(*entry);
      break;
    }
    rest.end = entry->key();
  }
  if (deletes >= streams::Gaps::deletes_worth_noting) {
    gaps_.add({found ? std::string(found->key) + '\0' : std::string(range.from), range.end});
  }
  return found;
}

}  // namespace weir::detail
