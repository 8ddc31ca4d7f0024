#include <algorithm>
#include <chrono>
#include <list>

#include <unistd.h>

#include <weir/properties.hpp>

#include "streams/src/group/stored/stored_context.hpp"
#include "tests/conformance/identity/deployed.hpp"
#include "tests/support/process.hpp"

namespace weir::test::record_test {
namespace {

TEST_CASE_METHOD(Deployed, "Of two leaders that write the record, the second loses", "[record]") {
  const ws::TopologyFacts facts;
  ws::StoredContext first(config, facts, admin, "first", {});
  ws::StoredContext second(config, facts, admin, "second", {});
  admin.create_topic(first.record.specification()).value();
  CHECK((!first.record.read().record && !second.record.read().record));
  first.record.write({.topics = {{"winner", {.partitions = 1}}}});
  CHECK_THROWS_WITH(second.record.write({.topics = {{"loser", {.partitions = 1}}}}), mentions("changed meanwhile"));
  for (ws::StoredContext* each : {&first, &second}) CHECK(each->record.read().find("winner") != nullptr);
}

TEST_CASE_METHOD(Deployed, "Instances start together, and write nothing more while nothing changes", "[record]") {
  config.num_stream_threads = 2;
  write(50);
  std::list<ws::Application> instances;
  for (int i = 0; i < 2; ++i) instances.push_back(start(counting_values()));
  for (const ws::Application& instance : instances) drain(instance, {input, repartition});
  for (ws::Application& instance : instances) instance.close().value();
  CHECK(counts() == Counts{{"v", 100}});

  const std::size_t entries = read_all(record).size();
  process(counting_values());
  CHECK(read_all(record).size() == entries);
}

TEST_CASE_METHOD(Deployed, "A healthy application without a usable record gets one", "[record]") {
  write(5);
  process(counting_values(), {input, repartition});
  const std::vector<Record> entries = read_all(record);
  drop_record();
  SECTION("if Java or release 0.1 has run it") {}
  SECTION("if its leader crashed before writing it") { create(record, 1); }
  SECTION("if it is a copy from another cluster") {
    create(record, 1);
    std::string text = entries.at(0).value.value();
    text.insert(text.find("id=", text.find(changelog)) + 3, "other");
    send({.topic = record, .key = "record", .value = text});
  }
  write(1);
  process(counting_values(), {input, repartition});
  CHECK(counts() == Counts{{"v", 12}});
  admin.delete_group(id).value();
  CHECK_THAT(refusal_of(counting_values()), mentions("expired or were deleted"));
}

TEST_CASE_METHOD(Deployed, "A reset deletes what the record lists, and no topic that is only named so", "[reset]") {
  const Configs like_streams{{"cleanup.policy", "compact"}, {"message.timestamp.type", "CreateTime"}};
  input = id + "-db-changelog";
  const std::string neighbour = id + "-audit-changelog";
  for (const std::string& topic : {input, neighbour}) create(topic, 2, like_streams);
  write(5);
  process(counting_values(), {input, repartition});
  bool spares_neighbour = true;
  SECTION("while the group has its offsets") {}
  SECTION("or after they have expired") { admin.delete_group(id).value(); }
  SECTION("and without a record it still spares the input") {
    drop_record();
    spares_neighbour = false;
  }
  command("streams reset " + id + " --execute");
  CHECK(admin.describe_topic(input));
  CHECK(admin.describe_topic(neighbour).has_value() == spares_neighbour);
  for (const std::string& topic : {changelog, repartition, record}) CHECK(!admin.describe_topic(topic));
  CHECK(admin.list_group_offsets(id).value().at({input, 0}).offset == 0);
}

TEST_CASE("A login with ACLs on its own prefix keeps a record", "[acls][real]") {
  const Properties login = Properties::load(secure_file("guest.properties")).value();
  Deployed app(ClientConfig::from_properties(login).value(), "guest-identity");
  app.config.processing_guarantee = ws::ProcessingGuarantee::at_least_once;
  app.write(5);
  app.process(app.counting());
  app.admin.delete_topic(app.changelog).value();
  CHECK_THAT(app.refusal_of(app.counting()), mentions("refill.changelogs=true"));
}

TEST_CASE("Internal topics have the brokers' default of replicas, or the inputs' if that is more", "[replicas][real]") {
  const Command up{.arguments = {source_path("tools/broker"), "up", "--nodes=3", "--set=default.replication.factor=2",
                                 "--owner=" + std::to_string(::getpid())},
                   .environment = {{"WEIR_BROKER_DIR", build_path("tests/clusters/" + unique_name("replicas"))}}};
  const std::string addresses = output_of(up, std::chrono::minutes{30});
  const ClientConfig cluster{.bootstrap_servers = {addresses.substr(0, addresses.find(','))}};
  for (const std::int16_t inputs : {std::int16_t{3}, std::int16_t{1}}) {
    Deployed app(cluster);
    app.input += "2";
    app.admin.create_topic({.name = app.input, .partitions = 2, .replication_factor = inputs}).value();
    app.process(app.counting_values());
    for (const std::string& topic : {app.changelog, app.repartition, app.record}) {
      CHECK(std::ssize(app.admin.describe_topic(topic).value().partitions.at(0).replicas) == std::max<int>(inputs, 2));
    }
  }
  Command down = up;
  down.arguments = {source_path("tools/broker"), "down"};
  output_of(down);
}

}  // namespace
}  // namespace weir::test::record_test
