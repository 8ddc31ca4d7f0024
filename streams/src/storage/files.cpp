#include "streams/src/storage/files.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include <fmt/core.h>
#include <sys/resource.h>

namespace weir::streams::files {
namespace {

namespace fs = std::filesystem;
using Access = client::Disk::Access;
using Kind = client::FileStatus::Kind;

constexpr const char* discarded_suffix = ".deleted";

bool means_absent(std::error_code error) {
  return error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory;
}

std::error_code make_lasting_folder(const fs::path& path, std::uint32_t mode) {
  const auto error = disk().make_folder(path, mode);
  // This user may not be allowed to read the parent. A new folder that is lost with all in it costs only a restore.
  if (!error) disk().sync_folder(path.parent_path());
  return error;
}

}  // namespace

Error failure(std::string_view action, const fs::path& path, std::error_code cause) {
  return {ErrorCode::system_error, fmt::format("state.dir: cannot {} {}: {}", action, path.string(), cause.message())};
}

bool is_there(const fs::path& path) { return !disk().status(path).error; }

bool is_gone(const fs::path& path) { return means_absent(disk().status(path).error); }

bool is_at(const client::File& file, const fs::path& path) {
  const auto opened = file.status();
  if (opened.error) return false;
  const auto found = disk().status(path);
  // Any other failure says nothing of where the file is.
  return found.error ? !means_absent(found.error) : opened.value.id == found.value.id;
}

std::vector<std::string> names_in(const fs::path& folder) { return disk().list(folder).value; }

Result<std::string> text_of(const fs::path& path) {
  const auto file = disk().open(path, Access::read);
  if (file.error == std::errc::no_such_file_or_directory) return std::string();
  if (file.error) return failure("read", path, file.error);
  std::string text;
  std::array<char, 4096> piece{};
  while (true) {
    const auto count = file.value->read(text.size(), piece);
    if (!count.error) text.append(piece.data(), count.value);
    if (count.error || count.value < piece.size()) return text;
  }
}

Result<std::string> first_word_of(const fs::path& path) {
  auto text = text_of(path);
  if (!text) return text;
  std::string word;
  std::istringstream(*text) >> word;
  return word;
}

Result<void> replace(const fs::path& path, const std::string& text) {
  const fs::path draft = path.string() + ".new";
  auto [file, error] = disk().open(draft, Access::overwrite);
  if (!error) error = file->append(text);
  if (!error) error = file->sync();
  if (!error) error = disk().rename(draft, path);
  if (error) return failure("write", path, error);
  return {};
}

Result<void> replace_for_good(const fs::path& path, const std::string& text) {
  if (auto replaced = replace(path, text); !replaced) return replaced;
  return sync_folder(path.parent_path());
}

Result<void> sync_folder(const fs::path& folder) {
  if (const auto error = disk().sync_folder(folder)) return failure("sync", folder, error);
  return {};
}

Result<void> make_private_folder(const fs::path& path) {
  const auto error = make_lasting_folder(path, 0700);
  if (error && error != std::errc::file_exists) return failure("create", path, error);
  return {};
}

std::error_code make_folders(const fs::path& path) {
  const auto found = disk().status(path);
  if (!found.error) {
    return found.value.kind == Kind::folder ? std::error_code() : std::make_error_code(std::errc::not_a_directory);
  }
  if (found.error != std::errc::no_such_file_or_directory || !path.has_relative_path()) return found.error;
  if (const auto error = make_folders(path.parent_path())) return error;
  const auto error = make_lasting_folder(path, 0777);
  return error == std::errc::file_exists && is_there(path) ? std::error_code() : error;
}

std::error_code discard(const fs::path& folder) {
  const fs::path aside = folder.string() + discarded_suffix;
  disk().remove_all(aside);
  if (means_absent(disk().link_status(folder).error)) return {};
  // An overlay file system renames no folder of its image, and a full disk may rename nothing.
  if (disk().rename(folder, aside)) {
    if (const auto error = disk().remove_all(folder)) return error;
  }
  if (const auto error = disk().sync_folder(folder.parent_path())) return error;
  return disk().remove_all(aside);
}

std::vector<std::string> discarded_in(const fs::path& folder) {
  auto names = names_in(folder);
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(discarded_suffix); });
  return names;
}

std::optional<Timestamp> last_written_in(const fs::path& folder) {
  std::optional<Timestamp> latest;
  for (const std::string& name : names_in(folder)) {
    const auto found = disk().link_status(folder / name);
    if (found.error) continue;
    if (found.value.kind == Kind::folder) latest = std::max(latest, last_written_in(folder / name));
    if (found.value.kind == Kind::file) latest = std::max(latest.value_or(0), found.value.written_at);
  }
  return latest;
}

std::size_t descriptor_share() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) limit.rlim_cur = 1024;
  return std::clamp<rlim_t>(limit.rlim_cur / 4, 32, 16'384);
}

}  // namespace weir::streams::files
