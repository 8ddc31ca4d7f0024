#include <algorithm>
#include <csignal>
#include <string>

#include <fmt/core.h>

#include <weir/admin.hpp>

#include "tests/conformance/cli/commands.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test {
namespace {

std::string json_of(const Arguments& arguments) { return output_of({weir(arguments + Arguments{"--json"})}); }

/// A table's rows, with only these columns.
std::string rows(const std::string& json, const std::string& table, const std::string& columns) {
  return query(json, fmt::format("[[r[c] for c in '{}'.split()] for r in j['{}']]", columns, table));
}

Admin open_admin() { return Admin::open(client_config()).value(); }

std::vector<std::int64_t> committed(const std::string& group) {
  std::vector<std::int64_t> offsets;
  for (const auto& [partition, place] : open_admin().list_group_offsets(group).value()) offsets.push_back(place.offset);
  return offsets;
}

using Numbers = std::vector<std::int64_t>;

TEST_CASE("cluster lists the brokers") {
  const ClusterDescription cluster = open_admin().describe_cluster().value();
  const BrokerDescription& broker = cluster.brokers.at(0);
  CHECK(query(json_of({"cluster"}), "[j['cluster_id'], j['brokers'][0]['broker'], j['brokers'][0]['port']]") ==
        fmt::format(R"(["{}",{},{}])", cluster.cluster_id, broker.id, broker.port));
  CHECK_THAT(output_of({weir({"cluster"})}), mentions("CLUSTER-ID  " + cluster.cluster_id) && mentions(broker.host));
}

TEST_CASE("a topic is created, listed and described, and deleted only with --execute") {
  const std::string topic = unique_name("cli");
  const Arguments create{"topics", "create", "--config", "cleanup.policy=compact,delete", topic, "--partitions", "2"};
  CHECK(query(json_of(create), "j['partitions']") == "2");
  check_failure(run({weir(create)}), "TOPIC_ALREADY_EXISTS");
  produce(topic, {"-p", "1", "-k", "k"}, numbers(1, 3));

  CHECK_THAT(rows(json_of({"topics", "list"}), "topics", "topic partitions under_replicated internal"),
             mentions(fmt::format(R"(["{}",2,0,false])", topic)));
  const std::string description = json_of({"topics", "describe", topic});
  CHECK(rows(description, "partitions", "partition beginning end") == "[[0,0,0],[1,0,3]]");
  CHECK_THAT(rows(description, "configs", "config value source"),
             mentions(R"(["cleanup.policy","compact,delete","topic"])") && !mentions(R"("default")"));
  CHECK_THAT(json_of({"topics", "describe", topic, "--all-configs"}), mentions(R"("source":"default")"));

  const Outcome plan = run({weir({"topics", "delete", topic})});
  CHECK(plan.exit_code == 0);
  CHECK(plan.out == fmt::format("DRY-RUN  yes\n\n{:{}}  ACTION  PARTITIONS  OFFSETS\n{}  delete  2           3\n",
                                "TOPIC", topic.size(), topic));
  CHECK_THAT(plan.err, mentions("--execute"));
  const std::string misspelt = topic + "z";
  check_failure(run({weir({"topics", "delete", topic, misspelt, "--execute"})}), misspelt);
  CHECK(open_admin().describe_topic(topic));
  output_of({weir({"topics", "delete", topic, "--execute"})});
  check_failure(run({weir({"topics", "describe", topic})}), "UNKNOWN_TOPIC_OR_PARTITION");
}

TEST_CASE("groups describe shows members and lag, and can watch them") {
  const std::string topic = create_topic(2);
  const std::string group = unique_name("cli\x1b");
  check_failure(run({weir({"groups", "describe", group})}), "GROUP_ID_NOT_FOUND");
  produce(topic, {"-p", "0"}, numbers(1, 10));
  open_admin().alter_group_offsets(group, {{{topic, 0}, {.offset = 4}}}).value();
  CHECK_THAT(output_of({weir({"groups", "list"})}), mentions("cli\\x1b" + group.substr(4)) && !mentions("\x1b"));

  const Process member(
      {weir("consume", topic) + Arguments{"-G", group, "-X", "enable.auto.commit=false", "-X", "client.id=reader"}});
  member.wait_for_output("10\n");
  const std::string description = json_of({"groups", "describe", group});
  CHECK(query(description, "[j['state'], j['lag']]") == R"(["Stable",6])");
  CHECK(rows(description, "members", "client_id partitions lag") == R"([["reader",2,6]])");
  CHECK(rows(description, "partitions", "partition committed end lag") == "[[0,4,10,6],[1,null,0,null]]");
  CHECK(query(description, "j['partitions'][1]['member'] == j['members'][0]['member']") == "true");

  const Arguments watch = weir({"groups", "describe", group, "--json", "--watch", "--interval", "0.1"});
  const Process watcher({watch});
  watcher.wait_for_output(R"("lag":6)");
  produce(topic, {"-p", "0"}, "11\n");
  watcher.wait_for_output(R"("lag":7)");
  watcher.signal(SIGINT);
  CHECK(watcher.wait().exit_code == 0);
  const Outcome piped = run({in_pipeline(R"("$@" | head -n 1)", watch)});
  CHECK(piped.exit_code == 0);
  CHECK(piped.err.empty());

  check_failure(run({weir({"groups", "reset", group, "-o", "end", "--execute"})}), "still running");
  check_failure(run({weir({"streams", "reset", group, "--execute"})}), "still running");
  CHECK(committed(group) == Numbers{4});
}

TEST_CASE("groups reset moves offsets within their partitions, and only with --execute") {
  const std::string topic = create_topic(2, {{"retention.ms", "-1"}});
  std::vector<ProducerRecord> records;
  records.reserve(20);
  for (int i = 0; i < 20; ++i) records.push_back({.topic = topic, .partition = i % 2, .timestamp = i / 2 * 1'000});
  send_records(records);
  open_admin().delete_records({{{topic, 1}, 2}}).value();
  const std::string group = unique_name("cli");
  const Arguments reset{"groups", "reset", group};
  const auto after = [&](const Arguments& options) {
    output_of({weir(reset + options + Arguments{"--execute"})});
    return committed(group);
  };

  check_failure(run({weir(reset)}), "-o or --shift");
  check_failure(run({weir(reset + Arguments{"-o", "end"})}), "no committed offsets");
  check_failure(run({weir(reset + Arguments{"-t", topic, "--shift", "1"})}), "no offset on");
  check_failure(run({weir(reset + Arguments{"-t", topic + ":2", "-o", "end"})}), "no such partition");
  check_failure(run({weir(reset + Arguments{"-t", topic + ":", "-o", "end"})}), "is not a partition");
  CHECK(rows(json_of(reset + Arguments{"-t", topic, "-o", "end"}), "offsets", "committed new_offset") ==
        "[[null,10],[null,10]]");
  CHECK(committed(group).empty());

  CHECK(after({"-t", topic, "-o", "beginning"}) == Numbers{0, 2});
  CHECK(after({"-o", "-3"}) == Numbers{7, 7});
  CHECK(after({"-o", "1"}) == Numbers{1, 2});
  CHECK(after({"-t", topic + ":1", "-o", "99"}) == Numbers{1, 10});
  CHECK(after({"--shift", "-2"}) == Numbers{0, 8});
  CHECK(after({"--shift", "9223372036854775807"}) == Numbers{10, 10});
  CHECK(after({"--to", "s@4500"}) == Numbers{5, 5});
}

TEST_CASE("Without a record, streams reset deletes an application's internal topics and no other's") {
  Admin admin = open_admin();
  const std::string app = unique_name("cli");
  const std::vector<std::string> own{"-counts-changelog", "-counts-repartition", "-join-subscription-response-topic",
                                     "-KTABLE-FK-JOIN-SUBSCRIPTION-REGISTRATION-0000000006-topic", "-v2-changelog"};
  const std::vector<std::string> others{"-input", "-my-topic", "-v2-counts-changelog", "-v2-x-repartition",
                                        "2-x-changelog"};
  for (const std::string& suffix : own + others) {
    admin.create_topic({.name = app + suffix, .partitions = 1, .configs = {{"message.timestamp.type", "CreateTime"}}})
        .value();
  }
  admin.create_topic({.name = app + "-db-changelog", .partitions = 1, .configs = {{"cleanup.policy", "compact"}}})
      .value();
  const auto surviving = [&] {
    std::vector<std::string> suffixes = own + others;
    std::erase_if(suffixes, [&](const std::string& suffix) { return !admin.describe_topic(app + suffix); });
    return suffixes;
  };
  for (const char* suffix : {"-input", "-v2-x-repartition"}) {
    produce(app + suffix, {}, numbers(1, 3));
    admin.alter_group_offsets(app, {{{app + suffix, 0}, {.offset = 3}}}).value();
  }
  admin.alter_group_offsets(app + "-v2", {{{app + "-input", 0}, {.offset = 2}}}).value();

  const Arguments reset{"streams", "reset", app};
  const std::string plan = json_of(reset);
  CHECK(rows(plan, "offsets", "topic committed new_offset") == fmt::format(R"([["{}-input",3,0]])", app));
  CHECK_THAT(rows(plan, "internal_topics", "topic action reason"),
             mentions(fmt::format(R"(["{0}-v2-counts-changelog","skip","it may belong to {0}-v2"])", app)));
  CHECK_THAT(json_of(reset + Arguments{"-t", app + "-counts-changelog"}), mentions("it is an input topic"));
  check_failure(run({weir(reset + Arguments{"--internal-topic", app + "-input", "--execute"})}), "no internal topic");
  CHECK(surviving() == own + others);
  CHECK(committed(app) == Numbers{3, 3});

  output_of({weir(reset + Arguments{"--execute"})});
  CHECK(surviving() == others);
  CHECK(admin.describe_topic(app + "-db-changelog"));
  CHECK(committed(app) == Numbers{0, 3});
  CHECK(committed(app + "-v2") == Numbers{2});

  output_of({weir(reset + Arguments{"--internal-topic", app + "-v2-x-repartition", "--execute"})});
  CHECK(surviving() == std::vector<std::string>{"-input", "-my-topic", "-v2-counts-changelog", "2-x-changelog"});
  check_failure(run({weir({"streams", "reset", unique_name("absent")})}), "there is no application");
}

}  // namespace
}  // namespace weir::test
