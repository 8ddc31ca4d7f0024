#include <filesystem>
#include <fstream>
#include <memory>
#include <string>

#include "client/src/security/tls_context.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test::system_tls {
namespace {

using namespace std::string_literals;

struct Tap final : client::Socket {
  explicit Tap(std::string& into) : written(into) {}
  Result<bool> is_connected() override { return true; }
  Result<std::size_t> read(std::span<char> /*into*/, std::size_t /*due*/) override { return 0; }
  Result<std::size_t> write(std::string_view bytes) override {
    written += bytes;
    return bytes.size();
  }
  std::string& written;
};

// OpenSSL reads its configuration once, so the next test runs this one in a process of its own.
TEST_CASE("under a system minimum of TLS 1.3", "[.]") {
  const auto tls = client::TlsContext::load({}).value();
  std::string hello;
  CHECK_FALSE(tls.wrap(std::make_unique<Tap>(hello), "kafka.example", [] {})->is_connected().value());
  const std::string offers_only_1_3 = "\x00\x2b\x00\x03\x02\x03\x04"s;
  CHECK(hello.find(offers_only_1_3) != std::string::npos);
  CHECK_THROWS_WITH(client::TlsContext::load({.enabled_protocols = {"TLSv1.2"}}).value(), mentions("MinProtocol"));
}

TEST_CASE("a system minimum that is stricter than TLS 1.2 holds", "[security]") {
  const TemporaryDirectory directory;
  const std::filesystem::path file = directory.path() / "openssl.cnf";
  std::ofstream(file) << "openssl_conf = init\n[init]\nssl_conf = ssl\n[ssl]\nsystem_default = strict\n"
                         "[strict]\nMinProtocol = TLSv1.3\n";
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  CHECK_THAT(output_of({.arguments = {self, "under a system minimum of TLS 1.3"},
                        .environment = {{"OPENSSL_CONF", file.string()}}}),
             mentions("3 assertions in 1 test case"));
}

}  // namespace
}  // namespace weir::test::system_tls
