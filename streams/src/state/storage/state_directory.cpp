#include "streams/src/state/storage/state_directory.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <fstream>
#include <optional>
#include <string_view>
#include <system_error>
#include <thread>

#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weir::streams {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view slot_prefix = "slot-";
constexpr std::string_view database_prefix = "rocksdb-";
constexpr const char* lock_file = "lock";
constexpr const char* format_file = "format";
constexpr const char* process_id_file = "process-id";
constexpr const char* stores_folder = "stores";

/// A process holds its lock for a moment after `kill -9` has returned. One that is started at once should get that
/// slot, not a new and empty one.
constexpr std::chrono::seconds longest_dying{1};
constexpr std::chrono::milliseconds lock_retry_interval{10};

fs::path slot_in(const fs::path& root, int number) { return root / fmt::format("{}{}", slot_prefix, number); }

Error failure(std::string_view action, const fs::path& path, std::error_code cause) {
  return {ErrorCode::system_error, fmt::format("state.dir: cannot {} {}: {}", action, path.string(), cause.message())};
}

std::error_code last_error() { return {errno, std::generic_category()}; }

std::optional<int> number_in(std::string_view text, std::string_view prefix = {}) {
  if (!text.starts_with(prefix)) return std::nullopt;
  int number = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + prefix.size(), end, number);
  return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(number) : std::nullopt;
}

std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator next(folder, error); !error && next != fs::directory_iterator(); next.increment(error)) {
    names.push_back(next->path().filename());
  }
  return names;
}

/// Empty if there is no such file.
Result<std::string> first_word_of(const fs::path& path) {
  std::ifstream file(path);
  if (!file && errno != ENOENT) return failure("read", path, last_error());
  std::string word;
  file >> word;
  return word;
}

/// A crash leaves the old file or the new one.
Result<void> replace_file(const fs::path& path, const std::string& text) {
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

/// State is the application's data, so other users may not read it.
Result<void> make_private_folder(const fs::path& path) {
  if (::mkdir(path.c_str(), 0750) != 0 && errno != EEXIST) return failure("create", path, last_error());
  return {};
}

Result<fs::path> application_path(const fs::path& state_dir, const std::string& application_id) {
  if (application_id == "." || application_id == ".." || application_id.find('/') != std::string::npos) {
    return Error(ErrorCode::invalid_config, fmt::format("application.id '{}' cannot name a directory", application_id));
  }
  std::error_code error;
  // Absolute, because the application may change its working directory.
  fs::path path = fs::absolute(state_dir / application_id, error);
  if (error) return failure("find", state_dir, error);
  return path;
}

std::optional<Uuid> parse_uuid(const std::string& text) {
  Uuid id;
  std::string bytes;
  if (!absl::WebSafeBase64Unescape(text, &bytes) || bytes.size() != id.bytes.size()) return std::nullopt;
  std::ranges::copy(bytes, id.bytes.begin());
  return id.is_zero() ? std::nullopt : std::optional(id);
}

}  // namespace

Result<std::unique_ptr<StateDirectory>> StateDirectory::open(const fs::path& state_dir,
                                                             const std::string& application_id,
                                                             const client::Logger& log) {
  const auto root = application_path(state_dir, application_id);
  if (!root) return root.error();
  std::error_code error;
  fs::create_directories(root->parent_path(), error);
  if (error) return failure("create", root->parent_path(), error);
  if (auto made = make_private_folder(*root); !made) return made.error();
  const auto new_slot_allowed = std::chrono::steady_clock::now() + longest_dying;
  for (int number = 0;; ++number) {
    if (number > 0 && std::chrono::steady_clock::now() < new_slot_allowed &&
        !fs::exists(slot_in(*root, number), error)) {
      std::this_thread::sleep_for(lock_retry_interval);
      number = 0;
    }
    auto slot = try_lock(slot_in(*root, number));
    if (!slot) return slot;
    if (!*slot) continue;
    if (auto prepared = (*slot)->prepare(log); !prepared) return prepared.error();
    return slot;
  }
}

Result<void> StateDirectory::clean_free_slots(const fs::path& state_dir, const std::string& application_id) {
  const auto root = application_path(state_dir, application_id);
  if (!root) return root.error();
  for (const std::string& name : names_in(*root)) {
    if (!number_in(name, slot_prefix)) continue;
    const auto slot = try_lock(*root / name);
    if (!slot) return slot.error();
    if (!*slot) continue;
    if (const auto format = (*slot)->supported_format(); !format) return format.error();
    if (auto deleted = (*slot)->delete_stores(); !deleted) return deleted;
  }
  return {};
}

Result<std::unique_ptr<StateDirectory>> StateDirectory::try_lock(const fs::path& path) {
  if (auto made = make_private_folder(path); !made) return made.error();
  const int file = ::open((path / lock_file).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return failure("lock", path, last_error());
  auto slot = std::make_unique<StateDirectory>(path, file);
  // Unlike a POSIX record lock, this also keeps out other instances in the same process.
  if (::flock(file, LOCK_EX | LOCK_NB) == 0) return slot;
  if (errno == EWOULDBLOCK) return nullptr;
  return failure("lock", path, last_error());
}

StateDirectory::~StateDirectory() {
  // Closing is not enough while a forked child shares the descriptor.
  ::flock(lock_, LOCK_UN);
  ::close(lock_);
}

Result<int> StateDirectory::supported_format() const {
  const auto word = first_word_of(path_ / format_file);
  if (!word) return word.error();
  const int format = std::max(number_in(*word).value_or(0), 0);
  if (format <= format_version) return format;
  return Error(ErrorCode::unsupported_version,
               fmt::format("the state in {} has format {}, and this version of Weir reads up to format {}; run a newer "
                           "version, choose another state.dir, or delete it to rebuild from the changelogs",
                           path_.string(), format, format_version));
}

Result<void> StateDirectory::prepare(const client::Logger& log) {
  const auto format = supported_format();
  if (!format) return format.error();
  if (*format == 0) {
    if (!names_in(path_ / stores_folder).empty()) {
      log.warn("stores are rebuilt from their changelogs: the state in {} is damaged: its format is unreadable",
               path_.string());
    }
    if (auto deleted = delete_stores(); !deleted) return deleted;
    if (auto written = replace_file(path_ / format_file, fmt::format("{}\n", format_version)); !written) return written;
  }
  if (auto made = make_private_folder(path_ / stores_folder); !made) return made;
  find_database();

  const auto word = first_word_of(path_ / process_id_file);
  if (!word) return word.error();
  const auto kept = parse_uuid(*word);
  process_id_ = kept.value_or(Uuid::random());
  if (kept) return {};
  if (!word->empty()) log.warn("the process id in {} is damaged, so this instance takes a new one", path_.string());
  return replace_file(path_ / process_id_file, to_string(process_id_) + "\n");
}

// Any but the last was abandoned by a process that ended before it could delete it.
void StateDirectory::find_database() {
  const auto names = names_in(path_ / stores_folder);
  for (const std::string& name : names) {
    database_number_ = std::max(database_number_, number_in(name, database_prefix).value_or(0));
  }
  for (const std::string& name : names) {
    std::error_code ignored;
    if (number_in(name, database_prefix).value_or(database_number_) < database_number_) {
      fs::remove_all(path_ / stores_folder / name, ignored);
    }
  }
}

fs::path StateDirectory::database_path() const {
  return path_ / stores_folder / fmt::format("{}{}", database_prefix, database_number_);
}

fs::path StateDirectory::path_of(TaskId task) const { return path_ / stores_folder / to_string(task); }

std::vector<TaskId> StateDirectory::tasks_with_files() const {
  std::vector<TaskId> tasks;
  for (const std::string& name : names_in(path_ / stores_folder)) {
    const std::string_view head = std::string_view(name).substr(0, name.find('_'));
    const auto subtopology = number_in(head);
    const auto partition = number_in(std::string_view(name).substr(head.size()), "_");
    if (subtopology && partition) tasks.push_back({*subtopology, *partition});
  }
  return tasks;
}

Result<void> StateDirectory::delete_stores() {
  std::error_code error;
  fs::remove_all(path_ / stores_folder, error);
  if (error) return failure("delete", path_ / stores_folder, error);
  database_number_ = 1;
  return make_private_folder(path_ / stores_folder);
}

}  // namespace weir::streams
