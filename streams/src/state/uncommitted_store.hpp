#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <weir/streams/detail/store/byte_store.hpp>

#include "streams/src/state/committed_store.hpp"
#include "streams/src/storage/overlay.hpp"

namespace weir::streams {

/// Holds back the writes since the last commit. Reads see them on top of the layer below. Destroying it is a rollback.
class UncommittedStore final : public detail::ByteStore {
 public:
  explicit UncommittedStore(CommittedStore& committed) : committed_(committed) {}
  UncommittedStore(const UncommittedStore&) = delete;
  UncommittedStore& operator=(const UncommittedStore&) = delete;

  std::optional<detail::StoredEntry> get(std::string_view key) const override { return open_->get(key); }
  std::optional<detail::StoredEntry> first_in(const detail::KeyRange& range) const override {
    return open_->first_in(range);
  }
  std::optional<detail::StoredEntry> last_in(const detail::KeyRange& range) const override {
    return open_->last_in(range);
  }
  void put(std::string_view key, NullableBytes value, Timestamp timestamp) override {
    replace(key, value, timestamp, {});
  }
  void replace(std::string_view key, NullableBytes value, Timestamp timestamp, detail::Origin origin) override {
    open_->writes.put(key, value, timestamp, origin);
    ++open_->write_count;
  }

  /// Both announce up to `prefetch_group` keys.
  void expect_reads(std::span<const std::string_view> keys) const {
    open_->writes.prefetch(keys);
    committed_.prefetch(keys);
  }
  void expect_writes(std::span<const std::string_view> keys) const { open_->writes.prefetch(keys); }

  /// Sets the writes so far apart from later ones, for a commit that is about to go to Kafka. None may be sealed yet.
  void seal();
  /// Moves the sealed writes into the layer below, together with their offset. See `CommittedStore::commit()`.
  void promote(std::int64_t changelog_offset);

  /// Both at once.
  void commit(std::int64_t changelog_offset);
  void commit(std::vector<std::int64_t> partition_offsets);
  /// For a store without a changelog.
  void commit() { commit(committed_.changelog_offset()); }

  /// Roughly the memory that the writes take, sealed or not.
  std::size_t bytes() const { return open_->writes.bytes() + sealed_->writes.bytes(); }
  /// Counts each write, also one that replaces another.
  std::int64_t write_count() const { return open_->write_count + sealed_->write_count; }

 private:
  struct Layer final : detail::ByteReader {
    explicit Layer(const detail::ByteReader& base) : below(&base) {}
    Layer(const Layer&) = delete;
    Layer& operator=(const Layer&) = delete;

    std::optional<detail::StoredEntry> get(std::string_view key) const override { return overlay.get(key, below); }
    std::optional<detail::StoredEntry> first_in(const detail::KeyRange& range) const override {
      return overlay.first_in(range, below);
    }
    std::optional<detail::StoredEntry> last_in(const detail::KeyRange& range) const override {
      return overlay.last_in(range, below);
    }

    const detail::ByteReader* below;
    WriteBuffer writes;
    std::int64_t write_count = 0;
    mutable Overlay overlay{writes};
  };

  bool is_sealed() const { return open_->below == sealed_; }
  void drop_sealed();

  CommittedStore& committed_;
  std::array<Layer, 2> layers_{Layer(committed_), Layer(committed_)};
  Layer* open_ = &layers_.front();
  /// Between commits it is empty, and reads pass it by.
  Layer* sealed_ = &layers_.back();
};

}  // namespace weir::streams
