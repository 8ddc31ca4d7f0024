#include "client/src/host/system/system_disk.hpp"

namespace weir::client {
namespace {

class SystemDisk final : public Disk {};

}  // namespace

Disk& system_disk() {
  static constinit SystemDisk disk;
  return disk;
}

}  // namespace weir::client
