#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "streams/src/restore/changelog_loader.hpp"
#include "streams/src/task/global/global_stores.hpp"
#include "streams/src/task/global/global_task.hpp"
#include "streams/src/task/stream_task.hpp"

namespace weir::streams {

/// Loads an instance's global stores and keeps them current. It has no thread of its own: its owner calls `load()`
/// and then `run_once()` until it is time to stop. Both throw what they cannot recover from, and after that it may
/// only be destroyed.
class GlobalThread {
 public:
  /// `instance` must have `globals`, and outlive this. Throws if the clients cannot be opened.
  GlobalThread(const InstanceServices& instance, ChangelogLoader::Listener listener);
  GlobalThread(const GlobalThread&) = delete;
  GlobalThread& operator=(const GlobalThread&) = delete;
  ~GlobalThread();

  /// Reads each partition up to the end that it has now, and publishes the stores. Returns false if it was stopped.
  bool load();
  /// Applies one poll's worth of records, and returns whether there was anything to read.
  bool run_once();
  /// Whether it has failed because a store may have missed deletes. Another load rebuilds that store.
  bool has_missed_deletes() const { return has_missed_deletes_; }

 private:
  /// Returns false if the thread was stopped.
  bool start(const GlobalGroup& group);
  void follow(const GlobalTask& task, std::size_t partition, const ChangelogBounds& bounds, bool store_is_empty,
              bool is_awaited);
  void schedule_look_up();
  void look_up_again();
  void publish();

  const InstanceServices& instance_;
  std::string name_;
  client::Logger log_;
  ChangelogLoader loader_;
  /// For dead letters.
  RecordCollector collector_;
  ErrorPolicy errors_;
  StateLease state_;
  /// By topic.
  std::map<std::string, GlobalTask> tasks_;
  /// All partitions of those topics.
  Partitions partitions_;
  client::Time next_look_up_;
  bool has_missed_deletes_ = false;
};

/// Runs a GlobalThread until the instance stops, and throws what ends it sooner. A load that finds a store unusable
/// starts over, since nobody reads the stores yet. Stores that are damaged or have missed deletes later on are
/// withdrawn from the stream threads, and loaded again.
void keep_global_stores(const InstanceServices& instance, const ChangelogLoader::Listener& listener,
                        const std::function<void(bool)>& set_loaded);

}  // namespace weir::streams
