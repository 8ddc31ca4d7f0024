#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include <weir/producer_config.hpp>

#include "client/src/machine/call.hpp"
#include "producer/src/identity/producer_identity.hpp"
#include "protocol/src/messages/add_offsets_to_txn.hpp"
#include "protocol/src/messages/add_partitions_to_txn.hpp"
#include "protocol/src/messages/end_txn.hpp"
#include "protocol/src/messages/init_producer_id.hpp"
#include "protocol/src/messages/txn_offset_commit.hpp"

namespace weir::producer {

/// Under `v1` the producer registers partitions and groups with the coordinator. Under `v2` (KIP-890) the brokers do,
/// and each transaction has an epoch of its own. A broker tells which is meant from a request's version.
enum class TransactionProtocol { v1, v2 };

/// What the cluster had finalized when the connection of a successful exchange opened.
TransactionProtocol protocol_offered(const client::Exchange& exchange);

/// The versions in which a request means what `protocol` says.
protocol::Versions versions_under(TransactionProtocol protocol, protocol::ApiKey api);

/// `partitions` are sorted.
protocol::AddPartitionsToTxnRequest add_partitions_request(const std::string& transactional_id, ProducerId producer,
                                                           std::span<const TopicPartition> partitions);
protocol::TxnOffsetCommitRequest offset_commit_request(const std::string& transactional_id, ProducerId producer,
                                                       const Offsets& offsets, const GroupMetadata& group);

/// For a response that has ids in place of names.
using TopicNames = std::map<Uuid, std::string>;

/// Each gives the worst error in a response. Its recovery is `retry` if the request should be repeated.
std::optional<Error> find_error(const protocol::InitProducerIdResponse& response, const ProducerConfig& config);
std::optional<Error> find_error(const protocol::AddPartitionsToTxnResponse& response,
                                std::span<const TopicPartition> partitions);
std::optional<Error> find_error(const protocol::AddOffsetsToTxnResponse& response, const std::string& group_id);
std::optional<Error> find_error(const protocol::TxnOffsetCommitResponse& response, const Offsets& offsets,
                                const TopicNames& names, const std::string& group_id);
std::optional<Error> find_error(const protocol::EndTxnResponse& response, TransactionProtocol protocol);

/// What is left to do after a batch has failed for good with this code: `abort_transaction` or `fatal`.
Recovery recovery_from_batch(ErrorCode code);
/// The same after a coordinator has refused to add something to the transaction.
Recovery recovery_from_coordinator(ErrorCode code);

/// If `error` means that a coordinator no longer accepts this producer, says so as `producer_fenced`.
Error explain_fencing(const Error& error, const ProducerConfig& config);

}  // namespace weir::producer
