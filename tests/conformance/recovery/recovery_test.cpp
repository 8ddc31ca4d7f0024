#include <algorithm>
#include <array>
#include <fstream>
#include <functional>
#include <iostream>
#include <optional>
#include <set>

#include "tests/conformance/recovery/deployment.hpp"
#include "tests/conformance/recovery/keys.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

constexpr auto exactly_once = "processing.guarantee=exactly_once_v2";
constexpr auto no_cache = "statestore.cache.max.bytes=0";
/// Only for instances that the group must give up on.
constexpr auto short_session = "session.timeout.ms=5000";

/// How many keys have counts for which `differs` holds. Catch would print a million numbers.
template <class Differs = std::not_equal_to<>>
std::int64_t differences(const KeyCounts& counts, const KeyCounts& expected, Differs differs = {}) {
  std::int64_t found = 0;
  for (std::size_t key = 0; key < expected.size(); ++key) found += differs(counts.at(key), expected[key]) ? 1 : 0;
  return found;
}

KeyCounts read_dump(const std::string& path, std::size_t keys) {
  KeyCounts counts(keys);
  std::ifstream file(path);
  for (std::size_t key = 0; file >> key;) file >> counts.at(key);
  return counts;
}

std::size_t partition_of(const std::string& task) { return std::stoul(task.substr(task.find('_') + 1)); }

/// Ends the load, and stops the instances once they have counted all of it. Returns with all output read.
void finish(Deployment& app, Load& load, const KeyWriter& writer, const std::vector<Instance*>& instances,
            CountReader& reader) {
  load.finish();
  app.await_committed(sum_of(writer.counts()));
  app.await("all counts to be written", [&] {
    reader.read();
    return differences(reader.latest(), writer.counts(), std::less{}) == 0;
  });
  for (Instance* instance : instances) instance->stop();
  app.await("the end of the output", [&] {
    reader.read();
    return reader.is_at_end();
  });
}

TEST_CASE("Under exactly-once, kills, a zombie and a broker restart leave exact counts and no duplicate") {
  const bool cached = GENERATE(false, true);
  CAPTURE(cached);
  constexpr std::size_t keys = 40;
  constexpr std::size_t tasks = 6;
  FaultCluster cluster;
  const ClientConfig client = cluster.client_config();
  const std::string input = create_replicated_topic(client, tasks / 2);
  const std::string output = create_replicated_topic(client, 3);
  Strings settings{"--repartition", "--output=" + output, exactly_once, short_session};
  if (cached) {
    // This run also has tasks change threads, and standbys take over.
    settings.insert(settings.end(), {"num.stream.threads=2", "num.standby.replicas=1"});
  } else {
    settings.emplace_back(no_cache);
  }
  Deployment app(client, input, settings);
  const std::vector instances{&app.add_instance(), &app.add_instance(), &app.add_instance()};
  KeyWriter writer(client, input, keys);
  Load load(writer);
  const auto await_recovery = [&] {
    app.await_sharing(tasks);
    app.await_progress();
  };
  await_recovery();

  // One comes back at once, and so fences its own last transaction.
  instances[0]->kill();
  instances[0]->start();
  await_recovery();

  // Two are gone until the third has taken over.
  instances[1]->kill();
  instances[2]->kill();
  await_recovery();
  instances[1]->start();
  instances[2]->start();
  await_recovery();

  // The zombie wakes up to tasks that others have taken further.
  instances[0]->freeze();
  await_recovery();
  instances[0]->thaw();
  await_recovery();

  // An instance dies while the group looks for its new coordinator.
  const std::int32_t node = app.group_coordinator();
  if (cached) {
    cluster.stop(node);
  } else {
    cluster.kill(node);
  }
  instances[1]->kill();
  instances[1]->start();
  await_recovery();
  cluster.start(node);
  await_recovery();

  CountReader reader(client, output, keys);
  finish(app, load, writer, instances, reader);
  CHECK(reader.latest() == writer.counts());
  CHECK(reader.repeats() == 0);
  CHECK((reader.jumps() > 0) == cached);
}

TEST_CASE("After kill -9 under load, a million keys restore under 5% of their changelog, and all without their state") {
  constexpr std::size_t keys = 1'000'000;
  constexpr std::int64_t records = 5'600'000;
  const FaultCluster cluster;
  const std::string input = create_replicated_topic(cluster.client_config(), 8);
  KeyWriter writer(cluster.client_config(), input, keys);
  writer.write(records);

  for (const std::string guarantee : {"at_least_once", "exactly_once_v2"}) {
    CAPTURE(guarantee);
    const TemporaryDirectory scratch;
    const std::string dump = scratch.path() / "counts";
    Deployment app(cluster.client_config(), input, {"processing.guarantee=" + guarantee, no_cache, "--dump=" + dump});
    // A static member need not wait for the session of the one that was killed.
    Strings settings{"group.instance.id=only", "transaction.timeout.ms=60000"};
    // A fast machine logs as much in the default second as a slow one does in this.
    if (guarantee == "at_least_once") settings.emplace_back("commit.interval.ms=30000");
    Instance& instance = app.add_instance(settings);
    app.await_sharing(8);
    // Watching the commits instead would put the kill just after one, where there is least to replay.
    for (const std::int64_t goal : {1'000'000, 2'000'000, 3'000'000, 4'000'000, 5'200'000}) {
      app.await(std::to_string(goal) + " changelog records", [&] { return sum_of(app.changelog_ends()) >= goal; });
    }
    instance.kill();
    const std::int64_t logged = sum_of(app.changelog_ends());
    const std::int64_t backlog = records - sum_of(app.committed());

    instance.start({"commit.interval.ms=100"});
    app.await_sharing(8);
    const std::int64_t tail = instance.report().restored_records();
    app.await_committed(records);
    instance.stop();
    const KeyCounts counts = read_dump(dump, keys);

    app.delete_state_directories();
    instance.start();
    app.await_sharing(8);
    const std::int64_t all = instance.report().restored_records();
    instance.stop();

    std::cout << guarantee << ": killed at " << logged << " changelog offsets with " << backlog
              << " input records to go; restored " << tail << " records (" << 100.0 * double(tail) / double(logged)
              << "%), and " << all << " without the state directory\n";
    CHECK(backlog > 0);
    CHECK(tail < logged / 20);
    CHECK(differences(read_dump(dump, keys), counts) == 0);
    if (guarantee == "exactly_once_v2") {
      CHECK(all == records);
      CHECK(differences(counts, writer.counts()) == 0);
    } else {
      CHECK(all == sum_of(app.changelog_ends()));
      CHECK(differences(counts, writer.counts(), std::less{}) == 0);
    }
  }
}

/// Two instances under exactly-once that share six tasks with a long history, and more input flowing.
struct BusyPair {
  static constexpr std::size_t keys = 30'000;
  static constexpr std::size_t tasks = 6;
  static constexpr std::int64_t history_records = 300'000;

  BusyPair(const Strings& settings, const Strings& of_second)
      : first(app.add_instance(settings)), second(app.add_instance(joined(settings, of_second))) {
    app.await_sharing(tasks);
    writer.write(history_records);
    app.await_committed(history_records);
    history = app.changelog_ends();
    load.emplace(writer);
  }

  static Strings joined(Strings settings, const Strings& more) {
    settings.insert(settings.end(), more.begin(), more.end());
    return settings;
  }

  void check_output(const std::vector<Instance*>& instances) {
    CountReader reader(client, output, keys);
    finish(app, load.value(), writer, instances, reader);
    CHECK(differences(reader.latest(), writer.counts()) == 0);
    CHECK(reader.repeats() == 0);
    CHECK(reader.jumps() == 0);
  }

  FaultCluster cluster;
  ClientConfig client = cluster.client_config();
  std::string input = create_replicated_topic(client, tasks);
  std::string output = create_replicated_topic(client, 3);
  Deployment app{client, input, {"--output=" + output, exactly_once, no_cache}};
  Instance& first;
  Instance& second;
  KeyWriter writer{client, input, keys};
  /// Where the changelog ended before the load began.
  OffsetList history;
  std::optional<Load> load;
};

TEST_CASE("After kill -9, the instance with the standbys restores only the tail") {
  BusyPair pair({"num.standby.replicas=1", "--watch-standbys"}, {short_session});
  Deployment& app = pair.app;
  app.await("the standbys to have the history", [&] {
    const std::array reports{pair.first.report(), pair.second.report()};
    return std::ranges::all_of(reports[1].running, [&](const std::string& task) {
      return std::ranges::any_of(reports, [&](const Report& leader) {
        return leader.standbys.contains(task) && leader.standbys.at(task) >= pair.history.at(partition_of(task));
      });
    });
  });
  app.await_progress();

  const Report before = pair.first.report();
  pair.second.kill();
  app.await_sharing(BusyPair::tasks);
  app.await_progress();
  const Report after = pair.first.report();
  REQUIRE(after.restores.size() > before.restores.size());
  for (std::size_t i = before.restores.size(); i < after.restores.size(); ++i) {
    const Report::Restore& restore = after.restores[i];
    CAPTURE(restore.task);
    CHECK(restore.start_offset >= pair.history.at(partition_of(restore.task)));
  }
  std::cout << "failover to standbys: restored " << after.restored_records() - before.restored_records()
            << " records of tasks that have half of " << sum_of(app.changelog_ends()) << " changelog offsets\n";
  pair.check_output({&pair.first});
}

TEST_CASE("A third instance takes its tasks once it has their state, and the other tasks never stop") {
  constexpr std::int64_t acceptable_lag = 2'000;
  // A transaction that times out on a slow machine would restart all tasks of its thread.
  const Strings settings{"acceptable.recovery.lag=" + std::to_string(acceptable_lag), "max.warmup.replicas=1",
                         "transaction.timeout.ms=60000"};
  BusyPair pair(settings, {});
  Deployment& app = pair.app;
  const std::array before{pair.first.report(), pair.second.report()};

  Instance& third = app.add_instance(settings);
  app.await("the third instance to join", [&] { return third.report().state == "RUNNING"; });
  app.await_progress();
  app.await_sharing(BusyPair::tasks);
  app.await_progress();

  const Report newcomer = third.report();
  const std::array after{pair.first.report(), pair.second.report()};
  std::multiset<std::string> stopped;
  for (std::size_t i = 0; i < after.size(); ++i) {
    stopped.insert(after[i].stopped.begin() + std::ssize(before[i].stopped), after[i].stopped.end());
  }
  CHECK(stopped == std::multiset(newcomer.running.begin(), newcomer.running.end()));
  CHECK(newcomer.stopped.empty());
  CHECK(newcomer.restores.size() == newcomer.running.size());
  for (const Report::Restore& restore : newcomer.restores) {
    CAPTURE(restore.task);
    CHECK(restore.start_offset >= pair.history.at(partition_of(restore.task)) - acceptable_lag);
  }
  std::cout << "scaling out: the moved tasks waited for " << newcomer.restored_records()
            << " records, and have a third of " << sum_of(app.changelog_ends()) << " changelog offsets\n";
  pair.check_output({&pair.first, &pair.second, &third});
}

}  // namespace
}  // namespace weir::test
