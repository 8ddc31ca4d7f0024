#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "client/src/host/disk.hpp"

namespace weir::streams {

/// What tells a slot from its copies, which must not share its process id. Each part is one line of text.
struct SlotOrigin {
  /// The lock file's inode and time of birth. Copying files changes these, and copying a whole disk does not.
  std::string file{};
  /// The running kernel's id, which its containers share.
  std::string boot{};
  /// The number of the file system in that kernel.
  std::string device{};
  /// The machine's id and name, and the slot's path.
  std::string place{};

  static SlotOrigin of(const std::filesystem::path& slot, const client::File& lock);
  /// A text that is damaged gives one that no slot has.
  static SlotOrigin from_text(std::string_view text);
  std::string text() const;

  /// Whether this is known to be the slot that `earlier` described.
  bool continues(const SlotOrigin& earlier) const;
};

}  // namespace weir::streams
