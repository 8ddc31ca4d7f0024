#include <cstdint>
#include <string>
#include <utility>

#include <netdb.h>

#include <weir/admin.hpp>

#include "tests/conformance/cli/commands.hpp"
#include "tests/conformance/client/local_server.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test {
namespace {

Outcome doctor(const std::string& servers, const Arguments& options = {"-m", "60"}) {
  return run({Arguments{build_path("bin/weir"), "doctor", "-b", servers} + options});
}

std::string failed_steps(const std::string& servers, const std::string& seconds = "60") {
  const Outcome outcome = doctor(servers, {"--json", "-m", seconds});
  check_failure(outcome, "1 problem");
  return query(outcome.out, "[c['step'] for c in j['checks'] if c['result'] == 'failed']");
}

/// As a Metadata response has it.
std::string wire_address(const std::string& host, std::int32_t port) {
  return host + std::string{'\0', '\0', static_cast<char>(port >> 8), static_cast<char>(port)};
}

/// Empty once the peer has closed.
std::string read_frame(int socket) {
  std::string frame(4, '\0');
  if (::recv(socket, frame.data(), 4, MSG_WAITALL) != 4) return {};
  std::size_t size = 0;
  for (const char byte : frame) size = size << 8 | static_cast<unsigned char>(byte);
  frame.resize(4 + size);
  return std::cmp_equal(::recv(socket, frame.data() + 4, size, MSG_WAITALL), size) ? frame : "";
}

/// Passes requests on to a real broker, which then seems to advertise another port, as one in a container does.
void relay(int client, const BrokerDescription& broker, std::int32_t advertised_port) {
  addrinfo hints{};
  hints.ai_family = AF_INET;
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* address = nullptr;
  if (::getaddrinfo(broker.host.c_str(), std::to_string(broker.port).c_str(), &hints, &address) != 0) return;
  const int server = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const bool is_connected = ::connect(server, address->ai_addr, address->ai_addrlen) == 0;
  ::freeaddrinfo(address);

  const std::string real = wire_address(broker.host, broker.port);
  for (std::string request; is_connected && !(request = read_frame(client)).empty();) {
    ::send(server, request.data(), request.size(), MSG_NOSIGNAL);
    std::string response = read_frame(server);
    if (const std::size_t at = response.find(real); at != std::string::npos) {
      response.replace(at, real.size(), wire_address(broker.host, advertised_port));
    }
    ::send(client, response.data(), response.size(), MSG_NOSIGNAL);
  }
  ::close(server);
}

TEST_CASE("doctor finds nothing wrong with a sound cluster") {
  const Outcome outcome = doctor(bootstrap());
  CHECK(outcome.exit_code == 0);
  CHECK(outcome.err.empty());
  CHECK_THAT(outcome.out, mentions("advertised by broker") && mentions("All is well"));
  CHECK(
      query(doctor(bootstrap(), {"--json"}).out, "[j['ok'], j['problems'], [c['result'] for c in j['checks'][:6]]]") ==
      R"([true,[],["ok","ok","off","ok","off","ok"]])");
}

TEST_CASE("doctor blames advertised.listeners for an address that cannot be reached") {
  const BrokerDescription broker = Admin::open(client_config())->describe_cluster()->brokers.at(0);
  const LocalServer closed;
  LocalServer published;
  published.serve([&](int client) { relay(client, broker, closed.endpoint().port); });

  const std::string advertised = broker.host + ":" + std::to_string(closed.endpoint().port);
  const Outcome outcome = doctor(published.address());
  check_failure(outcome, "1 problem");
  CHECK_THAT(outcome.out, mentions("advertises " + advertised + ", which this machine cannot reach") &&
                              mentions("advertised.listeners") && !mentions("All is well"));
  CHECK(failed_steps(published.address()) == R"(["TCP"])");
}

TEST_CASE("doctor tells a closed port from a silent one and from a server that is not Kafka") {
  LocalServer server;
  SECTION("closed") {
    CHECK(failed_steps(server.address() + "," + bootstrap()) == R"(["TCP"])");
    CHECK_THAT(doctor(server.address()).out, mentions("Nothing listens on that port"));
  }
  SECTION("silent") {
    server.serve([](int) {});
    CHECK(failed_steps(server.address(), "2") == R"(["versions"])");
  }
  SECTION("HTTP") {
    server.answer_with("HTTP/1.1 400 Bad Request\r\n\r\n");
    CHECK(failed_steps(server.address()) == R"(["versions"])");
    CHECK_THAT(doctor(server.address()).out, mentions("speaks HTTP"));
  }
}

}  // namespace
}  // namespace weir::test
