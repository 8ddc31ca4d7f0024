// No failure goes unheard: without callbacks, in a transaction, or when a producer ends.

#include <chrono>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include <weir/admin.hpp>
#include <weir/consumer.hpp>
#include <weir/producer.hpp>

#include "tests/conformance/outages/relay.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test::unheard {
namespace {

using namespace std::chrono_literals;

class Log {
 public:
  ClientConfig watching(ClientConfig config) {
    config.log_sink = [this](const LogEvent& event) {
      const std::scoped_lock lock(mutex_);
      text_.append(event.message).push_back('\n');
    };
    return config;
  }

  std::string text() const {
    const std::scoped_lock lock(mutex_);
    return text_;
  }

 private:
  mutable std::mutex mutex_;
  std::string text_;
};

std::int64_t records_in(const std::string& topic) {
  return Admin::open(client_config())->end_offsets({{topic, 0}})->at({topic, 0});
}

void check_keyless_refused(const Error& error) {
  CHECK(error.code() == ErrorCode::invalid_record);
  CHECK(error.recovery() == Recovery::fatal);
  CHECK(error.partition() == 0);
  CHECK_THAT(error.message(), mentions("earlier record"));
}

TEST_CASE("the next call returns the failure of a record without a callback, and so does the next flush") {
  const std::string topic = create_topic(1, {{"cleanup.policy", "compact"}});
  Log log;
  Producer producer = Producer::open({.client = log.watching(client_config())}).value();
  producer.send({.topic = topic, .value = "no key"}).value();
  std::int64_t queued = 0;
  SECTION("poll") {
    check_keyless_refused(producer.poll().error());
    CHECK(producer.poll(0s).value() == 0);
  }
  SECTION("send") {
    Result<void> sent;
    while ((sent = producer.send({.topic = topic, .key = "k"}))) ++queued;
    check_keyless_refused(sent.error());
  }
  producer.send({.topic = topic, .key = "k"}).value();
  check_keyless_refused(producer.flush().error());
  producer.close().value();
  CHECK(records_in(topic) == queued + 1);
  CHECK_THAT(log.text(), mentions("was not delivered") && mentions(topic));
}

TEST_CASE("a transaction can only abort once a call has refused a part of it") {
  const std::string topic = create_topic(1);
  const bool is_lenient = GENERATE(false, true);
  Producer producer = Producer::open({.client = client_config(),
                                      .allow_auto_create_topics = false,
                                      .transactional_id = unique_name("tx"),
                                      .commit_despite_refusals = is_lenient})
                          .value();
  producer.init_transactions().value();
  const auto check_outcome = [&](bool is_excused, const auto& refused_call) {
    producer.begin_transaction().value();
    producer.send({.topic = topic, .value = "fine"}).value();
    const Error refusal = refused_call().error();
    CAPTURE(refusal.message());
    CHECK(refusal.recovery() == (is_excused ? Recovery::fatal : Recovery::abort_transaction));
    const Result<void> committed = producer.commit_transaction();
    REQUIRE(committed.has_value() == is_excused);
    if (committed) return;
    CHECK(committed.error().code() == refusal.code());
    CHECK(committed.error().recovery() == Recovery::abort_transaction);
    producer.abort_transaction().value();
  };
  const std::string large(2 << 20, 'x');
  check_outcome(is_lenient, [&] { return producer.send({.topic = topic, .value = large}); });
  check_outcome(is_lenient, [&] { return producer.send({.topic = topic, .timestamp = -5}); });
  check_outcome(false, [&] { return producer.send({.topic = "not a name"}); });
  check_outcome(false, [&] { return producer.send({.topic = topic, .partition = 1}, {}, 50ms); });
  check_outcome(false, [&] {
    return producer.send_offsets_to_transaction({{{topic, 0}, {1, -1, std::string(4097, 'm')}}}, {"group"});
  });

  const std::string group = unique_name("group");
  const Offsets offsets{{{topic, 0}, {1, -1, std::string(4096, 'm')}}};
  producer.begin_transaction().value();
  producer.send_offsets_to_transaction(offsets, {group}).value();
  producer.commit_transaction().value();
  CHECK(Consumer::open({.client = client_config(), .group_id = group})->committed({{topic, 0}}).value() == offsets);
  producer.close().value();
}

TEST_CASE("a producer that ends without close() delivers its records, or logs what it loses") {
  const std::string topic = create_topic(1, {{"cleanup.policy", "compact"}});
  Relay relay;
  Log log;
  const ProducerConfig config{.client = log.watching(relay.client_config()), .delivery_timeout = 1h};
  std::optional<Producer> producer = Producer::open(config).value();
  producer->partition_count(topic).value();
  int calls = 0;
  const auto count = [&](const Delivery&) { ++calls; };

  SECTION("the destructor outwaits an outage") {
    relay.set(Outage::refusing);
    producer->send({.topic = topic, .key = "k"}, count).value();
    const std::jthread outage([&] {
      std::this_thread::sleep_for(4s);
      relay.set(Outage::none);
    });
    producer.reset();
    CHECK(records_in(topic) == 1);
  }
  SECTION("assignment logs a refusal whose callback it skips") {
    producer->send({.topic = topic, .value = "no key"}, count).value();
    *producer = Producer::open(config).value();
    CHECK_THAT(log.text(), mentions("destroyed without close()") && mentions("INVALID_RECORD"));
  }
  SECTION("neither an exception nor abandon() waits for an outage to end") {
    relay.set(Outage::refusing);
    producer->send({.topic = topic, .key = "k"}, count).value();
    producer->send({.topic = topic, .key = "k"}).value();
    if (GENERATE(false, true)) {
      producer->abandon();
      CHECK(producer->flush().error().code() == ErrorCode::closed);
    } else {
      const auto fail = [&] {
        const Producer unwound = std::move(*producer);
        throw std::runtime_error("elsewhere");
      };
      CHECK_THROWS_WITH(fail(), "elsewhere");
    }
    CHECK_THAT(log.text(), mentions("2 earlier records failed"));
  }
  CHECK(calls == 0);
}

}  // namespace
}  // namespace weir::test::unheard
