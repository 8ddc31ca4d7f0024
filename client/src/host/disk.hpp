#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <weir/record.hpp>

// Failures are the system's own codes, since only the caller knows which of them matter and what to call the file.

namespace weir::client {

/// The value counts only if there is no error.
template <class T>
struct DiskResult {
  T value{};
  std::error_code error{};
};

/// No two files that exist or are open at the same time have the same.
struct FileId {
  std::uint32_t device_major = 0;
  std::uint32_t device_minor = 0;
  std::uint64_t inode = 0;

  friend bool operator==(const FileId&, const FileId&) = default;
};

struct FileStatus {
  enum class Kind { file, folder, other };

  Kind kind = Kind::other;
  FileId id{};
  std::uint64_t size = 0;
  Timestamp written_at = 0;
  std::uint32_t owner = 0;
  /// The permissions, as `chmod` takes them.
  std::uint32_t mode = 0;
};

/// An open file. It stays usable when it is renamed or removed. Any number of threads may read while one writes.
class File {
 public:
  virtual ~File() = default;

  /// Gives the count of bytes, which falls short only at the end of the file.
  virtual DiskResult<std::size_t> read(std::uint64_t offset, std::span<char> into) const = 0;
  /// A failure may leave some of the bytes behind.
  virtual std::error_code append(std::string_view bytes) = 0;
  virtual std::error_code truncate(std::uint64_t size) = 0;
  /// Makes the bytes outlast a loss of power. The name needs `Disk::sync_folder()`.
  virtual std::error_code sync() = 0;

  /// Lasts until this object or its process ends. Fails with `operation_would_block` if another object has the lock,
  /// even one of this process.
  virtual std::error_code try_lock() = 0;

  virtual DiskResult<FileStatus> status() const = 0;
  /// When it was made, since the epoch. Zero if the file system does not keep that.
  virtual DiskResult<std::chrono::nanoseconds> birth() const = 0;
};

/// Each part is empty if the system does not tell.
struct MachineIdentity {
  std::string id{};
  std::string name{};
  /// Changes with each boot. Containers have that of their kernel.
  std::string boot{};
};

/// A machine's local storage, as one process sees it. Thread-safe.
///
/// A change that has returned outlives the process. A loss of power may undo the latest changes of each file and of
/// each folder, independently, back to when that one was last synced.
class Disk {
 public:
  using Path = std::filesystem::path;

  enum class Access {
    /// Only for `status()`. This also opens a folder, and needs no permission to read.
    identify,
    read,
    /// Also to read. It makes the file, for this user alone, if there is none.
    write,
    /// The same, but it empties the file.
    overwrite,
  };

  virtual DiskResult<std::unique_ptr<File>> open(const Path& path, Access access) = 0;
  virtual DiskResult<FileStatus> status(const Path& path) = 0;
  /// The same, but of a symbolic link itself.
  virtual DiskResult<FileStatus> link_status(const Path& path) = 0;
  /// The names in a folder, sorted.
  virtual DiskResult<std::vector<std::string>> list(const Path& folder) = 0;

  /// Its parent must exist, and it must not.
  virtual std::error_code make_folder(const Path& path, std::uint32_t mode) = 0;
  virtual std::error_code set_mode(const Path& path, std::uint32_t mode) = 0;
  /// Takes the place of a file or an empty folder at `to`, in one step. Both must be on one file system.
  virtual std::error_code rename(const Path& from, const Path& to) = 0;
  /// Renames a folder, to another file system too, where its files keep their times. `to` appears whole or not at all.
  virtual std::error_code move_folder(const Path& from, const Path& to) = 0;
  /// Removes a file, or a folder and all that is in it, one by one. It is no failure if there is nothing.
  virtual std::error_code remove_all(const Path& path) = 0;
  /// Makes the folder's names outlast a loss of power, but not what is in those files and folders.
  virtual std::error_code sync_folder(const Path& folder) = 0;

  // What decides where a process keeps its files, and whose they are.
  virtual DiskResult<Path> absolute(const Path& path) = 0;
  virtual Path temporary_folder() = 0;
  /// Empty if it is not set.
  virtual std::string environment_variable(const char* name) = 0;
  virtual std::uint32_t user() = 0;
  virtual MachineIdentity machine() = 0;

  /// Whether code that opens paths by itself, as RocksDB does, finds these same files.
  virtual bool is_real() const = 0;

 protected:
  // Trivial, so that the system's disk outlives the threads that still run at exit.
  ~Disk() = default;
};

}  // namespace weir::client
