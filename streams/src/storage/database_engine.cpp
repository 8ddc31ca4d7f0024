#include "streams/src/storage/rocksdb_engine.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include <rocksdb/db.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/write_batch.h>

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

std::string_view view(const rocksdb::Slice& slice) { return {slice.data(), slice.size()}; }

bool is_worth_a_file(Entries entries, const rocksdb::DB& db) {
  if (entries.size() >= entries_worth_a_file) return true;
  std::size_t bytes = 0;
  for (const auto* entry : entries) bytes += entry->key_size + entry->value_size;
  // A memtable takes a batch whole, so under a small memory limit a large batch would take it far beyond its size.
  return bytes >= std::min(bytes_worth_a_file, db.GetOptions().write_buffer_size / 4);
}

class Reader final : public ByteReader {
 public:
  Reader(Database& database, const std::string& prefix)
      : database_(database), lower_(prefix + data_section), upper_(prefix + past_sections) {}

  std::optional<StoredEntry> get(std::string_view key) const override {
    target_.assign(lower_) += key;
    const auto status = database_.db().Get({}, target_, &value_);
    if (status.IsNotFound()) return std::nullopt;
    database_.check_read(status);
    return entry_of(target_, value_);
  }

  std::optional<StoredEntry> first_in(const KeyRange& range) const override {
    target_.assign(lower_) += range.from;
    range.end ? limit_.assign(lower_) += *range.end : limit_.assign(upper_);
    if (direction_ != Direction::forward || target_ < sought_) {
      cursor().Seek(target_);
      moved(Direction::forward);
    } else if (cursor_->Valid() && current() < target_) {
      const bool follows_on =
          target_.size() == current().size() + 1 && target_.back() == '\0' && target_.starts_with(current());
      follows_on ? cursor_->Next() : cursor_->Seek(target_);
      moved(Direction::forward);
    }
    if (!cursor_->Valid() || current() >= limit_) return std::nullopt;
    return entry_of(current(), view(cursor_->value()));
  }

  std::optional<StoredEntry> last_in(const KeyRange& range) const override {
    range.end ? target_.assign(lower_) += *range.end : target_.assign(upper_);
    limit_.assign(lower_) += range.from;
    const bool continues = direction_ == Direction::backward && target_ <= sought_;
    if (!continues || (cursor_->Valid() && current() >= target_)) {
      if (!continues || current() != target_) range.end ? cursor().SeekForPrev(target_) : cursor().SeekToLast();
      if (cursor_->Valid() && current() == target_) cursor_->Prev();
      moved(Direction::backward);
    }
    if (!cursor_->Valid() || current() < limit_) return std::nullopt;
    return entry_of(current(), view(cursor_->value()));
  }

 private:
  enum class Direction { none, forward, backward };

  rocksdb::Iterator& cursor() const {
    if (!cursor_) {
      rocksdb::ReadOptions options;
      options.iterate_lower_bound = &lower_bound_;
      options.iterate_upper_bound = &upper_bound_;
      cursor_.reset(database_.db().NewIterator(options));
    }
    return *cursor_;
  }

  std::string_view current() const { return view(cursor_->key()); }

  void moved(Direction direction) const {
    direction_ = Direction::none;
    if (!cursor_->Valid()) database_.check_read(cursor_->status());
    direction_ = direction;
    sought_ = target_;
  }

  StoredEntry entry_of(std::string_view key, std::string_view value) const {
    if (value.size() < sizeof(Timestamp)) database_.check_read(rocksdb::Status::Corruption("a value has no timestamp"));
    return {key.substr(lower_.size()), value.substr(sizeof(Timestamp)),
            protocol::load_big_endian<Timestamp>(value.data())};
  }

  Database& database_;
  std::string lower_;
  std::string upper_;
  rocksdb::Slice lower_bound_{lower_};
  rocksdb::Slice upper_bound_{upper_};

  mutable std::unique_ptr<rocksdb::Iterator> cursor_;
  /// The store has no key between `sought_` and the cursor, in this direction.
  mutable Direction direction_ = Direction::none;
  mutable std::string sought_;
  mutable std::string target_;
  mutable std::string limit_;
  mutable std::string value_;
};

class RocksDbEngine final : public Engine {
 public:
  RocksDbEngine(std::shared_ptr<Database> database, const StoreId& store)
      : database_(std::move(database)), prefix_(prefix_of(store)) {}

  std::unique_ptr<ByteReader> open_reader() override { return std::make_unique<Reader>(*database_, prefix_); }
  bool writes_behind() const override { return true; }

  std::optional<std::string> load_checkpoint() override {
    const std::string first = prefix_ + checkpoint_section;
    const std::string end = prefix_ + past_sections;
    const rocksdb::Slice bound(end);
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = &bound;
    const std::unique_ptr<rocksdb::Iterator> cursor(database_->db().NewIterator(options));
    cursor->Seek(first);
    has_keys_ = cursor->Valid();
    std::vector<std::pair<std::string, std::string>> found;
    for (; cursor->Valid() && cursor->key().starts_with(first); cursor->Next()) {
      found.emplace_back(view(cursor->key()).substr(first.size()), view(cursor->value()));
    }
    database_->check_read(cursor->status());
    if (!has_keys_) return std::nullopt;
    if (found.size() != 2 || !found[0].first.empty() || found[1].first.size() != sizeof(writes_)) return "";
    writes_ = protocol::load_big_endian<std::uint64_t>(found[1].first.data());
    return found[1].second;
  }

  void write(Entries entries, std::string_view checkpoint) override {
    if (is_worth_a_file(entries, database_->db())) {
      database_->ingest([&](rocksdb::SstFileWriter& file) { return fill(file, entries, checkpoint); });
    } else {
      rocksdb::WriteBatch batch;
      fill(batch, entries, checkpoint).PermitUncheckedError();  // Only sizes beyond a write buffer's can fail.
      database_->write(batch);
    }
    has_keys_ = true;
    ++writes_;
  }

  void erase_before(std::string_view key) override {
    const std::string first = prefix_ + data_section;
    database_->erase(first, first + std::string(key));
  }

  void clear() override {
    if (has_keys_) database_->erase(prefix_, prefix_ + past_sections);
    has_keys_ = false;
  }

  std::optional<Error> damage() const override { return database_->damage(); }

 private:
  /// In key order, as a file needs it.
  rocksdb::Status fill(auto& sink, Entries entries, std::string_view checkpoint) const {
    std::string key = prefix_ + checkpoint_section;
    rocksdb::Status status = has_keys_ ? sink.Delete(key + big_endian(writes_)) : sink.Put(key, "");
    if (status.ok()) status = sink.Put(key + big_endian(writes_ + 1), {checkpoint.data(), checkpoint.size()});
    key.back() = data_section;
    std::string value;
    for (std::size_t i = 0; i < entries.size() && status.ok(); ++i) {
      prefetch_ahead(entries, i);
      const auto* entry = entries[i];
      key.resize(prefix_.size() + 1);
      key += entry->key();
      if (entry->deleted) {
        status = sink.Delete(key);
      } else {
        value.resize(sizeof(Timestamp));
        protocol::store_big_endian(value.data(), entry->timestamp);
        status = sink.Put(key, value += *entry->value());
      }
    }
    return status;
  }

  std::shared_ptr<Database> database_;
  std::string prefix_;
  /// Assumed until the checkpoint is loaded.
  bool has_keys_ = true;
  std::uint64_t writes_ = 0;
};

}  // namespace

std::unique_ptr<Engine> open_rocksdb_engine(std::shared_ptr<Database> database, const StoreId& store) {
  return std::make_unique<RocksDbEngine>(std::move(database), store);
}

std::vector<StoreId> list_stores(Database& database) {
  std::vector<StoreId> stores;
  const std::unique_ptr<rocksdb::Iterator> cursor(database.db().NewIterator({}));
  for (cursor->SeekToFirst(); cursor->Valid(); cursor->Seek(prefix_of(stores.back()) + past_sections)) {
    const std::string_view key = view(cursor->key());
    const auto number_at = [&](std::size_t at) { return protocol::load_big_endian<std::int32_t>(key.data() + at); };
    const std::size_t name_size = key.size() > name_position ? static_cast<std::uint32_t>(number_at(8)) : 0;
    if (key.size() <= name_position + name_size ||
        (key[name_position + name_size] != checkpoint_section && key[name_position + name_size] != data_section)) {
      database.check_read(rocksdb::Status::Corruption("a key belongs to no store"));
    }
    stores.push_back({{number_at(0), number_at(4)}, std::string(key.substr(name_position, name_size))});
  }
  database.check_read(cursor->status());
  return stores;
}

}  // namespace weir::streams
