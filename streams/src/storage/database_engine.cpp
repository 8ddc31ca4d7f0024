#include "streams/src/storage/database_engine.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "protocol/src/big_endian.hpp"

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
using detail::KeyRange;
using detail::StoredEntry;
using Entries = std::span<const WriteBuffer::Entry* const>;

constexpr char checkpoint_section = 0;
constexpr char data_section = 1;
constexpr char past_sections = 2;
constexpr std::size_t name_position = 12;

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

class RangeReader final : public ByteReader {
 public:
  RangeReader(Database& database, const std::string& prefix)
      : database_(database), lower_(prefix + data_section), upper_(prefix + past_sections) {}

  std::optional<StoredEntry> get(std::string_view key) const override {
    target_.assign(lower_) += key;
    if (!database_.get(target_, value_)) return std::nullopt;
    return entry_of(target_, value_);
  }

  std::optional<StoredEntry> first_in(const KeyRange& range) const override {
    target_.assign(lower_) += range.from;
    range.end ? limit_.assign(lower_) += *range.end : limit_.assign(upper_);
    if (direction_ != Direction::forward || target_ < sought_) {
      cursor().seek(target_);
      moved(Direction::forward);
    } else if (cursor_->is_valid() && current() < target_) {
      const bool follows_on =
          target_.size() == current().size() + 1 && target_.back() == '\0' && target_.starts_with(current());
      follows_on ? cursor().next() : cursor().seek(target_);
      moved(Direction::forward);
    }
    if (!cursor_->is_valid() || current() >= limit_) return std::nullopt;
    return entry_of(current(), cursor_->value());
  }

  std::optional<StoredEntry> last_in(const KeyRange& range) const override {
    range.end ? target_.assign(lower_) += *range.end : target_.assign(upper_);
    limit_.assign(lower_) += range.from;
    const bool continues = direction_ == Direction::backward && target_ <= sought_;
    if (!continues || (cursor_->is_valid() && current() >= target_)) {
      if (!continues || current() != target_) range.end ? cursor().seek_back(target_) : cursor().seek_last();
      if (cursor_->is_valid() && current() == target_) cursor().previous();
      moved(Direction::backward);
    }
    if (!cursor_->is_valid() || current() < limit_) return std::nullopt;
    return entry_of(current(), cursor_->value());
  }

 private:
  enum class Direction { none, forward, backward };

  /// For a move. If that throws, the next read seeks anew.
  Database::Cursor& cursor() const {
    if (!cursor_) cursor_ = database_.open_cursor(lower_, upper_);
    direction_ = Direction::none;
    return *cursor_;
  }

  std::string_view current() const { return cursor_->key(); }

  void moved(Direction direction) const {
    direction_ = direction;
    sought_ = target_;
  }

  StoredEntry entry_of(std::string_view key, std::string_view value) const {
    if (value.size() < sizeof(Timestamp)) throw Exception(database_.condemn("a value has no timestamp"));
    return {key.substr(lower_.size()), value.substr(sizeof(Timestamp)),
            protocol::load_big_endian<Timestamp>(value.data())};
  }

  Database& database_;
  std::string lower_;
  std::string upper_;

  mutable std::unique_ptr<Database::Cursor> cursor_;
  /// The store has no key between `sought_` and the cursor, in this direction.
  mutable Direction direction_ = Direction::none;
  mutable std::string sought_;
  mutable std::string target_;
  mutable std::string limit_;
  mutable std::string value_;
};

class DatabaseEngine final : public Engine {
 public:
  DatabaseEngine(std::shared_ptr<Database> database, const StoreId& store)
      : database_(std::move(database)), prefix_(prefix_of(store)) {}

  std::unique_ptr<ByteReader> open_reader() override { return std::make_unique<RangeReader>(*database_, prefix_); }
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
