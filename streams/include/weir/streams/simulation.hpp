#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include <weir/streams/streams_config.hpp>
#include <weir/streams/test_topics.hpp>
#include <weir/streams/topology.hpp>
#include <weir/testing/cluster.hpp>
#include <weir/testing/faults.hpp>

namespace weir::streams {

/// What of an output topic must be the same with and without faults. Keys and values count, and nothing else.
enum class Comparison {
  records,      ///< All of them, in any order. Under at-least-once they may repeat.
  last_values,  ///< Each key's last. It is the default behind a table, and behind a processor with a store.
  none,
};

struct SimulationOptions {
  /// Decides all that is left to chance: which thread runs next, how long a packet takes, and every fault.
  std::uint64_t seed = 1;
  /// For each instance. The brokers and the security settings are replaced. An empty `application_id` becomes "test".
  /// Session, request and transaction timeouts that are left at their defaults become shorter than the longest fault.
  Config config{};
  std::int32_t instances = 3;
  /// Of each topic that `topics` does not name. Internal topics get the counts that they would on a broker.
  std::int32_t partitions = 3;
  /// Partition counts, by topic. List here the topics that a pattern reads, and those whose names a sink computes.
  std::map<std::string, std::int32_t> topics{};
  /// For each run.
  testing::Faults faults{};
  /// Whether all input of the first run waits when the instances start. Otherwise it comes among the faults.
  bool backlog = false;
  /// Whether a run checks its outputs against those of the same input without faults.
  bool compare = true;
  /// By topic, where the default is not the one.
  std::map<std::string, Comparison> comparisons{};
  /// A run ends once all input is committed and nothing has changed for this long. Let it outlast your idle timeouts.
  std::chrono::milliseconds quiet_time{3'000};
  testing::ClusterOptions cluster{};
  /// Gives each request a line in the trace.
  bool trace_requests = false;
};

/// Runs a topology on several real Applications, with their real clients, against a model cluster, in virtual time and
/// under faults. One thread at a time runs, so processors need no locks, but they must not wait for anything outside
/// Weir. Only the thread that made it may use it. Every failure is thrown as `Exception`.
class Simulation : public detail::TestTopics {
 public:
  explicit Simulation(const Topology& topology, SimulationOptions options = {});
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation() override;

  /// Writes what has been piped since the last run to the topics, in that order and among the faults. Then it waits
  /// until all has healed and is processed, and compares the outputs. If they differ, or an instance fails or gets
  /// stuck, it throws the seed and the story of what happened. Otherwise it may be called again, with more input.
  void run();
  /// The same with other faults.
  void run(const testing::Faults& faults);

  /// How many faults of each kind have hit.
  std::map<testing::Fault, std::int32_t> faults() const;
  /// How often operators have left out a record, for being late or having a null where none may be. One that is
  /// processed again after a fault counts again.
  std::uint64_t dropped_records() const;
  /// The faults and the instances' logs, and a digest of all bytes on the wire. The same program and seed give the
  /// same.
  std::string trace() const;

 private:
  class Impl;

  void pipe(const std::string& topic, const TestRecord<NullableBytes, NullableBytes>& record) override;
  const weir::Record* peek(const std::string& topic) const override;
  const weir::Record& take(const std::string& topic) override;

  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::streams
