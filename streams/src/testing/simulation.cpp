#include <algorithm>
#include <deque>
#include <iterator>
#include <ranges>
#include <set>
#include <utility>

#include <weir/streams/simulation.hpp>

#include "streams/src/config/streams_config.hpp"
#include "streams/src/testing/deployment.hpp"
#include "streams/src/testing/output_check.hpp"
#include "streams/src/testing/test_plan.hpp"
#include "testing/src/simulator/nemesis.hpp"

namespace weir::streams {
namespace {

constexpr std::int32_t most_instances = 100;

/// A config from production works as it is, and reaches nothing outside.
void point_at_the_model(Config& config) {
  config.client.bootstrap_servers = {"simulation.invalid:9092"};
  config.client.security_protocol = SecurityProtocol::plaintext;
  config.client.ssl = {};
  config.client.sasl = {};
  config.client.network_thread = nullptr;
  for (ClientOverrides* inner : {&config.consumer.client, &config.restore_consumer.client,
                                 &config.global_consumer.client, &config.producer.client, &config.admin}) {
    inner->bootstrap_servers.clear();
    inner->security_protocol.reset();
    inner->ssl = {};
    inner->sasl = {};
  }
}

SimulationOptions checked(SimulationOptions options) {
  check_partition_counts(options.partitions, options.topics);
  testing::validate(options.faults);
  if (options.instances < 1 || options.instances > most_instances) {
    misuse("a simulation has 1 to {} instances, and not {}", most_instances, options.instances);
  }
  if (options.quiet_time.count() < 0 || options.quiet_time > std::chrono::hours(24)) {
    misuse("the quiet time must last from 0 ms to a day, and not {} ms", options.quiet_time.count());
  }
  if (options.config.application_id.empty()) options.config.application_id = "test";
  point_at_the_model(options.config);
  validate(options.config).value();
  return options;
}

std::optional<std::string> owned_bytes(NullableBytes bytes) {
  return bytes ? std::optional(std::string(*bytes)) : std::nullopt;
}

}  // namespace

class Simulation::Impl {
 public:
  Impl(Topology topology, SimulationOptions options)
      : topology_(std::move(topology)),
        options_(checked(std::move(options))),
        plan_(plan_for_test(topology_, options_.config.application_id, options_.topics)),
        kinds_(kinds_of_outputs(plan_)),
        topics_(options_.topics) {
    const TopologyLayout layout = plan_.layout();
    for (const SubtopologyLayout& subtopology : layout.subtopologies) {
      inputs_.insert(subtopology.source_topics.begin(), subtopology.source_topics.end());
    }
    for (const GlobalGroup& group : plan_.globals) inputs_.insert(group.topic);
    for (const std::string& topic : inputs_) topics_.try_emplace(topic, options_.partitions);
    const auto computed = kinds_.extract("");
    if (computed) {
      for (const std::string& topic : std::views::keys(options_.topics)) kinds_.try_emplace(topic, computed.mapped());
    }
    if (!dead_letters().empty()) kinds_.try_emplace(dead_letters());
    for (const auto& [topic, comparison] : options_.comparisons) {
      if (!kinds_.contains(topic)) misuse("the topic '{}' cannot be compared, as it is no output", topic);
      kinds_[topic].comparison = comparison;
    }
    for (const std::string& topic : std::views::keys(kinds_)) topics_.try_emplace(topic, options_.partitions);
  }

  const testing::Faults& usual_faults() const { return options_.faults; }
  Deployment* faulty() { return runs_ ? &runs_->faulty : nullptr; }

  void pipe(const std::string& topic, const TestRecord<NullableBytes, NullableBytes>& record) {
    check_is_input(inputs_, topic);
    if (record.partition && (*record.partition < 0 || *record.partition >= topics_.at(topic))) {
      misuse("the topic '{}' has no partition {}", topic, *record.partition);
    }
    // All runs need the same input, but share no clock.
    const Timestamp timestamp = record.timestamp ? *record.timestamp : next_timestamp_++;
    (is_global_topic(plan_, topic) ? piped_to_globals_ : piped_)
        .push_back(
            {topic, {owned_bytes(record.key), owned_bytes(record.value), timestamp, record.headers, record.partition}});
  }

  void run(const testing::Faults& faults) {
    testing::validate(faults);
    if (has_failed_) throw Exception({ErrorCode::illegal_state, "the simulation has failed, and cannot go on"});
    has_failed_ = true;
    std::vector<PipedRecord> input = std::exchange(piped_to_globals_, {});
    std::ranges::move(std::exchange(piped_, {}), std::back_inserter(input));
    if (!runs_) {
      // No input may come from the future.
      for (const PipedRecord& piped : input) start_time_ = std::max(start_time_, *piped.record.timestamp);
      runs_.emplace(setup());
    }
    script_.push_back({std::move(input), faults});
    runs_->catch_up(script_);
    if (options_.compare) compare();
    has_failed_ = false;
  }

  const weir::Record* peek(const std::string& topic) {
    if (!outputs_.contains(topic)) check_is_output(plan_, dead_letters(), topic);
    if (!runs_) throw Exception({ErrorCode::illegal_state, "a simulation has no output before it has run"});
    Output& output = outputs_[topic];
    if (output.taken == output.records.size()) fetch_new_records(topic, output);
    return output.taken < output.records.size() ? &output.records[output.taken] : nullptr;
  }

  const weir::Record& take(const std::string& topic) {
    const weir::Record* record = peek(topic);
    if (record == nullptr) misuse("the topic '{}' has no unread record", topic);
    ++outputs_[topic].taken;
    return *record;
  }

 private:
  /// What one call of `run` was given.
  struct Act {
    std::vector<PipedRecord> input;
    testing::Faults faults;
  };

  /// The same input with faults and, if the two are to be compared, on one instance without.
  struct Runs {
    explicit Runs(Deployment::Setup setup) : faulty(setup) {
      setup.options.instances = 1;
      if (setup.options.compare) flawless.emplace(std::move(setup));
    }

    void catch_up(const std::vector<Act>& script) {
      for (; acts < script.size(); ++acts) {
        if (flawless) flawless->run(script[acts].input, {.count = 0});
        faulty.run(script[acts].input, script[acts].faults);
      }
    }

    std::optional<std::string> difference_in(const std::string& topic, Comparison comparison, bool may_repeat) {
      return find_difference(faulty.read(topic), flawless->read(topic), comparison, may_repeat);
    }

    Deployment faulty;
    std::optional<Deployment> flawless;
    std::size_t acts = 0;
  };

  struct Output {
    std::deque<weir::Record> records;
    std::size_t taken = 0;
    /// By partition.
    std::map<std::int32_t, std::int64_t> next_offsets;
  };

  const std::string& dead_letters() const { return options_.config.errors_dead_letter_queue_topic_name; }

  Deployment::Setup setup() const { return {topology_, plan_, options_, topics_, start_time_}; }

  void compare() {
    for (const auto& [topic, kind] : kinds_) {
      const bool may_repeat = !is_exactly_once(options_.config);
      const auto difference = runs_->difference_in(topic, kind.comparison, may_repeat);
      if (!difference) continue;
      if (kind.follows_a_table && options_.config.statestore_cache_max_bytes > 0 &&
          !without_caches().difference_in(topic, kind.comparison, may_repeat)) {
        runs_->faulty.world().trace().record(fmt::format("only the caches make a difference in '{}'", topic));
        continue;
      }
      std::string reason = fmt::format("in the topic '{}', {}", topic, *difference);
      if (runs_->faulty.dropped_records() + runs_->flawless->dropped_records() > 0) {
        reason += "; operators have dropped records, so check that the input is within its grace period";
      }
      runs_->faulty.world().fail(reason);
    }
  }

  Runs& without_caches() {
    if (!runs_without_caches_) {
      Deployment::Setup uncached = setup();
      uncached.options.config.statestore_cache_max_bytes = 0;
      runs_without_caches_.emplace(std::move(uncached));
    }
    runs_without_caches_->catch_up(script_);
    return *runs_without_caches_;
  }

  void fetch_new_records(const std::string& topic, Output& output) {
    for (weir::Record& record : runs_->faulty.read(topic)) {
      std::int64_t& next = output.next_offsets[record.partition];
      if (record.offset < next) continue;
      next = record.offset + 1;
      output.records.push_back(std::move(record));
    }
  }

  Topology topology_;
  SimulationOptions options_;
  Plan plan_;
  std::map<std::string, OutputKind> kinds_;
  std::map<std::string, std::int32_t> topics_;
  std::set<std::string> inputs_;
  Timestamp start_time_ = testing::SimulatorOptions().wall_clock_time;
  Timestamp next_timestamp_ = start_time_;
  std::vector<PipedRecord> piped_to_globals_;
  std::vector<PipedRecord> piped_;
  std::map<std::string, Output> outputs_;
  bool has_failed_ = false;
  std::vector<Act> script_;
  std::optional<Runs> runs_;
  std::optional<Runs> runs_without_caches_;
};

Simulation::Simulation(const Topology& topology, SimulationOptions options)
    : impl_(std::make_unique<Impl>(topology, std::move(options))) {}

Simulation::~Simulation() = default;

void Simulation::run() { impl_->run(impl_->usual_faults()); }
void Simulation::run(const testing::Faults& faults) { impl_->run(faults); }

std::map<testing::Fault, std::int32_t> Simulation::faults() const {
  return impl_->faulty() != nullptr ? impl_->faulty()->world().faults() : std::map<testing::Fault, std::int32_t>();
}

std::uint64_t Simulation::dropped_records() const {
  return impl_->faulty() != nullptr ? impl_->faulty()->dropped_records() : 0;
}

std::string Simulation::trace() const {
  return impl_->faulty() != nullptr ? impl_->faulty()->world().trace().text() : "";
}

void Simulation::pipe(const std::string& topic, const TestRecord<NullableBytes, NullableBytes>& record) {
  impl_->pipe(topic, record);
}

const weir::Record* Simulation::peek(const std::string& topic) const { return impl_->peek(topic); }
const weir::Record& Simulation::take(const std::string& topic) { return impl_->take(topic); }

}  // namespace weir::streams
