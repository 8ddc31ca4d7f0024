#pragma once

#include <map>
#include <optional>
#include <set>
#include <stop_token>
#include <string>

#include <weir/streams/streams_config.hpp>

#include "client/src/logger.hpp"
#include "streams/src/restore/changelog_loader.hpp"
#include "streams/src/restore/store_fitness.hpp"
#include "streams/src/topology/plan.hpp"

namespace weir::streams {

/// Asks the cluster what has become of an instance's changelogs. It belongs to the restorer's thread.
class ChangelogInspector {
 public:
  struct Finding {
    ChangelogFacts facts{};
    /// Null without a plan.
    const detail::StoreSpec* store = nullptr;
  };

  /// The first three must outlive the inspector. Without a plan, no task is taken to have committed anything.
  ChangelogInspector(ChangelogLoader& loader, const Plan* plan, const Config* config, std::string directory,
                     client::Logger log);

  const LossPolicy& policy() const { return policy_; }

  /// As the loader's, with all that it takes to judge their stores.
  std::map<TopicPartition, Result<Finding>> look_up(const Partitions& partitions, const Wait& wait);

  /// Includes the changelog in the surveys from now on.
  void watch(const Finding& finding);
  /// Now and then, notes where the watched changelogs end. Throws if one is gone, unless tasks may refill it.
  void survey(client::Time now, const std::stop_token& stop);

  /// Whether the task's state is known to be in its changelogs, or not needed. `copies` are by the stores' names.
  bool may_erase(TaskId task, const std::map<std::string, LocalCopy>& copies, const std::stop_token& stop);

 private:
  struct Owner {
    std::int32_t subtopology = 0;
    const detail::StoreSpec* store = nullptr;
  };

  struct Watched {
    Uuid id{};
    std::set<std::int32_t> partitions{};
    /// One broker's word is not enough, since its metadata may lag.
    bool was_missed = false;
  };

  using Progress = std::map<TaskId, TaskProgress>;

  Result<Progress> read_progress(const Wait& wait);
  std::map<TopicPartition, Result<Finding>> look_up(const Partitions& partitions, const Progress& progress,
                                                    const Wait& wait);
  Result<void> survey(const std::string& topic, Watched& watched, const Wait& wait);
  void forget(const TopicPartition& partition);

  ChangelogLoader& loader_;
  const Config* config_;
  client::Logger log_;
  LossPolicy policy_;
  std::optional<TaskLookup> tasks_;
  /// These two are by changelog topic.
  std::map<std::string, Owner> owners_;
  std::map<std::string, Watched> watched_;
  std::optional<client::Time> last_survey_;
};

}  // namespace weir::streams
