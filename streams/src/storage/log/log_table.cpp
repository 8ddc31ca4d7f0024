#include "streams/src/storage/log/log_table.hpp"

#include <algorithm>
#include <utility>

#include "client/src/host/host.hpp"
#include "protocol/src/big_endian.hpp"
#include "streams/src/storage/by_key.hpp"

namespace weir::streams {
namespace {

using detail::StoredEntry;
using RecordKind = LogRecord::Kind;

constexpr std::string_view index_copy_key = "i";
/// So that a tiny table is not cleaned at each write.
constexpr std::size_t tolerated_dead_bytes = 32 << 10;
constexpr std::size_t smallest_file = 1 << 20;
constexpr std::size_t largest_file = 64 << 20;
/// Loading reads so many bytes of the log, or 16 times the size of the index. Copies of the index stand in for the
/// rest.
constexpr std::size_t tolerated_replay = 4 << 20;

}  // namespace

LogTable::LogTable(std::filesystem::path folder, std::shared_ptr<LogSpace> space, bool has_shelves)
    : log_(std::move(folder), std::move(space)), has_shelves_(has_shelves), hash_seed_(client::host().random()) {}

std::uint64_t LogTable::shelf_number_of(std::string_view key) const {
  return has_shelves_ && key.size() >= sizeof(std::uint64_t) ? protocol::load_big_endian<std::uint64_t>(key.data()) : 0;
}

LogTable::Lookup<Shelf> LogTable::look_up(std::string_view key) {
  const auto shelf = shelves_.find(shelf_number_of(key));
  return {shelf == shelves_.end() ? nullptr : &shelf->second, stable_hash(key, hash_seed_)};
}

LogTable::Lookup<const Shelf> LogTable::look_up(std::string_view key) const {
  const auto shelf = shelves_.find(shelf_number_of(key));
  return {shelf == shelves_.end() ? nullptr : &shelf->second, stable_hash(key, hash_seed_)};
}

template <class Table>
auto LogTable::look_up_all(Table& table, const Log::Stretch& stretch) {
  std::vector<decltype(table.look_up({}))> lookups(stretch.records.size());
  for (std::size_t i = 0; i < lookups.size(); ++i) {
    const auto& [address, record] = stretch.records[i];
    if (record.kind == RecordKind::note) continue;
    const auto lookup = table.look_up(record.key);
    if (lookup.shelf == nullptr || address < lookup.shelf->born) continue;
    lookups[i] = lookup;
  }
  for (const auto& lookup : lookups) {
    if (lookup.shelf != nullptr) lookup.shelf->index.prefetch(lookup.hash);
  }
  return lookups;
}

std::optional<StoredEntry> LogTable::get(std::string_view key, std::string& buffer) const {
  return find(look_up(key), key, buffer);
}

std::optional<StoredEntry> LogTable::find(Lookup<const Shelf> lookup, std::string_view key, std::string& buffer) const {
  std::optional<StoredEntry> found;
  if (lookup.shelf == nullptr) return found;
  lookup.shelf->index.find(lookup.hash, [&](Place place) {
    const LogRecord record = log_.read(log_.address_of(place), buffer);
    if (record.key != key) return false;
    const auto words = static_cast<std::uint32_t>(record.size() / LogRecord::alignment);
    found = {record.key, record.value, record.timestamp, {place, words}};
    return true;
  });
  return found;
}

void LogTable::prefetch(std::span<const std::string_view> keys) const {
  std::array<Lookup<const Shelf>, prefetch_group> lookups;
  std::size_t count = 0;
  for (const std::string_view key : keys.first(std::min(keys.size(), prefetch_group))) {
    if (const auto lookup = look_up(key); lookup.shelf != nullptr) lookups[count++] = lookup;
  }
  for (const auto& [shelf, hash] : std::span(lookups).first(count)) shelf->index.prefetch(hash);
  std::array<Address, prefetch_group> addresses{};
  std::size_t found = 0;
  for (const auto& [shelf, hash] : std::span(lookups).first(count)) {
    shelf->index.find(hash, [&](Place place) {
      addresses[found++] = log_.address_of(place);
      return true;
    });
  }
  for (const Address address : std::span(addresses).first(found)) log_.prefetch(address);
}

std::vector<Write> LogTable::read_live(Address& from, Log::Stretch& stretch) const {
  std::vector<Write> live;
  from = std::max(from, log_.begin());
  if (from == log_.end()) return live;
  log_.read_stretch(from, stretch);
  from = stretch.end;
  const auto lookups = look_up_all(*this, stretch);
  for (std::size_t i = 0; i < lookups.size(); ++i) {
    const auto& [address, record] = stretch.records[i];
    if (lookups[i].shelf != nullptr &&
        lookups[i].shelf->index.contains(lookups[i].hash, LogRecord::place_of(address))) {
      live.push_back({record.key, record.value, record.timestamp});
    }
  }
  return live;
}

void LogTable::apply(std::span<const Write> writes, std::vector<Write>* new_or_gone) {
  std::array<Lookup<Shelf>, prefetch_group> lookups;
  while (!writes.empty()) {
    const auto group = writes.first(std::min(writes.size(), prefetch_group));
    writes = writes.subspan(group.size());
    for (std::size_t i = 0; i < group.size(); ++i) {
      Lookup<Shelf>& lookup = lookups[i] = look_up(group[i].key);
      if (lookup.shelf == nullptr) {
        lookup.shelf = &shelves_[shelf_number_of(group[i].key)];
        lookup.shelf->born = log_.end();
      }
    }
    for (std::size_t i = 0; i < group.size(); ++i) lookups[i].shelf->index.prefetch(lookups[i].hash);
    for (std::size_t i = 0; i < group.size(); ++i) {
      lookups[i].shelf->index.find(lookups[i].hash, [&](Place place) {
        if (place != group[i].replaces.place) log_.prefetch(log_.address_of(place));
        return true;
      });
    }
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (put(group[i], lookups[i]) && new_or_gone != nullptr) {
        new_or_gone->push_back({group[i].key, group[i].value ? NullableBytes("") : std::nullopt});
      }
    }
  }
}

// Returns whether the key is new or gone.
bool LogTable::put(const Write& write, Lookup<Shelf> lookup) {
  if (std::max(write.key.size(), write.value.value_or("").size()) > LogRecord::largest_part) [[unlikely]] {
    throw Exception({ErrorCode::message_too_large, "a store takes no key or value of 2 GiB or more"});
  }
  Shelf& shelf = *lookup.shelf;
  detail::Origin old = write.replaces;
  // An origin that still holds saves reading the old record, which may be on disk.
  if (old.size == 0 || !shelf.index.contains(lookup.hash, old.place)) {
    const auto found = find({&shelf, lookup.hash}, write.key, buffer_);
    old = found ? found->origin : detail::Origin{};
  }
  const bool existed = old.size != 0;
  if (!existed && !write.value) return false;
  const RecordKind replacing = write.value ? RecordKind::update : RecordKind::erase;
  const LogRecord record{existed ? replacing : RecordKind::insert, old.place, write.timestamp, write.key,
                         write.value.value_or("")};
  const Place place = LogRecord::place_of(log_.append(record));
  if (!existed) {
    shelf.index.insert(lookup.hash, place);
  } else if (write.value) {
    shelf.index.move(lookup.hash, old.place, place);
  } else {
    shelf.index.erase(lookup.hash, old.place);
  }
  shelf.live_bytes -= std::min<std::uint64_t>(shelf.live_bytes, std::uint64_t{old.size} * LogRecord::alignment);
  if (write.value) shelf.live_bytes += record.size();
  return record.kind != RecordKind::update;
}

void LogTable::expire(std::string_view first_live_key) {
  shelves_.erase(shelves_.begin(), shelves_.lower_bound(shelf_number_of(first_live_key)));
  Address first_needed = log_.end();
  for (const auto& [number, shelf] : shelves_) first_needed = std::min(first_needed, shelf.born);
  log_.give_up_before(first_needed);
}

// An erasure is simply dropped, since all that it hid came before it.
void LogTable::clean(std::size_t bytes) {
  const std::uint64_t longest = 2 * live_bytes() + tolerated_dead_bytes;
  const Address limit = log_.begin() + bytes;
  Log::Stretch stretch;
  while (log_.end() - log_.begin() > longest && log_.begin() < limit) {
    log_.read_stretch(log_.begin(), stretch);
    const auto lookups = look_up_all(*this, stretch);
    for (std::size_t i = 0; i < lookups.size(); ++i) {
      const auto [shelf, hash] = lookups[i];
      const Place place = LogRecord::place_of(stretch.records[i].address);
      if (shelf == nullptr || !shelf->index.contains(hash, place)) continue;
      LogRecord moved = stretch.records[i].record;
      moved.kind = RecordKind::update;
      moved.replaces = place;
      shelf->index.move(hash, place, LogRecord::place_of(log_.append(moved)));
    }
    log_.give_up_before(stretch.end);
  }
}

void LogTable::save(std::string_view checkpoint) {
  copy_index();
  TableNote note{hash_seed_, log_.begin(), index_copies_, {}, std::string(checkpoint)};
  for (const auto& [number, shelf] : shelves_)
    note.shelves[number] = {shelf.born, shelf.live_bytes, shelf.index.size()};
  log_.save(encode(note), std::clamp<std::size_t>(live_bytes() / 4, smallest_file, largest_file));
}

// A few shards at a time, so that no save is much larger for it.
void LogTable::copy_index() {
  const std::size_t replay = std::max(tolerated_replay, 16 * index_bytes());
  const Address limit = log_.end() + log_.unsealed_bytes() / 4;
  do {
    const auto oldest = std::ranges::min_element(index_copies_);
    if (log_.end() - std::max(*oldest, log_.begin()) <= replay) return;
    const std::string copy = encode_index_copy(shelves_, static_cast<std::size_t>(oldest - index_copies_.begin()));
    if (copy.size() > LogRecord::largest_part) return;
    *oldest = log_.append({.kind = RecordKind::note, .key = index_copy_key, .value = copy});
  } while (log_.end() < limit);
}

std::optional<std::string> LogTable::checkpoint_of(Log& log) {
  const auto seal = log.inspect();
  const auto note = seal ? decode_table_note(seal->note) : std::nullopt;
  return note ? std::optional(note->checkpoint) : std::nullopt;
}

std::optional<std::string> LogTable::load(std::size_t memory) {
  const auto seal = log_.open();
  if (!seal) return std::nullopt;
  const auto note = decode_table_note(seal->note);
  const auto is_past_end = [&](Address address) { return address >= seal->end; };
  if (!note || is_past_end(note->begin) || std::ranges::any_of(note->index_copies, is_past_end)) {
    log_.files().condemn("its last save makes no sense");
  }
  hash_seed_ = note->hash_seed;
  index_copies_ = note->index_copies;
  log_.begin_at(note->begin);
  for (const auto& [number, shelf] : note->shelves) shelves_[number] = {shelf.born, shelf.live_bytes};

  const Address first = load_index_copies();
  for (Log::Stretch stretch{.end = first}; stretch.end < log_.end();) {
    log_.read_stretch(stretch.end, stretch);
    replay(stretch);
  }
  for (const auto& [number, shelf] : note->shelves) {
    if (shelves_[number].index.size() != shelf.keys || shelf.live_bytes > log_.end() || is_past_end(shelf.born)) {
      log_.files().condemn("it does not have the keys that it had");
    }
  }
  // No further back than what has just been checked.
  log_.warm(log_.end() - std::min<std::size_t>(memory, log_.end() - first));
  return note->checkpoint;
}

// Returns where the records begin that some shard has yet to see.
Address LogTable::load_index_copies() {
  std::string buffer;
  for (std::size_t shard = 0; shard < index_copies_.size(); ++shard) {
    if (index_copies_[shard] <= log_.begin()) continue;
    const LogRecord copy = log_.read(index_copies_[shard], buffer);
    if (copy.kind != RecordKind::note || copy.key != index_copy_key || !load_index_copy(copy.value, shelves_, shard)) {
      log_.files().condemn("a copy of its index makes no sense");
    }
  }
  return std::max(log_.begin(), std::ranges::min(index_copies_));
}

void LogTable::replay(const Log::Stretch& stretch) {
  const auto lookups = look_up_all(*this, stretch);
  for (std::size_t i = 0; i < lookups.size(); ++i) {
    const auto [shelf, hash] = lookups[i];
    const auto& [address, record] = stretch.records[i];
    if (shelf == nullptr || address < index_copies_[HashIndex::shard_of(hash)]) continue;
    const Place place = LogRecord::place_of(address);
    if (record.kind == RecordKind::erase) {
      shelf->index.erase(hash, record.replaces);
    } else if (record.kind == RecordKind::insert || !shelf->index.move(hash, record.replaces, place)) {
      shelf->index.insert(hash, place);
    }
  }
}

void LogTable::clear() {
  log_.clear();
  shelves_.clear();
  index_copies_ = {};
}

std::size_t LogTable::size() const {
  std::size_t keys = 0;
  for (const auto& [number, shelf] : shelves_) keys += shelf.index.size();
  return keys;
}

std::uint64_t LogTable::live_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& [number, shelf] : shelves_) bytes += shelf.live_bytes;
  return bytes;
}

std::size_t LogTable::index_bytes() const {
  std::size_t bytes = 0;
  for (const auto& [number, shelf] : shelves_) bytes += sizeof shelf + shelf.index.bytes();
  return bytes;
}

}  // namespace weir::streams
