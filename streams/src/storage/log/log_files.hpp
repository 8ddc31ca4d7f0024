#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <weir/error.hpp>

#include "streams/src/storage/log/log_record.hpp"
#include "streams/src/storage/log/log_space.hpp"

namespace weir::streams {

/// A log's bytes on disk: a folder of files that follow on from each other, each named by its first address. Only the
/// last may be torn by a loss of power, since a file is synced before the next is made.
///
/// It belongs to one thread, but the const functions are thread-safe. Failures are thrown.
class LogFiles final : Saver::Work {
 public:
  struct Extent {
    Address begin = 0;
    Address end = 0;
  };

  /// Neither the folder nor its parent need exist. The parent is in the space's folder.
  LogFiles(std::filesystem::path folder, std::shared_ptr<LogSpace> space);
  LogFiles(const LogFiles&) = delete;
  LogFiles& operator=(const LogFiles&) = delete;
  /// Tries to finish the saves. Deletes the files if they are damaged.
  ~LogFiles();

  /// Finds the files, oldest first. Call it once, before anything else.
  std::vector<Extent> find();
  /// Deletes all from there on, which is where the next save then begins.
  void cut(Address end);

  /// Gives the count of bytes, which is at least 1 and ends with a file at the latest.
  std::size_t read(Address address, std::span<char> into) const;

  /// Queues the next bytes, which must stay in place until they are saved. They go to a new file if the last one has
  /// `file_size` bytes. Once they are safe, the files before `first_needed` are deleted.
  void save(std::vector<std::string_view> pieces, Address first_needed, std::size_t file_size);
  bool would_delete(Address first_needed) const;
  Address queued() const { return queued_; }
  /// All before it outlives the process.
  Address saved() const { return saved_; }
  /// Whether the saver has given up. Only `finish()` tries again.
  bool has_failed() const { return has_failed_; }
  /// Saves what is queued, on this thread. It may wait for the saver.
  void finish();
  /// Makes what is saved outlast a loss of power.
  void sync();
  /// Drops what is queued. It may wait for the saver. Only `clear()` or the end may follow.
  void stop();
  /// Deletes all for good, after `stop()` or `finish()`.
  void clear();

  std::optional<Error> damage() const;
  /// Has the log count as damaged from now on, and throws that.
  [[noreturn]] void condemn(const std::string& how) const;

 private:
  struct Save {
    Address file = 0;
    Extent extent{};
    std::vector<std::string_view> pieces{};
    std::optional<Address> finished_file{};
    std::vector<Address> dead_files{};
  };

  void run() noexcept override;
  void write_queued();
  void write(const Save& save);
  void append_missing(client::File& file, const Save& save);
  void make_folders();
  void sync_file(Address file);
  std::unique_ptr<client::File> open(Address file, client::Disk::Access access) const;
  void forget_files(Address from, Address end);
  std::filesystem::path path_of(Address file) const;
  void check(std::error_code error, const char* action) const;
  Error note_damage(const std::string& how) const;

  std::filesystem::path folder_;
  std::shared_ptr<LogSpace> space_;
  Address found_end_ = 0;
  Address queued_ = 0;
  std::atomic<Address> saved_ = 0;
  std::atomic<bool> has_failed_ = false;
  mutable std::atomic<bool> is_damaged_ = false;

  mutable std::mutex mutex_;
  /// By their first addresses, with those that are only planned. The space keeps them open.
  mutable std::map<Address, std::weak_ptr<client::File>> files_;
  std::deque<Save> saves_;
  mutable std::optional<Error> damage_;
};

}  // namespace weir::streams
