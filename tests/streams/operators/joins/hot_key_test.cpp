#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "tests/streams/operators/joins/joining.hpp"
#include "tests/streams/support/state_rig.hpp"

// Ten times the records of one key must take about ten times the steps.

namespace weir::test::joining::hot_key {
namespace {

using namespace std::chrono_literals;

/// The driver commits each record, so each read of a custom store gets this far.
class CountingStore final : public ws::CustomStore {
 public:
  CountingStore(std::unique_ptr<CustomStore> real, int& reads) : real_(std::move(real)), reads_(reads) {}

  Text get(std::string_view key) const override { return ++reads_, real_->get(key); }
  std::optional<Entry> first_from(std::string_view key) const override { return ++reads_, real_->first_from(key); }
  std::optional<Entry> last_before(std::optional<std::string_view> key) const override {
    return ++reads_, real_->last_before(key);
  }
  void write(std::span<const Write> writes, std::string_view checkpoint) override { real_->write(writes, checkpoint); }
  Text checkpoint() const override { return real_->checkpoint(); }
  void erase_before(std::string_view key) override { real_->erase_before(key); }
  void clear() override { real_->clear(); }

 private:
  std::unique_ptr<CustomStore> real_;
  int& reads_;
};

struct CountingStorage {
  ws::Storage storage() {
    return ws::Storage::custom([this](const ws::StoreLocation& where) {
      return std::make_unique<CountingStore>(maps[where.name].storage().supplier()(where), reads);
    });
  }

  std::map<std::string, MapStorage> maps;
  int reads = 0;
};

void check_linear(const std::function<int(int count)>& steps_for) {
  const int few = steps_for(40);
  CHECK(few > 0);
  CHECK(steps_for(400) <= 12 * few);
}

void check_outer_join(ws::JoinWindows windows, const std::function<void(ws::TestDriver&, int count)>& feed) {
  check_linear([&](int count) {
    CountingStorage stores;
    ws::Builder builder;
    builder.stream<std::string, std::string>("left")
        .outer_join(builder.stream<std::string, std::string>("right"), both, windows, {.storage = stores.storage()})
        .to("out");
    ws::TestDriver driver(builder.build());
    feed(driver, count);
    return stores.reads;
  });
}

TEST_CASE("a late record of a hot key does not visit all the partners that it has missed") {
  check_outer_join(ws::JoinWindows::within(10s, 0s), [](ws::TestDriver& driver, int count) {
    for (int i = 0; i < count; ++i) pipe(driver, "left", "hot", "v", 10'000 + i);
    pipe(driver, "left", "other", "v", 21'000);
    for (int i = 0; i < count; ++i) pipe(driver, "right", "hot", "late", 12'000);
    CHECK(driver.late_records() == static_cast<std::uint64_t>(count));
  });
}

TEST_CASE("records out of order do not make an outer join visit all that wait longer") {
  check_outer_join({.before = 1ms, .after = 1h, .grace = 0ms}, [](ws::TestDriver& driver, int count) {
    for (int i = 0; i < count; ++i) pipe(driver, "left", "hot", "v", i % 2 == 0 ? 10 + i : i / 10);
    CHECK(read(driver).empty());
  });
}

TEST_CASE("the unmatched records of a hot key are matched in linear time") {
  const int spacing = GENERATE(0, 1);
  check_outer_join(ws::JoinWindows::within(10s, 0s), [&](ws::TestDriver& driver, int count) {
    for (int i = 0; i < count; ++i) pipe(driver, "left", "hot", "v", i * spacing);
    pipe(driver, "right", "hot", "w", count);
    CHECK(std::ssize(read(driver)) == count);
  });
}

TEST_CASE("a row that keeps coming and going expires in linear time") {
  check_linear([](int count) {
    CountingStorage stores;
    ws::Builder builder;
    builder.table<std::string, std::string>("rows", {}, {.name = "kept", .storage = stores.storage()})
        .expire_after(20ms);
    ws::TestDriver driver(builder.build());
    for (int time = 0; time < count; ++time) pipe(driver, "rows", "hot", time % 2 == 0 ? Text("v") : Text(), 10 * time);
    return stores.reads;
  });
}

TEST_CASE("the stale answers for a row that keeps changing do not pile up") {
  check_linear([](int count) {
    const std::string topic = "test-fk-subscription-registration-topic";
    ws::Builder builder;
    const Rows right = table(builder, "right");
    const auto foreign_key = [](const std::string& value) { return value.substr(0, 1); };
    table(builder, "left").foreign_key_join(right, foreign_key, both, {}, {.name = "fk"}).to_stream().to("out");
    ws::TestDriver driver(builder.build());
    const auto subscriptions = [&] { return std::ranges::count(driver.written(), topic, &Record::topic); };
    pipe(driver, "right", "a", "A");
    pipe(driver, "left", "hot", "a");
    driver.pause(topic);
    // Each answer is null, and comes after the next change.
    auto released = subscriptions();
    for (int i = 0; i < count; ++i) {
      const auto sent = subscriptions();
      pipe(driver, "left", "hot", (i % 2 == 0 ? "b" : "c") + std::to_string(i));
      driver.step(topic, {}, sent - std::exchange(released, sent));
    }
    driver.resume(topic);
    CHECK(driver.output<std::string, Text>("out").read_table().empty());
    return static_cast<int>(subscriptions());
  });
}

}  // namespace
}  // namespace weir::test::joining::hot_key
