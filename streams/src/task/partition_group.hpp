#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "client/src/time.hpp"
#include "streams/src/ports/clients.hpp"
#include "streams/src/task/record_queue.hpp"
#include "streams/src/task/time/input_time.hpp"
#include "streams/src/topology/plan.hpp"

namespace weir::streams {

/// A task's input queues. It chooses the head with the lowest timestamp, and knows when to wait for another queue.
/// Among equal timestamps, tables go first and then the topics by name, so the order depends on the input alone.
///
/// A lag of 0 may be old news from a broker that is slow or cut off. So a record passes an empty input only once the
/// brokers have been asked about that input after the record was written. One such round covers a whole backlog.
class PartitionGroup {
 public:
  struct Input;

  /// See SourceRules.
  struct Wait {
    const Input* input = nullptr;
    bool is_strict = false;
    /// The records before this offset need not wait any more.
    std::int64_t free_until = 0;
    /// Those before this one will not, once that input's writers have caught up as of this look. 0 is no look.
    std::int64_t asked_until = 0;
    std::int64_t look = 0;
  };

  struct Input {
    RecordQueue queue;
    std::string_view source{};
    /// Only for a feed.
    std::optional<InputTime> time{};
    /// How many more records the broker has, if that is known.
    std::optional<std::int64_t> lag{};
    bool is_repartition = false;
    /// The records before these offsets were written before the last complete round began, and the latest one.
    std::int64_t covered_until = 0;
    std::int64_t covered_soon_until = 0;
    /// When to stop waiting for the empty queue.
    std::optional<client::Time> idle_deadline{};
    std::optional<std::int64_t> committed_offset{};
    /// Whether the consumer holds the partition back because the queue is full.
    bool paused = false;
    /// The lower one goes first among equal timestamps.
    std::size_t rank = 0;
    std::vector<Wait> waits{};
    bool may_overtake = false;
  };

  struct Services {
    const Plan& plan;
    const Subtopology& subtopology;
    TimestampCeiling& ceiling;
    InputConsumer& consumer;
    QueueMemory& memory;
    /// See `Environment::request_look`.
    std::function<std::int64_t()> request_look;
  };

  /// A negative `max_idle` never waits.
  PartitionGroup(Services services, client::Millis max_idle) : services_(std::move(services)), max_idle_(max_idle) {}

  std::map<TopicPartition, Input>& inputs() { return inputs_; }
  const std::map<TopicPartition, Input>& inputs() const { return inputs_; }

  void add_partition(const TopicPartition& partition, detail::SourceNode& source);
  void remove_partition(const TopicPartition& partition);

  /// The partition must be one of the group's. See `RecordQueue::add`.
  void add(const PartitionRecords& records, const std::shared_ptr<const void>& loan);
  bool has_records() const { return !heap_.empty(); }

  // Call these two before a poll, and not between it and `add`.
  /// Pauses the inputs that have more than `most_records` or their share of the memory, and resumes the others.
  void regulate(std::size_t most_records);
  /// Cuts the queues down to their shares of the memory. What they drop is fetched again.
  void cut_queues();

  /// Takes in what the consumer knows. Call it after a poll, before the group is used.
  void update_lags();
  /// Whether a poll may let it go on even without bringing it any record.
  bool awaits_news() const;
  /// Returns the number of a round that begins after this call. Where nothing has to be asked, it is complete at once.
  std::int64_t request_round();
  bool is_complete(std::int64_t round) const { return round <= complete_rounds_; }

  /// Whether there is a record, and no queue that may yet get an earlier one.
  bool ready(client::Time now) {
    if (heap_.empty()) return false;
    chosen_ = heap_.front();
    return !needs_lags() || (done_waiting(now) && (chosen_->waits.empty() || choose_one_that_need_not_wait()) &&
                             (is_covered(*chosen_) || may_pass_after_a_round(*chosen_)));
  }
  /// Must follow a `ready()` that returned true.
  TakenRecord take() {
    // With one head there is no order to keep.
    if (heap_.size() > 1) return take_among_several();
    const TakenRecord record = take_from(*chosen_);
    if (chosen_->queue.empty()) heap_.clear();
    return record;
  }
  /// After `take()`, the record that is so many places further on in the same queue, from 1 up. It may be null.
  const RecordView* peek(std::size_t places) const { return chosen_->queue.peek(places - 1); }
  /// The earliest timestamp that waits in an input that is not a feed. A backlog that is not here yet may hold any.
  Timestamp earliest_from_outside() const;
  /// Lets go of the memory behind records that were taken.
  void release();

 private:
  static TakenRecord take_from(Input& input) {
    const TakenRecord record = input.queue.take();
    if (input.time) input.time->on_record(record.timestamp);
    return record;
  }
  TakenRecord take_among_several();
  bool needs_lags() const { return inputs_.size() > 1 && max_idle_.count() >= 0; }
  bool is_covered(const Input& input) const {
    return heap_.size() == inputs_.size() || input.queue.head_offset() < input.covered_until;
  }
  bool may_pass_after_a_round(const Input& input);
  bool is_in_round() const { return begun_rounds_ > complete_rounds_; }
  void begin_round();
  void apply_rules();
  bool done_waiting(client::Time now);
  bool choose_one_that_need_not_wait();
  bool must_wait(const Input& input, Wait& wait) const;

  Services services_;
  client::Millis max_idle_;
  std::map<TopicPartition, Input> inputs_;
  /// The inputs that have a head.
  std::vector<Input*> heap_;
  Input* chosen_ = nullptr;
  std::int64_t wanted_rounds_ = 0;
  std::int64_t begun_rounds_ = 0;
  std::int64_t complete_rounds_ = 0;
};

}  // namespace weir::streams
