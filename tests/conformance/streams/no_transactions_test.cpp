#include <unistd.h>

#include <weir/admin.hpp>
#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"

namespace weir::test::no_transactions_test {
namespace {

namespace ws = weir::streams;

/// One broker with ACLs, whose transaction log wants three replicas, as it does by Kafka's default.
class LoneBroker {
 public:
  LoneBroker()
      : address_(control({"up", "--secure", "--set=transaction.state.log.replication.factor=3",
                          "--owner=" + std::to_string(::getpid())})) {
    address_.pop_back();
  }

  ClientConfig with_all_rights() const { return {.bootstrap_servers = {address_}}; }

  /// May use the topics and groups with the prefix `guest-`, and no transactional id.
  ClientConfig as_guest() const {
    return ClientConfig::from_properties(Properties::load(directory_ + "/security/guest.properties").value()).value();
  }

  void stop() const { control({"down"}); }

 private:
  std::string control(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), source_path("tools/broker"));
    return output_of({.arguments = std::move(arguments), .environment = {{"WEIR_BROKER_DIR", directory_}}},
                     std::chrono::minutes(30));
  }

  std::string directory_ = build_path("tests/clusters/" + unique_name("lone"));
  std::string address_;
};

TEST_CASE("Where there are no transactions, the start fails with the cause, and at-least-once works", "[lone][real]") {
  const LoneBroker broker;
  const std::string input = unique_name("guest-input");
  Admin::open(broker.with_all_rights())->create_topic({.name = input, .partitions = 1}).value();
  ws::Builder builder;
  builder.stream<std::string, std::string>(input).group_by_key().count({.name = "counts"});

  const auto check = [&](const ClientConfig& login, const std::string& cause) {
    ws::Config config{.client = login, .application_id = unique_name("guest-app")};
    config.client.log_level = LogLevel::off;
    config.task_timeout = std::chrono::hours(1);
    const auto try_start = [&] {
      auto app = ws::Application::open(builder.build(), config).value();
      app.start().value();
      await("a start or a failure", [&] { return app.state() == ws::State::running || app.error(); });
      return app.error();
    };
    CHECK_THAT(try_start().value().message(), mentions(cause) && mentions("processing.guarantee=at_least_once"));
    config.processing_guarantee = ws::ProcessingGuarantee::at_least_once;
    CHECK(!try_start());
  };
  check(broker.as_guest(), "transactional ids with the prefix 'guest-app");
  check(broker.with_all_rights(), "transaction.state.log.replication.factor");
  broker.stop();
}

}  // namespace
}  // namespace weir::test::no_transactions_test
