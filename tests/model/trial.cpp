#include "tests/model/trial.hpp"

#include <cstdlib>
#include <numeric>
#include <ostream>

#include "streams/src/topology/plan.hpp"
#include "tests/support/catch.hpp"

namespace weir::model {
namespace {

using namespace std::chrono_literals;

constexpr int quick_seeds = 60;
constexpr int events_per_trial = 40;
/// Far more than any window, in units.
constexpr Timestamp closing_step = 10'000;

}  // namespace

std::ostream& operator<<(std::ostream& out, const Output& output) {
  return out << output.key << "=" << output.value << "@" << output.time;
}

std::vector<int> seeds() {
  if (const char* only = std::getenv("WEIR_SEED")) return {std::stoi(only)};
  const char* count = std::getenv("WEIR_SEEDS");
  std::vector<int> all(count != nullptr ? std::stoi(count) : quick_seeds);
  std::iota(all.begin(), all.end(), 1);
  return all;
}

Key group_of(Value value) { return {static_cast<char>('a' + value % 3)}; }

Outputs records_of(const Events& events, const std::string& topic, bool regrouped) {
  Outputs records;
  for (const Event& event : events) {
    if (event.topic != topic) continue;
    records.push_back({regrouped ? group_of(*event.value) : event.key, *event.value, event.time});
  }
  return records;
}

Rows table_of(const Events& events, const std::string& topic) {
  Rows rows;
  for (const Event& event : events) {
    if (event.topic != topic) continue;
    if (event.value) {
      rows[event.key] = *event.value;
    } else {
      rows.erase(event.key);
    }
  }
  return rows;
}

Trial::Trial(int seed) : random_(seed) {
  unit_ = pick<Timestamp>({1, 1, 10'000});
  partitions = pick<std::int32_t>({1, 2, 3, 4});
  is_backlog = percent(50);
}

std::int64_t Trial::between(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
}

Events Trial::draw(const InputShape& shape) {
  // Windows are cut short at time 0.
  latest_ = percent(30) ? 0 : 1'600'000'000'000;
  const std::int64_t keys = between(1, 5);
  Events events;
  for (int i = 0; i < events_per_trial; ++i) {
    const Timestamp edge = std::max<Timestamp>(std::abs(pick(shape.edges)) * unit_, 1);
    const Timestamp earliest = std::max<Timestamp>(latest_ - shape.disorder * unit_, 0);
    const Timestamp recent = events.empty() ? latest_ : events[between(std::max(i - 4, 0), i - 1)].time;
    const Timestamp time =
        pick<Timestamp>({latest_, earliest, between(earliest, latest_), latest_ + between(0, 3 * unit_),
                         latest_ + between(0, 3 * unit_), recent + edge + between(-1, 1),
                         latest_ - latest_ % edge + edge * between(0, 1) + between(-1, 1),
                         latest_ + (percent(20) ? between(0, 60 * unit_) : 0)});
    Event event{pick(shape.topics), Key(1, static_cast<char>('a' + between(0, keys - 1))), between(1, 1'000'000),
                std::max(time, earliest)};
    if (std::ranges::count(shape.tables, event.topic) > 0 && percent(25)) event.value.reset();
    latest_ = std::max(latest_, event.time);
    events.push_back(std::move(event));
  }
  return events;
}

void Trial::run(const ws::Builder& builder, const Events& events) {
  const ws::Topology topology = builder.build();
  ws::TestDriverOptions options{.partitions = partitions, .commit_each_record = percent(20)};
  options.config.client.log_level = LogLevel::error;
  options.config.statestore_cache_max_bytes = pick<std::int64_t>({0, 1, 400, 2'000, 1 << 20});
  // Under at-least-once, a crash repeats records by definition.
  may_crash_ = percent(70);
  if (!may_crash_) options.config.processing_guarantee = ws::ProcessingGuarantee::at_least_once;
  driver_.emplace(topology, options);

  sources_ = ws::make_plan(topology, "test").value().source_topics();
  for (const std::string& topic : sources_) {
    driver_->pause(topic);
    for (std::int32_t partition = 0; partition < partitions; ++partition) {
      paced_.insert(paced_.end(), pick<std::size_t>({1, 3, 10}), {topic, partition});
    }
  }
  for (const Event& event : events) {
    pipe(event);
    if (!is_backlog) disturb();
    while (!is_backlog && percent(60)) advance_some_partition();
  }
  for (auto steps = between(0, 2 * std::ssize(events)); steps > 0; --steps) {
    advance_some_partition();
    disturb();
  }
  std::ranges::shuffle(sources_, random_);
  for (const std::string& topic : sources_) driver_->resume(topic);
  settle();
}

void Trial::pipe(const Event& event, std::optional<std::int32_t> partition) {
  driver_->input<Key, std::optional<Value>>(event.topic).pipe({event.key, event.value, event.time, {}, partition});
}

void Trial::advance_some_partition() {
  const TopicPartition chosen = pick(paced_);
  driver_->step(chosen.topic, chosen.partition, between(1, 4));
}

void Trial::disturb() {
  if (percent(25)) driver_->commit();
  if (percent(10)) driver_->advance_wall_clock(600ms);
  if (percent(3)) driver_->restart();
  if (may_crash_ && percent(3)) driver_->crash_and_restart();
}

// Each stage that emits final results may wait for its interval.
void Trial::settle() {
  for (int stage = 0; stage < 3; ++stage) {
    driver_->commit();
    driver_->advance_wall_clock(1s);
  }
  driver_->commit();
}

// The second round closes the windows of the first, which may hold back those after them.
void Trial::close_windows(const std::vector<std::string>& topics) {
  closers_from_ = latest_ + closing_step * unit_;
  for (const Timestamp time : {closers_from_, closers_from_ + closing_step * unit_}) {
    for (const std::string& topic : topics) {
      for (std::int32_t partition = 0; partition < partitions; ++partition) {
        pipe({topic, "closer" + std::to_string(partition), 0, time}, partition);
      }
    }
    disturb();
    settle();
  }
}

void Trial::let_time_limits_pass() {
  for (int round = 0; round < 8; ++round) {
    driver_->advance_wall_clock(24h);
    driver_->commit();
  }
}

void Trial::check_late_copies(const Events& events, const std::string& output) {
  if (percent(50)) driver_->restart();
  const Outputs before = stream(output);
  const std::uint64_t dropped_before = dropped_records();
  constexpr int copies = 3;
  for (int i = 0; i < copies; ++i) pipe(pick(events));
  settle();
  CHECK(stream(output) == before);
  CHECK(dropped_records() >= dropped_before + copies);
}

Outputs Trial::stream(const std::string& topic) {
  Outputs outputs;
  for (const Record& record : driver_->written()) {
    if (record.topic != topic || record.timestamp >= closers_from_) continue;
    Output& output = outputs.emplace_back(Output{*record.key, -1, record.timestamp});
    if (record.value) ws::Serde<Value>::deserialize(*record.value, output.value).value();
  }
  std::ranges::sort(outputs);
  return outputs;
}

Value Trial::last_value(const std::string& topic) {
  const auto values = driver_->output<Key, Value>(topic).read_values();
  return values.empty() ? 0 : values.back();
}

Rows Trial::table(const std::string& topic) {
  Rows rows;
  for (const Record& record : driver_->written()) {
    if (record.topic != topic || record.timestamp >= closers_from_) continue;
    if (record.value) {
      ws::Serde<Value>::deserialize(*record.value, rows[*record.key]).value();
    } else {
      rows.erase(*record.key);
    }
  }
  return rows;
}

}  // namespace weir::model
