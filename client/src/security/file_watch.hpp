#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace weir::client {

/// Tells whether files differ from when they were last put to use. It compares their content, since a replacement may
/// have the same size, time and inode. So it blocks, and is not for a network thread.
class FileWatch {
 public:
  /// A folder stands for the certificates in it that have OpenSSL's hashed names.
  explicit FileWatch(std::vector<std::filesystem::path> paths);

  /// False if there is no path, or one is a pipe or the like, which cannot be read twice. Thread-safe.
  bool is_active() const { return !paths_.empty(); }
  bool has_changed() const { return is_active() && fingerprint() != in_use_; }

  /// Returns the result of `reader`, which reads the files. If that is a success, they count as in use.
  auto read(const auto& reader) {
    const std::string before = fingerprint();
    auto result = reader();
    // Nobody knows what was read of files that changed meanwhile.
    if (result) in_use_ = fingerprint() == before ? std::optional(before) : std::nullopt;
    return result;
  }

 private:
  std::string fingerprint() const;

  std::vector<std::filesystem::path> paths_;
  std::optional<std::string> in_use_;
};

}  // namespace weir::client
