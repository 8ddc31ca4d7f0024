#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <weir/streams/detail/store/byte_store.hpp>

namespace weir::streams {

/// Ranges of keys in which a scan has found only deletes. Without them, a store that is used as a queue would step over
/// all that it has deleted to find each next head.
class Gaps {
 public:
  /// Fewer deletes in memory than these are cheaper to step over again than to remember.
  static constexpr int deletes_worth_noting = 4;

  void add(const detail::KeyRange& range);
  /// For a key that has come to exist.
  void remove(std::string_view key);
  void clear() { gaps_.clear(); }
  std::size_t size() const { return gaps_.size(); }

  // These four narrow a range, whose bounds are then valid until the gaps change.

  /// Leave out the gap in which the range begins, or ends. They return whether any of it is left.
  bool skip_first(detail::KeyRange& range) const;
  bool skip_last(detail::KeyRange& range) const;
  /// Leave out all from its first gap on, or up to the end of its last. They are for what those two have left.
  void stop_at_first(detail::KeyRange& range) const;
  void stop_at_last(detail::KeyRange& range) const;

 private:
  /// Not included, and empty for none.
  using End = std::optional<std::string>;
  using Ranges = std::map<std::string, End, std::less<>>;

  /// The last gap that begins before `end`, or null.
  const Ranges::value_type* last_before(std::optional<std::string_view> end) const;

  /// No two of them touch.
  Ranges gaps_;
};

}  // namespace weir::streams
