#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "testing/src/cluster/coordinators/groups.hpp"
#include "testing/src/cluster/topics/controller.hpp"

namespace weir::testing::model {

/// An error, or the id and epoch with which a producer goes on.
struct Grant {
  ErrorCode error = ErrorCode::none;
  ProducerEpoch producer{};
};

/// The transaction coordinators of all brokers. A coordinator stores each change before it answers, so one that moves
/// forgets nothing.
class Transactions {
 public:
  Transactions(Context& context, const Controller& controller, Groups& groups)
      : context_(context), controller_(controller), groups_(groups) {}

  /// Whether this broker coordinates the id now. The next three calls require that.
  ErrorCode check(const std::string& id, std::int32_t broker) const;

  /// `current` is what a producer has that only wants a new epoch.
  Grant init(const std::string& id, Millis timeout, std::optional<ProducerEpoch> current);
  ErrorCode add(const std::string& id, ProducerEpoch producer, std::span<const TopicPartition> partitions);
  /// Under version 2 of the protocol, each end brings a new epoch.
  Grant end(const std::string& id, ProducerEpoch producer, bool commits, bool is_version_2);

  /// What a partition's leader is told when it asks whether the producer may write there. Under version 2, asking adds
  /// the partition.
  ErrorCode verify(const std::string& id, ProducerEpoch producer, const TopicPartition& partition, bool is_version_2);

  std::int64_t new_producer_id() { return next_producer_id_++; }
  /// That includes those whose markers are still on their way.
  bool has_open() const { return !open_.empty(); }
  /// Takes up what has waited for a leader.
  void resume();

 private:
  enum class State { empty, ongoing, ending, ended };

  struct Transaction {
    const Partition* home = nullptr;
    ProducerEpoch producer{};
    /// What a request that is repeated has, from before the last change.
    ProducerEpoch previous{};
    /// Takes over once the markers are written, because the epochs have run out.
    std::optional<std::int64_t> next_id{};
    Millis timeout{};
    State state = State::empty;
    bool commits = false;
    Time expiry = never;
    /// While it is ending: those that lack their marker, and when each is to get it.
    std::map<TopicPartition, Time> partitions{};
    std::optional<Timer> timer{};
  };

  Grant end_version_1(const std::string& id, Transaction& transaction, ProducerEpoch producer, bool commits);
  Grant end_version_2(const std::string& id, Transaction& transaction, ProducerEpoch producer, bool commits);
  /// Aborts under an epoch that its producer does not have.
  void fence(const std::string& id, Transaction& transaction);
  void begin_ending(const std::string& id, Transaction& transaction, bool commits);
  void act(const std::string& id);
  /// Returns false if the partition has no leader.
  bool write_marker(const Transaction& transaction, const TopicPartition& name);

  Context& context_;
  const Controller& controller_;
  Groups& groups_;
  std::map<std::string, Transaction> transactions_;
  std::set<std::string> open_;
  std::int64_t next_producer_id_ = 0;
};

}  // namespace weir::testing::model
