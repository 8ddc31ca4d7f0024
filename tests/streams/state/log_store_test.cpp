#include <csignal>
#include <random>
#include <string>
#include <vector>

#include "streams/src/storage/files.hpp"
#include "tests/streams/support/disk_faults.hpp"
#include "tests/streams/support/state_rig.hpp"
#include "tests/support/catch.hpp"
#include "tests/testing/disk_process.hpp"

// A store in a log: what becomes of it when its disk fails, and how it moves to and from RocksDB.

namespace weir::test::log_store_test {
namespace {

namespace fs = std::filesystem;
namespace ws = streams;
using Sums = std::map<ws::TaskId, std::int64_t>;

const std::vector in_log{store_named("s", ws::Storage::on_disk())};
const std::vector in_rocksdb{store_named("s", ws::Storage::rocksdb())};
const std::string kilobyte(1000, 'v');

/// Leaves task 0_0 at offset 12, with that many megabytes in several files.
void fill_and_close(StateRig& rig, const std::vector<ws::PlannedStore>& stores = in_log) {
  auto state = rig.lease(stores);
  for (std::int64_t n = 0; n < 12; ++n) commit(state->at("s"), numbered(n * 1100, 1100, kilobyte), n + 1);
  state.reset();
  rig.registry.reset();
}

TEST_CASE("A store that is read by key opens no RocksDB", "[state][log]") {
  StateRig rig;
  commit(rig.lease(in_log)->at("s"), {{"k", "v"}}, 1);
  CHECK(rig.restart().offset_sums() == Sums{{{}, 1}});
  CHECK(rig.lease(in_log)->at("s").get("k")->value == "v");
  CHECK(!fs::exists(rig.slot() / "stores" / "rocksdb-1"));
}

TEST_CASE("A log that lacks a file is rebuilt, with a warning, and its neighbour is kept", "[state][log]") {
  StateRig rig;
  commit(rig.lease(in_log, {0, 1})->at("s"), {{"k", "v"}}, 7);
  fill_and_close(rig);
  const auto files = rig.log_files();
  REQUIRE(files.size() > 4);
  SECTION("it is gone") { fs::remove(files[1]); }
  SECTION("it is cut short") { fs::resize_file(files[1], 1000); }
  rig.restart();
  CHECK(rig.lease(in_log)->at("s").changelog_offset() == 0);
  CHECK_THAT(rig.warnings(), mentions("s.log is damaged"));
  commit(rig.lease(in_log)->at("s"), {{"k", "v"}}, 1);
  CHECK(rig.restart().offset_sums() == Sums{{{}, 1}, {{0, 1}, 7}});
}

TEST_CASE("Damage that shows at a later read of a log stops its commits until it is opened again", "[state][log]") {
  StateRig rig;
  rig.memory = 1 << 20;
  fill_and_close(rig);
  rig.restart();
  const auto state = rig.lease(in_log);
  REQUIRE(state->at("s").changelog_offset() == 12);
  SECTION("a file is overwritten") { overwrite(rig.log_files().front(), 5000); }
  SECTION("the directory is deleted") {
    fs::remove_all(rig.slot());
    for (int turn = 0; turn < 2; ++turn) rig.registry->keep_directory({});
  }
  const auto failure = failure_of([&] {
    for (std::int64_t n = 0; n < 10; ++n) state->at("s").get(key_of(n));
    state->at("s").check();
  });
  REQUIRE((failure && ws::is_state_damage(*failure)));
  CHECK(rig.registry->damage_count() == 1);
  CHECK_THROWS(state->at("s").check());
  CHECK(rig.registry->offset_sums().empty());

  state->open(in_log);
  CHECK(state->at("s").changelog_offset() == 0);
  commit(state->at("s"), {{"k", "v"}}, 1);
  state->at("s").save();
  CHECK(rig.log_files().size() == 1);
}

TEST_CASE("A log on a full disk keeps its last save, and fails each commit until there is room", "[state][log]") {
  const bool gets_room = GENERATE(false, true);
  StateRig rig;
  auto state = rig.lease(in_log);
  commit(state->at("s"), {{key_of(0), "old"}}, 10'000);
  const Contents writes = numbered(0, 500, kilobyte);
  std::optional<Error> first;
  std::optional<Error> second;
  {
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    const ResourceLimit limit(RLIMIT_FSIZE, 50'001);
    commit(state->at("s"), writes, 20'000);
    first = failure_of([&] { state->at("s").save(); });
    second = failure_of([&] { state->at("s").check(); });
    if (!gets_room) {
      state.reset();
      rig.registry.reset();
    }
    std::signal(SIGXFSZ, handler);
  }
  REQUIRE((first && second));
  CHECK_THAT(second->message(), mentions("cannot write the state in " + rig.slot().string()));
  CHECK(!ws::is_state_damage(*second));
  if (gets_room) state->at("s").check();
  state.reset();
  CHECK(rig.restart().offset_sums() == Sums{{{}, gets_room ? 20'000 : 10'000}});
  CHECK((contents_of(rig.lease(in_log)->at("s")) == (gets_room ? writes : Contents{{key_of(0), "old"}})));
}

TEST_CASE("The files of deleted entries go while a store is idle", "[state][log]") {
  StateRig rig;
  fill_and_close(rig);
  const auto state = rig.lease(in_log);
  ws::UncommittedStore store(state->at("s"));
  for (std::int64_t n = 1; n < 12 * 1100; ++n) store.put(key_of(n), std::nullopt, 0);
  store.commit(13);
  for (int turn = 0; turn < 100; ++turn) state->at("s").maintain({});
  state->at("s").save();
  CHECK(rig.log_bytes() < 3 << 20);
  CHECK(contents_of(state->at("s")) == numbered(0, 1, kilobyte));
}

TEST_CASE("A store changes its engine while it is written, and keeps its offset", "[state][log]") {
  const bool to_log = GENERATE(true, false);
  StateRig rig;
  fill_and_close(rig, to_log ? in_rocksdb : in_log);
  Contents expected = numbered(0, 12 * 1100, kilobyte);
  const auto& stores = to_log ? in_log : in_rocksdb;
  auto state = rig.lease(stores);
  REQUIRE(state->at("s").changelog_offset() == 12);
  std::mt19937 random(1);
  for (std::int64_t offset = 13; offset <= 16; ++offset) {
    ws::UncommittedStore store(state->at("s"));
    for (int n = 0; n < 100; ++n) {
      const std::string key = key_of(static_cast<std::int64_t>(random() % 14'000));
      n % 2 == 0 ? static_cast<void>(expected.erase(key)) : static_cast<void>(expected[key] = "new");
      store.put(key, n % 2 == 0 ? NullableBytes() : "new", 0);
    }
    store.commit(offset);
    state->at("s").maintain({});
  }
  state.reset();
  CHECK(rig.restart().offset_sums() == Sums{{{}, 16}});
  CHECK(rig.log_files().empty() == !to_log);
  CHECK((contents_of(rig.lease(stores)->at("s")) == expected));
  CHECK(rig.warnings().empty());
}

TEST_CASE("A store that is changing its engine is whole after a loss of power at any write", "[state][log][disk]") {
  const bool to_log = GENERATE(true, false);
  const Contents contents = numbered(0, 20);
  const auto open = [] { return ws::LocalStorage::open({{}, "app", 64 << 20}).value(); };
  bool has_survived = false;
  for (int fatal_write = 1; !has_survived; ++fatal_write) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      CAPTURE(to_log, fatal_write, seed);
      testing::MemoryDisk machine("machine");
      const DiskProcess earlier(machine);
      // A move ends with a sync, so this leaves the store safe where it starts from.
      commit(*open()->open_store({}, (to_log ? in_log : in_rocksdb)[0].spec), contents, 10'000);
      open()->open_store({}, (to_log ? in_rocksdb : in_log)[0].spec)->maintain({});
      const auto& spec = (to_log ? in_log : in_rocksdb)[0].spec;
      DiskProcess first(machine, fatal_write);
      open()->open_store({}, spec)->maintain({});
      has_survived = first.is_alive();
      first.die();
      machine.lose_power(seed + 4 * static_cast<std::uint64_t>(fatal_write));

      const DiskProcess second(machine);
      const auto storage = open();
      const auto store = storage->open_store({}, spec);
      REQUIRE(store->changelog_offset() == 10'000);
      REQUIRE(contents_of(*store) == contents);
    }
  }
}

TEST_CASE("A store whose index outgrows the memory moves to RocksDB, and back once there is more", "[state][log]") {
  StateRig rig;
  rig.memory = 256 << 10;
  constexpr std::int64_t keys = 16'000;
  const auto run = [&](std::int64_t first, std::int64_t end) {
    rig.restart();
    const auto state = rig.lease(in_log);
    for (std::int64_t n = first; n < end; n += 1000) {
      commit(state->at("s"), numbered(n, 1000), n + 1000);
      state->at("s").maintain({});
    }
    state->at("s").maintain({});
    CHECK(state->at("s").changelog_offset() == keys);
    CHECK((contents_of(state->at("s")) == numbered(0, keys)));
  };
  run(0, keys);
  CHECK_THAT(rig.warnings(), mentions("store s of task 0_0 moves to RocksDB"));
  CHECK_THAT(rig.warnings(), mentions("statestore.memory.max.bytes"));
  CHECK(rig.log_files().empty());
  run(keys, keys);
  CHECK(rig.log_files().empty());
  rig.memory = 8 << 20;
  run(keys, keys);
  CHECK(!rig.log_files().empty());
  CHECK(rig.files(".outgrown").empty());
}

TEST_CASE("A log gives up an order that nobody uses, and builds it again for the next scan", "[state][log]") {
  StateRig rig;
  const auto storage = rig.open_storage().value();
  const auto store = storage->open_store({}, in_log[0].spec);
  const auto unscanned = storage->open_store({0, 1}, in_log[0].spec);
  const auto growth_of = [&](ws::CommittedStore& each) {
    const std::int64_t before = storage->memory_used();
    for (std::int64_t n = 0; n < 20'000; n += 1000) commit(each, numbered(n, 1000), n + 1);
    return storage->memory_used() - before;
  };
  CHECK(!store->first_in({}));
  CHECK(growth_of(*store) < growth_of(*unscanned) * 5 / 4);
  CHECK((contents_of(*store) == numbered(0, 20'000)));
}

TEST_CASE("The order of a log's keys stays within the memory limit, and follows later writes", "[state][log]") {
  StateRig rig;
  rig.memory = 1 << 20;
  const auto storage = rig.open_storage().value();
  const auto store = storage->open_store({}, in_log[0].spec);
  commit(*store, numbered(0, 30'000), 1);
  int slices = 1;
  for (; !store->prepare_to_scan(); ++slices) commit(*store, numbered(30'000 + slices - 1, 1), 1 + slices);
  CHECK(slices > 1);
  CHECK(storage->memory_used() < rig.memory * 11 / 10);
  ws::UncommittedStore writes(*store);
  writes.put(key_of(0), std::nullopt, 0);
  writes.commit(100);
  CHECK((contents_of(*store) == numbered(1, 30'000 + slices - 2)));
}

}  // namespace
}  // namespace weir::test::log_store_test
