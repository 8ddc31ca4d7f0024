#include <algorithm>

#include "tests/conformance/local_state/site.hpp"
#include "tests/conformance/outages/relay.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::missed_deletes_test {
namespace {

using enum streams::ProcessingGuarantee;

constexpr int keys = 100;

std::map<std::string, std::string> forgetful() {
  std::map<std::string, std::string> configs{{"cleanup.policy", "compact"},
                                             {"delete.retention.ms", "1000"},
                                             {"segment.ms", "100"},
                                             {"min.cleanable.dirty.ratio", "0"}};
  // Older brokers take a delete to be as young as its segment, which each merge with a later segment renews. With room
  // for only two entries in an index, the merges fall behind.
  if (!broker_is_at_least(3, 1)) configs["segment.index.bytes"] = "24";
  return configs;
}

struct Forgetful : Scene {
  explicit Forgetful(streams::ProcessingGuarantee guarantee) : Scene(guarantee) {
    config.topic_configs = forgetful();
    config.topic_configs.erase("cleanup.policy");
  }

  /// Deletes all keys through `entrance`, and returns once compaction has left no trace of that in `topic`.
  void delete_without_trace(const std::string& entrance, const std::string& topic) {
    write(entrance, keys, std::nullopt);
    await("the deletes to be compacted away", [&] {
      // Only a new record closes a segment.
      producer.send({.topic = entrance, .key = "filler", .value = unique_name("v")}).value();
      producer.flush().value();
      return std::ranges::all_of(read_all(topic), [](const Record& record) { return record.key == "filler"; });
    });
  }

  std::string changelog = config.application_id + "-rows-changelog";
};

TEST_CASE("A store that was away for longer than its changelog keeps deletes does not bring keys back", "[deletes]") {
  Forgetful app(GENERATE(at_least_once, exactly_once_v2));
  Site away(app.table(), app.config);
  Site other(app.table(), app.config);
  away.run();
  app.write(app.input, keys);
  away.await_rows(keys);
  away.stop();
  other.run();
  app.delete_without_trace(app.input, app.changelog);
  other.stop();

  away.run();
  CHECK_THAT(away.log(), mentions("may have missed deletes"));
  away.await_rows(0);
}

TEST_CASE("Nor does a standby that is cut off for that long", "[deletes]") {
  Forgetful app(exactly_once_v2);
  app.config.num_standby_replicas = 1;
  Relay relay;
  Site standby(app.table(), app.config);
  standby.config.client = relay.client_config();
  Site active(app.table(), app.config);
  standby.run();
  app.write(app.input, keys);
  standby.await_rows(keys);
  standby.stop();
  active.run();
  standby.run();
  standby.await_log("standby task 0_0 starts");

  relay.set(Outage::refusing);
  app.delete_without_trace(app.input, app.changelog);
  relay.set(Outage::none);
  standby.await_log("may have missed deletes");
  active.stop();
  standby.await_rows(0);
}

TEST_CASE("Nor does a global store", "[deletes]") {
  Forgetful app(at_least_once);
  const std::string topic = create_topic(1, forgetful());
  Relay relay;
  Site site(Scene::global_table(topic), app.config);
  site.config.client = relay.client_config();
  app.write(topic, keys);
  site.run();
  site.await_rows(keys);
  SECTION("that was stopped") {
    site.stop();
    app.delete_without_trace(topic, topic);
    site.run();
  }
  SECTION("that is cut off") {
    relay.set(Outage::refusing);
    app.delete_without_trace(topic, topic);
    relay.set(Outage::none);
  }
  site.await_rows(0);
  CHECK_THAT(site.log(), mentions("may have missed deletes"));
}

TEST_CASE("A store that can have missed nothing is not rebuilt", "[deletes]") {
  Forgetful app(exactly_once_v2);
  const bool has_moved = GENERATE(false, true);
  app.config.topic_configs = {{"delete.retention.ms", has_moved ? "3600000" : "0"}};
  Site site(app.table(), app.config);
  site.run();
  app.write(app.input, keys);
  site.await_rows(keys);
  site.stop();
  if (has_moved) {
    Site other(app.table(), app.config);
    other.run();
    app.write(app.input, 10, std::nullopt);
    other.await_rows(keys - 10);
    other.stop();
  }
  site.run();
  CHECK(site.restored == (has_moved ? 10 : 0));
}

}  // namespace
}  // namespace weir::test::missed_deletes_test
