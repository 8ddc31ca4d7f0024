#include "streams/src/storage/default_directory.hpp"

#include <string>

#include <fmt/core.h>
#include <sys/stat.h>

#include "streams/src/storage/files.hpp"

namespace weir::streams {
namespace {

namespace fs = std::filesystem;

constexpr const char* default_folder_name = "weir-streams";
constexpr const char* choose_another = "set state.dir to a folder of this user's own";

Error with_advice(const Error& error) { return {error.code(), fmt::format("{}; {}", error.cause(), choose_another)}; }

Error owned_by_another(const fs::path& path, const client::FileStatus& status) {
  return {ErrorCode::system_error,
          fmt::format("state.dir: {} is owned by user {}, and this process runs as user {}; {}", path.string(),
                      status.owner, files::disk().user(), choose_another)};
}

bool is_ours_or_roots(const client::FileStatus& status) {
  return status.owner == files::disk().user() || status.owner == 0;
}

Result<client::FileStatus> make_with_parents(const fs::path& folder) {
  if (const auto found = files::disk().status(folder); !found.error) return found.value;
  if (folder.has_relative_path()) {
    if (auto parent = make_with_parents(folder.parent_path()); !parent) return parent;
  }
  if (auto made = files::make_private_folder(folder); !made) return made.error();
  const auto status = files::disk().status(folder);
  if (status.error) return files::failure("create", folder, status.error);
  return status.value;
}

}  // namespace

Result<fs::path> default_state_dir() {
  client::Disk& disk = files::disk();
  // systemd separates several by colons.
  const std::string of_service = disk.environment_variable("STATE_DIRECTORY");
  if (fs::path first = of_service.substr(0, of_service.find(':')); !first.empty()) return first;
  if (const fs::path xdg = disk.environment_variable("XDG_STATE_HOME"); xdg.is_absolute())
    return xdg / default_folder_name;
  if (const fs::path home = disk.environment_variable("HOME"); home.is_absolute()) {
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
  if (own->owner != files::disk().user()) return owned_by_another(folder, *own);
  if ((own->mode & 0077) == 0) return {};
  if (const auto error = files::disk().set_mode(folder, 0700)) {
    return with_advice(files::failure("restrict", folder, error));
  }
  return {};
}

std::optional<fs::path> former_default_folder(const std::string& application_id) {
  client::Disk& disk = files::disk();
  fs::path folder = disk.temporary_folder() / default_folder_name / application_id;
  const auto [parent, parent_error] = disk.link_status(folder.parent_path());
  const auto [own, own_error] = disk.link_status(folder);
  constexpr auto a_folder = client::FileStatus::Kind::folder;
  if (parent_error || own_error || parent.kind != a_folder || own.kind != a_folder) return std::nullopt;
  const bool others_can_swap = (parent.mode & S_IWOTH) != 0 && (parent.mode & S_ISVTX) == 0;
  if (!is_ours_or_roots(parent) || others_can_swap) return std::nullopt;
  if (own.owner != disk.user() || (own.mode & 0022) != 0) return std::nullopt;
  return folder;
}

}  // namespace weir::streams
