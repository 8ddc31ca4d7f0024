#include <atomic>
#include <random>
#include <thread>

#include "client/src/host/host.hpp"
#include "tests/streams/support/state_rig.hpp"
#include "tests/support/allocation_counter.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::committed_store_test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;
using detail::KeyRange;
using detail::StoredEntry;
using Order = ws::CommittedStore::Order;
using Kind = ws::Storage::Kind;

ws::Storage storage_of(Kind kind, MapStorage& map) {
  if (kind == Kind::custom) return map.storage();
  if (kind == Kind::on_disk) return ws::Storage::on_disk();
  return kind == Kind::rocksdb ? ws::Storage::rocksdb() : ws::Storage::in_memory();
}

std::string random_key(std::mt19937& random) {
  std::string key(random() % 4, 0);
  for (char& byte : key) byte = "\0a\x7f\x80\xff"[random() % 5];
  return key;
}

std::string random_bytes(std::mt19937& random, std::size_t size) {
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

/// Takes a few steps from each end of a random range.
bool scans_agree(const detail::ByteReader& store, const Contents& model, std::mt19937& random) {
  std::string from = random() % 2 == 0 ? "" : random_key(random);
  std::optional<std::string> end = random() % 2 == 0 ? std::nullopt : std::optional(random_key(random));
  const bool forward = random() % 2 == 0;
  for (int step = 0; step < 4; ++step) {
    const auto low = model.lower_bound(from);
    const auto high = end ? model.lower_bound(std::max(*end, from)) : model.end();
    const auto found = forward ? store.first_in({from, end}) : store.last_in({from, end});
    if (low == high || !found) return (low == high) == !found;
    const auto& [key, value] = forward ? *low : *std::prev(high);
    if (found->key != key || found->value != value || found->timestamp != std::ssize(value)) return false;
    if (forward) {
      from = key + '\0';
    } else {
      end = key;
    }
  }
  return true;
}

/// Counts the calls that reach it.
class CountingReader final : public detail::ByteReader {
 public:
  explicit CountingReader(const detail::ByteReader& below) : below_(below) {}

  std::optional<StoredEntry> get(std::string_view key) const override { return below_.get(key); }
  std::optional<StoredEntry> first_in(const KeyRange& range) const override { return ++scans, below_.first_in(range); }
  std::optional<StoredEntry> last_in(const KeyRange& range) const override { return ++scans, below_.last_in(range); }

  mutable int scans = 0;

 private:
  const detail::ByteReader& below_;
};

TEST_CASE("Every engine reads like one ordered map, through commits, rollbacks, saves and restarts", "[state]") {
  const Kind kind = GENERATE(Kind::on_disk, Kind::rocksdb, Kind::in_memory, Kind::custom);
  const unsigned seed = GENERATE(1U, 2U, 3U);
  CAPTURE(kind, seed);
  std::mt19937 random(seed);
  MapStorage map;
  StateRig rig;
  if (seed == 3) rig.memory = 8 << 10;
  const std::vector stores{store_named("a"), store_named("b", storage_of(kind, map)), store_named("c")};
  auto state = rig.lease(stores);
  for (const char* neighbour : {"a", "c"}) commit(state->at(neighbour), {{"", "x"}, {"\xff\xff\xff\xff", "x"}}, 2);
  std::optional<ws::UncommittedStore> store(std::in_place, state->at("b"));
  Contents model;
  Contents committed;
  for (int step = 1; step <= 3000; ++step) {
    const std::string key = random_key(random);
    // Stretches of mostly deletes leave long runs of hidden keys.
    const unsigned deletes = step / 500 % 2 == 0 ? 200 : 900;
    if (const auto action = random() % 1000; action < 8) {
      store->commit(step);
      committed = model;
      if (action < 3) state->at("b").save();
      if (action == 3) state->at("b").maintain({});
    } else if (action < 11) {
      store.reset();
      if (action == 10 && kind != Kind::in_memory) {
        state.reset();
        rig.restart();
        state = rig.lease(stores);
      }
      store.emplace(state->at("b"));
      model = committed;
    } else if (action < deletes) {
      store->put(key, std::nullopt, 0);
      model.erase(key);
    } else {
      const std::string& value = model[key] = random_bytes(random, random() % 40);
      store->put(key, value, std::ssize(value));
    }
    const std::string probe = random_key(random);
    const auto found = store->get(probe);
    bool agrees = (found ? model.contains(probe) && model[probe] == found->value : !model.contains(probe)) &&
                  scans_agree(*store, model, random);
    state->at("b").read([&](const auto& bytes) { agrees &= scans_agree(bytes, committed, random); }).value();
    if (!agrees) FAIL("the store and the model differ at step " << step);
  }
  CHECK(contents_of(state->at("b")) == committed);
  CHECK(rig.warnings().empty());
}

TEST_CASE("A store that is drained like a queue does not step over its deletes again and again", "[state]") {
  const bool forward = GENERATE(true, false);
  constexpr int count = 3000;
  ws::CommittedStore committed;
  commit(committed, numbered(0, count), count);
  const CountingReader below(committed);
  ws::WriteBuffer writes;
  ws::Overlay overlay(writes);
  int drained = 0;
  while (const auto head = forward ? overlay.first_in({}, &below) : overlay.last_in({}, &below)) {
    writes.put(std::string(head->key), std::nullopt, 0);
    ++drained;
  }
  CHECK(drained == count);
  CHECK(below.scans < 5 * count);
}

TEST_CASE("Writes like those of the last commit allocate nothing", "[state]") {
  const Contents writes = numbered(0, 5000);
  ws::CommittedStore committed;
  ws::UncommittedStore store(committed);
  for (const auto& [key, value] : writes) store.put(key, value, 0);
  store.commit();
  const auto before = allocation_count();
  for (const auto& [key, value] : writes) store.put(key, value, 1);
  CHECK(allocation_count() == before);
}

TEST_CASE("A write buffer gives back the memory of deleted keys and outgrown values", "[state]") {
  ws::WriteBuffer buffer;
  for (const auto& [key, value] : numbered(0, 5000)) buffer.put(key, value, 0);
  CHECK(!buffer.is_mostly_garbage());
  for (const auto& [key, value] : numbered(1, 5000)) buffer.put(key, std::nullopt, 0);
  buffer.mark_saved();
  buffer.put("unsaved", std::nullopt, 0);
  REQUIRE(buffer.is_mostly_garbage());
  buffer.compact();
  CHECK(buffer.bytes() < 1000);
  CHECK(buffer.find(key_of(0))->value() == "v");
  REQUIRE(buffer.unsaved().size() == 1);
  CHECK(buffer.unsaved()[0]->key() == "unsaved");
}

TEST_CASE("After a crash, a store holds exactly one commit, and lacks only the tail of its changelog", "[state]") {
  StateRig rig;
  const auto spec = store_named("s", GENERATE(ws::Storage::on_disk(), ws::Storage::rocksdb())).spec;
  constexpr std::int64_t records_per_commit = 1250;
  constexpr std::int64_t commits = 505;
  const auto commit_number = [](std::int64_t n) { return numbered(n % 7 * 10, 10, std::to_string(n)); };
  {
    const auto storage = rig.open_storage().value();
    const auto store = storage->open_store({}, spec);
    for (std::int64_t n = 1; n <= commits; ++n) commit(*store, commit_number(n), n * records_per_commit);
  }
  const auto storage = rig.open_storage().value();
  const auto store = storage->open_store({}, spec);
  const std::int64_t saved = store->changelog_offset() / records_per_commit;
  CHECK(saved < commits);
  CHECK(saved > commits * 97 / 100);
  Contents expected;
  for (std::int64_t n = saved; n > saved - 7; --n) expected.merge(commit_number(n));
  CHECK(contents_of(*store) == expected);
}

TEST_CASE("An idle store reaches the disk, and a commit alone does not", "[state]") {
  const bool waits = GENERATE(true, false);
  StateRig rig;
  const auto spec = store_named("s", GENERATE(ws::Storage::on_disk(), ws::Storage::rocksdb())).spec;
  {
    const auto storage = rig.open_storage().value();
    const auto store = storage->open_store({}, spec);
    commit(*store, {{"k", "v"}}, 1);
    store->maintain(client::Time());
    store->maintain(client::Time() + (waits ? 10s : 9s));
  }
  CHECK(rig.open_storage().value()->open_store({}, spec)->changelog_offset() == (waits ? 1 : 0));
}

TEST_CASE("All stores together stay within the memory limit", "[state]") {
  StateRig rig;
  rig.memory = 4 << 20;
  const auto spec = store_named("s", GENERATE(ws::Storage::on_disk(), ws::Storage::rocksdb())).spec;
  const auto storage = rig.open_storage().value();
  std::vector<std::shared_ptr<ws::CommittedStore>> stores;
  stores.reserve(20);
  for (std::int32_t task = 0; task < 20; ++task) stores.push_back(storage->open_store({0, task}, spec));
  std::mt19937 random(1);
  const std::string value = random_bytes(random, 1000);
  std::int64_t peak = 0;
  for (std::int64_t round = 0; round < 20; ++round) {
    for (const auto& store : stores) {
      store->check();
      commit(*store, numbered(round * 50, 50, value), round + 1);
      REQUIRE(store->get(key_of(round * 25))->value == value);
      peak = std::max(peak, storage->memory_used());
    }
  }
  // A store that takes the total over the limit frees its part only if that is not a small one.
  CHECK(peak < rig.memory * 11 / 10);
  CHECK(contents_of(*stores.back()) == numbered(0, 1000, value));
}

TEST_CASE("Expired windows leave memory and disk, and the highest time survives a restart", "[state]") {
  const Kind kind = GENERATE(Kind::on_disk, Kind::rocksdb, Kind::in_memory, Kind::custom);
  const bool restored = GENERATE(true, false);
  const detail::StoreLayout layout{detail::StoreKind::window, 120'000};
  MapStorage map;
  StateRig rig;
  const std::vector stores{store_named("w", storage_of(kind, map), layout)};
  auto state = rig.lease(stores);
  std::mt19937 random(1);
  std::int64_t offset = 0;
  const auto put = [&](int count, Timestamp time) {
    for (std::string stored, logged; count > 0; --count) {
      const std::string value = random_bytes(random, 100);
      layout.join({key_of(count), time, 0}, stored);
      const RecordView record{.key = layout.changelog_key(stored, logged), .value = value};
      restored ? state->at("w").restore({&record, 1}, ++offset).value()
               : commit(state->at("w"), {{stored, value}}, ++offset);
    }
    state->at("w").save();
  };
  put(3000, 1'000);
  put(2, 100'000);
  CHECK(contents_of(state->at("w")).size() == 3002);
  CHECK((rig.table_bytes() > 300'000) == (kind == Kind::rocksdb));

  put(1, 200'000);
  put(5, 2'000);
  CHECK(contents_of(state->at("w")).size() == 3);
  CHECK(map.entries.size() == (kind == Kind::custom ? 3 : 0));
  const auto deadline = client::host().now() + 60s;
  while (rig.table_bytes() > 30'000 && client::host().now() < deadline) std::this_thread::sleep_for(5ms);
  CHECK(rig.table_bytes() <= 30'000);

  state.reset();
  rig.restart();
  CHECK(rig.lease(stores)->at("w").times().highest == (kind == Kind::in_memory ? no_timestamp : 200'000));
}

TEST_CASE("Another thread never sees half a commit", "[state]") {
  MapStorage map;
  StateRig rig;
  rig.memory = GENERATE(4 << 10, 64 << 20);
  const auto state =
      rig.lease({store_named("s", storage_of(GENERATE(Kind::on_disk, Kind::rocksdb, Kind::custom), map))});
  commit(state->at("s"), numbered(0, 50, "0"), 1);
  std::atomic<int> pages = 0;
  std::atomic<int> torn = 0;
  {
    const std::jthread query([&, store = rig.registry->find({}, "s")](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++pages) {
        const auto page = store->copy_page({}, pages % 2 == 0 ? Order::ascending : Order::descending, 100).value();
        if (page.size() != 50 || page.front().value != page.back().value) ++torn;
      }
    });
    for (std::int64_t n = 1; n < 200 || pages < 200; ++n) {
      commit(state->at("s"), numbered(0, 50, std::to_string(n)), n * 1000);
    }
  }
  CHECK(torn == 0);
}

TEST_CASE("A page copies part of a range in either order, until the store closes", "[state]") {
  ws::CommittedStore store;
  commit(store, {{"a", "1"}, {"b", "2"}, {"c", "3"}, {"d", "4"}}, 4);
  const auto values = [&](const KeyRange& range, Order order) {
    std::string joined;
    for (const auto& entry : store.copy_page(range, order, 2).value()) joined += entry.value;
    return joined;
  };
  CHECK(values({"b"}, Order::ascending) == "23");
  CHECK(values({"a", "d"}, Order::descending) == "32");
  CHECK(values({"d", "b"}, Order::ascending).empty());
  CHECK(store.copy("c").value()->timestamp == 7);
  CHECK(!store.copy("e").value());
  store.close();
  CHECK(store.copy("c").error().code() == ErrorCode::closed);
}

}  // namespace
}  // namespace weir::test::committed_store_test
