#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <utility>

#include "tools/benchmarks/measurement.hpp"

namespace weir::bench {

/// Makes the same records in every run: random keys, and values that read and compress like JSON events.
class Payloads {
 public:
  explicit Payloads(std::size_t value_size) : value_size_(value_size) {}

  /// Each view is valid until the next call of the same function.
  std::string_view next_key();
  std::string_view next_value();

 private:
  void append_event();

  std::size_t value_size_;
  std::uint64_t events_ = 0;
  std::mt19937_64 random_;
  std::string key_;
  std::string value_;
};

/// The records of a job's `payloads` file, in a circle.
class PayloadFile {
 public:
  explicit PayloadFile(const Job& job);

  std::pair<std::string_view, std::string_view> next() {
    if (position_ == bytes_.size()) position_ = 0;
    const char* record = bytes_.data() + std::exchange(position_, position_ + key_size + value_size_);
    return {{record, key_size}, {record + key_size, value_size_}};
  }

 private:
  std::string bytes_;
  std::size_t value_size_;
  std::size_t position_ = 0;
};

}  // namespace weir::bench
