#include "consumer/src/fetch/stall_watch.hpp"

#include <string_view>
#include <utility>

namespace weir::consumer {

constexpr client::Millis review_interval{1'000};

StallWatch::StallWatch(client::Millis patience, client::Logger logger)
    : patience_(patience), logger_(std::move(logger)) {}

void StallWatch::review(const std::vector<Obstructed>& obstructed, client::Time now) {
  next_review_ = client::after(now, review_interval);
  std::map<RunId, Stall> stalls;
  std::map<std::string_view, std::vector<const PartitionRun*>> due;
  for (const auto& [run, cause] : obstructed) {
    const auto known = stalls_.find(run->id());
    Stall stall{run->offset(), now};
    if (known != stalls_.end() && known->second.offset == stall.offset) stall = known->second;
    if (now >= client::after(stall.since, patience_) && !std::exchange(stall.is_reported, true))
      due[cause].push_back(run);
    stalls.emplace(run->id(), stall);
  }
  stalls_ = std::move(stalls);

  for (const auto& [cause, runs] : due) {
    logger_.warn("no progress for {} ms on {} at offset {}{}: {}", patience_.count(),
                 to_string(runs.front()->partition()), runs.front()->offset(),
                 runs.size() > 1 ? fmt::format(", and on {} more", runs.size() - 1) : "", cause);
  }
}

}  // namespace weir::consumer
