#include "tools/benchmarks/weir_topologies.hpp"

#include <chrono>
#include <stdexcept>
#include <string>
#include <string_view>

#include "tools/benchmarks/order_serde.hpp"
#include "tools/benchmarks/purchase_serdes.hpp"
#include "tools/benchmarks/topologies.hpp"

namespace weir::bench {
namespace {

namespace ws = weir::streams;
using Text = std::string;
using View = std::string_view;

ws::TimeWindows tumbling() { return {.size = window_size, .grace = std::chrono::seconds{0}}; }

/// Sees the records of a topology without a repartition.
struct Touch {
  Progress* progress;

  void operator()(View key, View value) const {
    progress->read(key, value);
    progress->finish();
  }
  void operator()(View key, const Purchase&) const { (*this)(key, key); }
  void operator()(View key, const Order&) const { (*this)(key, key); }
};

struct Join {
  Text both{};

  View operator()(View left, View right) { return both.assign(left, 0, kept_bytes).append(right, 0, kept_bytes); }
};

void add_json(const Job& job, ws::Builder& builder, Touch touch) {
  const auto input = builder.stream<Text, Purchase>(job.topic).peek(touch);
  if (job.topology == "json-map") {
    input.map_values([](const Purchase& purchase) { return discounted(purchase); }).to(job.output());
    return;
  }
  input.group_by_key()
      .windowed_by(tumbling())
      .aggregate(Totals{}, [](const Text&, const Purchase& purchase, Totals& totals) { totals.add(purchase); },
                 {.name = "store"})
      .to_stream()
      .to(job.output());
}

void add_repartition(const Job& job, ws::Builder& builder, Progress& progress) {
  builder.stream<Text, View>(job.topic)
      .peek([&progress](View key, View value) { progress.read(key, value); })
      .select_key([](View key, View) { return Text(group_of(key)); })
      .repartition({}, "groups")
      .peek([&progress](View, View) { progress.finish(); })
      .group_by_key()
      .count({.name = "store"})
      .to_stream()
      .to(job.output());
}

void add_keyed(const Job& job, ws::Builder& builder, Touch touch) {
  const auto input = builder.stream<Text, View>(job.topic).peek(touch);
  if (job.topology == "count") {
    input.group_by_key().count({.name = "store"}).to_stream().to(job.output());
  } else if (job.topology == "window") {
    input.group_by_key().windowed_by(tumbling()).count({.name = "store"}).to_stream().to(job.output());
  } else if (job.topology == "join") {
    input.join(builder.table<Text, Text>(job.other_topic(), {}, {.name = "store"}), Join{}).to(job.output());
  } else {
    throw std::invalid_argument("there is no topology " + job.topology);
  }
}

}  // namespace

void add_topology(const Job& job, ws::Builder& builder, Progress& progress) {
  const Touch touch{&progress};
  if (job.topology == "filter-map") {
    builder.stream<View, View>(job.topic)
        .peek(touch)
        .filter([](View key, View) { return passes_filter(key); })
        .map_values([](View value) { return value.substr(0, kept_bytes); })
        .to(job.output());
  } else if (job.topology == "join-streams") {
    builder.stream<Text, Text>(job.topic)
        .peek(touch)
        .join(builder.stream<Text, Text>(job.other_topic()).peek(touch), Join{},
              ws::JoinWindows::within(join_window, join_window), {.store_name = "store"})
        .to(job.output());
  } else if (job.topology == "repartition") {
    add_repartition(job, builder, progress);
  } else if (job.topology == "json-map" || job.topology == "json-window") {
    add_json(job, builder, touch);
  } else if (job.topology == "avro-map") {
    const auto serde = order_serde();
    builder.stream<Text, Order>(job.topic, {.value_serde = serde})
        .peek(touch)
        .map_values([](const Order& order) { return discounted(order); })
        .to(job.output(), {.value_serde = serde});
  } else {
    add_keyed(job, builder, touch);
  }
}

}  // namespace weir::bench
