#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <weir/result.hpp>

#include "client/src/host/condition.hpp"
#include "client/src/host/thread.hpp"
#include "client/src/logger.hpp"

namespace rocksdb {
class DB;
struct Options;
class SstFileWriter;
class Status;
class WriteBatch;
}  // namespace rocksdb

namespace weir::streams {

/// The one RocksDB of an instance. Thread-safe. Except in `open()`, failures are thrown.
class Database {
 public:
  /// Makes a new one if `path` does not exist. Its caches and memtables stay within `memory` bytes.
  /// Fails with state damage if what is there cannot be used.
  static Result<std::shared_ptr<Database>> open(const std::filesystem::path& path, std::int64_t memory,
                                                client::Logger log);

  Database(std::filesystem::path path, std::unique_ptr<rocksdb::Options> options, std::unique_ptr<rocksdb::DB> db,
           client::Logger log);
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  /// Deletes the files if they are damaged.
  ~Database();

  /// For reading. Pass each status to `check_read()`.
  rocksdb::DB& db() { return *db_; }
  void check_read(const rocksdb::Status& status);

  /// Both write all or nothing, and what they wrote outlives the process.
  void write(rocksdb::WriteBatch& batch);
  void ingest(const std::function<rocksdb::Status(rocksdb::SstFileWriter&)>& fill);

  /// Erases the keys at once, and frees their disk space in the background.
  void erase(const std::string& from, const std::string& end);

  /// Damage anywhere condemns it all: stores share files, and RocksDB refuses writes once a compaction has met it.
  std::optional<Error> damage() const;
  /// False once someone has deleted the files. RocksDB goes on with those that it has open, until it needs another.
  bool is_in_place() const;
  /// Has it count as damaged from now on, and returns that error.
  Error condemn(const std::string& how);

  /// What the caches and memtables take.
  std::int64_t memory_used() const;

 private:
  void check(const rocksdb::Status& status, const char* action);
  void change(const std::function<rocksdb::Status()>& attempt);
  void reclaim_space(const std::stop_token& stop);

  std::filesystem::path path_;
  /// A descriptor of the folder, which tells it from a later one of the same name.
  int folder_;
  std::unique_ptr<rocksdb::Options> options_;
  std::unique_ptr<rocksdb::DB> db_;
  client::Logger log_;
  std::atomic<std::uint64_t> files_made_ = 0;
  std::atomic<bool> write_failed_ = false;
  std::atomic<bool> damaged_ = false;

  std::mutex write_mutex_;
  mutable std::mutex mutex_;
  std::optional<Error> damage_;
  /// Ranges that still take space, from the first key to the end.
  std::map<std::string, std::string> erased_;
  client::Condition erased_changed_;
  client::Thread reclaimer_;
};

}  // namespace weir::streams
