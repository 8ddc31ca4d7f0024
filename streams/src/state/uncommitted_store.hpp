#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <weir/streams/detail/store/byte_store.hpp>

#include "streams/src/state/committed_store.hpp"

namespace weir::streams {

/// Holds back the writes since the last commit. Reads see them on top of the layer below. Destroying it is a rollback.
class UncommittedStore final : public detail::ByteStore {
 public:
  explicit UncommittedStore(CommittedStore& committed) : committed_(committed) {}
  UncommittedStore(const UncommittedStore&) = delete;
  UncommittedStore& operator=(const UncommittedStore&) = delete;

  std::optional<detail::StoredEntry> get(std::string_view key) const override { return overlay_.get(key, &committed_); }
  std::optional<detail::StoredEntry> first_in(const detail::KeyRange& range) const override {
    return overlay_.first_in(range, &committed_);
  }
  std::optional<detail::StoredEntry> last_in(const detail::KeyRange& range) const override {
    return overlay_.last_in(range, &committed_);
  }
  void put(std::string_view key, NullableBytes value, Timestamp timestamp) override {
    writes_.put(key, value, timestamp);
    ++write_count_;
  }

  /// Moves the writes into the layer below, together with their offset. See `CommittedStore::commit()`.
  void commit(std::int64_t changelog_offset);
  void commit(std::vector<std::int64_t> partition_offsets);
  /// For a store without a changelog.
  void commit() { commit(committed_.changelog_offset()); }

  /// Roughly the memory that the writes take.
  std::size_t bytes() const { return writes_.bytes(); }
  /// Counts each write, also one that replaces another.
  std::int64_t write_count() const { return write_count_; }

 private:
  void clear();

  CommittedStore& committed_;
  WriteBuffer writes_;
  std::int64_t write_count_ = 0;
  mutable Overlay overlay_{writes_};
};

}  // namespace weir::streams
