#include "tests/model/operators.hpp"

#include <set>

namespace weir::model {
namespace {

using std::chrono::milliseconds;

/// The first and last time of each window of one key's records, which are in order.
std::set<std::pair<Timestamp, Timestamp>> spans_of(const std::vector<Timestamp>& times, const Windows& windows) {
  const Timestamp length = windows.length;
  std::set<std::pair<Timestamp, Timestamp>> spans;
  Timestamp session_start = times.front();
  for (std::size_t i = 0; i < times.size(); ++i) {
    const Timestamp time = times[i];
    if (windows.kind == Windows::Kind::time) {
      for (Timestamp start = time - time % windows.advance; start >= 0 && start + length > time;
           start -= windows.advance) {
        spans.emplace(start, start + length - 1);
      }
    } else if (windows.kind == Windows::Kind::sliding) {
      for (const Timestamp start : {std::max<Timestamp>(time - length, 0), time + 1})
        spans.emplace(start, start + length);
    } else if (i + 1 == times.size() || times[i + 1] - time > length) {
      spans.emplace(session_start, time);
      if (i + 1 < times.size()) session_start = times[i + 1];
    }
  }
  return spans;
}

template <class Windowed, class... Merger>
WindowedTable sum_up(const Windowed& windowed, Emit emit, Merger... merger) {
  const Windowed chosen = emit == Emit::on_close ? windowed.emit_on_window_close() : windowed;
  const WindowedTable sums = chosen.aggregate(Value{0}, &add_up, merger...);
  return emit == Emit::suppressed ? sums.suppress(ws::UntilWindowCloses{}) : sums;
}

}  // namespace

Stream stream_of(ws::Builder& builder, const std::string& topic, bool regrouped) {
  const Stream stream = builder.stream<Key, Value>(topic);
  return regrouped ? stream.select_key([](const Key& /*key*/, Value value) { return group_of(value); }) : stream;
}

Table sums_by_group(const Table& table) {
  return table.group_by([](const Key& /*key*/, Value value) { return std::pair(group_of(value), value); })
      .aggregate(Value{0}, &add_up, &take_away)
      .filter([](const Key& /*key*/, Value sum) { return sum != 0; });
}

Rows sums_by_group(const Rows& rows) {
  Rows sums;
  for (const auto& [key, value] : rows) sums[group_of(value)] += value;
  return sums;
}

Key window_key(const Key& key, Timestamp start, Timestamp end) {
  return key + ":" + std::to_string(start) + "-" + std::to_string(end);
}

void write_windows(const WindowedTable& table, const std::string& topic) {
  table.to_stream()
      .select_key([](const ws::Windowed<Key>& key, const std::optional<Value>& /*sum*/) {
        return window_key(key.key, key.window.start, key.window.end);
      })
      .to(topic);
}

WindowedTable window_sums(const ws::GroupedStream<Key, Value>& grouped, const Windows& windows, Emit emit) {
  const milliseconds length(windows.length);
  const milliseconds grace(windows.grace);
  if (windows.kind == Windows::Kind::time) {
    return sum_up(grouped.windowed_by(ws::TimeWindows{length, milliseconds(windows.advance), grace}), emit);
  }
  if (windows.kind == Windows::Kind::sliding)
    return sum_up(grouped.windowed_by(ws::SlidingWindows{length, grace}), emit);
  return sum_up(grouped.windowed_by(ws::SessionWindows{length, grace}), emit, &add_up);
}

Outputs window_sums(Outputs records, const Windows& windows) {
  std::ranges::sort(records, {}, &Output::time);
  std::map<Key, std::vector<Timestamp>> times;
  for (const Output& record : records) times[record.key].push_back(record.time);
  Outputs results;
  for (const auto& [key, its_times] : times) {
    for (const auto& [first, last] : spans_of(its_times, windows)) {
      Output result{window_key(key, first, windows.kind == Windows::Kind::time ? last + 1 : last)};
      for (const Output& record : records) {
        if (record.key != key || record.time < first || record.time > last) continue;
        result.value += record.value;
        result.time = record.time;
      }
      if (result.value != 0) results.push_back(result);
    }
  }
  std::ranges::sort(results);
  return results;
}

Rows rows_of(const Outputs& outputs) {
  Rows rows;
  for (const Output& output : outputs) rows[output.key] = output.value;
  return rows;
}

}  // namespace weir::model
