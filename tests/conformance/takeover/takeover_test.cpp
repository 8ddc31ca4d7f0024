#include <algorithm>
#include <array>
#include <chrono>
#include <iterator>
#include <map>
#include <optional>
#include <set>

#include <fmt/core.h>

#include <weir/admin.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/conformance/takeover/inputs.hpp"
#include "tests/conformance/takeover/instance.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Lines = std::multiset<std::string>;

constexpr std::int32_t partitions = 3;

struct Scenario {
  std::string topology{};
  std::vector<Input> (*input)(int half) = nullptr;
  /// Whether only the last value of each key counts, since caches merge updates at will.
  bool gives_table = false;
  bool exactly_once = false;
  /// Each row describes results of the second instance that it cannot give without one of the first one's stores:
  /// they have all of these parts, and none of those that start with '!'.
  std::vector<std::vector<std::string>> proofs{};
};

const Scenario word_count{"word-count", lines_of_words, true, false, {{"always=600 "}}};
const std::vector<Scenario> scenarios{
    word_count,
    {"word-count", lines_of_words, true, true, word_count.proofs},
    // The windows' store, and the suppression's buffer.
    {"suppressed-windows", windowed_events, false, false, {{"<1.", "<2."}, {"<1.", "!<2."}}},
    // The windows' store. Without the close time in the commit metadata, windows would come out twice.
    {"final-windows", windowed_events, false, false, {{"<1.", "<2."}, {"<1.", "!<2."}}},
    // Each side's store, and each side's unmatched records.
    {"outer-join",
     events_on_both_sides,
     false,
     false,
     {{"=<1.", "+<2."}, {"=<2.", "+<1."}, {"=<1.", "+null"}, {"null+<1."}}},
    // The left table with its subscriptions, and the right table.
    {"foreign-key-join", rows_with_foreign_keys, true, false, {{":<1.", "+<2."}, {":<2.", "+<1."}}},
};

bool has_parts(const std::string& line, const std::vector<std::string>& parts) {
  return std::ranges::all_of(parts, [&](const std::string& part) {
    return part.starts_with('!') ? line.find(part.substr(1)) == std::string::npos
                                 : line.find(part) != std::string::npos;
  });
}

Lines without(const Lines& lines, const Lines& others) {
  Lines rest;
  std::ranges::set_difference(lines, others, std::inserter(rest, rest.end()));
  return rest;
}

/// An application that one instance runs on the first half of the input, and another on the second.
struct Handover {
  std::string name{};
  std::array<std::unique_ptr<Instance> (*)(const Deployment&), 2> starters{};
  Deployment deployment{};
  std::unique_ptr<Instance> instance{};
  /// Of each half.
  std::array<std::string, 2> descriptions{};
  std::array<Lines, 2> results{};
};

/// One scenario's input, and the applications that read it. The first is Java's alone.
struct Comparison {
  Scenario scenario{};
  std::vector<Handover> handovers{};
  std::int64_t half_size = 0;
};

struct Cluster {
  static Deployment deploy(const Scenario& scenario, const std::string& left, const std::string& right) {
    return {unique_name(scenario.topology),
            scenario.topology,
            scenario.exactly_once,
            {left, right, create_topic(partitions)}};
  }

  static Comparison prepare(const Scenario& scenario) {
    const std::string left = create_topic(partitions);
    const std::string right = create_topic(partitions);
    Comparison comparison{scenario};
    comparison.handovers.push_back({"Java to Java", {start_java, start_java}, deploy(scenario, left, right)});
    comparison.handovers.push_back({"Java to Weir", {start_java, start_weir}, deploy(scenario, left, right)});
    comparison.handovers.push_back({"Weir to Java", {start_weir, start_java}, deploy(scenario, left, right)});
    return comparison;
  }

  std::int64_t write(const Topics& topics, const std::vector<Input>& inputs) {
    for (const Input& input : inputs) {
      const std::string& topic = input.is_right ? topics.right : topics.left;
      producer.send({.topic = topic, .key = input.key, .value = input.value, .timestamp = start + input.time}).value();
    }
    producer.flush().value();
    return std::ssize(inputs);
  }

  /// In name order, without the application's id.
  std::vector<std::string> internal_topics(const Deployment& deployment) {
    std::vector<std::string> names;
    for (const auto topics = admin.list_topics().value(); const auto& topic : topics) {
      if (topic.name == deployment.id + "-weir-record-repartition") continue;
      if (topic.name.starts_with(deployment.id + "-")) names.push_back(topic.name.substr(deployment.id.size()));
    }
    return names;
  }

  /// The partition counts and configs of the internal topics.
  Lines settings_of(const Deployment& deployment) {
    Lines lines;
    for (const std::string& name : internal_topics(deployment)) {
      const std::string topic = deployment.id + name;
      lines.insert(fmt::format("{} has {} partitions", name, admin.describe_topic(topic).value().partitions.size()));
      for (const auto configs = admin.describe_topic_configs(topic).value(); const auto& [key, entry] : configs) {
        // Java lets a windowed changelog expire by the wall clock.
        if (key == "retention.ms" && name.ends_with("-changelog")) continue;
        lines.insert(fmt::format("{} has {}={}", name, key, entry.value.value_or("")));
      }
    }
    return lines;
  }

  void await_committed(const Deployment& deployment, const Instance& instance, const std::string& topic) {
    std::vector<TopicPartition> all;
    all.reserve(partitions);
    for (std::int32_t i = 0; i < partitions; ++i) all.push_back({topic, i});
    const auto ends = admin.end_offsets(all).value();
    await(deployment.id + " to commit the end of " + topic, [&] {
      instance.check();
      auto committed = admin.list_group_offsets(deployment.id).value();
      return std::ranges::all_of(ends, [&](const auto& end) {
        return end.second == 0 || (committed.contains(end.first) && committed[end.first].offset >= end.second);
      });
    });
  }

  /// A commit follows the delivery of what its records gave, so one pass downstream is enough. Name order is that
  /// order too, since "registration" comes before "response".
  void await_drained(const Deployment& deployment, const Instance& instance) {
    await_committed(deployment, instance, deployment.topics.left);
    await_committed(deployment, instance, deployment.topics.right);
    for (const std::string& name : internal_topics(deployment)) {
      if (!name.ends_with("-changelog")) await_committed(deployment, instance, deployment.id + name);
    }
  }

  void await_empty_group(const Deployment& deployment) {
    await(deployment.id + " to have no members",
          [&] { return admin.describe_group(deployment.id).value().members.empty(); });
  }

  static Lines results_of(const Deployment& deployment, bool as_table) {
    Lines lines;
    std::map<std::string, std::string> table;
    // The last transaction's markers may still be on their way, and a table's last values are committed ones.
    for (const Record& record : read_all(deployment.topics.output, IsolationLevel::read_uncommitted)) {
      const std::string line = fmt::format("{}={} in {}", *record.key, record.value.value_or(""), record.partition);
      if (!as_table) {
        lines.insert(fmt::format("{} at {}", line, record.timestamp));
      } else if (record.value) {
        table[*record.key] = line;
      } else {
        table.erase(*record.key);
      }
    }
    for (const auto& [key, line] : table) lines.insert(line);
    return lines;
  }

  /// All applications run side by side.
  void run_half(std::vector<Comparison>& comparisons, int half) {
    const auto for_each = [&](const auto& step) {
      for (Comparison& comparison : comparisons) {
        for (Handover& handover : comparison.handovers) {
          INFO(handover.deployment.id << ", " << handover.name << ", half " << half);
          step(comparison, handover);
        }
      }
    };
    for (Comparison& each : comparisons) {
      each.half_size = write(each.handovers.front().deployment.topics, each.scenario.input(half));
    }
    for_each([&](Comparison&, Handover& each) { each.instance = each.starters.at(half - 1)(each.deployment); });
    for_each([&](Comparison&, Handover& each) {
      await_drained(each.deployment, *each.instance);
      each.instance->begin_stop();
    });
    for_each([&](Comparison& comparison, Handover& each) {
      // So nothing is read twice.
      CHECK(each.instance->stop() == comparison.half_size);
      await_empty_group(each.deployment);
      each.descriptions.at(half - 1) = each.instance->describe();
      each.results.at(half - 1) = results_of(each.deployment, comparison.scenario.gives_table);
    });
  }

  /// The error with which the instance stops.
  static Error refusal_of(const Instance& instance) {
    std::optional<Error> error;
    await("a refusal", [&] {
      try {
        instance.check();
      } catch (const Exception& refusal) {
        error = refusal.error();
      }
      return error.has_value();
    });
    return *error;
  }

  Admin admin = Admin::open(client_config()).value();
  Producer producer = Producer::open({.client = client_config()}).value();
  /// Recent, or the broker would expire the changelogs of windows. It is the start of a window.
  Timestamp start =
      std::chrono::floor<std::chrono::minutes>(std::chrono::system_clock::now() - 1h).time_since_epoch() / 1ms;
};

TEST_CASE_METHOD(Cluster, "Weir and Java take over from each other, and end with the results of Java alone") {
  std::vector<Comparison> comparisons;
  std::ranges::transform(scenarios, std::back_inserter(comparisons), prepare);
  run_half(comparisons, 1);
  run_half(comparisons, 2);

  for (const Comparison& comparison : comparisons) {
    const Handover& java = comparison.handovers.front();
    const Lines java_settings = settings_of(java.deployment);
    for (const Handover& each : comparison.handovers) {
      INFO(each.deployment.id << ", " << each.name);
      CHECK(each.descriptions[0] == each.descriptions[1]);
      const Lines settings = settings_of(each.deployment);
      CHECK(without(java_settings, settings) == Lines{});
      CHECK(without(settings, java_settings) == Lines{});
      for (const int index : {0, 1}) {
        INFO("after half " << index + 1);
        CHECK(without(java.results.at(index), each.results.at(index)) == Lines{});
        CHECK(without(each.results.at(index), java.results.at(index)) == Lines{});
      }
      const Lines added = without(each.results[1], each.results[0]);
      for (const auto& parts : comparison.scenario.proofs) {
        CAPTURE(parts);
        CHECK(std::ranges::any_of(added, [&](const std::string& line) { return has_parts(line, parts); }));
      }
    }
  }
}

TEST_CASE_METHOD(Cluster,
                 "A port is refused while Java runs, and then if its store is misnamed, unless that is allowed") {
  const Deployment original = deploy(word_count, create_topic(partitions), create_topic(partitions));
  const std::int64_t size = write(original.topics, lines_of_words(1));
  const auto java = start_java(original);
  await_drained(original, *java);

  const Error too_early = refusal_of(*start_weir(original));
  CHECK(too_early.code() == ErrorCode::inconsistent_group_protocol);
  CHECK_THAT(too_early.message(), mentions("Java Kafka Streams") && mentions(original.id));
  // Java is none the worse for it.
  write(original.topics, lines_of_words(1));
  await_drained(original, *java);
  CHECK(java->stop() == 2 * size);
  await_empty_group(original);

  Deployment misnamed = original;
  misnamed.topology = "misnamed-word-count";
  write(original.topics, lines_of_words(2));
  const auto topics_before = internal_topics(original);
  CHECK_THAT(refusal_of(*start_weir(misnamed)).message(), mentions(original.id + "-totals-changelog") &&
                                                              mentions(original.id + "-counts-changelog") &&
                                                              mentions("allow.missing.changelogs"));
  CHECK(internal_topics(original) == topics_before);
  await_empty_group(original);

  const auto port = start_weir_with(misnamed, {.allow_missing_changelogs = true});
  await_drained(misnamed, *port);
  CHECK(port->stop() == size);
  // This is the loss that the guard is there to prevent: the word has come 900 times.
  const Lines counts = results_of(misnamed, true);
  CHECK(std::ranges::any_of(counts, [](const std::string& line) { return line.starts_with("always=300 "); }));
}

}  // namespace
}  // namespace weir::test
