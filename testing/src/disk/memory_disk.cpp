#include "testing/src/disk/memory_disk.hpp"

#include <algorithm>
#include <random>
#include <string_view>
#include <utility>
#include <vector>

#include "client/src/host/host.hpp"
#include "testing/src/disk/disk_node.hpp"

namespace weir::testing {

struct DiskMachine {
  std::string name{};
  std::int64_t boots = 1;
  std::uint64_t last_inode = 0;
  DiskNode::Pointer root{};
};

namespace {

using client::DiskResult;
using client::FileStatus;

constexpr std::uint32_t only_user = 1000;

std::error_code refusal(std::errc why) { return std::make_error_code(why); }

DiskNode::Pointer make_node(DiskMachine& machine, FileStatus::Kind kind, std::uint32_t mode, Timestamp time) {
  return std::make_shared<DiskNode>(FileStatus{
      .kind = kind, .id = {8, 1, ++machine.last_inode}, .written_at = time, .owner = only_user, .mode = mode});
}

struct OpenNode {
  DiskNode::Pointer node{};
  bool has_lock = false;
};

/// What a mount shares with the files that it has opened.
struct DiskUser {
  std::shared_ptr<DiskMachine> machine{};
  std::function<void()> before_write{};
  std::vector<OpenNode*> open_nodes{};
  bool is_cut = false;

  /// Returns the time of the write. It may move the process to other nodes, so look them up afterwards.
  Timestamp begin_write() const {
    if (!is_cut && before_write) before_write();
    return client::host().wall_time();
  }

  void cut() {
    if (std::exchange(is_cut, true)) return;
    DiskNode::Copies copies;
    machine = std::make_shared<DiskMachine>(*machine);
    machine->root = machine->root->copy(copies);
    for (OpenNode* each : open_nodes) {
      const auto shared = std::exchange(each->node, each->node->copy(copies));
      if (each->has_lock) shared->is_locked = false;
    }
  }
};

class MemoryFile final : public client::File {
 public:
  MemoryFile(std::shared_ptr<DiskUser> user, DiskNode::Pointer node, client::Disk::Access access)
      : user_(std::move(user)), open_{std::move(node)}, access_(access) {
    user_->open_nodes.push_back(&open_);
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  ~MemoryFile() override {
    if (open_.has_lock) open_.node->is_locked = false;
    std::erase(user_->open_nodes, &open_);
  }

  DiskResult<std::size_t> read(std::uint64_t offset, std::span<char> into) const override {
    if (access_ == Access::identify) return {.error = refusal(std::errc::bad_file_descriptor)};
    if (open_.node->is_folder()) return {.error = refusal(std::errc::is_a_directory)};
    const std::string& bytes = open_.node->bytes();
    return {offset < bytes.size() ? bytes.copy(into.data(), into.size(), offset) : 0};
  }

  std::error_code append(std::string_view bytes) override {
    if (!is_writable()) return refusal(std::errc::bad_file_descriptor);
    const Timestamp time = user_->begin_write();
    open_.node->write(open_.node->bytes().size(), std::string(bytes), time);
    return {};
  }

  std::error_code truncate(std::uint64_t size) override {
    if (!is_writable()) return refusal(std::errc::invalid_argument);
    const Timestamp time = user_->begin_write();
    open_.node->write(size, {}, time);
    return {};
  }

  std::error_code sync() override {
    if (access_ == Access::identify) return refusal(std::errc::bad_file_descriptor);
    user_->begin_write();
    open_.node->sync();
    return {};
  }

  std::error_code try_lock() override {
    if (access_ == Access::identify) return refusal(std::errc::bad_file_descriptor);
    if (open_.node->is_locked && !open_.has_lock) return refusal(std::errc::operation_would_block);
    open_.node->is_locked = open_.has_lock = true;
    return {};
  }

  DiskResult<FileStatus> status() const override { return {open_.node->status()}; }

  DiskResult<std::chrono::nanoseconds> birth() const override {
    return {std::chrono::milliseconds(open_.node->born_at())};
  }

 private:
  using Access = client::Disk::Access;

  bool is_writable() const { return access_ == Access::write || access_ == Access::overwrite; }

  std::shared_ptr<DiskUser> user_;
  OpenNode open_;
  Access access_;
};

/// Where a path leads.
struct DiskPlace {
  /// Set if the way there is barred.
  std::error_code error{};
  /// From the root to the folder that has the name. Empty for the root itself.
  std::vector<DiskNode::Pointer> folders{};
  std::string name{};
  /// Null if there is nothing of that name.
  DiskNode::Pointer node{};

  std::error_code unless_found() const { return error || node ? error : refusal(std::errc::no_such_file_or_directory); }
  DiskNode& folder() const { return *folders.back(); }
};

class MemoryMount final : public MemoryDisk::Mount {
 public:
  explicit MemoryMount(DiskUser process) : user_(std::make_shared<DiskUser>(std::move(process))) {}

  ~MemoryMount() override {
    if (!user_->open_nodes.empty()) user_->cut();
  }

  void cut() override { user_->cut(); }

  DiskResult<std::unique_ptr<client::File>> open(const Path& path, Access access) override {
    const bool writes = access == Access::write || access == Access::overwrite;
    const Timestamp time = writes ? user_->begin_write() : 0;
    DiskPlace place = find(path);
    if (const auto error = writes ? place.error : place.unless_found()) return {.error = error};
    if (!place.node) {
      place.node = make_node(*user_->machine, FileStatus::Kind::file, 0600, time);
      place.folder().relink({}, place.name, place.node, time);
    } else if (writes && place.node->is_folder()) {
      return {.error = refusal(std::errc::is_a_directory)};
    } else if (access == Access::overwrite) {
      place.node->write(0, {}, time);
    }
    return {std::make_unique<MemoryFile>(user_, place.node, access)};
  }

  DiskResult<FileStatus> status(const Path& path) override {
    const DiskPlace place = find(path);
    if (const auto error = place.unless_found()) return {.error = error};
    return {place.node->status()};
  }

  DiskResult<FileStatus> link_status(const Path& path) override { return status(path); }

  DiskResult<std::vector<std::string>> list(const Path& folder) override {
    const DiskPlace place = find(folder);
    if (const auto error = place.unless_found()) return {.error = error};
    if (!place.node->is_folder()) return {.error = refusal(std::errc::not_a_directory)};
    std::vector<std::string> names;
    names.reserve(place.node->entries().size());
    for (const auto& entry : place.node->entries()) names.push_back(entry.first);
    return {std::move(names)};
  }

  std::error_code make_folder(const Path& path, std::uint32_t mode) override {
    const Timestamp time = user_->begin_write();
    const DiskPlace place = find(path);
    if (place.error) return place.error;
    if (place.node) return refusal(std::errc::file_exists);
    place.folder().relink({}, place.name, make_node(*user_->machine, FileStatus::Kind::folder, mode, time), time);
    return {};
  }

  std::error_code set_mode(const Path& path, std::uint32_t mode) override {
    user_->begin_write();
    const DiskPlace place = find(path);
    if (place.node) place.node->set_mode(mode);
    return place.unless_found();
  }

  std::error_code rename(const Path& from, const Path& to) override {
    const Timestamp time = user_->begin_write();
    const DiskPlace source = find(from);
    const DiskPlace target = find(to);
    if (const auto error = source.unless_found()) return error;
    if (target.error || target.node == source.node) return target.error;
    if (const auto error = objection_to_renaming(source, target)) return error;
    if (&source.folder() == &target.folder()) {
      source.folder().relink(source.name, target.name, source.node, time);
      return {};
    }
    // Both are synced, so that no loss of power leaves the node in two folders or in none.
    source.folder().relink(source.name, {}, nullptr, time);
    target.folder().relink({}, target.name, source.node, time);
    source.folder().sync();
    target.folder().sync();
    return {};
  }

  std::error_code move_folder(const Path& from, const Path& to) override { return rename(from, to); }

  std::error_code remove_all(const Path& path) override {
    if (!find(path).node) return {};
    for (const std::string& name : list(path).value) remove_all(path / name);
    const Timestamp time = user_->begin_write();
    const DiskPlace place = find(path);
    if (!place.node) return {};
    if (place.folders.empty()) return refusal(std::errc::device_or_resource_busy);
    place.folder().relink(place.name, {}, nullptr, time);
    return {};
  }

  std::error_code sync_folder(const Path& folder) override {
    user_->begin_write();
    const DiskPlace place = find(folder);
    if (place.node) place.node->sync();
    return place.unless_found();
  }

  DiskResult<Path> absolute(const Path& path) override { return {"/" / path}; }
  Path temporary_folder() override { return "/tmp"; }

  std::string environment_variable(const char* name) override {
    return std::string_view(name) == "STATE_DIRECTORY" ? "/state" : "";
  }

  std::uint32_t user() override { return only_user; }

  client::MachineIdentity machine() override {
    const std::string& name = user_->machine->name;
    return {name, name, name + "-boot-" + std::to_string(user_->machine->boots)};
  }

  bool is_real() const override { return false; }

 private:
  static std::error_code objection_to_renaming(const DiskPlace& source, const DiskPlace& target) {
    if (std::ranges::count(target.folders, source.node) > 0) return refusal(std::errc::invalid_argument);
    if (!target.node) return {};
    if (source.node->is_folder() != target.node->is_folder()) {
      return refusal(target.node->is_folder() ? std::errc::is_a_directory : std::errc::not_a_directory);
    }
    return target.node->entries().empty() ? std::error_code() : refusal(std::errc::directory_not_empty);
  }

  /// The working directory is the root.
  DiskPlace find(const Path& path) const {
    DiskPlace place{.node = user_->machine->root};
    const Path normal = path.native().find("..") == std::string::npos ? Path() : ("/" / path).lexically_normal();
    for (std::string_view rest = (normal.empty() ? path : normal).native(); !rest.empty();) {
      const std::string_view name = rest.substr(0, rest.find('/'));
      rest.remove_prefix(std::min(name.size() + 1, rest.size()));
      if (name.empty() || name == ".") continue;
      if (!place.node) return {.error = place.unless_found()};
      if (!place.node->is_folder()) return {.error = refusal(std::errc::not_a_directory)};
      place.folders.push_back(std::exchange(place.node, nullptr));
      place.name = name;
      const DiskNode::Entries& entries = place.folder().entries();
      if (const auto entry = entries.find(name); entry != entries.end()) place.node = entry->second;
    }
    return place;
  }

  std::shared_ptr<DiskUser> user_;
};

}  // namespace

MemoryDisk::Mount::~Mount() = default;

MemoryDisk::MemoryDisk(std::string machine_name) : machine_(std::make_shared<DiskMachine>()) {
  machine_->name = std::move(machine_name);
  machine_->root = make_node(*machine_, FileStatus::Kind::folder, 0755, 0);
}

std::unique_ptr<MemoryDisk::Mount> MemoryDisk::mount(std::function<void()> before_write) {
  return std::make_unique<MemoryMount>(DiskUser{machine_, std::move(before_write)});
}

bool MemoryDisk::lose_power(std::uint64_t seed) {
  ++machine_->boots;
  std::mt19937_64 random(seed);
  // Half of the time, each file and folder has a fate of its own.
  const auto kept = static_cast<DiskNode::Kept>(std::min<std::uint64_t>(random() % 4, 2));
  return machine_->root->lose_power(kept, random);
}

bool MemoryDisk::wipe() {
  const auto empty = make_node(*machine_, FileStatus::Kind::folder, 0755, 0);
  return !std::exchange(machine_->root, empty)->entries().empty();
}

}  // namespace weir::testing
