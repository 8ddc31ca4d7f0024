#pragma once

#include <string>

#include "client/src/host/host.hpp"

namespace weir::client {

Result<Addresses> system_name_lookup(const std::string& host);

}  // namespace weir::client
