// The tools that move offsets drop what tasks have committed beside them, and brokers do so with a deleted topic.

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

#include "tests/conformance/identity/deployed.hpp"

namespace weir::test::moved_offsets_test {
namespace {

using namespace std::chrono_literals;
using std::string;
using Lines = std::vector<string>;

struct Moved : Deployed {
  static constexpr Timestamp minute = 60'000;

  /// Writes one final count for each minute, after a repartition if that has a name.
  ws::Topology final_counts(bool suppresses, const string& repartition_name = {}) const {
    ws::Builder builder;
    const auto stream = builder.stream<string, string>(input);
    const auto value_of = [](const string& /*key*/, const string& value) { return value; };
    const auto groups =
        repartition_name.empty() ? stream.group_by_key() : stream.group_by(value_of, {repartition_name});
    const auto windowed = groups.windowed_by(ws::TimeWindows{.size = 1min, .grace = 0s});
    const auto counts = suppresses ? windowed.count({"counts"}).suppress(ws::UntilWindowCloses{.name = "closed"})
                                   : windowed.emit_on_window_close().count({"counts"});
    counts.to_stream()
        .map([](const ws::Windowed<string>& key, const std::optional<std::int64_t>& count) {
          return std::pair(key.key,
                           std::to_string(key.window.start / minute) + ":" + std::to_string(count.value_or(0)));
        })
        .to(output);
    return builder.build();
  }

  void send_at(const std::vector<Timestamp>& times) {
    for (const Timestamp time : times) {
      send({.topic = input, .partition = 0, .key = "a", .value = "a", .timestamp = time});
    }
  }

  Lines results() const {
    Lines lines;
    for (const Record& each : read_all(output)) lines.push_back(each.value.value());
    return lines;
  }

  void run_until(const ws::Topology& topology, const string& result) {
    auto app = start(topology);
    await("the result " + result, [&] { return std::ranges::count(results(), result) > 0; });
    // The task of the empty partition may start later than the one that gave the result.
    await("both first commits", [&] { return admin.list_group_offsets(id).value().contains({input, 1}); });
    app.close().value();
  }
};

TEST_CASE_METHOD(Moved, "A closed window stays closed when its input's offsets are set by hand", "[offsets]") {
  const auto topology = final_counts(GENERATE(false, true));
  send_at({0, 1, 2, minute + 5});
  run_until(topology, "0:3");
  const TemporaryDirectory elsewhere;
  if (GENERATE(false, true)) config.state_dir = elsewhere.path();
  SECTION("where they were") { command("groups reset " + id + " --shift 0 --execute"); }
  SECTION("or on a new topic") {
    replace(input);
    follow(refusal_of(topology));
  }
  send_at({3, minute + 6, 2 * minute});
  run_until(topology, "1:2");
  CHECK(results() == Lines{"0:3", "1:2"});
}

TEST_CASE_METHOD(Moved, "A closed window stays closed when its repartition topic is replaced", "[offsets]") {
  send_at({0, 1, 2, minute + 5});
  run_until(final_counts(false, "first"), "0:3");
  string name = "first";
  SECTION("by one of another name") { name = "second"; }
  SECTION("or after it was deleted") {
    admin.delete_topic(id + "-first-repartition").value();
    follow(refusal_of(final_counts(false, name)));
  }
  send_at({3, minute + 6, 2 * minute});
  run_until(final_counts(false, name), "1:2");
  CHECK(results() == Lines{"0:3", "1:2"});
}

TEST_CASE_METHOD(Moved, "A reset opens all windows again", "[offsets]") {
  send_at({0, 1, 2, minute + 5});
  run_until(final_counts(false), "0:3");
  command("streams reset " + id + " --execute");
  send_at({2 * minute});
  run_until(final_counts(false), "1:1");
  CHECK(results() == Lines{"0:3", "0:3", "1:1"});
}

TEST_CASE_METHOD(Deployed, "A store refills its changelog though the offsets were set by hand", "[changelogs]") {
  write(5);
  process(counting());
  SECTION("where they were") { command("groups reset " + id + " --shift 0 --execute"); }
  SECTION("or on a new topic") {
    replace(input);
    follow(refusal_of(counting()));
  }
  admin.delete_topic(changelog).value();
  write(1);
  CHECK_THAT(refusal_of(counting()), mentions("refill.changelogs=true"));
  config.refill_changelogs = true;
  process(counting());
  CHECK(counts() == Counts{{"a", 6}, {"b", 6}});

  command("streams reset " + id + " --execute");
  process(counting());
  CHECK(counts().at("a") * 2 == std::ssize(read_all(input)));
}

TEST_CASE_METHOD(Deployed, "One command goes past all that retention has deleted of a topic", "[offsets]") {
  write(5);
  process(copying());
  write(5);
  admin.delete_records({{{input, 0}, 6}, {{input, 1}, 7}}).value();
  follow(refusal_of(copying()));
  process(copying());
  CHECK(read_all(output).size() == 17);
}

}  // namespace
}  // namespace weir::test::moved_offsets_test
