#include "streams/src/state/local_storage.hpp"

#include <utility>

#include <weir/streams/detail/store/store_spec.hpp>

#include "streams/src/base/failure.hpp"
#include "streams/src/storage/custom_engine.hpp"
#include "streams/src/storage/database_engine.hpp"
#include "streams/src/storage/files.hpp"
#include "streams/src/storage/state_directory.hpp"

namespace weir::streams {
namespace {

namespace fs = std::filesystem;

constexpr const char* last_commit_file = "last-commit";

/// The rest is for committed bytes, where a read costs a hundredth of what it does in RocksDB's cache.
std::int64_t rocksdb_share(std::int64_t memory) { return memory / 4; }

void throw_if(std::error_code error, std::string_view action, const fs::path& path) {
  if (!error) return;
  throw Exception({ErrorCode::system_error, fmt::format("cannot {} {}: {}", action, path.string(), error.message())});
}

}  // namespace

Result<std::unique_ptr<LocalStorage>> LocalStorage::open(Settings settings) {
  auto directory = StateDirectory::open(settings.state_dir, settings.application_id, settings.log);
  if (!directory) return directory.error();
  auto storage = std::make_unique<LocalStorage>(std::move(settings), std::move(*directory));
  if (auto loaded = storage->load(); !loaded) return loaded.error();
  storage->settings_.log.info("state is kept in {}", storage->directory_->path().string());
  return storage;
}

LocalStorage::LocalStorage(Settings settings, std::unique_ptr<StateDirectory> directory)
    : settings_(std::move(settings)),
      budget_(std::make_shared<MemoryBudget>(settings_.memory_max_bytes - rocksdb_share(settings_.memory_max_bytes))),
      directory_(std::move(directory)) {
  // Before the database is opened, which writes to it.
  if (const auto text = directory_->read_history()) {
    history_at_start_ = *text;
    return;
  }
  ChangelogHistory history;
  history.assume_current_at(directory_->stores_last_written().value_or(0));
  history_at_start_ = history.take_text().value_or("");
  static_cast<void>(directory_->write_history(history_at_start_));
}

LocalStorage::~LocalStorage() = default;

const Uuid& LocalStorage::process_id() const { return directory_->process_id(); }

fs::path LocalStorage::path() const {
  const std::lock_guard lock(mutex_);
  return directory_->path();
}

fs::path LocalStorage::path_of(TaskId task) const {
  const std::lock_guard lock(mutex_);
  return directory_->path_of(task);
}

std::vector<TaskId> LocalStorage::tasks_with_files() const {
  const std::lock_guard lock(mutex_);
  return directory_->tasks_with_files();
}

Result<void> LocalStorage::load() {
  try {
    const auto opened = database();
    for (const StoreId& store : list_stores(*opened)) {
      auto engine = open_database_engine(opened, store);
      const auto checkpoint = decode_checkpoint(engine->load_checkpoint().value_or("")).value_or(Checkpoint{});
      dormant_.push_back(
          {store.task, store.name, {checkpoint.identity, checkpoint.changelog_offset}, std::move(engine)});
    }
  } catch (...) {
    dormant_.clear();
    // A database that has found itself damaged has said so, and is replaced on its next use.
    if (const Error error = current_error(); !is_state_damage(error)) return error;
  }
  return {};
}

std::shared_ptr<Database> LocalStorage::database() {
  const std::lock_guard lock(mutex_);
  if (database_ && database_->damage()) {
    database_.reset();
    directory_->abandon_database();
    ++abandoned_databases_;
  }
  if (database_) return database_;
  auto opened = open_database();
  // Whoever is deleting the directory may not have been done.
  if (!opened && !directory_->is_in_place()) opened = open_database();
  return database_ = opened.value();
}

Result<std::shared_ptr<Database>> LocalStorage::open_database() {
  if (auto placed = put_directory_back(); !placed) return placed.error();
  const fs::path path = directory_->database_path();
  const auto memory = static_cast<std::size_t>(rocksdb_share(settings_.memory_max_bytes));
  auto opened = Database::open({path, memory, settings_.log});
  if (!opened && is_state_damage(opened.error())) {
    settings_.log.warn("stores are rebuilt from their changelogs: {}", opened.error().cause());
    throw_if(files::discard(path), "delete", path);
    opened = Database::open({path, memory, settings_.log});
  }
  return opened;
}

Result<void> LocalStorage::put_directory_back() {
  const fs::path before = directory_->path();
  auto placed = directory_->put_back();
  if (database_ && (!database_->is_in_place() || directory_->path() != before)) {
    database_->condemn("its files were deleted");
  }
  return placed;
}

void LocalStorage::keep_directory() {
  const std::lock_guard lock(mutex_);
  const bool is_whole = directory_->is_in_place() && (!database_ || database_->damage() || database_->is_in_place());
  misses_ = is_whole ? 0 : misses_ + 1;
  // Not at the first sight, which would get in the way of an `rm -r` that is still at work.
  if (misses_ < 2) return;
  if (const auto placed = put_directory_back(); !placed && misses_ == 2) {
    settings_.log.warn("{}", placed.error().message());
  }
}

void LocalStorage::clean_abandoned_slots(Timestamp unused_since) const {
  const auto cleaned = StateDirectory::clean_free_slots(settings_.state_dir, settings_.application_id, unused_since);
  if (!cleaned) settings_.log.warn("cannot delete abandoned state: {}", cleaned.error().message());
}

void LocalStorage::load_history(ChangelogHistory& history) const { history.load(history_at_start_); }

void LocalStorage::save_history(ChangelogHistory& history) const {
  const auto text = history.take_text();
  if (!text) return;
  const std::lock_guard lock(mutex_);
  if (const auto written = directory_->write_history(*text); !written) {
    settings_.log.debug("{}", written.error().message());
  }
}

std::shared_ptr<CommittedStore> LocalStorage::open_store(TaskId task, const detail::StoreSpec& spec) {
  return std::make_shared<CommittedStore>(CommittedStore::Parts{spec.name, spec.layout, spec.check_restored,
                                                                open_engine(task, spec), budget_, settings_.log});
}

std::unique_ptr<Engine> LocalStorage::open_engine(TaskId task, const detail::StoreSpec& spec) {
  if (spec.storage.kind() == Storage::Kind::in_memory) return nullptr;
  if (spec.storage.kind() == Storage::Kind::rocksdb) return open_database_engine(database(), {task, spec.name});
  // A user's store would look for a simulated folder on the real disk.
  if (!files::disk().is_real()) return open_custom_engine(spec.storage, {spec.name, task});
  // The suffix keeps a store that is called ".." in its place.
  const fs::path path = path_of(task) / (spec.name + ".store");
  throw_if(files::make_folders(path), "create", path);
  return open_custom_engine(spec.storage, {spec.name, task, path});
}

std::string LocalStorage::read_last_commit(TaskId task) const {
  const auto metadata = files::first_word_of(path_of(task) / last_commit_file);
  return metadata ? *metadata : std::string();
}

void LocalStorage::write_last_commit(TaskId task, const std::string& metadata) const {
  const fs::path folder = path_of(task);
  auto written = files::make_private_folder(folder);
  if (written) written = files::replace(folder / last_commit_file, metadata + "\n");
  if (!written) settings_.log.debug("{}", written.error().message());
}

void LocalStorage::delete_files(TaskId task) {
  const fs::path folder = path_of(task);
  throw_if(files::discard(folder), "delete", folder);
}

Result<void> LocalStorage::delete_everything() {
  const std::lock_guard lock(mutex_);
  dormant_.clear();
  database_.reset();
  return directory_->delete_stores();
}

std::int64_t LocalStorage::memory_used() const {
  const std::lock_guard lock(mutex_);
  return budget_->used() + (database_ ? database_->memory_used() : 0);
}

std::int64_t LocalStorage::damage_count() const {
  const std::lock_guard lock(mutex_);
  return abandoned_databases_ + (database_ && database_->damage() ? 1 : 0);
}

}  // namespace weir::streams
