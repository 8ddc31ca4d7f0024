#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "streams/src/config/streams_config.hpp"
#include "streams/src/task/stream_task.hpp"

namespace weir::streams {

/// Keeps a thread from repeating for ever some work that takes longer than its transaction or its membership lasts.
/// When such work is lost, the transaction timeout grows. Where that is no cure, the third loss is thrown as an error
/// that names the work.
class SlowWork {
 public:
  enum class Kind { records, punctuation, caches, deliveries };

  /// What runs without a chance to commit or poll.
  struct Step {
    Kind kind = Kind::records;
    /// For records and punctuation.
    TaskId task{};
    client::Millis duration{};
    /// For records: how far the task's uncommitted inputs had got after the step.
    PartitionOffsets reached{};
    /// If the step was one known record.
    std::optional<std::pair<TopicPartition, std::int64_t>> record{};
  };

  SlowWork(const Config& config, const client::Logger& log);

  /// For the thread's next producer.
  client::Millis transaction_timeout() const { return timeout_; }
  void on_timeout_accepted() { accepted_timeout_ = timeout_; }
  /// Goes back for good to the last timeout that the brokers accepted. Returns false if that is the refused one.
  bool on_timeout_refused();

  /// Whether a step of this length is worth a `note`.
  bool is_slow(client::Time::duration duration) const { return duration >= time_allowed() / 4; }
  void note(Step step);
  /// Whether the task is replaying slow records. It must then take one at a time, so that each has a step of its own.
  bool is_replaying(const StreamTask& task) { return !losses_.empty() && has_yet_to_pass(task); }
  /// Forgets the losses that were put down to the task's punctuators.
  void acquit_punctuators(TaskId task) { losses_.erase({Kind::punctuation, task}); }

  /// The steps so far belong to the commit that begins, and later ones do not.
  void on_sealed() { slowest_sealed_ = std::exchange(slowest_, std::nullopt); }
  // One of these follows the steps.
  void on_committed();
  void on_transaction_lost();
  void on_membership_lost();
  void on_other_failure() { take_slowest(); }

 private:
  struct Loss {
    /// Those that count towards the error.
    int count = 0;
    PartitionOffsets reached{};
  };

  client::Millis time_allowed() const { return std::min(timeout_, max_poll_interval_of(config_)); }
  bool has_yet_to_pass(const StreamTask& task);
  /// Of all uncommitted steps, which it forgets.
  std::optional<Step> take_slowest();
  Loss& remember(const Step& step);
  void count(const Step& step, const std::string& limit);

  const Config& config_;
  const client::Logger& log_;
  client::Millis timeout_;
  client::Millis accepted_timeout_;
  client::Millis longest_timeout_;
  /// Since the last seal, and in the commit under way.
  std::optional<Step> slowest_;
  std::optional<Step> slowest_sealed_;
  std::map<std::pair<Kind, TaskId>, Loss> losses_;
};

}  // namespace weir::streams
