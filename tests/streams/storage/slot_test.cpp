#include <cstdlib>

#include <unistd.h>

#include "streams/src/storage/default_directory.hpp"
#include "streams/src/storage/slot_origin.hpp"
#include "streams/src/storage/state_directory.hpp"
#include "tests/streams/support/state_rig.hpp"
#include "tests/support/catch.hpp"

// Where a slot is, whose it is, and what happens when it is copied or deleted.

namespace weir::test::slot_test {
namespace {

namespace fs = std::filesystem;
namespace ws = streams;
using namespace std::chrono_literals;
using Sums = std::map<ws::TaskId, std::int64_t>;

/// Sets or unsets an environment variable for as long as it lives.
class Variable {
 public:
  Variable(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const char* const found = std::getenv(name)) before_ = found;
    set(value);
  }
  ~Variable() { set(before_); }

 private:
  void set(const std::optional<std::string>& value) const {
    value ? setenv(name_, value->c_str(), 1) : unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> before_;
};

Result<std::unique_ptr<ws::LocalStorage>> open_in(const fs::path& state_dir) {
  return ws::LocalStorage::open({state_dir, "app", 64 << 20});
}

void leave_a_store(std::unique_ptr<ws::LocalStorage> storage) {
  ws::StateRegistry registry(std::move(storage));
  const auto state = registry.try_lease({});
  state->open(std::vector{store_named("s")});
  commit(state->at("s"), {{"k", "v"}}, 5);
}

TEST_CASE("A copy of a slot takes a new process id, and keeps the stores", "[state][slot]") {
  StateRig rig;
  const TemporaryDirectory other;
  leave_a_store(rig.open_storage().value());
  const Uuid id = rig.open_storage().value()->process_id();
  fs::copy(rig.directory.path(), other.path() / "copy", fs::copy_options::recursive);
  const Uuid of_copy = open_in(other.path() / "copy").value()->process_id();
  CHECK(of_copy != id);
  CHECK(ws::StateRegistry(open_in(other.path() / "copy").value()).offset_sums() == Sums{{{}, 5}});
  // As when its volume is mounted elsewhere.
  fs::rename(other.path() / "copy", other.path() / "moved");
  CHECK(open_in(other.path() / "moved").value()->process_id() == of_copy);
  CHECK(rig.open_storage().value()->process_id() == id);
}

TEST_CASE("A slot outlasts reboots and containers, but not the cloning of its disk", "[state][slot]") {
  const auto origin = ws::SlotOrigin::from_text("12 34.5\nboot\n8:1\nhost\n");
  CHECK(origin.text() == "12 34.5\nboot\n8:1\nhost\n");
  CHECK(ws::SlotOrigin{"12 34.5", "next boot", "8:2", "host"}.continues(origin));
  CHECK(ws::SlotOrigin{"12 34.5", "boot", "8:1", "container"}.continues(origin));
  CHECK_FALSE(ws::SlotOrigin{"12 34.5", "other boot", "8:1", "other host"}.continues(origin));
  CHECK_FALSE(ws::SlotOrigin{"12 34.5", "boot", "8:2", "host"}.continues(origin));
  CHECK_FALSE(ws::SlotOrigin{"12 99.9", "boot", "8:1", "host"}.continues(origin));
}

TEST_CASE("A slot that is deleted while in use is made again, away from whoever has taken its place", "[state][slot]") {
  StateRig rig;
  const std::vector stores{store_named("s")};
  const auto state = rig.lease(stores);
  fs::remove_all(rig.directory.path());
  const bool is_taken = GENERATE(false, true);
  const auto newcomer = is_taken ? ws::StateDirectory::open(rig.directory.path(), "app", {}).value() : nullptr;
  if (is_taken) fs::create_directory(newcomer->database_path());
  SECTION("a save finds out") {
    CHECK_THROWS_WITH(commit(state->at("s"), numbered(0, 5000), 5000), mentions("damaged"));
  }
  SECTION("the regular check does") {
    rig.registry->keep_directory({});
    rig.registry->keep_directory({});
  }
  CHECK(rig.registry->damage_count() == 1);
  state->open(stores);
  commit(state->at("s"), numbered(0, 5000), 5000);
  CHECK(rig.registry->directory() == rig.slot(is_taken ? 1 : 0).string());
  CHECK(fs::exists(rig.slot() / "stores" / "rocksdb-1") == is_taken);
}

TEST_CASE("The stores of a slot that nobody has taken for long are deleted", "[state][slot]") {
  StateRig rig;
  auto first = rig.open_storage().value();
  fs::create_directory(rig.slot(1));
  auto& registry = rig.restart();
  leave_a_store(std::move(first));
  const bool is_old = GENERATE(false, true);
  for (const fs::path& file : rig.files()) {
    fs::last_write_time(file, fs::file_time_type::clock::now() - (is_old ? 3h : 1h));
  }
  const auto limit = std::chrono::system_clock::now().time_since_epoch() - 2h;
  registry.clean_abandoned_slots(std::chrono::floor<client::Millis>(limit).count());
  CHECK(ws::StateRegistry(rig.open_storage().value()).offset_sums().empty() == is_old);
}

TEST_CASE("The default state.dir is the service's, or else in the XDG state folder", "[state][slot]") {
  const Variable no_service("STATE_DIRECTORY", std::nullopt);
  const Variable relative("XDG_STATE_HOME", "relative");
  const Variable homeless("HOME", std::nullopt);
  CHECK_THAT(open_in({}).error().message(), mentions("HOME") && mentions("set state.dir"));
  const Variable home("HOME", "/home");
  CHECK(ws::default_state_dir().value().string() == "/home/.local/state/weir-streams");
  const Variable xdg("XDG_STATE_HOME", "/xdg");
  CHECK(ws::default_state_dir().value().string() == "/xdg/weir-streams");
  const Variable service("STATE_DIRECTORY", "/first:/second");
  CHECK(ws::default_state_dir().value().string() == "/first");
}

TEST_CASE("The default state.dir is closed to other users, and must not be theirs", "[state][slot]") {
  const TemporaryDirectory scratch;
  const fs::path folder = scratch.path() / "new" / "state" / "app";
  const Variable service("STATE_DIRECTORY", folder.parent_path().string());
  open_in({}).value();
  for (const fs::path& path : {folder.parent_path(), folder, folder / "slot-0"}) {
    CHECK(fs::status(path).permissions() == fs::perms::owner_all);
  }
  fs::permissions(folder, fs::perms::all);
  open_in({}).value();
  CHECK(fs::status(folder).permissions() == fs::perms::owner_all);

  // Only root can give a folder away. For anyone else, the root folder is another's.
  if (geteuid() == 0) {
    REQUIRE(chown(folder.c_str(), 4242, 4242) == 0);
  } else {
    fs::remove_all(folder);
    fs::create_directory_symlink("/", folder);
  }
  CHECK_THAT(open_in({}).error().message(), mentions("is owned by user") && mentions("set state.dir"));
}

TEST_CASE("State in the temporary directory moves to the default place, unless others could write it",
          "[state][slot]") {
  const TemporaryDirectory scratch;
  const fs::path former = scratch.path() / "weir-streams";
  const Variable temporary("TMPDIR", scratch.path().string());
  const Variable service("STATE_DIRECTORY", (scratch.path() / "state").string());
  auto still_running = open_in(former).value();
  fs::create_directory(former / "app" / "slot-1");
  leave_a_store(open_in(former).value());
  const bool is_exposed = GENERATE(false, true);
  if (is_exposed) fs::permissions(former / "app", fs::perms::all);

  CHECK(ws::StateRegistry(open_in({}).value()).offset_sums() == (is_exposed ? Sums{} : Sums{{{}, 5}}));
  CHECK(fs::exists(former / "app" / "slot-0"));
  CHECK(fs::exists(former / "app" / "slot-1") == is_exposed);
}

}  // namespace
}  // namespace weir::test::slot_test
