#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <random>

#include "tests/producer/support/rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Answer = protocol::ProduceResponse::Partition;

constexpr std::int32_t partition_count = 3;
constexpr std::size_t max_records_per_batch = 6;

/// One partition's log, with the checks that a broker makes of an idempotent producer.
class ModelLog {
 public:
  Answer append(std::string_view batch) {
    const protocol::BatchHeader header = header_of(batch);
    const Strings records = values_of(batch);
    if (records.size() > max_records_per_batch) return {.error_code = ErrorCode::message_too_large};
    if (std::ranges::any_of(records, [](const std::string& value) { return value.ends_with('!'); })) {
      return {.error_code = ErrorCode::invalid_record};
    }
    for (const Remembered& known : latest_) {
      if (header.producer_epoch == epoch_ && header.base_sequence == known.sequence &&
          header.record_count == known.count) {
        return {.base_offset = known.offset};
      }
    }
    if (header.producer_epoch < epoch_) return {.error_code = ErrorCode::invalid_producer_epoch};
    // A producer that the broker does not know may start anywhere.
    if (!latest_.empty()) {
      const std::int32_t next = header.producer_epoch > epoch_ ? 0 : latest_.back().sequence + latest_.back().count;
      if (header.base_sequence != next) return {.error_code = ErrorCode::out_of_order_sequence_number};
    }
    if (std::exchange(epoch_, header.producer_epoch) != header.producer_epoch) latest_.clear();
    latest_.push_back({header.base_sequence, header.record_count, std::ssize(values)});
    if (latest_.size() > 5) latest_.pop_front();
    values.insert(values.end(), records.begin(), records.end());
    return {.base_offset = latest_.back().offset};
  }

  Strings values;
  client::NodeId leader = 1;

 private:
  struct Remembered {
    std::int32_t sequence = 0;
    std::int32_t count = 0;
    std::int64_t offset = 0;
  };

  std::int16_t epoch_ = -1;
  std::deque<Remembered> latest_;
};

/// Brokers that lose requests and answers and swap leaders, around a real sender. Record n has the value "n".
class Simulation {
 public:
  /// With `has_holes`, records also fail for good: some are invalid, and some expire.
  Simulation(unsigned seed, bool has_holes)
      : rig({.linger = 2ms, .batch_size = 160, .delivery_timeout = has_holes ? 2s : 1h}),
        random_(seed),
        has_holes_(has_holes) {
    publish_leaders();
  }

  void run(int steps) {
    for (int i = 0; i < steps; ++i) {
      if (chance(50)) produce();
      if (chance(2)) logs[pick(partition_count)].leader = 1 + pick(2);
      if (chance(10)) publish_leaders();
      if (chance(40)) serve(1 + pick(2), true);
      step(client::Millis(chance(2) ? pick(1500) : pick(10)));
    }
  }

  void heal() {
    publish_leaders();
    for (int i = 0; i < 5000 && std::ssize(rig.reports) < produced; ++i) {
      serve(1 + i % 2, false);
      step(20ms);
    }
  }

  /// As when the deadline of `close()` has come. The brokers may still apply what is on its way.
  void close() {
    rig.accumulator.close({ErrorCode::closed, "the producer is closed"});
    rig.accumulator.seal_all();
    step({});
    rig.sender.abort(Error(ErrorCode::closed, "the producer closed"), rig.now);
    rig.deliveries.run_callbacks();
    for (const auto& [node, requests] : connections_) {
      for (const Produce& request : requests) apply(request, false);
    }
  }

  ProducerRig rig;
  std::array<ModelLog, partition_count> logs;
  int produced = 0;

 private:
  int pick(int bound) { return static_cast<int>(random_() % bound); }
  bool chance(int percent) { return pick(100) < percent; }

  void produce() {
    const std::int32_t partition = pick(partition_count);
    for (int count = chance(5) ? 10 : 1; count > 0; --count) {
      rig.add(std::to_string(produced++) + (has_holes_ && chance(2) ? "!" : ""), partition);
    }
  }

  void publish_leaders() {
    std::vector<client::NodeId> leaders(partition_count);
    std::ranges::transform(logs, leaders.begin(), &ModelLog::leader);
    rig.lead(leaders);
  }

  void step(client::Millis elapsed) {
    rig.step(elapsed);
    while (rig.requests() > 0) {
      Produce request = rig.take();
      connections_[request.route().node].push_back(std::move(request));
    }
  }

  void serve(client::NodeId node, bool has_faults) {
    std::deque<Produce>& requests = connections_[node];
    if (requests.empty()) return;
    if (!has_faults || !chance(12)) {
      requests.front().reply(apply(requests.front(), has_faults), rig.now);
      requests.pop_front();
      return;
    }
    // The connection breaks after the broker has applied some of its requests, and before the last few were written.
    const int applied = pick(static_cast<int>(requests.size()) + 1);
    const int written = applied + pick(3);
    for (int i = 0; !requests.empty(); ++i, requests.pop_front()) {
      if (i < applied) apply(requests.front(), has_faults);
      requests.front().disconnect(rig.now, i < written);
    }
  }

  protocol::ProduceResponse apply(const Produce& request, bool has_faults) {
    protocol::ProduceResponse::Topic topic{.topic_id = ProducerRig::topic_id};
    for (const auto& [index, records] : request->topic_data.at(0).partition_data) {
      Answer answer;
      if (logs[index].leader != request.route().node) {
        answer.error_code = ErrorCode::not_leader_or_follower;
      } else if (has_faults && chance(5)) {
        answer.error_code = ErrorCode::not_enough_replicas;
      } else {
        answer = logs[index].append(*records);
        const bool may_time_out = has_faults && answer.error_code == ErrorCode::none;
        if (may_time_out && chance(5)) answer.error_code = ErrorCode::request_timed_out;
      }
      answer.index = index;
      topic.partition_responses.push_back(answer);
    }
    return {.responses = {topic}};
  }

  std::mt19937 random_;
  bool has_holes_;
  std::map<client::NodeId, std::deque<Produce>> connections_;
};

bool rises_strictly(const Strings& values) {
  return std::ranges::adjacent_find(values, std::ranges::greater_equal(),
                                    [](const std::string& value) { return std::stoi(value); }) == values.end();
}

bool tells_the_truth(const Report& report, const Strings& log) {
  const auto found = std::ranges::find(log, report.value);
  if (!report.error) return found != log.end() && found - log.begin() == report.offset;
  return report.persistence == Persistence::unknown || found == log.end();
}

void check_history(const Simulation& simulation) {
  const std::vector<Report>& reports = simulation.rig.reports;
  REQUIRE(std::ssize(reports) == simulation.produced);
  std::array<Strings, partition_count> reported;
  for (const Report& report : reports) {
    reported.at(report.partition).push_back(report.value);
    if (!tells_the_truth(report, simulation.logs[report.partition].values)) FAIL("misreported " << report.value);
  }
  for (std::int32_t partition = 0; partition < partition_count; ++partition) {
    REQUIRE(rises_strictly(simulation.logs[partition].values));
    REQUIRE(rises_strictly(reported[partition]));
  }
}

TEST_CASE("under lost requests, lost answers and leader moves no record is lost, repeated or reordered") {
  const bool has_holes = GENERATE(false, true);
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(has_holes, seed);
    Simulation simulation(seed, has_holes);
    simulation.run(500);
    simulation.heal();
    check_history(simulation);
    if (has_holes) continue;
    REQUIRE(std::ranges::none_of(simulation.rig.reports, [](const Report& r) { return r.error.has_value(); }));
  }
}

TEST_CASE("a close at any point of a faulty run reports each record once, and truthfully") {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    CAPTURE(seed);
    Simulation simulation(seed, seed % 2 == 0);
    simulation.run(static_cast<int>(seed % 97));
    simulation.close();
    check_history(simulation);
  }
}

}  // namespace
}  // namespace weir::test
