#include "streams/src/storage/state_directory.hpp"

#include <csignal>
#include <fstream>
#include <sstream>

#include "streams/src/base/failure.hpp"
#include "streams/src/storage/database_engine.hpp"
#include "tests/streams/support/disk_faults.hpp"
#include "tests/streams/support/state_rig.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace weir::test::state_directory_test {
namespace {

namespace fs = std::filesystem;
namespace ws = streams;
using namespace std::chrono_literals;
using Sums = std::map<ws::TaskId, std::int64_t>;

const std::vector one_store{store_named("s")};

Contents snapshot_of(const StateRig& rig) {
  Contents files;
  for (const fs::path& path : rig.files()) files[path] = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  return files;
}

/// Leaves task 0_0 on disk at offset 20,000, in a table file.
void fill_and_close(StateRig& rig) {
  commit(rig.lease(one_store)->at("s"), numbered(0, 20'000), 20'000);
  rig.registry.reset();
}

TEST_CASE("Each instance locks the first free slot, and gets the process id that is kept there", "[state]") {
  StateRig rig;
  auto first = rig.open_storage().value();
  const auto second = rig.open_storage().value();
  const Uuid first_id = first->process_id();
  CHECK(first_id != second->process_id());
  first.reset();
  CHECK(rig.open_storage().value()->process_id() == first_id);
  CHECK(!fs::exists(rig.slot(2)));

  std::ofstream(rig.slot() / "process-id") << "garbage";
  CHECK(!rig.open_storage().value()->process_id().is_zero());
  CHECK_THAT(rig.warnings(), mentions("process id"));
}

TEST_CASE("A state directory that cannot be made is an error that names it", "[state]") {
  const StateRig rig;
  std::ofstream(rig.directory.path() / "file") << "x";
  CHECK_THAT(ws::StateDirectory::open(rig.directory.path() / "file" / "state", "app", {}).error().message(),
             mentions("state.dir: cannot create " + (rig.directory.path() / "file").string()));
  CHECK(ws::StateDirectory::open(rig.directory.path(), "..", {}).error().code() == ErrorCode::invalid_config);
}

TEST_CASE("A newer format is refused untouched", "[state]") {
  StateRig rig;
  fill_and_close(rig);
  std::ofstream(rig.slot() / "format") << ws::StateDirectory::format_version + 1 << "\nwhatever it adds\n";
  const Contents before = snapshot_of(rig);
  CHECK_THAT(rig.open_storage().error().message(), mentions("has format 3"));
  CHECK(!ws::StateDirectory::clean_free_slots(rig.directory.path(), "app"));
  CHECK((snapshot_of(rig) == before));
}

TEST_CASE("Damage that shows at the start empties the stores, with a warning", "[state]") {
  StateRig rig;
  fill_and_close(rig);
  const fs::path database = rig.files("CURRENT").at(0).parent_path();
  SECTION("a table is cut short") { fs::resize_file(rig.files(".sst").at(0), 100); }
  SECTION("a table is gone") { fs::remove(rig.files(".sst").at(0)); }
  SECTION("the checkpoint's block is overwritten") { overwrite(rig.files(".sst").at(0), 10); }
  SECTION("the file that names the manifest is gone") { fs::remove(database / "CURRENT"); }
  SECTION("all files are overwritten") {
    for (const fs::path& file : rig.files()) overwrite(file, 0);
  }
  SECTION("the manifest has lost a table, but the log has a later write") {
    rig.restart();
    std::string name;
    std::ifstream(database / "CURRENT") >> name;
    const auto size = fs::file_size(database / name);
    commit(rig.lease(one_store)->at("s"), numbered(0, 5000, "lost"), 30'000);
    commit(rig.lease(one_store)->at("s"), numbered(0, 1, "logged"), 30'001);
    rig.registry.reset();
    fs::resize_file(database / name, size);
  }
  CHECK(rig.restart().offset_sums()[{}] == 0);
  CHECK(contents_of(rig.lease(one_store)->at("s")).empty());
  CHECK_THAT(rig.warnings(), mentions("rebuilt"));

  commit(rig.lease(one_store)->at("s"), {{"k", "v"}}, 1);
  CHECK(rig.restart().offset_sums() == Sums{{{}, 1}});
}

TEST_CASE("Damage that shows at a later read stops all commits until the stores are opened again", "[state]") {
  StateRig rig;
  fill_and_close(rig);
  const fs::path table = rig.files(".sst").at(0);
  overwrite(table, static_cast<std::streamoff>(fs::file_size(table) / 3));
  auto state = rig.lease(one_store);
  auto other = rig.lease(one_store, {0, 1});
  REQUIRE(state->at("s").changelog_offset() == 20'000);

  const bool scans = GENERATE(true, false);
  const auto failure = failure_of([&] {
    if (scans) contents_of(state->at("s"));
    for (std::int64_t n = 0; n < 20'000; n += 10) state->at("s").get(key_of(n));
  });
  REQUIRE((failure && ws::is_state_damage(*failure)));
  CHECK_THAT(rig.warnings(), mentions("is damaged"));
  CHECK_THROWS(other->at("s").check());
  CHECK(rig.registry->offset_sums().empty());

  state->open(one_store);
  CHECK(state->at("s").changelog_offset() == 0);
  commit(state->at("s"), {{"k", "v"}}, 1);
  other->open(one_store);
  CHECK(!fs::exists(table.parent_path()));
  state = other = nullptr;
  CHECK(rig.restart().offset_sums() == Sums{{{}, 1}});
}

TEST_CASE("A write that the disk refuses saves nothing, and fails each commit until there is room", "[state]") {
  StateRig rig;
  // The few go to RocksDB's log. It takes this failure there for a broken disk, and writes nothing until it is
  // reopened.
  const std::int64_t count = GENERATE(500, 5000, 5001);
  const bool gets_room = count == 5001;
  Contents writes;
  for (std::int64_t n = 0; n < count; ++n) writes[key_of(n)] = to_string(Uuid::random()) + std::string(200, 'v');
  auto state = rig.lease(one_store);
  commit(state->at("s"), {{key_of(0), "old"}}, 10'000);
  std::optional<Error> first;
  std::optional<Error> second;
  {
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    const ResourceLimit limit(RLIMIT_FSIZE, 50'000);
    first = failure_of([&] { commit(state->at("s"), writes, 20'000); });
    second = failure_of([&] { state->at("s").check(); });
    if (!gets_room) {
      state.reset();
      rig.registry.reset();
    }
    std::signal(SIGXFSZ, handler);
  }
  REQUIRE((first && second));
  CHECK_THAT(first->message(), mentions("cannot write the state in " + rig.slot().string()));
  CHECK(!ws::is_state_damage(*first));
  if (gets_room) state->at("s").check();
  state.reset();
  CHECK(rig.restart().offset_sums() == Sums{{{}, gets_room ? 20'000 : 10'000}});
  CHECK((contents_of(rig.lease(one_store)->at("s")) == (gets_room ? writes : Contents{{key_of(0), "old"}})));
}

TEST_CASE("A store whose layout has changed is rebuilt, and one that the task has lost is erased", "[state]") {
  StateRig rig;
  const auto windows = [](std::int64_t retention) {
    return store_named("w", ws::Storage::rocksdb(), {detail::StoreKind::window, retention});
  };
  {
    const auto state = rig.lease({windows(1000), store_named("s"), store_named("gone")});
    commit(state->at("w"), {}, 1);
    commit(state->at("s"), {{"k", "v"}}, 10);
    commit(state->at("gone"), {{"k", "v"}}, 100);
  }
  CHECK(rig.restart().offset_sums() == Sums{{{}, 111}});
  rig.lease({windows(2000), store_named("s")});
  CHECK_THAT(rig.warnings(), mentions("store w is rebuilt from its changelog: its kind or retention has changed"));
  CHECK(rig.restart().offset_sums() == Sums{{{}, 10}});
}

TEST_CASE("The state of tasks that have moved is erased after the delay, also that of earlier runs", "[state]") {
  MapStorage map;
  StateRig rig;
  for (const std::int32_t task : {0, 1, 2}) commit(rig.lease(one_store, {0, task})->at("s"), {{"k", "v"}}, 5);
  rig.lease({store_named("own", map.storage())}, {1, 0});
  REQUIRE(fs::exists(rig.slot() / "stores" / "1_0"));

  auto& registry = rig.restart();
  auto running = rig.lease(one_store, {0, 0});
  rig.lease(one_store, {0, 1});
  registry.remove_unused(client::Time(), 10min);
  registry.remove_unused(client::Time() + 9min, 10min);
  CHECK(registry.offset_sums() == Sums{{{0, 0}, 5}, {{0, 1}, 5}, {{0, 2}, 5}});
  registry.remove_unused(client::Time() + 10min, 10min);
  CHECK(registry.offset_sums() == Sums{{{0, 0}, 5}});
  CHECK(!fs::exists(rig.slot() / "stores" / "1_0"));
  running.reset();
  CHECK(rig.restart().offset_sums() == Sums{{{0, 0}, 5}});
}

TEST_CASE("The last lease to end closes the directory, although a query still has a store", "[state]") {
  StateRig rig;
  auto state = rig.lease(one_store);
  const auto query = rig.registry->find({}, "s");
  rig.registry->close();
  CHECK(!rig.registry->try_lease({0, 1}));
  commit(state->at("s"), {{"k", "v"}}, 1);
  state.reset();
  CHECK(query->copy("k").error().code() == ErrorCode::closed);
  CHECK(ws::StateRegistry(rig.open_storage().value()).offset_sums() == Sums{{{}, 1}});
}

TEST_CASE("The table files that saves have opened are merged and closed again", "[state]") {
  const auto open_tables = [] {
    std::size_t count = 0;
    for (const auto& descriptor : fs::directory_iterator("/proc/self/fd")) {
      std::error_code closed_meanwhile;
      if (fs::read_symlink(descriptor, closed_meanwhile).string().find(".sst") != std::string::npos) ++count;
    }
    return count;
  };
  StateRig rig;
  rig.memory = 256 << 10;
  rig.restart();
  const auto state = rig.lease(one_store);
  std::size_t most = 0;
  bool have_fallen = false;
  // RocksDB merges in the background, but it stops writes long before the last of these.
  for (std::int64_t save = 1; save <= 1000 && !have_fallen; ++save) {
    commit(state->at("s"), numbered(save * 100, 100, std::string(1000, 'v')), save);
    state->at("s").save();
    const std::size_t open = open_tables();
    most = std::max(most, open);
    have_fallen = open + 20 < most;
  }
  CHECK(have_fallen);
}

TEST_CASE("Cleaning up spares the slots of other instances", "[state]") {
  StateRig rig;
  fill_and_close(rig);
  auto& registry = rig.restart();
  REQUIRE(ws::StateDirectory::clean_free_slots(rig.directory.path(), "app"));
  CHECK(rig.table_bytes() > 0);
  SECTION("its own") {
    REQUIRE(registry.clean_up());
    CHECK(rig.lease(one_store)->at("s").changelog_offset() == 0);
  }
  SECTION("a free one") {
    registry.close();
    REQUIRE(ws::StateDirectory::clean_free_slots(rig.directory.path(), "app"));
  }
  CHECK(rig.restart().offset_sums().empty());
  CHECK(rig.warnings().empty());
}

TEST_CASE("A thousand stores open with a thousand file descriptors", "[state]") {
  const ResourceLimit limit(RLIMIT_NOFILE, 1024);
  StateRig rig;
  std::vector<ws::PlannedStore> stores;
  stores.reserve(10);
  const auto storage = GENERATE(ws::Storage::on_disk(), ws::Storage::rocksdb());
  for (int n = 0; n < 10; ++n) stores.push_back(store_named(key_of(n), storage));
  int intact = 0;
  for (const bool writes : {true, false}) {
    rig.restart();
    for (std::int32_t task = 0; task < 100; ++task) {
      const auto state = rig.lease(stores, {0, task});
      for (const auto& store : stores) {
        const Contents own{{store.spec.name, key_of(task)}};
        if (writes) commit(state->at(store.spec.name), own, 1);
        if (!writes && contents_of(state->at(store.spec.name)) == own) ++intact;
      }
    }
  }
  CHECK(intact == 1000);
}

const detail::StoreLayout sample_windows{detail::StoreKind::window, 3'600'000};
const detail::StoreLayout sample_sessions{detail::StoreKind::session, 60'000};
const std::vector sample_stores{store_named("counts", ws::Storage::on_disk()),
                                store_named("windows", ws::Storage::on_disk(), sample_windows),
                                store_named("sessions", ws::Storage::rocksdb(), sample_sessions)};
const ws::ChangelogIdentity sample_identity{"cluster", {{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}}};

std::string sample_key(const detail::StoreLayout& layout) {
  std::string key;
  layout.join({{"k\0y", 3}, 5'000'000, 3}, key);
  return key;
}

/// In format 1 it left both a table file and writes that were only in RocksDB's log.
void write_sample(StateRig& rig) {
  const auto state = rig.lease(sample_stores, {1, 2});
  for (const auto& store : sample_stores) state->at(store.spec.name).reset(sample_identity);
  commit(state->at("counts"), numbered(0, 2100), 10'000);
  ws::UncommittedStore counts(state->at("counts"));
  counts.put(key_of(0), std::nullopt, 0);
  counts.commit(10'001);
  commit(state->at("windows"), {{sample_key(sample_windows), "w"}}, 20);
  commit(state->at("sessions"), {{sample_key(sample_sessions), "s"}}, 300);
  ws::WriteBuffer global;
  global.put("g", "", 9);
  rig.lease(one_store, ws::StateRegistry::global_task)->at("s").commit(global, std::vector<std::int64_t>{4, 0, 6});
}

// A fixture is a copy of what write_sample() leaves, less RocksDB's OPTIONS files and the slot's notes of its
// machine and time. Never change one.
TEST_CASE("The state directories of all versions can be read", "[state]") {
  StateRig rig;
  const int format = GENERATE(range(0, ws::StateDirectory::format_version + 1));
  if (format == 0) {
    write_sample(rig);
  } else {
    fs::copy(source_path(fmt::format("tests/streams/storage/fixtures/format-{}", format)), rig.directory.path(),
             fs::copy_options::recursive);
  }
  if (GENERATE(false, true)) {
    rig.restart();
    rig.lease(sample_stores, {1, 2})->maintain({});
    rig.registry.reset();
    CHECK(rig.log_files().size() == 2);
    CHECK(snapshot_of(rig).at(rig.slot() / "format") == "2\n");
    const auto database = ws::Database::open({rig.slot() / "stores" / "rocksdb-1", 1 << 20}).value();
    for (const auto& store : ws::list_stores(*database)) CHECK((store.name == "sessions" || store.name == "s"));
  }
  CHECK(rig.restart().offset_sums() == Sums{{{1, 2}, 10'321}});
  const auto state = rig.lease(sample_stores, {1, 2});
  CHECK((contents_of(state->at("counts")) == numbered(1, 2099)));
  CHECK(state->at("counts").get(key_of(1))->timestamp == 7);
  CHECK(state->at("counts").identity() == sample_identity);
  CHECK(contents_of(state->at("windows")) == Contents{{sample_key(sample_windows), "w"}});
  CHECK(contents_of(state->at("sessions")) == Contents{{sample_key(sample_sessions), "s"}});
  CHECK(state->at("sessions").times().highest == 5'000'000);
  const auto global = rig.lease(one_store, ws::StateRegistry::global_task);
  CHECK(contents_of(global->at("s")) == Contents{{"g", ""}});
  CHECK(global->at("s").partition_offsets() == std::vector<std::int64_t>{4, 0, 6});
  CHECK(rig.warnings().empty());
}

}  // namespace
}  // namespace weir::test::state_directory_test
