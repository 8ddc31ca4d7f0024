#include <stdexcept>

#include <weir/streams/detail/store/rows.hpp>

#include "tests/streams/state/store_rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using Rows = detail::Rows<std::string>;
using Lines = std::vector<std::string>;

void put(Rows& rows, std::string_view key, const std::string& value) { rows.put(key, &value, 0); }

void append(Rows& rows, std::string_view key, const std::string& text, bool then_throw = false) {
  rows.update(key, [&](std::string& value, Timestamp&, bool present) {
    value = (present ? value : "") + text;
    if (then_throw) throw std::runtime_error("half way");
    return true;
  });
}

void listen(Rows& rows, Lines& heard) {
  const auto text = [](const std::string* value) { return value != nullptr ? *value : "null"; };
  rows.on_flush(
      [&heard, text](const detail::Flushed<std::string>& row) {
        heard.push_back(std::string(row.storage_key) + ":" + text(row.old) + ">" + text(row.value));
        for (const HeaderView& header : row.headers) heard.back() += " " + std::string(header.key);
      },
      true);
}

TEST_CASE("A flush gives each key's latest value and its last flushed one, in the order of the last writes") {
  StoreRig rig(1 << 20);
  Rows rows(rig.binding(), {}, true);
  Lines heard;
  listen(rows, heard);
  put(rows, "a", "1");
  put(rows, "b", "2");
  put(rows, "brief", "3");
  rows.put("brief", nullptr, 0);
  const std::string four = "4";
  rows.put("a", &four, 0, std::vector<HeaderView>{{"trace", "x"}});
  CHECK(rig.bytes.writes.empty());
  CHECK(rows.find("a")->value == "4");
  CHECK(rows.flush());
  CHECK_FALSE(rows.flush());

  append(rows, "a", "5");
  append(rows, "a", "6");
  rows.put("b", nullptr, 0);
  rows.flush();
  CHECK(heard == Lines{"b:null>2", "a:null>4 trace", "a:4>456", "b:2>null"});
  CHECK(rig.bytes.writes == Lines{"b=2", "a=4", "a=456", "b=null"});
}

TEST_CASE("Without a budget, or with caching off, every write goes through at once") {
  const bool has_budget = GENERATE(false, true);
  StoreRig rig(has_budget ? 1 << 20 : 0);
  Rows rows(rig.binding(), {}, !has_budget);
  append(rows, "a", "1");
  append(rows, "a", "2");
  rows.put("absent", nullptr, 0);
  CHECK(rig.bytes.writes == Lines{"a=1", "a=12", "absent=null"});
  CHECK_FALSE(rows.needs_flush());
}

TEST_CASE("The cache answers for keys that it has read, present or not") {
  StoreRig rig(1 << 20);
  rig.bytes.put("a", "1", 7);
  Rows rows(rig.binding(), {}, true);
  for (int i = 0; i < 3; ++i) {
    CHECK(rows.find("a")->timestamp == 7);
    CHECK(rows.find("b") == nullptr);
  }
  CHECK(rig.bytes.reads == 2);
}

TEST_CASE("Stores share a budget, which counts values that grow in place, and eviction loses nothing") {
  constexpr std::size_t limit = 20'000;
  StoreRig rig(limit);
  MapBytes other_bytes;
  {
    Rows rows(rig.binding(), {}, true);
    Rows other({other_bytes, rig.budget, rig.now}, {}, true);
    for (int i = 0; i < 2'000; ++i) {
      put(other, std::to_string(i), "small");
      append(rows, "large", std::string(100, 'x'));
      rig.budget.enforce();
      REQUIRE(rig.budget.used() <= limit);
    }
    CHECK(rig.bytes.get("large")->value.size() > 200'000 - 2 * limit);
    CHECK(rows.find("large")->value.size() == 200'000);
    for (int i = 0; i < 2'000; ++i) REQUIRE(other.find(std::to_string(i))->value == "small");
  }
  CHECK(rig.budget.used() == 0);
}

TEST_CASE("A listener may write to the store that is being flushed") {
  StoreRig rig(1 << 20);
  Rows rows(rig.binding(), {}, true);
  rows.on_flush(
      [&](const detail::Flushed<std::string>& row) {
        if (row.storage_key != "first") return;
        for (int i = 0; i < 1'000; ++i) put(rows, std::to_string(i), *row.value);
      },
      false);
  put(rows, "first", "v");
  rows.flush();
  CHECK(rig.bytes.writes.size() == 1'001);
  CHECK(rig.bytes.writes.back() == "999=v");
}

TEST_CASE("Half an update is never written, even if its exception is caught") {
  StoreRig rig(1 << 20);
  auto binding = rig.binding();
  binding.update_copies = GENERATE(false, true);
  Rows rows(binding, {}, true);
  append(rows, "a", "whole");
  CHECK_THROWS(append(rows, "a", " and half", true));
  if (binding.update_copies) {
    rows.flush();
    CHECK(rig.bytes.writes == Lines{"a=whole"});
  } else {
    CHECK_THROWS_AS(rows.flush(), Exception);
    CHECK(rig.bytes.writes.empty());
  }
}

}  // namespace
}  // namespace weir::test
