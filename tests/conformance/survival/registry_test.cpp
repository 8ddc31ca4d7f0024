#include <cstdint>
#include <string>

#include <fmt/core.h>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/conformance/survival/ledger.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/judges.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test::survival {
namespace {

using Outage = RegistryOutage::Kind;

std::string settings_for(const std::string& registry) {
  return fmt::format("bootstrap.servers={}\nschema.registry.url={}\n", bootstrap(), registry);
}

TEST_CASE("An application lives through a registry's outage that outlasts its transaction", "[registry]") {
  const Outage kind = GENERATE(Outage::refusing, Outage::silent);
  CAPTURE(kind);
  // The client gives up soon, so that it is Streams that has to wait.
  Ledger ledger(client_config(), settings_for(registry_url()) +
                                     "transaction.timeout.ms=4000\ncommit.interval.ms=1000\n"
                                     "http.connect.timeout.ms=1000\nhttp.read.timeout.ms=1000\nmax.retries=0\n");
  ledger.start();
  ledger.pay({{100}});
  ledger.await_results();
  const int unseen = ledger.add_version();
  {
    const RegistryOutage outage(kind);
    ledger.pay({{50}});
    ledger.await_results();

    // The first of these open a transaction, which is still open when the thread meets the new schema.
    ledger.pay({{50}, {50, unseen}, {50}});
    ledger.await_log("processing waits for a service");
    ledger.await_aborted_work();
    ledger.pay({{50, unseen}});
    CHECK(ledger.results().size() <= 200);
  }
  ledger.await_log("going back to the last commit");
  ledger.pay({{50}, {50, unseen}});
  ledger.close_and_check();
}

TEST_CASE("An application that is closed during a registry's outage loses nothing", "[registry]") {
  const Outage kind = GENERATE(Outage::refusing, Outage::silent);
  CAPTURE(kind);
  // Left alone, one call would outlast this test.
  Ledger ledger(client_config(), settings_for(registry_url()) +
                                     "commit.interval.ms=1000\nhttp.read.timeout.ms=3600000\nmax.retries=1000\n");
  ledger.start();
  ledger.pay({{100}});
  ledger.await_results();
  const int unseen = ledger.add_version();
  {
    const RegistryOutage outage(kind);
    ledger.pay({{50}, {50, unseen}, {50}});
    ledger.await_read(151);
    // It would be `timed_out` if only the deadline had ended the call.
    const Result<void> closed = ledger.application().close();
    REQUIRE(!closed);
    INFO(closed.error().message());
    CHECK(closed.error().code() == ErrorCode::service_unavailable);
    CHECK(ledger.application().state() == streams::State::not_running);
  }
  ledger.start();
  ledger.close_and_check();
}

TEST_CASE("A query finds each Avro key, with ids in the prefix or GUIDs in headers", "[queries]") {
  const bool in_headers = GENERATE(false, true);
  CAPTURE(in_headers);
  // Apicurio has no GUIDs.
  Ledger ledger(client_config(), !in_headers ? settings_for(registry_url())
                                             : settings_for("mock://" + unique_name("guids")) +
                                                   "key.schema.id.serializer=HeaderSchemaIdSerializer\n"
                                                   "value.schema.id.serializer=HeaderSchemaIdSerializer\n");
  const auto check_queries = [&] {
    const auto store = ledger.application().store<Account, Balance>("balances").value();
    for (const auto& [name, expected] : ledger.model()) {
      CAPTURE(name);
      const Account account{name};
      const std::int64_t payments = expected.payments;
      // A store takes a commit a moment after the brokers have.
      await("the balance of " + name, [&] {
        const auto answer = store.get(account).value();
        return answer.value && answer.value->payments >= payments;
      });
      CHECK(store.get(account)->value->cents == expected.cents);
    }
    const auto missing = store.get({"nobody"}).value();
    CHECK(missing.location.availability == streams::Availability::local);
    CHECK(!missing.value);
  };
  ledger.start();
  ledger.pay({{200}});
  ledger.await_results();
  check_queries();

  // Now the stores come from the changelog.
  ledger.application().close().value();
  ledger.application().clean_up().value();
  ledger.start();
  ledger.pay({{100}});
  ledger.await_results();
  check_queries();
  ledger.close_and_check();
  CHECK(ledger.results().at(0).headers.size() == (in_headers ? 2 : 0));
}

}  // namespace
}  // namespace weir::test::survival
