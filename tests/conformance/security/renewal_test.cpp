#include <chrono>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <thread>

#include <weir/admin.hpp>

#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test::renewal {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

TEST_CASE("A running client takes up renewed files, and outlasts a refusal in between") {
  const TemporaryDirectory directory;
  const auto own = [&](const char* name) { return (directory.path() / name).string(); };
  const auto install = [&](const std::string& from, const char* name) {
    fs::copy_file(from, own("new"));
    fs::rename(own("new"), own(name));
  };
  install(secure_file("ca.pem"), "ca.pem");
  install(secure_file("alice.key"), "tls.key");
  install(secure_file("alice.pem"), "tls.crt");
  output_of({{"openssl", "req", "-x509", "-key", own("tls.key"), "-subj", "/CN=alice", "-out", own("self.pem")}});

  ClientConfig config = ClientConfig::from_properties(Properties::load(secure_file("mtls.properties")).value()).value();
  config.ssl = {
      .truststore_location = own("ca.pem"), .key_location = own("tls.key"), .certificate_location = own("tls.crt")};
  config.connections_max_idle = 1ms;
  std::mutex mutex;
  std::string log;
  config.log_level = LogLevel::debug;
  config.log_sink = [&](const LogEvent& event) {
    const std::scoped_lock lock(mutex);
    log.append(event.message).append("\n");
  };
  Admin admin = Admin::open(config).value();
  admin.list_topics(30s).value();

  // An idle connection is closed, so that a later call needs a new one.
  const auto call_until_logged = [&](const std::string& text) {
    for (const auto end = std::chrono::steady_clock::now() + 30s;; std::this_thread::sleep_for(20ms)) {
      const auto topics = admin.list_topics(500ms);
      CHECK((topics || topics.error().recovery() == Recovery::retry));
      const std::scoped_lock lock(mutex);
      if (std::exchange(log, {}).find(text) != std::string::npos) return;
      REQUIRE(std::chrono::steady_clock::now() < end);
    }
  };
  const auto [name, original, cause] = GENERATE(table<const char*, const char*, const char*>(
      {{"tls.crt", "alice.pem", "did not accept the client certificate"}, {"ca.pem", "ca.pem", "is not trusted"}}));
  std::ofstream(own(name)) << "-----BEGIN CERTIFICATE-----\nMIIB";
  call_until_logged("stays in use");
  admin.list_topics(30s).value();

  install(own("self.pem"), name);
  call_until_logged(cause);
  install(secure_file(original), name);
  admin.list_topics(30s).value();
}

}  // namespace
}  // namespace weir::test::renewal
