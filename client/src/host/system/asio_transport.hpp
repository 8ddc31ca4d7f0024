#pragma once

#include <memory>

#include "client/src/host/resolver.hpp"
#include "client/src/host/system/name_lookup.hpp"
#include "client/src/host/transport.hpp"

namespace weir::client {

/// TCP and the steady clock.
Result<std::unique_ptr<Transport>> open_asio_transport(NameLookup lookup = system_name_lookup);

}  // namespace weir::client
