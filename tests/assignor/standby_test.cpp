#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <weir/task_assignor.hpp>

#include "tests/support/catch.hpp"

namespace weir::streams {
namespace {

using Counts = std::vector<int>;
constexpr std::int64_t large = 1'000'000;

/// An application whose instances keep the state of what they hold, and lose the rest.
struct Cluster {
  struct Place {
    int instance = 0;
    std::string thread{};

    friend bool operator==(const Place&, const Place&) = default;
  };

  ApplicationState state;
  std::map<TaskId, Place> actives;
  std::map<TaskId, std::vector<Place>> standbys;
  bool probing = false;
  /// In the last round: tasks that changed thread, and those that got an instance with more to restore.
  int moved = 0;
  int stalled = 0;
  int instances_added = 0;

  void add_tasks(int count, std::int64_t changelog_size = large, int weight = 1) {
    const int subtopology = state.tasks.empty() ? 0 : state.tasks.back().id.subtopology + 1;
    const bool logged = changelog_size >= 0;
    for (int partition = 0; partition < count; ++partition) {
      state.tasks.push_back(
          {{subtopology, partition}, std::vector<TopicPartition>(weight), logged, logged, logged ? changelog_size : 0});
    }
  }

  InstanceInfo& add_instance(int threads = 1) {
    InstanceInfo& instance = state.instances.emplace_back();
    instance.process_id.bytes[0] = static_cast<std::uint8_t>(++instances_added);
    for (int i = 0; i < threads; ++i) {
      instance.threads.push_back({.member_id = std::to_string(instances_added) + "/" + std::to_string(i)});
    }
    return instance;
  }

  void remove_instance(std::size_t index) { state.instances.erase(state.instances.begin() + static_cast<int>(index)); }

  /// Checks what must hold for every assignment.
  void rebalance() {
    TaskAssignment assignment = default_task_assignor()->assign(state).value();
    const auto before = std::exchange(actives, {});
    standbys.clear();
    probing = assignment.probing_rebalance;
    bool has_duplicate = false;
    for (InstanceInfo& instance : state.instances) {
      std::set<TaskId> held;
      for (ThreadInfo& thread : instance.threads) {
        thread.previous_tasks = assignment.threads[thread.member_id];
        const Place place{instance.process_id.bytes[0], thread.member_id};
        for (const auto& [id, role] : thread.previous_tasks) {
          has_duplicate |= !held.insert(id).second;
          if (role == TaskRole::standby) standbys[id].push_back(place);
          if (role == TaskRole::active) has_duplicate |= !actives.emplace(id, place).second;
        }
      }
    }
    REQUIRE(!has_duplicate);
    REQUIRE(actives.size() == state.tasks.size());
    REQUIRE(warmups() <= state.config.max_warmup_replicas);
    REQUIRE((probing || warmups() == 0));
    moved = stalled = 0;
    for (const TaskInfo& task : state.tasks) {
      if (before.contains(task.id) && before.at(task.id) != actives.at(task.id)) ++moved;
      if (is_stalled(task)) ++stalled;
    }
  }

  bool is_stalled(const TaskInfo& task) const {
    bool could_run = false;
    for (const InstanceInfo& instance : state.instances) {
      const auto lag = instance.lags.contains(task.id) ? instance.lags.at(task.id) : task.changelog_size;
      if (lag > state.config.acceptable_recovery_lag) continue;
      if (instance.process_id.bytes[0] == actives.at(task.id).instance) return false;
      could_run = true;
    }
    return could_run;
  }

  /// The standbys beyond those that each task must have.
  int warmups() {
    const int wanted = std::min(state.config.num_standby_replicas, static_cast<int>(state.instances.size()) - 1);
    int extra = 0;
    bool is_valid = true;
    for (const TaskInfo& task : state.tasks) {
      const int count = static_cast<int>(standbys[task.id].size());
      is_valid &= task.logged ? count >= wanted : count == 0;
      if (task.logged) extra += count - wanted;
    }
    REQUIRE(is_valid);
    return extra;
  }

  /// Every copy gets this much closer to the end of its changelog.
  void restore(std::int64_t offsets = large) {
    for (InstanceInfo& instance : state.instances) {
      const auto before = std::exchange(instance.lags, {});
      for (const ThreadInfo& thread : instance.threads) {
        for (const auto& [id, role] : thread.previous_tasks) {
          const TaskInfo& task = *std::ranges::lower_bound(state.tasks, id, {}, &TaskInfo::id);
          const std::int64_t lag = before.contains(id) ? before.at(id) : task.changelog_size;
          if (task.logged) instance.lags[id] = std::max<std::int64_t>(lag - offsets, 0);
        }
      }
    }
  }

  /// Rebalances until no probe is asked for, and returns how many tasks moved on the way.
  int settle(std::int64_t speed = large) {
    int total = 0;
    std::size_t rounds = 0;
    do {
      REQUIRE(++rounds < 20 + 12 * state.tasks.size());
      rebalance();
      REQUIRE(stalled == 0);
      total += moved;
      restore(speed);
    } while (probing);
    restore();
    return total;
  }

  Counts per_instance(TaskRole role) const {
    Counts counts;
    for (const InstanceInfo& instance : state.instances) {
      counts.push_back(0);
      for (const ThreadInfo& thread : instance.threads) {
        counts.back() += static_cast<int>(std::ranges::count(thread.previous_tasks, role, &AssignedTask::role));
      }
    }
    return counts;
  }

  /// The gap between the input partitions of the busiest and the idlest thread.
  int imbalance() const {
    std::map<std::string, int> loads;
    for (const InstanceInfo& instance : state.instances) {
      for (const ThreadInfo& thread : instance.threads) loads[thread.member_id] = 0;
    }
    for (const TaskInfo& task : state.tasks)
      loads[actives.at(task.id).thread] += static_cast<int>(task.partitions.size());
    const auto [least, most] = std::ranges::minmax_element(loads, {}, [](const auto& entry) { return entry.second; });
    return most->second - least->second;
  }

  void require_stable() {
    const auto before = standbys;
    rebalance();
    REQUIRE(moved == 0);
    REQUIRE(!probing);
    REQUIRE((standbys == before));
  }
};

TEST_CASE_METHOD(Cluster, "A new instance warms up before it takes tasks", "[standby]") {
  add_tasks(6);
  add_instance();
  settle();
  add_instance();
  rebalance();
  CHECK(per_instance(TaskRole::active) == Counts{6, 0});
  CHECK(per_instance(TaskRole::standby) == Counts{0, 2});

  const auto begun = standbys;
  restore(large - state.config.acceptable_recovery_lag - 1);
  state.instances[0].lags = {{{0, 0}, 0}, {{0, 1}, 0}, {{0, 2}, 0}, {{0, 3}, 0}, {{0, 4}, 0}, {{0, 5}, 0}};
  rebalance();
  CHECK(moved == 0);
  CHECK((standbys == begun));

  restore(1);
  rebalance();
  CHECK(per_instance(TaskRole::active) == Counts{4, 2});
  CHECK(per_instance(TaskRole::standby) == Counts{0, 1});
  restore();
  rebalance();
  CHECK(per_instance(TaskRole::active) == Counts{3, 3});
  CHECK(!probing);
}

TEST_CASE_METHOD(Cluster, "Tasks with little or no changelog move at once", "[standby]") {
  add_tasks(4, GENERATE(-1, 0, 10'000));
  add_instance();
  settle();
  add_instance();
  rebalance();
  CHECK(per_instance(TaskRole::active) == Counts{2, 2});
  CHECK(!probing);
}

TEST_CASE_METHOD(Cluster, "A task without an owner goes to the instance that is closest", "[standby]") {
  add_tasks(1);
  state.lags_known = GENERATE(true, false);
  for (const std::int64_t lag : {500'000, 20'000, 90'000}) add_instance().lags = {{{0, 0}, lag}};
  rebalance();
  CHECK(actives.at({0, 0}).instance == 2);
}

TEST_CASE_METHOD(Cluster, "An owner that is restoring yields only to an instance that is well ahead", "[standby]") {
  add_tasks(1);
  add_instance().threads[0].previous_tasks = {{{0, 0}}};
  const std::int64_t lag = GENERATE(900'000, 100'000);
  add_instance().lags = {{{0, 0}, lag}};
  rebalance();
  CHECK(actives.at({0, 0}).instance == (lag == 100'000 ? 2 : 1));
}

TEST_CASE_METHOD(Cluster, "A standby takes over on its own thread", "[standby]") {
  state.config.num_standby_replicas = 1;
  add_tasks(4);
  add_instance(4);
  add_instance(4);
  state.instances[0].threads[0].previous_tasks = {{{0, 0}}};
  state.instances[0].threads[1].previous_tasks = {{{0, 1}}};
  state.instances[1].threads[0].previous_tasks = {{{0, 2}}};
  state.instances[1].threads[1].previous_tasks = {{{0, 3}}};
  state.instances[1].threads[2].previous_tasks = {{{0, 1}, TaskRole::standby}};
  state.instances[1].threads[3].previous_tasks = {{{0, 0}, TaskRole::standby}};
  restore();
  remove_instance(0);
  rebalance();
  CHECK(actives.at({0, 0}).thread == "2/3");
  CHECK(actives.at({0, 1}).thread == "2/2");
}

TEST_CASE_METHOD(Cluster, "The tasks of a lost instance spread over the others at once", "[standby]") {
  state.config.num_standby_replicas = 1;
  add_tasks(24);
  for (int i = 0; i < 4; ++i) add_instance();
  settle();
  CHECK(per_instance(TaskRole::standby) == Counts{6, 6, 6, 6});
  remove_instance(GENERATE(0, 1, 2, 3));
  rebalance();
  CHECK(stalled == 0);
  CHECK(per_instance(TaskRole::active) == Counts{8, 8, 8});
}

TEST_CASE_METHOD(Cluster, "Without lags, tasks stay with their owners until a probe", "[standby]") {
  add_tasks(4, 0);
  add_instance();
  settle();
  add_instance();
  state.lags_known = false;
  rebalance();
  CHECK(moved == 0);
  CHECK(probing);
}

TEST_CASE_METHOD(Cluster, "After a restart of all instances, tasks return to their state", "[standby]") {
  add_tasks(7);
  add_tasks(5);
  for (int i = 0; i < 3; ++i) add_instance(2);
  settle();
  const auto before = actives;
  std::ranges::reverse(state.instances);
  for (InstanceInfo& instance : state.instances) {
    for (ThreadInfo& thread : instance.threads) thread.previous_tasks.clear();
  }
  rebalance();
  CHECK(!probing);
  for (const auto& [id, place] : actives) CHECK(place.instance == before.at(id).instance);
}

TEST_CASE("Scaling out moves no more tasks than it must, and keeps their standbys warm", "[standby]") {
  for (int seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto roll = [&](int min, int max) { return min + static_cast<int>(random() % (max - min + 1)); };
    Cluster cluster;
    cluster.state.config = {.num_standby_replicas = roll(0, 2), .max_warmup_replicas = roll(1, 4)};
    const int threads = roll(1, 3);
    for (int i = roll(1, 3); i > 0; --i) cluster.add_tasks(roll(1, 12));
    for (int i = roll(3, 5); i > 0; --i) cluster.add_instance(threads);
    cluster.settle();

    cluster.add_instance(threads);
    int moved = 0;
    for (int round = 0; round == 0 || cluster.probing; ++round) {
      REQUIRE(round < 100);
      cluster.rebalance();
      moved += cluster.moved;
      for (const TaskInfo& task : cluster.state.tasks) {
        const auto is_warm = [&](const Cluster::Place& place) {
          return cluster.state.instances[place.instance - 1].lags.contains(task.id);
        };
        REQUIRE(std::ranges::count_if(cluster.standbys[task.id], is_warm) >= cluster.state.config.num_standby_replicas);
      }
      cluster.restore();
    }
    REQUIRE(moved == static_cast<int>(cluster.state.tasks.size() / cluster.state.instances.size()));
    const auto [least, most] = std::ranges::minmax(cluster.per_instance(TaskRole::standby));
    REQUIRE(most - least <= 2);
  }
}

TEST_CASE("Any change converges on a balanced assignment without stalling a task", "[standby]") {
  for (int seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto roll = [&](int min, int max) { return min + static_cast<int>(random() % (max - min + 1)); };
    Cluster cluster;
    cluster.state.config = {.num_standby_replicas = roll(0, 2), .max_warmup_replicas = roll(1, 4)};
    const int heaviest = roll(1, 4);
    for (int i = roll(1, 4); i > 0; --i) {
      cluster.add_tasks(roll(1, 10), std::vector<std::int64_t>{-1, 100, large / 2, large}[roll(0, 3)],
                        roll(1, heaviest));
    }
    cluster.add_instance(roll(1, 4));
    for (int step = 0; step < 6; ++step) {
      CAPTURE(step);
      for (int i = roll(0, 2); i > 0; --i) cluster.add_instance(roll(1, 4));
      if (cluster.state.instances.size() > 1 && roll(0, 2) == 0) {
        cluster.remove_instance(random() % cluster.state.instances.size());
      }
      cluster.settle(large / roll(1, 3));
      REQUIRE(cluster.imbalance() <= heaviest);
      // With all standbys caught up, an exchange may have become free.
      cluster.settle();
      cluster.require_stable();
    }
  }
}

TEST_CASE_METHOD(Cluster, "Ten thousand tasks with standbys settle on a hundred instances", "[standby]") {
  state.config = {.num_standby_replicas = 2, .max_warmup_replicas = 10'000};
  for (int i = 0; i < 20; ++i) add_tasks(500, large, 1 + i % 3);
  for (int i = 0; i < 99; ++i) add_instance(4);
  settle();
  add_instance(4);
  settle();
  CHECK(imbalance() <= 3);
  remove_instance(0);
  rebalance();
  CHECK(stalled == 0);
}

}  // namespace
}  // namespace weir::streams
