#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "streams/src/storage/log/log_record.hpp"

namespace weir::streams {

/// The latest bytes of a log, in memory. Bytes stay in place until they are dropped.
class LogPages {
 public:
  static constexpr std::size_t page_size = 16 << 10;

  explicit LogPages(Address start = 0) : begin_(start), end_(start) {}

  Address begin() const { return begin_; }
  Address end() const { return end_; }
  std::size_t bytes() const { return pages_.size() * page_size; }

  /// What follows an address on its page. That may go beyond the end.
  std::span<char> from(Address address) const {
    const std::size_t offset = address % page_size;
    return {pages_[address / page_size - begin_ / page_size].get() + offset, page_size - offset};
  }
  /// Where to write next. It is never empty.
  std::span<char> room() {
    if (pages_.empty() || end_ / page_size - begin_ / page_size == pages_.size()) add_page();
    return from(end_);
  }
  void advance(std::size_t written) { end_ += written; }
  void append(std::string_view bytes);

  /// The bytes from there to the end.
  std::vector<std::string_view> pieces_from(Address address) const;
  void drop_before(Address address);

 private:
  void add_page();

  std::deque<std::unique_ptr<char[]>> pages_;
  Address begin_;
  Address end_;
};

}  // namespace weir::streams
