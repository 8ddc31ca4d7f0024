#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <weir/streams.hpp>

#include "tests/conformance/differential/java_faults.hpp"

// What a file of topologies needs. Each has a twin in tests/java/differential/; see docs/testing-a-topology.md.

namespace weir::differential {

namespace ws = streams;

/// The type of the generated keys and values.
using Text = std::optional<std::string>;

/// Gives the same numbers with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high);
  bool percent(int chance) { return between(0, 99) < chance; }

  template <class T>
  const T& pick(const std::vector<T>& items) {
    return items[between(0, std::ssize(items) - 1)];
  }

 private:
  std::uint64_t state_;
};

/// Chances are in percent.
struct InputTopic {
  std::string name = "in";
  /// Its share of the records, against the other topics.
  int weight = 1;
  /// Keys are the first so many of "a", "b", "c" and so on, and now and then "" or "aa".
  int keys = 4;
  int null_keys = 6;
  int null_values = 15;
  /// Empty makes values such as "c17": a letter as for a key, and the number of the step. Now and then a value is "",
  /// or the one that its key had last.
  std::function<std::string(Random&)> value{};
};

struct Inputs {
  std::vector<InputTopic> topics{InputTopic{}};
  int steps = 80;
  /// How far stream time moves in an ordinary step, at most.
  Timestamp pace = 4;
  /// The window sizes, gaps and grace periods. Records land on their multiples and at sums of them from other records,
  /// give or take 1 ms; late ones lie up to twice their total behind.
  std::vector<Timestamp> edges{10};
  /// The chance that a timestamp lies behind stream time.
  int out_of_order = 30;
  /// The chance that a step moves the wall clock, which it does by up to `wall_clock_pace`.
  int wall_clock_moves = 8;
  Timestamp wall_clock_pace = 30;
};

struct Scenario {
  /// That of the Java method, in snake_case.
  std::string name{};
  /// One of these two.
  void (*build)(ws::Builder&) = nullptr;
  ws::Topology (*topology)() = nullptr;
  Inputs inputs{};
  /// Topics whose last value for each key does not depend on caches, commits or the order between partitions.
  std::vector<std::string> tables{};
  /// Whether restarts leave `tables` the same too.
  bool restarts = false;
  std::vector<JavaFault> java_faults{};
  /// For `JavaFault::takes_late_records`.
  Timestamp grace = 0;
};

/// Define one in a file, at namespace scope. `name` is that of the Java class, in snake_case.
struct Family {
  Family(const std::string& name, std::vector<Scenario> scenarios);
};

/// Those of all families, each named "family/scenario".
const std::vector<Scenario>& all_scenarios();

// These have twins in Texts.java.

/// The text, or "null", as Java's `+` gives it.
std::string show(const Text& text);
/// The first character, or "" if the text is null or empty.
std::string initial(const Text& text);
/// The number after the first character, or 0 if there is none.
std::int64_t number(const Text& text);

}  // namespace weir::differential
