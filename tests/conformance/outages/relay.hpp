#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <thread>

#include <weir/client_config.hpp>

namespace weir::test {

enum class Outage {
  none,
  /// As if the broker had been killed: connections are closed, and new ones refused.
  refusing,
  /// As if its host had lost power: nothing arrives any more, and connects time out.
  silent,
};

/// A way to the shared broker, which must be a single one on loopback, that a test can cut without disturbing others.
/// It puts its own port in place of the broker's in all answers. One thread at a time may use it.
class Relay {
 public:
  Relay();
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  ClientConfig client_config() const;

  /// Each call ends what the one before began. The broker learns nothing of a silent outage until then.
  void set(Outage outage);

 private:
  /// Closes on destruction.
  struct Descriptor {
    explicit Descriptor(int opened);
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    const int number;
  };

  struct Link {
    explicit Link(int accepted);
    ~Link();

    Descriptor client;
    Descriptor broker;
    std::jthread requests;
    std::jthread answers;
  };

  void listen(int backlog);
  void accept_all(int listener);
  void stop_listening();
  void pass_requests(const Link& link) const;
  void pass_answers(const Link& link) const;

  std::uint16_t broker_port_;
  std::uint16_t port_ = 0;
  /// Keeps the port while nothing listens on it.
  Descriptor reservation_;
  std::atomic<bool> is_silent_ = false;
  /// The listener, and in a silent outage the connection that fills its backlog.
  std::list<Descriptor> listening_;
  /// Belongs to the acceptor while that runs.
  std::list<Link> links_;
  std::thread acceptor_;
};

}  // namespace weir::test
