#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/result.hpp>

#include "client/src/endpoint.hpp"
#include "client/src/lease.hpp"
#include "client/src/time.hpp"
#include "protocol/src/buffer.hpp"
#include "protocol/src/messages/api_key.hpp"
#include "protocol/src/wire/codec.hpp"

namespace weir::client {

/// A broker answers one request at a time per connection, so traffic that may wait there gets its own.
enum class Lane {
  control,      ///< Quick questions: metadata, offsets, administration.
  data,         ///< Fetch or Produce.
  coordinator,  ///< A group's or a transaction's requests.
};

/// Where and how a request is sent. Requests with the same node and lane are sent, and answered, in order.
struct Route {
  /// `no_node` means any broker, or a bootstrap server while none is known.
  NodeId node = no_node;
  Lane lane = Lane::control;
  /// The node's address, where the caller learnt it from another source than metadata.
  std::optional<Endpoint> endpoint{};
  /// Narrows the versions that the message supports.
  protocol::Versions versions{};
  /// Counted from the moment of writing. The default is `request.timeout.ms`.
  std::optional<Millis> timeout{};
  /// False for a Produce with acks=0, which succeeds, with an empty response, once it is written.
  bool expects_response = true;
  /// If set, the connection closes rather than write while this is not held.
  std::shared_ptr<const detail::Lease> lease{};
};

/// The level at which a cluster has finalized each feature, such as "transaction.version".
using Features = std::map<std::string, std::int16_t, std::less<>>;

/// The circumstances in which a request ended.
struct Exchange {
  NodeId node = no_node;
  protocol::Version version = 0;
  /// After a failure: whether the broker may have received the request, and so applied it.
  bool was_sent = false;
  /// Owns the bytes that the response's records point into.
  protocol::SharedBuffer frame{};
  /// After a success: what the broker announced when the connection opened.
  std::shared_ptr<const Features> features{};
};

/// An error here comes from the connection. Errors that the broker reports are inside the response.
template <class Request>
struct Reply {
  Result<typename Request::Response> response;
  Exchange exchange{};
};

/// A request of any type, and what to do with its outcome. Exactly one of `complete` and `fail` ends it,
/// unless its client shuts down first.
class Call {
 public:
  virtual ~Call() = default;

  virtual protocol::ApiKey api_key() const = 0;
  virtual protocol::Versions versions() const = 0;
  virtual bool is_flexible(protocol::Version version) const = 0;
  virtual Result<void> encode(protocol::Version version, protocol::Buffer& out) const = 0;

  /// Decodes the response and keeps it for `complete`. Returns how long the broker throttles the connection.
  virtual Result<Millis> accept(std::string_view body, protocol::Version version,
                                const protocol::ParseLimit& limit) = 0;
  virtual void complete(Exchange exchange, Time now) = 0;
  virtual void fail(Error error, Exchange exchange, Time now) = 0;
};

template <class Request>
class TypedCall final : public Call {
 public:
  using Response = typename Request::Response;
  using Handler = std::function<void(Reply<Request>, Time)>;

  TypedCall(Request request, Handler handler) : request_(std::move(request)), handler_(std::move(handler)) {}

  const Request& request() const { return request_; }
  void set_response(Response response) { response_ = std::move(response); }

  protocol::ApiKey api_key() const override { return Request::api_key; }
  protocol::Versions versions() const override { return Request::versions; }
  bool is_flexible(protocol::Version version) const override { return Request::flexible.contains(version); }

  Result<void> encode(protocol::Version version, protocol::Buffer& out) const override {
    return protocol::encode(request_, version, out);
  }

  Result<Millis> accept(std::string_view body, protocol::Version version, const protocol::ParseLimit& limit) override {
    auto decoded = protocol::decode<Response>(body, version, limit);
    if (!decoded) return decoded.error();
    response_ = std::move(*decoded);
    if constexpr (requires { response_.throttle_time_ms; }) {
      return Millis(std::max(response_.throttle_time_ms, 0));
    } else {
      return Millis(0);
    }
  }

  void complete(Exchange exchange, Time now) override { handler_({std::move(response_), std::move(exchange)}, now); }
  void fail(Error error, Exchange exchange, Time now) override {
    handler_({std::move(error), std::move(exchange)}, now);
  }

 private:
  Request request_;
  Handler handler_;
  Response response_{};
};

}  // namespace weir::client
