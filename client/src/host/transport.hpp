#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include <weir/result.hpp>

#include "client/src/endpoint.hpp"
#include "client/src/time.hpp"

namespace weir::client {

/// A byte stream that never blocks. Where a call could not do all that was asked, the socket's `on_ready` runs once
/// it is worth calling again. An error's cause is the bare reason, and ends the socket. Destroying it closes it.
/// Encryption fits in as a socket that wraps another.
class Socket {
 public:
  virtual ~Socket() = default;

  /// Whether the stream is open yet. `read` and `write` require that it is.
  virtual Result<bool> is_connected() = 0;

  /// Returns how many bytes it read. `due` bytes, these included, are sure to come and useless until all have,
  /// so the socket need not report each arrival. The end of the stream is an error.
  virtual Result<std::size_t> read(std::span<char> into, std::size_t due) = 0;

  /// Returns how many bytes it took.
  virtual Result<std::size_t> write(std::string_view bytes) = 0;
};

struct SocketOptions {
  /// -1 leaves a size to the operating system.
  std::int32_t send_buffer_bytes = -1;
  std::int32_t receive_buffer_bytes = -1;
  /// Which of the host's addresses to try first, modulo their number, so that a silent one does not hide the others.
  std::size_t first_address = 0;
};

/// A port of this machine's loopback address. Destroying it closes the port, but not the accepted sockets.
class Listener {
 public:
  virtual ~Listener() = default;

  virtual std::int32_t port() const = 0;

  /// Null if nobody waits. The listener's `on_ready` then runs once it is worth calling again.
  virtual std::unique_ptr<Socket> accept(std::function<void()> on_ready) = 0;
};

/// The outside world of an event loop: its clock, its sockets and its sleep. One thread uses it at a time.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual Time now() const = 0;

  /// Looks the host up afresh and tries each of its addresses. `on_ready` runs only inside `wait`, and must not use
  /// the socket. The socket must not outlive the transport.
  virtual std::unique_ptr<Socket> connect(const Endpoint& endpoint, const SocketOptions& options,
                                          std::function<void()> on_ready) = 0;

  /// Port 0 picks a free one. The rules of `connect` hold for `on_ready`, and for the listener and its sockets.
  virtual Result<std::unique_ptr<Listener>> listen(std::int32_t port, std::function<void()> on_ready) = 0;

  /// Sleeps until a socket is ready, `wake` is called or the deadline passes. It may return sooner.
  virtual void wait(Time deadline) = 0;

  /// Ends the current or the next `wait`. May be called from any thread.
  virtual void wake() = 0;
};

}  // namespace weir::client
