#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <weir/streams/detail/operators/draft.hpp>

namespace weir::detail {

/// Deletes the rows of a table whose time to live has passed.
class TableExpiry {
 public:
  /// Deletes a row and forwards that.
  using Erase = std::function<void(std::string_view key, Timestamp timestamp)>;

  /// For the `init()` of each node that writes the table. The result lives as long as the node.
  static TableExpiry& attach(streams::ProcessorContext& context, std::string_view name, const Cache& table,
                             Erase erase);
  /// When a row with this timestamp expired, if it has.
  virtual std::optional<Timestamp> expired_at(Timestamp timestamp) const = 0;

  /// `previous` is empty for a new row.
  void on_written(std::string_view key, std::optional<Timestamp> previous, Timestamp timestamp) {
    if (!previous || timestamp < *previous) list(key, timestamp);
  }

 protected:
  ~TableExpiry() = default;

 private:
  virtual void list(std::string_view key, Timestamp timestamp) = 0;
};

void set_time_to_live(Draft& draft, const std::string& node, TableState& table, std::chrono::milliseconds time_to_live);

}  // namespace weir::detail
