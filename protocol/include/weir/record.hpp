#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// Milliseconds since the Unix epoch, as Kafka stores them.
using Timestamp = std::int64_t;
inline constexpr Timestamp no_timestamp = -1;

/// Who set a record's timestamp: its producer, or the broker as it stored the record.
enum class TimestampType : std::uint8_t { none, create_time, log_append_time };

/// Borrowed bytes that may be null. Null differs from empty: only a null value is a tombstone.
using NullableBytes = std::optional<std::string_view>;

/// A header that borrows its bytes.
struct HeaderView {
  std::string_view key{};
  NullableBytes value{};

  friend bool operator==(const HeaderView&, const HeaderView&) = default;
};

/// A header that owns its bytes.
struct Header {
  std::string key{};
  std::optional<std::string> value{};

  friend bool operator==(const Header&, const Header&) = default;
};

namespace detail {
struct HeadersAccess;
}  // namespace detail

/// A fetched record's headers, in order, decoded as they are visited. Keys may repeat. The view, its iterators and
/// the headers are valid as long as the `Records` that it came from.
class HeadersView {
 public:
  class Iterator {
   public:
    using iterator_concept = std::forward_iterator_tag;
    using iterator_category = std::input_iterator_tag;
    using value_type = HeaderView;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;

    HeaderView operator*() const { return current_; }
    Iterator& operator++();
    Iterator operator++(int);
    friend bool operator==(const Iterator& a, const Iterator& b) { return a.remaining_ == b.remaining_; }

   private:
    friend HeadersView;

    const char* next_ = nullptr;
    const char* end_ = nullptr;
    std::uint32_t remaining_ = 0;
    HeaderView current_;
  };

  HeadersView() = default;

  std::size_t size() const { return count_; }
  bool empty() const { return count_ == 0; }
  Iterator begin() const;
  Iterator end() const { return {}; }

  /// The last header with this key, if there is one.
  std::optional<HeaderView> last(std::string_view key) const;

 private:
  friend detail::HeadersAccess;

  const char* bytes_ = nullptr;
  std::uint32_t size_in_bytes_ = 0;
  std::uint32_t count_ = 0;
};

/// A record to send. `send()` copies the bytes, so the views need to last only for that call.
struct ProducerRecord {
  std::string_view topic{};
  /// Empty leaves it to the partitioner, which by default chooses as Java does.
  std::optional<std::int32_t> partition{};
  NullableBytes key{};
  NullableBytes value{};
  std::span<const HeaderView> headers{};
  /// Empty means now.
  std::optional<Timestamp> timestamp{};
};

/// A record that owns its bytes.
struct Record {
  std::string topic{};
  std::int32_t partition = 0;
  std::int32_t leader_epoch = -1;
  std::int64_t offset = -1;
  Timestamp timestamp = no_timestamp;
  std::optional<std::string> key{};
  std::optional<std::string> value{};
  std::vector<Header> headers{};
  TimestampType timestamp_type = TimestampType::none;

  friend bool operator==(const Record&, const Record&) = default;
};

/// A fetched record. Its views stay valid as long as the `Records` that it came from.
struct RecordView {
  std::string_view topic{};
  std::int32_t partition = 0;
  /// The epoch of the leader that stored the record, or -1.
  std::int32_t leader_epoch = -1;
  std::int64_t offset = -1;
  Timestamp timestamp = no_timestamp;
  NullableBytes key{};
  NullableBytes value{};
  HeadersView headers{};
  TimestampType timestamp_type = TimestampType::none;

  /// A copy that may outlive the `Records`.
  Record to_owned() const;
};

}  // namespace weir
