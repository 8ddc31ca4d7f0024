#include "streams/src/storage/slot_origin.hpp"

#include <array>
#include <sstream>

#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "streams/src/storage/files.hpp"

namespace weir::streams {
namespace {

std::string word_or_nothing(const char* path) {
  const auto word = files::first_word_of(path);
  return word ? *word : "";
}

}  // namespace

SlotOrigin SlotOrigin::of(const std::filesystem::path& slot, int lock) {
  struct statx status{};
  if (::statx(lock, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status) != 0) return {};
  if ((status.stx_mask & STATX_BTIME) == 0) status.stx_btime = {};
  std::array<char, 256> host{};
  if (::gethostname(host.data(), host.size() - 1) != 0) host = {};
  return {fmt::format("{} {}.{:09}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec),
          word_or_nothing("/proc/sys/kernel/random/boot_id"),
          fmt::format("{}:{}", status.stx_dev_major, status.stx_dev_minor),
          absl::CEscape(fmt::format("{} {} {}", word_or_nothing("/etc/machine-id"), host.data(), slot.string()))};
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
