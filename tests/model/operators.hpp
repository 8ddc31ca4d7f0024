#pragma once

#include <string>
#include <utility>

#include "tests/model/trial.hpp"

// What several families of topologies share, each beside its model.

namespace weir::model {

using WindowedTable = ws::Table<ws::Windowed<Key>, Value>;

inline void add_up(const Key& /*key*/, const Value& value, Value& sum) { sum += value; }
inline void take_away(const Key& /*key*/, const Value& value, Value& sum) { sum -= value; }

/// The topic, under its own keys or, through a repartition, under its values' groups.
Stream stream_of(ws::Builder& builder, const std::string& topic, bool regrouped = false);

/// The sum of the values in each group, which takes old values. A group without rows has none.
Table sums_by_group(const Table& table);
Rows sums_by_group(const Rows& rows);

/// Such as "a:10-20".
Key window_key(const Key& key, Timestamp start, Timestamp end);
/// Writes a windowed table under those keys.
void write_windows(const WindowedTable& table, const std::string& topic);

struct Windows {
  enum class Kind { time, sliding, session };

  Kind kind = Kind::time;
  /// The size, the time difference or the gap.
  Timestamp length = 0;
  Timestamp advance = 0;
  Timestamp grace = 0;
};

enum class Emit { updates, on_close, suppressed };

/// The sum of each window.
WindowedTable window_sums(const ws::GroupedStream<Key, Value>& grouped, const Windows& windows, Emit emit);
/// The result of each window, with the timestamp of its latest record.
Outputs window_sums(Outputs records, const Windows& windows);

Rows rows_of(const Outputs& outputs);

}  // namespace weir::model
