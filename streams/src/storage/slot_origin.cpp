#include "streams/src/storage/slot_origin.hpp"

#include <chrono>
#include <sstream>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "streams/src/storage/files.hpp"

namespace weir::streams {

SlotOrigin SlotOrigin::of(const std::filesystem::path& slot, const client::File& lock) {
  const auto status = lock.status();
  const auto birth = lock.birth();
  if (status.error || birth.error) return {};
  const client::FileId& id = status.value.id;
  const auto seconds = std::chrono::floor<std::chrono::seconds>(birth.value);
  const client::MachineIdentity machine = files::disk().machine();
  return {fmt::format("{} {}.{:09}", id.inode, seconds.count(), (birth.value - seconds).count()),
          absl::CEscape(machine.boot), fmt::format("{}:{}", id.device_major, id.device_minor),
          absl::CEscape(fmt::format("{} {} {}", machine.id, machine.name, slot.string()))};
}

SlotOrigin SlotOrigin::from_text(std::string_view text) {
  std::istringstream lines{std::string(text)};
  SlotOrigin origin;
  for (std::string* part : {&origin.file, &origin.boot, &origin.device, &origin.place}) std::getline(lines, *part);
  return origin;
}

std::string SlotOrigin::text() const { return fmt::format("{}\n{}\n{}\n{}\n", file, boot, device, place); }

bool SlotOrigin::continues(const SlotOrigin& earlier) const {
  if (file.empty() || file != earlier.file) return false;
  // One kernel knows its files for sure. After a reboot, only the place tells a disk from its clone on another machine.
  return !boot.empty() && boot == earlier.boot ? device == earlier.device : place == earlier.place;
}

}  // namespace weir::streams
