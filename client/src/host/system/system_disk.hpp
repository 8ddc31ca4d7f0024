#pragma once

#include "client/src/host/disk.hpp"

namespace weir::client {

Disk& system_disk();

}  // namespace weir::client
