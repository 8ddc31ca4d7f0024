#include "tests/conformance/differential/script.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include "tests/conformance/differential/generated/calls.hpp"

namespace weir::differential {
namespace {

constexpr Timestamp real_time = 1'700'000'000'000;
constexpr int closing_rounds = 3;
constexpr Timestamp closing_step = 1'000;

std::uint64_t mix(const std::string& name, int seed) {
  return std::accumulate(name.begin(), name.end(), static_cast<std::uint64_t>(seed),
                         [](std::uint64_t hash, unsigned char letter) { return hash * 1'000'003 + letter; });
}

class Generator {
 public:
  /// Odd seeds start at time 0, where windows are cut short.
  Generator(const Scenario& scenario, int seed)
      : scenario_(scenario),
        inputs_(scenario.inputs),
        random_(mix(scenario.name, seed)),
        reach_(std::accumulate(inputs_.edges.begin(), inputs_.edges.end(), Timestamp{0})),
        stream_time_(seed % 2 == 1 ? 0 : real_time),
        times_{stream_time_} {
    for (const InputTopic& topic : inputs_.topics) topics_.insert(topics_.end(), topic.weight, &topic);
  }

  Script script() {
    Script script{.wall_clock_start = stream_time_};
    for (int index = 0; index < inputs_.steps; ++index) {
      if (random_.percent(inputs_.wall_clock_moves)) {
        script.steps.push_back({.advance = random_.between(0, inputs_.wall_clock_pace)});
      } else {
        script.steps.push_back({.record = record(*random_.pick(topics_), index)});
      }
    }
    for (int round = 0; has(JavaFault::closes_out_of_time) && round < closing_rounds; ++round) {
      stream_time_ += closing_step;
      for (const InputTopic& topic : inputs_.topics) {
        script.steps.push_back({{.topic = topic.name, .timestamp = stream_time_, .key = closing_key, .value = "~1"}});
      }
    }
    return script;
  }

 private:
  bool has(JavaFault fault) const { return std::ranges::count(scenario_.java_faults, fault) > 0; }

  Record record(const InputTopic& topic, int index) {
    Record record{.topic = topic.name, .timestamp = timestamp()};
    if (!random_.percent(topic.null_keys)) record.key = key(topic);
    if (!random_.percent(topic.null_values)) {
      std::string& last = last_values_[topic.name + "/" + show(record.key)];
      record.value = last = value(topic, index, last);
    }
    while (random_.percent(25)) {
      const std::string name = random_.percent(50) ? "h" : "trace";
      record.headers.push_back({name, random_.percent(20) ? Text() : std::to_string(index)});
    }
    return record;
  }

  std::string letter(const InputTopic& topic) { return {static_cast<char>('a' + random_.between(0, topic.keys - 1))}; }

  /// The odd ones are prefixes of other keys, or have them as one, which upsets the order of composite keys.
  std::string key(const InputTopic& topic) {
    if (random_.percent(6)) return random_.percent(30) ? "" : "aa";
    return letter(topic);
  }

  std::string value(const InputTopic& topic, int index, const std::string& last) {
    if (topic.value) return topic.value(random_);
    if (random_.percent(2) && !has(JavaFault::loses_empty_values)) return "";
    if (random_.percent(10) && !last.empty()) return last;
    return letter(topic) + std::to_string(index);
  }

  Timestamp most_disorder() const {
    if (has(JavaFault::skips_the_grace)) return 0;
    if (!has(JavaFault::takes_late_records)) return stream_time_;
    return scenario_.grace - (has(JavaFault::expires_early) ? 1 : 0);
  }

  Timestamp timestamp() {
    const Timestamp earliest = std::max<Timestamp>(stream_time_ - most_disorder(), 0);
    const Timestamp time = random_.percent(inputs_.out_of_order) ? std::clamp(earlier_time(), earliest, stream_time_)
                                                                 : std::max(later_time(), stream_time_);
    stream_time_ = std::max(stream_time_, time);
    return times_.emplace_back(time);
  }

  Timestamp later_time() {
    if (random_.percent(15)) return stream_time_;
    if (random_.percent(12)) return recent_time() + edge_distance() + jitter();
    if (random_.percent(10)) return grid_line_before(stream_time_) + edge_distance() + jitter();
    if (random_.percent(3)) return stream_time_ + random_.between(0, 3 * reach_);
    return stream_time_ + random_.between(0, inputs_.pace);
  }

  Timestamp earlier_time() {
    if (random_.percent(15)) return recent_time() + jitter();
    if (random_.percent(30)) return recent_time() - edge_distance() + jitter();
    if (random_.percent(25)) return grid_line_before(stream_time_ - random_.between(0, reach_)) + jitter();
    if (random_.percent(30)) return stream_time_ - random_.between(0, 2 * reach_);
    return stream_time_ - random_.between(0, 2 * inputs_.pace);
  }

  Timestamp recent_time() {
    if (random_.percent(40)) return stream_time_;
    return times_[std::max<std::int64_t>(0, std::ssize(times_) - random_.between(1, 6))];
  }

  Timestamp edge() { return inputs_.edges.empty() ? 0 : random_.pick(inputs_.edges); }

  Timestamp edge_distance() {
    if (random_.percent(50)) return edge();
    Timestamp sum = 0;
    for (const Timestamp each : inputs_.edges) sum += random_.percent(70) ? each : 0;
    return sum;
  }

  Timestamp grid_line_before(Timestamp time) { return time - time % std::max<Timestamp>(edge(), 1); }
  Timestamp jitter() { return random_.between(-1, 1); }

  const Scenario& scenario_;
  const Inputs& inputs_;
  Random random_;
  Timestamp reach_;
  Timestamp stream_time_;
  std::vector<Timestamp> times_;
  std::vector<const InputTopic*> topics_;
  std::map<std::string, std::string> last_values_;
};

}  // namespace

Script make_script(const Scenario& scenario, int seed) {
  Script script = Generator(scenario, seed).script();
  Random random(~mix(scenario.name, seed));
  script.calls = draw_calls(scenario, random);
  return script;
}

std::string to_word(const Text& bytes) {
  if (!bytes) return "null";
  std::string word = "\"";
  for (const unsigned char byte : *bytes) {
    if (byte > ' ' && byte <= '~' && byte != '"' && byte != '\\') {
      word += static_cast<char>(byte);
    } else {
      word += {'\\', 'x', "0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
    }
  }
  return word + '"';
}

std::string to_line(const Record& record) {
  auto line = fmt::format("{} {} {} {}", record.topic, record.timestamp, to_word(record.key), to_word(record.value));
  for (const Header& header : record.headers) line += " " + to_word(header.key) + " " + to_word(header.value);
  return line;
}

std::string to_line(const Step& step) {
  return step.record.topic.empty() ? fmt::format("advance {}", step.advance) : "pipe " + to_line(step.record);
}

}  // namespace weir::differential
