#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "client/src/host/disk.hpp"

namespace weir::testing {

/// A file or folder of a `MemoryDisk`: what processes see of it, and what it falls back to when the power fails.
class DiskNode {
 public:
  using Pointer = std::shared_ptr<DiskNode>;
  using Entries = std::map<std::string, Pointer, std::less<>>;
  /// By inode.
  using Copies = std::map<std::uint64_t, Pointer>;

  /// `status.written_at` is its birth.
  explicit DiskNode(const client::FileStatus& status) : status_(status), born_at_(status.written_at) {
    now_.written_at = synced_.written_at = born_at_;
  }

  client::FileStatus status() const;
  Timestamp born_at() const { return born_at_; }
  bool is_folder() const { return status_.kind == client::FileStatus::Kind::folder; }
  const std::string& bytes() const { return now_.bytes; }
  const Entries& entries() const { return now_.entries; }

  void set_mode(std::uint32_t mode) { status_.mode = mode; }
  /// Makes the file `size` long, and then appends.
  void write(std::size_t size, std::string appended, Timestamp time);
  /// Removes one name and gives another to `node`, in one step. Either may be empty.
  void relink(std::string removed, std::string added, Pointer node, Timestamp time);
  void sync();

  enum class Kept { nothing, all, some };
  /// For this node and all below it. Returns whether any of them has changed.
  bool lose_power(Kept kept, std::mt19937_64& random);

  /// Copies what processes see of this node and all below it, unless `copies` has it already.
  Pointer copy(Copies& copies) const;

  bool is_locked = false;

 private:
  struct Contents {
    std::string bytes{};
    Entries entries{};
    Timestamp written_at = 0;
  };

  struct Change {
    Timestamp time = 0;
    std::size_t size = 0;
    std::string appended{};
    std::string removed{};
    std::string added{};
    Pointer node{};

    void apply_to(Contents& contents) const;
  };

  void make(Change change);

  client::FileStatus status_;
  Timestamp born_at_;
  Contents now_;
  Contents synced_;
  /// What leads from `synced_` to `now_`.
  std::vector<Change> unsynced_;
};

}  // namespace weir::testing
