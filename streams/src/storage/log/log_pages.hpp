#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "streams/src/storage/log/log_record.hpp"
#include "streams/src/storage/log/page_pool.hpp"

namespace weir::streams {

/// The latest bytes of a log, in memory. Bytes stay in place until they are dropped.
class LogPages {
 public:
  static constexpr std::size_t page_size = PagePool::page_size;

  LogPages(PagePool& pool, Address start) : pool_(&pool), begin_(start), end_(start) {}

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
    if (pages_.empty() || end_ / page_size - begin_ / page_size == pages_.size()) pages_.push_back(pool_->take());
    return from(end_);
  }
  void advance(std::size_t written) { end_ += written; }
  void append(std::string_view bytes);

  /// The bytes from there to the end.
  std::vector<std::string_view> pieces_from(Address address) const;
  void drop_before(Address address);

 private:
  PagePool* pool_;
  std::deque<PagePool::Page> pages_;
  Address begin_;
  Address end_;
};

}  // namespace weir::streams
