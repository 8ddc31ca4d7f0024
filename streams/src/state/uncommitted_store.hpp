#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <absl/container/btree_map.h>

#include <weir/streams/detail/byte_store.hpp>

namespace weir::streams {

/// Holds back the writes since the last commit. Reads see them on top of the layer below. Destroying it is a rollback.
class UncommittedStore final : public detail::ByteStore {
 public:
  explicit UncommittedStore(detail::ByteStore& committed) : committed_(committed) {}

  std::optional<detail::StoredEntry> get(std::string_view key) const override;
  std::optional<detail::StoredEntry> first_in(const detail::KeyRange& range) const override;
  std::optional<detail::StoredEntry> last_in(const detail::KeyRange& range) const override;
  void put(std::string_view key, NullableBytes value, Timestamp timestamp) override;

  /// Moves the writes into the layer below.
  void commit();

  /// Roughly the memory that the writes take.
  std::size_t bytes() const { return bytes_; }

 private:
  struct Write {
    std::string value;
    Timestamp timestamp = no_timestamp;
    bool deleted = false;
  };

  detail::ByteStore& committed_;
  absl::btree_map<std::string, Write> writes_;
  std::size_t bytes_ = 0;
};

}  // namespace weir::streams
