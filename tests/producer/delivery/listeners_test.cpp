// Callbacks that many records share, and observers of whole batches.

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weir/detail/batch_observer.hpp>

#include "producer/src/base/partitioner.hpp"
#include "tests/producer/support/rig.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::listeners {
namespace {

/// Appends records whose values and keys are `values`, with one callback that adds to the rig's reports.
void add_many(ProducerRig& rig, const Strings& values, const std::shared_ptr<int>& captured = nullptr) {
  std::vector<ProducerRecord> records;
  records.reserve(values.size());
  for (const std::string& value : values) records.push_back({.topic = "t", .key = value, .value = value});
  producer::SharedCallback& shared = rig.deliveries.share(
      [&rig, values, captured](std::size_t index, const Delivery& delivery) {
        rig.reports.push_back({values.at(index), delivery.partition, delivery.offset, delivery.timestamp, {}, {}});
      },
      values.size());
  for (std::size_t done = 0; done < records.size();) {
    const std::size_t taken = rig.accumulator.append_some(
        std::span(records).subspan(done), 1000, {.shared = &shared, .index_in_call = static_cast<std::uint32_t>(done)});
    REQUIRE(taken > 0);
    done += taken;
  }
}

struct Observer final : detail::BatchObserver {
  void on_delivery(const Delivery& first, std::int32_t record_count) override {
    heard.push_back((first.error ? "failed" : std::to_string(first.offset)) + "+" + std::to_string(record_count));
  }

  void add(ProducerRig& rig, int count) {
    producer::MemoryBudget::Claim claim;
    for (int i = 0; i < count; ++i) {
      REQUIRE(rig.accumulator.append("t", 0, {1000, "k", "v"}, {.observer = this}, claim) == producer::Appended::yes);
    }
    rig.accumulator.seal_all();
  }

  Strings heard;
};

TEST_CASE("shared and own callbacks run in offset order, also after their batch is halved") {
  ProducerRig rig;
  const auto captured = std::make_shared<int>();
  rig.add("a");
  add_many(rig, {"b", "c", "d", "e"}, captured);
  rig.append({.topic = "t", .value = "unheard"});
  rig.add("f");
  add_many(rig, {"g"});
  rig.step();
  rig.refuse(rig.take(), ErrorCode::message_too_large);
  rig.accept(rig.take(), 10);
  CHECK(captured.use_count() == 2);
  rig.accept(rig.take(), 20);
  CHECK(captured.use_count() == 1);

  REQUIRE(rig.reported_values() == Strings{"a", "b", "c", "d", "e", "f", "g"});
  std::vector<std::int64_t> offsets(rig.reports.size());
  std::ranges::transform(rig.reports, offsets.begin(), &Report::offset);
  CHECK(offsets == std::vector<std::int64_t>{10, 11, 12, 13, 20, 22, 23});
  CHECK(rig.reports[1].timestamp == 1000);
  CHECK(rig.memory.used() == 0);
}

TEST_CASE("a shared callback follows its records to a new topic's partitions") {
  ProducerRig rig;
  rig.lead({-1});
  const Strings values{"a", "b", "c", "d", "e", "f", "g", "h"};
  add_many(rig, values);
  rig.step();
  rig.lead({1, 1, 1}, Uuid{{2}});
  rig.step();
  while (rig.requests() > 0) rig.accept(rig.take(), 0);
  Strings reported = rig.reported_values();
  std::ranges::sort(reported);
  CHECK(reported == values);
  for (const Report& report : rig.reports) {
    CHECK(report.partition == (producer::murmur2(report.value) & 0x7fffffff) % 3);
  }
}

TEST_CASE("an observer hears once of each batch, which holds only its records") {
  Observer observer;
  ProducerRig rig;
  rig.add("before");
  observer.add(rig, 5);
  rig.step();
  rig.accept(rig.take(), 0);
  rig.refuse(rig.take(), ErrorCode::message_too_large);
  rig.accept(rig.take(), 1);
  rig.refuse(rig.take(), ErrorCode::topic_authorization_failed);
  CHECK(rig.reported_values() == Strings{"before"});
  CHECK(observer.heard == Strings{"1+2", "failed+3"});
  CHECK_FALSE(rig.deliveries.take_unheard_failure());
  CHECK(rig.memory.used() == 0);
}

}  // namespace
}  // namespace weir::test::listeners
