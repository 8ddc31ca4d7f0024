#pragma once

#include <memory>

#include <weir/result.hpp>

namespace weir {

/// The thread that does a client's socket work. Clients may share one through `ClientConfig::network_thread`;
/// each still has its own connections. It ends when its last user lets go of it. It does not run in a child of
/// `fork()`, where a client that is opened with it starts a thread of its own.
class NetworkThread;

/// Fails with `system_error` if the system refuses a thread or a file descriptor. Thread-safe.
Result<std::shared_ptr<NetworkThread>> start_network_thread();

}  // namespace weir
