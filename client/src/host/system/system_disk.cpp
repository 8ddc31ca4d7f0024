#include "client/src/host/system/system_disk.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

namespace weir::client {
namespace {

namespace fs = std::filesystem;

std::error_code last_disk_error() { return {errno, std::generic_category()}; }

std::error_code outcome_of_call(int returned) { return returned == 0 ? std::error_code() : last_disk_error(); }

/// `ask` is `stat` or one of its kin.
DiskResult<FileStatus> status_from(const auto& ask, const auto& file) {
  struct stat found{};
  if (ask(file, &found) != 0) return {.error = last_disk_error()};
  using Kind = FileStatus::Kind;
  const Kind unless_file = S_ISDIR(found.st_mode) ? Kind::folder : Kind::other;
  return {FileStatus{.kind = S_ISREG(found.st_mode) ? Kind::file : unless_file,
                     .id = {major(found.st_dev), minor(found.st_dev), found.st_ino},
                     .size = static_cast<std::uint64_t>(found.st_size),
                     .written_at = found.st_mtim.tv_sec * 1'000 + found.st_mtim.tv_nsec / 1'000'000,
                     .owner = found.st_uid,
                     .mode = found.st_mode & 07777}};
}

int flags_for(Disk::Access access) {
  if (access == Disk::Access::identify) return O_PATH;
  if (access == Disk::Access::read) return O_RDONLY;
  return O_RDWR | O_APPEND | O_CREAT | (access == Disk::Access::overwrite ? O_TRUNC : 0);
}

std::string first_word_in(const char* path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

class SystemFile final : public File {
 public:
  explicit SystemFile(int descriptor) : descriptor_(descriptor) {}
  SystemFile(const SystemFile&) = delete;
  SystemFile& operator=(const SystemFile&) = delete;

  ~SystemFile() override {
    // Closing is not enough while a forked child shares the descriptor.
    if (is_locked_) ::flock(descriptor_, LOCK_UN);
    ::close(descriptor_);
  }

  DiskResult<std::size_t> read(std::uint64_t offset, std::span<char> into) const override {
    std::size_t done = 0;
    while (done < into.size()) {
      const auto count = ::pread(descriptor_, &into[done], into.size() - done, static_cast<off_t>(offset + done));
      if (count == 0) break;
      if (count < 0 && errno != EINTR) return {.error = last_disk_error()};
      if (count > 0) done += static_cast<std::size_t>(count);
    }
    return {done};
  }

  std::error_code append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const auto count = ::write(descriptor_, bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) return last_disk_error();
      if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    }
    return {};
  }

  std::error_code truncate(std::uint64_t size) override {
    return outcome_of_call(::ftruncate(descriptor_, static_cast<off_t>(size)));
  }

  std::error_code sync() override { return outcome_of_call(::fsync(descriptor_)); }

  // Unlike a POSIX record lock, this also keeps out others in the same process.
  std::error_code try_lock() override {
    if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0) return last_disk_error();
    is_locked_ = true;
    return {};
  }

  DiskResult<FileStatus> status() const override { return status_from(::fstat, descriptor_); }

  DiskResult<std::chrono::nanoseconds> birth() const override {
    struct statx found{};
    if (::statx(descriptor_, "", AT_EMPTY_PATH, STATX_BTIME, &found) != 0) return {.error = last_disk_error()};
    if ((found.stx_mask & STATX_BTIME) == 0) return {};
    return {std::chrono::seconds(found.stx_btime.tv_sec) + std::chrono::nanoseconds(found.stx_btime.tv_nsec)};
  }

 private:
  int descriptor_;
  bool is_locked_ = false;
};

class SystemDisk final : public Disk {
 public:
  DiskResult<std::unique_ptr<File>> open(const Path& path, Access access) override {
    const int descriptor = ::open(path.c_str(), flags_for(access) | O_CLOEXEC, 0600);
    if (descriptor < 0) return {.error = last_disk_error()};
    return {std::make_unique<SystemFile>(descriptor)};
  }

  DiskResult<FileStatus> status(const Path& path) override { return status_from(::stat, path.c_str()); }
  DiskResult<FileStatus> link_status(const Path& path) override { return status_from(::lstat, path.c_str()); }

  DiskResult<std::vector<std::string>> list(const Path& folder) override {
    DiskResult<std::vector<std::string>> names;
    for (fs::directory_iterator next(folder, names.error); !names.error && next != fs::directory_iterator();
         next.increment(names.error)) {
      names.value.push_back(next->path().filename());
    }
    std::ranges::sort(names.value);
    return names;
  }

  std::error_code make_folder(const Path& path, std::uint32_t mode) override {
    return outcome_of_call(::mkdir(path.c_str(), mode));
  }

  std::error_code set_mode(const Path& path, std::uint32_t mode) override {
    return outcome_of_call(::chmod(path.c_str(), mode));
  }

  std::error_code rename(const Path& from, const Path& to) override {
    return outcome_of_call(::rename(from.c_str(), to.c_str()));
  }

  std::error_code move_folder(const Path& from, const Path& to) override {
    if (const auto error = rename(from, to); error != std::errc::cross_device_link) return error;
    const Path draft = to.parent_path() / ("copy-of-" + from.filename().string());
    try {
      fs::remove_all(draft);
      copy_and_sync(from, draft);
      fs::rename(draft, to);
    } catch (const fs::filesystem_error& failure) {
      remove_all(draft);
      return failure.code();
    }
    // The original goes only once the copy is sure to stay.
    if (!sync_folder(to.parent_path())) remove_all(from);
    return {};
  }

  std::error_code remove_all(const Path& path) override {
    std::error_code error;
    fs::remove_all(path, error);
    return error;
  }

  std::error_code sync_folder(const Path& folder) override {
    const auto error = sync(folder);
    // Some network file systems have no such thing, since their server makes each change last.
    return error == std::errc::invalid_argument ? std::error_code() : error;
  }

  DiskResult<Path> absolute(const Path& path) override {
    DiskResult<Path> found;
    found.value = fs::absolute(path, found.error);
    return found;
  }

  Path temporary_folder() override {
    std::error_code error;
    const Path folder = fs::temp_directory_path(error);
    return error ? "/tmp" : folder;
  }

  std::string environment_variable(const char* name) override {
    const char* const value = std::getenv(name);
    return value == nullptr ? "" : value;
  }

  std::uint32_t user() override { return ::geteuid(); }

  MachineIdentity machine() override {
    std::array<char, 256> name{};
    if (::gethostname(name.data(), name.size() - 1) != 0) name = {};
    return {first_word_in("/etc/machine-id"), name.data(), first_word_in("/proc/sys/kernel/random/boot_id")};
  }

  bool is_real() const override { return true; }

 private:
  std::error_code sync(const Path& path) {
    const auto opened = open(path, Access::read);
    return opened.error ? opened.error : opened.value->sync();
  }

  /// Failures are thrown.
  void copy_and_sync(const Path& from, const Path& to) {
    const auto check = [](std::error_code error) {
      if (error) throw fs::filesystem_error("cannot sync", error);
    };
    fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    for (const auto& entry : fs::recursive_directory_iterator(from)) {
      const Path copy = to / entry.path().lexically_relative(from);
      if (fs::is_directory(entry.symlink_status())) check(sync_folder(copy));
      if (!fs::is_regular_file(entry.symlink_status())) continue;
      fs::last_write_time(copy, entry.last_write_time());
      check(sync(copy));
    }
    check(sync_folder(to));
  }
};

}  // namespace

Disk& system_disk() {
  static constinit SystemDisk disk;
  return disk;
}

}  // namespace weir::client
