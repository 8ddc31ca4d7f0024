#include "assignor/src/task/standby_planner.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

namespace weir::assignor {

StandbyPlanner::StandbyPlanner(const Census& census, const std::vector<Route>& actives)
    : census_(census),
      actives_(actives),
      replicas_(std::min<std::size_t>(std::max(census.config.num_standby_replicas, 0), census.instances.size() - 1)),
      planned_(census.instances.size()),
      previous_(census.instances.size()) {
  for (const Census::Task& task : census.tasks) {
    for (const Census::Copy& copy : task.copies) {
      if (copy.thread != nobody && copy.thread != task.owner) ++previous_[copy.instance];
    }
  }
}

std::vector<Standby> StandbyPlanner::run() && {
  if (replicas_ == 0) return {};
  backups_.assign(planned_.size(), std::vector<std::int32_t>(planned_.size()));
  for (std::size_t task = 0; task < actives_.size(); ++task) {
    if (census_.tasks[task].info->logged) keep_best_copies(task);
  }
  for (std::size_t standby = 0; standby < standbys_.size(); ++standby) {
    if (standbys_[standby].to == nobody) place_new(standby);
  }
  improve();
  for (const auto& standbys : planned_) settled_.push_back(std::ssize(standbys));
  improve();
  return std::move(standbys_);
}

void StandbyPlanner::improve() {
  move_to_copies();
  while (even_out()) {
  }
}

void StandbyPlanner::keep_best_copies(std::size_t task) {
  std::vector<Census::Copy> copies = census_.tasks[task].copies;
  std::erase_if(copies, [&](const Census::Copy& copy) { return copy.instance == active_instance(task); });
  std::ranges::sort(copies, {}, [&](const Census::Copy& copy) {
    const bool was_active = copy.thread == census_.tasks[task].owner;
    return std::tuple(census_.distance(copy), copy.thread == nobody, was_active,
                      marginal_cost(copy.instance, previous_[copy.instance], -1), copy.instance);
  });
  const std::size_t first = standbys_.size();
  standbys_.resize(first + replicas_, {.task = task});
  for (std::size_t i = 0; i < std::min(replicas_, copies.size()); ++i) send(first + i, copies[i].instance);
  // One that must be built anyway saves a warm-up.
  const std::size_t destination = census_.instance_of(actives_[task].to);
  const std::size_t last = standbys_.size() - 1;
  if (copies.size() < replicas_ && may_go(last, destination)) send(last, destination);
}

void StandbyPlanner::place_new(std::size_t standby) {
  // If one instance backed up all of another's tasks, it would have to take them all over.
  const std::vector<std::int32_t>& backups = backups_[active_instance(standbys_[standby].task)];
  const auto cost = [&](std::size_t instance) { return std::pair(marginal_cost(instance, 1), backups[instance]); };
  std::size_t best = nobody;
  for (std::size_t instance = 0; instance < planned_.size(); ++instance) {
    if ((best == nobody || cost(instance) < cost(best)) && may_go(standby, instance)) best = instance;
  }
  send(standby, best);
}

void StandbyPlanner::move_to_copies() {
  std::vector<std::tuple<std::int64_t, bool, std::size_t, std::size_t>> offers;
  for (std::size_t standby = 0; standby < standbys_.size(); ++standby) {
    for (const Census::Copy& copy : census_.tasks[standbys_[standby].task].copies) {
      if (copy.instance == standbys_[standby].to || !may_go(standby, copy.instance)) continue;
      offers.emplace_back(census_.distance(copy), copy.thread == nobody, standby, copy.instance);
    }
  }
  std::ranges::sort(offers);
  for (const auto& [distance, dormant, standby, instance] : offers) {
    if (!improves(standbys_[standby].to, instance) || !may_move(standby, instance)) continue;
    send(standby, instance);
    std::swap(planned_[instance].front(), planned_[instance].back());
  }
}

bool StandbyPlanner::even_out() {
  std::vector<std::size_t> donors(planned_.size());
  std::iota(donors.begin(), donors.end(), 0);
  bool moved = false;
  while (!donors.empty()) {
    const auto busiest = std::ranges::max_element(donors, {}, [&](std::size_t i) { return marginal_cost(i, -1); });
    if (relieve(*busiest)) {
      moved = true;
    } else {
      donors.erase(busiest);
    }
  }
  return moved;
}

bool StandbyPlanner::relieve(std::size_t donor) {
  std::size_t receiver = nobody;
  std::size_t chosen = nobody;
  for (std::size_t instance = 0; instance < planned_.size(); ++instance) {
    if (!improves(donor, instance)) continue;
    if (receiver != nobody && marginal_cost(instance, 1) >= marginal_cost(receiver, 1)) continue;
    const auto movable = std::find_if(planned_[donor].rbegin(), planned_[donor].rend(),
                                      [&](std::size_t standby) { return may_move(standby, instance); });
    if (movable == planned_[donor].rend()) continue;
    receiver = instance;
    chosen = *movable;
  }
  if (receiver != nobody) send(chosen, receiver);
  return receiver != nobody;
}

bool StandbyPlanner::is_pinned(const Standby& standby) const {
  return standby.to == census_.instance_of(actives_[standby.task].to);
}

bool StandbyPlanner::may_go(std::size_t standby, std::size_t instance) const {
  const std::size_t first = standby - standby % replicas_;
  for (std::size_t other = first; other < first + replicas_; ++other) {
    if (other != standby && (standbys_[other].from == instance || standbys_[other].to == instance)) return false;
  }
  return instance != active_instance(standbys_[standby].task);
}

bool StandbyPlanner::may_move(std::size_t standby, std::size_t instance) const {
  const auto [task, from, to] = standbys_[standby];
  if (from != to || is_pinned(standbys_[standby]) || !may_go(standby, instance)) return false;
  return !settled_.empty() || census_.is_ready(task, from, instance);
}

bool StandbyPlanner::improves(std::size_t from, std::size_t to) const {
  if (marginal_cost(to, 1) >= marginal_cost(from, -1)) return false;
  return settled_.empty() || marginal_cost(to, settled_[to], 1) < marginal_cost(from, settled_[from], -1);
}

PerThread StandbyPlanner::marginal_cost(std::size_t instance, std::int64_t load, int change) const {
  return {2 * load + change, census_.instances[instance].threads()};
}

PerThread StandbyPlanner::marginal_cost(std::size_t instance, int change) const {
  return marginal_cost(instance, std::ssize(planned_[instance]), change);
}

void StandbyPlanner::send(std::size_t standby, std::size_t instance) {
  std::vector<std::int32_t>& backups = backups_[active_instance(standbys_[standby].task)];
  if (const std::size_t old = std::exchange(standbys_[standby].to, instance); old != nobody) {
    planned_[old].erase(std::find(planned_[old].rbegin(), planned_[old].rend(), standby).base() - 1);
    --backups[old];
  }
  if (settled_.empty()) standbys_[standby].from = instance;
  planned_[instance].push_back(standby);
  ++backups[instance];
}

}  // namespace weir::assignor
