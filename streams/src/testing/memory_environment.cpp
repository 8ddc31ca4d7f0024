#include "streams/src/testing/memory_environment.hpp"

#include <algorithm>
#include <utility>

#include "streams/src/base/arithmetic.hpp"
#include "streams/src/task/time/input_probe.hpp"
#include "streams/src/task/time/progress_probe.hpp"

namespace weir::streams {
namespace {

Error no_group() { return {ErrorCode::illegal_state, "the test driver has no consumer group"}; }

class MemoryConsumer final : public InputConsumer {
 public:
  MemoryConsumer(MemoryCluster& cluster, std::function<std::int64_t(const TopicPartition&)> lag_of)
      : cluster_(cluster), lag_of_(std::move(lag_of)) {}

  Result<void> commit(const Offsets& offsets, const Wait&) override {
    cluster_.commit(offsets);
    return {};
  }
  Result<Offsets> committed(const Partitions&, const Wait&) override { return cluster_.committed(); }

  /// A task asks only about a partition of which it has got nothing.
  Result<std::int64_t> position(const TopicPartition& partition, const Wait&) override {
    const auto found = cluster_.committed().find(partition);
    return found == cluster_.committed().end() ? 0 : found->second.offset;
  }

  std::optional<std::int64_t> current_lag(const TopicPartition& partition) override { return lag_of_(partition); }

  GroupMetadata group_metadata() const override { return {.generation_id = 0}; }
  Result<void> seek_to_beginning(const Partitions&) override { return {}; }
  Result<void> pause(const Partitions&) override { return {}; }
  Result<void> resume(const Partitions&) override { return {}; }
  Result<void> close(const Wait&) override { return {}; }

  Result<void> subscribe(std::vector<std::string>, RebalanceListener) override { return no_group(); }
  Result<void> unsubscribe(const Wait&) override { return no_group(); }
  Result<void> enforce_rebalance(std::string) override { return no_group(); }
  Result<Fetched> poll(const Wait&) override { return no_group(); }
  Result<void> seek(const TopicPartition&, const OffsetAndMetadata&) override { return no_group(); }
  Result<void> commit_async(const Offsets&, CommitCallback) override { return no_group(); }

 private:
  MemoryCluster& cluster_;
  std::function<std::int64_t(const TopicPartition&)> lag_of_;
};

class MemoryRestoreConsumer final : public RestoreConsumer {
 public:
  explicit MemoryRestoreConsumer(MemoryCluster& cluster) : cluster_(cluster) {}

  Result<void> assign(const Partitions& partitions) override {
    std::erase_if(positions_, [&](const auto& entry) { return std::ranges::count(partitions, entry.first) == 0; });
    for (const auto& partition : partitions) positions_.try_emplace(partition, 0);
    return {};
  }

  Result<void> seek(const TopicPartition& partition, std::int64_t offset) override {
    positions_[partition] = offset;
    return {};
  }

  Result<Fetched> poll(const Wait&) override {
    for (auto& [partition, position] : positions_) {
      const std::int64_t end = cluster_.end_offset(partition);
      if (position < end) return cluster_.fetch(partition, std::exchange(position, end), end);
    }
    return Fetched{};
  }

  Result<PartitionOffsets> beginning_offsets(const Partitions& partitions, const Wait&) override {
    PartitionOffsets offsets;
    for (const auto& partition : partitions) offsets[partition] = 0;
    return offsets;
  }

  Result<PartitionOffsets> end_offsets(const Partitions& partitions, const Wait&) override {
    PartitionOffsets offsets;
    for (const auto& partition : partitions) offsets[partition] = cluster_.end_offset(partition);
    return offsets;
  }

  Result<ChangelogDescription> describe(const std::string& topic, const Wait&) override {
    return ChangelogDescription{.leaders = std::vector<std::int32_t>(cluster_.partition_count(topic))};
  }

 private:
  MemoryCluster& cluster_;
  PartitionOffsets positions_;
};

/// A transaction reaches the cluster when it commits, which is all that a reader of committed records would see.
class MemoryProducer final : public OutputProducer {
 public:
  explicit MemoryProducer(MemoryCluster& cluster) : cluster_(cluster) {}

  Result<void> send(const ProducerRecord& record, DeliveryCallback callback, const Wait&) override {
    if (record.timestamp.value_or(0) < 0) {
      return Error(ErrorCode::invalid_argument, "a timestamp cannot be negative").with_topic(std::string(record.topic));
    }
    auto routed = cluster_.route(record);
    if (!routed) return routed.error();
    const TopicPartition partition{routed->topic, routed->partition};
    const std::int64_t offset = cluster_.end_offset(partition) + (transaction_ ? transaction_->sizes[partition]++ : 0);
    if (callback) undelivered_.push_back({partition, offset, routed->timestamp, std::move(callback)});
    if (transaction_) {
      transaction_->records.push_back(std::move(*routed));
    } else {
      cluster_.write(std::move(*routed));
    }
    return {};
  }

  Result<std::int32_t> partition_count(std::string_view topic, const Wait&) override {
    return cluster_.partition_count(topic);
  }

  Result<void> flush(const Wait&) override {
    for (const auto& [partition, offset, timestamp, callback] : std::exchange(undelivered_, {})) {
      callback({partition.topic, partition.partition, offset, timestamp, Persistence::persisted});
    }
    return {};
  }

  Result<void> init_transactions(const Wait&) override { return {}; }

  Result<void> begin_transaction() override {
    transaction_ = Transaction{};
    return {};
  }

  Result<void> send_offsets_to_transaction(const Offsets& offsets, const GroupMetadata&, const Wait&) override {
    for (const auto& [partition, offset] : offsets) transaction_.value().offsets[partition] = offset;
    return {};
  }

  Result<void> commit_transaction(const Wait& wait) override {
    for (auto& record : transaction_.value().records) cluster_.write(std::move(record));
    cluster_.commit(transaction_->offsets);
    transaction_.reset();
    return flush(wait);
  }

  Result<void> close(const Wait& wait) override { return flush(wait); }

 private:
  struct Undelivered {
    TopicPartition partition;
    std::int64_t offset;
    Timestamp timestamp;
    DeliveryCallback callback;
  };

  struct Transaction {
    std::vector<weir::Record> records{};
    PartitionOffsets sizes{};
    Offsets offsets{};
  };

  MemoryCluster& cluster_;
  std::vector<Undelivered> undelivered_;
  std::optional<Transaction> transaction_;
};

class MemoryOffsets final : public OffsetSource {
 public:
  explicit MemoryOffsets(const MemoryCluster& cluster) : cluster_(cluster) {}

  Result<Positions> ends(const SourceTopics& sources) override {
    std::vector<std::string> topics = sources.names;
    for (const auto& [topic, count] : cluster_.partition_counts()) {
      if (sources.includes(topic)) topics.push_back(topic);
    }
    Positions ends;
    for (const std::string& topic : topics) {
      for (std::int32_t i = 0; i < cluster_.partition_count(topic); ++i)
        ends[{topic, i}] = cluster_.end_offset({topic, i});
    }
    return ends;
  }

  Result<Offsets> committed() override { return cluster_.committed(); }
  Result<Positions> beginnings(const Partitions&) override { return Positions{}; }

 private:
  const MemoryCluster& cluster_;
};

class MemoryEnvironment final : public Environment {
 public:
  MemoryEnvironment(MemoryCluster& cluster, const Config& config)
      : cluster_(cluster), config_(config), started_(cluster.wall_clock_time) {}

  Result<std::unique_ptr<InputConsumer>> open_consumer(const std::string&, std::int32_t, GroupParticipant&,
                                                       std::stop_token) override {
    return no_group();
  }
  Result<std::unique_ptr<RestoreConsumer>> open_restore_consumer(const std::string&) override {
    return std::make_unique<MemoryRestoreConsumer>(cluster_);
  }
  Result<std::unique_ptr<OutputProducer>> open_producer(const std::string&, const std::string&) override {
    return std::make_unique<MemoryProducer>(cluster_);
  }

  Result<void> delete_records(const PartitionOffsets&, const Wait&) override { return {}; }
  Result<void> remove_static_member(std::int32_t, const Wait&) override { return {}; }
  Result<void> await_cluster(const Wait&) override { return {}; }

  /// The clock may jump, and the driver still counts as having kept up.
  std::shared_ptr<const Horizon> horizon(const Plan& plan, std::int32_t subtopology) override {
    MemoryOffsets offsets(cluster_);
    return InputProbe(sources_leading_to(plan, subtopology), detail::end_of_time, started_)
        .step(offsets, cluster_.wall_clock_time);
  }

  /// Nothing is under way between two calls, so a writer that is caught up is quiet at once.
  std::shared_ptr<const ApplicationProgress> progress(const Plan& plan) override {
    const std::pair present(cluster_.version(), cluster_.wall_clock_time);
    if (std::exchange(looked_at_, present) == present) return progress_;
    if (!probe_) probe_.emplace(plan, std::max(config_.max_task_idle, client::Millis{0}));
    MemoryOffsets offsets(cluster_);
    const Timestamp latest = detail::time_after(cluster_.wall_clock_time, config_.max_timestamp_ahead.count());
    return progress_ = probe_->look(offsets, ++looks_, now().steady, latest).progress;
  }

  std::int64_t request_look() override {
    looked_at_.reset();
    return looks_ + 1;
  }

  Now now() const override {
    return {client::after({}, client::Millis(cluster_.wall_clock_time - started_)), cluster_.wall_clock_time};
  }

 private:
  MemoryCluster& cluster_;
  const Config& config_;
  Timestamp started_;
  std::optional<ProgressProbe> probe_;
  std::shared_ptr<const ApplicationProgress> progress_;
  /// The cluster's version and the wall clock at the last look.
  std::optional<std::pair<std::size_t, Timestamp>> looked_at_;
  std::int64_t looks_ = 0;
};

}  // namespace

std::unique_ptr<Environment> memory_environment(MemoryCluster& cluster, const Config& config) {
  return std::make_unique<MemoryEnvironment>(cluster, config);
}

std::unique_ptr<InputConsumer> memory_consumer(MemoryCluster& cluster,
                                               std::function<std::int64_t(const TopicPartition&)> lag_of) {
  return std::make_unique<MemoryConsumer>(cluster, std::move(lag_of));
}

}  // namespace weir::streams
