#include <chrono>

#include "tests/conformance/identity/deployed.hpp"

namespace weir::test::inputs_test {
namespace {

using namespace std::chrono_literals;

std::size_t size_of(const std::string& topic) { return read_all(topic, IsolationLevel::read_uncommitted).size(); }

TEST_CASE_METHOD(Deployed, "Lost offsets are refused, and a reset starts over", "[offsets]") {
  config.processing_guarantee =
      GENERATE(ws::ProcessingGuarantee::exactly_once_v2, ws::ProcessingGuarantee::at_least_once);
  write(50);
  process(counting());
  admin.delete_group(id).value();
  SECTION("by the record") {}
  SECTION("or by the changelog's contents") { drop_record(); }
  const std::string refusal = refusal_of(counting());
  CHECK_THAT(refusal, mentions("expired or were deleted") && mentions(input + "-0"));

  follow(refusal);
  ws::Application::open(counting(), config)->clean_up().value();
  write(1);
  process(counting());
  CHECK(counts() == Counts{{"a", 51}, {"b", 51}});
}

TEST_CASE_METHOD(Deployed, "A stateless application misses the offset of a single partition", "[offsets]") {
  write(5);
  process(copying());
  Offsets offsets = admin.list_group_offsets(id).value();
  offsets.erase({input, 1});
  admin.delete_group(id).value();
  admin.alter_group_offsets(id, offsets).value();
  CHECK_THAT(refusal_of(copying()), mentions("-t " + input + ":1`"));

  command("groups reset " + id + " -t " + input + ":1 -o 5 --execute");
  write(1);
  process(copying());
  CHECK(size_of(output) == 12);
}

TEST_CASE_METHOD(Deployed, "Under latest, only the first start skips records", "[offsets]") {
  config.auto_offset_reset = OffsetReset::latest;
  config.client.metadata_max_age = 200ms;
  write(5);
  auto idle = start(copying());
  await("RUNNING", [&] { return idle.state() == ws::State::running; });
  CHECK(admin.list_group_offsets(id).value().at({input, 1}).offset == 5);
  idle.close().value();

  write(1);
  admin.create_partitions(input, 3).value();
  send({.topic = input, .partition = 2, .key = "c", .value = "v"});
  process(copying());
  CHECK(size_of(output) == 3);
}

TEST_CASE_METHOD(Deployed, "A crash before any offset is committed loses no start position", "[offsets]") {
  config.auto_offset_reset = OffsetReset::latest;
  write(5);
  process(counting());
  // All that a leader writes, and nothing of what its members do.
  const Record first = read_all(record).at(0);
  admin.delete_group(id).value();
  std::string text = first.value.value();
  text.replace(text.find("home 0"), 6, "home " + std::to_string(size_of(record)));
  send({.topic = record, .key = "record", .value = text});

  write(2);
  process(counting());
  CHECK(counts() == Counts{{"a", 2}, {"b", 2}});
}

TEST_CASE_METHOD(Deployed, "An offset that is no longer in the log is refused", "[offsets]") {
  write(5);
  process(copying());
  write(5);
  std::string problem;
  std::size_t expected = 0;
  SECTION("because retention has passed it") {
    admin.delete_records({{{input, 0}, 6}}).value();
    problem = "deleted before they were read";
    expected = 19;
  }
  SECTION("because it lies beyond the end") {
    admin.alter_group_offsets(id, {{{input, 0}, {99}}}).value();
    problem = "ends at 10";
    expected = 15;
  }
  const std::string refusal = refusal_of(copying());
  CHECK_THAT(refusal, mentions(problem));
  follow(refusal);
  process(copying());
  CHECK(size_of(output) == expected);
}

TEST_CASE_METHOD(Deployed, "An input that is created again is refused, and then read from its beginning", "[inputs]") {
  config.auto_offset_reset = GENERATE(OffsetReset::earliest, OffsetReset::latest);
  auto app = start(counting());
  drain(app);
  write(5);
  drain(app);
  SECTION("while the application is stopped") {
    app.close().value();
    replace(input);
  }
  SECTION("or running") {
    replace(input);
    CHECK_THAT(failure_of(app), mentions(input));
  }
  SECTION("or has been restarted, but has not committed yet") {
    app.close().value();
    app = start(counting());
    drain(app);
    replace(input);
    CHECK_THAT(failure_of(app), mentions(input));
  }
  SECTION("even if a task has committed its old offsets on the new topic") {
    app.close().value();
    const Offsets offsets = admin.list_group_offsets(id).value();
    replace(input);
    admin.alter_group_offsets(id, offsets).value();
  }
  write(7);
  const std::string refusal = refusal_of(counting());
  CHECK_THAT(refusal, mentions(input + " has been deleted and created again"));
  follow(refusal);
  process(counting());
  CHECK(counts() == Counts{{"a", 12}, {"b", 12}});
}

TEST_CASE_METHOD(Deployed, "An input must not grow under stores, even if their changelogs grow too", "[inputs]") {
  write(5);
  process(counting());
  for (const std::string& topic : {input, changelog}) admin.create_partitions(topic, 4).value();
  CHECK_THAT(refusal_of(counting()), mentions("from 2 to 4 partitions") && mentions("weir streams reset " + id));
}

TEST_CASE_METHOD(Deployed, "An input may grow in front of a repartition", "[inputs]") {
  write(5);
  process(counting_values(), {input, repartition});
  admin.create_partitions(input, 4).value();
  send({.topic = input, .partition = 3, .key = "c", .value = "v"});
  process(counting_values(), {input, repartition});
  CHECK(counts() == Counts{{"v", 11}});
}

TEST_CASE_METHOD(Deployed, "Under latest, a pattern's new match is read whole by a task that is running", "[inputs]") {
  config.auto_offset_reset = OffsetReset::latest;
  config.client.metadata_max_age = 200ms;
  ws::Builder builder;
  builder.stream<std::string, std::string>(ws::TopicPattern{input + ".*"}).to(output);
  write(5);
  auto app = start(builder.build());
  drain(app);
  create(input + "2", 2);
  send({.topic = input + "2", .key = "k", .value = "v"});
  drain(app, {input + "2"});
  CHECK(size_of(output) == 1);
}

TEST_CASE_METHOD(Deployed, "A missing output stops the start, but a computed one is left to the broker", "[outputs]") {
  output += "-misspelt";
  CHECK_THAT(refusal_of(copying()), mentions("the output topic " + output + " does not exist"));
  CHECK(!admin.describe_topic(output));

  ws::Builder builder;
  builder.stream<std::string, std::string>(input).to([this](const std::string&, const std::string&) { return output; });
  write(1);
  process(builder.build());
  CHECK(size_of(output) == 2);
}

}  // namespace
}  // namespace weir::test::inputs_test
