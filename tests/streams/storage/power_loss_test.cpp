#include <algorithm>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "streams/src/storage/database_engine.hpp"
#include "streams/src/storage/files.hpp"
#include "tests/streams/support/state_rig.hpp"
#include "tests/support/catch.hpp"
#include "tests/testing/disk_process.hpp"

// The state directory and the stand-in for RocksDB on a simulated disk, with a crash or a loss of power at each write.

namespace weir::test::power_loss_test {
namespace {

namespace ws = streams;
using testing::MemoryDisk;

constexpr const char* slot = "/state/app/slot-0";

/// With the least memory, 16 KiB are worth a table file.
Result<std::shared_ptr<ws::Database>> open_database(const std::filesystem::path& path = "/db") {
  return ws::Database::open({path, 1 << 16});
}

std::unique_ptr<ws::LocalStorage> open_storage() { return ws::LocalStorage::open({{}, "app", 64 << 20}).value(); }

struct Version {
  Contents entries{};
  std::optional<std::string> checkpoint{};

  friend bool operator==(const Version&, const Version&) = default;
};

Version version_in(ws::Engine& engine) {
  Version found{.checkpoint = engine.load_checkpoint()};
  const auto reader = engine.open_reader();
  std::string bound;
  while (const auto entry = reader->first_in({bound})) {
    bound = entry->key;
    found.entries[bound] = entry->value;
    bound += '\0';
  }
  Contents backwards;
  for (auto entry = reader->last_in({}); entry; entry = reader->last_in({{}, bound})) {
    bound = entry->key;
    backwards[bound] = reader->get(bound).value().value;
  }
  CHECK((backwards == found.entries));
  return found;
}

/// A store's versions, oldest first, and which of them each kind of failure may leave.
struct Past {
  std::vector<Version> versions{Version{}};
  std::size_t synced = 0;
  std::size_t completed = 0;
};
using Pasts = std::map<std::string, Past>;

/// Makes a random change to both. Returns whether it is one that is synced.
bool change_both(ws::Engine& engine, Version& version, std::mt19937& random) {
  const auto any_key = [&] { return std::string(1, static_cast<char>('a' + random() % 8)); };
  const auto choice = random() % 8;
  if (choice == 0 && version.checkpoint) {
    version = {};
    engine.clear();
    return true;
  }
  if (choice == 1) {
    const std::string key = any_key();
    version.entries.erase(version.entries.begin(), version.entries.lower_bound(key));
    engine.erase_before(key);
    return false;
  }
  ws::WriteBuffer writes;
  const std::string gone = any_key();
  writes.put(gone, std::nullopt, 0);
  version.entries.erase(gone);
  const bool is_large = choice == 2;
  for (const bool is_last : {false, true}) {
    const std::string key = any_key();
    version.entries[key] = std::to_string(random()) + std::string(is_large && is_last ? 16 << 10 : 0, '.');
    writes.put(key, version.entries[key], 0);
  }
  version.checkpoint = std::to_string(random());
  engine.write(writes.unsaved_in_key_order(), *version.checkpoint);
  return is_large;
}

/// Opens the database twice, and changes two stores until the process dies.
Pasts work_until_death(DiskProcess& process, unsigned seed) {
  std::mt19937 random(seed);
  Pasts pasts{{"one", {}}, {"two", {}}};
  for (int run = 0; run < 2; ++run) {
    const auto database = open_database().value();
    std::map<std::string, std::unique_ptr<ws::Engine>> engines;
    for (auto& [name, past] : pasts) {
      engines[name] = ws::open_database_engine(database, {{}, name});
      if (!process.is_alive()) return pasts;
      REQUIRE((version_in(*engines[name]) == past.versions.back()));
      past.synced = past.completed;
    }
    for (int step = 0; step < 12; ++step) {
      const char* const name = random() % 2 == 0 ? "one" : "two";
      Past& past = pasts[name];
      past.versions.push_back(past.versions.back());
      const bool is_synced = change_both(*engines[name], past.versions.back(), random);
      if (!process.is_alive()) return pasts;
      past.completed = past.versions.size() - 1;
      if (is_synced) past.synced = past.completed;
    }
  }
  return pasts;
}

TEST_CASE("A store comes back as one of its versions, whichever write it was interrupted at", "[state][disk]") {
  const bool loses_power = GENERATE(false, true);
  int setbacks = 0;
  for (unsigned seed = 0; seed < (loses_power ? 8U : 2U); ++seed) {
    bool has_survived = false;
    for (int fatal_write = 1; !has_survived; ++fatal_write) {
      CAPTURE(loses_power, seed, fatal_write);
      MemoryDisk machine("machine");
      DiskProcess first(machine, fatal_write);
      const Pasts pasts = work_until_death(first, seed);
      has_survived = first.is_alive();
      first.die();
      if (loses_power) machine.lose_power(seed * 1000 + fatal_write);

      const DiskProcess second(machine);
      const auto database = open_database();
      if (!database) {
        // As with RocksDB, that is what a database looks like that was not yet made in full.
        REQUIRE(ws::is_state_damage(database.error()));
        REQUIRE(pasts.at("one").versions.size() + pasts.at("two").versions.size() == 2);
        continue;
      }
      for (const auto& [name, past] : pasts) {
        const Version found = version_in(*ws::open_database_engine(*database, {{}, name}));
        const auto oldest = past.versions.begin() + static_cast<int>(loses_power ? past.synced : past.completed);
        REQUIRE((std::find(oldest, past.versions.end(), found) != past.versions.end()));
        if (found != past.versions[past.completed] && found != past.versions.back()) ++setbacks;
      }
    }
  }
  CHECK((setbacks > 0) == loses_power);
}

TEST_CASE("The stand-in and RocksDB hold the same after the same changes", "[state][disk]") {
  const TemporaryDirectory real;
  MemoryDisk machine("machine");
  std::optional<DiskProcess> process;
  if (GENERATE(false, true)) process.emplace(machine);
  const auto database = open_database(process ? "/db" : real.path() / "db").value();
  std::mt19937 random(1);
  std::map<std::string, Version> versions;
  for (int step = 0; step < 60; ++step) {
    const std::string name = std::to_string(random() % 3);
    const auto engine = ws::open_database_engine(database, {{}, name});
    REQUIRE((version_in(*engine) == versions[name]));
    change_both(*engine, versions[name], random);
  }
  std::erase_if(versions, [](const auto& each) { return !each.second.checkpoint; });
  CHECK(ws::list_stores(*database).size() == versions.size());
}

TEST_CASE("Any byte of the stand-in's files that has changed is damage", "[state][disk]") {
  const std::string path = GENERATE("/db/tables", "/db/log");
  for (std::size_t position = 0;; ++position) {
    MemoryDisk machine("machine");
    const DiskProcess process(machine);
    open_database().value()->write([](ws::Database::Batch& batch) { batch.put("key", "value"); });
    std::string bytes = ws::files::text_of(path).value();
    REQUIRE(!bytes.empty());
    if (position == bytes.size()) break;
    bytes[position] ^= 1;
    REQUIRE(ws::files::replace(path, bytes));
    const auto database = open_database();
    REQUIRE((!database && ws::is_state_damage(database.error())));
  }
}

/// Leaves one store at offset 5, and syncs it by opening it again.
void leave_a_synced_store() {
  {
    ws::StateRegistry registry(open_storage());
    const auto state = registry.try_lease({});
    state->open(std::vector{store_named("s")});
    commit(state->at("s"), {{"old", "v"}}, 5);
  }
  open_storage();
}

TEST_CASE("A slot opens after a loss of power at any write of its first start", "[state][disk]") {
  bool has_survived = false;
  for (int fatal_write = 1; !has_survived; ++fatal_write) {
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      CAPTURE(fatal_write, seed);
      MemoryDisk machine("machine");
      DiskProcess first(machine, fatal_write);
      const Uuid id = open_storage()->process_id();
      has_survived = first.is_alive();
      first.die();
      machine.lose_power(seed + 4 * static_cast<std::uint64_t>(fatal_write));
      const DiskProcess second(machine);
      const auto storage = open_storage();
      CHECK(storage->path().string() == slot);
      if (has_survived) CHECK(storage->process_id() == id);
    }
  }
}

// The history would vouch for the old store, which would then keep keys whose deletes have been compacted away.
TEST_CASE("A store that the history says was empty does not come back after a loss of power", "[state][disk]") {
  enum class Way { reset, clean_up, damage };
  const Way way = GENERATE(Way::reset, Way::clean_up, Way::damage);
  const TopicPartition changelog{"changelog", 0};
  int vouched = 0;
  bool has_survived = false;
  for (int fatal_write = 1; !has_survived; ++fatal_write) {
    for (std::uint64_t seed = 0; seed < 3; ++seed) {
      CAPTURE(way, fatal_write, seed);
      MemoryDisk machine("machine");
      const DiskProcess earlier(machine);
      leave_a_synced_store();
      if (way == Way::damage) ws::files::disk().remove_all(std::string(slot) + "/stores/rocksdb-1/tables");
      DiskProcess first(machine, fatal_write);
      {
        ws::StateRegistry registry(open_storage());
        if (way == Way::clean_up) REQUIRE(registry.clean_up());
        const auto state = registry.try_lease({});
        state->open(std::vector{store_named("s")});
        state->at("s").reset();
        registry.history().note_empty(changelog, 777);
        registry.keep_directory({});
        has_survived = first.is_alive();
        first.die();
      }
      machine.lose_power(seed + 3 * static_cast<std::uint64_t>(fatal_write));

      const DiskProcess second(machine);
      ws::StateRegistry registry(open_storage());
      CHECK(ws::files::discarded_in(slot).empty());
      CHECK(ws::files::discarded_in(std::string(slot) + "/stores").empty());
      if (registry.history().untouched_at(changelog, 5) != 777) continue;
      ++vouched;
      CHECK(registry.offset_sums().empty());
    }
  }
  CHECK(vouched > 0);
}

TEST_CASE("A simulated slot that is deleted while in use is made again", "[state][disk]") {
  MemoryDisk machine("machine");
  const DiskProcess process(machine);
  leave_a_synced_store();
  ws::StateRegistry registry(open_storage());
  CHECK(registry.offset_sums().at({}) == 5);
  REQUIRE(!ws::files::disk().remove_all("/state"));
  registry.keep_directory({});
  registry.keep_directory({});
  CHECK(registry.damage_count() == 1);
  const auto state = registry.try_lease({});
  state->open(std::vector{store_named("s")});
  CHECK(contents_of(state->at("s")).empty());
  CHECK(ws::files::names_in(std::string(slot) + "/stores") == std::vector<std::string>{"rocksdb-2"});
}

}  // namespace
}  // namespace weir::test::power_loss_test
