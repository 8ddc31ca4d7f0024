#include "tests/conformance/takeover/topologies.hpp"

#include <chrono>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include <absl/strings/str_split.h>

#include <weir/streams.hpp>

namespace weir::test {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;
using std::string;
using Text = std::optional<string>;

/// Reads text, and counts the records. Restoring a store calls no timestamp extractor.
struct Sources {
  template <class T>
  ws::Consumed<T, T> counted() const {
    return {.timestamp_extractor = [count = &read](const T&, const T&, const RecordView& raw, Timestamp) {
      ++*count;
      return raw.timestamp;
    }};
  }

  auto stream(const string& topic) { return builder.stream<string, string>(topic, counted<string>()); }
  auto table(const string& topic) { return builder.table<string, string>(topic, counted<Text>()); }

  std::atomic<std::int64_t>& read;
  ws::Builder builder{};
};

string pair(const Text& left, const Text& right) { return left.value_or("null") + "+" + right.value_or("null"); }

void count_words(Sources& sources, const Topics& topics, const string& store) {
  sources.stream(topics.left)
      .flat_map_values([](const string& line) -> std::vector<string> { return absl::StrSplit(line, ' '); })
      .group_by([](const string&, const string& word) { return word; })
      .count({.name = store})
      .to_stream()
      .map_values([](const std::optional<std::int64_t>& count) { return std::to_string(count.value()); })
      .to(topics.output);
}

auto in_windows(Sources& sources, const Topics& topics) {
  return sources.stream(topics.left).group_by_key().windowed_by(ws::TimeWindows{.size = 10s, .grace = 15s});
}

void append(const string& /*key*/, const string& value, string& all) { all += value; }

void write_windows(const ws::Table<ws::Windowed<string>, string>& windows, const Topics& topics) {
  windows.to_stream()
      .map([](const ws::Windowed<string>& key, const Text& all) {
        return std::pair{key.key + "@" + std::to_string(key.window.start), all};
      })
      .to(topics.output);
}

void join_streams(Sources& sources, const Topics& topics) {
  const auto left = sources.stream(topics.left);
  const auto right = sources.stream(topics.right);
  left.outer_join(right, pair, ws::JoinWindows::within(5s, 5s)).to(topics.output);
}

void join_by_foreign_key(Sources& sources, const Topics& topics) {
  const auto left = sources.table(topics.left);
  const auto right = sources.table(topics.right);
  const auto foreign_key = [](const string& value) { return value.substr(0, value.find(':')); };
  left.foreign_key_join(right, foreign_key, pair).to_stream().to(topics.output);
}

}  // namespace

ws::Topology port_of(const string& name, const Topics& topics, std::atomic<std::int64_t>& read) {
  Sources sources{read};
  if (name == "word-count") {
    count_words(sources, topics, "counts");
  } else if (name == "misnamed-word-count") {
    count_words(sources, topics, "totals");
  } else if (name == "suppressed-windows") {
    write_windows(in_windows(sources, topics).aggregate(string(), append).suppress(ws::UntilWindowCloses{}), topics);
  } else if (name == "final-windows") {
    const auto windows = in_windows(sources, topics).emit_on_window_close();
    write_windows(windows.aggregate(string(), append, {.retention = 24h}), topics);
  } else if (name == "outer-join") {
    join_streams(sources, topics);
  } else if (name == "foreign-key-join") {
    join_by_foreign_key(sources, topics);
  } else {
    throw std::invalid_argument("there is no topology " + name);
  }
  return sources.builder.build();
}

}  // namespace weir::test
