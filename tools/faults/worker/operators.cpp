#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include <weir/streams.hpp>

#include "tools/faults/worker/worker.hpp"

// models.py computes the same results from the input that Java read. All keys and values are text.

namespace weir::chaos {
namespace {

using namespace std::chrono_literals;
using Text = std::string;
using TextStream = streams::Stream<Text, Text>;
using TextRecord = streams::Record<Text, Text>;

constexpr std::chrono::milliseconds grace(round_span);
constexpr std::chrono::milliseconds tumbling_size = 3s;

Text group_of(const Text& /*key*/, const Text& amount) { return fmt::format("g{}", std::stoll(amount) % groups); }

void add_up(const Text& /*key*/, const Text& amount, Text& sum) {
  sum = std::to_string(std::stoll(sum) + std::stoll(amount));
}

Text pair_of(const std::optional<Text>& left, const std::optional<Text>& right) {
  return left.value_or("") + "+" + right.value_or("");
}

/// All results share a topic, which keeps the transactions small.
template <class V>
void write_results(const streams::Stream<Text, V>& results, const Text& name) {
  results
      .select_key([name](const Text& key, const V& /*value*/) {
        journal("processed\n");
        return name + "/" + key;
      })
      .to("results");
}

void write_windows(const streams::Table<streams::Windowed<Text>, Text>& sums, const Text& name) {
  write_results(sums.to_stream().select_key([](const streams::Windowed<Text>& key, const std::optional<Text>& /*sum*/) {
    return fmt::format("{}/{}/{}", key.key, key.window.start, key.window.end);
  }),
                name);
}

/// Tumbling windows by hand: a punctuator by stream time forwards and deletes the sums of those that have closed.
class Buckets : public streams::Processor<Text, Text> {
 public:
  void init() override {
    sums_ = &context().store<Text, Text>("buckets");
    context().schedule(grace, streams::PunctuationType::stream_time, [this](Timestamp now) { release(now); });
  }

  void process(const TextRecord& record) override {
    const Timestamp start = record.timestamp - record.timestamp % tumbling_size.count();
    const Text key = fmt::format("{}/{}/{}", record.key, start, start + tumbling_size.count());
    auto sum = sums_->get_timestamped(key).value_or(streams::Timestamped<Text>{"0", record.timestamp});
    add_up(key, record.value, sum.value);
    sums_->put(key, sum.value, std::max(sum.timestamp, record.timestamp));
  }

 private:
  void release(Timestamp now) {
    for (const auto& [key, sum, time] : sums_->all()) {
      if (std::stoll(key.substr(key.rfind('/') + 1)) + grace.count() > now) continue;
      forward({key, sum, time});
      sums_->erase(key);
    }
  }

  streams::KeyValueStore<Text, Text>* sums_ = nullptr;
};

/// Keeps each record in a store until a punctuator by the wall clock passes it on.
class Relay : public streams::Processor<Text, Text> {
 public:
  void init() override {
    waiting_ = &context().store<Text, Text>("relay");
    context().schedule(1500ms, streams::PunctuationType::wall_clock_time, [this](Timestamp /*now*/) { release(); });
  }

  void process(const TextRecord& record) override {
    waiting_->put(fmt::format("{}/{}", record.key, context().record_metadata().value().offset), record.value);
  }

 private:
  void release() {
    for (const auto& [place, amount, time] : waiting_->all()) {
      const Text key = place.substr(0, place.find('/'));
      forward({key, amount, time});
      waiting_->erase(place);
    }
  }

  streams::KeyValueStore<Text, Text>* waiting_ = nullptr;
};

void add_windows(const TextStream& direct, const TextStream& regrouped) {
  write_windows(direct.group_by_key()
                    .windowed_by(streams::TimeWindows{.size = tumbling_size, .grace = grace})
                    .emit_on_window_close()
                    .aggregate(Text("0"), &add_up, {.name = "tumbling"}),
                "tumbling");
  write_windows(regrouped.group_by_key()
                    .windowed_by(streams::TimeWindows{.size = 4s, .advance = 1500ms, .grace = grace})
                    .aggregate(Text("0"), &add_up, {.name = "hopping"})
                    .suppress(streams::UntilWindowCloses{}),
                "hopping");
  write_windows(regrouped.group_by_key()
                    .windowed_by(streams::SessionWindows{.inactivity_gap = 1500ms, .grace = grace})
                    .emit_on_window_close()
                    .aggregate(Text("0"), &add_up, &add_up, {.name = "sessions"}),
                "sessions");
}

streams::Topology operators() {
  streams::Builder builder;
  const TextStream lefts = builder.stream<Text, Text>("lefts");
  const TextStream rights = builder.stream<Text, Text>("rights");
  const TextStream regrouped_lefts = lefts.select_key(&group_of).repartition({}, "lefts");
  const TextStream regrouped_rights = rights.select_key(&group_of).repartition({}, "rights");
  add_windows(lefts, regrouped_lefts);

  const streams::JoinWindows reach{500ms, 1s, grace};
  write_results(lefts.outer_join(rights, &pair_of, reach, {.store_name = "outer"}), "outer-join");
  write_results(regrouped_lefts.left_join(regrouped_rights, &pair_of, reach, {.store_name = "left"}), "left-join");

  builder.add_store<Text, Text>({.name = "buckets"});
  builder.add_store<Text, Text>({.name = "relay"});
  write_results(regrouped_rights.process([] { return std::make_unique<Buckets>(); }, {"buckets"}), "stream-time");
  write_results(rights.process([] { return std::make_unique<Relay>(); }, {"relay"}), "wall-clock");

  const auto rows = builder.table<Text, Text>("rows");
  const auto targets = builder.table<Text, Text>("targets");
  write_results(
      rows.foreign_key_join(targets, [](const Text& target) { return target; }, &pair_of).to_stream(), "foreign-key");
  return builder.build();
}

}  // namespace

void operate(const Properties& properties, const std::stop_token& stop) {
  run_application(operators(), properties, stop);
}

}  // namespace weir::chaos
