#include "tests/conformance/outages/relay.hpp"

#include <array>
#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/src/endpoint.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test {
namespace {

constexpr std::string_view loopback = "127.0.0.1";

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "the relay");
  return result;
}

int new_socket() { return ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

/// Calls `bind` or `connect`.
int at_port(auto call, int socket, std::uint16_t port) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(port);
  return call(socket, reinterpret_cast<sockaddr*>(&address), sizeof address);
}

std::uint16_t port_of_shared_broker() {
  const auto endpoint = client::parse_endpoint(bootstrap());
  if (!endpoint || endpoint->host != loopback)
    throw std::runtime_error("this test needs WEIR_BOOTSTRAP to be one broker on 127.0.0.1");
  return static_cast<std::uint16_t>(endpoint->port);
}

/// As every message has it: the host, and then four bytes of port.
std::string address_on_the_wire(std::uint16_t port) {
  return std::string(loopback) + std::string{0, 0, static_cast<char>(port >> 8), static_cast<char>(port & 0xff)};
}

bool receive_exactly(int socket, std::string& bytes, std::size_t count) {
  bytes.resize(bytes.size() + count);
  return ::recv(socket, bytes.data() + bytes.size() - count, count, MSG_WAITALL) == static_cast<ssize_t>(count);
}

}  // namespace

Relay::Descriptor::Descriptor(int opened) : number(checked(opened)) {
  const int on = 1;
  ::setsockopt(number, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::setsockopt(number, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Relay::Descriptor::~Descriptor() { ::close(number); }

Relay::Link::Link(int accepted) : client(accepted), broker(new_socket()) {}

Relay::Link::~Link() {
  ::shutdown(client.number, SHUT_RDWR);
  ::shutdown(broker.number, SHUT_RDWR);
}

Relay::Relay() : broker_port_(port_of_shared_broker()), reservation_(new_socket()) {
  checked(at_port(::bind, reservation_.number, 0));
  sockaddr_in address{};
  socklen_t size = sizeof address;
  checked(::getsockname(reservation_.number, reinterpret_cast<sockaddr*>(&address), &size));
  port_ = ntohs(address.sin_port);
  set(Outage::none);
}

Relay::~Relay() { stop_listening(); }

ClientConfig Relay::client_config() const {
  return {.bootstrap_servers = {std::string(loopback) + ":" + std::to_string(port_)}};
}

void Relay::set(Outage outage) {
  if (outage == Outage::none && acceptor_.joinable()) return;
  stop_listening();
  if (outage != Outage::silent) links_.clear();
  is_silent_ = outage == Outage::silent;
  if (outage == Outage::none) {
    listen(SOMAXCONN);
    acceptor_ = std::thread([this, listener = listening_.front().number] { accept_all(listener); });
  } else if (outage == Outage::silent) {
    // Linux ignores attempts to connect while the backlog is full.
    listen(0);
    const int filler = listening_.emplace_back(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)).number;
    if (at_port(::connect, filler, port_) < 0 && errno != EINPROGRESS) checked(-1);
  }
}

void Relay::listen(int backlog) {
  const int listener = listening_.emplace_back(new_socket()).number;
  checked(at_port(::bind, listener, port_));
  checked(::listen(listener, backlog));
}

void Relay::accept_all(int listener) {
  for (int accepted = 0; (accepted = ::accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    Link& link = links_.emplace_back(accepted);
    if (at_port(::connect, link.broker.number, broker_port_) < 0) {
      links_.pop_back();
      continue;
    }
    link.requests = std::jthread([this, &link] { pass_requests(link); });
    link.answers = std::jthread([this, &link] { pass_answers(link); });
  }
}

void Relay::stop_listening() {
  if (acceptor_.joinable()) {
    ::shutdown(listening_.front().number, SHUT_RDWR);
    acceptor_.join();
  }
  listening_.clear();
}

void Relay::pass_requests(const Link& link) const {
  std::array<char, 16 << 10> bytes{};
  for (ssize_t count = 0; (count = ::recv(link.client.number, bytes.data(), bytes.size(), 0)) > 0;) {
    if (!is_silent_) ::send(link.broker.number, bytes.data(), count, MSG_NOSIGNAL);
  }
  if (!is_silent_) ::shutdown(link.broker.number, SHUT_WR);
}

void Relay::pass_answers(const Link& link) const {
  const std::string real = address_on_the_wire(broker_port_);
  for (std::string frame; receive_exactly(link.broker.number, frame, 4); frame.clear()) {
    std::size_t size = 0;
    for (const char byte : frame) size = size << 8 | static_cast<unsigned char>(byte);
    if (!receive_exactly(link.broker.number, frame, size)) break;
    for (auto at = frame.find(real); at != std::string::npos; at = frame.find(real, at))
      frame.replace(at, real.size(), address_on_the_wire(port_));
    if (!is_silent_) ::send(link.client.number, frame.data(), frame.size(), MSG_NOSIGNAL);
  }
  if (!is_silent_) ::shutdown(link.client.number, SHUT_WR);
}

}  // namespace weir::test
