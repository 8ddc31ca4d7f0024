#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <tuple>
#include <utility>

#include <weir/error.hpp>

namespace weir::detail {

/// Remembers the process that made it. Thread-safe.
class Birthplace {
 public:
  Birthplace();

  /// Whether this is a copy in a child of `fork()`. It makes no system call.
  bool is_inherited() const { return generation_ != current_generation.load(std::memory_order_relaxed); }

  /// The `closed` error of a client that was moved from or inherited. `client` reads like "the producer".
  static Error absence_of(std::string_view client);

 private:
  /// One higher in a child than in its parent.
  static std::atomic<std::uint32_t> current_generation;

  std::uint32_t generation_;
};

/// Owns a client's parts as a `unique_ptr` does, but looks empty in a child of `fork()` and leaks them there. The child
/// has none of their threads, may find their locks held, and shares their sockets and files with the parent.
template <class T>
class ProcessLocal {
 public:
  explicit ProcessLocal(std::unique_ptr<T> owned) : owned_(std::move(owned)) {}
  ProcessLocal(ProcessLocal&&) noexcept = default;
  ProcessLocal& operator=(ProcessLocal&& other) noexcept {
    if (this == &other) return *this;
    leak_if_inherited();
    owned_ = std::move(other.owned_);
    birthplace_ = other.birthplace_;
    return *this;
  }
  ~ProcessLocal() { leak_if_inherited(); }

  bool is_inherited() const { return owned_ && birthplace_.is_inherited(); }
  T* get() const { return birthplace_.is_inherited() ? nullptr : owned_.get(); }
  explicit operator bool() const { return get() != nullptr; }
  /// Requires that it is not empty.
  T* operator->() const { return owned_.get(); }

 private:
  void leak_if_inherited() {
    if (is_inherited()) std::ignore = owned_.release();
  }

  std::unique_ptr<T> owned_;
  Birthplace birthplace_;
};

}  // namespace weir::detail
