#include "streams/src/runtime/error_policy.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "streams/src/runtime/failure.hpp"

namespace weir::streams {
namespace {

Failure describe(const Error& error, const Origin& origin) {
  return {.error = error, .task = origin.task, .node = origin.node, .timestamp = origin.timestamp};
}

/// For a RecordView or a Record. `headers` must outlive the failure.
void add_input(Failure& failure, const auto& input, std::vector<HeaderView>& headers) {
  for (const auto& header : input.headers) headers.push_back({header.key, header.value});
  failure.topic = input.topic;
  failure.partition = input.partition;
  failure.offset = input.offset;
  failure.timestamp = input.timestamp;
  failure.key = input.key;
  failure.value = input.value;
  failure.headers = headers;
}

Error with_place(Error error, const Failure& failure) {
  if (failure.topic.empty() || error.topic()) return error;
  return error.with_partition({std::string(failure.topic), failure.partition}).with_offset(failure.offset);
}

}  // namespace

ErrorPolicy::ErrorPolicy(const Config& config, RecordCollector& collector, const client::Logger& log)
    : config_(config),
      collector_(collector),
      log_(log),
      tracks_deliveries_(!collector.is_transactional() &&
                         config.production_exception_handler.always() != Handling::fail) {}

void ErrorPolicy::handle(Stage stage, const Error& error, const Origin& origin) {
  collector_.throw_if_failed();
  Failure failure = describe(error, origin);
  std::vector<HeaderView> headers;
  if (origin.input != nullptr) add_input(failure, *origin.input, headers);
  decide(stage, failure);
}

void ErrorPolicy::send(const ProducerRecord& record, const Origin& origin) {
  InFlight* tracked = tracks_deliveries_ ? &track(origin) : nullptr;
  DeliveryCallback callback;
  if (tracked != nullptr) callback = [this, tracked](const Delivery& delivery) { on_delivery(*tracked, delivery); };
  if (auto sent = collector_.try_send(record, std::move(callback)); !sent) [[unlikely]] {
    if (tracked != nullptr) spare_.push_back(tracked);
    throw Exception(sent.error().with_context("cannot write a record"));
  }
}

void ErrorPolicy::flush() {
  collector_.flush();
  if (!refused_.empty()) {
    for (InFlight* record : std::exchange(refused_, {})) {
      spare_.push_back(record);
      handle_refusal(*record);
    }
    collector_.flush();
  }
  free_surplus();
}

void ErrorPolicy::discard() {
  for (InFlight* record : std::exchange(refused_, {})) spare_.push_back(record);
}

void ErrorPolicy::decide(Stage stage, const Failure& failure) {
  const Result<Handling> handling = ask(stage, failure);
  const Error error = with_place(handling ? failure.error : handling.error(), failure);
  if (handling && *handling == Handling::skip) {
    ++skipped_records_;
    log_.warn("task {} skips a record at '{}': {}", to_string(failure.task), failure.node, error.message());
  } else if (handling && *handling == Handling::dead_letter) {
    log_.warn("task {} sends a dead letter from '{}': {}", to_string(failure.task), failure.node, error.message());
    send_dead_letter(failure);
    ++dead_letters_;
  } else {
    collector_.doom(error.with_context(fmt::format("task {} failed", to_string(failure.task))));
    collector_.throw_if_failed();
  }
}

Result<Handling> ErrorPolicy::ask(Stage stage, const Failure& failure) const try {
  const ErrorHandler* handler = &config_.processing_exception_handler;
  if (stage == Stage::deserialization) handler = &config_.deserialization_exception_handler;
  if (stage == Stage::production) handler = &config_.production_exception_handler;
  const Handling handling = (*handler)(failure);
  if (handling != Handling::dead_letter || !config_.errors_dead_letter_queue_topic_name.empty()) return handling;
  return Error(ErrorCode::invalid_config,
               "errors.dead.letter.queue.topic.name is not set, but a handler chose it for: " + failure.error.cause());
} catch (...) {
  return current_error().with_context(fmt::format("the handler of \"{}\" threw", failure.error.cause()));
}

void ErrorPolicy::send_dead_letter(const Failure& failure) {
  const std::string code = to_string(failure.error.code());
  const std::string place = fmt::format("at '{}' in task {}", failure.node, to_string(failure.task));
  const std::string partition = std::to_string(failure.partition);
  const std::string offset = std::to_string(failure.offset);
  std::vector<HeaderView> headers(failure.headers.begin(), failure.headers.end());
  headers.insert(headers.end(), {{"__streams.errors.exception", code},
                                 {"__streams.errors.message", failure.error.cause()},
                                 {"__streams.errors.stacktrace", place},
                                 {"__streams.errors.topic", failure.topic.empty() ? NullableBytes() : failure.topic},
                                 {"__streams.errors.partition", partition},
                                 {"__streams.errors.offset", offset}});
  collector_.send({.topic = config_.errors_dead_letter_queue_topic_name,
                   .key = failure.key,
                   .value = failure.value,
                   .headers = headers,
                   .timestamp = failure.timestamp < 0 ? std::nullopt : std::optional(failure.timestamp)});
}

ErrorPolicy::InFlight& ErrorPolicy::track(const Origin& origin) {
  if (spare_.empty()) spare_.push_back(&tracked_.emplace_back());
  InFlight& record = *spare_.back();
  spare_.pop_back();
  most_in_flight_ = std::max(most_in_flight_, tracked_.size() - spare_.size());
  record.origin = {origin.task, origin.node, nullptr, origin.timestamp};
  weir::Record& copy = record.input;
  copy.topic = origin.input != nullptr ? origin.input->topic : "";
  if (origin.input == nullptr) return record;

  const RecordView& input = *origin.input;
  copy.partition = input.partition;
  copy.offset = input.offset;
  copy.timestamp = input.timestamp;
  copy.key = input.key;
  copy.value = input.value;
  copy.headers.resize(input.headers.size());
  for (auto into = copy.headers.begin(); const HeaderView header : input.headers) {
    into->key = header.key;
    into->value = header.value;
    ++into;
  }
  return record;
}

// Otherwise the largest backlog would leave its copies behind for good.
void ErrorPolicy::free_surplus() {
  const std::size_t needed = std::exchange(most_in_flight_, 0);
  const bool none_in_flight = spare_.size() == tracked_.size();
  if (!none_in_flight || tracked_.size() <= 4 * needed) return;
  spare_ = std::vector<InFlight*>();
  tracked_.clear();
}

void ErrorPolicy::on_delivery(InFlight& record, const Delivery& delivery) {
  if (delivery.error != nullptr && concerns_only_the_record(*delivery.error)) {
    record.refusal = delivery.error->with_context("cannot write a record");
    refused_.push_back(&record);
    return;
  }
  if (delivery.error != nullptr) collector_.fail(*delivery.error);
  spare_.push_back(&record);
}

void ErrorPolicy::handle_refusal(const InFlight& record) {
  Failure failure = describe(record.refusal.value(), record.origin);
  std::vector<HeaderView> headers;
  if (!record.input.topic.empty()) add_input(failure, record.input, headers);
  decide(Stage::production, failure);
}

}  // namespace weir::streams
