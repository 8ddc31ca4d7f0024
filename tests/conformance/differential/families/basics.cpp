#include "tests/conformance/differential/family.hpp"

// What the two drivers must agree on before operators can be compared: the order of looped-back records, punctuation
// and commits.

namespace weir::differential {
namespace {

using namespace std::chrono_literals;
using TextRecord = ws::Record<Text, Text>;

void word_count(ws::Builder& builder) {
  builder.stream<Text, Text>("in")
      .flat_map_values([](const Text& value) { return std::vector{initial(value), show(value)}; })
      .group_by([](const Text&, const std::string& word) { return word; })
      .count()
      .to_stream()
      .to("out");
}

/// Three repartition topics fill at once, with equal timestamps, and one of them leads to a fourth.
void competing_repartitions(ws::Builder& builder) {
  const auto words = builder.stream<Text, Text>({"in", "more"}).flat_map_values([](const Text& value) {
    return std::vector{initial(value), show(value), std::string("all")};
  });
  words.group_by([](const Text& key, const std::string&) { return key; }).count().to_stream().to("by-key");
  const auto by_word = words.group_by([](const Text&, const std::string& word) { return word; }).count().to_stream();
  by_word.to("by-word");
  words.group_by([](const Text&, const std::string& word) { return initial(word); })
      .count()
      .to_stream()
      .to("by-initial");
  by_word.group_by([](const std::string&, const std::optional<std::int64_t>& count) { return *count % 3; })
      .count()
      .to_stream()
      .to("by-count");
}

/// Sums by key. Stream time reports the sums, and the wall clock reports and clears them.
class Sums : public ws::Processor<Text, Text> {
 public:
  void init() override {
    sums_ = &context().store<std::string, std::int64_t>("sums");
    context().schedule(20ms, ws::PunctuationType::stream_time, [this](Timestamp time) { report("stream", time); });
    context().schedule(25ms, ws::PunctuationType::wall_clock_time, [this](Timestamp time) {
      for (const auto& key : report("wall", time)) sums_->erase(key);
    });
  }

  void process(const TextRecord& record) override {
    if (record.key) sums_->put(*record.key, sums_->get(*record.key).value_or(0) + number(record.value));
    const auto offset = context().record_metadata()->offset;
    forward(record.with_value(Text(std::to_string(offset) + "@" + std::to_string(context().stream_time()))));
  }

 private:
  std::vector<std::string> report(const std::string& cause, Timestamp time) {
    // Not the wall clock's time, with which a record would move Java's stream time on its way round.
    const Timestamp stamp = std::max<Timestamp>(0, context().stream_time());
    std::vector<std::string> keys;
    for (const auto& entry : sums_->all()) {
      forward({entry.key, cause + std::to_string(time) + "=" + std::to_string(entry.value), stamp});
      keys.push_back(entry.key);
    }
    return keys;
  }

  ws::KeyValueStore<std::string, std::int64_t>* sums_ = nullptr;
};

void punctuators(ws::Builder& builder) {
  builder.add_store<std::string, std::int64_t>({.name = "sums"});
  const auto reports = builder.stream<Text, Text>("in").process([] { return std::make_unique<Sums>(); }, {"sums"});
  reports.to("reports");
  reports.group_by_key().count().to_stream().to("counts");
}

/// Sends a record round again with an earlier time and half its number, until that is 0.
class Halve : public ws::Processor<Text, Text> {
 public:
  void process(const TextRecord& record) override {
    const std::int64_t half = number(record.value) / 2;
    forward(record, "out");
    if (half == 0) return;
    const Text value = initial(record.value) + std::to_string(half);
    forward({record.key, value, std::max<Timestamp>(0, record.timestamp - half % 3), record.headers}, "left");
    if (half % 2 == 0) forward(record.with_value(value), "right");
  }
};

ws::Topology feedback() {
  ws::Topology topology;
  const auto source = topology.add_source<Text, Text>("source", {"in", "left", "right"});
  const auto halve = topology.add_processor("halve", [] { return std::make_unique<Halve>(); }, {source});
  for (const char* name : {"out", "left", "right"}) topology.add_sink(name, name, {halve});
  return topology;
}

const Family basics(
    "basics", {
                  {.name = "word_count", .build = word_count, .tables = {"out"}, .restarts = true},
                  {.name = "competing_repartitions",
                   .build = competing_repartitions,
                   .inputs = {.topics = {{.name = "in"}, {.name = "more"}}, .steps = 30},
                   .tables = {"by-key", "by-word", "by-initial"},
                   .restarts = true},
                  {.name = "punctuators", .build = punctuators, .inputs = {.edges = {20}, .wall_clock_moves = 20}},
                  {.name = "feedback", .topology = feedback, .inputs = {.steps = 30}},
              });

}  // namespace
}  // namespace weir::differential
