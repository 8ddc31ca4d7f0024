#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "client/src/host/condition.hpp"
#include "client/src/logger.hpp"
#include "streams/src/base/failure.hpp"
#include "streams/src/restore/changelog_inspector.hpp"
#include "streams/src/restore/changelog_loader.hpp"
#include "streams/src/state/state_registry.hpp"

namespace weir::streams {

/// What the restorer has found of one changelog.
struct RestoredChangelog {
  CommittedStore* store = nullptr;
  const detail::StoreSpec* spec = nullptr;
  ChangelogBounds bounds{};
  bool expires = false;
  std::optional<ChangelogMark> mark{};
  /// The changelog has lost the store, which the task must write into it before it starts.
  bool needs_refill = false;
  /// For a refill: the keys that the changelog has and the store has not.
  std::set<std::string, std::less<>> stray_keys{};
};

/// How a task follows the restoration of its stores. It must not touch them before `done` is set.
struct Restoration {
  std::atomic<bool> cancelled = false;
  std::atomic<bool> done = false;
  /// Set with `done` if a changelog needs a refill. The task clears it.
  std::atomic<bool> awaits_refill = false;
  /// These belong to the task once done.
  std::optional<Error> error{};
  std::map<TopicPartition, RestoredChangelog> changelogs{};
};

/// What a restorer knows of its instance. All of it must outlive the restorer.
struct RestoreContext {
  /// Without these two, no task is taken to have committed anything.
  const Plan* plan = nullptr;
  const Config* config = nullptr;
  /// Null keeps one in memory.
  ChangelogHistory* history = nullptr;
  /// Null takes the host's.
  std::function<Timestamp()> wall_clock{};
  std::string directory{};
};

/// Feeds an instance's stores from their changelogs. Any thread may call `restore()` and `follow()`; the other
/// functions belong to one thread, so that tasks that are ready keep working meanwhile.
class Restorer {
 public:
  using Listener = ChangelogLoader::Listener;
  /// Parts of a task's state, by their changelogs.
  using Stores = std::map<TopicPartition, CommittedStore*>;

  /// Transient failures end a restoration after `timeout` without progress.
  Restorer(std::unique_ptr<RestoreConsumer> consumer, client::Millis timeout, client::Logger log,
           Listener listener = {}, const RestoreContext& context = {});

  /// Brings the stores up to the ends that their changelogs have now. The lease is held until that is over.
  std::shared_ptr<Restoration> restore(TaskId task, StateLease state, const Stores& stores);

  /// For a standby: keeps reading until it is cancelled or meets a lasting failure, and gives way to restores. To
  /// promote it, cancel it and call `restore()`, which need not wait for `done`.
  std::shared_ptr<Restoration> follow(TaskId task, StateLease state, const Stores& stores);

  /// Returns at once if there is anything to read.
  void wait_for_work(client::Millis timeout, const std::stop_token& stop);

  /// Applies one poll's worth of records. Throws if a changelog of the instance has been deleted.
  void run_once(client::Time now, const std::stop_token& stop);

  /// Whether unused state may be erased, because it is not the last copy of anything.
  bool may_erase(TaskId task, const TaskState& state, const std::stop_token& stop) {
    return inspector_.may_erase(task, state.copies(), stop);
  }

  /// Gives up all leases, those of later calls too. No restoration becomes done from here on.
  void stop();

 private:
  struct Changelog {
    CommittedStore* store = nullptr;
    /// The loader's. Null until the changelog has been looked up, and whenever that must be done again.
    const RestoreProgress* progress = nullptr;
    int failed_lookups = 0;
    client::Time last_lookup{};
    /// Set while the changelog is lost, and another instance may refill it.
    std::optional<client::Time> waiting_since{};
    /// Whether it is to be looked up again at its end.
    bool is_catching_up = false;
    RestoredChangelog found{};

    bool is_loading() const { return progress != nullptr && is_behind(*progress); }
    bool is_loaded() const { return progress != nullptr && !is_behind(*progress); }
  };

  /// What reading a changelog has shown of its store, and its bounds may not.
  struct Doubt {
    bool has_diverged = false;
    /// Why it may have missed deletes. Empty if it has not.
    std::string missed_deletes{};
  };

  struct Job {
    TaskId task;
    TaskRole role;
    StateLease state;
    std::shared_ptr<Restoration> handle;
    Patience patience;
    std::map<TopicPartition, Changelog> changelogs{};
    std::optional<Error> error{};
  };

  std::shared_ptr<Restoration> submit(TaskId task, TaskRole role, StateLease state, const Stores& stores);
  void look_up(client::Time now, const std::stop_token& stop);
  void judge(Job& job, const ChangelogInspector::Finding& finding, client::Time now);
  void await_refill(Job& job, Changelog& changelog, const Verdict& verdict, client::Time now);
  void begin(Job& job, const ChangelogInspector::Finding& finding, const Verdict& verdict, client::Time now);
  bool is_refilling();
  Partitions wanted(client::Time now) const;
  /// Returns false after a setback.
  bool read(client::Time now, const std::stop_token& stop);
  void apply(Job& job, const PartitionRecords& run, client::Time now);
  void note_doubt(const ChangelogLoader::LostPlace& lost);
  void handle(const Error& error, client::Time now);
  void end_finished_jobs();
  Job* job_of(const TopicPartition& partition);
  static void tolerate(Job& job, const Error& error, client::Time now);
  static void attempt(Job& job, const std::function<void()>& work);

  client::Millis timeout_;
  client::Logger log_;
  ChangelogHistory own_history_;
  ChangelogLoader loader_;
  ChangelogInspector inspector_;
  std::list<Job> jobs_;
  /// They outlast a job, such as that of a standby which is promoted.
  std::map<TopicPartition, Doubt> doubts_;
  std::vector<std::weak_ptr<Restoration>> refills_;
  /// Standbys wait for restores only as long as those get anywhere.
  client::Time restores_have_priority_until_{};
  bool last_turn_failed_ = false;

  std::mutex mutex_;
  client::Condition submitted_;
  std::list<Job> new_jobs_;
  bool stopped_ = false;
};

}  // namespace weir::streams
