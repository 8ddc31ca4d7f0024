#include "tests/conformance/takeover/inputs.hpp"

#include <random>

#include <fmt/core.h>

namespace weir::test {
namespace {

constexpr int records_per_half = 300;
constexpr Timestamp record_gap = 210;
constexpr int key_count = 30;

std::string key(std::uint64_t number) { return fmt::format("k{}", number); }
std::string tag(int half, int index) { return fmt::format("<{}.{}>", half, index); }
Timestamp time_of(int half, int index) { return ((half - 1) * records_per_half + index) * record_gap; }

/// Every key gets one, and so does every partition.
void add_closers(std::vector<Input>& inputs) {
  for (int i = 0; i < key_count; ++i) inputs.push_back({.key = key(i), .value = "end", .time = time_of(4, i)});
}

}  // namespace

std::vector<Input> lines_of_words(int half) {
  std::mt19937 random(half);
  std::vector<Input> inputs;
  for (int i = 0; i < records_per_half; ++i) {
    std::string line = "always";
    for (int word = 0; word < 4; ++word) line += fmt::format(" w{}", random() % 200);
    inputs.push_back({.key = key(i), .value = line, .time = time_of(half, i)});
  }
  return inputs;
}

std::vector<Input> windowed_events(int half) {
  std::mt19937 random(half);
  std::vector<Input> inputs;
  inputs.reserve(records_per_half + key_count);
  for (int i = 0; i < records_per_half; ++i) {
    inputs.push_back({.key = key(random() % key_count),
                      .value = tag(half, i),
                      .time = time_of(half, i) + static_cast<Timestamp>(random() % 8'000)});
  }
  if (half == 2) add_closers(inputs);
  return inputs;
}

std::vector<Input> events_on_both_sides(int half) {
  std::mt19937 random(half);
  std::vector<Input> inputs;
  inputs.reserve(records_per_half + key_count);
  for (int i = 0; i < records_per_half; ++i) {
    inputs.push_back({random() % 2 == 0, key(random() % key_count), tag(half, i), time_of(half, i)});
  }
  if (half == 2) add_closers(inputs);
  return inputs;
}

std::vector<Input> rows_with_foreign_keys(int half) {
  std::mt19937 random(half);
  std::vector<Input> inputs;
  for (int i = 0; i < records_per_half; ++i) {
    const bool is_right = i < 2 * key_count;
    if (random() % 3 == 0) continue;
    Input row{is_right, key(i), tag(half, i), time_of(half, i)};
    if (!is_right) row.value = key(random() % (2 * key_count)) + ":" + *row.value;
    if (half == 2 && random() % 5 == 0) row.value.reset();
    inputs.push_back(row);
  }
  return inputs;
}

}  // namespace weir::test
