#include "streams/src/storage/write_buffer.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include <weir/error.hpp>

#include "protocol/src/big_endian.hpp"

namespace weir::streams {
namespace {

using Entry = WriteBuffer::Entry;

/// An entry's share of the index, of the list of unsaved entries and of an overlay's order.
constexpr std::size_t bookkeeping_bytes = 32;
constexpr std::size_t fewest_worth_prefetching = 64;
constexpr std::size_t tolerated_garbage = 16 << 10;
/// Kafka's own limit, which a store without a changelog never runs into.
constexpr std::size_t largest_size = (std::size_t{1} << 31) - 1;

std::size_t live_bytes_of(const Entry& entry) {
  return entry.deleted ? 0 : sizeof(Entry) + sizeof(void*) + bookkeeping_bytes + entry.key_size + entry.value_size;
}

}  // namespace

void WriteBuffer::prefetch(std::span<const std::string_view> keys) const {
  std::array<ByKey::Glance, prefetch_group> glances;
  const std::size_t count = index_.size() < fewest_worth_prefetching ? 0 : std::min(keys.size(), glances.size());
  for (std::size_t i = 0; i < count; ++i) glances[i] = {ByKey()(keys[i])};
  prefetch_slots(index_, std::span(glances).first(count));
  for (std::size_t i = 0; i < count; ++i) {
    if (const auto found = index_.find(glances[i]); found != index_.end()) prefetch_entry(*found);
  }
}

void WriteBuffer::put(std::string_view key, NullableBytes value, Timestamp timestamp, detail::Origin replaces) {
  Entry& entry = write(key, value, timestamp);
  if (entry.unsaved) return;
  unsaved_.push_back(&entry);
  entry.replaces = replaces;
  entry.unsaved = true;
}

Entry& WriteBuffer::write(std::string_view key, NullableBytes value, Timestamp timestamp) {
  const std::string_view bytes = value.value_or("");
  if (key.size() > largest_size || bytes.size() > largest_size) [[unlikely]] {
    throw Exception({ErrorCode::message_too_large, "a store takes no key or value of 2 GiB or more"});
  }
  bool is_new = false;
  Entry& entry = **index_.lazy_emplace(key, [&](const auto& insert) {
    is_new = true;
    insert(make_entry(key, bytes.size()));
  });
  if (is_new || entry.deleted != !value) history_.push_back(&entry);
  live_bytes_ -= live_bytes_of(entry);
  if (bytes.size() > entry.value_capacity) {
    // The old bytes become garbage, so a value that keeps growing must not move each time.
    entry.value_capacity = static_cast<std::uint32_t>(bytes.size() + bytes.size() / 2);
    entry.value_bytes = arena_.allocate(entry.value_capacity);
  }
  // Not memcpy: the caller may be putting back what it has just read.
  std::char_traits<char>::move(entry.value_bytes, bytes.data(), bytes.size());
  entry.value_size = static_cast<std::uint32_t>(bytes.size());
  entry.timestamp = timestamp;
  entry.deleted = !value;
  live_bytes_ += live_bytes_of(entry);
  return entry;
}

Entry* WriteBuffer::make_entry(std::string_view key, std::size_t value_size) {
  char* const memory = arena_.allocate(sizeof(Entry) + key.size() + value_size);
  return new (memory) Entry{.value_bytes = std::ranges::copy(key, memory + sizeof(Entry)).out,
                            .key_size = static_cast<std::uint32_t>(key.size()),
                            .value_capacity = static_cast<std::uint32_t>(value_size),
                            .deleted = true};
}

// Most comparisons are settled by eight bytes that are sorted along with the pointers, and so touch no entry.
std::vector<const Entry*> WriteBuffer::unsaved_in_key_order() const {
  if (unsaved_.empty()) return {};
  std::string_view shared = unsaved_.front()->key();
  for (std::size_t i = 0; i < unsaved_.size() && !shared.empty(); ++i) {
    prefetch_ahead(unsaved_, i);
    shared = {shared.begin(), std::ranges::mismatch(shared, unsaved_[i]->key()).in1};
  }
  std::vector<std::pair<std::uint64_t, const Entry*>> ranked;
  ranked.reserve(unsaved_.size());
  for (std::size_t i = 0; i < unsaved_.size(); ++i) {
    prefetch_ahead(unsaved_, i);
    char head[sizeof(std::uint64_t)]{};
    unsaved_[i]->key().copy(head, sizeof head, shared.size());
    ranked.emplace_back(protocol::load_big_endian<std::uint64_t>(head), unsaved_[i]);
  }
  std::ranges::sort(ranked, [](const auto& one, const auto& other) {
    return one.first != other.first ? one.first < other.first : one.second->key() < other.second->key();
  });
  std::vector<const Entry*> sorted(ranked.size());
  std::ranges::transform(ranked, sorted.begin(), [](const auto& each) { return each.second; });
  return sorted;
}

void WriteBuffer::mark_saved() {
  for (Entry* entry : unsaved_) entry->unsaved = false;
  unsaved_.clear();
}

void WriteBuffer::clear() {
  const std::size_t count = index_.size();
  index_.clear();
  index_.reserve(count + count / 4);
  for (auto* list : {&unsaved_, &history_}) {
    const bool oversized = list->capacity() > 4 * list->size() + 128;
    list->clear();
    if (oversized) list->shrink_to_fit();
  }
  arena_.reset();
  live_bytes_ = 0;
  ++generation_;
}

void WriteBuffer::compact(std::string_view first_kept) {
  WriteBuffer kept;
  for (const Entry* entry : history_) {
    if (entry->key() < first_kept) continue;
    if (entry->unsaved) {
      kept.put(entry->key(), entry->value(), entry->timestamp);
    } else if (!entry->deleted) {
      kept.write(entry->key(), entry->value(), entry->timestamp);
    }
  }
  replace_with(std::move(kept));
}

void WriteBuffer::release() { replace_with({}); }

void WriteBuffer::replace_with(WriteBuffer other) {
  other.generation_ = generation_ + 1;
  *this = std::move(other);
}

std::size_t WriteBuffer::bytes() const {
  return arena_.used() + index_.size() * bookkeeping_bytes + history_.size() * sizeof(void*);
}

bool WriteBuffer::is_mostly_garbage() const { return bytes() > 2 * live_bytes_ + tolerated_garbage; }

}  // namespace weir::streams
