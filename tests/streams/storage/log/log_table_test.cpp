#include "streams/src/storage/log/log_table.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include <weir/streams/detail/store/store_layout.hpp>

#include "streams/src/storage/engine.hpp"
#include "streams/src/storage/files.hpp"
#include "tests/streams/support/disk_faults.hpp"
#include "tests/streams/support/state_rig.hpp"
#include "tests/support/catch.hpp"
#include "tests/testing/disk_process.hpp"

// The table against a map, on a simulated disk. Saves happen when a test finishes them.

namespace weir::test::log_table_test {
namespace {

namespace ws = streams;
using testing::MemoryDisk;

const std::filesystem::path folder = "/stores/0_0/s.log";

std::unique_ptr<ws::LogTable> make_table() {
  ws::files::make_folders("/stores");
  auto space = std::make_shared<ws::LogSpace>("/stores", std::make_shared<ws::LogSpace::Services>());
  return std::make_unique<ws::LogTable>(folder, std::move(space), true);
}

struct Version {
  Contents entries{};
  std::optional<std::string> checkpoint{};

  friend bool operator==(const Version&, const Version&) = default;
};

Contents entries_in(const ws::LogTable& table) {
  Contents found;
  ws::Log::Stretch stretch;
  std::string buffer;
  bool agrees = true;
  for (ws::Address from = 0; from < table.log().end();) {
    for (const ws::Write& entry : table.read_live(from, stretch)) {
      agrees &=
          found.emplace(entry.key, *entry.value).second && table.get(entry.key, buffer).value().value == entry.value;
    }
  }
  CHECK(agrees);
  return found;
}

Version load(ws::LogTable& table, std::size_t memory = 0) {
  auto checkpoint = table.load(memory);
  return {entries_in(table), std::move(checkpoint)};
}

/// Makes the same random changes to a table and a map.
struct Driver {
  void write(ws::LogTable& table) {
    const std::string key = detail::StoreLayout::segment_key(first_shelf + static_cast<int>(random() % 3)) +
                            std::to_string(random() % keys);
    const auto found = table.get(key, buffer);
    const auto known = now.entries.find(key);
    if (found ? known == now.entries.end() || known->second != found->value : known != now.entries.end()) {
      FAIL("the table and the map differ");
    }
    // An origin may be passed back however old it is.
    if (found && random() % 2 == 0) origins[key] = found->origin;
    ws::Write change{.key = key, .replaces = origins[key]};
    if (random() % 4 == 0) {
      now.entries.erase(key);
    } else {
      std::string& value = now.entries[key] = std::to_string(random());
      value.resize(random() % 8 == 0 ? random() % largest_value : random() % 20, '.');
      change.value = value;
    }
    table.apply({&change, 1}, nullptr);
  }

  void work(ws::LogTable& table, int writes) {
    for (; writes > 0; --writes) write(table);
    if (random() % 12 == 0) {
      const std::string first_live = detail::StoreLayout::segment_key(++first_shelf);
      table.expire(first_live);
      now.entries.erase(now.entries.begin(), now.entries.lower_bound(first_live));
    }
    table.clean(random() % (4 << 20));
    table.log().free_memory(random() % 2 == 0 ? 0 : random() % (1 << 20));
  }

  void save(ws::LogTable& table) { table.save(*(now.checkpoint = std::to_string(random()))); }

  /// As after a lost clock, shelves that have expired are written again.
  void take_up(Version version) {
    now = std::move(version);
    origins.clear();
    first_shelf = std::max<std::int64_t>(first_shelf - 1, 0);
  }

  std::mt19937 random;
  std::size_t keys = 0;
  std::size_t largest_value = 0;
  Version now{};
  std::int64_t first_shelf = 0;
  std::map<std::string, detail::Origin> origins{};
  std::string buffer{};
};

TEST_CASE("A log reads like a map, through cleaning, expiry, eviction and restarts", "[state][log]") {
  const unsigned seed = GENERATE(range(0U, 6U));
  CAPTURE(seed);
  // The largest values fill enough of the log for copies of the index.
  Driver driver{std::mt19937(seed), seed % 3 == 0 ? 20U : 300U, seed % 2 == 0 ? 100U : 300'000U};
  MemoryDisk machine("machine");
  const DiskProcess process(machine);
  Version saved;
  for (int run = 0; run < 5; ++run) {
    const auto table = make_table();
    REQUIRE((load(*table, driver.random() % (1 << 20)) == saved));
    driver.take_up(saved);
    for (int round = 0; round < 20; ++round) {
      driver.work(*table, 40);
      if (driver.random() % 4 == 0) continue;
      driver.save(*table);
      saved = driver.now;
      if (driver.random() % 2 == 0) table->log().files().finish();
    }
    REQUIRE((entries_in(*table) == driver.now.entries));
    std::uint64_t live = 0;
    for (const auto& [key, value] : driver.now.entries) live += ws::LogRecord::size_with(key.size() + value.size());
    CHECK(table->live_bytes() == live);
  }
}

/// A table's versions, oldest first, and which of them each kind of failure may leave.
struct Past {
  std::vector<Version> versions{Version{}};
  std::size_t synced = 0;
  std::size_t completed = 0;
};

Past work_until_death(DiskProcess& process, unsigned seed) {
  Driver driver{std::mt19937(seed), 2, 800'000};
  Past past;
  for (int run = 0; run < 2; ++run) {
    const auto table = make_table();
    table->load(0);
    driver.take_up(past.versions.back());
    for (int round = 0; round < 6 && process.is_alive(); ++round) {
      const bool clears = run == 1 && round == 4;
      if (clears) {
        driver.take_up({});
        table->clear();
      } else {
        driver.work(*table, 10);
        driver.save(*table);
        table->log().files().finish();
      }
      past.versions.push_back(driver.now);
      if (!process.is_alive()) break;
      past.completed = past.versions.size() - 1;
      if (clears) past.synced = past.completed;
    }
    if (!process.is_alive()) break;
  }
  return past;
}

TEST_CASE("A log comes back as one of its versions, whichever write it was interrupted at", "[state][log][disk]") {
  const bool loses_power = GENERATE(false, true);
  int setbacks = 0;
  bool has_deleted_files = false;
  for (unsigned seed = 0; seed < 2; ++seed) {
    bool has_survived = false;
    for (int fatal_write = 1; !has_survived; ++fatal_write) {
      CAPTURE(loses_power, seed, fatal_write);
      MemoryDisk machine("machine");
      DiskProcess first(machine, fatal_write);
      const Past past = work_until_death(first, seed);
      has_survived = first.is_alive();
      first.die();
      if (loses_power) machine.lose_power(seed * 1000 + fatal_write);

      const DiskProcess second(machine);
      const auto names = ws::files::names_in(folder);
      has_deleted_files |= !names.empty() && names.front() != std::string(16, '0');
      auto table = make_table();
      Version found = load(*table);
      const auto oldest = past.versions.begin() + static_cast<int>(loses_power ? past.synced : past.completed);
      const bool is_lost_whole = loses_power && found == Version{};
      REQUIRE((is_lost_whole || std::find(oldest, past.versions.end(), found) != past.versions.end()));
      if (found != past.versions[past.completed] && found != past.versions.back()) ++setbacks;

      table->save(*(found.checkpoint = "it goes on"));
      table.reset();
      REQUIRE((load(*make_table()) == found));
    }
  }
  CHECK((setbacks > 0) == loses_power);
  CHECK(has_deleted_files);
}

TEST_CASE("A log of which any byte has changed is an earlier version, never a wrong one", "[state][log][disk]") {
  const auto path = folder / std::string(16, '0');
  for (std::size_t position = 0;; ++position) {
    CAPTURE(position);
    MemoryDisk machine("machine");
    const DiskProcess process(machine);
    Driver driver{std::mt19937(1), 3, 20};
    std::vector<Version> earlier;
    {
      const auto table = make_table();
      table->load(0);
      for (int round = 0; round < 2; ++round) {
        earlier.push_back(driver.now);
        driver.work(*table, 3);
        driver.save(*table);
      }
    }
    std::string bytes = ws::files::text_of(path).value();
    REQUIRE(!bytes.empty());
    if (position == bytes.size()) break;
    bytes[position] = static_cast<char>(bytes[position] ^ (1 << position % 8));
    REQUIRE(ws::files::replace(path, bytes));
    REQUIRE(std::ranges::count(earlier, load(*make_table())) == 1);
  }
}

TEST_CASE("A log stays within three times its live bytes, and its files follow", "[state][log]") {
  const bool is_skewed = GENERATE(false, true);
  MemoryDisk machine("machine");
  const DiskProcess process(machine);
  const auto table = make_table();
  table->load(0);
  const std::string value(4000, 'v');
  constexpr std::size_t keys = 500;
  std::mt19937 random(1);
  std::uint64_t longest = 0;
  for (std::size_t step = 0; step < 12 * keys; ++step) {
    const std::string key =
        std::string(8, '\0') + std::to_string(step < keys ? step : random() % (is_skewed ? 3 : keys));
    const ws::Write change{key, value};
    table->apply({&change, 1}, nullptr);
    if (step % 20 != 0) continue;
    table->clean(4 * 20 * value.size());
    table->save("");
    table->log().files().finish();
    longest = std::max(longest, table->log().end() - table->log().begin());
  }
  CHECK(longest < 3 * table->live_bytes());
  CHECK(ws::files::names_in(folder).size() <= longest / (1 << 20) + 2);
}

}  // namespace
}  // namespace weir::test::log_table_test
