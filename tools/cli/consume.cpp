#include "tools/cli/consume.hpp"

#include <condition_variable>
#include <cstdio>
#include <limits>
#include <mutex>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <unistd.h>

#include <weir/consumer.hpp>

#include "tools/cli/end_tracker.hpp"
#include "tools/cli/offset_spec.hpp"
#include "tools/cli/standard_streams.hpp"

namespace weir::cli {
namespace {

ConsumerConfig config_for(const ConsumeOptions& options, const OffsetSpec& start) {
  Properties properties = options.client.properties;
  if (options.group) properties.set("group.id", *options.group, "-G");
  auto config = load_config<ConsumerConfig>(properties);
  config.allow_auto_create_topics = false;
  if (start.is_stored() && config.group_id.empty()) {
    throw std::invalid_argument("stored offsets need a group: give -G GROUP, or -X group.id=GROUP");
  }
  // Merely looking at a topic must not move a group's offsets.
  if (!options.group && !start.is_stored()) config.enable_auto_commit = false;
  return config;
}

class ConsumeCommand {
 public:
  ConsumeCommand(const ConsumeOptions& options, const std::stop_token& stop)
      : options_(options),
        stop_(stop),
        lookup_wait_(options.client.timeout, stop),
        format_(options.output, options.client.properties, ::isatty(STDOUT_FILENO) != 0, stop),
        start_(options.start.value_or(options.group ? "stored" : "beginning")),
        wanted_(options.count.value_or(std::numeric_limits<std::int64_t>::max())),
        consumer_(Consumer::open(config_for(options, start_)).value()) {
    if (options.end) ends_.emplace(consumer_, OffsetSpec(*options.end));
  }

  void run() {
    try {
      attach();
      while (!stop_.stop_requested() && wanted_ > 0 && !(ends_ && ends_->is_at_end(stop_)) && step()) {
      }
    } catch (const Exception& failure) {
      if (failure.error().code() != ErrorCode::cancelled) throw;
    }
    consumer_.close(grace_period).value();
  }

 private:
  void attach() {
    const std::set<std::string> topics(options_.topics.begin(), options_.topics.end());
    std::vector<TopicPartition> partitions;
    for (const std::string& name : topics) {
      const TopicDescription topic = consumer_.describe_topic(name, lookup_wait_).value();
      check_partition(name, options_.partition, std::ssize(topic.partitions));
      for (const PartitionDescription& each : topic.partitions) {
        if (!options_.partition || each.partition == options_.partition) partitions.push_back({name, each.partition});
      }
    }
    if (options_.group) {
      const RebalanceListener listener{.assigned = [this](auto) { on_assigned(); },
                                       .revoked = [this](auto) { on_revoked(); }};
      consumer_.subscribe(std::vector(topics.begin(), topics.end()), listener).value();
      return;
    }
    consumer_.assign(partitions).value();
    on_assigned();
    assignment_outcome_.value();
  }

  /// The start offset applies only the first time that a partition is assigned, or each rebalance would rewind it.
  void on_assigned() {
    const std::vector<TopicPartition> assignment = consumer_.assignment();
    std::vector<TopicPartition> fresh;
    for (const TopicPartition& partition : assignment) {
      if (started_.insert(partition).second) fresh.push_back(partition);
    }
    if (auto sought = start_.seek(consumer_, fresh, lookup_wait_); !sought) assignment_outcome_ = sought;
    if (ends_ && assignment_outcome_) assignment_outcome_ = ends_->on_assigned(stop_);
  }

  void on_revoked() {
    if (ends_) ends_->on_revoked();
  }

  /// Polls once and prints the records. False if the output takes no more.
  bool step() {
    const Result<Records> records = consumer_.poll({tick, stop_});
    if (!assignment_outcome_ && records) rewind(*records);
    assignment_outcome_.value();
    if (!records && records.error().recovery() == Recovery::retry) {
      if (!stop_.stop_requested()) fmt::print(stderr, "weir: retrying: {}\n", records.error().message());
      return true;
    }
    text_.clear();
    Result<void> formatted;
    for (const PartitionRecords& share : records.value().partitions()) format(share, formatted);
    if (!write_output(text_, stop_)) {
      rewind(*records);
      return false;
    }
    if (!formatted && formatted.error().code() == ErrorCode::service_unavailable) {
      await_registry(formatted.error());
      return true;
    }
    formatted.value();
    if (!text_.empty()) is_registry_out_ = false;
    if (ends_) ends_->note_progress(*records);
    return true;
  }

  /// Moves the position back to the first record that is not printed, so that it is not committed. None is once
  /// `outcome` is a failure.
  void format(const PartitionRecords& share, Result<void>& outcome) {
    const std::int64_t end = ends_ ? ends_->end_of(share.partition) : std::numeric_limits<std::int64_t>::max();
    for (const RecordView& record : share.records) {
      const bool is_wanted = wanted_ > 0 && record.offset < end;
      if (is_wanted && outcome) outcome = format_.print(record, text_);
      if (!is_wanted || !outcome) return consumer_.seek(share.partition, record.offset).value();
      --wanted_;
    }
  }

  /// Pauses only briefly. The record is then polled again, which keeps this member in its group.
  void await_registry(const Error& outage) {
    if (!std::exchange(is_registry_out_, true)) {
      fmt::print(stderr, "weir: waiting for the registry: {}\n", outage.cause());
    }
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop_, std::chrono::seconds(1), [] { return false; });
  }

  /// Moves the positions back to before these records, so that none is committed.
  void rewind(const Records& records) {
    for (const PartitionRecords& share : records.partitions()) {
      if (!share.records.empty()) consumer_.seek(share.partition, share.records.front().offset).value();
    }
  }

  const ConsumeOptions& options_;
  std::stop_token stop_;
  Wait lookup_wait_;
  RecordFormat format_;
  OffsetSpec start_;
  std::int64_t wanted_;
  std::string text_;
  bool is_registry_out_ = false;

  std::set<TopicPartition> started_;
  /// Kept for after the poll, since an exception in a rebalance callback would lose its error code.
  Result<void> assignment_outcome_;
  /// Empty if the command is to go on for ever.
  std::optional<EndTracker> ends_;

  Consumer consumer_;
};

}  // namespace

void consume(const ConsumeOptions& options, const std::stop_token& stop) { ConsumeCommand(options, stop).run(); }

}  // namespace weir::cli
