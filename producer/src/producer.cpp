#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <random>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include <weir/metrics.hpp>
#include <weir/producer.hpp>

#include "client/src/network_client.hpp"
#include "producer/src/accumulator.hpp"
#include "producer/src/calls.hpp"
#include "producer/src/compression_thread.hpp"
#include "producer/src/delivery_queue.hpp"
#include "producer/src/producer_config.hpp"
#include "producer/src/sender.hpp"
#include "producer/src/topic_errors.hpp"
#include "producer/src/topic_watcher.hpp"
#include "producer/src/transaction_calls.hpp"
#include "producer/src/wall_clock.hpp"

namespace weir {
namespace {

using client::Clock;
using client::Millis;
using client::Time;
using producer::Appended;
using producer::blocking_limit;
using producer::called_from_callback;
using producer::closed_error;
using producer::deadline_of;
using producer::Waited;
using producer::wall_clock;

constexpr std::chrono::seconds destructor_wait{3};

// A full buffer keeps the sender busy for a while, and waking for each batch that leaves it would cost more CPU than
// filling one. The pause is too short for any network to empty the buffer.
void let_buffer_drain(const ProducerConfig& config, Time deadline) {
  constexpr std::int64_t bytes_per_millisecond = 16 << 20;
  const Millis pause(std::min<std::int64_t>(config.buffer_memory / bytes_per_millisecond, 2));
  if (Clock::now() + 2 * pause < deadline) std::this_thread::sleep_for(pause);
}

}  // namespace

class Producer::Impl {
 public:
  Impl(ProducerConfig config, client::Logger logger, std::unique_ptr<client::NetworkClient> network);
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl();

  Result<void> send(const ProducerRecord& record, DeliveryCallback& callback, const Wait& wait);
  Result<std::size_t> poll(const Wait& wait);
  Result<void> flush(const Wait& wait);
  Result<std::int32_t> partition_count(std::string_view topic, const Wait& wait);
  Result<void> close(const Wait& wait);
  void write_under(std::shared_ptr<const detail::Lease> lease) {
    post([this, held = std::move(lease)](Time) { sender_.write_under(held); });
  }
  producer::TransactionCalls& transactions() { return transactions_; }
  producer::Meter& meter() { return deliveries_.meter(); }
  Metrics metrics() { return meter().snapshot(config_, memory_.used(), sender_.retries()); }

 private:
  /// One call's wait for a partition to appear in the metadata.
  struct Lookup {
    std::string_view topic;
    std::int32_t partition = 0;
    std::optional<std::uint64_t> asked_at_revision{};
    /// Why the partition is missing, as far as is known.
    std::optional<Error> cause{};
  };

  Result<void> partition_and_append(ProducerRecord record, DeliveryCallback& callback, const Wait& wait);
  Result<void> append(const ProducerRecord& record, DeliveryCallback& callback, const Wait& wait);
  Result<void> append_blocking(const ProducerRecord& record, const protocol::NewRecord& content,
                               DeliveryCallback& callback, producer::MemoryBudget::Claim& claim, const Wait& wait);
  bool keep_looking(Lookup& lookup, const producer::TopicWatcher::View& view);
  Error lookup_error(const Lookup& lookup, Waited waited, const Wait& wait) const;
  Error too_large_error(const ProducerRecord& record, const protocol::NewRecord& content) const;
  Error wait_error(Waited waited, ErrorCode timeout_code, const std::string& what) const;

  Result<void> await_reports(const Wait& wait);
  std::optional<Error> take_failure();
  void stop();
  void split(const producer::SplitRequest& request);
  void post(std::function<void(Time)> task);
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

  /// Guards the pointer, which `close()` clears while other threads may still use it.
  mutable std::mutex network_mutex_;
  std::unique_ptr<client::NetworkClient> network_;
};

Producer::Impl::Impl(ProducerConfig config, client::Logger logger, std::unique_ptr<client::NetworkClient> network)
    : config_(std::move(config)),
      logger_(std::move(logger)),
      memory_(static_cast<std::size_t>(config_.buffer_memory), progress_),
      deliveries_(config_, memory_, progress_, logger_),
      accumulator_(config_, memory_, deliveries_,
                   {.now = Clock::now,
                    .wake_sender = [this] { post([](Time) {}); },
                    .compress = [this](producer::BatchPtr batch) { compression_.encode(std::move(batch)); }},
                   std::random_device()()),
      topics_(config_, network->metadata(), accumulator_, progress_),
      sender_(config_, accumulator_, deliveries_, network->metadata(),
              {.split = [this](const producer::SplitRequest& request) { split(request); },
               .connection_failure = [this] { return connection_failure(); }},
              logger_),
      transactions_(config_, sender_.transactions(), deliveries_, progress_,
                    {.post = [this](std::function<void(Time)> task) { post(std::move(task)); },
                     .connection_failure = [this] { return connection_failure(); }}),
      compression_(config_.compression_type, config_.compression_level,
                   [this](producer::BatchPtr batch) { accumulator_.add_encoded(std::move(batch)); }),
      network_(std::move(network)) {
  network_->attach(topics_);
  network_->attach(sender_);
}

Producer::Impl::~Impl() {
  if (is_closed_) return;
  deliveries_.discard_callbacks();
  const Result<void> closed = close(destructor_wait);
  if (closed) return;
  if (sender_.transactions()) {
    logger_.warn("destroyed without close(): {}", closed.error().message());
  } else {
    logger_.warn("destroyed without close(); {} records failed with no callback to report it: {}",
                 deliveries_.unheard_failure_count(), closed.error().message());
  }
}

Result<void> Producer::Impl::send(const ProducerRecord& record, DeliveryCallback& callback, const Wait& wait) {
  if (record.timestamp.value_or(0) < 0) [[unlikely]] {
    return Error(ErrorCode::invalid_argument, fmt::format("the timestamp {} is negative", *record.timestamp))
        .with_topic(std::string(record.topic));
  }
  if (record.partition.value_or(0) < 0) [[unlikely]] {
    return Error(ErrorCode::invalid_argument, fmt::format("the partition {} is negative", *record.partition))
        .with_topic(std::string(record.topic));
  }
  deliveries_.run_callbacks();
  if (config_.custom_partitioner && !record.partition) return partition_and_append(record, callback, wait);
  return append(record, callback, wait);
}

Result<void> Producer::Impl::partition_and_append(ProducerRecord record, DeliveryCallback& callback, const Wait& wait) {
  std::optional<Wait> rest;
  Result<std::int32_t> count = accumulator_.partition_count(record.topic);
  if (*count == 0) {
    const Time deadline = deadline_of(wait, config_.max_block);
    count = partition_count(record.topic, wait);
    if (!count) return count.error();
    rest.emplace(deadline - Clock::now(), wait.stop());
  }
  const auto chosen = producer::ask_partitioner(config_.custom_partitioner, record, *count);
  if (!chosen) return chosen.error();
  record.partition = *chosen;
  return append(record, callback, rest ? *rest : wait);
}

inline Result<void> Producer::Impl::append(const ProducerRecord& record, DeliveryCallback& callback, const Wait& wait) {
  const protocol::NewRecord content{record.timestamp ? *record.timestamp : wall_clock(), record.key, record.value,
                                    record.headers};
  producer::MemoryBudget::Claim claim;
  if (accumulator_.append(record.topic, record.partition, content, callback, claim) == Appended::yes) [[likely]] {
    return {};
  }
  return append_blocking(record, content, callback, claim, wait);
}

Result<void> Producer::Impl::append_blocking(const ProducerRecord& record, const protocol::NewRecord& content,
                                             DeliveryCallback& callback, producer::MemoryBudget::Claim& claim,
                                             const Wait& wait) {
  Lookup lookup{record.topic, record.partition.value_or(0)};
  Appended appended{};
  const Time deadline = deadline_of(wait, config_.max_block);
  const Waited waited = progress_.wait(deadline, wait.stop(), [&] {
    deliveries_.run_callbacks();
    appended = accumulator_.append(record.topic, record.partition, content, callback, claim);
    if (appended == Appended::no_memory) let_buffer_drain(config_, deadline);
    if (appended != Appended::unknown_partition) return appended != Appended::no_memory;
    claim.withdraw();
    return !keep_looking(lookup, topics_.view());
  });
  switch (appended) {
    case Appended::yes:
      return {};
    case Appended::too_large:
      return too_large_error(record, content);
    case Appended::unknown_partition:
      return lookup_error(lookup, waited, wait);
    case Appended::no_memory:
      return wait_error(waited, ErrorCode::buffer_full,
                        fmt::format("no room in buffer.memory ({} bytes) within {}", config_.buffer_memory,
                                    blocking_limit(config_, wait)));
    case Appended::refused:
      break;
  }
  return accumulator_.refusal();
}

Result<std::int32_t> Producer::Impl::partition_count(std::string_view topic, const Wait& wait) {
  Lookup lookup{topic};
  std::int32_t count = 0;
  const Waited waited = progress_.wait(deadline_of(wait, config_.max_block), wait.stop(), [&] {
    const producer::TopicWatcher::View view = topics_.view();
    const TopicDescription* known = view.cluster->find_topic(topic);
    if (known) count = static_cast<std::int32_t>(known->partitions.size());
    return is_closed_ || count > 0 || !keep_looking(lookup, view);
  });
  if (is_closed_) return closed_error();
  if (count == 0) return lookup_error(lookup, waited, wait);
  return count;
}

// A new topic or partition reaches the brokers one by one, so a refusal that can pass is asked about again.
bool Producer::Impl::keep_looking(Lookup& lookup, const producer::TopicWatcher::View& view) {
  if (const Result<void> name = producer::check_topic_name(lookup.topic); !name) {
    lookup.cause = name.error();
    return false;
  }
  if (std::exchange(lookup.asked_at_revision, view.cluster->revision) != view.cluster->revision) {
    post([this, topic = std::string(lookup.topic)](Time) { topics_.look_up(topic); });
  }
  lookup.cause = view.failure ? view.failure : producer::why_missing(*view.cluster, lookup.topic, lookup.partition);
  return !lookup.cause || lookup.cause->recovery() != Recovery::fatal;
}

Error Producer::Impl::lookup_error(const Lookup& lookup, Waited waited, const Wait& wait) const {
  if (waited == Waited::done) return *lookup.cause;
  if (waited == Waited::timed_out && lookup.cause && lookup.cause->topic()) {
    return lookup.cause->with_context(fmt::format("gave up after {}", blocking_limit(config_, wait)));
  }
  const std::string what = fmt::format("no broker described the topic within {}", blocking_limit(config_, wait));
  const Error error = waited == Waited::timed_out && lookup.cause
                          ? Error(ErrorCode::timed_out, fmt::format("{}: {}", what, lookup.cause->message()))
                          : wait_error(waited, ErrorCode::timed_out, what);
  return error.with_topic(std::string(lookup.topic));
}

Error Producer::Impl::too_large_error(const ProducerRecord& record, const protocol::NewRecord& content) const {
  const bool is_request_limit = config_.max_request_size <= config_.buffer_memory;
  return Error(ErrorCode::message_too_large,
               fmt::format("the record takes {} bytes, more than {} ({})", protocol::batch_size_for(content),
                           is_request_limit ? "max.request.size" : "buffer.memory",
                           is_request_limit ? config_.max_request_size : config_.buffer_memory))
      .with_topic(std::string(record.topic));
}

Error Producer::Impl::wait_error(Waited waited, ErrorCode timeout_code, const std::string& what) const {
  if (waited == Waited::cancelled) return {ErrorCode::cancelled, "a stop was requested"};
  const std::optional<Error> cause = connection_failure();
  return {timeout_code, cause ? fmt::format("{}: {}", what, cause->message()) : what};
}

Result<std::size_t> Producer::Impl::poll(const Wait& wait) {
  if (deliveries_.is_in_callback()) return called_from_callback("poll");
  std::size_t count = 0;
  const Waited waited = progress_.wait(deadline_of(wait), wait.stop(), [&] {
    if (is_closed_) return true;
    count = deliveries_.run_callbacks();
    return count > 0;
  });
  if (waited == Waited::done && count == 0) return closed_error();
  if (auto failure = deliveries_.take_callback_failure()) return *failure;
  if (waited == Waited::cancelled) return wait_error(waited, ErrorCode::timed_out, {});
  return count;
}

Result<void> Producer::Impl::flush(const Wait& wait) {
  if (deliveries_.is_in_callback()) return called_from_callback("flush");
  if (is_closed_) return closed_error();
  if (Result<void> reported = await_reports(wait); !reported) return reported;
  if (auto failure = take_failure()) return *failure;
  // A close() on another thread may have failed these records, and taken the failure for itself.
  if (is_closed_) return closed_error();
  return {};
}

Result<void> Producer::Impl::close(const Wait& wait) {
  if (deliveries_.is_in_callback()) return called_from_callback("close");
  if (is_closed_.exchange(true)) return closed_error();
  accumulator_.close();
  progress_.announce();
  if (sender_.transactions()) {
    // The transaction's outcome speaks for its records.
    Result<void> ended = transactions_.close(wait);
    stop();
    const std::optional<Error> failure = deliveries_.take_callback_failure();
    return ended && failure ? *failure : ended;
  }
  Result<void> reported = await_reports(wait);
  std::optional<Error> failure = take_failure();
  stop();
  if (failure) return *failure;
  return reported;
}

Result<void> Producer::Impl::await_reports(const Wait& wait) {
  accumulator_.seal_all();
  const Waited waited = deliveries_.await_reports(deadline_of(wait), wait.stop());
  if (waited == Waited::done) return {};
  return wait_error(waited, ErrorCode::timed_out,
                    fmt::format("records were still undelivered after {}", blocking_limit(config_, wait)));
}

std::optional<Error> Producer::Impl::take_failure() {
  if (auto failure = deliveries_.take_unheard_failure()) return failure;
  return deliveries_.take_callback_failure();
}

void Producer::Impl::stop() {
  const Error error = wait_error(Waited::timed_out, ErrorCode::closed, "the producer closed before the delivery ended");
  std::unique_lock lock(network_mutex_);
  std::unique_ptr<client::NetworkClient> network = std::move(network_);
  lock.unlock();
  network.reset();
  transactions_.stop();
  // While the compression thread still takes batches.
  accumulator_.seal_all();
  compression_.stop();

  // No other thread runs the sender any more.
  sender_.abort(error, Clock::now());
  await_reports({}).value();
}

void Producer::Impl::split(const producer::SplitRequest& request) {
  compression_.split(request.bytes, [this, request](const producer::Halves& halves) {
    post([this, request, halves](Time) { sender_.handle(request, halves); });
  });
}

void Producer::Impl::post(std::function<void(Time)> task) {
  const std::scoped_lock lock(network_mutex_);
  if (network_) network_->post(std::move(task));
}

std::optional<Error> Producer::Impl::connection_failure() const {
  const std::scoped_lock lock(network_mutex_);
  return network_ ? network_->connection_failure() : std::nullopt;
}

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

// A producer that has been moved from behaves as a closed one.

Result<void> Producer::send(const ProducerRecord& record, DeliveryCallback callback, const Wait& wait) {
  if (!impl_) return closed_error();
  return impl_->send(record, callback, wait);
}

Result<std::size_t> Producer::poll(const Wait& wait) {
  if (!impl_) return closed_error();
  return impl_->poll(wait);
}

Result<void> Producer::flush(const Wait& wait) {
  if (!impl_) return closed_error();
  return impl_->flush(wait);
}

Result<std::int32_t> Producer::partition_count(std::string_view topic, const Wait& wait) {
  if (!impl_) return closed_error();
  return impl_->partition_count(topic, wait);
}

Metrics Producer::metrics() const { return impl_ ? impl_->metrics() : Metrics(); }

void Producer::write_under(std::shared_ptr<const detail::Lease> lease) {
  if (impl_) impl_->write_under(std::move(lease));
}

Result<void> Producer::init_transactions(const Wait& wait) {
  if (!impl_) return closed_error();
  return impl_->transactions().init(wait);
}

Result<void> Producer::begin_transaction() {
  if (!impl_) return closed_error();
  return impl_->transactions().begin();
}

Result<void> Producer::send_offsets_to_transaction(const Offsets& offsets, const GroupMetadata& group,
                                                   const Wait& wait) {
  if (!impl_) return closed_error();
  return impl_->transactions().send_offsets(offsets, group, wait);
}

Result<void> Producer::commit_transaction(const Wait& wait) {
  if (!impl_) return closed_error();
  const Time start = Clock::now();
  return impl_->meter().on_commit(start, impl_->transactions().commit(wait));
}

Result<void> Producer::abort_transaction(const Wait& wait) {
  if (!impl_) return closed_error();
  return impl_->meter().on_abort(impl_->transactions().abort(wait));
}

Result<void> Producer::close(const Wait& wait) {
  if (!impl_) return closed_error();
  return impl_->close(wait);
}

}  // namespace weir
