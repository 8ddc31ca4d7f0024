#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/src/lease.hpp"
#include "client/src/logger.hpp"
#include "client/src/machine/machine.hpp"
#include "client/src/metadata/metadata_source.hpp"
#include "producer/src/batching/accumulator.hpp"
#include "producer/src/batching/topic_watcher.hpp"
#include "producer/src/delivery/delivery_queue.hpp"
#include "producer/src/identity/producer_identity.hpp"
#include "producer/src/identity/transaction_manager.hpp"
#include "producer/src/sending/partition_queue.hpp"
#include "producer/src/sending/request_window.hpp"

namespace weir::producer {

/// Takes batches from the accumulator, packs them into Produce requests for their leaders, and gives each batch to the
/// delivery queue exactly once. What concerns a single partition is decided by its `PartitionQueue`.
///
/// A turn looks only at the partitions that something has happened to, so its cost does not grow with the others.
class Sender final : public client::Machine {
 public:
  struct Hooks {
    /// Has a batch halved elsewhere, and the halves passed to `handle` later.
    std::function<void(SplitRequest)> split;
    /// Explains an expiry for which the sender knows no cause.
    std::function<std::optional<Error>()> connection_failure;
  };

  /// Everything passed by reference outlives the sender.
  Sender(const ProducerConfig& config, Accumulator& accumulator, DeliveryQueue& deliveries,
         client::MetadataSource& metadata, TopicWatcher& topics, Hooks hooks, client::Logger logger);

  /// Null without a `transactional.id`. To be used on the sender's thread.
  TransactionManager* transactions() { return transactions_.get(); }

  /// Of all batches so far. Thread-safe.
  std::int64_t retries() const { return context_.retries; }

  /// How often a turn has looked at a partition.
  std::uint64_t visits() const { return visits_; }

  void write_under(std::shared_ptr<const detail::Lease> lease) { lease_ = std::move(lease); }
  void handle(const SplitRequest& request, Halves halves);

  void poll(Time now, client::Outbox& outbox) override;
  Time next_deadline() const override { return next_deadline_; }

  /// Fails every sealed batch. This is the last call, and it does not use the metadata.
  void abort(const Error& error, Time now);

 private:
  struct Slot;
  using Line = std::list<Slot*>;

  struct Slot {
    Slot(const Destination& destination, PartitionQueue::Context& context) : queue(destination, context) {}

    PartitionQueue queue;
    /// Holds its list node while it is in no line, so that lining up allocates nothing.
    Line parked{this};
    const Line::iterator node = parked.begin();
    Line* line = &parked;
    /// Whether it had batches at the end of the last turn, or has got one since.
    bool is_active = false;
    bool is_touched = false;
    /// What the accumulator believes.
    bool has_unsent = false;
    /// Whether it sends nothing for now, because its topic is reshaped.
    bool is_held = false;

    void move_to(Line& next) { next.splice(next.end(), *std::exchange(line, &next), node); }
  };

  struct Leader {
    RequestWindow window;
    /// Its partitions that have a batch to send, those served longest ago first.
    Line line{};
  };

  void touch(Slot& slot);
  void touch_all();
  void touch_rerouted();
  Leader& leader_of(client::NodeId node);
  void line_up(Slot& slot);
  void fail_waiting(const Error& error);
  void settle_touched(Time now);
  std::vector<Attempt> fill_request(Line& line, Time now);
  void take_turn(Time now, client::Outbox& outbox);
  void take_batches(Time now);
  void enqueue(BatchPtr batch);
  Slot* find_slot(const Destination& destination) const;
  void move_batches(const Accumulator::Reshaped& topic);
  bool release_topic(const std::string& topic);
  void poll_transactions(Time now, client::Outbox& outbox);
  bool check_lease(Time now);
  void check_route(PartitionQueue& queue);
  Error expiry_error(const PartitionQueue& queue) const;
  bool send_round(Time now, client::Outbox& outbox);
  void send(client::NodeId leader, std::vector<Attempt> attempts, Time now, client::Outbox& outbox);
  void handle(const std::vector<Attempt>& attempts, const client::Reply<protocol::ProduceRequest>& reply, Time now);

  const ProducerConfig& config_;
  Accumulator& accumulator_;
  DeliveryQueue& deliveries_;
  client::MetadataSource& metadata_;
  TopicWatcher& topics_;
  std::function<std::optional<Error>()> connection_failure_;
  ProducerIdentity identity_;
  std::unique_ptr<TransactionManager> transactions_;
  PartitionQueue::Context context_;
  /// Null if batches need none.
  std::shared_ptr<const detail::Lease> lease_;

  /// By `Destination::index`; null until the partition has had a batch.
  std::vector<std::unique_ptr<Slot>> slots_;
  std::map<std::string, std::vector<Slot*>, std::less<>> slots_by_topic_;
  std::size_t active_count_ = 0;
  /// What the next turn looks at. A partition stays here while it waits for something that nobody announces to it.
  std::vector<Slot*> touched_;
  std::uint64_t visits_ = 0;
  std::uint64_t cluster_revision_ = 0;
  /// No later than the expiry of any batch.
  Time next_expiry_ = client::never;
  std::vector<const Destination*> caught_up_;
  std::map<client::NodeId, Leader> leaders_;
  Time next_deadline_ = client::never;

  // Empty between calls, and kept for their capacity.
  std::vector<BatchPtr> drained_;
  std::vector<Slot*> served_;
};

}  // namespace weir::producer
