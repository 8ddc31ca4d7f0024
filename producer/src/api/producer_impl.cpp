#include "producer/src/api/producer_impl.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

#include "client/src/host/condition.hpp"
#include "producer/src/base/calls.hpp"
#include "protocol/src/topic_name.hpp"

namespace weir {
namespace {

using client::Millis;
using client::Time;
using producer::Appended;
using producer::blocking_limit;
using producer::called_from_callback;
using producer::closed_error;
using producer::deadline_of;
using producer::TopicWatcher;
using producer::Waited;

// Enough for a healthy broker to take what lingers or abort a transaction, without holding up the exception.
constexpr std::chrono::seconds unwinding_wait{1};

// A full buffer keeps the sender busy for a while, and waking for each batch that leaves it would cost more CPU than
// filling one. The pause is too short for any network to empty the buffer.
void let_buffer_drain(const ProducerConfig& config, Time deadline) {
  constexpr std::int64_t bytes_per_millisecond = 16 << 20;
  const Millis pause(std::min<std::int64_t>(config.buffer_memory / bytes_per_millisecond, 2));
  if (client::host().now() + 2 * pause < deadline) client::pause_for(pause);
}

}  // namespace

Producer::Impl::Impl(ProducerConfig config, client::Logger logger, std::unique_ptr<client::NetworkClient> network)
    : config_(std::move(config)),
      logger_(std::move(logger)),
      memory_(static_cast<std::size_t>(config_.buffer_memory), progress_),
      deliveries_(config_, memory_, progress_, logger_),
      accumulator_(config_, memory_, deliveries_,
                   {.now = [] { return client::host().now(); },
                    .wake_sender = [this] { post([](Time) {}); },
                    .compress = [this](producer::BatchPtr batch) { compression_.encode(std::move(batch)); }},
                   static_cast<std::uint32_t>(client::host().random())),
      topics_(config_, network->metadata(), accumulator_, progress_),
      sender_(config_, accumulator_, deliveries_, network->metadata(), topics_,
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
  if (std::uncaught_exceptions() > exceptions_at_open_) {
    close_unheard("destroyed by an exception", unwinding_wait);
  } else {
    close_unheard("destroyed without close()", {});
  }
}

// What the callbacks refer to may have been destroyed already.
void Producer::Impl::close_unheard(std::string_view how, const Wait& wait) {
  if (is_closed_) return;
  if (deliveries_.is_in_callback()) return logger_.error("{}", called_from_callback("abandon").message());
  deliveries_.discard_callbacks();
  if (const Result<void> closed = close(wait); !closed) logger_.error("{}: {}", how, closed.error().message());
  if (const auto rest = deliveries_.take_unheard_failure()) logger_.error("{}: {}", how, rest->message());
}

Result<void> Producer::Impl::send(const ProducerRecord& record, const producer::Listener& listener, const Wait& wait) {
  if (deliveries_.backlog().is_long()) [[unlikely]] {
    return send_after_backlog(record, listener, wait);
  }
  return send_now(record, listener, wait);
}

Queued Producer::Impl::send(std::span<const ProducerRecord> records, IndexedDeliveryCallback callback,
                            const Wait& wait) {
  if (records.size() > std::numeric_limits<std::uint32_t>::max()) {
    return {0, transactions_.spoil({ErrorCode::invalid_argument, "one send() takes fewer than 2^32 records"})};
  }
  if (!callback) return send_each(records, nullptr, wait);
  producer::SharedCallback& shared = deliveries_.share(std::move(callback), records.size() + 1);
  Queued queued = send_each(records, &shared, wait);
  deliveries_.release(shared, records.size() + 1 - queued.count);
  return queued;
}

// Whatever is out of the ordinary is left to the `send` of one record, so that both have the same rules.
Queued Producer::Impl::send_each(std::span<const ProducerRecord> records, producer::SharedCallback* shared,
                                 const Wait& wait) {
  const Time deadline = wait.timeout() ? deadline_of(wait) : client::never;
  std::size_t count = 0;
  while (count < records.size()) {
    deliveries_.run_callbacks();
    const producer::Listener listener{.shared = shared, .index_in_call = static_cast<std::uint32_t>(count)};
    std::size_t taken = 0;
    if (!config_.custom_partitioner && !deliveries_.has_fresh_failure() && !deliveries_.backlog().is_long()) {
      taken = accumulator_.append_some(records.subspan(count), client::host().wall_time(), listener);
    }
    if (taken == 0) {
      const Wait rest = wait.timeout() ? Wait(deadline - client::host().now(), wait.stop()) : wait;
      if (Result<void> sent = send(records[count], listener, rest); !sent) return {count, std::move(sent)};
      taken = 1;
    }
    count += taken;
  }
  return {count, {}};
}

Result<void> Producer::Impl::send_after_backlog(const ProducerRecord& record, const producer::Listener& listener,
                                                const Wait& wait) {
  if (deliveries_.is_in_callback()) return send_now(record, listener, wait);
  const Time deadline = deadline_of(wait, config_.max_block);
  deliveries_.backlog().wait(deadline, wait.stop());
  return send_now(record, listener, Wait(deadline - client::host().now(), wait.stop()));
}

inline Result<void> Producer::Impl::send_now(const ProducerRecord& record, const producer::Listener& listener,
                                             const Wait& wait) {
  deliveries_.run_callbacks();
  // In a transaction, the accumulator refuses records after a failure. A callback's caller may want to hear of it.
  if (deliveries_.has_fresh_failure() && !sender_.transactions() && !deliveries_.is_in_callback() && !is_closed_)
      [[unlikely]] {
    if (auto loss = deliveries_.take_fresh_failure()) return loss->with_context("the record was not queued");
  }
  Result<void> sent = check_and_append(record, listener, wait);
  if (!sent) [[unlikely]] {
    sent = refuse(sent.error());
  }
  return sent;
}

// A transaction that committed without the record would not be the one that the application wrote.
Error Producer::Impl::refuse(const Error& error) {
  using enum ErrorCode;
  const ErrorCode code = error.code();
  const bool is_outside_transaction = code == illegal_state || code == closed;
  const bool is_left_out = config_.commit_despite_refusals && (code == message_too_large || code == invalid_argument);
  return is_outside_transaction || is_left_out ? error : transactions_.spoil(error);
}

inline Result<void> Producer::Impl::check_and_append(const ProducerRecord& record, const producer::Listener& listener,
                                                     const Wait& wait) {
  if (record.timestamp.value_or(0) < 0) [[unlikely]] {
    return Error(ErrorCode::invalid_argument, fmt::format("the timestamp {} is negative", *record.timestamp))
        .with_topic(std::string(record.topic));
  }
  if (record.partition.value_or(0) < 0) [[unlikely]] {
    return Error(ErrorCode::invalid_argument, fmt::format("the partition {} is negative", *record.partition))
        .with_topic(std::string(record.topic));
  }
  if (config_.custom_partitioner && !record.partition) return partition_and_append(record, listener, wait);
  return append(record, listener, wait);
}

Result<void> Producer::Impl::partition_and_append(ProducerRecord record, const producer::Listener& listener,
                                                  const Wait& wait) {
  std::optional<Wait> rest;
  Result<std::int32_t> count = accumulator_.partition_count(record.topic);
  if (*count == 0) {
    const Time deadline = deadline_of(wait, config_.max_block);
    count = partition_count(record.topic, TopicWatcher::Asker::record, wait);
    if (!count) return count.error();
    rest.emplace(deadline - client::host().now(), wait.stop());
  }
  const auto chosen = producer::ask_partitioner(config_.custom_partitioner, record, *count);
  if (!chosen) return chosen.error();
  record.partition = *chosen;
  return append(record, listener, rest ? *rest : wait);
}

inline Result<void> Producer::Impl::append(const ProducerRecord& record, const producer::Listener& listener,
                                           const Wait& wait) {
  const protocol::NewRecord content{record.timestamp ? *record.timestamp : client::host().wall_time(), record.key,
                                    record.value, record.headers};
  producer::MemoryBudget::Claim claim;
  if (accumulator_.append(record.topic, record.partition, content, listener, claim) == Appended::yes) [[likely]] {
    return {};
  }
  return append_blocking(record, content, listener, claim, wait);
}

Result<void> Producer::Impl::append_blocking(const ProducerRecord& record, const protocol::NewRecord& content,
                                             const producer::Listener& listener, producer::MemoryBudget::Claim& claim,
                                             const Wait& wait) {
  Lookup lookup{record.topic, record.partition.value_or(0)};
  Appended appended{};
  const Time deadline = deadline_of(wait, config_.max_block);
  const Waited waited = progress_.wait(deadline, wait.stop(), [&] {
    deliveries_.run_callbacks();
    appended = accumulator_.append(record.topic, record.partition, content, listener, claim);
    if (appended == Appended::no_memory) let_buffer_drain(config_, deadline);
    if (appended != Appended::unknown_partition) return appended != Appended::no_memory;
    claim.withdraw();
    return !keep_looking(lookup);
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

Result<std::int32_t> Producer::Impl::partition_count(std::string_view topic, TopicWatcher::Asker asker,
                                                     const Wait& wait) {
  Lookup lookup{topic, 0, asker};
  const Waited waited = progress_.wait(deadline_of(wait, config_.max_block), wait.stop(), [&] {
    return is_closed_ || !keep_looking(lookup) || lookup.partition_count > 0;
  });
  if (is_closed_) return closed_error();
  if (lookup.partition_count == 0) return lookup_error(lookup, waited, wait);
  return lookup.partition_count;
}

// A new topic or partition reaches the brokers one by one, so a refusal that can pass is asked about again.
bool Producer::Impl::keep_looking(Lookup& lookup) {
  if (const Result<void> name = protocol::check_topic_name(lookup.topic); !name) {
    lookup.cause = name.error();
    return false;
  }
  TopicWatcher::View view = topics_.view(lookup.topic, lookup.partition);
  lookup.partition_count = view.partition_count;
  if (lookup.partition < view.partition_count) return true;
  if (std::exchange(lookup.asked_at_revision, view.revision) != view.revision) {
    post([this, topic = std::string(lookup.topic), asker = lookup.asker](Time) {
      const bool exists = topics_.view(topic, 0).partition_count > 0;
      topics_.look_up(topic, exists ? TopicWatcher::Asker::query : asker);
    });
  }
  lookup.cause = std::move(view.cause);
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
  std::optional<Error> loss;
  const Waited waited = progress_.wait(deadline_of(wait), wait.stop(), [&] {
    if (is_closed_) return true;
    count = deliveries_.run_callbacks();
    if (deliveries_.has_fresh_failure()) loss = deliveries_.take_fresh_failure();
    return count > 0 || loss;
  });
  if (loss) return *loss;
  if (waited == Waited::done && count == 0) return closed_error();
  if (auto failure = deliveries_.take_callback_failure()) return *failure;
  if (waited == Waited::cancelled) return wait_error(waited, ErrorCode::timed_out, {});
  return count;
}

Result<void> Producer::Impl::flush(const Wait& wait) {
  if (deliveries_.is_in_callback()) return called_from_callback("flush");
  if (is_closed_) return closed_error();
  if (Result<void> reported = await_reports(wait); !reported) {
    return deliveries_.take_fresh_failure().value_or(reported.error());
  }
  if (auto failure = take_failure()) return *failure;
  // A close() on another thread may have failed these records, and taken the failure for itself.
  if (is_closed_) return closed_error();
  return {};
}

Result<void> Producer::Impl::close(const Wait& wait) {
  if (deliveries_.is_in_callback()) return called_from_callback("close");
  if (is_closed_.exchange(true)) return {};
  accumulator_.close(closed_error());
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
  // The records that were left have failed, which a second close() would not say.
  return reported ? reported : reported.error().with_recovery(Recovery::fatal);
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
  sender_.abort(error, client::host().now());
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

}  // namespace weir
