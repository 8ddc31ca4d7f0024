#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>

#include "client/src/host/disk.hpp"
#include "client/src/logger.hpp"
#include "streams/src/storage/log/page_pool.hpp"
#include "streams/src/storage/log/saver.hpp"

namespace weir::streams {

/// What the logs below one folder share. Thread-safe.
class LogSpace {
 public:
  /// These outlast a folder that is deleted and made again.
  struct Services {
    PagePool pages{};
    Saver saver{};
    /// How many logs have been found damaged.
    std::atomic<std::int64_t> damage_count = 0;
    client::Logger log{};
  };

  /// The folder must exist.
  LogSpace(std::filesystem::path folder, std::shared_ptr<Services> services);

  Services& services() const { return *services_; }

  /// False once someone has deleted the folder. Another of that name may be another instance's.
  bool is_in_place() const;
  /// Has all its logs count as damaged.
  void abandon() { is_abandoned_ = true; }
  bool is_abandoned() const { return is_abandoned_; }

  /// Keeps a file open for its readers, in place of the one that was opened longest ago if there are too many.
  void keep_open(std::shared_ptr<client::File> file);
  void let_close(const std::shared_ptr<client::File>& file);

 private:
  std::filesystem::path path_;
  std::shared_ptr<Services> services_;
  /// Null if it could not be opened.
  std::unique_ptr<client::File> folder_;
  std::atomic<bool> is_abandoned_ = false;
  std::size_t most_open_;

  std::mutex mutex_;
  std::deque<std::shared_ptr<client::File>> open_;
};

}  // namespace weir::streams
