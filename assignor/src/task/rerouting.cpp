#include "assignor/src/task/rerouting.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

namespace weir::assignor {
namespace {

class Rerouter {
 public:
  Rerouter(const Census& census, std::vector<Route>& routes)
      : census_(census), routes_(routes), settled_(routes.size()) {
    for (std::size_t task = 0; task < routes.size(); ++task) list(task);
  }

  void run() {
    if (leaving_.empty()) return;
    // The best copies choose first, and among equals those of tasks that move anyway.
    std::vector<std::tuple<std::int64_t, bool, bool, std::size_t, std::size_t>> offers;
    for (std::size_t task = 0; task < routes_.size(); ++task) {
      for (const Census::Copy& copy : census_.tasks[task].copies) {
        if (copy.instance == census_.instance_of(routes_[task].from)) continue;
        offers.emplace_back(census_.distance(copy), copy.thread == nobody, !is_open(task), task, copy.instance);
      }
    }
    std::ranges::sort(offers);
    for (const auto& [distance, dormant, stays, task, instance] : offers) {
      if (!settled_[task]) send(task, census_.copy_at(task, instance));
    }
  }

 private:
  /// Weight, thread, sub-topology and task.
  using Entry = std::tuple<std::int64_t, std::size_t, std::int32_t, std::size_t>;

  void send(std::size_t task, const Census::Copy& copy) {
    const std::size_t leaver = is_open(task) ? task : stand_in(leaving_, task, routes_[task].from);
    if (leaver == nobody || arrival_at(copy, task) == nobody) return;
    swap_destinations(task, leaver);
    swap_destinations(task, arrival_at(copy, task));
    unlist(task);
    settled_[task] = true;
  }

  /// A task whose place `task` can take on the instance of `copy`, if possible on the thread that holds it.
  std::size_t arrival_at(const Census::Copy& copy, std::size_t task) const {
    if (routes_[task].to == copy.thread) return task;
    std::size_t found = stand_in(arriving_, task, copy.thread);
    if (found == nobody && census_.instance_of(routes_[task].to) == copy.instance) return task;
    const Census::Instance& instance = census_.instances[copy.instance];
    for (std::size_t thread = instance.first_thread; found == nobody && thread < instance.end_thread; ++thread) {
      found = stand_in(arriving_, task, thread);
    }
    return found;
  }

  /// One of `thread`'s entries with the weight of `task`, if possible of its sub-topology too.
  std::size_t stand_in(const std::set<Entry>& entries, std::size_t task, std::size_t thread) const {
    const Census::Task& like = census_.tasks[task];
    for (const std::int32_t subtopology : {like.info->id.subtopology, 0}) {
      const auto found = entries.lower_bound({like.weight, thread, subtopology, 0});
      if (found == entries.end()) continue;
      if (std::get<0>(*found) == like.weight && std::get<1>(*found) == thread) return std::get<3>(*found);
    }
    return nobody;
  }

  void swap_destinations(std::size_t a, std::size_t b) {
    unlist(a);
    unlist(b);
    std::swap(routes_[a].to, routes_[b].to);
    list(a);
    list(b);
  }

  /// Whether it takes state to another instance, and may still be rerouted.
  bool is_open(std::size_t task) const {
    return census_.tasks[task].info->logged && !settled_[task] &&
           census_.instance_of(routes_[task].from) != census_.instance_of(routes_[task].to);
  }

  Entry entry(std::size_t task, std::size_t thread) const {
    return {census_.tasks[task].weight, thread, census_.tasks[task].info->id.subtopology, task};
  }

  void list(std::size_t task) {
    if (!is_open(task)) return;
    leaving_.insert(entry(task, routes_[task].from));
    arriving_.insert(entry(task, routes_[task].to));
  }

  void unlist(std::size_t task) {
    leaving_.erase(entry(task, routes_[task].from));
    arriving_.erase(entry(task, routes_[task].to));
  }

  const Census& census_;
  std::vector<Route>& routes_;
  std::vector<bool> settled_;
  // The open tasks, by the thread that they leave and by the one that they go to.
  std::set<Entry> leaving_;
  std::set<Entry> arriving_;
};

}  // namespace

void reroute_to_copies(const Census& census, std::vector<Route>& routes) { Rerouter(census, routes).run(); }

}  // namespace weir::assignor
