#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <string>

#include <fmt/core.h>

#include <weir/admin.hpp>

#include "logins/src/oauth/token_source.hpp"
#include "tests/conformance/streams/helpers.hpp"
#include "tests/conformance/survival/ledger.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/judges.hpp"
#include "tests/support/process.hpp"

namespace weir::test::survival {
namespace {

using namespace std::chrono_literals;

ClientConfig client_of(const std::string& settings) {
  return ClientConfig::from_properties(Properties::parse(settings).value()).value();
}

/// Why a new client does not get in, or nothing if it does.
std::string refusal_of(const ClientConfig& config) {
  const auto topics = Admin::open(config).value().list_topics(60s);
  return topics ? "" : topics.error().message();
}

/// Logs in with a token that is fetched now, and never renewed.
ClientConfig with_fixed_token(ClientConfig config) {
  const OAuthToken token = logins::oidc_token_source(config.sasl.oidc, {}).value()({}).value();
  config.sasl.oidc = {};
  config.sasl.token_callback = [token](const std::stop_token&) -> Result<OAuthToken> { return token; };
  return config;
}

std::string mtls_settings(const LoginBroker& broker, const std::string& stem) {
  return fmt::format(
      "bootstrap.servers={0}\nsecurity.protocol=SSL\nssl.ca.location={1}\n"
      "ssl.key.location={2}.key\nssl.certificate.location={2}.pem\n",
      client_of(text_of(broker.file("mtls.properties"))).bootstrap_servers.at(0), broker.file("ca.pem"), stem);
}

/// Whether the broker takes the certificate. Weir would not even present one that has expired.
bool takes_certificate(const LoginBroker& broker, const std::string& stem) {
  // Under TLS 1.2, a refusal is part of the handshake.
  return run({{"openssl", "s_client", "-tls1_2", "-connect",
               client_of(text_of(broker.file("mtls.properties"))).bootstrap_servers.at(0), "-CAfile",
               broker.file("ca.pem"), "-cert", stem + ".pem", "-key", stem + ".key"}})
             .exit_code == 0;
}

TEST_CASE("Applications live through a token's expiry, a ticket's expiry and a certificate's renewal", "[logins]") {
  ::setenv("KRB5_CONFIG", kdc_file("krb5.conf").c_str(), 1);
  const LoginBroker& broker = LoginBroker::oidc_and_kerberos();
  const std::string registry = "\nschema.registry.url=" + registry_url() + "\n";
  const std::string oidc = text_of(broker.file("oidc-ssl-brief.properties"));
  const TemporaryDirectory directory;
  const std::string in_use = directory.path() / "in-use";
  const std::string first = directory.path() / "first";
  const std::string tickets = directory.path() / "tickets";

  Ledger by_token(broker.client_config(), oidc + registry);
  Ledger by_ticket(broker.client_config(), text_of(broker.file("kerberos-ssl-brief.properties")) + registry);
  Ledger by_certificate(broker.client_config(), mtls_settings(broker, in_use) + registry);
  const std::array ledgers{&by_token, &by_ticket, &by_certificate};
  const auto pay_all = [&] {
    for (Ledger* ledger : ledgers) ledger->pay({{20}});
  };
  const auto work = [&] {
    pay_all();
    for (Ledger* ledger : ledgers) ledger->await_results();
  };

  broker.issue_certificate(in_use, 30s);
  for (const char* suffix : {".key", ".pem"}) std::filesystem::copy_file(in_use + suffix, first + suffix);
  REQUIRE(takes_certificate(broker, first));
  for (Ledger* ledger : ledgers) ledger->start();
  work();
  broker.issue_certificate(in_use, 1h);

  // These are younger than the token and the ticket that the applications began with, so they expire later.
  const ClientConfig with_token = with_fixed_token(client_of(oidc));
  REQUIRE(refusal_of(with_token) == "");
  output_of({{"kinit", "-c", tickets, "-kt", kdc_file("brief.keytab"), "brief"}});
  const auto has_ticket = [&] { return run({{"klist", "-s", "-c", tickets}}).exit_code == 0; };
  REQUIRE(has_ticket());

  const auto work_while = [&](const std::string& what, const auto& is_valid) {
    await("the expiry of " + what, [&] {
      work();
      return !is_valid();
    });
  };
  work_while("the ticket", has_ticket);
  // The broker takes a ticket for as long again as clocks may differ.
  const auto end_of_skew = std::chrono::steady_clock::now() + 6s;
  work_while("the allowance for skew", [&] { return std::chrono::steady_clock::now() < end_of_skew; });
  work_while("the certificate", [&] { return takes_certificate(broker, first); });
  CHECK_THAT(refusal_of(with_token), mentions("invalid_token"));
  CHECK(takes_certificate(broker, in_use));
  work();

  // Every connection is made anew, in the middle of work.
  pay_all();
  broker.restart();
  work();
  CHECK(!takes_certificate(broker, first));
  for (Ledger* ledger : ledgers) ledger->close_and_check();
}

}  // namespace
}  // namespace weir::test::survival
