// The half of `TransactionManager` that talks to coordinators.

#include <algorithm>
#include <utility>

#include "producer/src/identity/transaction_manager.hpp"

namespace weir::producer {

using protocol::ApiKey;

/// Sends `request` if the coordinator is known. `check` finds the error in a response; `accept` gets one that has
/// none. Nothing is kept for a retry: the next poll sees what is still to do.
template <class Request>
void TransactionManager::send(client::CoordinatorLookup& coordinator, Request request, client::Outbox& outbox,
                              auto check, auto accept, protocol::Version newest) {
  if (const std::optional<Error> failure = coordinator.failure(); failure && failure->recovery() != Recovery::retry) {
    coordinator.clear_failure();
    return handle_refusal(Request::api_key, *failure);
  }
  std::optional<client::Route> route = coordinator.route();
  if (!route) return;
  route->versions = versions_under(protocol_, Request::api_key);
  route->versions.max = std::min(route->versions.max, newest);
  is_in_flight_ = true;
  const auto handle = [this, &coordinator, check, accept](const client::Reply<Request>& reply, Time now) {
    is_in_flight_ = false;
    if (state_ == State::failed) return;
    note_exchange(Request::api_key, reply.exchange, reply.response.has_value());
    std::optional<Error> error = reply.response ? check(*reply.response) : reply.response.error();
    if (!error) {
      backoff_.reset();
      last_error_.reset();
      return accept(*reply.response);
    }
    error = error->with_broker(reply.exchange.node);
    if (error->recovery() != Recovery::retry) return handle_refusal(Request::api_key, *error);
    logger_.debug("retrying {}: {}", to_string(Request::api_key), error->message());
    doubts_metadata_ |=
        error->code() == ErrorCode::unknown_topic_or_partition || error->code() == ErrorCode::unknown_topic_id;
    // The coordinator may have timed out in writing its log, and still apply the request.
    if (error->code() != ErrorCode::concurrent_transactions) note_doubt(Request::api_key);
    if (!coordinator.note_failure(reply.exchange.node, error->code(), now)) backoff_.failed(error->code(), now);
    last_error_ = std::move(error);
  };
  outbox.send(std::move(*route), std::move(request), handle);
}

void TransactionManager::note_exchange(ApiKey api, const client::Exchange& exchange, bool is_answered) {
  if (is_answered) {
    // Connections may disagree for a while after an upgrade, so only the transaction coordinator's counts.
    if (api != ApiKey::txn_offset_commit) offered_protocol_ = protocol_offered(exchange);
  } else if (exchange.was_sent && api != ApiKey::init_producer_id) {
    // Arriving late under the same epoch, the request would act on the next transaction.
    transaction_.spoils_epoch = true;
    note_doubt(api);
  }
}

void TransactionManager::note_doubt(ApiKey api) {
  const bool can_start = api == ApiKey::add_partitions_to_txn || api == ApiKey::add_offsets_to_txn;
  if (can_start && transaction_.started == Started::no) transaction_.started = Started::perhaps;
}

void TransactionManager::handle_refusal(ApiKey api, const Error& error) {
  const ErrorCode code = error.code();
  if (api == ApiKey::init_producer_id) {
    fail(error, Recovery::fatal);
  } else if (api != ApiKey::end_txn) {
    fail(error, recovery_from_coordinator(code));
  } else if (code == ErrorCode::invalid_txn_state && transaction_.started == Started::perhaps) {
    // There was nothing to abort after all.
    transaction_.spoils_epoch = true;
    complete_transaction();
  } else {
    // Any other refusal leaves the outcome of a commit unknown, so that an abort would be no cure.
    const bool is_abortable = state_ == State::committing && code == ErrorCode::transaction_abortable;
    fail(error, is_abortable ? Recovery::abort_transaction : Recovery::fatal);
  }
}

void TransactionManager::send_next(client::Outbox& outbox, bool is_sender_idle) {
  const bool is_ending = state_ == State::committing || state_ == State::aborting;
  const bool is_settled =
      is_ending && is_sender_idle && transaction_.offset_commits.empty() && !accumulator_.has_sealed();
  if (is_settled && transaction_.started == Started::no) {
    complete_transaction();
  } else if (needs_epoch_) {
    request_epoch(outbox);
  } else if (!transaction_.partitions_to_add.empty()) {
    add_partitions(outbox);
  } else if (!transaction_.offset_commits.empty()) {
    const OffsetCommit& commit = transaction_.offset_commits.front();
    if (protocol_ == TransactionProtocol::v2 || transaction_.added_groups.contains(commit.group.group_id)) {
      commit_offsets(commit, outbox);
    } else {
      add_group(commit.group.group_id, outbox);
    }
  } else if (is_settled) {
    end_transaction(outbox);
  }
}

// With the current id and epoch, this fails rather than fence a producer that has taken over meanwhile.
void TransactionManager::request_epoch(client::Outbox& outbox) {
  const auto timeout = static_cast<std::int32_t>(config_.transaction_timeout.count());
  send(
      coordinator_, protocol::InitProducerIdRequest{config_.transactional_id, timeout, id_.id, id_.epoch}, outbox,
      [this](const auto& response) { return find_error(response, config_); },
      [this](const auto& response) {
        id_ = {response.producer_id, response.producer_epoch};
        needs_epoch_ = false;
        protocol_ = offered_protocol_;
        if (protocol_ == TransactionProtocol::v2) transaction_.partitions_to_add.clear();
        logger_.debug("producer id {}, epoch {}, transaction protocol v{}", id_.id, id_.epoch,
                      protocol_ == TransactionProtocol::v2 ? 2 : 1);
        if (state_ != State::initializing) return;
        move_to(State::ready);
        finish({});
      });
}

void TransactionManager::add_partitions(client::Outbox& outbox) {
  std::vector<TopicPartition> partitions;
  partitions.reserve(transaction_.partitions_to_add.size());
  for (const auto& [partition, index] : transaction_.partitions_to_add) partitions.push_back(partition);
  send(
      coordinator_, add_partitions_request(config_.transactional_id, id_, partitions), outbox,
      [partitions](const auto& response) { return find_error(response, partitions); },
      [this, partitions](const auto&) {
        transaction_.started = Started::yes;
        for (const TopicPartition& partition : partitions) {
          const auto added = transaction_.partitions_to_add.extract(partition);
          if (!added) continue;
          if (added.mapped() >= transaction_.is_added.size()) transaction_.is_added.resize(added.mapped() + 1);
          transaction_.is_added[added.mapped()] = true;
        }
      });
}

void TransactionManager::add_group(const std::string& group_id, client::Outbox& outbox) {
  send(
      coordinator_, protocol::AddOffsetsToTxnRequest{config_.transactional_id, id_.id, id_.epoch, group_id}, outbox,
      [group_id](const auto& response) { return find_error(response, group_id); },
      [this, group_id](const auto&) {
        transaction_.started = Started::yes;
        transaction_.added_groups.insert(group_id);
      });
}

void TransactionManager::commit_offsets(const OffsetCommit& commit, client::Outbox& outbox) {
  const std::string group_id = commit.group.group_id;
  client::CoordinatorLookup& coordinator =
      group_coordinators_.try_emplace(group_id, client::CoordinatorType::group, group_id, config_.client).first->second;
  // Until the topics' ids are known, their names do.
  constexpr protocol::Version last_with_names = 5;
  auto request = offset_commit_request(config_.transactional_id, id_, commit.offsets, commit.group);
  protocol::Version newest = protocol::TxnOffsetCommitRequest::versions.max;
  TopicNames names;
  for (auto& topic : request.topics) {
    if (protocol_ == TransactionProtocol::v2) topic.topic_id = topics_.id_of(topic.name);
    if (topic.topic_id.is_zero()) newest = last_with_names;
    names[topic.topic_id] = topic.name;
  }
  send(
      coordinator, std::move(request), outbox,
      [offsets = commit.offsets, names, group_id](const auto& response) {
        return find_error(response, offsets, names, group_id);
      },
      [this](const auto&) {
        // Empty if the transaction has failed or is being aborted.
        if (transaction_.offset_commits.empty()) return;
        transaction_.offset_commits.front().done({});
        transaction_.offset_commits.pop_front();
      },
      newest);
  // Under v2 this request opens the transaction, even if it then fails.
  if (is_in_flight_) transaction_.started = Started::yes;
}

void TransactionManager::end_transaction(client::Outbox& outbox) {
  send(
      coordinator_, protocol::EndTxnRequest{config_.transactional_id, id_.id, id_.epoch, state_ == State::committing},
      outbox, [this](const auto& response) { return find_error(response, protocol_); },
      [this](const auto& response) {
        if (protocol_ == TransactionProtocol::v2) id_ = {response.producer_id, response.producer_epoch};
        complete_transaction();
      });
}

}  // namespace weir::producer
