#pragma once

#include <memory>

#include "client/src/host/transport.hpp"
#include "testing/src/simulator/process.hpp"

namespace weir::testing {

/// Sockets on the simulated network. The process must outlive it.
std::unique_ptr<client::Transport> open_simulated_transport(Process& process);

}  // namespace weir::testing
