#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weir/result.hpp>
#include <weir/streams/answer.hpp>

namespace weir::streams {

/// Merges the scans of a store's partitions into one page, by storage key and then partition.
class PageBuilder {
 public:
  /// Fails on options that make no sense.
  static Result<PageBuilder> create(const PageOptions& options);

  /// Copies what belongs on the page so far, and reads no further.
  void add(std::int32_t partition, detail::Cursor cursor, const detail::ByteReader& store);
  Page<std::string, std::string> finish() &&;

 private:
  struct Position {
    std::string key{};
    std::int32_t partition = 0;
  };

  struct Found {
    Position position{};
    std::string value{};
    Timestamp timestamp = no_timestamp;
  };

  explicit PageBuilder(const PageOptions& options) : limit_(options.limit), order_(options.order) {}

  static std::string token_of(const Position& position);
  static std::optional<Position> position_of(const std::string& token);
  bool precedes(const Position& one, const Position& other) const;

  std::size_t limit_;
  Order order_;
  std::optional<Position> after_;
  /// In order. One more than the limit tells that there is a next page.
  std::vector<Found> found_;
};

}  // namespace weir::streams
