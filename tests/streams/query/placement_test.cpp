#include <memory>
#include <string>
#include <vector>

#include <weir/streams.hpp>

#include "streams/src/query/query_directory.hpp"
#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::placement_test {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;
using Text = std::string;

ws::Topology table_and_windows() {
  ws::Builder builder;
  const auto input = builder.stream<Text, Text>("in");
  input.to_table({.name = "rows"});
  input.group_by_key()
      .windowed_by(ws::TimeWindows{.size = 10ms, .grace = 0ms})
      .reduce([](Text& all, const Text& next) { all += next; }, {.name = "windows"});
  return builder.build();
}

TEST_CASE("A query finds the keys that their producer has placed by another hash, or says that it cannot") {
  ThreadRig rig(table_and_windows());
  const std::stop_source stop;
  const auto directory = std::make_shared<ws::QueryDirectory>(rig.plan, stop.get_token());
  rig.services.queries = directory.get();
  const bool has_all = GENERATE(true, false);
  auto hosts = std::make_shared<ws::HostDirectory>();
  hosts->tasks[{0, 0}] = hosts->tasks[{0, 1}] = {.is_local = true};
  hosts->tasks[{0, 2}] = {.is_local = has_all};
  rig.assign(has_all ? std::vector<ws::TaskId>{{0, 0}, {0, 1}, {0, 2}} : std::vector<ws::TaskId>{{0, 0}, {0, 1}});
  rig.kafka.members[1].assignment.hosts = hosts;
  rig.run();
  for (char key = 'a'; key <= 'j'; ++key) rig.kafka.append({"in", 1}, Text{key}, "value", 5);
  rig.run();
  rig.commit();

  const auto open = [&](const char* name, detail::StoreKind kind) {
    return detail::TypedQueries<Text, Text>(directory->open(name, kind, typeid(ws::Materialized<Text, Text>)).value(),
                                            {});
  };
  const ws::ReadOnlyKeyValueStore<Text, Text> rows(open("rows", detail::StoreKind::key_value));
  const ws::ReadOnlyWindowStore<Text, Text> windows(open("windows", detail::StoreKind::window));
  for (char key = 'a'; key <= 'j'; ++key) {
    CHECK(rows.get({key})->value == "value");
    CHECK(rows.get({key})->location == ws::Location{ws::Availability::local, 1});
    CHECK(windows.fetch({key}, 0, 100)->entries.size() == 1);
  }
  const auto absent = rows.get("absent");
  if (has_all) {
    CHECK_FALSE(absent->value);
  } else {
    REQUIRE_FALSE(absent);
    CHECK_THAT(absent.error().cause(), mentions("KeyPartitioner"));
  }
}

}  // namespace
}  // namespace weir::test::placement_test
