#include <algorithm>
#include <random>
#include <tuple>

#include <weir/streams/session_store.hpp>
#include <weir/streams/store.hpp>
#include <weir/streams/window_store.hpp>

#include "tests/streams/state/store_rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using namespace streams;
using Text = std::string;

/// Draws keys that are prefixes of each other, with the bytes that escaping and prefix bounds get wrong.
class Dice {
 public:
  explicit Dice(int seed) : random_(seed) {}

  int below(int limit) { return static_cast<int>(random_() % limit); }
  Order order() { return below(2) == 0 ? Order::ascending : Order::descending; }
  Text key() {
    Text key(below(3), '\0');
    for (char& byte : key) byte = "\0\1a\xff"[below(4)];
    return key;
  }

 private:
  std::mt19937 random_;
};

std::size_t cache_bytes_for(int seed) { return std::vector<std::size_t>{0, 700, 1 << 20}[seed % 3]; }

template <class K>
std::vector<std::pair<K, Text>> collect(Scan<K, Text> scan, Order order = Order::ascending) {
  std::vector<std::pair<K, Text>> entries;
  for (const auto& entry : scan) entries.emplace_back(entry.key, entry.value);
  if (order == Order::descending) std::ranges::reverse(entries);
  return entries;
}

template <class K>
std::vector<std::pair<K, Text>> select(const std::map<K, Text>& model, const auto& wanted) {
  std::vector<std::pair<K, Text>> entries;
  for (const auto& entry : model) {
    if (wanted(entry.first)) entries.push_back(entry);
  }
  return entries;
}

void between_records(Dice& dice, StoreRig& rig, detail::TypedStore& store) {
  rig.budget.enforce();
  if (dice.below(20) == 0) flush_store(store);
}

TEST_CASE("A key-value store reads like a map, whatever is cached, flushed or evicted") {
  const int seed = GENERATE(range(0, 12));
  CAPTURE(seed);
  Dice dice(seed);
  StoreRig rig(cache_bytes_for(seed));
  KeyValueStore<Text, Text> store(rig.binding(), {});
  std::map<Text, Text> model;
  for (int step = 0; step < 400; ++step) {
    if (const Text key = dice.key(); dice.below(3) == 0) {
      store.erase(key);
      model.erase(key);
    } else {
      store.put(key, model[key] = std::to_string(step));
    }
    between_records(dice, rig, store);

    const Text from = dice.key();
    const Text to = dice.key();
    const Order order = dice.order();
    REQUIRE(store.get(from) == (model.contains(from) ? std::optional(model[from]) : std::nullopt));
    REQUIRE(collect(store.range(from, to, order), order) ==
            select(model, [&](const Text& key) { return key >= from && key <= to; }));
    REQUIRE(collect(store.prefix(from, order), order) ==
            select(model, [&](const Text& key) { return key.starts_with(from); }));
  }
}

TEST_CASE("A window store finds the windows that have not expired, in order") {
  const int seed = GENERATE(range(0, 12));
  CAPTURE(seed);
  Dice dice(seed);
  StoreRig rig(cache_bytes_for(seed));
  WindowStore<Text, Text> store(rig.binding(), {.retention = 150s}, {.size = 10s});
  std::map<Windowed<Text>, Text> model;
  Timestamp highest = 0;
  for (int step = 0; step < 400; ++step) {
    const auto some_time = [&] { return Timestamp{10'000} * std::max(step / 8 + 2 - dice.below(20), 0); };
    const Timestamp start = some_time();
    highest = std::max(highest, start);
    if (const Windowed<Text> key{dice.key(), {start, start + 10'000}}; dice.below(4) == 0) {
      store.erase(key.key, start);
      model.erase(key);
    } else {
      store.put(key.key, start, model[key] = std::to_string(step));
    }
    std::erase_if(model, [&](const auto& entry) { return entry.first.window.start <= highest - 150'000; });
    between_records(dice, rig, store);

    const Text key = dice.key();
    const Timestamp from = some_time();
    const Timestamp to = some_time();
    const Order order = dice.order();
    const auto in_time = [&](const Windowed<Text>& at) { return at.window.start >= from && at.window.start <= to; };
    REQUIRE(store.get(key, from).has_value() == model.contains({key, {from, from + 10'000}}));
    REQUIRE(collect(store.fetch(key, from, to, order), order) ==
            select(model, [&](const Windowed<Text>& at) { return at.key == key && in_time(at); }));
    auto all = collect(store.fetch_all(from, to, order));
    std::ranges::sort(all);
    REQUIRE(all == select(model, in_time));
  }
}

TEST_CASE("A session store finds the sessions that touch a stretch of time") {
  const int seed = GENERATE(range(0, 6));
  CAPTURE(seed);
  Dice dice(seed);
  StoreRig rig(cache_bytes_for(seed));
  SessionStore<Text, Text> store(rig.binding(), {.retention = 150s});
  std::map<Windowed<Text>, Text> model;
  Timestamp highest = 0;
  for (int step = 0; step < 400; ++step) {
    const auto some_time = [&] { return Timestamp{10'000} * std::max(step / 8 + 2 - dice.below(20), 0); };
    const auto [start, end] = std::minmax({some_time(), some_time()});
    const Windowed<Text> session{dice.key(), {start, end}};
    highest = std::max(highest, end);
    store.put(session.key, session.window, model[session] = std::to_string(step));
    if (dice.below(4) == 0) {
      const Windowed<Text> gone = std::next(model.begin(), dice.below(static_cast<int>(model.size())))->first;
      store.erase(gone.key, gone.window);
      model.erase(gone);
    }
    std::erase_if(model, [&](const auto& entry) { return entry.first.window.end <= highest - 150'000; });
    between_records(dice, rig, store);

    const Text key = dice.key();
    const Timestamp earliest_end = some_time();
    const Timestamp latest_start = some_time();
    const Order order = dice.order();
    auto expected = select(model, [&](const Windowed<Text>& at) {
      return at.key == key && at.window.end >= earliest_end && at.window.start <= latest_start;
    });
    std::ranges::sort(expected, {},
                      [](const auto& at) { return std::pair(at.first.window.end, at.first.window.start); });
    REQUIRE(collect(store.find_sessions(key, earliest_end, latest_start, order), order) == expected);
  }
}

TEST_CASE("Duplicates keep their order, and a reopened store does not overwrite them") {
  StoreRig rig(1 << 20);
  const Materialized<Text, Text> options{.retention = 1s};
  WindowStore<Text, Text>(rig.binding(), options, {.retain_duplicates = true}).put("k", 5, "first");
  auto binding = rig.binding();
  binding.highest_time = 5;
  WindowStore<Text, Text> store(binding, options, {.retain_duplicates = true});
  store.put("k", 5, "second");
  store.put("k", 5, "third");
  const Windowed<Text> key{"k", {5, 5}};
  CHECK(collect(store.fetch("k", 5, 5)) == std::vector{std::pair(key, "first"s), {key, "second"}, {key, "third"}});
}

TEST_CASE("Windows at the ends of time neither overflow nor go unnoticed") {
  StoreRig rig(0);
  WindowStore<Text, Text> store(rig.binding(), {.retention = std::chrono::milliseconds::max()}, {.size = 1s});
  store.put("k", 0, "first");
  store.put("k", detail::end_of_time - 1, "last");
  CHECK(collect(store.fetch("k", -5, detail::end_of_time)).size() == 2);
  CHECK(collect(store.all()).back().first.window.end == detail::end_of_time);
  CHECK_THROWS_AS(store.put("k", -1, "too early"), Exception);
}

TEST_CASE("Changelog keys are Java's, and those that no store wrote are refused") {
  Text buffer;
  Text other;
  const detail::StoreLayout windows{detail::StoreKind::window, 1'000};
  const Text logged = "a\0b"s + "\0\0\0\0\0\0\1\2"s + "\0\0\0\3"s;
  const Text stored(windows.storage_key(logged, buffer).value());
  CHECK(stored == windows.join({"a\0b"s, 0x102, 3}, other));
  CHECK(windows.changelog_key(stored, buffer) == logged);
  CHECK_FALSE(windows.storage_key("short", buffer));
  CHECK_FALSE(windows.storage_key(Text(12, '\xff'), buffer));

  const detail::StoreLayout sessions{detail::StoreKind::session, 1'000};
  CHECK(sessions.changelog_key(sessions.join({"k", 9, 7}, other), buffer) == "k\0\0\0\0\0\0\0\x09\0\0\0\0\0\0\0\x07"s);
}

}  // namespace
}  // namespace weir::test
