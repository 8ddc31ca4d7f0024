#include <algorithm>
#include <csignal>

#include "tests/conformance/streams/word_count_deployment.hpp"

namespace weir::test::word_count_test {
namespace {

using Strings = std::vector<std::string>;

using Deployment = WordCountDeployment;

TEST_CASE("word_count lower-cases ASCII, splits on everything else, and passes over null values") {
  Deployment app;
  auto producer = Producer::open({.client = client_config()}).value();
  for (const NullableBytes line : {NullableBytes("The cat's_hat, THE 2nd caf\xc3\xa9the"), {}, {""}, {"\tcat\n"}}) {
    producer.send({.topic = app.input, .value = line}).value();
  }
  producer.close().value();
  const auto process = app.start();
  process->wait_for_output("instance moves from REBALANCING to RUNNING");
  CHECK(app.final_counts(*process) == Counts{{"2nd", 1}, {"caf", 1}, {"cat", 2}, {"s_hat", 1}, {"the", 3}});
}

TEST_CASE("One word_count is killed or frozen past its session: counts end exact, or at least once never too low") {
  const auto [is_default, signal] = GENERATE(table<bool, int>({{true, SIGKILL}, {true, SIGSTOP}, {false, SIGSTOP}}));
  CAPTURE(is_default, signal);
  Deployment app;
  TextLoad load(app.input);
  Strings settings{"session.timeout.ms=6000"};
  if (!is_default) settings.emplace_back("processing.guarantee=at_least_once");
  const auto victim = app.start(settings);
  const auto survivor = app.start(settings);
  Deployment::await_sharing(*victim, *survivor);
  app.await_progress();
  app.await_progress();

  victim->signal(signal);
  await("the survivor to run all tasks", [&] { return running_tasks(*survivor).size() == 8; });
  const Counts expected = load.finish();
  app.observer.await_drained({app.input, app.repartition});
  if (signal == SIGSTOP) {
    // Whatever it still has to write is older than what the survivor wrote.
    victim->signal(SIGCONT);
    await("the victim to give up its tasks", [&] { return running_tasks(*survivor).size() < 8; });
    Deployment::await_sharing(*victim, *survivor);
    Deployment::stop(*victim);
  }
  Counts counts = app.final_counts(*survivor);
  CHECK(counts.size() == expected.size());
  CHECK(std::ranges::all_of(expected, [&](const auto& word) { return counts[word.first] >= word.second; }));
  if (is_default) CHECK(counts == expected);
}

TEST_CASE("After clean stops and restarts of word_count under load, the counts are exact") {
  Deployment app;
  TextLoad load(app.input);
  // A group may have both guarantees.
  auto first = app.start();
  auto second = app.start({"processing.guarantee=at_least_once"});
  Deployment::await_sharing(*first, *second);
  app.await_progress();

  Deployment::stop(*first, SIGINT);
  first = app.start();
  Deployment::await_sharing(*first, *second);

  // This stop meets the rebalance that a third process sets off, and the next the one that this stop does.
  const auto third = app.start();
  third->wait_for_output("to PARTITIONS_ASSIGNED");
  Deployment::stop(*second);
  Deployment::stop(*first);
  app.await_progress();
  Deployment::stop(*third);

  const auto last = app.start();
  app.await_progress();
  const Counts expected = load.finish();
  CHECK(app.final_counts(*last) == expected);
}

TEST_CASE("word_count fails with a one-line cause") {
  const DeadPort port;
  const auto missing = unique_name("missing");
  Strings settings{"application.id=" + unique_name("word-count"), "log.level=off"};
  std::string servers = bootstrap();
  std::string input = create_topic(1);
  std::string output = create_topic(1);
  std::string cause;
  SECTION("for a missing input topic") { input = cause = missing; }
  SECTION("for a missing output topic") {
    output = cause = missing;
    settings.emplace_back("default.api.timeout.ms=5000");
  }
  SECTION("for an unreachable broker") {
    servers = cause = port.address();
    settings.emplace_back("default.api.timeout.ms=1000");
  }
  SECTION("for a transaction timeout that the broker refuses") {
    settings.emplace_back("transaction.timeout.ms=86400000");
    cause = "transaction.max.timeout.ms. Set a lower transaction.timeout.ms, or set processing.guarantee=at_least_once";
  }
  SECTION("for a bad config value") {
    settings.emplace_back("num.stream.threads=many");
    cause = "num.stream.threads";
  }
  const auto outcome = run(word_count_command(servers, input, output, settings));
  CHECK(outcome.exit_code == 1);
  CHECK_THAT(outcome.err, mentions("word_count: ") && mentions(cause));
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
}

}  // namespace
}  // namespace weir::test::word_count_test
