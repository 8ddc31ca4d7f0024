#include "streams/src/query/page_builder.hpp"

#include <algorithm>
#include <charconv>
#include <tuple>
#include <utility>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

namespace weir::streams {

Result<PageBuilder> PageBuilder::create(const PageOptions& options) {
  if (options.limit == 0) return Error(ErrorCode::invalid_argument, "the limit of a page must be at least 1");
  PageBuilder builder(options);
  if (options.after.empty()) return builder;
  builder.after_ = position_of(options.after);
  if (builder.after_) return builder;
  return Error(ErrorCode::invalid_argument, "`after` is not the `next` of any page");
}

void PageBuilder::add(std::int32_t partition, detail::Cursor cursor, const detail::ByteReader& store) {
  if (after_) cursor.skip_to(after_->key);
  std::vector<Found> own;
  // How many of those found earlier come before the cursor.
  std::size_t passed = 0;
  while (passed + own.size() <= limit_) {
    const auto entry = cursor.next(store);
    if (!entry) break;
    Position position{std::string(entry->key), partition};
    if (after_ && !precedes(*after_, position)) continue;
    while (passed < found_.size() && precedes(found_[passed].position, position)) ++passed;
    own.push_back({std::move(position), std::string(entry->value), entry->timestamp});
  }
  std::vector<Found> merged;
  merged.reserve(found_.size() + own.size());
  std::merge(std::move_iterator(found_.begin()), std::move_iterator(found_.end()), std::move_iterator(own.begin()),
             std::move_iterator(own.end()), std::back_inserter(merged),
             [&](const Found& one, const Found& other) { return precedes(one.position, other.position); });
  if (merged.size() > limit_) merged.resize(limit_ + 1);
  found_ = std::move(merged);
}

Page<std::string, std::string> PageBuilder::finish() && {
  Page<std::string, std::string> page;
  if (found_.size() > limit_) {
    found_.pop_back();
    page.next = token_of(found_.back().position);
  }
  page.entries.reserve(found_.size());
  for (Found& each : found_) {
    page.entries.push_back({std::move(each.position.key), std::move(each.value), each.timestamp});
  }
  return page;
}

std::string PageBuilder::token_of(const Position& position) {
  return fmt::format("{}.{}", position.partition, absl::WebSafeBase64Escape(position.key));
}

std::optional<PageBuilder::Position> PageBuilder::position_of(const std::string& token) {
  const std::size_t dot = token.find('.');
  if (dot == std::string::npos) return std::nullopt;
  Position position;
  const auto [end, failure] = std::from_chars(token.data(), token.data() + dot, position.partition);
  if (failure != std::errc() || end != token.data() + dot) return std::nullopt;
  if (!absl::WebSafeBase64Unescape(token.substr(dot + 1), &position.key)) return std::nullopt;
  return position;
}

bool PageBuilder::precedes(const Position& one, const Position& other) const {
  const auto comparison = std::tie(one.key, one.partition) <=> std::tie(other.key, other.partition);
  return order_ == Order::ascending ? std::is_lt(comparison) : std::is_gt(comparison);
}

}  // namespace weir::streams
