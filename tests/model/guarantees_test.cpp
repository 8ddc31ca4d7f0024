#include <algorithm>
#include <chrono>
#include <memory>
#include <set>

#include "tests/model/operators.hpp"
#include "tests/support/catch.hpp"

// What only a simulation can show: the test driver has no instances, and no time in which a commit is under way.

namespace weir::model {
namespace {

constexpr int quick_simulations = 2;

/// Saves up each key's values in a store, and passes them on by the wall clock.
class Hoarder : public ws::Processor<Key, Value, Key, Value> {
 public:
  void init() override {
    hoard_ = &context().store<Key, Value>("hoard");
    context().schedule(std::chrono::milliseconds(300), ws::PunctuationType::wall_clock_time, [this](Timestamp now) {
      Rows due;
      for (const auto& entry : hoard_->all()) due[entry.key] = entry.value;
      for (const auto& [key, value] : due) {
        forward({key, value, now});
        hoard_->erase(key);
      }
    });
  }

  void process(const ws::Record<Key, Value>& record) override {
    hoard_->put(record.key, hoard_->get(record.key).value_or(0) + record.value);
  }

 private:
  ws::KeyValueStore<Key, Value>* hoard_ = nullptr;
};

Rows sums_of(const Outputs& records) {
  Rows sums;
  for (const Output& record : records) sums[record.key] += record.value;
  return sums;
}

TEST_CASE("What a punctuator takes out of a store is passed on exactly once", "[punctuators]") {
  const int seed = GENERATE(from_range(seeds(quick_simulations)));
  CAPTURE(seed);
  Trial trial(seed);
  trial.has_one_outcome = false;
  const Events events = trial.draw({});
  ws::Topology topology;
  topology.add_store<Key, Value>({.name = "hoard", .caching = trial.percent(50)});
  const auto source = topology.add_source<Key, Value>("source", {"a"});
  const auto hoarder =
      topology.add_processor("hoarder", [] { return std::make_unique<Hoarder>(); }, {source}, {"hoard"});
  topology.add_sink("sink", "out", {hoarder});
  trial.simulate(topology, events);
  CHECK(sums_of(trial.stream("out")) == sums_of(records_of(events, "a")));
}

TEST_CASE("At least once, every record passes a repartition, and none is made up", "[at-least-once]") {
  const int seed = GENERATE(from_range(seeds(quick_simulations)));
  CAPTURE(seed);
  Trial trial(seed);
  trial.guarantee = ws::ProcessingGuarantee::at_least_once;
  trial.has_one_outcome = false;
  const Events events = trial.draw({});
  ws::Builder builder;
  const Stream regrouped = stream_of(builder, "a", true).repartition();
  regrouped.to("out");
  regrouped.group_by_key().count().to_stream().to("counts");
  trial.simulate(builder.build(), events);

  const Outputs expected = records_of(events, "a", true);
  const Outputs outputs = trial.stream("out");
  CHECK(std::set(outputs.begin(), outputs.end()) == std::set(expected.begin(), expected.end()));
  Rows least;
  Rows highest;
  for (const Output& record : expected) ++least[record.key];
  for (const Output& count : trial.stream("counts")) highest[count.key] = std::max(highest[count.key], count.value);
  for (const auto& [key, count] : least) CHECK(highest[key] >= count);
}

TEST_CASE("A stream joins the whole of a global table, wherever its tasks go", "[global-tables]") {
  const int seed = GENERATE(from_range(seeds(quick_simulations)));
  CAPTURE(seed);
  Trial trial(seed);
  trial.is_backlog = true;
  const Events rows = trial.draw({.topics = {"t"}, .tables = {"t"}});
  const Events records = trial.draw({});
  ws::Builder builder;
  const auto table = builder.global_table<Key, Value>("t", {}, {.name = "rows"});
  stream_of(builder, "a")
      .left_join(
          table, [](const Key& /*key*/, Value value) { return group_of(value); },
          [](Value value, const std::optional<Value>& row) { return value + 7 * row.value_or(0); })
      .to("out");
  trial.simulate(builder.build(), rows);
  trial.go_on(records);

  Rows all = table_of(rows, "t");
  Outputs expected = records_of(records, "a");
  for (Output& record : expected) record.value += 7 * all[group_of(record.value)];
  std::ranges::sort(expected);
  CHECK(trial.stream("out") == expected);
}

}  // namespace
}  // namespace weir::model
