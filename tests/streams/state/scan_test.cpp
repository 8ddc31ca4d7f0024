#include <algorithm>
#include <iterator>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <weir/streams/detail/store/cursor.hpp>
#include <weir/streams/detail/store/rows.hpp>

#include "streams/src/storage/key_order.hpp"
#include "tests/streams/state/store_rig.hpp"
#include "tests/streams/support/state_rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::scan_test {
namespace {

namespace ws = streams;
using detail::Cursor;
using detail::KeyRange;
using detail::StoredEntry;
using ws::Order;

/// A cursor, and what is left of its range in the model.
struct Walk {
  Walk(std::string first, const std::string& last, Order direction)
      : cursor(Cursor::of_range(first, last, direction)), from(std::move(first)), end(last + '\0'), order(direction) {}

  /// Empty at the end.
  std::optional<std::string> step(const detail::ByteReader& store, const Contents& model) {
    const auto found = cursor.next(store);
    const auto low = model.lower_bound(from);
    const auto high = model.lower_bound(std::max(from, end));
    if ((low != high) != found.has_value()) FAIL("the scan ends in the wrong place");
    if (!found) return std::nullopt;
    const auto& [key, value] = order == Order::ascending ? *low : *std::prev(high);
    if (found->key != key || found->value != value) FAIL("the scan gives " << found->key << " for " << key);
    order == Order::ascending ? from = key + '\0' : end = key;
    return key;
  }

  Cursor cursor;
  std::string from;
  std::string end;
  Order order;
};

TEST_CASE("Scans in turn see each write, delete, flush, commit and save between their steps", "[state]") {
  MapStorage map;
  const int kind = GENERATE(0, 1, 2, 3);
  const unsigned seed = GENERATE(1U, 2U);
  CAPTURE(kind, seed);
  std::mt19937 random(seed);
  StateRig rig;
  // So little that the store drops what it has saved.
  if (kind == 0) rig.memory = 8 << 10;
  const auto storage = kind < 2 ? ws::Storage::rocksdb() : kind == 2 ? ws::Storage::in_memory() : map.storage();
  const auto state = rig.lease({store_named("s", storage)});
  ws::UncommittedStore uncommitted(state->at("s"));
  detail::CacheBudget budget(1 << 20);
  Timestamp now = 0;
  detail::Rows<std::string> rows({uncommitted, budget, now}, {}, true);

  Contents model;
  const auto write = [&](const std::string& key, const std::string* value) {
    rows.put(key, value, 0);
    value != nullptr ? void(model[key] = *value) : void(model.erase(key));
  };
  const auto any_key = [&] { return key_of(static_cast<int>(random() % 400)) + std::string(random() % 2, '\0'); };
  const auto any_walk = [&] {
    const std::string first = random() % 2 == 0 ? "" : any_key();
    const std::string last = random() % 2 == 0 ? "z" : any_key();
    return Walk(first, last, random() % 2 == 0 ? Order::ascending : Order::descending);
  };
  std::vector walks{any_walk(), any_walk(), any_walk()};
  bool is_sealed = false;
  int found = 0;
  for (int step = 1; step <= 12'000; ++step) {
    // In every other stretch the scans delete what they find, which leaves long runs of deletes in each layer.
    const bool drains = step / 1500 % 2 == 1;
    const auto action = random() % 1000;
    if (action < 8) {
      rows.flush();
    } else if (action < 16) {
      is_sealed = !is_sealed;
      is_sealed ? uncommitted.seal() : uncommitted.promote(step);
    } else if (action < 18) {
      state->at("s").save();
    } else if (action < (drains ? 60U : 500U)) {
      const std::string value = std::to_string(step);
      write(any_key(), action % 8 == 0 ? nullptr : &value);
    } else {
      Walk& walk = walks[random() % (1 + step / 500 % walks.size())];
      const auto key = walk.step(rows, model);
      found += key ? 1 : 0;
      if (key && drains && action % 16 != 0) write(*key, nullptr);
      if (!key || action % 50 == 0) walk = any_walk();
    }
  }
  CHECK(found > 3000);
  CHECK(rig.warnings().empty());
}

struct CountedEntry {
  std::string_view key() const { return ++*reads, bytes; }

  std::string bytes;
  int* reads;
};

TEST_CASE("A step through sorted entries costs the same however many they are", "[state]") {
  const bool erases = GENERATE(false, true);
  const auto reads_per_step = [&](int count) {
    int reads = 0;
    std::vector<CountedEntry> entries;
    entries.reserve(count);
    ws::KeyOrder<CountedEntry> order;
    for (int number = 0; number < count; ++number) {
      entries.push_back({key_of(number), &reads});
      order.insert(&entries.back());
    }
    reads = 0;
    std::string from = key_of(count / 2);
    std::string end = from;
    int steps = 0;
    for (; const CountedEntry* up = order.first_in({from}); ++steps) {
      from = up->bytes + '\0';
      const CountedEntry* down = order.last_in({"", end});
      end = down->bytes;
      if (erases) order.erase(up), order.erase(down);
    }
    CHECK(steps == count / 2);
    return reads / steps;
  };
  CHECK(reads_per_step(20'000) <= reads_per_step(200));
}

class CountingBytes final : public detail::ByteStore {
 public:
  std::optional<StoredEntry> get(std::string_view key) const override { return map_.get(key); }
  std::optional<StoredEntry> first_in(const KeyRange& range) const override { return ++scans, map_.first_in(range); }
  std::optional<StoredEntry> last_in(const KeyRange& range) const override { return ++scans, map_.last_in(range); }
  void put(std::string_view key, NullableBytes value, Timestamp time) override { map_.put(key, value, time); }

  mutable int scans = 0;

 private:
  MapBytes map_;
};

TEST_CASE("A cached store that is drained like a queue does not step over its deletes again and again", "[state]") {
  const bool forward = GENERATE(true, false);
  constexpr int count = 2000;
  CountingBytes below;
  for (int number = 0; number < count; ++number) below.put(key_of(number), "v", 0);
  detail::CacheBudget budget(1 << 20);
  Timestamp now = 0;
  detail::Rows<std::string> rows({below, budget, now}, {}, true);
  int drained = 0;
  for (; const auto head = forward ? rows.first_in({}) : rows.last_in({}); ++drained) {
    rows.put(std::string(head->key), nullptr, 0);
  }
  CHECK(drained == count);
  CHECK(below.scans < 5 * count);

  const std::string value = "back";
  rows.put(key_of(count / 2), &value, 0);
  const auto back = forward ? rows.first_in({}) : rows.last_in({});
  CHECK((back && back->value == value));
}

}  // namespace
}  // namespace weir::test::scan_test
