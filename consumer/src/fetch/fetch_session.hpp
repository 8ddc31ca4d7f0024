#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <tuple>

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
  /// A broker fills its answer in this order: by turn, and then so that the sides of a join arrive together.
  using Rank = std::tuple<std::uint64_t, std::int32_t, const std::string&>;
  static Rank rank_of(std::uint64_t turn, const TopicPartition& partition) {
    return {turn, partition.partition, partition.topic};
  }

  struct Wanted {
    const TopicPartition* partition = nullptr;
    Entry entry{};
    std::uint64_t turn = 0;
  };

  /// Fills in the session's id and epoch and the partitions, so that the broker fetches exactly `wanted`.
  /// Those must be sorted by partition. The request lists them by rank.
  void prepare(std::span<const Wanted> wanted, std::int32_t partition_max_bytes, protocol::FetchRequest& request);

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
  std::int32_t id_ = 0;
  /// Zero asks for a new session, in place of the old one if there is an id.
  std::int32_t epoch_ = 0;
  Entries entries_;
};

}  // namespace weir::consumer
