#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>

#include <weir/streams/restore_progress.hpp>

#include "client/src/logger.hpp"
#include "streams/src/runtime/clients.hpp"
#include "streams/src/runtime/failure.hpp"
#include "streams/src/state/changelog_lookup.hpp"
#include "streams/src/state/state_registry.hpp"

namespace weir::streams {

/// How a task follows the restoration of its stores. It must not touch them before `done` is set.
struct Restoration {
  std::atomic<bool> cancelled = false;
  std::atomic<bool> done = false;
  /// Readable once done.
  std::optional<Error> error{};
};

/// Feeds an instance's stores from their changelogs. Any thread may call `restore()` and `follow()`; the other
/// functions belong to one thread, so that tasks that are ready keep working meanwhile.
class Restorer {
 public:
  using Listener = std::function<void(const RestoreProgress&)>;
  /// Parts of a task's state, by their changelogs.
  using Stores = std::map<TopicPartition, CommittedStore*>;

  /// Transient failures end a restoration after `timeout` without progress.
  Restorer(std::unique_ptr<RestoreConsumer> consumer, client::Millis timeout, client::Logger log,
           Listener listener = {});

  /// Brings the stores up to the ends that their changelogs have now. The lease is held until that is over.
  std::shared_ptr<Restoration> restore(TaskId task, StateLease state, const Stores& stores);

  /// For a standby: keeps reading until it is cancelled or meets a lasting failure, and gives way to restores. To
  /// promote it, cancel it and call `restore()`, which need not wait for `done`.
  std::shared_ptr<Restoration> follow(TaskId task, StateLease state, const Stores& stores);

  /// Returns at once if there is anything to read.
  void wait_for_work(client::Millis timeout, const std::stop_token& stop);

  /// Applies one poll's worth of records.
  void run_once(client::Time now, const std::stop_token& stop);

  /// Gives up all leases, those of later calls too. No restoration becomes done from here on.
  void stop();

 private:
  struct Changelog {
    CommittedStore* store = nullptr;
    /// Empty until it has been looked up.
    std::optional<std::int64_t> end{};
    std::int64_t start = 0;
    std::int64_t records = 0;
    int failed_lookups = 0;
    client::Time last_lookup{};

    bool is_behind() const { return end && store->changelog_offset() < *end; }
  };

  struct Job {
    TaskId task;
    TaskRole role;
    StateLease state;
    std::shared_ptr<Restoration> handle;
    Patience patience;
    std::map<TopicPartition, Changelog> changelogs{};
    client::Time next_log = client::never;
    std::optional<Error> error{};
  };

  std::shared_ptr<Restoration> submit(TaskId task, TaskRole role, StateLease state, const Stores& stores);
  void look_up(client::Time now, const std::stop_token& stop);
  void begin(Job& job, const TopicPartition& partition, const ChangelogBounds& bounds, client::Time now);
  Result<void> update_assignment(client::Time now);
  Result<void> read(client::Time now, const std::stop_token& stop);
  void apply(Job& job, const PartitionRecords& run, client::Time now);
  void handle(const Error& error, client::Time now);
  void log_progress(Job& job, client::Time now) const;
  void report(const Job& job, const TopicPartition& partition, RestoreProgress::Stage stage) const;
  void end_finished_jobs();
  Job* job_of(const TopicPartition& partition);
  static void tolerate(Job& job, const Error& error, client::Time now);
  static void attempt(Job& job, const std::function<void()>& work);

  std::unique_ptr<RestoreConsumer> consumer_;
  client::Millis timeout_;
  client::Logger log_;
  Listener listener_;
  std::list<Job> jobs_;
  Partitions assigned_;
  /// Where the consumer's position is known to be the store's changelog offset.
  std::set<TopicPartition> reading_;
  /// Standbys wait for restores only as long as those get anywhere.
  client::Time restores_have_priority_until_{};
  bool last_turn_failed_ = false;

  std::mutex mutex_;
  std::condition_variable_any submitted_;
  std::list<Job> new_jobs_;
  bool stopped_ = false;
};

}  // namespace weir::streams
