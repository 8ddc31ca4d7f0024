#include "streams/src/storage/database.hpp"

#include <utility>

#include "streams/src/storage/engine.hpp"
#include "streams/src/storage/files.hpp"
#include "streams/src/storage/journal_database.hpp"
#include "streams/src/storage/rocksdb_database.hpp"

namespace weir::streams {

Result<std::shared_ptr<Database>> Database::open(const Settings& settings) {
  auto opened = files::disk().is_real() ? open_rocksdb_database(settings) : open_journal_database(settings);
  if (!opened) return opened;
  // Otherwise a loss of power could put the database before this one back in its place.
  if (auto synced = files::sync_folder(settings.path.parent_path()); !synced) return synced.error();
  return opened;
}

Database::Database(Settings settings, const char* main_file)
    : settings_(std::move(settings)),
      main_file_(settings_.path / main_file),
      folder_(files::disk().open(settings_.path, client::Disk::Access::identify).value) {}

Database::~Database() {
  if (damaged_ && folder_ && files::is_at(*folder_, settings_.path)) files::discard(settings_.path);
}

std::optional<Error> Database::damage() const {
  if (!damaged_) return std::nullopt;
  const std::lock_guard lock(damage_mutex_);
  return damage_;
}

bool Database::is_in_place() const {
  return (!folder_ || files::is_at(*folder_, settings_.path)) && !files::is_gone(main_file_);
}

Error Database::condemn(const std::string& how) {
  Error error = database_damage(settings_.path, how);
  std::unique_lock lock(damage_mutex_);
  if (!damage_) {
    damage_ = error;
    damaged_ = true;
    lock.unlock();
    settings_.log.warn("stores are rebuilt from their changelogs: {}", error.cause());
  }
  return error;
}

Error database_damage(const std::filesystem::path& path, const std::string& how) {
  return state_damage("the state in " + path.string(), how);
}

}  // namespace weir::streams
