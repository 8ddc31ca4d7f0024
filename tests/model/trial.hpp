#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <random>
#include <string>
#include <vector>

#include <weir/streams.hpp>
#include <weir/streams/testing.hpp>

#include "tests/support/catch.hpp"

// A model is an operator's definition, computed in batch over the whole input. A trial runs the real topology on the
// same input under a seeded schedule, and must end with the same results.

namespace weir::model {

namespace ws = streams;

using Key = std::string;
/// Each record has its own, so that a sum tells which records went into it.
using Value = std::int64_t;
using Stream = ws::Stream<Key, Value>;
using Table = ws::Table<Key, Value>;
using Rows = std::map<Key, Value>;

struct Event {
  std::string topic{};
  Key key{};
  /// Empty deletes a table's row.
  std::optional<Value> value{};
  Timestamp time = 0;
};
using Events = std::vector<Event>;

/// A record of a stream.
struct Output {
  Key key{};
  Value value = 0;
  Timestamp time = 0;

  friend auto operator<=>(const Output&, const Output&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Output& output);
};
/// Sorted.
using Outputs = std::vector<Output>;

/// The one in `WEIR_SEED`, or else from 1 to `WEIR_SEEDS`, or else a quick few.
std::vector<int> seeds(int quick_few = 60);
/// Whether tools/simulate runs this program. Trials then take place in a Simulation, and otherwise on the TestDriver.
bool is_simulating();

/// What a record is regrouped by, and what a row refers to.
Key group_of(Value value);
/// The topic's records, under their own keys or their groups.
Outputs records_of(const Events& events, const std::string& topic, bool regrouped = false);
/// The last value of each key.
Rows table_of(const Events& events, const std::string& topic);

struct InputShape {
  std::vector<std::string> topics{"a"};
  /// No record is further behind the latest before it.
  Timestamp disorder = 0;
  /// Records land on the multiples of these, and at these distances from each other, give or take a millisecond.
  std::vector<Timestamp> edges{10};
  /// The topics whose records are sometimes deletes.
  std::vector<std::string> tables{};
};

class Stage;

class Trial {
 public:
  explicit Trial(int seed);
  ~Trial();

  int seed() const { return seed_; }

  // Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high);
  bool percent(int chance) { return between(0, 99) < chance; }
  template <class T>
  T pick(const std::vector<T>& items) {
    return items[between(0, std::ssize(items) - 1)];
  }
  /// A millisecond, or long enough for the input to cross the segments of a store.
  Timestamp unit() const { return unit_; }
  std::chrono::milliseconds units(std::int64_t count) const { return std::chrono::milliseconds(count * unit_); }

  /// The shape is in units.
  Events draw(const InputShape& shape);

  // These may be changed before the run.
  std::int32_t partitions;
  /// Whether all input waits at the start. Otherwise it comes while the topology runs.
  bool is_backlog;
  /// False where the schedule has a say in the records that come out.
  bool has_one_outcome = true;
  bool has_time_limits = false;
  /// For a simulation. The test driver has both.
  ws::ProcessingGuarantee guarantee = ws::ProcessingGuarantee::exactly_once_v2;

  /// Processes the events under a seeded schedule of disturbances.
  void run(const ws::Builder& builder, const Events& events);
  /// The same in a Simulation, whoever runs this program.
  void simulate(const ws::Topology& topology, const Events& events);
  /// Processes more, under fewer disturbances.
  void go_on(const Events& events);
  /// Moves the time of all partitions of these topics so far on that all windows of the events close.
  void close_windows(const std::vector<std::string>& topics);
  /// Lets the wall clock run until idle timeouts have emptied a few suppressions in a row.
  void let_time_limits_pass();
  /// Pipes some of the events again, and checks that each is dropped and changes nothing.
  void check_late_copies(const Events& events, const std::string& output);

  // These two leave out what comes from the records of `close_windows`.
  Rows table(const std::string& topic);
  Outputs stream(const std::string& topic);
  /// 0 if there is none.
  Value last_value(const std::string& topic);
  std::uint64_t dropped_records();

 private:
  int seed_;
  std::mt19937_64 random_;
  Timestamp unit_;
  Timestamp latest_ = 0;
  /// The earliest timestamp of `close_windows`.
  Timestamp closers_from_ = std::numeric_limits<Timestamp>::max();
  std::unique_ptr<Stage> stage_;
};

}  // namespace weir::model

template <>
struct Catch::StringMaker<weir::model::Rows::value_type> {
  static std::string convert(const weir::model::Rows::value_type& row) {
    return row.first + "=" + std::to_string(row.second);
  }
};
