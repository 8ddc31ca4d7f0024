#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "tools/benchmarks/measurement.hpp"
#include "tools/benchmarks/order.hpp"
#include "tools/benchmarks/purchase.hpp"

// The input of the streams workloads. It is the same each time, so the judge makes it again instead of reading it.

namespace weir::bench {

/// The timestamp of a table's rows and of a store's history.
inline constexpr std::int64_t before_input = 0;
/// What the history leaves as each key's count.
inline constexpr std::int64_t restored_count = 1'000;

struct Input {
  std::string_view key{};
  std::string_view value{};
  std::int64_t time = 0;
  /// Whether it is the second of a pair, which goes to the other topic.
  bool is_other = false;
  /// What the value says, if it is one.
  const Purchase* purchase = nullptr;
  const Order* order = nullptr;
};

std::string big_endian(std::int64_t number);

void make_input(const Job& job, const std::function<void(const Input&)>& visit);

/// The rows of the job's table, if it has one.
void make_table(const Job& job, const std::function<void(std::string_view key, std::string_view value)>& visit);

/// The keys of the changelog that the store starts from: each once, and then at random.
void make_history(const Job& job, const std::function<void(std::string_view key)>& visit);

}  // namespace weir::bench
