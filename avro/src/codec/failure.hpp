#pragma once

#include <cstddef>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/avro/codec.hpp>

namespace weir::avro::detail {

/// Ends reading or writing. It gathers its path while the stack unwinds, so that success pays nothing for one. No part
/// of it comes from the record, whose content may be secret; that includes the keys of maps.
struct Failure : std::exception {
  explicit Failure(std::string what_is_wrong, const char* where = nullptr)
      : problem(std::move(what_is_wrong)), at(where) {}

  /// Does nothing for an empty name.
  void in_field(std::string_view name);
  void in_element(std::size_t index);
  void in_entry() { in_field("*"); }

  /// Such as "the Avro value $.lines[2].note is not UTF-8 (at byte 17)". `start` is byte 0.
  std::string explain(std::string_view subject = "the Avro value", const char* start = nullptr) const;

  /// It follows the path.
  std::string problem;
  const char* at;
  std::string path;
  /// Set if no other branch of a union is worth a try.
  bool is_final = false;
};

[[noreturn, gnu::cold]] void fail(std::string_view problem, const char* at = nullptr);
[[noreturn, gnu::cold]] void fail_finally(std::string problem);
[[noreturn, gnu::cold]] void fail_depth();
[[noreturn, gnu::cold]] void fail_size(std::size_t limit);

/// What is left of the limits of one value. Time is charged as memory, so this bounds both.
class Budget {
 public:
  /// What a map takes for an entry, besides the element.
  static constexpr std::size_t entry_memory = 96;

  explicit Budget(const Limits& limits) : limit_(limits.memory), left_(limits.memory) {}

  /// Enters a record, an array or a map.
  void descend() {
    if (++depth_ > max_depth) fail_depth();
  }
  void ascend() { --depth_; }

  void take(std::size_t count, std::size_t each) {
    std::size_t total = 0;
    if (__builtin_mul_overflow(count, each, &total) || total > left_) refuse();
    left_ -= total;
  }
  /// Fields may take no bytes, and a few records can multiply them without end.
  void take_fields(std::size_t count) { take(count, 2); }
  /// Elements that take no bytes cost a sender nothing, so they count as large.
  void take_elements(std::size_t count, std::size_t size, bool are_empty) {
    take(count, size + (are_empty ? 1024 : 0));
  }

 private:
  [[noreturn, gnu::cold]] void refuse() const;

  std::size_t limit_;
  std::size_t left_;
  int depth_ = 0;
};

}  // namespace weir::avro::detail
