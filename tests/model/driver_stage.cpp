#include <algorithm>
#include <chrono>
#include <iterator>

#include "streams/src/topology/plan.hpp"
#include "tests/model/stage.hpp"

namespace weir::model {
namespace {

using namespace std::chrono_literals;

class DriverStage final : public Stage {
 public:
  DriverStage(Trial& trial, const ws::Topology& topology)
      : trial_(trial),
        // Under at-least-once, a crash repeats records by definition.
        may_crash_(trial.percent(70)),
        driver_(topology, draw_options()),
        sources_(ws::make_plan(topology, "test").value().source_topics()) {}

  void run(const Events& events) override {
    for (const std::string& topic : sources_) {
      driver_.pause(topic);
      for (std::int32_t partition = 0; partition < trial_.partitions; ++partition) {
        paced_.insert(paced_.end(), trial_.pick<std::size_t>({1, 3, 10}), {topic, partition});
      }
    }
    for (const Event& event : events) {
      pipe(event);
      if (!trial_.is_backlog) disturb();
      while (!trial_.is_backlog && trial_.percent(60)) advance_some_partition();
    }
    for (auto steps = trial_.between(0, 2 * std::ssize(events)); steps > 0; --steps) {
      advance_some_partition();
      disturb();
    }
    for (; !sources_.empty(); sources_.pop_back()) {
      std::swap(sources_.back(), sources_[trial_.between(0, std::ssize(sources_) - 1)]);
      driver_.resume(sources_.back());
    }
    settle();
  }

  void go_on(const Events& events) override {
    if (trial_.percent(30)) driver_.restart();
    for (const Event& event : events) pipe(event);
    disturb();
    settle();
  }

  void let_time_limits_pass() override {
    for (int round = 0; round < 8; ++round) {
      driver_.advance_wall_clock(24h);
      driver_.commit();
    }
  }

  std::vector<Record> written(const std::string& topic) override {
    std::vector<Record> records;
    std::ranges::copy_if(driver_.written(), std::back_inserter(records),
                         [&](const Record& record) { return record.topic == topic; });
    return records;
  }

  std::uint64_t dropped_records() override { return driver_.dropped_records(); }

 private:
  ws::TestDriverOptions draw_options() {
    ws::TestDriverOptions options{.partitions = trial_.partitions, .commit_each_record = trial_.percent(20)};
    options.config.client.log_level = LogLevel::error;
    options.config.statestore_cache_max_bytes = trial_.pick<std::int64_t>({0, 1, 400, 2'000, 1 << 20});
    if (!may_crash_) options.config.processing_guarantee = ws::ProcessingGuarantee::at_least_once;
    return options;
  }

  void pipe(const Event& event) {
    driver_.input<Key, std::optional<Value>>(event.topic).pipe({event.key, event.value, event.time});
  }

  void advance_some_partition() {
    const TopicPartition chosen = trial_.pick(paced_);
    driver_.step(chosen.topic, chosen.partition, trial_.between(1, 4));
  }

  void disturb() {
    if (trial_.percent(25)) driver_.commit();
    if (trial_.percent(10)) driver_.advance_wall_clock(600ms);
    if (trial_.percent(3)) driver_.restart();
    if (may_crash_ && trial_.percent(3)) driver_.crash_and_restart();
  }

  // Each stage that emits final results may wait for its interval.
  void settle() {
    for (int stage = 0; stage < 3; ++stage) {
      driver_.commit();
      driver_.advance_wall_clock(1s);
    }
    driver_.commit();
  }

  Trial& trial_;
  bool may_crash_;
  ws::TestDriver driver_;
  std::vector<std::string> sources_;
  /// Each as often as its pace.
  std::vector<TopicPartition> paced_;
};

}  // namespace

std::unique_ptr<Stage> on_test_driver(Trial& trial, const ws::Topology& topology) {
  return std::make_unique<DriverStage>(trial, topology);
}

}  // namespace weir::model
