#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weir/record.hpp>

// Each input comes in halves 1 and 2. Its results do not depend on how records are fetched or when caches are
// flushed, provided that a half is written before an instance starts, and that the first is fully processed before
// the second. Except in word count, a value from half N contains "<N.", so a result shows where its parts are from.

namespace weir::test {

struct Input {
  bool is_right = false;
  std::string key{};
  std::optional<std::string> value{};
  /// In milliseconds from the start of the first half.
  Timestamp time = 0;
};

std::vector<Input> lines_of_words(int half);

/// Out of order, but within the grace. The second half ends with records that close all earlier windows.
std::vector<Input> windowed_events(int half);

/// For two streams, with no two timestamps equal. The second half ends as above.
std::vector<Input> events_on_both_sides(int half);

/// For two tables, with deletes. A left value starts with its foreign key and a colon. No row changes twice in a half.
std::vector<Input> rows_with_foreign_keys(int half);

}  // namespace weir::test
