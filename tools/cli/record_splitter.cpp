#include "tools/cli/record_splitter.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <weir/text.hpp>

namespace weir::cli {

void RecordSplitter::append(std::string_view bytes) {
  buffer_.erase(0, start_).append(bytes);
  searched_ -= std::exchange(start_, 0);
}

Result<std::optional<std::string_view>> RecordSplitter::take() {
  constexpr std::string_view byte_order_mark = "\uFEFF";
  while (auto record = cut()) {
    if (delimiter_.empty()) {
      if (!is_utf8(*record) || record->find('\0') != std::string_view::npos) {
        return Error(ErrorCode::invalid_argument,
                     fmt::format(R"(line {} is not UTF-8 text; save it as UTF-8, or give -D '\n' to send bytes as )"
                                 "they are",
                                 line_));
      }
      // On any line, as files may have been joined.
      if (record->starts_with(byte_order_mark)) record->remove_prefix(byte_order_mark.size());
    }
    if (!record->empty()) return record;
  }
  return std::optional<std::string_view>();
}

std::optional<std::string_view> RecordSplitter::cut() {
  const std::string_view all = buffer_;
  const std::size_t width = std::max<std::size_t>(delimiter_.size(), 1);
  const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
  const std::size_t end = delimiter_.empty() ? std::find_if(all.begin() + searched_, all.end(), ends_line) - all.begin()
                                             : std::min(all.find(delimiter_, searched_), all.size());
  if (end == all.size() && (!has_ended_ || pending() == 0)) {
    searched_ = all.size() - std::min(pending(), width - 1);
    return std::nullopt;
  }
  const std::string_view record = all.substr(start_, end - start_);
  const std::string_view ending = all.substr(end, width);
  if (!(follows_carriage_return_ && record.empty() && ending == "\n")) ++line_;
  follows_carriage_return_ = ending == "\r";
  start_ = searched_ = end + ending.size();
  return record;
}

}  // namespace weir::cli
