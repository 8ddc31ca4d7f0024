#include "tests/support/judges.hpp"

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <unistd.h>

#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"

namespace weir::test {
namespace {

/// The one line that a script prints. Outside `tools/test`, it may have to download and build first.
std::string answer_of(const Command& script) {
  std::string line = output_of(script, std::chrono::minutes(30));
  if (line.ends_with('\n')) line.pop_back();
  return line;
}

std::string owner_option() { return fmt::format("--owner={}", ::getpid()); }

/// `tools/test` knows where these live.
const std::string& services_directory() {
  static const std::string directory = build_path("tests/services/" + unique_name("judges"));
  return directory;
}

std::string run_service(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), source_path("tools/service"));
  return answer_of({.arguments = std::move(arguments), .environment = {{"WEIR_SERVICE_DIR", services_directory()}}});
}

std::string run_broker(const std::string& directory, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), source_path("tools/broker"));
  return answer_of({.arguments = std::move(arguments), .environment = {{"WEIR_BROKER_DIR", directory}}});
}

struct Service {
  explicit Service(const std::string& name)
      : directory(fmt::format("{}/{}", services_directory(), name)),
        address(run_service({"up", name, owner_option()})) {}

  std::string directory;
  std::string address;
};

const Service& registry() {
  static const Service service("registry");
  return service;
}

const Service& keycloak() {
  static const Service service("keycloak");
  return service;
}

const Service& kdc() {
  static const Service service("kdc");
  return service;
}

}  // namespace

std::string judge_python() {
  static const std::string interpreter = run_service({"python"});
  return interpreter;
}

std::string registry_url() { return registry().address; }

RegistryOutage::RegistryOutage(Kind kind) {
  registry();
  run_service({kind == Kind::refusing ? "cut" : "pause", "registry"});
}

RegistryOutage::~RegistryOutage() {
  try {
    run_service({"resume", "registry"});
  } catch (const std::exception& error) {
    // The tests that follow would fail for a reason that is not theirs.
    std::fprintf(stderr, "cannot bring the registry back: %s\n", error.what());
    std::abort();
  }
}

std::string keycloak_issuer() { return keycloak().address; }

std::string keycloak_token_url() { return keycloak_issuer() + "/protocol/openid-connect/token"; }

std::string keycloak_file(std::string_view name) { return fmt::format("{}/{}", keycloak().directory, name); }

std::string kdc_file(std::string_view name) { return fmt::format("{}/{}", kdc().directory, name); }

const LoginBroker& LoginBroker::oidc() {
  static const LoginBroker broker(/*with_oidc=*/true, /*with_kerberos=*/false);
  return broker;
}

const LoginBroker& LoginBroker::kerberos() {
  static const LoginBroker broker(/*with_oidc=*/false, /*with_kerberos=*/true);
  return broker;
}

const LoginBroker& LoginBroker::oidc_and_kerberos() {
  static const LoginBroker broker(/*with_oidc=*/true, /*with_kerberos=*/true);
  return broker;
}

LoginBroker::LoginBroker(bool with_oidc, bool with_kerberos)
    : directory_(build_path("tests/clusters/" + unique_name("logins"))), with_kerberos_(with_kerberos) {
  std::vector<std::string> arguments{"up", owner_option()};
  if (with_oidc) arguments.push_back("--oidc=" + keycloak().directory);
  if (with_kerberos) arguments.push_back("--kerberos=" + kdc().directory);
  bootstrap_ = run_broker(directory_, std::move(arguments));
}

ClientConfig LoginBroker::client_config() const {
  ClientConfig config;
  config.bootstrap_servers = {bootstrap_};
  return config;
}

std::string LoginBroker::file(std::string_view name) const { return fmt::format("{}/security/{}", directory_, name); }

std::map<std::string, std::string> LoginBroker::environment() const {
  std::map<std::string, std::string> variables{{"JDK_JAVA_OPTIONS", fmt::format("\"@{}\"", file("java.options"))}};
  if (with_kerberos_) variables.emplace("KRB5_CONFIG", kdc_file("krb5.conf"));
  return variables;
}

void LoginBroker::issue_certificate(const std::string& stem, std::chrono::seconds lifetime) const {
  run_broker(directory_, {"certificate", stem, fmt::format("--seconds={}", lifetime.count())});
}

void LoginBroker::restart() const {
  run_broker(directory_, {"stop", "1"});
  run_broker(directory_, {"start", "1"});
}

}  // namespace weir::test
