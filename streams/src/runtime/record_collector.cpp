#include "streams/src/runtime/record_collector.hpp"

#include <utility>

namespace weir::streams {

RecordCollector::RecordCollector(std::unique_ptr<OutputProducer> producer, std::stop_token abort)
    : wait_(std::move(abort)), producer_(std::move(producer)) {}

std::int32_t RecordCollector::partition_count(std::string_view topic) {
  if (const auto known = partition_counts_.find(topic); known != partition_counts_.end()) return known->second;
  const auto count = producer_->partition_count(topic, wait_);
  if (!count) fail(count.error());
  throw_if_failed();
  return partition_counts_.emplace(topic, count.value()).first->second;
}

RecordCollector::Changelog& RecordCollector::open_changelog(const TopicPartition& partition, std::int64_t next_offset) {
  return changelogs_[partition] = {partition, next_offset};
}

void RecordCollector::log(Changelog& changelog, std::string_view key, NullableBytes value, Timestamp timestamp) {
  send({.topic = changelog.partition.topic,
        .partition = changelog.partition.partition,
        .key = key,
        .value = value,
        .timestamp = timestamp},
       [this, &changelog](const Delivery& delivery) {
         if (delivery.error != nullptr) {
           fail(*delivery.error);
         } else if (delivery.offset == changelog.next_offset) {
           ++changelog.next_offset;
         }
       });
}

void RecordCollector::flush() {
  partition_counts_.clear();
  throw_if_failed();
  await_deliveries();
  throw_if_failed();
}

void RecordCollector::settle() {
  await_deliveries();
  if (failure_ && failure_->recovery() == Recovery::retry) failure_.reset();
}

void RecordCollector::throw_if_failed() const {
  if (failure_) [[unlikely]] {
    throw Exception(*failure_);
  }
}

void RecordCollector::send(const ProducerRecord& record, DeliveryCallback callback) {
  throw_if_failed();
  if (auto sent = producer_->send(record, std::move(callback), wait_); !sent) [[unlikely]] {
    fail(sent.error());
    throw_if_failed();
  }
}

void RecordCollector::await_deliveries() {
  if (auto flushed = producer_->flush(wait_); !flushed) fail(flushed.error());
}

void RecordCollector::fail(const Error& error) {
  if (!failure_) failure_ = error.with_context("cannot write a record");
}

}  // namespace weir::streams
