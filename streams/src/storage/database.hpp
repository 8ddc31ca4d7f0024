#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include <weir/result.hpp>

#include "client/src/host/disk.hpp"
#include "client/src/logger.hpp"

namespace weir::streams {

/// The one ordered map on disk that an instance's stores share. It is RocksDB, or on a simulated disk a stand-in.
/// Thread-safe. Except in `open()`, failures are thrown.
class Database {
 public:
  struct Settings {
    std::filesystem::path path{};
    /// Its caches and memtables stay within so many bytes.
    std::size_t memory = 0;
    client::Logger log{};

    std::size_t memtable_bytes() const { return std::clamp<std::size_t>(memory / 4, 64 << 10, 32 << 20); }
  };

  /// Walks a range of keys, for one thread. It need not see what is written after it was opened.
  class Cursor {
   public:
    virtual ~Cursor() = default;

    /// Confines it to a part of the range that it was opened with, which must have had an end. A seek must follow.
    virtual void set_range(std::string_view from, std::string_view end) = 0;
    /// To the first key that is not below this one.
    virtual void seek(std::string_view target) = 0;
    virtual void seek_last() = 0;
    /// Both need a valid cursor.
    virtual void next() = 0;
    virtual void previous() = 0;

    bool is_valid() const { return is_valid_; }
    /// Both last until the next move.
    std::string_view key() const { return key_; }
    std::string_view value() const { return value_; }
    /// How many deleted keys the last move has had to step over.
    std::uint64_t deletes_passed() const { return deletes_passed_; }

   protected:
    bool is_valid_ = false;
    std::string_view key_;
    std::string_view value_;
    std::uint64_t deletes_passed_ = 0;
  };

  /// Takes keys in ascending order.
  class Batch {
   public:
    virtual void put(std::string_view key, std::string_view value) = 0;
    virtual void erase(std::string_view key) = 0;

   protected:
    ~Batch() = default;
  };
  using Fill = std::function<void(Batch&)>;

  /// Makes a new one if the path does not exist. Fails with state damage if what is there cannot be used.
  static Result<std::shared_ptr<Database>> open(const Settings& settings);

  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  /// Deletes the files if they are damaged.
  virtual ~Database();

  const Settings& settings() const { return settings_; }

  virtual bool get(std::string_view key, std::string& value) = 0;
  /// `end` is not included, and empty for none. The cursor must not outlive the database.
  virtual std::unique_ptr<Cursor> open_cursor(std::string from, std::optional<std::string> end) = 0;

  // Each of these three changes all or nothing, and that outlives the process.
  /// Goes to the log, whose latest writes a loss of power may undo.
  virtual void write(const Fill& fill) = 0;
  /// Goes to a table file and is synced, with all earlier writes among its keys.
  virtual void ingest(const Fill& fill) = 0;
  /// Goes to the log. The disk space is freed in the background.
  virtual void erase(const std::string& from, const std::string& end) = 0;
  /// Makes the log outlast a loss of power.
  virtual void sync() = 0;

  /// What the caches and memtables take.
  virtual std::int64_t memory_used() const = 0;

  /// Damage anywhere condemns it all: stores share files, and RocksDB refuses writes once a compaction has met it.
  std::optional<Error> damage() const;
  /// False once someone has deleted the files. It goes on with those that it has open, until it needs another.
  bool is_in_place() const;
  /// Has it count as damaged from now on, and returns that error.
  Error condemn(const std::string& how);

 protected:
  /// The folder exists by now. It is no database without `main_file`.
  Database(Settings settings, const char* main_file);

 private:
  Settings settings_;
  std::filesystem::path main_file_;
  /// Tells the folder from a later one of the same name. Null if it could not be opened.
  std::unique_ptr<client::File> folder_;
  std::atomic<bool> damaged_ = false;

  mutable std::mutex damage_mutex_;
  std::optional<Error> damage_;
};

/// For the kinds of database, so that they fail in the same words.
Error database_damage(const std::filesystem::path& path, const std::string& how);

}  // namespace weir::streams
