#include "streams/src/operators/windows/due_index.hpp"

#include <iterator>
#include <memory>
#include <utility>

#include "protocol/src/big_endian.hpp"

// A block's key is its first entry: the time, the tail and the key. Its value has the others, each after its size.

namespace weir::detail {
namespace {

constexpr std::string_view index_suffix = "-due-index";
/// Small, so that memory has room for a block from each of many spills.
constexpr std::size_t block_bytes = 1 << 10;
constexpr std::size_t entry_head = 2 * sizeof(std::int64_t);
/// Makes negative times sort first.
constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

std::size_t footprint_of(const DueIndex::Entry& entry) { return sizeof entry + entry.key.size(); }

void append_entry(std::string& out, const DueIndex::Entry& entry) {
  char head[entry_head];
  protocol::store_big_endian(head, static_cast<std::uint64_t>(entry.time) ^ sign_bit);
  protocol::store_big_endian(head + sizeof entry.time, entry.tail);
  out.append(head, sizeof head).append(entry.key);
}

void append_sized_entry(std::string& out, const DueIndex::Entry& entry) {
  char size[sizeof(std::uint32_t)];
  protocol::store_big_endian(size, static_cast<std::uint32_t>(entry_head + entry.key.size()));
  append_entry(out.append(size, sizeof size), entry);
}

DueIndex::Entry entry_in(std::string_view bytes) {
  return {static_cast<Timestamp>(protocol::load_big_endian<std::uint64_t>(bytes.data()) ^ sign_bit),
          protocol::load_big_endian<std::int64_t>(bytes.data() + sizeof(Timestamp)),
          std::string(bytes.substr(entry_head))};
}

}  // namespace

DueIndex& DueIndex::of(streams::ProcessorContext& context, const std::string& store) {
  return dynamic_cast<DueIndex&>(store_of(context, store + std::string(index_suffix)));
}

void DueIndex::pop() {
  bytes_ -= footprint_of(front());
  near_.erase(near_.begin());
  load_if_next();
}

void DueIndex::insert(Entry entry) {
  keep(std::move(entry));
  spill_if_full();
}

void DueIndex::try_erase(const Entry& entry) {
  if (near_.erase(entry) == 0) return;
  bytes_ -= footprint_of(entry);
  load_if_next();
}

void DueIndex::keep(Entry entry) {
  const std::size_t bytes = footprint_of(entry);
  if (near_.insert(std::move(entry)).second) bytes_ += bytes;
}

void DueIndex::spill_if_full() {
  while (bytes_ > most_bytes_in_memory && near_.size() > 1) spill_later_half();
}

void DueIndex::spill_later_half() {
  const auto middle = std::next(near_.begin(), static_cast<std::ptrdiff_t>(near_.size() / 2));
  if (!first_block_ || *middle < *first_block_) first_block_ = *middle;
  std::string key;
  std::string others;
  for (auto next = middle; next != near_.end();) {
    key.clear();
    bytes_ -= footprint_of(*next);
    append_entry(key, *next++);
    // An entry that was listed twice must not overwrite the block that it heads.
    if (blocks_.get(key)) continue;
    for (others.clear(); next != near_.end() && others.size() < block_bytes; ++next) {
      bytes_ -= footprint_of(*next);
      append_sized_entry(others, *next);
    }
    blocks_.put(key, others, 0);
  }
  near_.erase(middle, near_.end());
}

void DueIndex::load_if_next() {
  if (!first_block_ || (!empty() && front() < *first_block_)) return;
  std::string key;
  append_entry(key, *first_block_);
  keep(std::move(*first_block_));
  for (std::string_view others = blocks_.get(key).value().value; !others.empty();) {
    const std::size_t size = protocol::load_big_endian<std::uint32_t>(others.data());
    keep(entry_in(others.substr(sizeof(std::uint32_t), size)));
    others.remove_prefix(sizeof(std::uint32_t) + size);
  }
  blocks_.put(key, std::nullopt, 0);
  const auto next = blocks_.first_in({key});
  first_block_ = next ? std::optional(entry_in(next->key)) : std::nullopt;
  spill_if_full();
}

StoreSpec due_index_spec(const StoreSpec& rows) {
  StoreSpec index{.name = rows.name + std::string(index_suffix),
                  .logging = false,
                  .make = [](const StoreBinding& binding) { return std::make_unique<DueIndex>(binding.bytes); }};
  if (rows.storage.kind() == streams::Storage::Kind::in_memory) index.storage = rows.storage;
  return index;
}

}  // namespace weir::detail
