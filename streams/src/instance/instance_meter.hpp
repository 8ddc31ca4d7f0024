#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include <weir/streams/application.hpp>

#include "streams/src/task/thread_meter.hpp"

namespace weir::streams {

/// Keeps the metrics that an instance's threads publish. Thread-safe.
class InstanceMeter {
 public:
  using RestoreListener = std::function<void(const RestoreProgress&)>;

  void publish(std::int32_t thread_index, const ThreadFigures& figures);
  /// What was last published under this index, if anything.
  ThreadFigures figures_of(std::int32_t thread_index) const;
  void on_thread_failure();

  /// A listener that takes note, and then calls `next` unless that is empty.
  RestoreListener noting_restores(RestoreListener next);

  Metrics snapshot(const std::string& client_id, State state, std::int32_t thread_count) const;

 private:
  struct Figures {
    std::map<std::int32_t, ThreadFigures> threads{};
    std::int64_t thread_failures = 0;
    /// By store.
    std::map<std::string, std::int64_t> restored_records{};
    /// Those under way, by store and changelog.
    std::map<std::pair<std::string, TopicPartition>, RestoreProgress> restores{};
  };

  void note(const RestoreProgress& progress);

  mutable std::mutex mutex_;
  Figures figures_;
};

}  // namespace weir::streams
