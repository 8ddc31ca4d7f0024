#include "streams/src/output/record_collector.hpp"

#include <algorithm>
#include <utility>

#include "protocol/src/invariant.hpp"
#include "streams/src/base/lost_changelog.hpp"
#include "streams/src/serde/packed_headers.hpp"

namespace weir::streams {
namespace {

/// If the brokers take longer, the next producer or the transaction's timeout ends it.
constexpr std::chrono::seconds longest_abort{5};

/// To the producer's caller a lost record is lost for good, but a thread can make it again from its input.
Error as_cause_of_rollback(const Error& error) {
  const bool may_pass = is_retriable(error.code()) || error.code() == ErrorCode::unknown_member_id;
  return may_pass ? error.with_recovery(Recovery::retry) : error;
}

}  // namespace

bool means_transaction_lost(const Error& error) {
  using enum ErrorCode;
  const ErrorCode code = error.code();
  return code == producer_fenced || code == invalid_producer_epoch || code == invalid_txn_state ||
         code == invalid_producer_id_mapping || code == unknown_producer_id || code == out_of_order_sequence_number ||
         code == transaction_abortable || code == illegal_generation || code == unknown_member_id ||
         code == rebalance_in_progress;
}

bool concerns_only_the_record(const Error& error) {
  using enum ErrorCode;
  const ErrorCode code = error.code();
  // A transaction that has failed repeats its cause to later records, with another recovery.
  return error.recovery() == Recovery::fatal &&
         (code == message_too_large || code == record_list_too_large || code == invalid_record ||
          code == invalid_timestamp || code == invalid_argument);
}

RecordCollector::RecordCollector(OpenProducer open, bool transactional, std::stop_token abort)
    : open_(std::move(open)), transactional_(transactional), wait_(std::move(abort)), producer_(open_().value()) {}

Result<void> RecordCollector::prepare(const Wait& wait) {
  if (is_prepared()) return {};
  if (!producer_) {
    auto opened = open_();
    if (!opened) return opened.error();
    producer_ = std::move(*opened);
  }
  auto initialised = producer_->init_transactions(wait);
  prepared_ = initialised.has_value();
  if (!initialised && initialised.error().recovery() == Recovery::fatal) drop_producer();
  return initialised;
}

Result<void> RecordCollector::try_send(const ProducerRecord& record, DeliveryCallback callback) {
  throw_if_failed();
  begin_transaction();
  auto sent = producer_->send(record, std::move(callback), wait_);
  if (sent) [[likely]] {
    return sent;
  }
  check_earlier(sent.error());
  if (!concerns_only_the_record(sent.error())) check(sent, "cannot write a record");
  return sent;
}

std::int32_t RecordCollector::partition_count(std::string_view topic) {
  if (const auto known = partition_counts_.find(topic); known != partition_counts_.end()) return known->second;
  const auto count = producer_->partition_count(topic, wait_);
  if (!count) check(count.error(), "cannot write a record");
  return partition_counts_.emplace(topic, count.value()).first->second;
}

RecordCollector::Changelog& RecordCollector::open_changelog(const TopicPartition& partition, std::int64_t next_offset) {
  Changelog& changelog = changelogs_[partition] = {};
  changelog.collector = this;
  changelog.partition = partition;
  changelog.next_offset = next_offset;
  return changelog;
}

void RecordCollector::Changelog::write_like(const detail::StoreSpec& store) {
  for (const Header& header : store.changelog_headers) headers.push_back({header.key, header.value});
  unpacks_headers = store.keeps_headers;
}

void RecordCollector::Changelog::on_delivery(const Delivery& first, std::int32_t record_count) {
  if (first.error != nullptr) return collector->fail(*first.error);
  if (first.offset < 0) return;
  // Unsigned, so that an absurd offset from the network cannot overflow.
  const auto end = static_cast<std::int64_t>(static_cast<std::uint64_t>(first.offset) + record_count);
  if (first.offset < next_offset) {
    collector->doom(changelog_lost(partition, "was truncated, or deleted and created again,"));
  } else if (collector->transactional_ || first.offset == next_offset) {
    next_offset = std::max(next_offset, end);
  }
  delivered_end = std::max(delivered_end, end);
}

void RecordCollector::log(Changelog& changelog, std::string_view key, NullableBytes value, Timestamp timestamp,
                          std::span<const HeaderView> headers) {
  throw_if_failed();
  begin_transaction();
  if (value && changelog.unpacks_headers) {
    value = unpack_headers(*value, unpacked_headers_).value();
    headers = unpacked_headers_;
  }
  if (value && headers.empty()) headers = changelog.headers;
  const auto& [topic, partition] = changelog.partition;
  const auto sent = producer_->send_observed({topic, partition, key, value, headers, timestamp}, changelog, wait_);
  if (!sent) [[unlikely]] {
    check_earlier(sent.error());
    check(sent, "cannot write a record");
  }
}

void RecordCollector::flush() {
  partition_counts_.clear();
  throw_if_failed();
  if (in_transaction_ || !transactional_) await_deliveries();
  throw_if_failed();
}

Result<void> RecordCollector::commit(const Offsets& offsets, InputConsumer& consumer) {
  throw_if_failed();
  if (!transactional_) return offsets.empty() ? Result<void>() : consumer.commit(offsets, wait_);
  const GroupMetadata group = consumer.group_metadata();
  // The group would take the offsets unchecked, as it does from a tool.
  if (group.generation_id < 0) check(Error(ErrorCode::unknown_member_id, "not a member of the group"), "cannot commit");
  begin_transaction();
  check(producer_->send_offsets_to_transaction(offsets, group, wait_), "cannot commit");
  check(producer_->commit_transaction(wait_), "cannot commit");
  in_transaction_ = false;
  return {};
}

void RecordCollector::settle() {
  if (!transactional_) {
    await_deliveries();
  } else if (producer_ && (in_transaction_ || failure_)) {
    // A new producer is the one cure for a fenced producer, a failed transaction and a commit in doubt alike.
    drop_producer();
  }
  if (failure_ && failure_->recovery() == Recovery::retry) failure_.reset();
}

void RecordCollector::drop_producer() {
  // Closing aborts, and fails the records that are left, which is no news.
  const auto cause = failure_;
  static_cast<void>(producer_->close({longest_abort, wait_.stop()}));
  producer_.reset();
  failure_ = cause;
  prepared_ = in_transaction_ = false;
}

void RecordCollector::fail(const Error& error) {
  // This is only the echo of another failure, which the producer reports at the next send or commit.
  if (transactional_ && error.code() == ErrorCode::transaction_aborted) return;
  remember(error.with_context("cannot write a record"));
}

void RecordCollector::doom(const Error& error) {
  if (!failure_) failure_ = error.with_recovery(Recovery::fatal);
}

void RecordCollector::throw_if_failed() const {
  if (failure_) [[unlikely]] {
    throw Exception(*failure_);
  }
}

Result<void> RecordCollector::close(const Wait& wait) { return producer_ ? producer_->close(wait) : Result<void>(); }

void RecordCollector::send(const ProducerRecord& record) {
  if (auto sent = try_send(record, {}); !sent) [[unlikely]] {
    check(sent, "cannot write a record");
  }
}

// An error that names a partition is an earlier record's, which no handler may blame on this one.
void RecordCollector::check_earlier(const Error& error) {
  if (error.partition()) check(as_cause_of_rollback(error), "cannot write a record");
}

void RecordCollector::begin_transaction() {
  if (in_transaction_ || !transactional_) return;
  invariant(prepared_, "no task runs before its thread's producer is prepared");
  check(producer_->begin_transaction(), "cannot begin a transaction");
  in_transaction_ = true;
}

void RecordCollector::await_deliveries() {
  if (auto flushed = producer_->flush(wait_); !flushed) fail(as_cause_of_rollback(flushed.error()));
}

void RecordCollector::remember(const Error& error) {
  if (failure_) return;
  failure_ = error;
  if (!transactional_) return;
  // The producer's own advice is for whoever keeps the producer.
  const bool may_pass = means_transaction_lost(error) || Error(error.code(), {}).recovery() == Recovery::retry;
  failure_ = error.with_recovery(may_pass ? Recovery::retry : Recovery::fatal);
}

void RecordCollector::check(const Result<void>& outcome, const char* context) {
  if (outcome) return;
  remember(outcome.error().with_context(context));
  throw_if_failed();
}

}  // namespace weir::streams
