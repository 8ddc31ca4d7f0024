#include "streams/src/storage/database.hpp"

#include <algorithm>
#include <cstdarg>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <rocksdb/cache.h>
#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>
#include <rocksdb/version.h>
#include <rocksdb/write_batch.h>
#include <rocksdb/write_buffer_manager.h>
#include <sys/resource.h>
#include <unistd.h>

#include "streams/src/storage/engine.hpp"
#include "streams/src/storage/files.hpp"

namespace weir::streams {
namespace {

namespace fs = std::filesystem;

/// Holds the files that are being written for ingestion.
constexpr const char* incoming = "incoming";

/// Failures reach Weir's log as statuses. A log file would be one more thing to fail on a full disk.
class SilentLog final : public rocksdb::Logger {
 public:
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(rocksdb::InfoLogLevel /*level*/, const char* /*format*/, va_list /*arguments*/) override {}
};

/// A quarter of the process's descriptors. Sockets and the application need the rest.
int descriptor_share() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) limit.rlim_cur = 1024;
  return static_cast<int>(std::clamp<rlim_t>(limit.rlim_cur / 4, 32, 16'384));
}

rocksdb::BlockBasedTableOptions table_options(std::shared_ptr<rocksdb::Cache> cache) {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = std::move(cache);
  // Fixed, so that files from a newer RocksDB can be read by the oldest that Weir supports.
  table.format_version = 5;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // Indexes and filters count against the cache. They are split so that a miss does not load a whole file's worth.
  table.cache_index_and_filter_blocks = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  return table;
}

rocksdb::Options make_options(std::size_t memory) {
  // Memtables are charged in large pieces, which would overflow small shards.
  const int shard_bits = memory >= (32 << 20) ? 2 : 0;
  const std::shared_ptr<rocksdb::Cache> cache = rocksdb::NewLRUCache(memory, shard_bits);
  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table_options(cache)));
  options.write_buffer_manager = std::make_shared<rocksdb::WriteBufferManager>(memory / 2, cache);
  options.write_buffer_size = std::clamp<std::size_t>(memory / 4, 64 << 10, 32 << 20);
  options.max_open_files = descriptor_share();
  options.level_compaction_dynamic_level_bytes = true;
  // Each save is a file in level 0, and each compaction of that level rewrites the stores that were saved. A file holds
  // one store, so a read looks into few of them.
  options.level0_file_num_compaction_trigger = 32;
  options.level0_slowdown_writes_trigger = 128;
  options.level0_stop_writes_trigger = 192;
  const auto codecs = rocksdb::GetSupportedCompressions();
  const bool has_lz4 = std::ranges::find(codecs, rocksdb::kLZ4Compression) != codecs.end();
  options.compression = has_lz4 ? rocksdb::kLZ4Compression : rocksdb::kNoCompression;
  options.db_host_id.clear();
  options.allow_fallocate = false;
  options.info_log = std::make_shared<SilentLog>();
  options.max_manifest_file_size = 16 << 20;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

rocksdb::Status open_db(const rocksdb::Options& options, const std::string& path, std::unique_ptr<rocksdb::DB>& db) {
#if ROCKSDB_MAJOR >= 10
  return rocksdb::DB::Open(options, path, &db);
#else
  rocksdb::DB* opened = nullptr;
  auto status = rocksdb::DB::Open(options, path, &opened);
  db.reset(opened);
  return status;
#endif
}

bool is_damage(const rocksdb::Status& status) { return status.IsCorruption() || status.IsPathNotFound(); }

Error damage_in(const fs::path& path, const rocksdb::Status& status) {
  return state_damage("the state in " + path.string(), status.ToString());
}

Error failure_in(const fs::path& path, const char* action, const rocksdb::Status& status) {
  return {ErrorCode::system_error, fmt::format("cannot {} the state in {}: {}{}", action, path.string(),
                                               status.IsNoSpace() ? "the disk is full: " : "", status.ToString())};
}

}  // namespace

Result<std::shared_ptr<Database>> Database::open(const fs::path& path, std::int64_t memory, client::Logger log) {
  std::error_code ignored;
  auto options = std::make_unique<rocksdb::Options>(make_options(static_cast<std::size_t>(memory)));
  options->create_if_missing = !fs::exists(path, ignored);
  std::unique_ptr<rocksdb::DB> db;
  if (const auto status = open_db(*options, path, db); !status.ok()) {
    // RocksDB calls it an invalid argument if the file that names all others is missing.
    const bool unusable = is_damage(status) || status.IsNotFound() || status.IsInvalidArgument();
    return unusable && !options->create_if_missing ? damage_in(path, status) : failure_in(path, "open", status);
  }
  fs::remove_all(path / incoming, ignored);
  if (const auto status = options->env->CreateDirIfMissing(path / incoming); !status.ok()) {
    return failure_in(path, "open", status);
  }
  return std::make_shared<Database>(path, std::move(options), std::move(db), std::move(log));
}

Database::Database(fs::path path, std::unique_ptr<rocksdb::Options> options, std::unique_ptr<rocksdb::DB> db,
                   client::Logger log)
    : path_(std::move(path)),
      folder_(::open(path_.c_str(), O_PATH | O_CLOEXEC)),
      options_(std::move(options)),
      db_(std::move(db)),
      log_(std::move(log)),
      reclaimer_({"weir-reclaim"}, [this](const std::stop_token& stop) { reclaim_space(stop); }) {}

Database::~Database() {
  reclaimer_.request_stop();
  db_->DisableManualCompaction();
  reclaimer_.stop_and_join();
  db_.reset();
  std::error_code ignored;
  if (damaged_ && files::is_at(folder_, path_)) fs::remove_all(path_, ignored);
  ::close(folder_);
}

void Database::check_read(const rocksdb::Status& status) { check(status, "read"); }

void Database::write(rocksdb::WriteBatch& batch) {
  // RocksDB with assertions aborts if a write is already under way when the one before it fails.
  change([&] {
    const std::lock_guard lock(write_mutex_);
    return db_->Write({}, &batch);
  });
}

void Database::ingest(const std::function<rocksdb::Status(rocksdb::SstFileWriter&)>& fill) {
  const fs::path file = path_ / incoming / fmt::format("{}.sst", ++files_made_);
  change([&] {
    rocksdb::SstFileWriter writer(rocksdb::EnvOptions(*options_), *options_, nullptr, /*invalidate_page_cache=*/false);
    rocksdb::Status status = writer.Open(file);
    if (status.ok()) status = fill(writer);
    if (status.ok()) status = writer.Finish();
    rocksdb::IngestExternalFileOptions how;
    how.move_files = true;
    if (status.ok()) status = db_->IngestExternalFile({file}, how);
    std::error_code ignored;
    fs::remove(file, ignored);
    return status;
  });
}

void Database::erase(const std::string& from, const std::string& end) {
  rocksdb::WriteBatch batch;
  check(batch.DeleteRange(from, end), "write");
  write(batch);
  const std::lock_guard lock(mutex_);
  std::string& queued_end = erased_[from];
  queued_end = std::max(queued_end, end);
  erased_changed_.notify();
}

std::optional<Error> Database::damage() const {
  if (!damaged_) return std::nullopt;
  const std::lock_guard lock(mutex_);
  return damage_;
}

std::int64_t Database::memory_used() const {
  std::uint64_t bytes = 0;
  db_->GetIntProperty(rocksdb::DB::Properties::kBlockCacheUsage, &bytes);
  return static_cast<std::int64_t>(bytes);
}

void Database::check(const rocksdb::Status& status, const char* action) {
  if (status.ok()) return;
  if (!is_damage(status) && is_in_place()) throw Exception(failure_in(path_, action, status));
  throw Exception(condemn(status.ToString()));
}

bool Database::is_in_place() const {
  std::error_code error;
  return (folder_ < 0 || files::is_at(folder_, path_)) && (fs::exists(path_ / "CURRENT", error) || error);
}

Error Database::condemn(const std::string& how) {
  Error error = state_damage("the state in " + path_.string(), how);
  std::unique_lock lock(mutex_);
  if (!damage_) {
    damage_ = error;
    damaged_ = true;
    lock.unlock();
    log_.warn("stores are rebuilt from their changelogs: {}", error.cause());
  }
  return error;
}

void Database::change(const std::function<rocksdb::Status()>& attempt) {
  // After a failed write RocksDB refuses all others until it is told to try again. The attempt shows if that helped.
  if (write_failed_.exchange(false)) db_->Resume().PermitUncheckedError();
  const rocksdb::Status status = attempt();
  if (!status.ok()) write_failed_ = true;
  check(status, "write");
}

// Left to itself, RocksDB would compact an erased range only when new writes push it to.
void Database::reclaim_space(const std::stop_token& stop) {
  rocksdb::CompactRangeOptions how;
  how.exclusive_manual_compaction = false;
  how.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  std::unique_lock lock(mutex_);
  while (erased_changed_.wait(lock, client::never, stop, [&] { return !erased_.empty(); }) && !stop.stop_requested()) {
    const auto ranges = std::exchange(erased_, {});
    lock.unlock();
    for (const auto& [from, end] : ranges) {
      const rocksdb::Slice first(from);
      const rocksdb::Slice last(end);
      const auto status = db_->CompactRange(how, &first, &last);
      if (stop.stop_requested()) return;
      // A failure that matters also fails the next write.
      if (!status.ok()) log_.warn("cannot free the space of erased state in {}: {}", path_.string(), status.ToString());
    }
    lock.lock();
  }
}

}  // namespace weir::streams
