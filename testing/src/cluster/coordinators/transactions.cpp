#include "testing/src/cluster/coordinators/transactions.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

namespace weir::testing::model {
namespace {

/// The one above it is kept for fencing.
constexpr std::int16_t last_usable_epoch = std::numeric_limits<std::int16_t>::max() - 1;

}  // namespace

ErrorCode Transactions::check(const std::string& id, std::int32_t broker) const {
  if (id.empty()) return ErrorCode::invalid_request;
  return controller_.check_coordinator(controller_.home_of(Coordinator::transaction, id), broker);
}

Grant Transactions::init(const std::string& id, Millis timeout, std::optional<ProducerEpoch> current) {
  const auto [entry, is_new] = transactions_.try_emplace(id);
  Transaction& transaction = entry->second;
  ProducerEpoch& producer = transaction.producer;
  if (is_new) {
    transaction.home = &controller_.home_of(Coordinator::transaction, id);
    transaction.timer.emplace(context_.agenda, [this, &key = entry->first] { act(key); });
    producer.id = new_producer_id();
    current.reset();
  }
  if (transaction.state == State::ending) return {ErrorCode::concurrent_transactions};
  if (current && current->id != producer.id &&
      (current->id != transaction.previous.id || current->epoch < last_usable_epoch)) {
    return {ErrorCode::producer_fenced};
  }
  if (transaction.state == State::ongoing) {
    fence(id, transaction);
    return {ErrorCode::concurrent_transactions};
  }

  if (!current || current->epoch == producer.epoch) {
    transaction.previous.epoch = current ? producer.epoch : std::int16_t{-1};
    if (producer.epoch >= last_usable_epoch) {
      transaction.previous.id = producer.id;
      producer = {new_producer_id(), -1};
    }
    ++producer.epoch;
  } else if (current->epoch != transaction.previous.epoch) {
    return {ErrorCode::producer_fenced};
  }
  transaction.timeout = timeout;
  transaction.state = State::empty;
  return {.producer = producer};
}

ErrorCode Transactions::add(const std::string& id, ProducerEpoch producer, std::span<const TopicPartition> partitions) {
  const auto found = transactions_.find(id);
  if (found == transactions_.end()) return ErrorCode::invalid_producer_id_mapping;
  Transaction& transaction = found->second;
  if (transaction.state == State::ending) return ErrorCode::concurrent_transactions;
  if (producer.id != transaction.producer.id) return ErrorCode::invalid_producer_id_mapping;
  if (producer.epoch != transaction.producer.epoch) return ErrorCode::producer_fenced;

  for (const TopicPartition& partition : partitions) transaction.partitions.try_emplace(partition, never);
  if (transaction.state == State::ongoing) return ErrorCode::none;
  transaction.state = State::ongoing;
  open_.insert(id);
  // A coordinator notices a timeout at its next periodic check.
  const Time timeout = context_.agenda.in(transaction.timeout);
  const Millis interval(context_.settings.transaction_check_interval_ms);
  transaction.expiry = timeout + interval - timeout.time_since_epoch() % interval;
  transaction.timer->start_at(transaction.expiry);
  return ErrorCode::none;
}

ErrorCode Transactions::verify(const std::string& id, ProducerEpoch producer, const TopicPartition& partition,
                               bool is_version_2) {
  const std::int32_t coordinator = controller_.home_of(Coordinator::transaction, id).leader();
  if (coordinator == no_node || controller_.broker(coordinator).status != Broker::Status::running) {
    return ErrorCode::coordinator_not_available;
  }
  if (const ErrorCode error = check(id, coordinator); error != ErrorCode::none) return error;
  if (is_version_2) {
    const ErrorCode error = add(id, producer, std::span(&partition, 1));
    return error == ErrorCode::producer_fenced ? ErrorCode::invalid_producer_epoch : error;
  }
  const auto found = transactions_.find(id);
  if (found == transactions_.end() || found->second.producer.id != producer.id) {
    return ErrorCode::invalid_producer_id_mapping;
  }
  const Transaction& transaction = found->second;
  if (producer.epoch != transaction.producer.epoch) return ErrorCode::invalid_producer_epoch;
  if (transaction.state == State::ending) return ErrorCode::concurrent_transactions;
  return transaction.partitions.contains(partition) ? ErrorCode::none : ErrorCode::transaction_abortable;
}

Grant Transactions::end(const std::string& id, ProducerEpoch producer, bool commits, bool is_version_2) {
  const auto found = transactions_.find(id);
  if (found == transactions_.end()) return {ErrorCode::invalid_producer_id_mapping};
  return is_version_2 ? end_version_2(id, found->second, producer, commits)
                      : end_version_1(id, found->second, producer, commits);
}

Grant Transactions::end_version_1(const std::string& id, Transaction& transaction, ProducerEpoch producer,
                                  bool commits) {
  if (producer.id != transaction.producer.id) return {ErrorCode::invalid_producer_id_mapping};
  if (producer.epoch != transaction.producer.epoch) return {ErrorCode::producer_fenced};
  if (transaction.state == State::ending) return {ErrorCode::concurrent_transactions};
  if (transaction.state == State::ongoing) {
    begin_ending(id, transaction, commits);
    return {};
  }
  const bool is_repeated = transaction.state == State::ended && transaction.commits == commits;
  return {is_repeated ? ErrorCode::none : ErrorCode::invalid_txn_state};
}

Grant Transactions::end_version_2(const std::string& id, Transaction& transaction, ProducerEpoch producer,
                                  bool commits) {
  if (transaction.state == State::ending) return {ErrorCode::concurrent_transactions};
  ProducerEpoch& current = transaction.producer;
  const bool is_before_new_id =
      producer.id == transaction.previous.id && producer.epoch == last_usable_epoch && current.epoch == 0;
  if (producer.id != current.id && !is_before_new_id) return {ErrorCode::invalid_producer_id_mapping};
  if (transaction.state == State::ended && (is_before_new_id || producer.epoch + 1 == current.epoch)) {
    return transaction.commits == commits ? Grant{.producer = current} : Grant{ErrorCode::invalid_txn_state};
  }
  if (producer.epoch != current.epoch) return {ErrorCode::producer_fenced};
  // An abort needs no transaction, because a producer cannot know whether its writes have begun one.
  if (commits && transaction.state != State::ongoing) return {ErrorCode::invalid_txn_state};

  if (current.epoch >= last_usable_epoch) transaction.next_id = new_producer_id();
  transaction.previous.epoch = current.epoch;
  if (current.epoch <= last_usable_epoch) ++current.epoch;
  begin_ending(id, transaction, commits);
  return {.producer = transaction.next_id ? ProducerEpoch{*transaction.next_id, 0} : current};
}

void Transactions::fence(const std::string& id, Transaction& transaction) {
  ProducerEpoch& producer = transaction.producer;
  transaction.previous.epoch = context_.settings.transaction_version == 2 ? producer.epoch : std::int16_t{-1};
  if (producer.epoch <= last_usable_epoch) ++producer.epoch;
  begin_ending(id, transaction, false);
}

void Transactions::begin_ending(const std::string& id, Transaction& transaction, bool commits) {
  transaction.state = State::ending;
  transaction.commits = commits;
  open_.insert(id);
  const auto longest = static_cast<std::uint64_t>(context_.settings.max_marker_delay_ms) * 1000;
  for (auto& [partition, due] : transaction.partitions) {
    const auto delay = static_cast<std::int64_t>(longest == 0 ? 0 : 1 + context_.random() % longest);
    due = context_.agenda.now() + std::chrono::microseconds(delay);
  }
  transaction.timer->start_in(Millis(0));
}

void Transactions::resume() {
  for (const std::string& id : open_) transactions_.at(id).timer->start_in(Millis(0));
}

void Transactions::act(const std::string& id) {
  Transaction& transaction = transactions_.at(id);
  const Time now = context_.agenda.now();
  if (transaction.home->leader() == no_node) return;
  if (now < transaction.home->loaded_at()) return transaction.timer->start_at(transaction.home->loaded_at());
  if (transaction.state == State::ongoing) {
    return now < transaction.expiry ? transaction.timer->start_at(transaction.expiry) : fence(id, transaction);
  }

  Time next = never;
  std::erase_if(transaction.partitions, [&](const auto& marker) {
    if (marker.second <= now) return write_marker(transaction, marker.first);
    next = std::min(next, marker.second);
    return false;
  });
  if (next != never) transaction.timer->start_at(next);
  if (!transaction.partitions.empty()) return;

  transaction.state = State::ended;
  open_.erase(id);
  if (!transaction.next_id) return;
  transaction.previous.id = transaction.producer.id;
  transaction.producer = {*transaction.next_id, 0};
  transaction.next_id.reset();
}

bool Transactions::write_marker(const Transaction& transaction, const TopicPartition& name) {
  Partition* partition = controller_.find(name.topic, name.partition);
  if (partition == nullptr) return true;
  if (partition->leader() == no_node) return false;
  if (name.topic == controller_.topic_of(Coordinator::group).name) {
    partition->producers().end_transaction(transaction.producer);
    groups_.end_transaction(*partition, transaction.producer.id, transaction.commits);
  } else {
    partition->append_marker(transaction.producer, transaction.commits, transaction.home->leader_epoch());
  }
  return true;
}

}  // namespace weir::testing::model
