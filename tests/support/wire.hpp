#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "client/src/host/host.hpp"
#include "client/src/host/transport.hpp"
#include "protocol/src/wire/codec.hpp"
#include "protocol/src/wire/header.hpp"
#include "protocol/src/wire/reader.hpp"

namespace weir::test {

/// With its size in front.
template <class Request>
std::string request_frame(const Request& request, protocol::Version version) {
  protocol::Buffer out;
  protocol::begin_request({Request::api_key, version, Request::flexible.contains(version), 1, "test"}, out).value();
  protocol::encode(request, version, out).value();
  protocol::end_request(0, out).value();
  return std::string(out.view());
}

/// `frame` is what follows the size, and must outlive any records in the response.
template <class Request>
typename Request::Response response_in(std::string_view frame, protocol::Version version) {
  const auto header = protocol::read_response_header(frame, Request::api_key, Request::flexible.contains(version));
  return protocol::decode<typename Request::Response>(header.value().body, version).value();
}

/// One connection to a broker, with no client's logic on it. Calls throw `Exception` once it is closed.
class Wire {
 public:
  explicit Wire(const std::string& address)
      : socket_(transport_->connect(client::parse_endpoint(address).value(), {}, [] {})) {
    while (!socket_->is_connected().value()) wait();
  }

  void write(std::string_view bytes) {
    while (!(bytes = bytes.substr(socket_->write(bytes).value())).empty()) wait();
  }

  /// It lasts until the next is read.
  std::string_view read_frame() {
    return read(static_cast<std::size_t>(protocol::Reader(read(protocol::frame_size_bytes)).read_int32()));
  }

  template <class Request>
  typename Request::Response ask(const Request& request, protocol::Version version = Request::versions.max) {
    write(request_frame(request, version));
    return response_in<Request>(read_frame(), version);
  }

 private:
  std::string_view read(std::size_t size) {
    bytes_.resize(size);
    std::span<char> missing = bytes_;
    while (!(missing = missing.subspan(socket_->read(missing, missing.size()).value())).empty()) wait();
    return bytes_;
  }

  void wait() {
    if (transport_->now() >= deadline_) throw std::runtime_error("the broker does not answer");
    transport_->wait(deadline_);
  }

  std::unique_ptr<client::Transport> transport_ = client::host().open_transport().value();
  std::unique_ptr<client::Socket> socket_;
  client::Time deadline_ = transport_->now() + std::chrono::minutes(2);
  std::string bytes_;
};

}  // namespace weir::test
