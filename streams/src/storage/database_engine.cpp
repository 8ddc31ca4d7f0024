#include "streams/src/storage/database_engine.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "protocol/src/big_endian.hpp"
#include "streams/src/storage/range_reader.hpp"

// A store's keys begin with its sub-topology (4 bytes), partition (4), name length (4) and name. Then comes one of:
//
//   0                    nothing; the first write puts it
//   0, write number (8)  the checkpoint; each write deletes the one before
//   1, key               the timestamp (8) and the value
//
// So a store that lacks a write other than its latest ones has two checkpoints, or lacks the first key. RocksDB does
// not always notice that: it takes a manifest that was cut short for one that a crash has interrupted.

namespace weir::streams {
namespace {

using detail::ByteReader;
using Entries = std::span<const WriteBuffer::Entry* const>;

constexpr char checkpoint_section = 0;
constexpr char data_section = 1;
constexpr char past_sections = 2;
constexpr std::size_t name_position = 12;
constexpr std::size_t segment_bytes = 8;

/// From here on an SST file is cheaper than the log and the memtable, although it has to be synced.
constexpr std::size_t entries_worth_a_file = 2'048;
constexpr std::size_t bytes_worth_a_file = 1 << 20;

template <class T>
std::string big_endian(T value) {
  std::string bytes(sizeof(T), 0);
  protocol::store_big_endian(bytes.data(), value);
  return bytes;
}

std::string prefix_of(const StoreId& store) {
  return big_endian(store.task.subtopology) + big_endian(store.task.partition) +
         big_endian(static_cast<std::uint32_t>(store.name.size())) + store.name;
}

bool is_worth_a_file(Entries entries, const Database& database) {
  if (entries.size() >= entries_worth_a_file) return true;
  std::size_t bytes = 0;
  for (const auto* entry : entries) bytes += entry->key_size + entry->value_size;
  // A memtable takes a batch whole, so under a small memory limit a large batch would take it far beyond its size.
  return bytes >= std::min(bytes_worth_a_file, database.settings().memtable_bytes() / 4);
}

class DatabaseEngine final : public Engine {
 public:
  DatabaseEngine(std::shared_ptr<Database> database, const StoreId& store)
      : database_(std::move(database)), prefix_(prefix_of(store)) {}

  std::unique_ptr<ByteReader> open_reader() override {
    return open_range_reader(*database_, prefix_ + data_section, prefix_ + past_sections);
  }
  bool writes_behind() const override { return true; }

  std::optional<std::string> load_checkpoint() override {
    const std::string first = prefix_ + checkpoint_section;
    const auto cursor = database_->open_cursor(first, prefix_ + past_sections);
    cursor->seek(first);
    has_keys_ = cursor->is_valid();
    std::vector<std::pair<std::string, std::string>> found;
    for (; cursor->is_valid() && cursor->key().starts_with(first); cursor->next()) {
      found.emplace_back(cursor->key().substr(first.size()), cursor->value());
    }
    if (!has_keys_) return std::nullopt;
    if (found.size() != 2 || !found[0].first.empty() || found[1].first.size() != sizeof(writes_)) return "";
    writes_ = protocol::load_big_endian<std::uint64_t>(found[1].first.data());
    return found[1].second;
  }

  void write(Entries entries, std::string_view checkpoint) override {
    const auto changes = [&](Database::Batch& batch) { fill(batch, entries, checkpoint); };
    is_worth_a_file(entries, *database_) ? database_->ingest(changes) : database_->write(changes);
    has_keys_ = true;
    ++writes_;
  }

  void erase_before(std::string_view key) override {
    const std::string first = prefix_ + data_section;
    database_->erase(first, first + std::string(key));
  }

  void clear() override {
    if (!has_keys_) return;
    database_->erase(prefix_, prefix_ + past_sections);
    database_->sync();
    has_keys_ = false;
  }

  void sync() override { database_->sync(); }
  std::optional<Error> damage() const override { return database_->damage(); }

 private:
  void fill(Database::Batch& batch, Entries entries, std::string_view checkpoint) const {
    std::string key = prefix_ + checkpoint_section;
    has_keys_ ? batch.erase(key + big_endian(writes_)) : batch.put(key, "");
    batch.put(key + big_endian(writes_ + 1), checkpoint);
    key.back() = data_section;
    std::string value;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      prefetch_ahead(entries, i);
      const auto* entry = entries[i];
      key.resize(prefix_.size() + 1);
      key += entry->key();
      if (entry->deleted) {
        batch.erase(key);
      } else {
        value.resize(sizeof(Timestamp));
        protocol::store_big_endian(value.data(), entry->timestamp);
        batch.put(key, value += *entry->value());
      }
    }
  }

  std::shared_ptr<Database> database_;
  std::string prefix_;
  /// Assumed until the checkpoint is loaded.
  bool has_keys_ = true;
  std::uint64_t writes_ = 0;
};

}  // namespace

std::unique_ptr<Engine> open_database_engine(std::shared_ptr<Database> database, const StoreId& store) {
  return std::make_unique<DatabaseEngine>(std::move(database), store);
}

std::string_view timed_key_prefix(std::string_view key) {
  if (key.size() < name_position) return {};
  const std::size_t name_size = protocol::load_big_endian<std::uint32_t>(key.data() + name_position - 4);
  constexpr std::string_view key_end{"\0\0", 2};
  const std::size_t end = key.find(key_end, name_position + name_size + sizeof data_section + segment_bytes);
  return end == std::string_view::npos ? std::string_view() : key.substr(0, end + key_end.size());
}

std::vector<StoreId> list_stores(Database& database) {
  std::vector<StoreId> stores;
  const auto cursor = database.open_cursor({}, std::nullopt);
  for (cursor->seek({}); cursor->is_valid(); cursor->seek(prefix_of(stores.back()) + past_sections)) {
    const std::string_view key = cursor->key();
    const auto number_at = [&](std::size_t at) { return protocol::load_big_endian<std::int32_t>(key.data() + at); };
    const std::size_t name_size = key.size() > name_position ? static_cast<std::uint32_t>(number_at(8)) : 0;
    if (key.size() <= name_position + name_size ||
        (key[name_position + name_size] != checkpoint_section && key[name_position + name_size] != data_section)) {
      throw Exception(database.condemn("a key belongs to no store"));
    }
    stores.push_back({{number_at(0), number_at(4)}, std::string(key.substr(name_position, name_size))});
  }
  return stores;
}

}  // namespace weir::streams
