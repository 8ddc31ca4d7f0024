#include "streams/src/storage/log/log_files.hpp"

#include <algorithm>
#include <charconv>
#include <iterator>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "streams/src/storage/engine.hpp"
#include "streams/src/storage/files.hpp"

namespace weir::streams {
namespace {

using Access = client::Disk::Access;

constexpr std::size_t name_length = 16;
constexpr Address highest_address = Address{1} << 62;
/// Pages are gathered, since a system call for each would cost more than the copy.
constexpr std::size_t bytes_per_append = 112 << 10;

std::optional<Address> address_in(const std::string& name) {
  Address address = 0;
  const char* const end = name.data() + name.size();
  const auto parsed = std::from_chars(name.data(), end, address, 16);
  const bool is_ours = name.size() == name_length && parsed.ec == std::errc() && parsed.ptr == end;
  return is_ours && address < highest_address && address % LogRecord::alignment == 0 ? std::optional(address)
                                                                                     : std::nullopt;
}

}  // namespace

LogFiles::LogFiles(std::filesystem::path folder, std::shared_ptr<LogSpace> space)
    : folder_(std::move(folder)), space_(std::move(space)) {}

LogFiles::~LogFiles() {
  space_->services().saver.withdraw(*this);
  run();
  forget_files(0, highest_address);
  if (is_damaged_ && space_->is_in_place()) files::discard(folder_);
}

std::vector<LogFiles::Extent> LogFiles::find() {
  std::vector<Extent> extents;
  const auto names = files::disk().list(folder_);
  if (names.error == std::errc::no_such_file_or_directory) return extents;
  check(names.error, "read");
  for (const std::string& name : names.value) {
    const auto begin = address_in(name);
    if (!begin) continue;
    const auto status = files::disk().status(folder_ / name);
    check(status.error, "read");
    extents.push_back({*begin, *begin + status.value.size});
    files_[*begin];
    found_end_ = extents.back().end;
  }
  return extents;
}

void LogFiles::cut(Address end) {
  saved_ = queued_ = end;
  if (found_end_ > end) {
    space_->services().log.warn(
        "the state in {} is damaged at its end, perhaps by a crash or a full disk, so its last {} bytes are "
        "restored from the changelog",
        folder_.string(), found_end_ - end);
  }
  bool has_deleted = false;
  for (; !files_.empty() && files_.rbegin()->first >= end; has_deleted = true) {
    const Address last = files_.rbegin()->first;
    forget_files(last, highest_address);
    check(files::disk().remove_all(path_of(last)), "write");
  }
  // Synced, so that no loss of power mixes what was cut with what is written in its place.
  if (has_deleted) check(files::disk().sync_folder(folder_), "write");
  if (files_.empty()) return;
  const Address last = files_.rbegin()->first;
  const auto status = files::disk().status(path_of(last));
  check(status.error, "read");
  if (last + status.value.size == end) return;
  check(open(last, Access::write)->truncate(end - last), "write");
  sync_file(last);
}

std::size_t LogFiles::read(Address address, std::span<char> into) const {
  std::unique_lock lock(mutex_);
  auto found = files_.upper_bound(address);
  if (found != files_.end()) into = into.first(std::min<std::size_t>(into.size(), found->first - address));
  if (found == files_.begin()) {
    lock.unlock();
    condemn("a file is missing");
  }
  const Address begin = (--found)->first;
  auto file = found->second.lock();
  lock.unlock();
  if (!file) {
    file = open(begin, Access::read);
    space_->keep_open(file);
    lock.lock();
    const auto other = std::exchange(files_.at(begin), file).lock();
    lock.unlock();
    if (other) space_->let_close(other);
  }
  const auto count = file->read(address - begin, into);
  check(count.error, "read");
  if (count.value == 0) condemn("a file is missing or cut short");
  return count.value;
}

void LogFiles::save(std::vector<std::string_view> pieces, Address first_needed, std::size_t file_size) {
  Save next{.extent = {queued_, queued_}, .pieces = std::move(pieces)};
  for (const std::string_view piece : next.pieces) next.extent.end += piece.size();
  {
    const std::lock_guard lock(mutex_);
    if (!files_.empty() && queued_ - files_.rbegin()->first >= file_size) next.finished_file = files_.rbegin()->first;
    if (files_.empty() || next.finished_file) files_[queued_];
    next.file = files_.rbegin()->first;
    for (auto file = files_.begin(); file->first != next.file && std::next(file)->first <= first_needed; ++file) {
      next.dead_files.push_back(file->first);
    }
  }
  if (!next.dead_files.empty()) forget_files(0, next.dead_files.back() + 1);
  queued_ = next.extent.end;
  {
    const std::lock_guard lock(mutex_);
    saves_.push_back(std::move(next));
  }
  if (!has_failed_) space_->services().saver.submit(*this);
}

bool LogFiles::would_delete(Address first_needed) const {
  const std::lock_guard lock(mutex_);
  return files_.size() > 1 && std::next(files_.begin())->first <= first_needed;
}

void LogFiles::finish() {
  space_->services().saver.withdraw(*this);
  has_failed_ = true;
  write_queued();
  has_failed_ = false;
}

void LogFiles::sync() {
  if (files_.empty()) return;
  sync_file(files_.rbegin()->first);
  const std::filesystem::path parent = folder_.parent_path();
  for (const auto& folder : {folder_, parent, parent.parent_path()}) check(files::disk().sync_folder(folder), "write");
}

void LogFiles::stop() {
  space_->services().saver.withdraw(*this);
  saves_.clear();
}

void LogFiles::clear() {
  if (files::is_there(folder_)) {
    if (!space_->is_in_place()) condemn("its files were deleted");
    // Whatever is left must not be taken for the log.
    if (const auto error = files::discard(folder_)) condemn("it cannot be deleted: " + error.message());
  }
  forget_files(0, highest_address);
  saved_ = queued_ = 0;
  has_failed_ = false;
}

void LogFiles::run() noexcept {
  try {
    write_queued();
  } catch (...) {
    // The owner tries again, and so gets the cause.
    has_failed_ = true;
  }
}

void LogFiles::write_queued() {
  if (const auto error = damage()) throw Exception(*error);
  for (std::unique_lock lock(mutex_); !saves_.empty(); saves_.pop_front()) {
    const Save& next = saves_.front();
    lock.unlock();
    write(next);
    lock.lock();
  }
}

// Each step may be repeated after a failure.
void LogFiles::write(const Save& save) {
  if (!space_->is_in_place()) condemn("its files were deleted");
  if (save.extent.begin == 0) make_folders();
  if (save.finished_file && saved_ < save.extent.end) sync_file(*save.finished_file);
  append_missing(*open(save.file, Access::write), save);
  saved_ = save.extent.end;
  if (save.dead_files.empty()) return;
  // They have the only safe copies of what was moved out of them.
  sync_file(save.file);
  check(files::disk().sync_folder(folder_), "write");
  for (const Address dead : save.dead_files) check(files::disk().remove_all(path_of(dead)), "write");
}

void LogFiles::append_missing(client::File& file, const Save& save) {
  const auto status = file.status();
  check(status.error, "write");
  const Address end = save.file + status.value.size;
  if (end < save.extent.begin || end > save.extent.end) condemn("a file was deleted or changed");
  std::size_t present = end - save.extent.begin;
  std::string gathered;
  gathered.reserve(std::min<std::size_t>(save.extent.end - end, bytes_per_append));
  for (std::string_view piece : save.pieces) {
    const std::size_t skipped = std::min(present, piece.size());
    present -= skipped;
    piece.remove_prefix(skipped);
    if (gathered.size() + piece.size() > bytes_per_append) {
      check(file.append(gathered), "write");
      gathered.clear();
    }
    gathered += piece;
  }
  if (!gathered.empty()) check(file.append(gathered), "write");
}

// Not synced: a log that is lost as a whole costs only a restore.
void LogFiles::make_folders() {
  for (const auto& folder : {folder_.parent_path(), folder_}) {
    if (const auto error = files::disk().make_folder(folder, 0700); error != std::errc::file_exists) {
      check(error, "write");
    }
  }
}

// After a failure the system may have dropped the bytes, and a second sync would not say so.
void LogFiles::sync_file(Address file) {
  if (const auto error = open(file, Access::write)->sync()) condemn("a file cannot be synced: " + error.message());
}

std::unique_ptr<client::File> LogFiles::open(Address file, Access access) const {
  auto opened = files::disk().open(path_of(file), access);
  check(opened.error, access == Access::read ? "read" : "write");
  return std::move(opened.value);
}

void LogFiles::forget_files(Address from, Address end) {
  const std::lock_guard lock(mutex_);
  for (auto file = files_.lower_bound(from); file != files_.end() && file->first < end; file = files_.erase(file)) {
    if (const auto opened = file->second.lock()) space_->let_close(opened);
  }
}

std::filesystem::path LogFiles::path_of(Address file) const { return folder_ / fmt::format("{:016x}", file); }

void LogFiles::check(std::error_code error, const char* action) const {
  if (!error) return;
  if (error == std::errc::no_such_file_or_directory) condemn("its files were deleted");
  if (error == std::errc::io_error) condemn(error.message());
  throw Exception(state_failure(folder_, action, error.message()));
}

std::optional<Error> LogFiles::damage() const {
  if (space_->is_abandoned()) return note_damage("its files were deleted");
  return is_damaged_ ? std::optional(note_damage({})) : std::nullopt;
}

void LogFiles::condemn(const std::string& how) const { throw Exception(note_damage(how)); }

Error LogFiles::note_damage(const std::string& how) const {
  std::unique_lock lock(mutex_);
  if (damage_) return *damage_;
  Error error = damage_.emplace(state_damage("the state in " + folder_.string(), how));
  ++space_->services().damage_count;
  is_damaged_ = true;
  lock.unlock();
  space_->services().log.warn("a store is rebuilt from its changelog: {}", error.cause());
  return error;
}

}  // namespace weir::streams
