#include "streams/src/state/local_storage.hpp"

#include <system_error>
#include <utility>

#include <absl/strings/numbers.h>

#include <weir/streams/detail/store/store_spec.hpp>

#include "client/src/host/thread.hpp"
#include "protocol/src/topic_name.hpp"
#include "streams/src/base/failure.hpp"
#include "streams/src/state/buffered_backing.hpp"
#include "streams/src/state/log_backing.hpp"
#include "streams/src/storage/custom_engine.hpp"
#include "streams/src/storage/database_engine.hpp"
#include "streams/src/storage/files.hpp"
#include "streams/src/storage/log/log_table.hpp"
#include "streams/src/storage/state_directory.hpp"

namespace weir::streams {
namespace {

namespace fs = std::filesystem;

constexpr const char* last_commit_file = "last-commit";
// The suffixes also keep a store that is called ".." in its place.
constexpr std::string_view log_suffix = ".log";
constexpr std::string_view custom_suffix = ".store";
/// That file has the memory limit which the store's index has outgrown.
constexpr std::string_view outgrown_suffix = ".outgrown";

/// The rest is for committed bytes, where a read costs a hundredth of what it does in RocksDB's cache.
std::int64_t rocksdb_share(std::int64_t memory) { return memory / 4; }

void throw_if(std::error_code error, std::string_view action, const fs::path& path) {
  if (!error) return;
  throw Exception({ErrorCode::system_error, fmt::format("cannot {} {}: {}", action, path.string(), error.message())});
}

/// With its suffixes too. A store without a changelog may have any name.
bool can_name_a_file(const std::string& name) {
  return name.size() <= 240 && protocol::check_topic_name(name, ErrorCode::invalid_argument);
}

LocalCopy copy_at(const std::optional<std::string>& checkpoint_bytes) {
  const auto checkpoint = decode_checkpoint(checkpoint_bytes.value_or("")).value_or(Checkpoint{});
  return {checkpoint.identity, checkpoint.changelog_offset};
}

}  // namespace

Result<std::unique_ptr<LocalStorage>> LocalStorage::open(Settings settings) try {
  auto directory = StateDirectory::open(settings.state_dir, settings.application_id, settings.log);
  if (!directory) return directory.error();
  auto storage = std::make_unique<LocalStorage>(std::move(settings), std::move(*directory));
  if (auto loaded = storage->load(); !loaded) return loaded.error();
  storage->settings_.log.info("state is kept in {}", storage->directory_->path().string());
  return storage;
} catch (const std::system_error& refusal) {
  return client::cannot_start_thread(refusal);
}

LocalStorage::LocalStorage(Settings settings, std::unique_ptr<StateDirectory> directory)
    : settings_(std::move(settings)),
      budget_(std::make_shared<MemoryBudget>(settings_.memory_max_bytes - rocksdb_share(settings_.memory_max_bytes))),
      log_services_(std::make_shared<LogSpace::Services>()),
      directory_(std::move(directory)) {
  log_services_->log = settings_.log;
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
    find_stores_in_database();
    for (const TaskId task : tasks_with_files()) find_logs(task);
    return {};
  } catch (...) {
    return current_error();
  }
}

void LocalStorage::find_stores_in_database() try {
  if (!has_database()) return;
  const auto opened = database();
  for (const StoreId& store : list_stores(*opened)) {
    const std::shared_ptr<Engine> engine = open_database_engine(opened, store);
    dormant_.push_back({store.task, store.name, copy_at(engine->load_checkpoint()),
                        [engine] { return engine->damage().has_value(); }, [engine] { engine->clear(); }});
  }
} catch (...) {
  dormant_.clear();
  // A database that has found itself damaged has said so, and is replaced on its next use.
  if (!is_state_damage(current_error())) throw;
}

void LocalStorage::find_logs(TaskId task) {
  const fs::path folder = path_of(task);
  for (const std::string& name : files::discarded_in(folder)) {
    // The last process may have ended before it could make that last.
    files::sync_folder(folder).value();
    files::disk().remove_all(folder / name);
  }
  for (const std::string& name : files::names_in(folder)) {
    if (!name.ends_with(log_suffix)) continue;
    const fs::path path = folder / name;
    const auto space = log_space();
    try {
      Log log(path, space);
      dormant_.push_back({task, name.substr(0, name.size() - log_suffix.size()), copy_at(LogTable::checkpoint_of(log)),
                          [space] { return space->is_abandoned(); },
                          [path] { throw_if(files::discard(path), "delete", path); }});
    } catch (...) {
      // A damaged log has said so, and deleted itself.
      if (!is_state_damage(current_error())) throw;
    }
  }
}

bool LocalStorage::has_database() const {
  const std::lock_guard lock(mutex_);
  return database_ || files::is_there(directory_->database_path());
}

std::shared_ptr<LogSpace> LocalStorage::log_space() {
  const std::lock_guard lock(mutex_);
  if (log_space_ && log_space_->is_in_place()) return log_space_;
  // Whoever is deleting the directory may not have been done.
  if (!put_directory_back()) put_directory_back().value();
  return log_space_ = std::make_shared<LogSpace>(directory_->stores_path(), log_services_);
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
  if (log_space_ && (!log_space_->is_in_place() || directory_->path() != before)) {
    std::exchange(log_space_, nullptr)->abandon();
  }
  return placed;
}

void LocalStorage::keep_directory() {
  const std::lock_guard lock(mutex_);
  const bool is_whole = directory_->is_in_place() && (!log_space_ || log_space_->is_in_place()) &&
                        (!database_ || database_->damage() || database_->is_in_place());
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
  CommittedStore::Parts parts{spec.name, spec.layout, spec.check_restored};
  parts.keeps_headers = spec.keeps_headers;
  parts.log = settings_.log;
  parts.task = to_string(task);
  if (spec.storage.kind() == Storage::Kind::custom) parts.backing = open_custom(task, spec);
  if (is_in_state_directory(spec.storage)) choose_engine(task, spec, parts);
  return std::make_shared<CommittedStore>(std::move(parts));
}

void LocalStorage::choose_engine(TaskId task, const detail::StoreSpec& spec, CommittedStore::Parts& parts) {
  if (!can_name_a_file(spec.name)) {
    parts.backing = open_in_database(task, spec.name);
    return;
  }
  const fs::path stem = path_of(task) / spec.name;
  const fs::path marker = fs::path(stem) += outgrown_suffix;
  parts.open_overflow = [this, task, name = spec.name] { return open_in_database(task, name); };
  // Without the marker, the next process would find it out again.
  parts.on_overflow = [marker, limit = settings_.memory_max_bytes] {
    if (files::make_private_folder(marker.parent_path()))
      static_cast<void>(files::replace(marker, std::to_string(limit)));
  };
  const auto has_outgrown = [&] {
    const auto text = files::first_word_of(marker);
    std::int64_t limit = 0;
    return text && absl::SimpleAtoi(*text, &limit) && limit >= settings_.memory_max_bytes;
  };
  if (spec.storage.kind() == Storage::Kind::on_disk && spec.is_read_by_key && !has_outgrown()) {
    if (files::is_there(marker)) files::disk().remove_all(marker);
    parts.backing = open_in_log(task, spec);
    if (has_database()) parts.elsewhere = open_in_database(task, spec.name);
  } else {
    parts.backing = open_in_database(task, spec.name);
    if (files::is_there(fs::path(stem) += log_suffix)) parts.elsewhere = open_in_log(task, spec);
  }
}

std::unique_ptr<Backing> LocalStorage::open_in_database(TaskId task, const std::string& name) {
  return make_buffered_backing(open_database_engine(database(), {task, name}), budget_);
}

std::unique_ptr<Backing> LocalStorage::open_in_log(TaskId task, const detail::StoreSpec& spec) {
  // First, since it may move the directory.
  auto space = log_space();
  const auto open_order = [this, task, name = spec.name + '\0'] { return open_in_database(task, name); };
  return make_log_backing({path_of(task) / spec.name += log_suffix, std::move(space), budget_,
                           spec.layout.kind != detail::StoreKind::key_value, open_order});
}

std::unique_ptr<Backing> LocalStorage::open_custom(TaskId task, const detail::StoreSpec& spec) {
  StoreLocation location{spec.name, task};
  // A user's store would look for a simulated folder on the real disk.
  if (files::disk().is_real()) {
    location.directory = path_of(task) / spec.name += custom_suffix;
    throw_if(files::make_folders(location.directory), "create", location.directory);
  }
  return make_buffered_backing(open_custom_engine(spec.storage, location), budget_);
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
  log_space_.reset();
  return directory_->delete_stores();
}

std::int64_t LocalStorage::memory_used() const {
  const std::lock_guard lock(mutex_);
  return budget_->used() + (database_ ? database_->memory_used() : 0);
}

std::int64_t LocalStorage::damage_count() const {
  const std::lock_guard lock(mutex_);
  return log_services_->damage_count + abandoned_databases_ + (database_ && database_->damage() ? 1 : 0);
}

}  // namespace weir::streams
