#pragma once

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/src/host/transport.hpp"
#include "protocol/src/messages/api_versions.hpp"
#include "protocol/src/messages/metadata.hpp"
#include "protocol/src/wire/codec.hpp"
#include "protocol/src/wire/reader.hpp"

namespace weir::test {

inline std::string big_endian(std::int32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

/// A request as a broker sees it.
struct Received {
  protocol::ApiKey api_key{};
  protocol::Version version = 0;
  std::int32_t correlation_id = 0;
  std::string client_id{};
  /// The header's tags, if it has any, and the body.
  std::string rest{};

  template <class Request>
  Request as() const {
    return protocol::decode<Request>(rest.substr(Request::flexible.contains(version) ? 1 : 0), version).value();
  }

  /// The frame that answers this request.
  template <class Response>
  std::string answer(const Response& response, std::optional<protocol::Version> body_version = {}) const {
    protocol::Buffer frame;
    frame.append(big_endian(correlation_id));
    if (Response::flexible.contains(version) && api_key != protocol::ApiKey::api_versions) frame.append({"\0", 1});
    protocol::encode(response, body_version.value_or(version), frame).value();
    return big_endian(static_cast<std::int32_t>(frame.size())).append(frame.view());
  }
};

/// The broker's end of one connection.
struct Wire {
  std::int32_t port = 0;
  client::Time opened_at{};
  std::size_t first_address = 0;
  bool is_open = true;
  /// Requests that the broker did not answer by itself.
  std::deque<Received> requests{};
  /// How many more bytes the client can write.
  std::size_t window = std::numeric_limits<std::size_t>::max();
  std::optional<std::string> broken_by{};
  std::string to_client{};
  std::string from_client{};
  std::function<void()> on_ready{};

  void send(const std::string& bytes) {
    to_client += bytes;
    on_ready();
  }

  Received take() {
    Received oldest = requests.at(0);
    requests.pop_front();
    return oldest;
  }

  template <class Response>
  void reply(const Response& response) {
    send(take().answer(response));
  }

  void hang_up() {
    broken_by = "Connection reset by peer";
    on_ready();
  }
};

/// Brokers on imaginary ports, in virtual time.
class FakeTransport final : public client::Transport {
 public:
  enum class Mood {
    serving,   ///< Answers ApiVersions and Metadata, and leaves the rest to the test.
    mute,      ///< Leaves everything to the test.
    refusing,  ///< Refuses connections.
  };

  client::Time now() const override { return clock; }
  void wake() override { ++wakes; }

  Result<std::unique_ptr<client::Listener>> listen(std::int32_t /*port*/, std::function<void()> /*on_ready*/) override {
    return Error(ErrorCode::illegal_state, "no client listens");
  }

  void wait(client::Time deadline) override {
    ++waits;
    if (while_asleep) std::exchange(while_asleep, nullptr)();
    clock = std::max(clock, deadline);
  }

  std::unique_ptr<client::Socket> connect(const client::Endpoint& endpoint, const client::SocketOptions& options,
                                          std::function<void()> on_ready) override {
    wires.push_back({.port = endpoint.port, .opened_at = clock, .first_address = options.first_address});
    wires.back().on_ready = std::move(on_ready);
    return std::make_unique<FakeSocket>(*this, wires.back());
  }

  client::Time clock = client::Time{} + std::chrono::hours(1);
  std::map<std::int32_t, Mood> moods;
  /// A deque, so that references stay valid.
  std::deque<Wire> wires;
  protocol::ApiVersionsResponse versions{.api_keys = {{3, 0, 13}, {12, 0, 4}, {18, 0, 4}}};
  protocol::MetadataResponse metadata{.brokers = {{1, "broker", 1}}};
  int waits = 0;
  int wakes = 0;
  std::function<void()> while_asleep;

 private:
  class FakeSocket final : public client::Socket {
   public:
    FakeSocket(FakeTransport& transport, Wire& wire) : transport_(transport), wire_(wire) {}
    ~FakeSocket() override { wire_.is_open = false; }

    Result<bool> is_connected() override {
      if (transport_.moods[wire_.port] != Mood::refusing) return true;
      return Error(ErrorCode::network_error, "Connection refused");
    }

    Result<std::size_t> read(std::span<char> into, std::size_t /*due*/) override {
      if (wire_.to_client.empty() && wire_.broken_by) return Error(ErrorCode::network_error, *wire_.broken_by);
      const std::size_t count = wire_.to_client.copy(into.data(), into.size());
      wire_.to_client.erase(0, count);
      return count;
    }

    Result<std::size_t> write(std::string_view bytes) override {
      bytes = bytes.substr(0, wire_.window);
      wire_.window -= bytes.size();
      wire_.from_client += bytes;
      while (const auto request = next_request()) transport_.serve(wire_, *request);
      return bytes.size();
    }

   private:
    std::optional<Received> next_request() {
      protocol::Reader frame(wire_.from_client);
      protocol::Reader in(frame.read_bytes());
      if (frame.failed()) return std::nullopt;
      Received request{protocol::ApiKey{in.read_int16()}, in.read_int16(), in.read_int32(),
                       std::string(in.read_string()), std::string(in.rest())};
      wire_.from_client = std::string(frame.rest());
      return request;
    }

    FakeTransport& transport_;
    Wire& wire_;
  };

  void serve(Wire& wire, const Received& request) {
    const bool answers = moods[wire.port] == Mood::serving && wire.requests.empty();
    if (answers && request.api_key == protocol::ApiKey::api_versions) return wire.send(request.answer(versions));
    if (answers && request.api_key == protocol::ApiKey::metadata) return wire.send(request.answer(metadata));
    wire.requests.push_back(request);
  }
};

}  // namespace weir::test
