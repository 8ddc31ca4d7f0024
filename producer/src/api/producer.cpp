#include <memory>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include <weir/producer.hpp>

#include "client/src/host/host.hpp"
#include "producer/src/api/producer_impl.hpp"
#include "producer/src/base/producer_config.hpp"

namespace weir {
namespace {

Error absent_producer() { return detail::Birthplace::absence_of("the producer"); }

}  // namespace

Result<Producer> Producer::open(const ProducerConfig& config) {
  if (const Result<void> valid = producer::validate(config); !valid) return valid.error();
  ProducerConfig named = config;
  named.client.client_id = client::choose_client_id(config.client, "producer");
  client::Logger logger(named.client, named.client.client_id);
  auto network = client::NetworkClient::open(named.client, logger, {});
  if (!network) return network.error();
  try {
    return Producer(std::make_unique<Impl>(std::move(named), std::move(logger), std::move(*network)));
  } catch (const std::system_error& refusal) {
    return Error(ErrorCode::system_error, fmt::format("cannot start the producer: {}", refusal.what()));
  }
}

Producer::Producer(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Producer::Producer(Producer&&) noexcept = default;
Producer& Producer::operator=(Producer&&) noexcept = default;
Producer::~Producer() = default;

// A producer that has been moved from, or inherited through fork(), behaves as a closed one.

Result<void> Producer::send(const ProducerRecord& record, DeliveryCallback callback, const Wait& wait) {
  if (!impl_) return absent_producer();
  return impl_->send(record, {.callback = callback ? &callback : nullptr}, wait);
}

Queued Producer::send(std::span<const ProducerRecord> records, IndexedDeliveryCallback callback, const Wait& wait) {
  if (!impl_) return {0, absent_producer()};
  return impl_->send(records, std::move(callback), wait);
}

Result<void> Producer::send_observed(const ProducerRecord& record, detail::BatchObserver& observer, const Wait& wait) {
  if (!impl_) return absent_producer();
  return impl_->send(record, {.observer = &observer}, wait);
}

Result<std::size_t> Producer::poll(const Wait& wait) {
  if (!impl_) return absent_producer();
  return impl_->poll(wait);
}

Result<void> Producer::flush(const Wait& wait) {
  if (!impl_) return absent_producer();
  return impl_->flush(wait);
}

Result<std::int32_t> Producer::partition_count(std::string_view topic, const Wait& wait) {
  if (!impl_) return absent_producer();
  return impl_->partition_count(topic, producer::TopicWatcher::Asker::query, wait);
}

Result<std::int32_t> Producer::prepare_topic(std::string_view topic, const Wait& wait) {
  if (!impl_) return absent_producer();
  return impl_->partition_count(topic, producer::TopicWatcher::Asker::record, wait);
}

Metrics Producer::metrics() const { return impl_ ? impl_->metrics() : Metrics(); }

void Producer::write_under(std::shared_ptr<const detail::Lease> lease) {
  if (impl_) impl_->write_under(std::move(lease));
}

Result<void> Producer::init_transactions(const Wait& wait) {
  if (!impl_) return absent_producer();
  return impl_->transactions().init(wait);
}

Result<void> Producer::begin_transaction() {
  if (!impl_) return absent_producer();
  return impl_->transactions().begin();
}

Result<void> Producer::send_offsets_to_transaction(const Offsets& offsets, const GroupMetadata& group,
                                                   const Wait& wait) {
  if (!impl_) return absent_producer();
  return impl_->transactions().send_offsets(offsets, group, wait);
}

Result<void> Producer::commit_transaction(const Wait& wait) {
  if (!impl_) return absent_producer();
  const client::Time start = client::host().now();
  return impl_->meter().on_commit(start, impl_->transactions().commit(wait));
}

Result<void> Producer::abort_transaction(const Wait& wait) {
  if (!impl_) return absent_producer();
  return impl_->meter().on_abort(impl_->transactions().abort(wait));
}

Result<void> Producer::close(const Wait& wait) {
  if (impl_.is_inherited()) return absent_producer();
  return impl_ ? impl_->close(wait) : Result<void>();
}

void Producer::abandon() {
  if (impl_) impl_->close_unheard("abandoned", client::Millis{0});
}

}  // namespace weir
