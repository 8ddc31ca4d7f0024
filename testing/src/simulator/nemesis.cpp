#include "testing/src/simulator/nemesis.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "client/src/endpoint.hpp"
#include "client/src/host/condition.hpp"

namespace weir::testing {
namespace {

using client::Duration;
using protocol::ApiKey;

struct FaultKind {
  Fault fault;
  const char* name;
  /// How often it is chosen, against the others.
  int weight;
};

constexpr std::array fault_kinds{
    FaultKind{Fault::crash, "crash", 3},
    FaultKind{Fault::power_loss, "power_loss", 2},
    FaultKind{Fault::lost_disk, "lost_disk", 1},
    FaultKind{Fault::freeze, "freeze", 4},
    FaultKind{Fault::partition, "partition", 4},
    FaultKind{Fault::lost_reply, "lost_reply", 5},
    FaultKind{Fault::late_reply, "late_reply", 3},
    FaultKind{Fault::late_request, "late_request", 4},
    FaultKind{Fault::leader_move, "leader_move", 3},
    FaultKind{Fault::coordinator_move, "coordinator_move", 3},
    FaultKind{Fault::broker_restart, "broker_restart", 1},
    FaultKind{Fault::rolling_deploy, "rolling_deploy", 1},
};

/// A fault that waits for a request picks one of these sets. An empty one takes any request.
const std::array<std::vector<ApiKey>, 7> ambushes{{
    {ApiKey::end_txn, ApiKey::offset_commit},
    {ApiKey::txn_offset_commit, ApiKey::offset_commit},
    {ApiKey::produce},
    {ApiKey::produce, ApiKey::add_partitions_to_txn, ApiKey::add_offsets_to_txn, ApiKey::init_producer_id},
    {ApiKey::join_group, ApiKey::sync_group, ApiKey::leave_group, ApiKey::consumer_group_heartbeat},
    {ApiKey::offset_fetch, ApiKey::list_offsets, ApiKey::find_coordinator, ApiKey::create_topics},
    {},
}};

constexpr int most_misses_in_a_row = 30;

class Nemesis {
 public:
  Nemesis(World& world, const Faults& faults) : world_(world), longest_(faults.longest) {
    for (const FaultKind& kind : fault_kinds) {
      if (faults.kinds.empty() || std::ranges::count(faults.kinds, kind.fault) > 0) {
        deck_.insert(deck_.end(), kind.weight, kind.fault);
      }
    }
    for (const std::string& server : world.cluster().bootstrap_servers()) {
      ports_.push_back(client::parse_endpoint(server).value().port);
    }
  }

  bool strike() {
    // Often the next comes while the last is still being dealt with.
    world_.pass(dice_.between(Duration{}, dice_.percent(80) ? longest_ / 16 : longest_ / 2));
    const Fault fault = dice_.pick(deck_);
    if (!hit_with(fault)) return false;
    ++world_.faults()[fault];
    return true;
  }

  void await_healing() {
    world_.pass(std::max(healed_at_ - scheduler_.now(), Duration{}) + client::Millis(10));
    world_.trace().tell("all faults have healed");
  }

 private:
  struct Target {
    Machine* machine = nullptr;
    /// Null unless the machine has just sent a request on it.
    LinkPtr link{};
    ApiKey request{};
  };

  bool hit_with(Fault fault) {
    switch (fault) {
      case Fault::crash:
      case Fault::power_loss:
      case Fault::lost_disk:
        return crash(fault);
      case Fault::freeze:
        return freeze();
      case Fault::partition:
        return partition();
      case Fault::lost_reply:
      case Fault::late_reply:
      case Fault::late_request:
        return spoil_exchange(fault);
      case Fault::leader_move:
        return move_leaders();
      case Fault::coordinator_move:
        return move_coordinator();
      case Fault::broker_restart:
        return restart_broker();
      case Fault::rolling_deploy:
        return deploy();
    }
    return false;
  }

  bool crash(Fault fault) {
    const Target target = choose_moment();
    if (target.machine == nullptr) return false;
    Machine& machine = *target.machine;
    const Duration downtime = draw_duration();
    bool is_dead = false;
    const auto die = [&](const std::string& when) {
      machine.crash();
      std::string what = "crashes";
      if (fault == Fault::lost_disk) what = machine.disk().wipe() ? "crashes and loses its disk" : what;
      if (fault == Fault::power_loss) {
        what = machine.disk().lose_power(dice_.bits()) ? "loses power and unsynced writes" : "loses power";
      }
      tell("{} {}{}, and is back after {}", machine.name(), what, when, in_seconds(downtime));
      repair_after(downtime, [&machine] { machine.start(); });
      is_dead = true;
    };
    if (!target.link && dice_.percent(50)) {
      machine.before_next_write([&] { die(" before a write"); });
      client::pause_until(scheduler_.now() + longest_ / 8);
      machine.before_next_write(nullptr);
    }
    if (!is_dead && machine.process() != nullptr) die(own_moment_of(target));
    return is_dead;
  }

  bool freeze() {
    const Target target = choose_moment();
    if (target.machine == nullptr) return false;
    const Duration duration = draw_duration();
    target.machine->process()->frozen_until = heals_after(duration);
    tell("{} freezes for {}{}", target.machine->name(), in_seconds(duration), own_moment_of(target));
    return true;
  }

  bool partition() {
    const Target target = choose_moment();
    if (target.machine == nullptr) return false;
    const Duration duration = draw_duration();
    const std::int32_t broker = dice_.percent(40) ? 0 : draw_broker();
    for (std::int32_t each = 1; each <= std::ssize(ports_); ++each) {
      if (broker == 0 || each == broker)
        network_.cut(*target.machine->process(), ports_[each - 1], heals_after(duration));
    }
    tell("{} is cut off from {} for {}{}", target.machine->name(),
         broker == 0 ? "all brokers" : fmt::format("broker {}", broker), in_seconds(duration), own_moment_of(target));
    return true;
  }

  bool spoil_exchange(Fault fault) {
    Target target = await_request(dice_.pick(ambushes));
    if (!target.link) target = await_request({});
    if (!target.link) return false;
    Link& link = *target.link;
    const std::string request = fmt::format("{}'s {}", target.machine->name(), to_string(target.request));
    if (fault == Fault::lost_reply) {
      const bool is_silent = dice_.percent(30);
      link.replies = is_silent ? Link::Replies::vanish : Link::Replies::break_the_link;
      tell("the reply to {} is lost{}", request, is_silent ? "" : " with its connection");
      return true;
    }
    const Duration delay = draw_duration();
    (fault == Fault::late_reply ? link.client : link.server).held_until = heals_after(delay);
    tell("{}{} is held up for {}", fault == Fault::late_reply ? "the reply to " : "", request, in_seconds(delay));
    return true;
  }

  bool move_leaders() {
    const Target target = choose_moment();
    const std::int32_t broker = draw_broker();
    if (ports_.size() == 1 || broker == stopped_broker_) return false;
    const int share = dice_.percent(50) ? 20 : 80;
    std::int32_t moved = 0;
    for (const auto& [topic, partitions] : cluster_.topics()) {
      for (std::int32_t partition = 0; partition < partitions; ++partition) {
        if (dice_.percent(share) && cluster_.move_leader({topic, partition}, broker)) ++moved;
      }
    }
    if (moved > 0) tell("broker {} takes the lead of {} partitions{}", broker, moved, moment_of(target));
    return moved > 0;
  }

  bool move_coordinator() {
    const Target target = choose_moment();
    const bool of_groups = dice_.percent(50);
    std::int32_t& latest = of_groups ? group_coordinator_ : transaction_coordinator_;
    const std::int32_t broker = draw_broker();
    if (ports_.size() == 1 || broker == latest || broker == stopped_broker_) return false;
    (of_groups ? cluster_.move_group_coordinators(broker) : cluster_.move_transaction_coordinators(broker)).value();
    latest = broker;
    tell("the {} coordinator moves to broker {}{}", of_groups ? "group" : "transaction", broker, moment_of(target));
    return true;
  }

  bool restart_broker() {
    if (stopped_broker_ != 0) return false;
    const Target target = choose_moment();
    const Duration downtime = draw_duration();
    stopped_broker_ = draw_broker();
    cluster_.stop_broker(stopped_broker_).value();
    tell("broker {} is down for {}{}", stopped_broker_, in_seconds(downtime), moment_of(target));
    repair_after(downtime, [this, &own = client::host()] {
      // An event runs on whichever thread went to sleep, and that one's clock may be racing.
      const auto start = [&cluster = cluster_, broker = std::exchange(stopped_broker_, 0)] {
        cluster.start_broker(broker).value();
      };
      own.start_thread({"repair"}, start);
    });
    return true;
  }

  bool deploy() {
    bool has_hit = false;
    for (Machine& machine : world_.machines()) {
      if (machine.process() == nullptr) continue;
      tell("a deploy restarts {}", machine.name());
      machine.ask_to_stop();
      world_.run_until(
          machine.name() + " has stopped", [&] { return machine.process() == nullptr; }, std::chrono::minutes(5));
      machine.start();
      world_.pass(dice_.between(Duration{}, longest_ / 16));
      has_hit = true;
    }
    return has_hit;
  }

  /// Lets time pass, and returns a machine that is up and not frozen, if there is one.
  Target choose_moment() {
    // So that restores meet compacted changelogs.
    if (dice_.percent(20)) cluster_.clean_logs();
    Target target = dice_.percent(70) ? await_request(dice_.pick(ambushes)) : Target{};
    // So that the fault falls before the request arrives, or before its reply does, or just after.
    if (target.link && dice_.percent(60)) world_.pass(dice_.between(Duration{}, client::Millis(4)));
    if (target.link && target.machine->process() != nullptr) return target;

    std::vector<Machine*> candidates;
    for (Machine& machine : world_.machines()) {
      const Process* process = machine.process();
      if (process != nullptr && process->frozen_until <= scheduler_.now()) candidates.push_back(&machine);
    }
    return {candidates.empty() ? nullptr : dice_.pick(candidates)};
  }

  /// Returns as soon as a machine has sent one of these, or after a while with no link.
  Target await_request(const std::vector<ApiKey>& keys) {
    Target target;
    network_.on_request([&](const LinkPtr& link, ApiKey key) {
      if (target.link || (!keys.empty() && std::ranges::count(keys, key) == 0)) return;
      for (Machine& machine : world_.machines()) {
        if (machine.process() != link->dialler) continue;
        target = {&machine, link, key};
        scheduler_.summon_director();
      }
    });
    const client::Time deadline = scheduler_.now() + longest_ / 4;
    while (!target.link && scheduler_.now() < deadline) scheduler_.sleep(&target, deadline);
    network_.on_request(nullptr);
    return target;
  }

  /// For a sentence about the machine itself.
  static std::string own_moment_of(const Target& target) {
    return target.link ? fmt::format(" as it sends {}", to_string(target.request)) : "";
  }

  static std::string moment_of(const Target& target) {
    return target.link ? fmt::format(" as {} sends {}", target.machine->name(), to_string(target.request)) : "";
  }

  /// Most are short, so that work goes on.
  Duration draw_duration() { return dice_.between(longest_ / 100, dice_.percent(65) ? longest_ / 8 : longest_); }
  std::int32_t draw_broker() { return static_cast<std::int32_t>(dice_.between(1, std::ssize(ports_))); }

  client::Time heals_after(Duration duration) {
    const client::Time end = scheduler_.now() + duration;
    healed_at_ = std::max(healed_at_, end);
    return end;
  }

  /// It is not called if the nemesis ends first, after a failure.
  void repair_after(Duration duration, std::function<void()> repair) {
    scheduler_.at(
        heals_after(duration),
        [weak = std::weak_ptr(repairs_.emplace_back(std::make_shared<std::function<void()>>(std::move(repair))))] {
          if (const auto due = weak.lock()) (*due)();
        });
  }

  template <class... Args>
  void tell(fmt::format_string<Args...> format, Args&&... args) {
    world_.trace().tell(fmt::format(format, std::forward<Args>(args)...));
  }

  World& world_;
  Scheduler& scheduler_ = world_.around().scheduler;
  Network& network_ = world_.around().network;
  Dice& dice_ = world_.around().dice;
  Cluster& cluster_ = world_.cluster();
  Duration longest_;
  /// Each kind as often as its weight.
  std::vector<Fault> deck_;
  /// By broker.
  std::vector<std::int32_t> ports_;
  // 0 is no broker.
  std::int32_t stopped_broker_ = 0;
  std::int32_t group_coordinator_ = 0;
  std::int32_t transaction_coordinator_ = 0;
  client::Time healed_at_{};
  std::vector<std::shared_ptr<std::function<void()>>> repairs_;
};

}  // namespace

std::string to_string(Fault fault) {
  const auto* kind = std::ranges::find(fault_kinds, fault, &FaultKind::fault);
  return kind != fault_kinds.end() ? kind->name : "unknown";
}

void validate(const Faults& faults) {
  const auto refuse = [](std::string cause) { throw Exception({ErrorCode::invalid_argument, std::move(cause)}); };
  if (faults.count < 0) refuse(fmt::format("there cannot be {} faults", faults.count));
  for (const Fault kind : faults.kinds) {
    if (std::ranges::count(fault_kinds, kind, &FaultKind::fault) == 0) {
      refuse(fmt::format("there is no kind of fault with the number {}", static_cast<int>(kind)));
    }
  }
  if (faults.longest < client::Millis(1) || faults.longest > std::chrono::hours(24)) {
    refuse(fmt::format("the longest fault must last from 1 ms to a day, and not {} ms", faults.longest.count()));
  }
}

std::int32_t inject(World& world, const Faults& faults, const std::function<void(std::int32_t)>& before_each) {
  validate(faults);
  if (faults.count == 0) return 0;
  Nemesis nemesis(world, faults);
  std::int32_t hits = 0;
  for (int misses = 0; hits < faults.count && misses < most_misses_in_a_row;) {
    before_each(hits);
    const bool has_hit = nemesis.strike();
    hits += has_hit ? 1 : 0;
    misses = has_hit ? 0 : misses + 1;
  }
  nemesis.await_healing();
  return hits;
}

}  // namespace weir::testing
