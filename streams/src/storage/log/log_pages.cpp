#include "streams/src/storage/log/log_pages.hpp"

#include <algorithm>

namespace weir::streams {

void LogPages::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::span<char> into = room();
    const std::size_t count = bytes.copy(into.data(), into.size());
    bytes.remove_prefix(count);
    advance(count);
  }
}

std::vector<std::string_view> LogPages::pieces_from(Address address) const {
  std::vector<std::string_view> pieces;
  for (; address < end_; address += pieces.back().size()) {
    const std::span<char> rest = from(address);
    pieces.emplace_back(rest.data(), std::min<std::size_t>(rest.size(), end_ - address));
  }
  return pieces;
}

void LogPages::drop_before(Address address) {
  if (address >= end_) {
    pages_.clear();
    begin_ = end_;
  }
  while (begin_ / page_size < std::min(address, end_) / page_size) {
    pages_.pop_front();
    begin_ = (begin_ / page_size + 1) * page_size;
  }
}

}  // namespace weir::streams
