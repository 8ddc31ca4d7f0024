#include <chrono>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <mutex>

#include <weir/admin.hpp>
#include <weir/consumer.hpp>
#include <weir/probe.hpp>
#include <weir/producer.hpp>

#include "tests/logins/kerberos/kerberos_rig.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/judges.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"

namespace weir::test::kerberized {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

struct Rig {
  Rig() { ::setenv("KRB5_CONFIG", kdc_file("krb5.conf").c_str(), 1); }

  ClientConfig watched(const Properties& properties) {
    ClientConfig config = ClientConfig::from_properties(properties).value();
    config.log_level = LogLevel::warn;
    config.log_sink = [this](const LogEvent& event) {
      const std::scoped_lock lock(mutex);
      warnings.append(event.message).append("\n");
    };
    return config;
  }

  ClientConfig from_java(const std::string& name) {
    return watched(Properties::load(broker.file(name + ".properties")).value());
  }

  ClientConfig from_text(const std::string& lines) {
    const std::string start =
        "security.protocol=sasl_plaintext\nbootstrap.servers=" + from_java("kerberos-alice").bootstrap_servers.at(0);
    return watched(Properties::parse(start + "\n" + lines, "client.properties").value());
  }

  /// Sends records one by one, and checks that each arrives, until `is_enough`.
  void exchange(const ClientConfig& config, const std::function<bool(int)>& is_enough) const {
    const std::string topic = create_topic(1, {}, broker.client_config());
    Producer producer = Producer::open({.client = config}).value();
    Consumer consumer = Consumer::open({.client = config, .auto_offset_reset = OffsetReset::earliest}).value();
    consumer.assign({{topic, 0}}).value();
    for (int number = 0; !is_enough(number); ++number) {
      producer.send({.topic = topic, .value = std::to_string(number)}).value();
      std::vector<std::string> values;
      for (const RecordView& record : consumer.poll(60s).value()) values.emplace_back(*record.value);
      REQUIRE(values == std::vector{std::to_string(number)});
    }
    producer.close().value();
    consumer.close().value();
  }

  const LoginBroker& broker = LoginBroker::kerberos();
  std::mutex mutex;
  std::string warnings;
};

TEST_CASE_METHOD(Rig, "Java's and librdkafka's files log in with a keytab or a ticket cache", "[broker]") {
  const TemporaryDirectory directory;
  const std::string cache = directory.path() / "cache";
  const std::string keytab = kdc_file("alice.keytab");
  output_of({{"kinit", "-c", cache, "-kt", keytab, "alice"}});
  for (const ClientConfig& config : {
           from_java("kerberos-alice"),
           from_java("kerberos-ssl-alice"),
           from_text("sasl.mechanisms=GSSAPI\nsasl.kerberos.principal=alice@WEIR.TEST\nsasl.kerberos.keytab=" + keytab),
           from_text("sasl.kerberos.service.name=kafka\nsasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule "
                     "required useTicketCache=true ticketCache=\"" +
                     cache + "\";"),
       }) {
    exchange(config, [](int count) { return count == 2; });
  }
  CHECK(warnings == "");
}

TEST_CASE_METHOD(Rig, "A client lives through its ticket's expiry on the same connections", "[broker]") {
  // Tickets last 20 s and are accepted for 5 more, and a session lasts 5 s.
  const auto end = Clock::now() + 33s;
  exchange(from_java("kerberos-brief"), [&](int) { return Clock::now() > end; });
  CHECK(warnings == "");
}

TEST_CASE_METHOD(Rig, "A failed Kerberos login reaches the caller, and a probe blames the login", "[broker]") {
  ClientConfig config = from_java("kerberos-alice");
  config.sasl.kerberos.service_name = "other";
  CHECK_THAT(verdict_of(Admin::open(config)->list_topics(30s)),
             mentions("fatal: ") && mentions("does not know the service principal other/localhost"));

  const TemporaryDirectory directory;
  const std::string profile = directory.path() / "krb5.conf";
  const UdpPort silent;
  std::ofstream(profile) << "[libdefaults]\ndns_lookup_kdc = false\ndns_lookup_realm = false\n"
                            "dns_uri_lookup = false\ndns_canonicalize_hostname = false\n[realms]\n"
                         << "WEIR.TEST = {\nkdc = 127.0.0.1:" << silent.number << "\n}\n";
  ::setenv("KRB5_CONFIG", profile.c_str(), 1);
  const auto failure = probe_broker(config, config.bootstrap_servers.at(0), 4s).value().failure.value();
  CHECK(failure.step == ProbeStep::login);
  CHECK(failure.error.recovery() == Recovery::retry);
  CHECK_THAT(failure.error.cause(), mentions("the KDC is unreachable"));
}

}  // namespace
}  // namespace weir::test::kerberized
