#include "testing/src/disk/memory_disk.hpp"

#include <set>
#include <string>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/temporary_directory.hpp"
#include "tests/testing/disk_process.hpp"

namespace weir::test::memory_disk_test {
namespace {

using client::Disk;
using testing::MemoryDisk;
using Access = Disk::Access;
using Names = std::vector<std::string>;
using Outcomes = std::set<std::string>;

std::unique_ptr<client::File> put(Disk& disk, const Disk::Path& path, std::string_view text) {
  auto opened = disk.open(path, Access::overwrite);
  REQUIRE(!opened.error);
  REQUIRE(!opened.value->append(text));
  return std::move(opened.value);
}

std::string text_in(const client::File& file, std::uint64_t offset = 0, std::size_t size = 100) {
  std::string text(size, 0);
  const auto count = file.read(offset, text);
  REQUIRE(!count.error);
  return text.substr(0, count.value);
}

std::string text_at(Disk& disk, const Disk::Path& path) {
  const auto opened = disk.open(path, Access::read);
  return opened.error ? "(none)" : text_in(*opened.value);
}

/// An empty folder on each kind of disk in turn.
struct EitherDisk {
  TemporaryDirectory real;
  MemoryDisk simulated{"machine"};
  std::unique_ptr<MemoryDisk::Mount> mount = simulated.mount({});
  bool is_real = GENERATE(true, false);
  Disk& disk = is_real ? client::host().disk() : *mount;
  Disk::Path root = is_real ? real.path() : "/";
};

TEST_CASE_METHOD(EitherDisk, "A file is appended to, read at an offset and truncated", "[disk]") {
  CHECK(disk.is_real() == is_real);
  const auto file = put(disk, root / "f", "hello");
  CHECK(!file->append(" world"));
  CHECK(!file->sync());
  CHECK(text_in(*file, 3, 4) == "lo w");
  CHECK(text_in(*file, 6) == "world");
  CHECK(text_in(*file, 99).empty());
  CHECK(!file->truncate(2));
  CHECK(!file->append("y"));
  CHECK(!disk.open(root / "f", Access::write).value->append("!"));
  CHECK(!file->truncate(5));
  CHECK(text_at(disk, root / "f") == std::string("hey!\0", 5));

  const client::FileStatus status = disk.status(root / "f").value;
  CHECK(status.kind == client::FileStatus::Kind::file);
  CHECK(status.size == 5);
  CHECK(status.mode == 0600);
  CHECK(status.owner == disk.user());
  CHECK(disk.open(root / "f", Access::read).value->append("x") == std::errc::bad_file_descriptor);
  CHECK(text_in(*disk.open(root / "f", Access::overwrite).value).empty());
}

TEST_CASE_METHOD(EitherDisk, "An open file keeps its bytes and identity when it is renamed or removed", "[disk]") {
  const auto first = put(disk, root / "a", "first");
  const auto second = put(disk, root / "b", "second");
  CHECK(first->status().value.id != second->status().value.id);
  CHECK(!disk.rename(root / "a", root / "b"));
  CHECK(disk.list(root).value == Names{"b"});
  CHECK(disk.status(root / "b").value.id == first->status().value.id);
  CHECK(!disk.remove_all(root / "b"));
  CHECK(!first->append("!"));
  CHECK(text_in(*first) == "first!");
  CHECK(text_in(*second) == "second");
}

TEST_CASE_METHOD(EitherDisk, "Folders are made, listed, moved and removed", "[disk]") {
  for (const char* name : {"b", "a", "a/inner"}) CHECK(!disk.make_folder(root / name, 0700));
  put(disk, root / "a/inner/f", "text");
  CHECK(disk.list(root).value == Names{"a", "b"});
  const auto folder = disk.open(root / "a", Access::identify).value;
  CHECK(!disk.move_folder(root / "a", root / "b/moved"));
  CHECK(disk.link_status(root / "b/moved").value.id == folder->status().value.id);
  CHECK(text_at(disk, root / "b/./moved/../moved//inner/f") == "text");
  CHECK(!disk.set_mode(root / "b", 0750));
  CHECK(disk.status(root / "b").value.mode == 0750);
  CHECK(!disk.sync_folder(root / "b"));
  CHECK(!disk.remove_all(root / "b"));
  CHECK(!disk.remove_all(root / "b"));
  CHECK(disk.list(root).value.empty());
  CHECK(disk.absolute("relative").value.is_absolute());
}

TEST_CASE_METHOD(EitherDisk, "Both disks refuse the same things with the same codes", "[disk]") {
  using std::errc;
  for (const char* name : {"empty", "full"}) CHECK(!disk.make_folder(root / name, 0700));
  put(disk, root / "full/f", "");
  CHECK(disk.open(root / "none", Access::read).error == errc::no_such_file_or_directory);
  CHECK(disk.open(root / "none/f", Access::write).error == errc::no_such_file_or_directory);
  CHECK(disk.open(root / "full", Access::write).error == errc::is_a_directory);
  CHECK(disk.status(root / "full/f/below").error == errc::not_a_directory);
  CHECK(disk.list(root / "full/f").error == errc::not_a_directory);
  CHECK(disk.make_folder(root / "full", 0700) == errc::file_exists);
  CHECK(disk.make_folder(root / "none/below", 0700) == errc::no_such_file_or_directory);
  CHECK(disk.sync_folder(root / "none") == errc::no_such_file_or_directory);
  CHECK(disk.rename(root / "none", root / "other") == errc::no_such_file_or_directory);
  CHECK(disk.rename(root / "empty", root / "full") == errc::directory_not_empty);
  CHECK(disk.rename(root / "empty", root / "full/f") == errc::not_a_directory);
  CHECK(disk.rename(root / "full/f", root / "empty") == errc::is_a_directory);
  CHECK(disk.rename(root / "full", root / "full/inner") == errc::invalid_argument);
}

TEST_CASE_METHOD(EitherDisk, "A lock keeps out all others until its file is closed", "[disk]") {
  auto holder = put(disk, root / "lock", "");
  CHECK(!holder->try_lock());
  CHECK(!holder->try_lock());
  CHECK(put(disk, root / "lock", "")->try_lock() == std::errc::operation_would_block);
  const auto waiter = put(disk, root / "lock", "");
  CHECK(waiter->try_lock() == std::errc::operation_would_block);
  holder.reset();
  CHECK(!waiter->try_lock());
}

TEST_CASE("A process that has died loses its locks, and changes only a copy of the disk", "[disk]") {
  MemoryDisk machine("machine");
  DiskProcess dying(machine, 3);
  auto file = put(dying.disk(), "/f", "before");
  CHECK(!file->try_lock());
  CHECK(!file->append(" after"));
  CHECK(!dying.is_alive());
  CHECK(text_at(dying.disk(), "/f") == "before after");
  CHECK(!dying.disk().remove_all("/f"));
  CHECK(dying.writes() == 3);

  const auto next = machine.mount({});
  const auto heir = next->open("/f", Access::write).value;
  CHECK(text_in(*heir) == "before");
  CHECK(!heir->try_lock());
  file.reset();
  CHECK(next->open("/f", Access::write).value->try_lock() == std::errc::operation_would_block);
}

/// What the root's files hold after `work` and a loss of power.
std::string after_power_loss(std::uint64_t seed, const std::function<void(Disk&)>& work) {
  MemoryDisk machine("machine");
  const auto describe = [&] {
    const auto mount = machine.mount({});
    std::string text;
    for (const std::string& name : mount->list("/").value) text += name + "=" + text_at(*mount, name) + ";";
    return text;
  };
  work(*machine.mount({}));
  const std::string before = describe();
  const bool has_lost = machine.lose_power(seed);
  std::string after = describe();
  CHECK(has_lost == (after != before));
  CHECK(!machine.lose_power(seed + 1));
  return after;
}

Outcomes outcomes_of(const std::function<void(Disk&)>& work) {
  Outcomes outcomes;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const std::string outcome = after_power_loss(seed, work);
    CHECK(after_power_loss(seed, work) == outcome);
    outcomes.insert(outcome);
  }
  return outcomes;
}

TEST_CASE("A loss of power keeps what was synced, and any prefix of the rest", "[disk]") {
  CHECK(outcomes_of([](Disk& disk) {
          const auto file = put(disk, "/f", "ab");
          file->sync();
          disk.sync_folder("/");
          file->append("cd");
          file->truncate(1);
        }) == Outcomes{"f=ab;", "f=abc;", "f=abcd;", "f=a;"});
}

TEST_CASE("A loss of power treats a file's name and its bytes apart", "[disk]") {
  const bool syncs_file = GENERATE(false, true);
  const bool syncs_folder = GENERATE(false, true);
  Outcomes expected{"f=x;"};
  if (!syncs_file) expected.insert("f=;");
  if (!syncs_folder) expected.insert({"", "new=x;"});
  if (!syncs_file && !syncs_folder) expected.insert("new=;");
  CHECK(outcomes_of([&](Disk& disk) {
          const auto file = put(disk, "/new", "x");
          if (syncs_file) file->sync();
          disk.rename("/new", "/f");
          if (syncs_folder) disk.sync_folder("/");
        }) == expected);
}

TEST_CASE("The power may fail, and the disk be wiped, just before a write", "[disk]") {
  MemoryDisk machine("machine");
  const client::MachineIdentity before = machine.mount({})->machine();
  put(*machine.mount({}), "/f", "text")->sync();
  machine.mount({})->sync_folder("/");
  std::unique_ptr<MemoryDisk::Mount> mount;
  mount = machine.mount([&] {
    mount->cut();
    CHECK(!machine.lose_power(1));
    CHECK(machine.wipe());
  });
  CHECK(!mount->rename("/f", "/g"));
  CHECK(text_at(*mount, "/g") == "text");
  CHECK(!machine.wipe());
  const client::MachineIdentity after = machine.mount({})->machine();
  CHECK(after.name == before.name);
  CHECK(after.boot != before.boot);
}

TEST_CASE("A simulated file's times are those of the host", "[disk]") {
  MemoryDisk machine("machine");
  DiskProcess process(machine);
  process.wall_clock = 5;
  const auto file = put(process.disk(), "/f", "");
  process.wall_clock = 9;
  file->append("x");
  CHECK(file->birth().value == std::chrono::milliseconds(5));
  CHECK(file->status().value.written_at == 9);
}

}  // namespace
}  // namespace weir::test::memory_disk_test
