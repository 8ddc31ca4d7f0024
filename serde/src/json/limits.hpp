#pragma once

#include <cstddef>
#include <string_view>

namespace weir::detail {

/// The limits of one document. The writer keeps to them too, so that what is stored can be read again. Passing one
/// throws a `JsonFailure`.
class JsonLimits {
 public:
  /// What a map takes for an entry, besides the element.
  static constexpr std::size_t entry_memory = 96;

  explicit JsonLimits(std::size_t longest_text) : longest_text_(longest_text) {}

  void check_size(std::size_t text_size) const {
    if (text_size > longest_text_) refuse_size();
  }

  /// Enters an array or an object.
  void descend() {
    if (++depth_ > deepest) refuse_depth();
  }
  void ascend() { --depth_; }

  /// A few bytes of text can stand for a large element, so the size of the text does not bound the value's.
  void take_memory(std::size_t bytes) {
    memory_ += bytes;
    if (memory_ > memory_per_byte * longest_text_) refuse_memory();
  }
  void return_memory(std::size_t bytes) { memory_ -= bytes; }

  /// Accounts for the tree that nlohmann-json builds from `text`, which is valid JSON.
  void take_tree(std::string_view text);

 private:
  /// Reading, writing and destroying a value all recurse.
  static constexpr int deepest = 128;
  static constexpr std::size_t memory_per_byte = 4;

  [[noreturn]] void refuse_size() const;
  [[noreturn]] static void refuse_depth();
  [[noreturn]] void refuse_memory() const;

  std::size_t longest_text_;
  std::size_t memory_ = 0;
  int depth_ = 0;
};

}  // namespace weir::detail
