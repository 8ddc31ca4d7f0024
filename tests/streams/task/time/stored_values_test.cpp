// Old values, and values that were stored by another serde than the one that reads them.
#include <map>
#include <memory>

#include "tests/streams/task/time/timing.hpp"

namespace weir::test::timing {
namespace {

/// Appends its suffix, as a struct that has gained a member would, and reads any of them unless it is broken.
struct ChangingSerde {
  struct Release {
    std::string suffix = "|1";
    bool is_broken = false;
  };

  void serialize(const std::string& value, std::string& out) const { out += value + release->suffix; }
  Result<void> deserialize(std::string_view bytes, std::string& value) const {
    if (release->is_broken) return Error(ErrorCode::deserialization_failed, "a member is missing");
    value = bytes.substr(0, bytes.find('|'));
    return {};
  }

  std::shared_ptr<Release> release = std::make_shared<Release>();
};

TEST_CASE("A regrouping subtracts what a suppression has forwarded, not what it has hidden") {
  ws::Builder builder;
  table(builder, "in")
      .suppress(ws::UntilTimeLimit{.limit = 10ms})
      .filter([](const std::string& key, const std::string& /*colour*/) { return key == "row"; })
      .group_by([](const std::string& /*key*/, const std::string& colour) { return std::pair(colour, colour); })
      .count()
      .to_stream()
      .to("out");
  ws::TestDriver driver(builder.build());
  pipe(driver, "in", "row", "red", 0);
  pipe(driver, "in", "tick", "", 10);
  pipe(driver, "in", "row", "green", 11);
  pipe(driver, "in", "row", "blue", 12);
  pipe(driver, "in", "tick", "", 30);
  CHECK(driver.output<std::string, std::int64_t>("out").read_table() ==
        std::map<std::string, std::int64_t>{{"red", 0}, {"blue", 1}});
}

TEST_CASE("A join by foreign key goes on for rows that an earlier serde has stored") {
  const bool is_derived = GENERATE(false, true);
  const ChangingSerde serde;
  ws::Builder builder;
  Rows left = builder.table<std::string, std::string>("left", {.value_serde = serde});
  if (is_derived)
    left = left.filter([](const std::string& /*key*/, const std::string& /*value*/) { return true; },
                       {.value_serde = serde});
  left.foreign_key_join(
          table(builder, "right"), [](const std::string& value) { return value; }, both)
      .to_stream()
      .to("out");
  ws::TestDriver driver(builder.build());
  pipe(driver, "right", "r", "old", 1);
  pipe(driver, "left", "l", "r", 2);
  serde.release->suffix = "|2";
  driver.restart();
  pipe(driver, "right", "r", "new", 3);
  CHECK(read(driver) == Lines{"l=r+old@2", "l=r+new@3"});
}

TEST_CASE("A join by foreign key tells an empty right value from none") {
  ws::Builder builder;
  const Rows left = table(builder, "left");
  left.foreign_key_join(
          table(builder, "right"), [](const std::string& value) { return value; }, both)
      .to_stream()
      .to("out");
  ws::TestDriver driver(builder.build());
  pipe(driver, "right", "r", "");
  pipe(driver, "left", "l", "r");
  const auto record = driver.output<std::string, Text>("out").read();
  CHECK(record.value == "r+");
  CHECK(record.headers.empty());
}

TEST_CASE("A stored value that cannot be read fails the thread whatever the handler, and names the store") {
  const auto user = GENERATE(as<std::string>{}, "aggregation", "windows", "join", "suppression");
  CAPTURE(user);
  const ChangingSerde serde;
  const auto last = [](const std::string& /*earlier*/, const std::string& later) { return later; };
  ws::Builder builder;
  const Words in = words(builder);
  if (user == "aggregation") in.group_by_key().reduce(last, {.name = "kept", .value_serde = serde});
  if (user == "windows") in.group_by_key().windowed_by(ten_ms).reduce(last, {.name = "kept", .value_serde = serde});
  if (user == "join")
    in.join(in, both, ws::JoinWindows::within(5ms, 0ms), {.store_name = "kept", .value_serde = serde});
  if (user == "suppression") {
    in.to_table()
        .map_values([](const std::string& value) { return value; }, {.value_serde = serde})
        .suppress(ws::UntilTimeLimit{.limit = 1ms, .name = "kept"});
  }
  Logged logged;
  logged.options.config.processing_exception_handler = ws::Handling::skip;
  ws::TestDriver driver(builder.build(), logged.options);
  pipe(driver, "in", "a", "1", 1);
  serde.release->is_broken = true;
  driver.restart();
  CHECK_THAT(failure_in([&] { pipe(driver, "in", "a", "2", 2); }), mentions("the store 'kept"));
}

}  // namespace
}  // namespace weir::test::timing
