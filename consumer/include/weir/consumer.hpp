#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/consumer_config.hpp>
#include <weir/detail/process_local.hpp>
#include <weir/records.hpp>
#include <weir/result.hpp>
#include <weir/topic_description.hpp>
#include <weir/wait.hpp>

namespace weir {

// In <weir/metrics.hpp>.
struct Metrics;

namespace detail {
class Lease;
}  // namespace detail

/// Hears of changes to a member's partitions, inside `poll()`, `unsubscribe()` and `close()`. A callback may call the
/// consumer, except for those three, `subscribe()` and `assign()`. If it throws, the rebalance still completes and the
/// call returns `callback_failed`. The span is valid only during the callback.
struct RebalanceListener {
  using Callback = std::function<void(std::span<const TopicPartition>)>;

  /// Ends every rebalance, with the partitions that were added, if any. They may be sought or paused here.
  Callback assigned{};
  /// The partitions are about to go. This is the last chance to commit them.
  Callback revoked{};
  /// The partitions are gone and may have a new owner, so a commit would fail. If empty, `revoked` is called.
  Callback lost{};
};

/// Hears how an asynchronous commit ended, inside a later `poll()`, `commit()`, `commit_async()` or `close()`, but
/// never in the destructor. If it throws, a later `poll()` fails with `callback_failed`.
using CommitCallback = std::function<void(const Offsets&, const Result<void>&)>;

/// Reads records, alone or in a group. One thread at a time may use it; only `wakeup()` and `metrics()` are for
/// other threads. A call that takes a `Wait` retries transient failures, by default for `default.api.timeout.ms`.
class Consumer {
 public:
  /// Checks the config and starts the threads. It does not wait for a broker.
  static Result<Consumer> open(const ConsumerConfig& config);

  /// A consumer that was moved from is as if closed. Assignment ends the old one as the destructor does.
  Consumer(Consumer&&) noexcept;
  Consumer& operator=(Consumer&&) noexcept;
  /// Leaves the group, waiting a few seconds at most. Unlike `close()` it commits nothing and runs no callback,
  /// because an exception may have cut processing short.
  ~Consumer();

  /// Replaces the subscription. The member joins its group in the next `poll()`. Between this and `assign()`,
  /// in either order, there must be an `unsubscribe()`; otherwise the second fails with `illegal_state`.
  /// Both fail with `invalid_argument` on a name that no topic can have.
  Result<void> subscribe(std::vector<std::string> topics, RebalanceListener listener = {});
  /// The same for all topics, present and future, whose whole name matches a regular expression in RE2's syntax.
  Result<void> subscribe_pattern(const std::string& pattern, RebalanceListener listener = {});
  /// Takes exactly these partitions, without joining a group. Those that it had already keep their positions.
  Result<void> assign(const std::vector<TopicPartition>& partitions);
  /// Gives up all partitions and leaves the group.
  Result<void> unsubscribe(const Wait& wait = {});
  /// In name order. Under a pattern, the matches that the consumer knows so far.
  std::vector<std::string> subscription() const;
  /// What it holds now. In a group, only `poll()` adds to that.
  std::vector<TopicPartition> assignment() const;

  /// Returns up to `max.poll.records` records as soon as there are any; a timeout is an empty result.
  /// An error comes after the good records before it, moves no position and does not hold up other partitions.
  /// An outage is no error. A wait without a timeout lasts until records or an error come, a stop or a wake-up.
  Result<Records> poll(const Wait& wait);

  /// Commits the positions of all assigned partitions: everything that `poll()` has returned, whether or not it is
  /// still alive. It passes over partitions that have been deleted.
  Result<void> commit(const Wait& wait = {});
  /// Stores nothing if any metadata is above 4,096 bytes. If one partition is missing or denied, the rest are stored.
  Result<void> commit(const Offsets& offsets, const Wait& wait = {});
  /// Commits without waiting. Commits reach the broker in order, and one that fails here is not tried again.
  Result<void> commit_async(CommitCallback callback = {});
  Result<void> commit_async(Offsets offsets, CommitCallback callback = {});
  /// Asks the broker. Partitions with nothing committed are absent.
  Result<Offsets> committed(const std::vector<TopicPartition>& partitions, const Wait& wait = {});

  /// The offset of the next record that `poll()` will return. Blocks only while that has to be looked up.
  Result<std::int64_t> position(const TopicPartition& partition, const Wait& wait = {});
  /// Sets the position. Fails with `illegal_state` unless the partition is assigned, and with `invalid_argument` for a
  /// negative offset. From an offset that the log lacks, reading goes on at the beginning; under
  /// `auto.offset.reset=latest` at the nearer end; and under `none` not at all.
  Result<void> seek(const TopicPartition& partition, std::int64_t offset);
  Result<void> seek(const TopicPartition& partition, const OffsetAndMetadata& position);
  /// These two return at once; the offsets are looked up by the next `poll()` or `position()`.
  Result<void> seek_to_beginning(const std::vector<TopicPartition>& partitions);
  Result<void> seek_to_end(const std::vector<TopicPartition>& partitions);

  /// A paused partition delivers nothing until it is resumed or revoked. Both calls fail with `illegal_state` if a
  /// partition is not assigned.
  Result<void> pause(const std::vector<TopicPartition>& partitions);
  Result<void> resume(const std::vector<TopicPartition>& partitions);
  /// The part of `assignment()` that is paused.
  std::vector<TopicPartition> paused() const;

  /// How far the position is behind the end offset in the last fetch. It never waits, and is empty while unknown.
  std::optional<std::int64_t> current_lag(const TopicPartition& partition);
  /// The last fetch may be long ago, if a broker is slow or cut off. This has the next `poll()` ask for the ends anew,
  /// and makes their lags unknown until the answer, at which a poll returns even without records. It never waits, and
  /// fails with `illegal_state` if a partition is not assigned.
  Result<void> refresh_lag(const std::vector<TopicPartition>& partitions);
  /// These ask the brokers, and work on any partition. Under `read_committed` the end is the last stable offset.
  /// They create no topic, and fail at once with `unknown_topic_or_partition` if a partition does not exist.
  Result<PartitionOffsets> beginning_offsets(const std::vector<TopicPartition>& partitions, const Wait& wait = {});
  Result<PartitionOffsets> end_offsets(const std::vector<TopicPartition>& partitions, const Wait& wait = {});
  /// The first offset stamped at or after each time. Partitions without such a record are absent.
  Result<PartitionOffsets> offsets_for_times(const std::map<TopicPartition, Timestamp>& times, const Wait& wait = {});
  /// Fails with `unknown_topic_or_partition` if there is no such topic. It never creates one.
  Result<TopicDescription> describe_topic(const std::string& topic, const Wait& wait = {});

  /// For committing offsets in a transaction. Its generation is -1 while the consumer is no member.
  GroupMetadata group_metadata() const;
  /// For Streams: how long the member can be sure of its partitions. It is held only under the classic protocol, and
  /// is null without a group.
  std::shared_ptr<const detail::Lease> lease() const;
  /// Makes the next `poll()` rejoin. The group rebalances if this member leads it or has new user data.
  /// It has no effect under the consumer protocol.
  Result<void> enforce_rebalance(std::string reason = {});

  /// Ends the call that is blocking, or else the next one that could block, with `cancelled`. Thread-safe, but the
  /// consumer must not be moved or destroyed meanwhile.
  void wakeup();

  /// Thread-safe, and waits for neither a broker nor a poll. It also works after `close()`.
  Metrics metrics() const;

  /// Commits if `enable.auto.commit` is on, up to the oldest `Records` that is still alive; calls `revoked`; and leaves
  /// the group unless the member is static. Returns in time, by default 30 seconds, whether or not the brokers are up.
  /// A second `close()` succeeds and does nothing. Other calls then fail with `closed`.
  Result<void> close(const Wait& wait = {});

 private:
  class Impl;
  explicit Consumer(std::unique_ptr<Impl> impl);

  detail::ProcessLocal<Impl> impl_;
};

}  // namespace weir
