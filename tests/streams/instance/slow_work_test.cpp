#include <algorithm>

#include "streams/src/config/streams_config.hpp"
#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::slow_work_test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

const TopicPartition in{"in", 0};

ws::Config under(ws::ProcessingGuarantee guarantee) {
  ws::Config config = ThreadRig::default_config();
  config.processing_guarantee = guarantee;
  return config;
}

/// Forwards each record, and then takes as many seconds as its value says.
struct SlowRig : ThreadRig {
  explicit SlowRig(ws::ProcessingGuarantee guarantee = ws::ProcessingGuarantee::exactly_once_v2,
                   const std::function<void(Scripted<>&)>& init = {})
      : ThreadRig(scripted_topology(
                      {.init = init, .process = [this](auto& self, const auto& record) { take(self, record); }}),
                  under(guarantee)) {
    kafka.times_out_transactions = true;
  }

  void take(Scripted<>& self, const ws::Record<std::string, std::string>& record) {
    self.forward(record);
    const std::chrono::seconds duration(std::stoi(record.value));
    kafka.elapsed += duration;
    kafka.members[1].expelled |= duration > max_poll_interval_of(config);
    if (kafka.members[1].expelled) kafka.commit_errors = {Error(ErrorCode::unknown_member_id, "dropped")};
  }

  void append(int records, int seconds, const TopicPartition& partition = in) {
    for (int i = 0; i < records; ++i) kafka.append(partition, "k", std::to_string(seconds));
  }

  void work() {
    for (int round = 0; round < 10; ++round) commit();
  }

  std::int64_t aborts() const { return std::ranges::count(kafka.calls, "abort"); }
};

TEST_CASE("Batches that grew on quick records do not outlast a transaction when the records turn slow") {
  SlowRig rig;
  rig.assign({{0, 0}, {0, 1}, {0, 2}});
  for (const std::int32_t partition : {0, 1, 2}) {
    rig.append(200, 0, {"in", partition});
    rig.append(20, 8, {"in", partition});
  }
  rig.work();
  CHECK(rig.read("out").size() == 660);
  CHECK(rig.aborts() == 0);
}

TEST_CASE("A task whose every record uses up a transaction does not starve the others") {
  SlowRig rig;
  rig.assign({{0, 0}, {0, 1}});
  rig.append(10, 8);
  rig.append(1, 0, {"in", 1});
  rig.work();
  const Strings written = rig.read("out");
  CHECK(std::ranges::find(written, "k=0") - written.begin() < 3);
}

TEST_CASE("A record that outlasts its transaction gets a longer one") {
  SlowRig rig;
  for (const int seconds : {0, 45, 0, 45}) rig.append(1, seconds);
  rig.work();
  CHECK(rig.read("out") == Strings{"k=0", "k=45", "k=0", "k=45"});
  CHECK(rig.aborts() == 1);
}

TEST_CASE("A punctuation that outlasts its transaction gets a longer one") {
  FakeKafka* kafka = nullptr;
  SlowRig rig(ws::ProcessingGuarantee::exactly_once_v2, [&](Scripted<>& self) {
    self.context().schedule(1h, ws::PunctuationType::stream_time, [&](Timestamp) { kafka->elapsed += 45s; });
  });
  kafka = &rig.kafka;
  rig.append(1, 0);
  rig.work();
  CHECK(rig.read("out") == Strings{"k=0"});
  CHECK(rig.aborts() == 1);
}

TEST_CASE("A record for which the brokers allow no transaction long enough is named in an error") {
  SlowRig rig;
  rig.kafka.max_transaction_timeout = 10s;
  rig.append(17, 0);
  rig.append(1, 45);
  rig.append(5, 0);
  CHECK_THROWS_WITH(rig.work(), mentions("transaction.timeout.ms") && mentions("in-0") && mentions("offset 17"));
}

TEST_CASE("A record that outlasts max.poll.interval.ms is named in an error") {
  SlowRig rig(GENERATE(ws::ProcessingGuarantee::at_least_once, ws::ProcessingGuarantee::exactly_once_v2));
  rig.append(17, 0);
  rig.append(1, 400);
  rig.append(5, 0);
  CHECK_THROWS_WITH(rig.work(), mentions("max.poll.interval.ms") && mentions("in-0") && mentions("offset 17"));
}

TEST_CASE("Pauses that fall on different records never add up to an error") {
  SlowRig rig;
  for (int pause = 1; pause <= 5; ++pause) {
    rig.append(1, 400);
    while (!rig.kafka.members[1].expelled && rig.aborts() < pause) {
      rig.restorer.run_once(rig.kafka.now().steady, {});
      rig.thread.run_once();
    }
    rig.kafka.logs[in].records.back().value = "0";
    rig.work();
    CHECK(rig.kafka.offset_of(in) == pause);
  }
}

}  // namespace
}  // namespace weir::test::slow_work_test
