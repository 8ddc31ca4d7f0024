#include "streams/src/storage/default_directory.hpp"

#include <cstdlib>
#include <string_view>

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "streams/src/storage/files.hpp"

namespace weir::streams {
namespace {

namespace fs = std::filesystem;

constexpr const char* default_folder_name = "weir-streams";
constexpr const char* choose_another = "set state.dir to a folder of this user's own";

std::string_view environment_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Error with_advice(const Error& error) { return {error.code(), fmt::format("{}; {}", error.cause(), choose_another)}; }

Error owned_by_another(const fs::path& path, const struct stat& status) {
  return {ErrorCode::system_error,
          fmt::format("state.dir: {} is owned by user {}, and this process runs as user {}; {}", path.string(),
                      status.st_uid, ::geteuid(), choose_another)};
}

bool is_ours_or_roots(const struct stat& status) { return status.st_uid == ::geteuid() || status.st_uid == 0; }

Result<struct stat> make_with_parents(const fs::path& folder) {
  struct stat status{};
  if (::stat(folder.c_str(), &status) == 0) return status;
  if (folder.has_relative_path()) {
    if (auto parent = make_with_parents(folder.parent_path()); !parent) return parent;
  }
  if (auto made = files::make_private_folder(folder); !made) return made.error();
  if (::stat(folder.c_str(), &status) != 0) return files::failure("create", folder, files::last_error());
  return status;
}

}  // namespace

Result<fs::path> default_state_dir() {
  // systemd separates several by colons.
  const std::string_view of_service = environment_variable("STATE_DIRECTORY");
  if (fs::path first = of_service.substr(0, of_service.find(':')); !first.empty()) return first;
  if (const fs::path xdg = environment_variable("XDG_STATE_HOME"); xdg.is_absolute()) return xdg / default_folder_name;
  if (const fs::path home = environment_variable("HOME"); home.is_absolute()) {
    return home / ".local" / "state" / default_folder_name;
  }
  return Error(ErrorCode::invalid_config,
               "there is no place for the stores, since none of STATE_DIRECTORY, XDG_STATE_HOME and HOME names one; "
               "set state.dir");
}

Result<void> make_own_folder(const fs::path& folder) {
  const auto parent = make_with_parents(folder.parent_path());
  if (!parent) return with_advice(parent.error());
  if (!is_ours_or_roots(*parent)) return owned_by_another(folder.parent_path(), *parent);
  const auto own = make_with_parents(folder);
  if (!own) return with_advice(own.error());
  if (own->st_uid != ::geteuid()) return owned_by_another(folder, *own);
  if ((own->st_mode & 0077) != 0 && ::chmod(folder.c_str(), 0700) != 0) {
    return with_advice(files::failure("restrict", folder, files::last_error()));
  }
  return {};
}

std::optional<fs::path> former_default_folder(const std::string& application_id) {
  std::error_code error;
  const fs::path temporary = fs::temp_directory_path(error);
  fs::path folder = (error ? "/tmp" : temporary) / default_folder_name / application_id;
  struct stat parent{};
  struct stat own{};
  if (::lstat(folder.parent_path().c_str(), &parent) != 0 || ::lstat(folder.c_str(), &own) != 0) return std::nullopt;
  const bool others_can_swap = (parent.st_mode & S_IWOTH) != 0 && (parent.st_mode & S_ISVTX) == 0;
  if (!S_ISDIR(parent.st_mode) || !is_ours_or_roots(parent) || others_can_swap) return std::nullopt;
  if (!S_ISDIR(own.st_mode) || own.st_uid != ::geteuid() || (own.st_mode & 0022) != 0) return std::nullopt;
  return folder;
}

}  // namespace weir::streams
