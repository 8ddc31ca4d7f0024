#include <string>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"

namespace weir::test {
namespace {

Outcome doctor(const std::string& client, const std::vector<std::string>& settings = {}) {
  Command command{{build_path("bin/weir"), "doctor", "--json", "-m30", "-F", secure_file(client + ".properties")}};
  for (const std::string& setting : settings) command.arguments.push_back("-X" + setting);
  return run(command);
}

TEST_CASE("weir doctor passes every kind of listener") {
  const std::string client = GENERATE("ssl", "mtls", "scram-only", "sasl-ssl-plain", "sasl-ssl-oauthbearer");
  CHECK_THAT(doctor(client).out, mentions(R"("ok":true)"));
}

TEST_CASE("weir doctor names the step that a wrong security setting fails, and the cure") {
  struct Mistake {
    std::string client;
    std::vector<std::string> settings;
    std::string step;
    std::string advice;
  };
  for (const Mistake& mistake : std::vector<Mistake>{
           {"ssl", {"ssl.truststore.location="}, "TLS", "Set ssl.truststore.location"},
           {"expired", {}, "TLS", "Have the broker's certificate renewed"},
           {"wrong-host", {}, "TLS", "Use a name that the broker's certificate lists"},
           {"mtls", {"ssl.keystore.location="}, "TLS", "Set ssl.keystore.location"},
           {"scram-only", {"security.protocol=SASL_SSL"}, "TLS", "Set security.protocol=PLAINTEXT"},
           {"ssl", {"security.protocol=PLAINTEXT"}, "versions", "Set security.protocol=SSL"},
           {"scram-only", {"security.protocol=PLAINTEXT"}, "login", "Set security.protocol=SASL_PLAINTEXT"},
           {"scram-only", {"sasl.mechanism=PLAIN"}, "login", "Set sasl.mechanism"},
           {"sasl-ssl-plain", {"sasl.password=hunter2"}, "login", "Check sasl.username"},
           {"ssl",
            {"security.protocol=SASL_SSL", "sasl.mechanism=PLAIN", "sasl.username=alice", "sasl.password=hunter2"},
            "login",
            "Set security.protocol=PLAINTEXT, or SSL"},
       }) {
    const Outcome outcome = doctor(mistake.client, mistake.settings);
    CHECK(outcome.exit_code == 1);
    CHECK_THAT(outcome.out + outcome.err, mentions(R"("step":")" + mistake.step + R"(","result":"failed")") &&
                                              mentions(R"("advice":")" + mistake.advice) && !mentions("hunter2"));
  }
}

}  // namespace
}  // namespace weir::test
