#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <vector>

#include <weir/consumer_config.hpp>
#include <weir/records.hpp>

#include "client/src/logger.hpp"
#include "consumer/src/fetch/buffered_fetch.hpp"
#include "consumer/src/fetch/messages.hpp"
#include "consumer/src/poll_errors.hpp"
#include "consumer/src/subscription_state.hpp"

namespace weir::consumer {

/// The FIFO between the Fetcher and `poll()`, with one entry per partition and answer. It belongs to the application's
/// thread, which is where records are checked, unpacked and parsed.
class CompletedFetches {
 public:
  CompletedFetches(const ConsumerConfig& config, client::Logger logger, SubscriptionState& subscriptions,
                   PollErrors& errors);

  void push(FetchResult result);

  /// Takes up to `max.poll.records`, oldest entry first, passing over partitions that are paused.
  /// It has no partitions if no position moved.
  Records drain();

  /// What the Fetcher has yet to hear of. While polls come back full, drained entries wait for the end of their frame.
  FetchUpdate take_update();

  /// Of the frames that entries hold.
  std::int64_t bytes() const { return bytes_; }

 private:
  using Entries = std::list<BufferedFetch>;

  /// Null if the entry's run has ended.
  AssignedPartition* partition_of(const CompletedFetch& fetch);
  /// Returns whether the entry is finished with.
  bool read(BufferedFetch& entry, AssignedPartition& partition, PollBudget& budget);
  void handle_error(const Error& error, AssignedPartition& partition);
  Entries::iterator erase(Entries::iterator entry);

  /// Moves a paused partition's entry out of the way of later polls.
  Entries::iterator park(Entries::iterator entry);
  void unpark_changed();

  void limit_paused_bytes();
  /// What is dropped is fetched again after the resume.
  void drop_paused_beyond(std::int64_t allowed);
  /// Frees the frames that are pinned for the sake of a slice.
  void copy_out_paused();
  void hold(const protocol::SharedBuffer& frame);
  void release(const protocol::SharedBuffer& frame);

  const ConsumerConfig& config_;
  client::Logger logger_;
  SubscriptionState& subscriptions_;
  PollErrors& errors_;
  protocol::BatchReader reader_;
  std::shared_ptr<detail::RecordsStorage::Pool> storages_;
  std::unique_ptr<detail::RecordsStorage> next_records_;

  Entries entries_;
  /// Oldest first, and older than their partitions' other entries.
  Entries parked_;
  std::map<TopicPartition, std::vector<Entries::iterator>> parked_by_partition_;
  std::int64_t parked_unpacked_bytes_ = 0;
  std::uint64_t polls_ = 0;
  /// Whether the last poll was full, and nothing is parked.
  bool is_busy_ = false;
  /// How many entries share each frame.
  std::map<const protocol::Buffer*, int> frames_;
  std::int64_t bytes_ = 0;
  /// What the Fetcher takes `bytes_` to be.
  std::int64_t charged_bytes_ = 0;
  std::vector<FetchUpdate::Drained> drained_;
};

}  // namespace weir::consumer
