#pragma once

#include <functional>
#include <memory>

#include "protocol/src/messages/find_coordinator.hpp"
#include "tests/producer/support/rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::transacting {

using namespace std::chrono_literals;
using producer::TransactionManager;
using Init = protocol::InitProducerIdRequest;
using AddPartitions = protocol::AddPartitionsToTxnRequest;
using AddOffsets = protocol::AddOffsetsToTxnRequest;
using CommitOffsets = protocol::TxnOffsetCommitRequest;
using End = protocol::EndTxnRequest;
using Find = protocol::FindCoordinatorRequest;
using Outcome = std::shared_ptr<std::optional<Result<void>>>;

inline constexpr client::NodeId transaction_node = 8;
inline constexpr client::NodeId group_node = 9;

/// A transactional producer in virtual time, on a cluster whose `transaction.version` is `level`.
struct Rig : ProducerRig {
  explicit Rig(int feature_level) : ProducerRig({.linger = 100ms, .transactional_id = "tx"}), level(feature_level) {
    grants_producer_ids = false;
  }

  /// Steps, and answers coordinator lookups.
  void run(client::Millis elapsed = {}) {
    step(elapsed);
    while (outbox.count<Find>() > 0) {
      Sent<Find> find = outbox.take<Find>();
      const client::NodeId node = find->key_type == 1 ? transaction_node : group_node;
      find.reply({.coordinators = {{find->key, node, "127.0.0.1", 9000}}}, now);
      step();
    }
  }

  Outcome call(auto method) {
    auto outcome = std::make_shared<std::optional<Result<void>>>();
    std::invoke(method, manager(), [outcome](Result<void> result) { *outcome = std::move(result); });
    run();
    return outcome;
  }
  Outcome begin() { return call(&TransactionManager::begin); }
  Outcome commit() { return call(&TransactionManager::commit); }
  Outcome abort() { return call(&TransactionManager::abort); }
  Outcome send_offsets() {
    return call([this](TransactionManager& to, TransactionManager::Done done) {
      to.send_offsets({{{"in", 0}, {5, 2, "note"}}}, {"group", 4, "member", "instance"}, std::move(done), now);
    });
  }

  template <class Request>
  Sent<Request> reply(typename Request::Response response = {}) {
    Sent<Request> sent = outbox.take<Request>();
    const client::Features features{{"transaction.version", level}};
    sent.reply(std::move(response), now, {}, std::make_shared<client::Features>(features));
    run();
    return sent;
  }
  Sent<Init> grant(std::int16_t epoch) { return reply<Init>({.producer_id = producer_id, .producer_epoch = epoch}); }
  Sent<End> end() { return reply<End>({.producer_id = producer_id, .producer_epoch = 1}); }
  Sent<AddPartitions> answer_add(ErrorCode code = ErrorCode::none) {
    return reply<AddPartitions>({.results_by_topic_v3_and_below = {{"t", {{0, code}}}}});
  }
  Sent<CommitOffsets> answer_offsets(ErrorCode code = ErrorCode::none) {
    return reply<CommitOffsets>({.topics = {{"in", {{0, code}}}}});
  }

  void open() {
    const Outcome initialized = call(&TransactionManager::init);
    grant(0);
    initialized->value().value();
    begin()->value().value();
  }

  /// Gets a batch as far as its Produce request.
  Produce produce(const std::string& value = "a") {
    send({value});
    if (outbox.count<AddPartitions>() > 0) answer_add();
    return take();
  }

  TransactionManager& manager() { return *sender.transactions(); }

  int level;
};

inline bool succeeded(const Outcome& outcome) { return outcome->has_value() && outcome->value().has_value(); }

inline void check_error(const Outcome& outcome, ErrorCode code, Recovery recovery) {
  REQUIRE(outcome->has_value());
  REQUIRE_FALSE(succeeded(outcome));
  const Error& error = outcome->value().error();
  CAPTURE(error.message());
  CHECK(error.code() == code);
  CHECK(error.recovery() == recovery);
}

}  // namespace weir::test::transacting
