#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <weir/client_config.hpp>

#include "client/src/logger.hpp"
#include "client/src/machine/machine.hpp"
#include "client/src/metadata/metadata_source.hpp"

namespace weir::client {

class EventLoop;

/// `config.client_id`, or else a name that is unique in the process, such as "weir-consumer-1".
std::string choose_client_id(const ClientConfig& config, std::string_view kind);

/// A thread that runs an event loop, under a name that tools such as `top` show.
Result<std::shared_ptr<NetworkThread>> start_loop_thread(std::string_view name);

/// One client's place on an event loop: its connections, its metadata and its machines. It runs on
/// `config.network_thread`, or on a thread of its own. Its methods may be called from any thread unless they say not.
class NetworkClient {
 public:
  struct Options {
    /// The most that unused receive buffers may hold.
    std::size_t max_idle_buffer_bytes = 1 << 20;
  };

  /// `config` must be valid and have a client id. Its certificates are read now, but nothing connects until a
  /// machine sends or watches a topic.
  static Result<std::unique_ptr<NetworkClient>> open(const ClientConfig& config, Logger logger, Options options);

  /// The same on a loop that the caller steps, which must outlive the client. It throws where `open` fails.
  static std::unique_ptr<NetworkClient> open_on(EventLoop& loop, const ClientConfig& config, Logger logger,
                                                Options options);

  /// Closes the connections and drops open requests without a reply. Once it returns, no machine, task or reply
  /// handler of this client runs again, so declare the client after the machines that it drives.
  /// Must not be called on the loop's thread.
  virtual ~NetworkClient() = default;

  /// Machines are polled in the order in which they were attached, and not owned.
  virtual void attach(Machine& machine) = 0;

  /// Runs `task` on the loop's thread, in the order of posting, and then polls the machines.
  virtual void post(std::function<void(Time)> task) = 0;

  /// These references may be taken on any thread, but used only on the loop's.
  virtual MetadataSource& metadata() = 0;
  virtual Outbox& outbox() = 0;

  /// The last failure of a connection, if that broker has not answered since. It explains a timeout to the user.
  virtual std::optional<Error> connection_failure() const = 0;
};

}  // namespace weir::client
