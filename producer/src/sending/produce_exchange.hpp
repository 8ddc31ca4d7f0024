#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "client/src/machine/call.hpp"
#include "client/src/metadata/metadata_source.hpp"
#include "producer/src/base/batch.hpp"
#include "protocol/src/messages/produce.hpp"

namespace weir::producer {

/// One batch's part in one Produce request.
struct Attempt {
  const Destination* destination = nullptr;
  Uuid topic_id{};
  /// Names this attempt within its partition, so that a late answer is recognised.
  std::uint64_t ticket = 0;
  protocol::SharedBuffer bytes{};
};

/// How an attempt ended. After an error, `outcome.persistence` speaks for this attempt alone.
struct AttemptResult {
  Outcome outcome{};
  /// False if the request never left, which uses up no retry.
  bool was_sent = true;
  std::optional<client::LeaderHint> hint{};
  /// How many of the batch's records the broker has named as invalid.
  std::size_t invalid_records = 0;
};

client::Route produce_route(const ProducerConfig& config, client::NodeId leader, std::span<const Attempt> attempts);

/// `attempts` are grouped by topic, one per partition, and must outlive the request.
protocol::ProduceRequest produce_request(const ProducerConfig& config, std::span<const Attempt> attempts);

/// One result for each attempt, in the same order.
std::vector<AttemptResult> read_produce_reply(const ProducerConfig& config, std::span<const Attempt> attempts,
                                              const client::Reply<protocol::ProduceRequest>& reply);

}  // namespace weir::producer
