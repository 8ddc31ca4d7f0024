#include "streams/src/testing/deployment.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <tuple>
#include <utility>

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <weir/metrics.hpp>

#include "client/src/host/condition.hpp"
#include "streams/src/config/streams_config.hpp"
#include "streams/src/testing/test_plan.hpp"
#include "testing/src/simulator/nemesis.hpp"

namespace weir::streams {
namespace {

using namespace std::chrono_literals;

/// Without any progress. It outlasts the default `task.timeout.ms` and `max.poll.interval.ms`.
constexpr client::Millis longest_standstill = 6min;
constexpr client::Millis rest_look_interval = 250ms;
/// Punctuators on the wall clock may write for ever. A run then ends after this many quiet times.
constexpr int most_quiet_times = 10;

std::uint64_t dropped_by(const Application& application) {
  return static_cast<std::uint64_t>(application.metrics().sum("weir_streams_dropped_records_total").value_or(0));
}

/// Enters a world for as long as it lives.
auto stay_in(testing::World& world) {
  world.enter();
  return absl::Cleanup([&world] { world.leave(); });
}

void shorten_default_timeouts(Config& config, client::Millis longest_fault) {
  const ClientConfig usual;
  const ConsumerConfig usual_member;
  const auto part = [&](int percent, client::Millis least, client::Millis usual_value) {
    return std::min(std::max(longest_fault * percent / 100, least), usual_value);
  };
  const auto shorten = [&](client::Millis ClientConfig::* timeout, int percent, client::Millis least) {
    if (config.client.*timeout == usual.*timeout) config.client.*timeout = part(percent, least, usual.*timeout);
  };
  shorten(&ClientConfig::request_timeout, 40, 1'500ms);
  shorten(&ClientConfig::socket_connection_setup_timeout, 25, 1s);

  ConsumerOverrides& member = config.consumer;
  if (!member.session_timeout) {
    const client::Millis least = std::max<client::Millis>(1s, 3 * member.heartbeat_interval.value_or(0ms));
    member.session_timeout = part(40, least, usual_member.session_timeout);
  }
  if (!member.heartbeat_interval) {
    member.heartbeat_interval = std::min(*member.session_timeout / 5, usual_member.heartbeat_interval);
  }
  if (!config.producer.transaction_timeout) {
    const client::Millis least = std::max<client::Millis>(1s, 2 * commit_interval_of(config));
    config.producer.transaction_timeout = part(60, least, transaction_timeout_of(config));
  }
}

}  // namespace

Deployment::Deployment(Setup setup)
    : setup_(std::move(setup)),
      world_({setup_.options.seed, setup_.options.cluster, setup_.wall_clock_time, setup_.options.trace_requests}) {
  const auto inside = stay_in(world_);
  for (const auto& [topic, partitions] : setup_.topics) {
    world_.cluster().create_topic(topic, partitions, {{"retention.ms", "-1"}}).value();
  }
}

void Deployment::run(std::span<const PipedRecord> input, const testing::Faults& faults) {
  const auto inside = stay_in(world_);
  longest_fault_ = std::max(longest_fault_, faults.longest);
  std::size_t written = 0;
  const auto write_until = [&](std::size_t end) {
    if (end > written) write(input.subspan(written, end - written));
    written = std::max(written, end);
  };
  // Nothing aligns a global store in time with a stream, so only what it has loaded before gives one result.
  const auto is_global = [&](const PipedRecord& piped) { return is_global_topic(setup_.plan, piped.topic); };
  write_until(std::ranges::partition_point(input, is_global) - input.begin());
  if (!std::exchange(has_started_, true)) {
    if (setup_.options.backlog) write_until(input.size());
    start_instances();
  } else if (written > 0) {
    await_rest();
  }
  const std::size_t first = written;
  testing::inject(world_, faults,
                  [&](std::int32_t hits) { write_until(first + (input.size() - first) * (hits + 1) / faults.count); });
  write_until(input.size());
  await_rest();
}

void Deployment::start_instances() {
  for (std::int32_t number = 1; number <= setup_.options.instances; ++number) {
    world_.add_machine(fmt::format("instance {}", number),
                       [this, number](const std::stop_token& stop) { supervise(number, stop); });
  }
}

// No process can tell a late JoinGroup of its predecessor from a second process with its static id.
void Deployment::supervise(std::int32_t number, const std::stop_token& stop) {
  const client::Time start = client::host().now();
  const bool has_predecessor = !started_.insert(number).second;
  std::optional<Error> error = run_instance(number, stop);
  const bool is_soon = client::host().now() - start <= 2 * longest_fault_;
  if (error && error->code() == ErrorCode::fenced_instance_id && has_predecessor && is_soon &&
      !testing::has_crashed()) {
    world_.trace().tell(
        fmt::format("instance {} is fenced by a late request of its last process, and restarts", number));
    error = run_instance(number, stop);
  }
  if (error) throw Exception(*error);
}

std::optional<Error> Deployment::run_instance(std::int32_t number, const std::stop_token& stop) {
  std::stop_source over;
  const std::stop_callback on_stop(stop, [&] { over.request_stop(); });
  const auto on_state = [&](State /*from*/, State to) {
    if (to == State::error) over.request_stop();
  };
  auto application = Application::open(setup_.topology, config_of(number), {.state_changed = on_state}).value();
  if (!testing::has_crashed()) instances_[number] = &application;
  const absl::Cleanup forget = [&] {
    dropped_before_ += dropped_by(application);
    std::erase_if(instances_, [&](const auto& entry) { return entry.second == &application; });
  };
  application.start().value();
  client::pause_until(client::never, over.get_token());
  // Faults may well keep it from its last commit, and that is no failure.
  while (application.state() != State::not_running) std::ignore = application.close();
  return application.error();
}

Config Deployment::config_of(std::int32_t number) {
  Config config = setup_.options.config;
  const ClientConfig simulated = world_.client_config();
  ClientConfig& common = config.client;
  common.log_sink = [trace = simulated.log_sink, own = common.log_sink,
                     level = common.log_level](const LogEvent& event) {
    trace(event);
    if (own && event.level >= level && !testing::has_crashed()) own(event);
  };
  common.log_level = std::min(common.log_level, simulated.log_level);
  common.bootstrap_servers = simulated.bootstrap_servers;
  common.client_id = fmt::format("{}-{}", common.client_id.empty() ? config.application_id : common.client_id, number);
  if (auto& id = config.consumer.group_instance_id; id && !id->empty()) *id += fmt::format("-{}", number);
  shorten_default_timeouts(config, setup_.options.faults.longest);
  return config;
}

void Deployment::write(std::span<const PipedRecord> input) {
  for (const auto& [topic, record] : input) {
    std::vector<HeaderView> headers;
    headers.reserve(record.headers.size());
    for (const Header& header : record.headers) headers.push_back({header.key, header.value});
    world_.cluster().append({topic, record.partition, record.key, record.value, headers, record.timestamp}).value();
  }
  world_.trace().record(fmt::format("{} input records are written", input.size()));
}

void Deployment::await_rest() {
  testing::Cluster& cluster = world_.cluster();
  const client::Millis quiet_time = setup_.options.quiet_time;
  std::pair<Offsets, PartitionOffsets> last;
  client::Time changed_at = client::host().now();
  client::Time quiet_since = changed_at;
  client::Time give_up_on_quiet = client::never;
  while (true) {
    std::pair present(cluster.committed_offsets(setup_.options.config.application_id), PartitionOffsets());
    for (const std::string& topic : std::views::keys(setup_.topics)) {
      present.second.merge(cluster.record_ends(topic).value());
    }
    const client::Time now = client::host().now();
    const std::string unfinished = unfinished_work();
    if (std::exchange(last, present) != present) changed_at = quiet_since = now;
    if (!unfinished.empty()) quiet_since = now;
    if (unfinished.empty()) {
      give_up_on_quiet = std::min(give_up_on_quiet, client::after(now, most_quiet_times * quiet_time));
      if (now >= std::min(client::after(quiet_since, quiet_time), give_up_on_quiet)) return;
    } else if (now >= changed_at + longest_standstill) {
      world_.fail(fmt::format("nothing has moved for {}: {}", testing::in_seconds(longest_standstill), unfinished));
    }
    world_.pass(rest_look_interval);
  }
}

std::string Deployment::unfinished_work() {
  for (std::int32_t number = 1; number <= setup_.options.instances; ++number) {
    const auto found = instances_.find(number);
    const State state = found != instances_.end() ? found->second->state() : State::created;
    if (state != State::running) return fmt::format("instance {} is {}", number, to_string(state));
  }
  testing::Cluster& cluster = world_.cluster();
  const Offsets committed = cluster.committed_offsets(setup_.options.config.application_id);
  for (const std::string& topic : setup_.plan.source_topics()) {
    const PartitionOffsets ends = cluster.record_ends(topic).value();
    for (const auto& [partition, end] : ends) {
      const auto found = committed.find(partition);
      const std::int64_t offset = found != committed.end() ? found->second.offset : 0;
      if (offset < end) return fmt::format("{} is committed up to {} of {}", to_string(partition), offset, end);
    }
  }
  return cluster.has_open_transactions() ? "a transaction is open" : "";
}

std::vector<weir::Record> Deployment::read(const std::string& topic) {
  const auto inside = stay_in(world_);
  auto records = world_.cluster().read(topic);
  return records ? std::move(*records) : std::vector<weir::Record>();
}

std::uint64_t Deployment::dropped_records() {
  const auto inside = stay_in(world_);
  std::uint64_t dropped = dropped_before_;
  for (const Application* application : std::views::values(instances_)) dropped += dropped_by(*application);
  return dropped;
}

}  // namespace weir::streams
