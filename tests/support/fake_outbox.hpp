#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "client/src/machine/machine.hpp"

namespace weir::test {

/// A request that a machine sent, for the test to inspect and end.
template <class Request>
class Sent {
 public:
  Sent(client::Route route, std::unique_ptr<client::Call> call) : route_(std::move(route)), call_(std::move(call)) {}

  const client::Route& route() const { return route_; }
  const Request& request() const { return typed().request(); }
  const Request* operator->() const { return &request(); }

  /// Answers in the highest version that the request allows.
  void reply(typename Request::Response response, client::Time now, protocol::SharedBuffer frame = {},
             std::shared_ptr<const client::Features> features = {}) {
    typed().set_response(std::move(response));
    call_->complete({route_.node, std::min(route_.versions.max, Request::versions.max), true, std::move(frame),
                     std::move(features)},
                    now);
  }

  /// Fails as a broken connection does.
  void disconnect(client::Time now, bool was_sent = true) {
    fail(Error(ErrorCode::network_error, "the connection closed"), now, was_sent);
  }

  void fail(Error error, client::Time now, bool was_sent = true) {
    call_->fail(std::move(error), {.node = route_.node, .was_sent = was_sent}, now);
  }

 private:
  client::TypedCall<Request>& typed() const { return static_cast<client::TypedCall<Request>&>(*call_); }

  client::Route route_;
  std::unique_ptr<client::Call> call_;
};

/// Collects what a state machine sends.
class FakeOutbox final : public client::Outbox {
 public:
  void submit(client::Route route, std::unique_ptr<client::Call> call) override {
    calls_.emplace_back(std::move(route), std::move(call));
  }

  bool empty() const { return calls_.empty(); }

  void forward_all(client::Outbox& other) {
    for (auto& [route, call] : std::exchange(calls_, {})) other.submit(std::move(route), std::move(call));
  }

  template <class Request>
  std::size_t count() const {
    return std::ranges::count(calls_, Request::api_key, api_key);
  }

  /// Removes the oldest request of this type. Throws if there is none.
  template <class Request>
  Sent<Request> take() {
    const auto found = std::ranges::find(calls_, Request::api_key, api_key);
    if (found == calls_.end()) throw std::logic_error("no " + std::string(to_string(Request::api_key)) + " was sent");
    Sent<Request> sent(std::move(found->first), std::move(found->second));
    calls_.erase(found);
    return sent;
  }

 private:
  using Entry = std::pair<client::Route, std::unique_ptr<client::Call>>;

  static protocol::ApiKey api_key(const Entry& entry) { return entry.second->api_key(); }

  std::list<Entry> calls_;
};

}  // namespace weir::test
