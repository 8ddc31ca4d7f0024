#pragma once

#include <cstdint>
#include <map>

#include "consumer/src/fetch/messages.hpp"
#include "protocol/src/messages/fetch.hpp"

namespace weir::consumer {

/// Mirrors what one broker remembers of our fetches, so that a request needs to list only what has changed.
class FetchSession {
 public:
  struct Entry {
    RunId run = 0;
    FetchPosition position{};
    std::int32_t current_leader_epoch = -1;

    friend bool operator==(const Entry&, const Entry&) = default;
  };
  using Entries = std::map<TopicPartition, Entry>;
  using Wanted = std::vector<std::pair<TopicPartition, Entry>>;

  /// Fills in the session's id and epoch and the partitions, so that the broker fetches exactly `wanted`.
  /// A full request lists them in the order given.
  void prepare(const Wanted& wanted, std::int32_t partition_max_bytes, protocol::FetchRequest& request);

  /// What the last request asks for, whether it lists it or not.
  const Entries& entries() const { return entries_; }

  /// Whether the broker keeps a session for us.
  bool is_open() const { return id_ != 0; }
  /// Returns the request that ends it.
  protocol::FetchRequest close();

  void succeeded(const protocol::FetchResponse& response);
  /// After a lost response or a session error, the broker's memory is unknown and the next request is a full one.
  void failed(ErrorCode code);

 private:
  bool can_be_incremental(const Wanted& wanted) const;

  std::int32_t id_ = 0;
  /// Zero asks for a new session, in place of the old one if there is an id.
  std::int32_t epoch_ = 0;
  Entries entries_;
};

}  // namespace weir::consumer
