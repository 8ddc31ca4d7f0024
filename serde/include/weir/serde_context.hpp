#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <weir/record.hpp>

namespace weir {

enum class RecordPart : std::uint8_t { key, value };

/// The headers of one record, as its serdes read and add to them.
class SerdeHeaders {
 public:
  SerdeHeaders() = default;
  /// Those of a record that is being read. They must stay valid while this is in use.
  explicit SerdeHeaders(const HeadersView& fetched) : fetched_(fetched) {}
  explicit SerdeHeaders(std::span<const HeaderView> given) : given_(given) {}

  /// These start on another record, and keep the memory.
  void reset(const HeadersView& fetched);
  void reset(std::span<const HeaderView> given = {});

  /// The last header with this key, if there is one.
  std::optional<HeaderView> last(std::string_view key) const;
  /// Replaces all headers with this key by one.
  void set(std::string_view key, std::string_view value);
  void remove(std::string_view key);

  /// The headers as they are now. Valid until the next change.
  std::span<const HeaderView> all();

 private:
  Header& change_of(std::string_view key);

  HeadersView fetched_;
  std::span<const HeaderView> given_;
  /// Only the first `change_count_` count. A null value stands for a removal.
  std::vector<Header> changes_;
  std::size_t change_count_ = 0;
  std::vector<HeaderView> merged_;
};

/// Where the bytes of a key or value come from or go to. Valid during one call of a serde.
struct SerdeContext {
  /// For a store, its changelog.
  std::string_view topic{};
  RecordPart part = RecordPart::value;
  /// Null where no headers travel with the bytes, as with the keys of a store. The bytes must then stand alone.
  SerdeHeaders* headers = nullptr;
  /// A serde that waits for a service gives up when this is requested.
  std::stop_token stop{};
  /// And after this long, if somebody is waiting for the answer. Otherwise its own limits apply.
  std::optional<std::chrono::milliseconds> timeout{};
  /// Whether the bytes serve only to find a key that others have written to `topic`. They should then be those that
  /// its producers give the key.
  bool is_lookup = false;
};

}  // namespace weir
