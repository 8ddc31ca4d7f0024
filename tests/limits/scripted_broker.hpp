#pragma once

#include <functional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "protocol/src/messages/fetch.hpp"
#include "tests/client/fake_transport.hpp"
#include "tests/conformance/client/local_server.hpp"

namespace weir::test {

/// A port on loopback that leads the one partition of the topic "t". It must outlive its clients.
class ScriptedBroker {
 public:
  /// Gives the bytes that answer a Fetch.
  using Script = std::function<std::string(const Received&)>;

  explicit ScriptedBroker(Script script) : script_(std::move(script)) {
    endpoint_ = server_.endpoint();
    server_.serve([this](int accepted) { sessions_.emplace_back([this, own = ::dup(accepted)] { converse(own); }); });
  }

  std::string address() const { return server_.address(); }

 private:
  static std::string receive(int connection, std::size_t size) {
    std::string bytes(size, '\0');
    return ::recv(connection, bytes.data(), size, MSG_WAITALL) == std::ssize(bytes) ? bytes : "";
  }

  void converse(int connection) const {
    while (const std::int32_t size = protocol::Reader(receive(connection, 4)).read_int32()) {
      const std::string frame = receive(connection, size);
      protocol::Reader in(frame);
      const std::string reply = answer({protocol::ApiKey{in.read_int16()}, in.read_int16(), in.read_int32(),
                                        std::string(in.read_string()), std::string(in.rest())});
      ::send(connection, reply.data(), reply.size(), MSG_NOSIGNAL);
    }
    ::close(connection);
  }

  std::string answer(const Received& request) const {
    if (request.api_key == protocol::ApiKey::fetch) return script_(request);
    if (request.api_key == protocol::ApiKey::api_versions) {
      return request.answer(protocol::ApiVersionsResponse{.api_keys = {{1, 0, 12}, {3, 0, 9}, {18, 0, 4}}});
    }
    if (request.api_key != protocol::ApiKey::metadata) return "";
    return request.answer(protocol::MetadataResponse{.brokers = {{1, endpoint_.host, endpoint_.port}},
                                                     .topics = {{.name = "t", .partitions = {{.leader_id = 1}}}}});
  }

  Script script_;
  client::Endpoint endpoint_;
  std::vector<std::jthread> sessions_;
  // After `sessions_`, so that it stops adding to them before they are joined.
  LocalServer server_;
};

}  // namespace weir::test
