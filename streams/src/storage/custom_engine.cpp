#include "streams/src/storage/custom_engine.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "protocol/src/big_endian.hpp"
#include "streams/src/storage/arena.hpp"

// As in RocksDB, a value is the timestamp (8 bytes) and then the store's value.

namespace weir::streams {
namespace {

using detail::KeyRange;
using detail::StoredEntry;

class Reader final : public detail::ByteReader {
 public:
  explicit Reader(const CustomStore& store) : store_(store) {}

  std::optional<StoredEntry> get(std::string_view key) const override {
    auto value = store_.get(key);
    if (!value) return std::nullopt;
    return keep({std::string(key), std::move(*value)});
  }

  std::optional<StoredEntry> first_in(const KeyRange& range) const override {
    auto found = store_.first_from(range.from);
    if (found && found->key < range.from) fail("first_from() returned a key below the one it was given");
    if (!found || !range.contains(found->key)) return std::nullopt;
    return keep(std::move(*found));
  }

  std::optional<StoredEntry> last_in(const KeyRange& range) const override {
    auto found = store_.last_before(range.end);
    if (found && range.end && found->key >= *range.end) fail("last_before() returned a key that is not below its own");
    if (!found || !range.contains(found->key)) return std::nullopt;
    return keep(std::move(*found));
  }

 private:
  [[noreturn]] static void fail(const std::string& cause) {
    throw Exception({ErrorCode::callback_failed, "a custom store's " + cause});
  }

  StoredEntry keep(CustomStore::Entry entry) const {
    if (entry.value.size() < sizeof(Timestamp)) fail("value is not the one that was written");
    last_ = std::move(entry);
    return {last_.key, std::string_view(last_.value).substr(sizeof(Timestamp)),
            protocol::load_big_endian<Timestamp>(last_.value.data())};
  }

  const CustomStore& store_;
  mutable CustomStore::Entry last_;
};

class CustomEngine final : public Engine {
 public:
  explicit CustomEngine(std::unique_ptr<CustomStore> store) : store_(std::move(store)) {}

  std::unique_ptr<detail::ByteReader> open_reader() override { return std::make_unique<Reader>(*store_); }
  bool writes_behind() const override { return false; }
  std::optional<std::string> load_checkpoint() override {
    auto checkpoint = store_->checkpoint();
    // An interrupted clear() may have left keys.
    if (!checkpoint && store_->first_from("")) store_->clear();
    return checkpoint;
  }

  void write(std::span<const WriteBuffer::Entry* const> entries, std::string_view checkpoint) override {
    Arena values;
    std::vector<CustomStore::Write> writes;
    writes.reserve(entries.size());
    for (const auto* entry : entries) {
      CustomStore::Write& write = writes.emplace_back(CustomStore::Write{entry->key()});
      if (entry->deleted) continue;
      const std::size_t size = sizeof(Timestamp) + entry->value_size;
      char* const bytes = values.allocate(size);
      protocol::store_big_endian(bytes, entry->timestamp);
      std::ranges::copy(*entry->value(), bytes + sizeof(Timestamp));
      write.value.emplace(bytes, size);
    }
    store_->write(writes, checkpoint);
  }

  void erase_before(std::string_view key) override { store_->erase_before(key); }
  void clear() override { store_->clear(); }

 private:
  std::unique_ptr<CustomStore> store_;
};

}  // namespace

std::unique_ptr<Engine> open_custom_engine(const Storage& storage, const StoreLocation& location) {
  auto store = storage.supplier() ? storage.supplier()(location) : nullptr;
  if (!store) throw Exception({ErrorCode::callback_failed, "nothing was supplied for custom store " + location.name});
  return std::make_unique<CustomEngine>(std::move(store));
}

}  // namespace weir::streams
