#include "streams/src/storage/state_directory.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <iterator>
#include <string_view>
#include <system_error>

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "client/src/host/condition.hpp"
#include "streams/src/storage/default_directory.hpp"
#include "streams/src/storage/files.hpp"
#include "streams/src/storage/slot_origin.hpp"

namespace weir::streams {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view slot_prefix = "slot-";
constexpr std::string_view database_prefix = "rocksdb-";
constexpr const char* lock_file = "lock";
constexpr const char* format_file = "format";
constexpr const char* process_id_file = "process-id";
constexpr const char* origin_file = "origin";
constexpr const char* history_file = "changelog-ends";
constexpr const char* stores_folder = "stores";

/// A process holds its lock for a moment after `kill -9` has returned. One that is started at once should get that
/// slot, not a new and empty one.
constexpr std::chrono::seconds longest_dying{1};
constexpr std::chrono::milliseconds lock_retry_interval{10};

fs::path slot_in(const fs::path& root, int number) { return root / fmt::format("{}{}", slot_prefix, number); }

std::optional<int> number_in(std::string_view text, std::string_view prefix = {}) {
  if (!text.starts_with(prefix)) return std::nullopt;
  int number = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data() + prefix.size(), end, number);
  return parsed.ec == std::errc() && parsed.ptr == end ? std::optional(number) : std::nullopt;
}

std::vector<fs::path> slots_in(const std::optional<fs::path>& root) {
  std::vector<fs::path> slots;
  if (!root) return slots;
  for (const std::string& name : files::names_in(*root)) {
    if (number_in(name, slot_prefix)) slots.push_back(*root / name);
  }
  return slots;
}

Result<fs::path> application_path(const fs::path& state_dir, const std::string& application_id) {
  if (application_id == "." || application_id == ".." || application_id.find('/') != std::string::npos) {
    return Error(ErrorCode::invalid_config, fmt::format("application.id '{}' cannot name a directory", application_id));
  }
  auto base = state_dir.empty() ? default_state_dir() : Result<fs::path>(state_dir);
  if (!base) return base;
  // Absolute, because the application may change its working directory.
  const auto path = files::disk().absolute(*base / application_id);
  if (path.error) return files::failure("find", *base, path.error);
  return path.value;
}

Result<void> make_application_folder(const fs::path& root, bool is_default) {
  if (is_default) return make_own_folder(root);
  const fs::path parent = root.parent_path();
  if (const auto error = files::make_folders(parent)) return files::failure("create", parent, error);
  return files::make_private_folder(root);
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
  if (auto made = make_application_folder(*root, state_dir.empty()); !made) return made.error();
  auto former = state_dir.empty() ? former_default_folder(application_id) : std::nullopt;
  const auto new_slot_allowed = client::host().now() + longest_dying;
  for (int number = 0;; ++number) {
    const fs::path path = slot_in(*root, number);
    if (former && !files::is_there(path)) {
      if (const auto adopted = adopt(*former, path, log); !adopted) {
        log.warn("the state in {} is not used: {}", former->string(), adopted.error().cause());
        former.reset();
      }
    }
    const bool others_are_taken = number > 0 || !slots_in(former).empty();
    if (others_are_taken && client::host().now() < new_slot_allowed && !files::is_there(path)) {
      client::pause_for(lock_retry_interval);
      number = -1;
      continue;
    }
    auto slot = try_lock(path);
    if (!slot) return slot;
    if (!*slot) continue;
    (*slot)->is_in_default_place_ = state_dir.empty();
    if (auto prepared = (*slot)->prepare(log); !prepared) return prepared.error();
    return slot;
  }
}

Result<void> StateDirectory::adopt(const fs::path& former_root, const fs::path& path, const client::Logger& log) {
  for (const fs::path& former : slots_in(former_root)) {
    const auto slot = try_lock(former);
    if (!slot) return slot.error();
    if (!*slot) continue;
    files::disk().set_mode(former, 0700);
    if (const auto error = files::disk().move_folder(former, path)) return files::failure("move", former, error);
    log.info("the state in {} has moved to {}", former.string(), path.string());
    break;
  }
  return {};
}

Result<void> StateDirectory::clean_free_slots(const fs::path& state_dir, const std::string& application_id,
                                              std::optional<Timestamp> unused_since) {
  if (state_dir.empty() && !default_state_dir()) return {};
  const auto root = application_path(state_dir, application_id);
  if (!root) return root.error();
  std::vector<fs::path> paths = slots_in(*root);
  if (state_dir.empty()) std::ranges::copy(slots_in(former_default_folder(application_id)), std::back_inserter(paths));
  for (const fs::path& path : paths) {
    // Asked before the lock is taken, which would turn away an instance that starts just now.
    const bool is_clean = files::names_in(path / stores_folder).empty() && files::discarded_in(path).empty();
    if (unused_since && (is_clean || files::last_written_in(path) > unused_since)) continue;
    const auto slot = try_lock(path);
    if (!slot) return slot.error();
    if (!*slot) continue;
    if (const auto format = (*slot)->supported_format(); !format) return format.error();
    if (auto deleted = (*slot)->delete_stores(); !deleted) return deleted;
  }
  return {};
}

Result<std::unique_ptr<StateDirectory>> StateDirectory::try_lock(const fs::path& path) {
  if (auto made = files::make_private_folder(path); !made) return made.error();
  auto [file, error] = files::disk().open(path / lock_file, client::Disk::Access::write);
  if (!error) error = file->try_lock();
  if (error == std::errc::operation_would_block) return nullptr;
  if (error) return files::failure("lock", path, error);
  return std::make_unique<StateDirectory>(path, std::move(file));
}

Result<int> StateDirectory::supported_format() const {
  const auto word = files::first_word_of(path_ / format_file);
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
    if (!files::names_in(path_ / stores_folder).empty()) {
      log.warn("stores are rebuilt from their changelogs: the state in {} is damaged: its format is unreadable",
               path_.string());
    }
    if (auto deleted = delete_stores(); !deleted) return deleted;
  }
  // Format 1 lacks only logs, to which its stores move as their tasks run. An older Weir would not see them.
  if (*format < format_version) {
    if (auto written = write_format(); !written) return written;
  }
  if (auto made = files::make_private_folder(path_ / stores_folder); !made) return made;
  for (const fs::path& folder : {path_, path_ / stores_folder}) {
    // The last process may have ended between a change and its sync.
    if (auto synced = files::sync_folder(folder); !synced) return synced;
    for (const std::string& name : files::discarded_in(folder)) files::disk().remove_all(folder / name);
  }
  find_database();
  return take_process_id(log);
}

Result<void> StateDirectory::take_process_id(const client::Logger& log) {
  const auto word = files::first_word_of(path_ / process_id_file);
  if (!word) return word.error();
  const auto earlier = files::text_of(path_ / origin_file);
  if (!earlier) return earlier.error();
  const SlotOrigin origin = SlotOrigin::of(path_, *lock_);
  const auto kept = parse_uuid(*word);
  if (kept && origin.continues(SlotOrigin::from_text(*earlier))) {
    process_id_ = *kept;
    return origin.text() == *earlier ? Result<void>() : files::replace_for_good(path_ / origin_file, origin.text());
  }
  if (kept) {
    log.info("the state in {} may be a copy of another instance's, so this one takes a new process id", path_.string());
  } else if (!word->empty()) {
    log.warn("the process id in {} is damaged, so this instance takes a new one", path_.string());
  }
  process_id_ = Uuid::random();
  return write_process_id();
}

Result<void> StateDirectory::write_format() const {
  return files::replace_for_good(path_ / format_file, fmt::format("{}\n", format_version));
}

// In this order, so that a crash never leaves a copied id with an origin that vouches for it.
Result<void> StateDirectory::write_process_id() const {
  if (auto written = files::replace_for_good(path_ / process_id_file, to_string(process_id_) + "\n"); !written)
    return written;
  return files::replace_for_good(path_ / origin_file, SlotOrigin::of(path_, *lock_).text());
}

bool StateDirectory::is_in_place() const {
  return files::is_at(*lock_, path_ / lock_file) && files::is_there(path_ / format_file) &&
         files::is_there(path_ / stores_folder);
}

Result<void> StateDirectory::put_back() {
  if (is_in_place()) return {};
  if (!files::is_at(*lock_, path_ / lock_file)) {
    const fs::path root = path_.parent_path();
    if (auto made = make_application_folder(root, is_in_default_place_); !made) return made;
    auto slot = try_lock(path_);
    for (int number = 0; slot && !*slot; ++number) {
      if (!files::is_there(slot_in(root, number))) slot = try_lock(slot_in(root, number));
    }
    if (!slot) return slot.error();
    std::swap(lock_, (*slot)->lock_);
    path_ = (*slot)->path_;
  }
  if (auto written = write_process_id(); !written) return written;
  if (auto written = write_format(); !written) return written;
  return files::make_private_folder(path_ / stores_folder);
}

std::optional<std::string> StateDirectory::read_history() const {
  if (!files::is_there(path_ / history_file)) return std::nullopt;
  const auto text = files::text_of(path_ / history_file);
  return text ? *text : "";
}

Result<void> StateDirectory::write_history(const std::string& text) const {
  return is_in_place() ? files::replace_for_good(path_ / history_file, text) : Result<void>();
}

std::optional<Timestamp> StateDirectory::stores_last_written() const {
  return files::last_written_in(path_ / stores_folder);
}

// Any but the last was abandoned by a process that ended before it could delete it.
void StateDirectory::find_database() {
  const auto names = files::names_in(path_ / stores_folder);
  for (const std::string& name : names) {
    database_number_ = std::max(database_number_, number_in(name, database_prefix).value_or(0));
  }
  for (const std::string& name : names) {
    if (number_in(name, database_prefix).value_or(database_number_) < database_number_) {
      files::discard(path_ / stores_folder / name);
    }
  }
}

fs::path StateDirectory::database_path() const {
  return path_ / stores_folder / fmt::format("{}{}", database_prefix, database_number_);
}

fs::path StateDirectory::stores_path() const { return path_ / stores_folder; }

fs::path StateDirectory::path_of(TaskId task) const { return path_ / stores_folder / to_string(task); }

std::vector<TaskId> StateDirectory::tasks_with_files() const {
  std::vector<TaskId> tasks;
  for (const std::string& name : files::names_in(path_ / stores_folder)) {
    const std::string_view head = std::string_view(name).substr(0, name.find('_'));
    const auto subtopology = number_in(head);
    const auto partition = number_in(std::string_view(name).substr(head.size()), "_");
    if (subtopology && partition) tasks.push_back({*subtopology, *partition});
  }
  return tasks;
}

Result<void> StateDirectory::delete_stores() {
  const fs::path stores = path_ / stores_folder;
  if (const auto error = files::discard(stores)) return files::failure("delete", stores, error);
  database_number_ = 1;
  return files::make_private_folder(stores);
}

}  // namespace weir::streams
