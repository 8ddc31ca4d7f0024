#include <csignal>
#include <fstream>
#include <set>
#include <string>

#include <absl/strings/str_split.h>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/judges.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test::survival {
namespace {

std::string python_peer(const std::string& action, const std::string& topic, const std::string& last,
                        const std::string& input = {}) {
  return output_of({.arguments = {judge_python(), source_path("tests/conformance/survival/join_peer.py"), bootstrap(),
                                  registry_url(), action, topic, last},
                    .input = input});
}

TEST_CASE("avro_join joins what Confluent's Python serdes have written, and they read its output", "[example]") {
  const std::string orders = create_topic(2);
  const std::string customers = create_topic(2);
  const std::string invoices = create_topic(1);
  const std::string schemas = source_path("examples/avro_join/schemas/");
  python_peer("write", customers, schemas + "customer.avsc",
              R"(c1 {"name":"Zoë","country":"NL","tier":"GOLD"}
c2 {"name":"Ada","country":"UK","tier":"STANDARD"}
)");
  python_peer("write", orders, schemas + "order.avsc",
              R"(o1 {"id":"o1","customer_id":"c1","total":"200.00","placed_at":"2024-05-01T12:00:00+00:00"}
o2 {"id":"o2","customer_id":"c2","total":"19.99","placed_at":"2024-05-01T12:00:01+00:00"}
o3 {"id":"o3","customer_id":"c9","total":"0.05","placed_at":"2024-05-01T12:00:02+00:00"}
)");

  const TemporaryDirectory directory;
  const std::string file = directory.path() / "client.properties";
  std::ofstream(file) << "bootstrap.servers=" << bootstrap() << "\nschema.registry.url=" << registry_url()
                      << "\napplication.id=" << unique_name("avro-join")
                      << "\nstate.dir=" << (directory.path() / "state").string() << '\n';
  const Process process({{build_path("bin/avro_join"), "-F", file, "--orders", orders, "--customers", customers,
                          "--invoices", invoices}});
  process.wait_for_output("instance moves from REBALANCING to RUNNING");
  const std::string output = python_peer("read", invoices, "3");
  process.signal(SIGTERM);
  const Outcome outcome = process.wait();
  INFO(outcome.err);
  CHECK(outcome.exit_code == 0);
  CHECK_THAT(outcome.err, !mentions("WARN") && !mentions("warn"));

  const std::set<std::string> lines = absl::StrSplit(output, '\n', absl::SkipEmpty());
  CHECK(lines ==
        std::set<std::string>{R"(c1 {"order": {"id": "o1", "customer_id": "c1", "total": "200.00", )"
                              R"("placed_at": "2024-05-01 12:00:00+00:00"}, )"
                              R"("customer": {"name": "Zoë", "country": "NL", "tier": "GOLD"}, "due": "180.00"})",
                              R"(c2 {"order": {"id": "o2", "customer_id": "c2", "total": "19.99", )"
                              R"("placed_at": "2024-05-01 12:00:01+00:00"}, )"
                              R"("customer": {"name": "Ada", "country": "UK", "tier": "STANDARD"}, "due": "19.99"})",
                              R"(c9 {"order": {"id": "o3", "customer_id": "c9", "total": "0.05", )"
                              R"("placed_at": "2024-05-01 12:00:02+00:00"}, "customer": null, "due": "0.05"})"});
  CHECK(read_settled(invoices).size() == 3);
}

}  // namespace
}  // namespace weir::test::survival
