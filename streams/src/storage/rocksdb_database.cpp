#include "streams/src/storage/rocksdb_database.hpp"

#include <algorithm>
#include <cstdarg>
#include <map>
#include <optional>
#include <utility>

#include <fmt/core.h>
#include <rocksdb/cache.h>
#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/perf_context.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>
#include <rocksdb/table_properties.h>
#include <rocksdb/version.h>
#include <rocksdb/write_batch.h>
#include <rocksdb/write_buffer_manager.h>

#include "client/src/host/condition.hpp"
#include "client/src/host/thread.hpp"
#include "streams/src/storage/database_engine.hpp"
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

/// Lets the filters tell a join's or a session's lookup which files have nothing of its key.
class TimedKeyPrefix final : public rocksdb::SliceTransform {
 public:
  const char* Name() const override { return "weir.TimedKeyPrefix.1"; }
  bool InDomain(const rocksdb::Slice& key) const override { return !Transform(key).empty(); }
  rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    return {key.data(), timed_key_prefix(key.ToStringView()).size()};
  }
};

constexpr const char* first_key_property = "weir.first.key";
constexpr const char* last_key_property = "weir.last.key";

/// Notes a file's first and last key among its properties. A seek visits each file of level 0 unless it is told not to,
/// and most of those are saves of other stores.
class KeySpanCollector final : public rocksdb::TablePropertiesCollector {
 public:
  const char* Name() const override { return "weir.KeySpan"; }

  rocksdb::Status AddUserKey(const rocksdb::Slice& key, const rocksdb::Slice& /*value*/, rocksdb::EntryType /*type*/,
                             rocksdb::SequenceNumber /*number*/, std::uint64_t /*file_size*/) override {
    last_ = key.ToStringView();
    if (!first_) first_ = last_;
    return rocksdb::Status::OK();
  }

  rocksdb::Status Finish(rocksdb::UserCollectedProperties* properties) override {
    properties->emplace(first_key_property, first_.value_or(""));
    properties->emplace(last_key_property, last_);
    return rocksdb::Status::OK();
  }

  rocksdb::UserCollectedProperties GetReadableProperties() const override { return {}; }

 private:
  std::optional<std::string> first_;
  std::string last_;
};

class KeySpanCollectors final : public rocksdb::TablePropertiesCollectorFactory {
 public:
  const char* Name() const override { return "weir.KeySpan"; }
  rocksdb::TablePropertiesCollector* CreateTablePropertiesCollector(Context /*context*/) override {
    return new KeySpanCollector;
  }
};

/// True of any file that RocksDB has written itself, which may also hold the erasure of a range.
bool may_have_keys(const rocksdb::TableProperties& file, const std::string& from, const std::string& end) {
  const auto& noted = file.user_collected_properties;
  const auto first = noted.find(first_key_property);
  const auto last = noted.find(last_key_property);
  return first == noted.end() || last == noted.end() || (first->second < end && last->second >= from);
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

rocksdb::Options make_options(const Database::Settings& settings) {
  const std::size_t memory = settings.memory;
  // Memtables are charged in large pieces, which would overflow small shards.
  const int shard_bits = memory >= (32 << 20) ? 2 : 0;
  const std::shared_ptr<rocksdb::Cache> cache = rocksdb::NewLRUCache(memory, shard_bits);
  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table_options(cache)));
  options.prefix_extractor = std::make_shared<TimedKeyPrefix>();
  options.write_buffer_manager = std::make_shared<rocksdb::WriteBufferManager>(memory / 2, cache);
  options.write_buffer_size = settings.memtable_bytes();
  options.max_open_files = static_cast<int>(files::descriptor_share());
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

Error failure_in(const fs::path& path, const char* action, const rocksdb::Status& status) {
  return state_failure(path, action, (status.IsNoSpace() ? "the disk is full: " : "") + status.ToString());
}

rocksdb::Slice slice_of(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

/// Fills a write batch or a table file, up to the first failure.
template <class Sink>
class SinkBatch final : public Database::Batch {
 public:
  static rocksdb::Status fill(Sink& sink, const Database::Fill& with) {
    SinkBatch batch(sink);
    with(batch);
    return batch.status_;
  }

  void put(std::string_view key, std::string_view value) override {
    if (status_.ok()) status_ = sink_.Put(slice_of(key), slice_of(value));
  }

  void erase(std::string_view key) override {
    if (status_.ok()) status_ = sink_.Delete(slice_of(key));
  }

 private:
  explicit SinkBatch(Sink& sink) : sink_(sink) {}

  Sink& sink_;
  rocksdb::Status status_;
};

class RocksDatabase final : public Database {
 public:
  RocksDatabase(const Settings& given, rocksdb::Options options, std::unique_ptr<rocksdb::DB> db)
      : Database(given, "CURRENT"),
        options_(std::move(options)),
        db_(std::move(db)),
        reclaimer_({"weir-reclaim"}, [this](const std::stop_token& stop) { reclaim_space(stop); }) {
    options_.table_properties_collector_factories.push_back(std::make_shared<KeySpanCollectors>());
  }

  ~RocksDatabase() override {
    reclaimer_.request_stop();
    db_->DisableManualCompaction();
    reclaimer_.stop_and_join();
  }

  bool get(std::string_view key, std::string& value) override {
    const auto status = db_->Get({}, slice_of(key), &value);
    if (status.IsNotFound()) return false;
    check(status, "read");
    return true;
  }

  std::unique_ptr<Cursor> open_cursor(std::string from, std::optional<std::string> end) override {
    return std::make_unique<RocksCursor>(*this, std::move(from), std::move(end));
  }

  void write(const Fill& fill) override {
    rocksdb::WriteBatch batch;
    check(SinkBatch<rocksdb::WriteBatch>::fill(batch, fill), "write");
    write_to_log(batch);
  }

  // RocksDB first flushes the memtable if that has a key in the file's range.
  void ingest(const Fill& fill) override {
    const fs::path file = settings().path / incoming / fmt::format("{}.sst", ++files_made_);
    change([&] {
      rocksdb::SstFileWriter writer(rocksdb::EnvOptions(options_), options_, nullptr, /*invalidate_page_cache=*/false);
      rocksdb::Status status = writer.Open(file);
      if (status.ok()) status = SinkBatch<rocksdb::SstFileWriter>::fill(writer, fill);
      if (status.ok()) status = writer.Finish();
      rocksdb::IngestExternalFileOptions how;
      how.move_files = true;
      if (status.ok()) status = db_->IngestExternalFile({file}, how);
      files::disk().remove_all(file);
      return status;
    });
  }

  void erase(const std::string& from, const std::string& end) override {
    rocksdb::WriteBatch batch;
    check(batch.DeleteRange(from, end), "write");
    write_to_log(batch);
    const std::lock_guard lock(erased_mutex_);
    std::string& queued_end = erased_[from];
    queued_end = std::max(queued_end, end);
    erased_changed_.notify();
  }

  void sync() override {
    change([&] {
      const std::lock_guard lock(write_mutex_);
      return db_->SyncWAL();
    });
  }

  std::int64_t memory_used() const override {
    std::uint64_t bytes = 0;
    db_->GetIntProperty(rocksdb::DB::Properties::kBlockCacheUsage, &bytes);
    return static_cast<std::int64_t>(bytes);
  }

 private:
  class RocksCursor final : public Cursor {
   public:
    RocksCursor(RocksDatabase& database, std::string from, std::optional<std::string> end)
        : database_(database), from_(std::move(from)), end_(std::move(end)) {
      rocksdb::ReadOptions options;
      // Keeps the total order, and asks the filters only if both bounds have the same prefix.
      options.auto_prefix_mode = true;
      options.iterate_lower_bound = &lower_bound_;
      if (end_) {
        options.iterate_upper_bound = &upper_bound_;
        options.table_filter = [lowest = from_, past = *end_](const rocksdb::TableProperties& file) {
          return may_have_keys(file, lowest, past);
        };
      }
      iterator_.reset(database_.db_->NewIterator(options));
    }

    // The iterator points to the two slices, and reads them anew at each seek.
    void set_range(std::string_view from, std::string_view end) override {
      lower_bound_ = from_.assign(from);
      upper_bound_ = end_->assign(end);
    }

    void seek(std::string_view target) override {
      move([&] { iterator_->Seek(slice_of(target)); });
    }

    void seek_last() override {
      move([&] { iterator_->SeekToLast(); });
    }

    void next() override {
      move([&] { iterator_->Next(); });
    }

    void previous() override {
      move([&] { iterator_->Prev(); });
    }

   private:
    void move(const auto& how) {
      const std::uint64_t& deletes_of_thread = rocksdb::get_perf_context()->internal_delete_skipped_count;
      const std::uint64_t before = deletes_of_thread;
      how();
      deletes_passed_ = deletes_of_thread - before;
      is_valid_ = iterator_->Valid();
      if (is_valid_) {
        key_ = iterator_->key().ToStringView();
        value_ = iterator_->value().ToStringView();
      } else {
        database_.check(iterator_->status(), "read");
      }
    }

    RocksDatabase& database_;
    std::string from_;
    std::optional<std::string> end_;
    rocksdb::Slice lower_bound_{from_};
    rocksdb::Slice upper_bound_ = end_ ? rocksdb::Slice(*end_) : rocksdb::Slice();
    std::unique_ptr<rocksdb::Iterator> iterator_;
  };

  void check(const rocksdb::Status& status, const char* action) {
    if (status.ok()) return;
    if (!is_damage(status) && is_in_place()) throw Exception(failure_in(settings().path, action, status));
    throw Exception(condemn(status.ToString()));
  }

  void write_to_log(rocksdb::WriteBatch& batch) {
    // RocksDB with assertions aborts if a write is already under way when the one before it fails.
    change([&] {
      const std::lock_guard lock(write_mutex_);
      return db_->Write({}, &batch);
    });
  }

  void change(const std::function<rocksdb::Status()>& attempt) {
    // After a failed write RocksDB refuses all others until it is told to try again. The attempt shows if that helped.
    if (write_failed_.exchange(false)) db_->Resume().PermitUncheckedError();
    const rocksdb::Status status = attempt();
    if (!status.ok()) write_failed_ = true;
    check(status, "write");
  }

  // Left to itself, RocksDB would compact an erased range only when new writes push it to.
  void reclaim_space(const std::stop_token& stop) {
    rocksdb::CompactRangeOptions how;
    how.exclusive_manual_compaction = false;
    how.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
    std::unique_lock lock(erased_mutex_);
    while (erased_changed_.wait(lock, client::never, stop, [&] { return !erased_.empty(); }) &&
           !stop.stop_requested()) {
      const auto ranges = std::exchange(erased_, {});
      lock.unlock();
      for (const auto& [from, end] : ranges) {
        const rocksdb::Slice first(from);
        const rocksdb::Slice last(end);
        const auto status = db_->CompactRange(how, &first, &last);
        if (stop.stop_requested()) return;
        if (status.ok()) continue;
        // A failure that matters also fails the next write.
        settings().log.warn("cannot free the space of erased state in {}: {}", settings().path.string(),
                            status.ToString());
      }
      lock.lock();
    }
  }

  /// For the files that are ingested.
  rocksdb::Options options_;
  std::unique_ptr<rocksdb::DB> db_;
  std::atomic<std::uint64_t> files_made_ = 0;
  std::atomic<bool> write_failed_ = false;
  std::mutex write_mutex_;

  std::mutex erased_mutex_;
  /// Ranges that still take space, from the first key to the end.
  std::map<std::string, std::string> erased_;
  client::Condition erased_changed_;
  client::Thread reclaimer_;
};

}  // namespace

Result<std::shared_ptr<Database>> open_rocksdb_database(const Database::Settings& settings) {
  const fs::path& path = settings.path;
  rocksdb::Options options = make_options(settings);
  options.create_if_missing = !files::is_there(path);
  std::unique_ptr<rocksdb::DB> db;
  if (const auto status = open_db(options, path, db); !status.ok()) {
    // RocksDB calls it an invalid argument if the file that names all others is missing.
    const bool unusable = is_damage(status) || status.IsNotFound() || status.IsInvalidArgument();
    if (unusable && !options.create_if_missing) return database_damage(path, status.ToString());
    return failure_in(path, "open", status);
  }
  files::disk().remove_all(path / incoming);
  if (const auto status = options.env->CreateDirIfMissing(path / incoming); !status.ok()) {
    return failure_in(path, "open", status);
  }
  return std::make_shared<RocksDatabase>(settings, std::move(options), std::move(db));
}

}  // namespace weir::streams
