#include "tests/model/trial.hpp"

#include <cstdlib>
#include <numeric>
#include <ostream>

#include "producer/src/base/partitioner.hpp"
#include "tests/model/stage.hpp"
#include "tests/support/catch.hpp"

namespace weir::model {
namespace {

constexpr int events_per_trial = 40;
/// Enough that each fault finds work in progress.
constexpr int events_per_simulation = 120;
/// Far more than any window, in units.
constexpr Timestamp closing_step = 10'000;

/// A key that no event has, and that hashes to this partition.
Key key_in(std::int32_t partition, std::int32_t partitions) {
  for (int number = 0;; ++number) {
    const Key key = "closer" + std::to_string(number);
    if ((producer::murmur2(key) & 0x7fffffff) % partitions == partition) return key;
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Output& output) {
  return out << output.key << "=" << output.value << "@" << output.time;
}

std::vector<int> seeds(int quick_few) {
  if (const char* only = std::getenv("WEIR_SEED")) return {std::stoi(only)};
  const char* count = std::getenv("WEIR_SEEDS");
  std::vector<int> all(count != nullptr ? std::stoi(count) : quick_few);
  std::iota(all.begin(), all.end(), 1);
  return all;
}

bool is_simulating() { return std::getenv("WEIR_SIMULATE") != nullptr; }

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

Trial::Trial(int seed) : seed_(seed), random_(seed) {
  unit_ = pick<Timestamp>({1, 1, 10'000});
  partitions = pick<std::int32_t>({1, 2, 3, 4});
  is_backlog = percent(is_simulating() ? 10 : 50);
}

Trial::~Trial() = default;

std::int64_t Trial::between(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
}

Events Trial::draw(const InputShape& shape) {
  // Windows are cut short at time 0.
  latest_ = percent(30) ? 0 : 1'600'000'000'000;
  const std::int64_t keys = between(1, 5);
  Events events;
  for (int i = 0; i < (is_simulating() ? events_per_simulation : events_per_trial); ++i) {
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
  if (is_simulating()) return simulate(builder.build(), events);
  stage_ = on_test_driver(*this, builder.build());
  stage_->run(events);
}

void Trial::simulate(const ws::Topology& topology, const Events& events) {
  stage_ = in_simulation(*this, topology);
  stage_->run(events);
}

void Trial::go_on(const Events& events) { stage_->go_on(events); }

// The second round closes the windows of the first, which may hold back those after them.
void Trial::close_windows(const std::vector<std::string>& topics) {
  closers_from_ = latest_ + closing_step * unit_;
  for (const Timestamp time : {closers_from_, closers_from_ + closing_step * unit_}) {
    Events closers;
    for (const std::string& topic : topics) {
      for (std::int32_t partition = 0; partition < partitions; ++partition) {
        closers.push_back({topic, key_in(partition, partitions), 0, time});
      }
    }
    stage_->go_on(closers);
  }
}

void Trial::let_time_limits_pass() { stage_->let_time_limits_pass(); }

void Trial::check_late_copies(const Events& events, const std::string& output) {
  const Outputs before = stream(output);
  const std::uint64_t dropped_before = dropped_records();
  const Events copies{pick(events), pick(events), pick(events)};
  stage_->go_on(copies);
  CHECK(stream(output) == before);
  CHECK(dropped_records() >= dropped_before + copies.size());
}

std::uint64_t Trial::dropped_records() { return stage_->dropped_records(); }

Outputs Trial::stream(const std::string& topic) {
  Outputs outputs;
  for (const Record& record : stage_->written(topic)) {
    if (record.timestamp >= closers_from_) continue;
    Output& output = outputs.emplace_back(Output{*record.key, -1, record.timestamp});
    if (record.value) ws::Serde<Value>::deserialize(*record.value, output.value).value();
  }
  std::ranges::sort(outputs);
  return outputs;
}

Value Trial::last_value(const std::string& topic) {
  const std::vector<Record> records = stage_->written(topic);
  Value value = 0;
  if (!records.empty() && records.back().value) ws::Serde<Value>::deserialize(*records.back().value, value).value();
  return value;
}

Rows Trial::table(const std::string& topic) {
  Rows rows;
  for (const Record& record : stage_->written(topic)) {
    if (record.timestamp >= closers_from_) continue;
    if (record.value) {
      ws::Serde<Value>::deserialize(*record.value, rows[*record.key]).value();
    } else {
      rows.erase(*record.key);
    }
  }
  return rows;
}

}  // namespace weir::model
