#include "tests/conformance/differential/family.hpp"

// The operators of streams.

namespace weir::differential {
namespace {

using TextRecord = ws::Record<Text, Text>;
using Pair = std::pair<Text, Text>;

bool is_even(const Text& /*key*/, const Text& value) { return number(value) % 2 == 0; }
bool is_third(const Text& /*key*/, const Text& value) { return number(value) % 3 == 0; }
bool has_key(const Text& key, const Text& /*value*/) { return key.has_value(); }
Text value_of(const Text& /*key*/, const Text& value) { return value; }
Text joined(const Text& key, const Text& value) { return show(key) + show(value); }
Pair swapped(const Text& key, const Text& value) { return {value, key}; }
std::vector<Pair> both_ways(const Text& key, const Text& value) { return {{key, value}, {value, key}}; }
std::vector<Text> repeated(const Text& value) { return std::vector<Text>(number(value) % 3, value); }
void nothing(const Text& /*key*/, const Text& /*value*/) {}

void chain(ws::Builder& builder) {
  const auto in = builder.stream<Text, Text>("in");
  in.filter(is_even).map(swapped).peek(nothing).flat_map(both_ways).to("even");
  in.filter_not(is_even).map_values(joined).flat_map_values(repeated).select_key(value_of).to("odd");
  in.for_each(nothing);
}

void named_chain(ws::Builder& builder) {
  const auto in = builder.stream<Text, Text>("in", {}, "read");
  in.filter(is_even, "even").map(swapped, "swap").peek(nothing, "look").flat_map(both_ways, "both").to("even", {}, "w");
  in.filter_not(is_even, "odd")
      .map_values(joined, "join")
      .flat_map_values(repeated, "repeat")
      .select_key(value_of, "rekey")
      .to("odd");
  in.for_each(nothing, "end");
  in.to("copy");
}

void branches(ws::Builder& builder) {
  const auto in = builder.stream<Text, Text>("in");
  const auto split = in.split();
  split.branch(is_even).to("even");
  const auto thirds = split.branch(is_third, "thirds");
  thirds.merge(split.default_branch()).to("rest");
  const auto named = in.select_key(value_of).split("by-");
  named.branch(is_third, "third").group_by_key().count().to_stream().to("counts");
  named.branch(has_key).to("keyed");
}

/// Enough children and parents that Java's description depends on the shape of its trees.
void wide_fan(ws::Builder& builder) {
  const auto in = builder.stream<Text, Text>("in");
  auto all = in;
  for (int i = 0; i < 14; ++i) {
    auto branch = in.filter(is_even);
    for (int depth = 0; depth < i * 7 % 5; ++depth) branch = branch.peek(nothing);
    if (i % 3 == 0) all = all.merge(branch);
    if (i % 4 == 0) branch.to("out-" + std::to_string(i));
  }
  all.to("all");
}

void merges(ws::Builder& builder) {
  const auto left = builder.stream<Text, Text>({"in", "more", "a-third"});
  const auto right = builder.stream<Text, Text>("right");
  left.merge(right.select_key(value_of), "both").group_by_key().count().to_stream().to("counts");
  left.merge(left).to("once");
  left.merge(left.peek(nothing)).to("twice");
}

void topic_read_twice(ws::Builder& builder) {
  const auto first = builder.stream<Text, Text>("in");
  builder.stream<Text, Text>("right").to("between");
  const auto second = builder.stream<Text, Text>("in", {}, "gone");
  second.map(swapped).to("second");
  first.to("first");
  first.merge(second).to("merged");
}

void repartitions(ws::Builder& builder) {
  const auto in = builder.stream<Text, Text>("in");
  in.repartition().to("plain");
  const auto named = in.select_key(value_of).repartition({}, "by-value");
  named.group_by_key().count().to_stream().to("counts");
  named.repartition({.partitions = 1}, "own-repartition").to("again");
}

class Tag : public ws::Processor<Text, Text> {
 public:
  void process(const TextRecord& record) override {
    const std::string tag = show(record.value);
    const std::vector<HeaderView> headers{{"tag", tag}};
    forward({record.key, joined(record.key, record.value), record.timestamp, headers});
  }
};

void processors(ws::Builder& builder) {
  const auto tag = [] { return std::make_unique<Tag>(); };
  const auto in = builder.stream<Text, Text>("in");
  in.process(tag).group_by_key().count().to_stream().to("rekeyed");
  in.process_values(tag).group_by_key().count().to_stream().to("in-place");
  in.process_values(tag, {}, "values").process(tag, {}, "all").to_table().to_stream().to("table");
}

void routes(ws::Builder& builder) {
  const auto in = builder.stream<Text, Text>("in");
  in.to([](const Text& key, const Text&) { return "key-" + initial(key); });
  in.to([](const TextRecord& record) { return record.timestamp % 2 == 0 ? "even-time" : "odd-time"; }, {}, "by-time");
}

/// Java's driver has one partition, so this compares only what is dropped, and what the partitioner is given.
void partitioners(ws::Builder& builder) {
  const auto choose = [](std::string_view topic, const Text& key, const Text& value, std::int32_t count) {
    if ((number(value) + std::ssize(show(key)) + std::ssize(topic)) % 3 == 0) return ws::PartitionChoice::each_of({});
    return is_even(key, value) ? ws::PartitionChoice(count - 1) : ws::PartitionChoice();
  };
  const auto in = builder.stream<Text, Text>("in");
  in.to("chosen", {.partitioner = choose});
  in.repartition({.partitioner = choose}, "through").to("out");
}

void extracted_times(ws::Builder& builder) {
  const auto time = [](const Text&, const Text& value, const RecordView& raw, Timestamp partition_time) {
    if (!value) return partition_time;
    return number(value) % 7 == 0 ? Timestamp{-1} : raw.timestamp + number(value) % 5;
  };
  const auto in = builder.stream<Text, Text>("in", {.timestamp_extractor = time});
  in.to("out");
  in.group_by(value_of).count().to_stream().to("counts");
}

void pattern(ws::Builder& builder) {
  builder.stream<Text, Text>(ws::TopicPattern{"in-.*"}).to("first");
  builder.stream<Text, Text>(ws::TopicPattern{"in-.*"}).map(swapped).to("second");
}

/// For the description: each global store takes a number between the sub-topologies.
void among_globals(ws::Builder& builder) {
  builder.global_table<std::string, std::string>("g1");
  const auto in = builder.stream<Text, Text>("in");
  builder.global_table<std::string, std::string>("g2", {}, {.name = "second"}, "named");
  in.repartition().to("out");
  builder.add_global_store<std::string, std::string>({.name = "third"}, "g3", [] { return std::make_unique<Tag>(); });
}

/// Shows which serde has written a text. The input has no marks.
struct Marked {
  void serialize(const std::string& text, std::string& out) const { out.append(1, mark).append(text); }
  Result<void> deserialize(std::string_view bytes, std::string& text) const {
    text = bytes.starts_with(mark) ? bytes.substr(1) : bytes;
    return {};
  }

  char mark = 0;
};

void chosen_serdes(ws::Builder& builder) {
  const auto latest = [](const std::string& /*earlier*/, const std::string& value) { return value; };
  const auto in = builder.stream<Text, Text>("in", {.key_serde = Marked{'<'}, .value_serde = Marked{'>'}});
  in.filter(is_even).to("both");
  in.map_values(joined).to("keys");
  in.select_key(value_of).to("values");
  in.map(swapped).to("neither");
  in.merge(in.peek(nothing)).to("merged");
  in.to_table().to_stream().to("table");
  in.group_by_key().reduce(latest).to_stream().to("latest");
  in.group_by(value_of).count().to_stream().to("counts");
  in.group_by_key()
      .windowed_by(ws::TimeWindows{.size = std::chrono::milliseconds{10}, .grace = std::chrono::milliseconds{0}})
      .count()
      .to_stream()
      .to("timed");

  // Java does not inherit these, but takes its default.
  const ws::Serde<std::string> plain{};
  in.repartition({.key_serde = plain}).to("through", {.key_serde = Marked{'<'}});
  in.group_by(value_of, {.name = "named", .value_serde = plain}).reduce(latest).to_stream().to("regrouped");
}

const Inputs short_run{.steps = 40};

const Family stateless(
    "stateless",
    {
        {.name = "chain", .build = chain, .inputs = short_run},
        {.name = "named_chain", .build = named_chain, .inputs = short_run},
        {.name = "branches", .build = branches, .inputs = short_run, .tables = {"counts"}},
        {.name = "wide_fan", .build = wide_fan, .inputs = {.steps = 10}},
        {.name = "merges",
         .build = merges,
         .inputs = {.topics = {{.name = "in"}, {.name = "more"}, {.name = "right"}}, .steps = 40},
         .tables = {"counts"}},
        {.name = "topic_read_twice",
         .build = topic_read_twice,
         .inputs = {.topics = {{.name = "in"}, {.name = "right"}}, .steps = 20}},
        {.name = "repartitions", .build = repartitions, .inputs = short_run, .tables = {"counts"}},
        {.name = "processors", .build = processors, .inputs = short_run, .tables = {"rekeyed", "in-place"}},
        {.name = "routes", .build = routes, .inputs = short_run},
        {.name = "partitioners", .build = partitioners, .inputs = short_run},
        {.name = "pattern", .build = pattern, .inputs = {.topics = {{.name = "in-a"}, {.name = "in-b"}}, .steps = 10}},
        {.name = "among_globals", .build = among_globals, .inputs = {.steps = 10}},
        {.name = "extracted_times", .build = extracted_times, .inputs = short_run},
        {.name = "chosen_serdes", .build = chosen_serdes, .inputs = {.steps = 20}},
    });

}  // namespace
}  // namespace weir::differential
