#include "assignor/src/task/balancer.hpp"

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include <absl/container/flat_hash_map.h>

namespace weir::assignor {

Balancer::Balancer(const Census& census) : census_(census) {
  absl::flat_hash_map<std::int32_t, std::size_t> groups;
  for (const Census::Task& task : census.tasks) {
    const std::size_t group = groups.try_emplace(task.info->id.subtopology, groups.size()).first->second;
    tasks_.push_back({.index = tasks_.size(), .info = task.info, .weight = task.weight, .group = group});
  }
  std::ranges::sort(tasks_, {}, [](const Task& task) { return std::pair(-task.weight, task.info->id); });

  const Tally idle{.tasks_per_group = std::vector<std::int32_t>(groups.size())};
  for (const Census::Instance& instance : census.instances) instances_.push_back({idle, instance.threads()});
  for (const Census::Thread& thread : census.threads) threads_.push_back({idle, &instances_[thread.instance]});
}

std::vector<Route> Balancer::run() && {
  const auto has_copies = [this](const Task& task) { return !census_.tasks[task.index].copies.empty(); };
  for (Task& task : tasks_) {
    if (!stays_with_owner(task)) continue;
    Thread& owner = threads_[census_.tasks[task.index].owner];
    task.previous = &owner;
    add(task, owner);
  }
  for (const Task& task : tasks_) {
    if (task.previous == nullptr && has_copies(task)) add(task, closest_thread(task));
  }
  for (const Task& task : tasks_) {
    if (task.previous == nullptr && !has_copies(task)) add(task, least_loaded(threads_, task));
  }
  return search();
}

std::vector<Route> Balancer::resume(const std::vector<Route>& routes) && {
  for (Task& task : tasks_) {
    Thread& start = threads_[routes[task.index].from];
    task.previous = &start;
    add(task, start);
  }
  return search();
}

std::vector<Route> Balancer::search() {
  const std::vector<std::size_t> starts = positions();
  while (even_out()) {
  }
  std::vector<Route> routes;
  for (const std::size_t end : positions()) routes.push_back({starts[routes.size()], end});
  return routes;
}

bool Balancer::stays_with_owner(const Task& task) const {
  const Census::Task& known = census_.tasks[task.index];
  if (known.owner == nobody) return false;
  if (!census_.lags_known) return true;
  // The margin keeps a task from going back and forth between two instances that are both restoring it.
  const std::int64_t half = (census_.distance(census_.copy_at(task.index, census_.instance_of(known.owner))) + 1) / 2;
  return std::ranges::none_of(known.copies, [&](const Census::Copy& copy) { return census_.distance(copy) < half; });
}

Balancer::Thread& Balancer::closest_thread(const Task& task) {
  const auto thread_of = [&](const Census::Copy& copy) -> Thread& {
    if (copy.thread != nobody) return threads_[copy.thread];
    const auto [first, end] = census_.instances[copy.instance];
    return least_loaded(std::span(threads_).subspan(first, end - first), task);
  };
  return thread_of(std::ranges::min(census_.tasks[task.index].copies, {}, [&](const Census::Copy& copy) {
    return std::tuple(census_.distance(copy), copy.thread == nobody, busyness(thread_of(copy), 1), copy.lag);
  }));
}

Balancer::Thread& Balancer::least_loaded(std::span<Thread> threads, const Task& task) {
  const auto cost = [&task](const Thread& thread) {
    const Instance& instance = *thread.instance;
    const PerThread crowding{2 * instance.tasks_per_group[task.group] + 1, instance.threads};
    return std::tuple(marginal_cost(instance, task.weight), crowding, thread.tasks_per_group[task.group]);
  };
  return *std::ranges::min_element(threads, [&cost](const Thread& a, const Thread& b) {
    return a.load != b.load ? a.load < b.load : cost(a) < cost(b);
  });
}

std::vector<std::size_t> Balancer::positions() const {
  std::vector<std::size_t> threads(tasks_.size());
  for (std::size_t thread = 0; thread < threads_.size(); ++thread) {
    for (const auto& [weight, peers] : threads_[thread].tasks) {
      for (const auto& [group, tasks] : peers) {
        for (const Task* task : tasks) threads[task->index] = thread;
      }
    }
  }
  return threads;
}

bool Balancer::even_out() {
  for (Thread& thread : threads_) thread.settled = false;
  bool moved = false;
  while (Thread* donor = busiest_unsettled()) {
    donor->settled = !relieve(*donor);
    moved = moved || !donor->settled;
  }
  return moved;
}

Balancer::Thread* Balancer::busiest_unsettled() {
  Thread* busiest = nullptr;
  for (Thread& thread : threads_) {
    if (!thread.settled && (busiest == nullptr || busyness(thread, -1) > busyness(*busiest, -1))) busiest = &thread;
  }
  return busiest;
}

bool Balancer::relieve(Thread& donor) {
  // Within an instance a task keeps its local state.
  const auto cost = [&donor](const Thread& thread) {
    return std::pair(busyness(thread, 1), thread.instance != donor.instance);
  };
  const auto least_busy = [&](const auto& qualifies) {
    Thread* best = nullptr;
    for (Thread& thread : threads_) {
      if (thread.load >= donor.load || (best != nullptr && cost(thread) >= cost(*best))) continue;
      if (qualifies(thread)) best = &thread;
    }
    return best;
  };
  if (donor.tasks.empty()) return false;

  // If moving any task helps, moving the lightest does.
  const std::int64_t lightest = donor.tasks.begin()->first;
  const auto can_move_to = [&](const Thread& thread) { return move_improves(donor, thread, lightest); };
  if (Thread* receiver = least_busy(can_move_to)) {
    const auto improves = [&](std::int64_t weight) { return move_improves(donor, *receiver, weight); };
    move(*pick(donor, *receiver, improves), donor, *receiver);
    return true;
  }
  if (Thread* partner = least_busy([&](const Thread& thread) { return best_swap(donor, thread).has_value(); })) {
    const Exchange swap = *best_swap(donor, *partner);
    move(*pick(donor, *partner, [&](std::int64_t weight) { return weight == swap.give; }), donor, *partner);
    move(*pick(*partner, donor, [&](std::int64_t weight) { return weight == swap.take; }), *partner, donor);
    return true;
  }
  return false;
}

PerThread Balancer::marginal_cost(const Instance& instance, std::int64_t weight) {
  return {2 * instance.load + weight, instance.threads};
}

std::pair<std::int64_t, PerThread> Balancer::busyness(const Thread& thread, std::int64_t weight) {
  return {thread.load, marginal_cost(*thread.instance, weight)};
}

bool Balancer::move_improves(const Thread& donor, const Thread& receiver, std::int64_t weight) {
  const std::int64_t gap = donor.load - receiver.load;
  if (weight != gap) return weight < gap;
  return marginal_cost(*receiver.instance, weight) < marginal_cost(*donor.instance, -weight);
}

std::optional<Balancer::Exchange> Balancer::best_swap(const Thread& donor, const Thread& receiver) {
  const std::int64_t gap = donor.load - receiver.load;
  if (gap < 2) return std::nullopt;
  std::optional<Exchange> best;
  std::int64_t least_gap = gap;
  for (const auto& [give, given] : donor.tasks) {
    for (const auto& [take, taken] : receiver.tasks) {
      if (const std::int64_t new_gap = std::abs(gap - 2 * (give - take)); new_gap < least_gap) {
        least_gap = new_gap;
        best = {.give = give, .take = take};
      }
    }
  }
  return best;
}

const Balancer::Task* Balancer::pick(const Thread& from, const Thread& to,
                                     const std::function<bool(std::int64_t)>& eligible) {
  const auto merit = [&](const Task& task) {
    const int stickiness = int{task.previous == &to} - int{task.previous == &from};
    const std::int64_t instance_surplus = from.instance->tasks_per_group[task.group] * to.instance->threads -
                                          to.instance->tasks_per_group[task.group] * from.instance->threads;
    const std::int32_t thread_surplus = from.tasks_per_group[task.group] - to.tasks_per_group[task.group];
    return std::tuple(stickiness, thread_surplus, instance_surplus, !task.info->stateful, task.weight);
  };
  const Task* best = nullptr;
  for (const auto& [weight, peers] : from.tasks) {
    if (!eligible(weight)) continue;
    for (const auto& [group, tasks] : peers) {
      if (best == nullptr || merit(*tasks.back()) > merit(*best)) best = tasks.back();
    }
  }
  return best;
}

void Balancer::add(const Task& task, Thread& thread) {
  thread.tasks[task.weight][task.group].push_back(&task);
  for (Tally* tally : std::initializer_list<Tally*>{&thread, thread.instance}) {
    tally->load += task.weight;
    ++tally->tasks_per_group[task.group];
  }
}

void Balancer::move(const Task& task, Thread& from, Thread& to) {
  Peers& peers = from.tasks[task.weight];
  std::vector<const Task*>& tasks = peers[task.group];
  tasks.erase(std::find(tasks.rbegin(), tasks.rend(), &task).base() - 1);
  if (tasks.empty()) peers.erase(task.group);
  if (peers.empty()) from.tasks.erase(task.weight);
  for (Tally* tally : std::initializer_list<Tally*>{&from, from.instance}) {
    tally->load -= task.weight;
    --tally->tasks_per_group[task.group];
  }
  add(task, to);
}

}  // namespace weir::assignor
