#include <chrono>

#include "tests/conformance/identity/deployed.hpp"

namespace weir::test::internal_topics_test {
namespace {

using namespace std::chrono_literals;
using Text = std::string;

TEST_CASE_METHOD(Deployed, "A lost changelog is refused until it is refilled", "[changelogs]") {
  write(50);
  process(counting());
  admin.delete_topic(changelog).value();
  SECTION("if it is missing") {}
  SECTION("or was created on demand") { create(changelog, 1); }
  CHECK_THAT(refusal_of(counting()), mentions(changelog + " has been deleted") && mentions("refill.changelogs=true"));

  config.refill_changelogs = true;
  write(1);
  process(counting());
  CHECK(config_of(changelog, "cleanup.policy") == "compact");
  config.refill_changelogs = false;
  const TemporaryDirectory elsewhere;
  config.state_dir = elsewhere.path();
  write(1);
  process(counting());
  CHECK(counts() == Counts{{"a", 52}, {"b", 52}});
}

TEST_CASE_METHOD(Deployed, "A changelog that could not be refilled is not taken for an empty store", "[changelogs]") {
  write(50);
  process(counting());
  admin.delete_topic(changelog).value();
  const TemporaryDirectory elsewhere;
  config.state_dir = elsewhere.path();
  config.refill_changelogs = true;
  auto without_copy = start(counting());
  await("the new changelog to be recorded",
        [&] { return read_all(record).back().value->find("unfilled=") != Text::npos; });
  without_copy.close().value();

  config.refill_changelogs = false;
  CHECK_THAT(refusal_of(counting()), mentions("has not been refilled yet"));
  config.state_dir = directory.path();
  config.refill_changelogs = true;
  write(1);
  process(counting());
  CHECK(counts() == Counts{{"a", 51}, {"b", 51}});
}

TEST_CASE_METHOD(Deployed, "Without a record, an aggregation's offsets show that its changelog is lost",
                 "[changelogs]") {
  write(5);
  process(counting_values(), {input, repartition});
  drop_record();
  admin.delete_topic(changelog).value();
  CHECK_THAT(refusal_of(counting_values()), mentions(changelog + " has been deleted"));
}

TEST_CASE_METHOD(Deployed, "A running application does not make the broker create a changelog", "[changelogs]") {
  config.task_timeout = 0ms;
  config.client.request_timeout = 1s;
  config.client.default_api_timeout = 2s;
  config.producer.delivery_timeout = config.producer.max_block = 2s;
  config.processing_guarantee = ws::ProcessingGuarantee::at_least_once;
  write(1);
  auto app = start(counting());
  drain(app);
  admin.delete_topic(changelog).value();
  write(1);
  await("a failure", [&] { return app.error().has_value(); });
  CHECK(!admin.describe_topic(changelog));
}

TEST_CASE_METHOD(Deployed, "An internal topic whose configs lose data is refused until it is altered", "[configs]") {
  const auto [is_changelog, key, value] = GENERATE(table<bool, Text, Text>(
      {{true, "cleanup.policy", "delete"}, {false, "cleanup.policy", "compact"}, {false, "retention.bytes", "1000"}}));
  const Text topic = is_changelog ? changelog : repartition;
  create(topic, 2, {{key, value}});
  const Text refusal = refusal_of(counting_values());
  CHECK_THAT(refusal, mentions(topic + " has " + key + "=" + value));
  follow(refusal);
  write(1);
  process(counting_values(), {input, repartition});
  CHECK(counts() == Counts{{"v", 2}});
}

TEST_CASE_METHOD(Deployed, "A cleanup policy for all internal topics is refused before it does harm", "[configs]") {
  config.topic_configs = {{"cleanup.policy", "delete"}};
  CHECK_THAT(refusal_of(counting()), mentions("topic.cleanup.policy=delete"));
  CHECK(!admin.describe_topic(changelog));
}

TEST_CASE_METHOD(Deployed, "A changelog that has lost its oldest records is refused, whatever its policy is now",
                 "[configs]") {
  write(5);
  process(counting());
  admin.alter_topic_configs(changelog, {{"cleanup.policy", "delete"}}).value();
  admin.delete_records({{{changelog, 1}, 1}}).value();
  admin.alter_topic_configs(changelog, {{"cleanup.policy", "compact"}}).value();
  CHECK_THAT(refusal_of(counting()), mentions("has lost its oldest records"));
  for (const bool refills : {true, false}) {
    config.refill_changelogs = refills;
    process(counting());
  }
}

TEST_CASE_METHOD(Deployed, "An application may be reset by hand", "[changelogs]") {
  write(5);
  process(counting_values(), {input, repartition});
  for (const Text& topic : {changelog, repartition}) admin.delete_topic(topic).value();
  command("groups reset " + id + " -t " + input + " -o beginning --execute");
  write(1);
  process(counting_values(), {input, repartition});
  CHECK(counts() == Counts{{"v", 12}});
}

TEST_CASE_METHOD(Deployed, "A window's changelog never expires by the wall clock, unless its store says so",
                 "[configs]") {
  Configs own;
  Text expected = "-1";
  SECTION("if it is new") {}
  SECTION("or Java has created it") {
    create(changelog, 2, {{"cleanup.policy", "compact,delete"}, {"retention.ms", "86460000"}});
  }
  SECTION("unless the store has its own retention") { own["retention.ms"] = expected = "5000000"; }
  ws::Builder builder;
  builder.stream<Text, Text>(input)
      .group_by_key()
      .windowed_by(ws::TimeWindows{.size = 1min, .grace = 0s})
      .count({.name = "counts", .changelog_configs = own});
  write(1);
  for (int starts = 0; starts < 2; ++starts) process(builder.build());
  CHECK(config_of(changelog, "retention.ms") == expected);
  CHECK(config_of(changelog, "cleanup.policy") == "compact,delete");
}

TEST_CASE_METHOD(Deployed, "A repartition topic with a backlog is not abandoned", "[topology]") {
  const auto topology = [&](bool is_edited) {
    ws::Builder builder;
    auto stream = builder.stream<Text, Text>(input);
    if (is_edited) stream = stream.filter([](const Text&, const Text&) { return true; });
    stream.repartition().to(output);
    return builder.build();
  };
  const Text old_topic = id + "-KSTREAM-REPARTITION-0000000001-repartition";
  const Text new_topic = id + "-KSTREAM-REPARTITION-0000000002-repartition";
  write(1);
  process(topology(false), {input, old_topic});
  send({.topic = old_topic, .key = "unread", .value = "v"});
  if (GENERATE(false, true)) drop_record();
  const Text refusal = refusal_of(topology(true));
  CHECK_THAT(refusal, mentions(old_topic) && mentions(new_topic) && mentions("run the previous version"));

  SECTION("until the previous version has read it") { process(topology(false), {old_topic}); }
  SECTION("or its loss is accepted") { follow(refusal); }
  for (int starts = 0; starts < 2; ++starts) process(topology(true));
  command("streams reset " + id + " --execute");
  CHECK((!admin.describe_topic(old_topic) && !admin.describe_topic(new_topic)));
}

TEST_CASE_METHOD(Deployed, "A deleted repartition topic is refused until that is accepted", "[topology]") {
  write(5);
  process(counting_values(), {input, repartition});
  admin.delete_topic(repartition).value();
  const Text refusal = refusal_of(counting_values());
  CHECK_THAT(refusal, mentions(repartition + " has been deleted"));
  follow(refusal);
  write(1);
  process(counting_values(), {input, repartition});
  CHECK(counts() == Counts{{"v", 12}});
}

TEST_CASE_METHOD(Deployed, "A store may be removed, but neither renamed nor brought back stale", "[topology]") {
  write(5);
  process(counting());
  CHECK_THAT(refusal_of(counting("totals")), mentions("seems to have been renamed") && mentions(changelog));
  write(1);
  process(copying());
  const Text refusal = refusal_of(counting());
  CHECK_THAT(refusal, mentions("has missed the input"));
  follow(refusal);
  process(counting());
}

TEST_CASE_METHOD(Deployed, "Sub-topologies may swap their numbers, unless their stores swap names", "[topology]") {
  const Text other = input + "2";
  create(other, 2);
  const bool is_named = GENERATE(true, false);
  const auto topology = [&](const std::vector<Text>& topics) {
    ws::Builder builder;
    for (const Text& topic : topics) {
      builder.stream<Text, Text>(topic).group_by_key().count({.name = is_named ? topic : ""}).to_stream().to(output);
    }
    return builder.build();
  };
  write(5);
  process(topology({input, other}));
  write(1);
  if (is_named) {
    process(topology({other, input}));
    CHECK(counts() == Counts{{"a", 6}, {"b", 6}});
  } else {
    CHECK_THAT(refusal_of(topology({other, input})), mentions("was made from " + input + ","));
  }
}

}  // namespace
}  // namespace weir::test::internal_topics_test
