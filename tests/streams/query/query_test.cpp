#include <atomic>
#include <map>
#include <random>
#include <thread>

#include "streams/src/query/query_directory.hpp"
#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::query_test {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;
using detail::StoreKind;
using enum ws::Availability;
using ws::Location;
using Text = std::string;
using Strings = std::vector<Text>;
using Texts = ws::Materialized<Text, Text>;

/// Puts each record into all four stores: as a window that starts at its time, and a session that ends 5 ms later.
ws::Topology four_stores() {
  const auto process = [](Scripted<>& self, const ws::Record<Text, Text>& record) {
    auto& context = self.context();
    context.store<Text, Text>("store").put(record.key, record.value);
    context.store<Text, Text>("twin").put(record.key, record.value);
    context.window_store<Text, Text>("windows").put(record.key, record.timestamp, record.value);
    context.session_store<Text, Text>("sessions")
        .put(record.key, {record.timestamp, record.timestamp + 5}, record.value);
  };
  ws::Topology topology;
  topology.add_store(Texts{.name = "store"});
  topology.add_store(Texts{.name = "twin"});
  topology.add_window_store(Texts{.name = "windows", .retention = 200s}, {.size = 10ms});
  topology.add_session_store(Texts{.name = "sessions", .retention = 200s});
  topology.add_processor("script", Scripted<>::supplier({.process = process}),
                         {topology.add_source<Text, Text>("source", {"in"})}, {"store", "twin", "windows", "sessions"});
  return topology;
}

/// The stores have three partitions. Those that are not assigned are on "other:1".
struct QueryRig : ThreadRig {
  explicit QueryRig(ws::Config settings = default_config()) : ThreadRig(four_stores(), std::move(settings)) {
    services.queries = directory.get();
  }

  void own(const std::vector<std::int32_t>& partitions) {
    auto hosts = std::make_shared<ws::HostDirectory>();
    std::vector<ws::TaskId> tasks;
    for (std::int32_t partition = 0; partition < 3; ++partition) hosts->tasks[{0, partition}].active = "other:1";
    for (const std::int32_t partition : partitions) {
      tasks.push_back({0, partition});
      hosts->tasks[tasks.back()] = {.is_local = true};
    }
    assign(tasks);
    kafka.members[1].assignment.hosts = hosts;
    run();
  }

  detail::TypedQueries<Text, Text> open(const Text& name, StoreKind kind, ws::KeyPartitioner<Text> by = {}) const {
    return {directory->open(name, kind, typeid(Texts)).value(), std::move(by)};
  }

  std::stop_source stop;
  std::shared_ptr<ws::QueryDirectory> directory = std::make_shared<ws::QueryDirectory>(plan, stop.get_token());
  ws::ReadOnlyKeyValueStore<Text, Text> store{open("store", StoreKind::key_value)};
  ws::ReadOnlyWindowStore<Text, Text> windows{open("windows", StoreKind::window)};
  ws::ReadOnlySessionStore<Text, Text> sessions{open("sessions", StoreKind::session)};
};

template <class K>
Strings values(const Result<ws::Page<K, Text>>& page) {
  Strings found;
  for (const auto& entry : page.value().entries) found.push_back(entry.value);
  return found;
}

TEST_CASE("A query sees the last commit and nothing after it") {
  QueryRig rig;
  rig.own({0});
  rig.kafka.append({"in", 0}, "k", "first", 7);
  rig.run();
  CHECK(rig.store.get("k", 0)->location == Location{local, 0});
  CHECK_FALSE(rig.store.get("k", 0)->value);
  rig.commit();
  rig.kafka.append({"in", 0}, "k", "second", 8);
  rig.run();
  CHECK(rig.store.get("k", 0)->value == "first");
  CHECK(rig.store.get("k", 0)->timestamp == 7);
  CHECK(values(rig.store.all()) == Strings{"first"});
}

TEST_CASE("One handle follows a task through restoring, running, moving away and closing") {
  std::optional<QueryRig> rig(std::in_place);
  const auto store = rig->store;
  CHECK(store.get("k")->location == Location{restoring, -1});
  CHECK(store.all()->missing == std::vector<Location>{{restoring, -1}});

  rig->kafka.append({"app-store-changelog", 1}, "k", "v");
  rig->kafka.append({"app-twin-changelog", 1}, "k", "v");
  rig->kafka.withheld = {{"app-twin-changelog", 1}};
  rig->own({0, 1});
  CHECK(store.get("k", 1)->location == Location{restoring, 1});
  CHECK_FALSE(store.get("k", 1)->value);
  CHECK(store.all()->missing == std::vector<Location>{{restoring, 1}, {remote, 2, "other:1"}});

  rig->kafka.withheld.clear();
  rig->run();
  CHECK(store.get("k", 1)->value == "v");

  rig->own({0});
  CHECK(store.get("k", 1)->location == Location{remote, 1, "other:1"});
  CHECK(values(store.all()).empty());

  rig->kafka.members[1].expelled = rig->kafka.hold_rebalance = true;
  rig->run();
  CHECK(store.get("k", 0)->location == Location{restoring, 0});

  rig->stop.request_stop();
  rig.reset();
  CHECK(store.get("k").error().code() == ErrorCode::closed);
  CHECK(store.all().error().code() == ErrorCode::closed);
}

TEST_CASE("A thread that has not polled in time answers for none of its tasks") {
  auto config = ThreadRig::default_config();
  config.consumer.max_poll_interval = 0ms;
  QueryRig rig(config);
  rig.own({0});
  REQUIRE(rig.thread.state() == ws::ThreadState::running);
  CHECK(rig.store.get("k", 0)->location == Location{restoring, 0});
}

TEST_CASE("A task answers only while its thread is sure of its session, whether or not that thread runs") {
  QueryRig rig;
  rig.kafka.lease->hold_until(rig.kafka.now().steady + 10s);
  rig.own({0});
  CHECK(rig.store.get("k", 0)->location == Location{local, 0});
  rig.kafka.elapsed += 10s;
  CHECK(rig.store.get("k", 0)->location == Location{restoring, 0});
  CHECK(rig.store.all()->missing.size() == 3);
  rig.kafka.lease->hold_until(rig.kafka.now().steady + 10s);
  CHECK(rig.store.get("k", 0)->location == Location{local, 0});
}

TEST_CASE("A key's partition is Java's, or the partitioner's, or the one that is given") {
  QueryRig rig;
  rig.own({0});
  // Java's murmur2 of "21" is -973932308, and of "abc" 479470107.
  CHECK(rig.store.get("21")->location.partition == (-973932308 & 0x7fffffff) % 3);
  CHECK(rig.store.get("abc")->location.partition == 479470107 % 3);

  const auto by_length = [](const Text& key, std::int32_t count) { return count - static_cast<int>(key.size()); };
  const ws::ReadOnlyKeyValueStore<Text, Text> custom(rig.open("store", StoreKind::key_value, by_length));
  CHECK(custom.get("a")->location.partition == 2);
  CHECK(custom.get("a", 1)->location.partition == 1);
  CHECK_THAT(custom.get("abcd").error().message(), mentions("'store'") && mentions("none has the number -1"));
  CHECK_THAT(custom.all({.partition = 3}).error().message(), mentions("3 partitions"));
}

TEST_CASE("A wrong name, kind, type or page is an error that says so") {
  const QueryRig rig;
  const auto failure = [&](const Text& name, StoreKind kind, const std::type_info& type) {
    return rig.directory->open(name, kind, type).error().message();
  };
  CHECK_THAT(failure("stor", StoreKind::key_value, typeid(Texts)), mentions("[sessions, store, twin, windows]"));
  CHECK_THAT(failure("windows", StoreKind::session, typeid(Texts)), mentions("a window store, not a session store"));
  CHECK_THAT(failure("store", StoreKind::key_value, typeid(ws::Materialized<Text, double>)), mentions("types"));
  CHECK_THAT(rig.store.all({.limit = 0}).error().message(), mentions("at least 1"));
  for (const char* token : {"x", ".", "1x.YQ", "1.!", "99999999999.YQ"}) {
    CHECK_THAT(rig.store.all({.after = token}).error().message(), mentions("`next`"));
  }
}

TEST_CASE("Pages of any size give each entry of all local partitions once, in order") {
  const unsigned seed = GENERATE(range(1U, 6U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  QueryRig rig;
  rig.own({0, 1, 2});
  std::map<std::pair<Text, int>, Text> model;
  for (int i = 0; i < 60; ++i) {
    Text key(random() % 4, '\0');
    for (char& each : key) each = "\0a\xff"[random() % 3];
    const int partition = static_cast<int>(random() % 3);
    rig.kafka.append({"in", partition}, key, model[{key, partition}] = std::to_string(i), 70'000 * (i / 20) + i);
  }
  rig.commit();

  for (const ws::Order order : {ws::Order::ascending, ws::Order::descending}) {
    const auto read_all = [&](const auto& scan, std::size_t limit) {
      Strings found;
      ws::PageOptions options{.limit = limit, .order = order};
      do {
        const auto page = scan(options);
        std::ranges::copy(values(page), std::back_inserter(found));
        options.after = page->next;
        REQUIRE((options.after.empty() ? page->entries.size() <= limit : page->entries.size() == limit));
      } while (!options.after.empty());
      if (order == ws::Order::descending) std::ranges::reverse(found);
      return found;
    };
    const auto expected = [&](const auto& wanted) {
      Strings found;
      for (const auto& [place, value] : model) {
        if (wanted(place.first)) found.push_back(value);
      }
      return found;
    };
    const Strings all_windows = values(rig.windows.all());
    const Strings one_key = values(rig.sessions.fetch(""));
    REQUIRE(all_windows.size() == 60);
    for (const std::size_t limit : {std::size_t{1}, std::size_t{2}, std::size_t{7}, SIZE_MAX}) {
      CHECK(read_all([&](auto& page) { return rig.store.all(page); }, limit) == expected([](auto&) { return true; }));
      CHECK(read_all([&](auto& page) { return rig.store.prefix("a", page); }, limit) ==
            expected([](const Text& key) { return key.starts_with("a"); }));
      CHECK(read_all([&](auto& page) { return rig.store.range("a", "\xff", page); }, limit) ==
            expected([](const Text& key) { return key >= "a" && key <= "\xff"; }));
      CHECK(read_all([&](auto& page) { return rig.windows.all(page); }, limit) == all_windows);
      CHECK(read_all([&](auto& page) { return rig.sessions.fetch("", page); }, limit) == one_key);
    }
  }
}

TEST_CASE("Queries read windows and sessions, but not those that have expired") {
  QueryRig rig;
  rig.own({0});
  // "abc" belongs to partition 0.
  for (const Timestamp time : {10, 20, 30}) rig.kafka.append({"in", 0}, "abc", std::to_string(time), time);
  rig.kafka.append({"in", 0}, "b", "other", 20);
  rig.commit();

  CHECK(rig.windows.get("abc", 20)->value == "20");
  CHECK_FALSE(rig.windows.get("abc", 21)->value);
  CHECK(rig.windows.get("abc", -1)->location == Location{local, 0});
  CHECK(values(rig.windows.fetch("abc", 20, 30)) == Strings{"20", "30"});
  CHECK(rig.windows.fetch("abc", 20, 30)->missing.empty());
  CHECK(rig.windows.fetch("abc", 20, 20)->entries.at(0).key == ws::Windowed<Text>{"abc", {20, 30}});
  CHECK(values(rig.windows.fetch_all(20, 20)) == Strings{"20", "other"});
  CHECK(rig.windows.fetch_all(20, 20)->missing.size() == 2);

  CHECK(rig.sessions.get("abc", {20, 25})->value == "20");
  CHECK(values(rig.sessions.find_sessions("abc", 25, 29)) == Strings{"20"});
  CHECK(rig.sessions.all()->entries.at(0).key == ws::Windowed<Text>{"abc", {10, 15}});

  rig.kafka.append({"in", 0}, "b", "late", 200'015);
  rig.commit();
  CHECK_FALSE(rig.windows.get("abc", 10)->value);
  CHECK_FALSE(rig.sessions.get("abc", {10, 15})->value);
  CHECK(values(rig.windows.fetch("abc", 0, 100)) == Strings{"20", "30"});
}

TEST_CASE("Another thread never sees half a commit, within a store or between two") {
  QueryRig rig;
  rig.own({0});
  const ws::ReadOnlyKeyValueStore<Text, Text> twin(rig.open("twin", StoreKind::key_value));
  std::atomic<int> torn = 0;
  std::atomic<int> reads = 0;
  {
    const std::jthread reader([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++reads) {
        const Strings all = values(rig.store.all());
        const auto later = twin.get("0", 0);
        if (all.empty()) continue;
        torn += std::ranges::count(all, all.front()) != 20;
        torn += later->location.availability == local && later->value < all.front();
      }
    });
    for (int round = 100; round < 150; ++round) {
      for (int key = 0; key < 20; ++key) rig.kafka.append({"in", 0}, std::to_string(key), std::to_string(round));
      rig.commit();
      if (round % 10 == 0) rig.own({1});
      if (round % 10 == 0) rig.own({0});
      for (const int before = reads; reads == before;) std::this_thread::yield();
    }
  }
  CHECK(torn == 0);
  CHECK(twin.get("0", 0)->value == "149");
}

}  // namespace
}  // namespace weir::test::query_test
