#include <algorithm>
#include <span>

#include <weir/serde_context.hpp>

namespace weir {

void SerdeHeaders::reset(const HeadersView& fetched) {
  reset();
  fetched_ = fetched;
}

void SerdeHeaders::reset(std::span<const HeaderView> given) {
  fetched_ = {};
  given_ = given;
  change_count_ = 0;
}

std::optional<HeaderView> SerdeHeaders::last(std::string_view key) const {
  for (const Header& change : std::span(changes_).first(change_count_)) {
    if (change.key == key) return change.value ? std::optional(HeaderView{change.key, *change.value}) : std::nullopt;
  }
  const auto found = std::ranges::find(given_.rbegin(), given_.rend(), key, &HeaderView::key);
  if (found != given_.rend()) return *found;
  return fetched_.empty() ? std::nullopt : fetched_.last(key);
}

void SerdeHeaders::set(std::string_view key, std::string_view value) { change_of(key).value = value; }

void SerdeHeaders::remove(std::string_view key) {
  if (last(key)) change_of(key).value.reset();
}

std::span<const HeaderView> SerdeHeaders::all() {
  if (change_count_ == 0 && fetched_.empty()) return given_;
  const auto changes = std::span(changes_).first(change_count_);
  const auto keep_unless_changed = [&](const HeaderView& header) {
    if (std::ranges::find(changes, header.key, &Header::key) == changes.end()) merged_.push_back(header);
  };
  merged_.clear();
  for (const HeaderView header : fetched_) keep_unless_changed(header);
  for (const HeaderView& header : given_) keep_unless_changed(header);
  for (const Header& change : changes) {
    if (change.value) merged_.push_back({change.key, *change.value});
  }
  return merged_;
}

Header& SerdeHeaders::change_of(std::string_view key) {
  for (Header& change : std::span(changes_).first(change_count_)) {
    if (change.key == key) return change;
  }
  if (change_count_ == changes_.size()) changes_.emplace_back();
  Header& change = changes_[change_count_++];
  change.key = key;
  return change;
}

}  // namespace weir
