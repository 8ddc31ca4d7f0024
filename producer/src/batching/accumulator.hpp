#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "client/src/metadata/cluster.hpp"
#include "producer/src/base/batch.hpp"
#include "producer/src/base/partitioner.hpp"
#include "producer/src/delivery/delivery_queue.hpp"
#include "producer/src/delivery/memory_budget.hpp"
#include "protocol/src/buffer_pool.hpp"

namespace weir::producer {

enum class Appended { yes, too_large, unknown_partition, no_memory, refused };

/// Where the application's threads meet the sender. It partitions records, encodes them into one open batch per
/// partition, and seals a batch when it is full, has lingered or is flushed. Thread-safe.
///
/// While an earlier batch of its partition is still unsent, a batch keeps filling however long it has lingered,
/// and the sender is not woken for it.
class Accumulator {
 public:
  struct Hooks {
    /// Read at most twice per batch.
    std::function<Time()> now;
    /// Asks for a call of `drain`. No lock is held.
    std::function<void()> wake_sender;
    /// Gets each sealed batch, to encode it elsewhere and pass it to `add_encoded` in the same order.
    /// Called under the lock, and not at all without compression.
    std::function<void(BatchPtr)> compress;
  };

  /// A topic that has been created again with another number of partitions. It takes no records until `resume`, so
  /// that none overtakes those that the sender has yet to move to their new partitions.
  struct Reshaped {
    std::string topic;
    /// All that it has ever had, of which the first `partition_count` exist.
    std::vector<DestinationPtr> destinations;
    std::size_t partition_count = 0;
    /// Whether the sender has all of its batches.
    bool is_drained = false;
  };

  Accumulator(const ProducerConfig& config, MemoryBudget& memory, DeliveryQueue& deliveries, Hooks hooks,
              std::uint32_t seed);

  /// Never blocks. `partition` is not negative.
  Appended append(std::string_view topic, std::optional<std::int32_t> partition, const protocol::NewRecord& record,
                  const Listener& listener, MemoryBudget::Claim& claim);
  /// Appends some of the first records under one lock, and returns how many. It stops before one that is invalid or
  /// that `append` would not take, and when the backlog is long. `listener` is that of the first.
  std::size_t append_some(std::span<const ProducerRecord> records, Timestamp now, Listener listener);

  void seal_all();
  /// Whether any batch has been sealed and not yet drained.
  bool has_sealed();
  /// 0 while the topic is unknown.
  std::int32_t partition_count(std::string_view topic);

  /// Seals all batches and refuses further records, for this reason.
  void refuse(Error reason);
  /// Refuses further records for good.
  void close(Error reason);
  /// Takes records again, for a new transaction.
  void admit();
  /// The reason for the last `Appended::refused`.
  Error refusal();
  /// The partitions that have had their first record since `admit`, each once.
  std::vector<const Destination*> take_joined();

  /// Follows what the brokers say of a topic: null if they do not know it.
  void update(const std::string& name, const TopicDescription* description);
  /// The same for all topics.
  void update(const client::Cluster& cluster);
  std::vector<Reshaped> reshaped();
  void resume(const std::string& name);

  /// Whether the topic has been counted or has had a batch here since the last call.
  bool take_use(const std::string& name);
  /// Drops an unused topic and gives its destinations, unless it has batches here or `is_busy` is true of one of them.
  std::optional<std::vector<DestinationPtr>> forget(const std::string& name,
                                                    const std::function<bool(const Destination&)>& is_busy);

  void add_encoded(BatchPtr batch);

  /// Moves the batches that can be sent to `out`, which is empty, and returns when to call again.
  /// A partition counts as having unsent batches from then until it is listed in `caught_up`.
  Time drain(Time now, std::span<const Destination* const> caught_up, std::vector<BatchPtr>& out);

 private:
  struct Partition {
    DestinationPtr destination{};
    BatchPtr open{};
    std::size_t last_batch_size = 0;
    /// Sealed batches that have not been drained.
    std::int32_t sealed_count = 0;
    bool sender_has_unsent = false;
    bool is_listed = false;
    /// The last transaction in which it had a record.
    std::uint64_t transaction = 0;

    bool has_unsent() const { return sealed_count > 0 || sender_has_unsent; }
  };

  struct Topic {
    std::string name;
    StickyPartitioner sticky;
    /// 0 while the brokers do not know the topic, or it is reshaped.
    std::int32_t partition_count = 0;
    /// Never shrinks.
    std::vector<Partition*> partitions{};
    /// As last described, even if it is unknown or reshaped now.
    Uuid id{};
    std::int32_t described_count = 0;
    bool is_known = false;
    bool was_used = false;
  };

  /// A record and the partition that it is meant for.
  struct Placement {
    Topic* topic = nullptr;
    Partition* partition = nullptr;
    bool is_sticky = false;
    bool is_by_caller = false;
  };

  Topic* find_topic(std::string_view name);
  std::size_t place_all(std::span<const ProducerRecord> records, std::span<Placement> placements);
  static void prefetch(std::span<const Placement> placements);
  Placement place(Topic* topic, std::optional<std::int32_t> partition, const NullableBytes& key);
  bool try_append(const Placement& placement, const protocol::NewRecord& record, const Listener& listener);
  Appended make_room_and_append(Placement placement, const protocol::NewRecord& record, const Listener& listener,
                                MemoryBudget::Claim& claim);
  bool make_room(Partition& partition, const protocol::NewRecord& record, MemoryBudget::Claim& claim);
  void follow(const std::string& name, const TopicDescription* description);
  Partition& add_partition(TopicPartition name);
  void seal_if_full(Partition& partition, const protocol::NewRecord& record, const Listener& listener);
  void seal(Partition& partition);
  void seal_open();
  void seal_due(Time now);
  void add_ready(BatchPtr batch);
  Time linger_end(const Partition& partition) const;
  void unlock_and_wake(std::unique_lock<std::mutex>& lock);

  const std::size_t max_record_size_;
  const std::size_t batch_size_;
  const client::Millis linger_;
  const bool compresses_;
  const Partitioner partitioner_;
  const std::uint32_t seed_;
  MemoryBudget& memory_;
  DeliveryQueue& deliveries_;
  const Hooks hooks_;
  protocol::BufferPool buffers_;

  std::mutex mutex_;
  bool is_refusing_ = false;
  bool is_closed_ = false;
  std::optional<Error> refusal_;
  /// Counts calls of `admit`.
  std::uint64_t transaction_ = 0;
  std::vector<const Destination*> joined_;
  std::int64_t sealed_count_ = 0;
  /// Spares a lookup where a few topics alternate, as an output and its changelogs do.
  std::array<Topic*, 4> recent_topics_{};
  std::size_t recent_misses_ = 0;
  absl::flat_hash_map<std::string_view, std::unique_ptr<Topic>> topics_;
  /// By `Destination::index`.
  std::deque<Partition> partitions_;
  std::vector<std::size_t> free_indexes_;
  std::set<std::string> reshaped_;
  /// Every partition with an open batch, and some that had one.
  std::vector<Partition*> listed_;
  std::vector<BatchPtr> ready_;
  /// No later than the end of any linger that the sender has to act on.
  Time next_linger_end_ = client::never;
  /// If set, the next drain seals open batches of this size and more, though they have not lingered.
  std::optional<std::size_t> seal_from_size_;
  bool has_news_ = false;
  bool is_wake_pending_ = false;
};

}  // namespace weir::producer
