#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/consumer_config.hpp>

#include "client/src/logger.hpp"
#include "client/src/machine/machine.hpp"
#include "client/src/metadata/metadata_source.hpp"
#include "consumer/src/alarm.hpp"
#include "consumer/src/fetch/fetch_session.hpp"
#include "consumer/src/fetch/fetch_sizer.hpp"
#include "consumer/src/fetch/messages.hpp"
#include "consumer/src/fetch/partition_run.hpp"
#include "consumer/src/fetch/stall_watch.hpp"

namespace weir::consumer {

/// Keeps one Fetch under way to each broker, for all the fetchable partitions that it serves.
///
/// It stays at most two answers ahead of the application on any partition, two full ones on any broker, and within
/// `fetch.buffer.max.bytes`. A broker that has to wait for one of those is asked again as soon as the FIFO drains.
/// Leaving only the full partitions out instead would let the broker hold the request for `fetch.max.wait.ms` while
/// they run dry.
///
/// While a partition waits for a marker beyond the last stable offset, its broker is asked for uncommitted records.
/// That is safe for all partitions of the request, since their gates go by the markers either way.
class Fetcher final : public client::Machine {
 public:
  Fetcher(const ConsumerConfig& config, client::Logger logger, client::MetadataSource& metadata,
          std::function<void(FetchResult)> deliver);

  void handle(const FetchUpdate& update, client::Time now);
  void handle(CloseSessions command, client::Time now);

  void poll(client::Time now, client::Outbox& outbox) override;
  client::Time next_deadline() const override { return alarm_.at(); }

 private:
  using Reply = client::Reply<protocol::FetchRequest>;

  struct Slot {
    PartitionRun run;
    /// When it last returned records. The broker fills a response in request order, so the latest go last.
    std::uint64_t turn = 0;
    /// The number of the response that brought those, and their size.
    std::uint64_t response = 0;
    std::int64_t bytes = 0;

    FetchSession::Rank rank() const { return FetchSession::rank_of(turn, run.partition()); }
  };

  struct Broker {
    FetchSession session;
    client::Backoff backoff;
    /// The memory set aside for the answer, while a request is under way.
    std::optional<std::int64_t> reserved{};
    client::Time asked_at{};
    /// Why its latest answer was of no use to any partition.
    std::optional<std::string> obstacle{};
    FetchSizer sizer{};
    /// How many partitions have filled its latest answer. Empty if that had room left.
    std::optional<std::size_t> filled_by{};
  };

  /// The next request to one broker.
  struct Plan {
    std::vector<Slot*> slots;
    bool is_ahead = false;
    client::Millis max_wait = client::Millis::max();
    /// Of what the application has yet to read and has not paused: its size, and the first and last response.
    std::int64_t unread_bytes = 0;
    std::uint64_t first_unread = std::numeric_limits<std::uint64_t>::max();
    std::uint64_t last_unread = 0;
  };

  Broker& broker(client::NodeId node);
  void locate_runs();
  std::map<client::NodeId, Plan> plan(client::Time now);
  /// Returns whether it has sent a request.
  bool ask(client::NodeId node, Plan& plan, std::size_t broker_count, client::Time now, client::Outbox& outbox);
  std::optional<std::int64_t> budget(const Plan& plan, std::int64_t size, std::size_t broker_count) const;
  static void leave_out_backlogs(Plan& plan, std::size_t most);
  void send(client::NodeId node, Plan& plan, std::int64_t max_bytes, client::Outbox& outbox);
  void close_unused_sessions(const std::map<client::NodeId, Plan>& plans, client::Outbox& outbox);

  void handle(client::NodeId node, const Reply& reply, client::Time now);
  void handle_failure(client::NodeId node, const Error& failure, FetchResult& result, client::Time now);
  void handle_answers(client::NodeId node, const Reply& reply, FetchResult& result, client::Time now);
  void limit_held_bytes();
  /// Null if the run has ended since `node` was asked.
  Slot* asked_slot(const TopicPartition& partition, client::NodeId node);

  void review_stalls(client::Time now);
  std::optional<std::string> obstacle_of(const PartitionRun& run, client::Time now);
  bool is_overdue(const Broker& target, client::Time now) const;

  const ConsumerConfig& config_;
  client::Logger logger_;
  client::MetadataSource& metadata_;
  std::function<void(FetchResult)> deliver_;

  protocol::BatchReader marker_reader_;
  /// Of the frames in which batches wait for a marker. It outlives the slots, whose gates count in it.
  std::int64_t held_bytes_ = 0;
  std::map<TopicPartition, Slot> slots_;
  std::map<client::NodeId, Broker> brokers_;
  std::optional<std::uint64_t> located_revision_;
  std::uint64_t turns_ = 0;
  std::uint64_t responses_ = 0;
  /// A plan looks at every partition, so one is made only after news that may lead to a request.
  bool has_news_ = true;
  // As of the last plan.
  bool has_unasked_broker_ = false;
  bool lacks_leaders_ = false;
  /// Of the frames that the application's thread has not released, and those reserved for answers to come.
  std::int64_t used_bytes_ = 0;
  std::optional<CloseSessions> closing_;
  /// How many requests to end a session are under way.
  int open_closes_ = 0;
  Alarm alarm_;
  StallWatch stalls_{config_.client.request_timeout, logger_};
};

}  // namespace weir::consumer
