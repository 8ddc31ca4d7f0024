#include "streams/src/storage/files.hpp"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weir::streams::files {
namespace {

namespace fs = std::filesystem;

void copy_with_times(const fs::path& from, const fs::path& to) {
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
  for (const auto& entry : fs::recursive_directory_iterator(from)) {
    if (!fs::is_regular_file(entry.symlink_status())) continue;
    fs::last_write_time(to / entry.path().lexically_relative(from), entry.last_write_time());
  }
}

}  // namespace

std::error_code last_error() { return {errno, std::generic_category()}; }

Error failure(std::string_view action, const fs::path& path, std::error_code cause) {
  return {ErrorCode::system_error, fmt::format("state.dir: cannot {} {}: {}", action, path.string(), cause.message())};
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator(); next.increment(error)) {
    names.push_back(next->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

Result<std::string> text_of(const fs::path& path) {
  const std::ifstream file(path);
  if (!file && errno != ENOENT) return failure("read", path, last_error());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

Result<std::string> first_word_of(const fs::path& path) {
  auto text = text_of(path);
  if (!text) return text;
  std::string word;
  std::istringstream(*text) >> word;
  return word;
}

Result<void> replace(const fs::path& path, const std::string& text) {
  const std::string draft = path.string() + ".new";
  const int file = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (file < 0) return failure("write", path, last_error());
  errno = ENOSPC;  // A short write sets none.
  const bool written = ::write(file, text.data(), text.size()) == std::ssize(text) && ::fsync(file) == 0 &&
                       ::rename(draft.c_str(), path.c_str()) == 0;
  const std::error_code cause = last_error();
  ::close(file);
  if (!written) return failure("write", path, cause);
  return {};
}

Result<void> make_private_folder(const fs::path& path) {
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return failure("create", path, last_error());
  return {};
}

bool is_at(int descriptor, const fs::path& path) {
  struct stat opened{};
  struct stat found{};
  if (::fstat(descriptor, &opened) != 0) return false;
  // Any other failure says nothing of where the file is.
  if (::stat(path.c_str(), &found) != 0) return errno != ENOENT && errno != ENOTDIR;
  return opened.st_dev == found.st_dev && opened.st_ino == found.st_ino;
}

std::optional<Timestamp> last_written_in(const fs::path& folder) {
  std::optional<Timestamp> latest;
  std::error_code error;
  for (fs::recursive_directory_iterator next(folder, error); !error && next != fs::recursive_directory_iterator();
       next.increment(error)) {
    struct stat status{};
    if (::lstat(next->path().c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    latest =
        std::max<Timestamp>(latest.value_or(0), status.st_mtim.tv_sec * 1'000 + status.st_mtim.tv_nsec / 1'000'000);
  }
  return latest;
}

Result<void> move_folder(const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) == 0) return {};
  if (errno != EXDEV) return failure("move", from, last_error());
  const fs::path draft = to.parent_path() / ("copy-of-" + from.filename().string());
  std::error_code ignored;
  try {
    fs::remove_all(draft);
    copy_with_times(from, draft);
    fs::rename(draft, to);
  } catch (const fs::filesystem_error& error) {
    fs::remove_all(draft, ignored);
    return failure("move", from, error.code());
  }
  fs::remove_all(from, ignored);
  return {};
}

}  // namespace weir::streams::files
