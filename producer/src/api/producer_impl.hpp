#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <weir/metrics.hpp>
#include <weir/producer.hpp>

#include "client/src/network_client.hpp"
#include "producer/src/api/transaction_calls.hpp"
#include "producer/src/batching/accumulator.hpp"
#include "producer/src/batching/compression_thread.hpp"
#include "producer/src/batching/topic_watcher.hpp"
#include "producer/src/delivery/delivery_queue.hpp"
#include "producer/src/sending/sender.hpp"

namespace weir {

/// A producer's parts, and the calls that block while they wait for them.
class Producer::Impl {
 public:
  Impl(ProducerConfig config, client::Logger logger, std::unique_ptr<client::NetworkClient> network);
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl();

  Result<void> send(const ProducerRecord& record, const producer::Listener& listener, const Wait& wait);
  Queued send(std::span<const ProducerRecord> records, IndexedDeliveryCallback callback, const Wait& wait);
  Result<std::size_t> poll(const Wait& wait);
  Result<void> flush(const Wait& wait);
  Result<std::int32_t> partition_count(std::string_view topic, producer::TopicWatcher::Asker asker, const Wait& wait);
  Result<void> close(const Wait& wait);
  /// Closes without running a callback, and logs what is lost.
  void close_unheard(std::string_view how, const Wait& wait);
  void write_under(std::shared_ptr<const detail::Lease> lease) {
    post([this, held = std::move(lease)](client::Time) { sender_.write_under(held); });
  }
  producer::TransactionCalls& transactions() { return transactions_; }
  producer::Meter& meter() { return deliveries_.meter(); }
  Metrics metrics() { return meter().snapshot(config_, memory_.used(), sender_.retries()); }

 private:
  /// One call's wait for a partition to appear in the metadata.
  struct Lookup {
    std::string_view topic;
    std::int32_t partition = 0;
    producer::TopicWatcher::Asker asker = producer::TopicWatcher::Asker::record;
    std::optional<std::uint64_t> asked_at_revision{};
    /// Why the partition is missing, as far as is known.
    std::optional<Error> cause{};
    std::int32_t partition_count = 0;
  };

  Queued send_each(std::span<const ProducerRecord> records, producer::SharedCallback* shared, const Wait& wait);
  Result<void> send_after_backlog(const ProducerRecord& record, const producer::Listener& listener, const Wait& wait);
  Result<void> send_now(const ProducerRecord& record, const producer::Listener& listener, const Wait& wait);
  Result<void> check_and_append(const ProducerRecord& record, const producer::Listener& listener, const Wait& wait);
  Error refuse(const Error& error);
  Result<void> partition_and_append(ProducerRecord record, const producer::Listener& listener, const Wait& wait);
  Result<void> append(const ProducerRecord& record, const producer::Listener& listener, const Wait& wait);
  Result<void> append_blocking(const ProducerRecord& record, const protocol::NewRecord& content,
                               const producer::Listener& listener, producer::MemoryBudget::Claim& claim,
                               const Wait& wait);
  bool keep_looking(Lookup& lookup);
  Error lookup_error(const Lookup& lookup, producer::Waited waited, const Wait& wait) const;
  Error too_large_error(const ProducerRecord& record, const protocol::NewRecord& content) const;
  Error wait_error(producer::Waited waited, ErrorCode timeout_code, const std::string& what) const;

  Result<void> await_reports(const Wait& wait);
  std::optional<Error> take_failure();
  void stop();
  void split(const producer::SplitRequest& request);
  void post(std::function<void(client::Time)> task);
  std::optional<Error> connection_failure() const;

  const ProducerConfig config_;
  const client::Logger logger_;
  producer::Progress progress_;
  producer::MemoryBudget memory_;
  producer::DeliveryQueue deliveries_;
  producer::Accumulator accumulator_;
  producer::TopicWatcher topics_;
  producer::Sender sender_;
  producer::TransactionCalls transactions_;
  producer::CompressionThread compression_;
  std::atomic<bool> is_closed_ = false;
  const int exceptions_at_open_ = std::uncaught_exceptions();

  /// Guards the pointer, which `close()` clears while other threads may still use it.
  mutable std::mutex network_mutex_;
  std::unique_ptr<client::NetworkClient> network_;
};

}  // namespace weir
