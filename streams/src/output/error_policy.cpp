#include "streams/src/output/error_policy.hpp"

#include <string>
#include <utility>

#include <fmt/core.h>

#include "streams/src/base/failure.hpp"
#include "streams/src/config/streams_config.hpp"
#include "streams/src/serde/service_wait.hpp"

namespace weir::streams {
namespace {

Failure describe(const Error& error, const Origin& origin) {
  return {.error = error, .task = origin.task, .node = origin.node, .timestamp = origin.timestamp};
}

/// `headers` must outlive the failure.
void add_input(Failure& failure, const RecordView& input, std::vector<HeaderView>& headers) {
  headers.assign(input.headers.begin(), input.headers.end());
  failure.topic = input.topic;
  failure.partition = input.partition;
  failure.offset = input.offset;
  failure.timestamp = input.timestamp;
  failure.key = input.key;
  failure.value = input.value;
  failure.headers = headers;
}

bool is_same_record(const RecordView& a, const RecordView& b) {
  return a.offset == b.offset && a.partition == b.partition && a.topic == b.topic;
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
      tracks_deliveries_(config.production_exception_handler.always() != Handling::fail) {}

void ErrorPolicy::handle(Stage stage, const Error& error, const Origin& origin) {
  collector_.throw_if_failed();
  Failure failure = describe(error, origin);
  std::vector<HeaderView> headers;
  if (origin.input != nullptr) add_input(failure, *origin.input, headers);
  decide(stage, failure);
}

void ErrorPolicy::send(const ProducerRecord& record, const Origin& origin) {
  const auto sent = tracks_deliveries_ ? send_tracked(record, origin) : collector_.try_send(record, {});
  if (!sent) [[unlikely]] {
    throw Exception(sent.error().with_context("cannot write a record"));
  }
}

void ErrorPolicy::flush() {
  collector_.flush();
  if (refusals_.empty()) return;
  for (const Refusal& refusal : std::exchange(refusals_, {})) {
    release(refusal.input.get());
    handle(Stage::production, refusal.error, refusal.origin);
  }
  collector_.flush();
}

void ErrorPolicy::discard() {
  refusals_.clear();
  latest_input_.reset();
  kept_bytes_ = 0;
}

void ErrorPolicy::decide(Stage stage, const Failure& failure) {
  const Result<Handling> handling = is_service_failure(failure.error) ? Handling::fail : ask(stage, failure);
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

Result<void> ErrorPolicy::send_tracked(const ProducerRecord& record, Origin origin) {
  const std::shared_ptr<KeptInput> input = origin.input != nullptr ? keep(*origin.input) : nullptr;
  if (input) origin.input = &input->view();
  auto sent = collector_.try_send(record, [this, origin, input](const Delivery& delivery) {
    if (delivery.error != nullptr && concerns_only_the_record(*delivery.error)) {
      refusals_.push_back({delivery.error->with_context("cannot write a record"), origin, input});
      return;
    }
    release(input.get());
    if (delivery.error != nullptr) collector_.fail(*delivery.error);
  });
  if (!sent) release(input.get());
  return sent;
}

std::shared_ptr<ErrorPolicy::KeptInput> ErrorPolicy::keep(const RecordView& input) {
  std::shared_ptr<KeptInput> kept = latest_input_.lock();
  if (!kept || !is_same_record(kept->view(), input)) {
    // The producer's own limit counts only the outputs, which may be far smaller.
    if (kept_bytes_ > buffer_memory_of(config_)) flush();
    latest_input_ = kept = std::make_shared<KeptInput>(input);
  }
  if (kept->unsettled_outputs++ == 0) kept_bytes_ += kept->copy.size_in_bytes();
  return kept;
}

void ErrorPolicy::release(KeptInput* input) {
  if (input != nullptr && --input->unsettled_outputs == 0) kept_bytes_ -= input->copy.size_in_bytes();
}

}  // namespace weir::streams
