#pragma once

namespace weir::client {

/// A machine's local storage.
class Disk {
 protected:
  ~Disk() = default;
};

}  // namespace weir::client
