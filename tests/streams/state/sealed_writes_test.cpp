#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>

#include "streams/src/state/uncommitted_store.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::sealed_writes_test {
namespace {

using Rows = std::map<std::string, std::string>;

/// Whether lookups and scans in both directions all find just these rows.
bool reads_as(const detail::ByteReader& store, const Rows& rows) {
  Rows found;
  Rows ascending;
  Rows descending;
  for (std::string key = "a"; key < "m"; ++key.front()) {
    if (const auto entry = store.get(key)) found[key] = entry->value;
  }
  for (std::string from; const auto entry = store.first_in({from});) {
    ascending[std::string(entry->key)] = entry->value;
    from = std::string(entry->key) + '\0';
  }
  for (std::string end = "z"; const auto entry = store.last_in({"", end});) {
    descending[std::string(entry->key)] = entry->value;
    end = entry->key;
  }
  return found == rows && ascending == rows && descending == rows;
}

TEST_CASE("Sealed writes are read like any others, and are promoted without the later ones") {
  std::mt19937 random(GENERATE(1U, 2U));
  streams::CommittedStore committed;
  std::optional<streams::UncommittedStore> store(std::in_place, committed);
  Rows latest;
  std::optional<Rows> sealed;
  Rows promoted;
  for (std::int64_t step = 1; step <= 1'000; ++step) {
    const std::string key(1, static_cast<char>('a' + random() % 12));
    if (const auto action = random() % 40; action == 0) {
      store.emplace(committed);
      latest = promoted;
      sealed.reset();
    } else if (action < 5 && !sealed) {
      store->seal();
      sealed = latest;
    } else if (action < 5) {
      store->promote(step);
      promoted = *sealed;
      sealed.reset();
    } else if (action < 22) {
      store->put(key, std::nullopt, 0);
      latest.erase(key);
    } else {
      store->put(key, latest[key] = std::to_string(step), 0);
    }
    REQUIRE(reads_as(*store, latest));
    REQUIRE(reads_as(committed, promoted));
  }
}

}  // namespace
}  // namespace weir::test::sealed_writes_test
