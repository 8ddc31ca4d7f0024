#include <chrono>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <weir/streams/detail/store/placed_serde.hpp>

#include "streams/src/serde/packed_headers.hpp"
#include "streams/src/serde/service_wait.hpp"

namespace weir::detail {
namespace {

using namespace std::chrono_literals;

Result<void> attempt(const SerdeContext& context, const auto& call) try {
  if (!context.stop.stop_requested()) [[likely]] {
    return call(context);
  }
  // What begins after the stop is on the way to the last commit, and has until the time to close runs out.
  const auto* wait = streams::ServiceWait::of_this_thread();
  SerdeContext closing = context;
  if (wait != nullptr) closing.stop = wait->abort();
  return call(closing);
} catch (const Exception& failure) {
  return failure.error();
}

Result<void> despite_outages(const SerdeContext& context, const auto& call) {
  client::Backoff backoff(100ms, 2s);
  while (true) {
    Result<void> result = attempt(context, call);
    if (result) [[likely]] {
      return result;
    }
    const Error& error = result.error();
    // The record is not at fault then either.
    if (error.code() == ErrorCode::cancelled && context.stop.stop_requested()) {
      return Error(ErrorCode::service_unavailable, error.cause());
    }
    const auto* wait = streams::ServiceWait::of_this_thread();
    if (error.code() != ErrorCode::service_unavailable || wait == nullptr || !wait->pause(error, backoff))
      return result;
  }
}

SerdeContext with_headers(SerdeContext context, SerdeHeaders& headers) {
  context.headers = &headers;
  return context;
}

class PatientSerde : public ErasedSerde {
 public:
  explicit PatientSerde(std::shared_ptr<const ErasedSerde> inner)
      : ErasedSerde(true, inner->window_bytes()), inner_(std::move(inner)) {}

  void serialize(const void* /*value*/, std::string& /*out*/) const override { throw Exception(context_is_missing()); }
  Result<void> deserialize(std::string_view /*bytes*/, void* /*value*/) const override { return context_is_missing(); }

  void serialize_in(const SerdeContext& context, const void* value, std::string& out) const final {
    despite_outages(context, [&, start = out.size()](const SerdeContext& current) {
      out.resize(start);
      inner_->serialize_in(current, value, out);
      return Result<void>();
    }).value();
  }

  Result<void> deserialize_in(const SerdeContext& context, std::string_view bytes, void* value) const final {
    return despite_outages(context,
                           [&](const SerdeContext& current) { return inner_->deserialize_in(current, bytes, value); });
  }

 private:
  std::shared_ptr<const ErasedSerde> inner_;
};

class PlacedSerde final : public PatientSerde {
 public:
  PlacedSerde(std::shared_ptr<const ErasedSerde> inner, SerdeContext context)
      : PatientSerde(std::move(inner)), topic_(context.topic), context_(std::move(context)) {
    context_.topic = topic_;
  }

  void serialize(const void* value, std::string& out) const override {
    if (context_.part == RecordPart::key) return serialize_in(context_, value, out);
    append_packed(*this, context_, value, out);
  }

  Result<void> deserialize(std::string_view bytes, void* value) const override {
    if (context_.part == RecordPart::key) return deserialize_in(context_, bytes, value);
    return read_packed(*this, context_, bytes, value);
  }

 private:
  std::string topic_;
  SerdeContext context_;
};

}  // namespace

SerdeContext serde_context(std::string_view topic, RecordPart part, SerdeHeaders* headers) {
  const auto* wait = streams::ServiceWait::of_this_thread();
  return {topic, part, headers, wait != nullptr ? wait->stop() : std::stop_token()};
}

std::string changelog_name(std::string_view application_id, std::string_view store) {
  return fmt::format("{}-{}-changelog", application_id, store);
}

void make_patient(std::shared_ptr<const ErasedSerde>& serde) {
  if (serde && serde->takes_context()) serde = std::make_shared<PatientSerde>(serde);
}

void place(std::shared_ptr<const ErasedSerde>& serde, const SerdeContext& context) {
  if (serde && serde->takes_context()) serde = std::make_shared<PlacedSerde>(serde, context);
}

void append_packed(const ErasedSerde& serde, const SerdeContext& context, const void* value, std::string& out) {
  SerdeHeaders headers;
  const std::size_t start = out.size();
  serde.serialize_in(with_headers(context, headers), value, out);
  streams::pack_headers(headers.all(), out, start);
}

Result<void> read_packed(const ErasedSerde& serde, const SerdeContext& context, std::string_view bytes, void* value) {
  std::vector<HeaderView> unpacked;
  const Result<std::string_view> own_bytes = streams::unpack_headers(bytes, unpacked);
  if (!own_bytes) return own_bytes.error();
  SerdeHeaders headers(unpacked);
  return serde.deserialize_in(with_headers(context, headers), *own_bytes, value);
}

}  // namespace weir::detail
