#include <atomic>
#include <csignal>
#include <future>
#include <stop_token>

#include <weir/admin.hpp>

#include "client/src/host/host.hpp"
#include "client/src/host/system/asio_transport.hpp"
#include "client/src/loop/event_loop.hpp"
#include "client/src/metadata/coordinator_lookup.hpp"
#include "client/src/network_client.hpp"
#include "tests/conformance/client/local_server.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using namespace client;

ClientConfig quiet_config(std::vector<std::string> servers) {
  return {.bootstrap_servers = std::move(servers), .client_id = "test", .log_level = LogLevel::off};
}

/// Real sockets on a loop that the test steps.
struct SteppedClient {
  explicit SteppedClient(const ClientConfig& config, NameLookup lookup = system_name_lookup)
      : loop(open_asio_transport(std::move(lookup)).value()), network(NetworkClient::open_on(loop, config, {}, {})) {}

  void run_until(const std::function<bool()>& condition) {
    const Time deadline = host().now() + 60s;
    while (!condition() && host().now() < deadline) loop.step(deadline);
    REQUIRE(condition());
  }

  void watch(TopicInterest interest) {
    network->post([this, interest](Time) { network->metadata().watch(interest); });
  }

  const Cluster& cluster() const { return *network->metadata().cluster(); }

  EventLoop loop;
  std::unique_ptr<NetworkClient> network;
};

Endpoint first_broker() { return parse_endpoint(client_config().bootstrap_servers.front()).value(); }

TEST_CASE("metadata follows a topic that appears later, and one that is created again") {
  const std::string name = unique_name("late");
  Admin admin = Admin::open(client_config()).value();
  SteppedClient client(quiet_config(client_config().bootstrap_servers));

  client.watch({.topics = {name}});
  client.run_until([&] { return client.cluster().topic_errors.contains(name); });
  CHECK(client.cluster().topic_errors.at(name) == ErrorCode::unknown_topic_or_partition);

  admin.create_topic({.name = name, .partitions = 2}).value();
  client.run_until([&] { return client.cluster().topics.contains(name); });
  CHECK(client.cluster().topics.at(name).id == admin.describe_topic(name).value().id);

  admin.delete_topic(name).value();
  admin.create_topic({.name = name, .partitions = 1}).value();
  client.network->post([&](Time) { client.network->metadata().request_refresh(); });
  client.run_until([&] { return client.cluster().topics.at(name).partitions.size() == 1; });
  CHECK(client.cluster().topics.at(name).id == admin.describe_topic(name).value().id);
}

TEST_CASE("a group's coordinator is found, and the brokers are learnt on the way") {
  const ClientConfig config = quiet_config(client_config().bootstrap_servers);
  CoordinatorLookup lookup(CoordinatorType::group, unique_name("group"), config);
  SteppedClient client(config);
  client.network->attach(lookup);

  client.run_until([&] { return lookup.route() && !client.cluster().brokers.empty(); });
  CHECK(lookup.route()->endpoint == client.cluster().brokers.at(lookup.route()->node).endpoint);
  CHECK(client.cluster().topics.empty());
}

TEST_CASE("one bootstrap server that answers is enough") {
  const LocalServer refusing;
  LocalServer web;
  web.answer_with("HTTP/1.1 400 Bad Request\r\n\r\n");
  const auto config = quiet_config({refusing.address(), web.address(), to_string(first_broker())});
  CHECK(Admin::open(config).value().list_topics());
}

TEST_CASE("each address of a name is tried, and the name is looked up for each connection") {
  LocalServer server;
  server.serve([](int connection) { ::shutdown(connection, SHUT_RDWR); });
  const auto lookups = std::make_shared<std::atomic<int>>(0);
  // The server has the port on 127.0.0.1 only, so any failure but its hanging up comes from the other entry.
  SteppedClient client(quiet_config({"kafka.test:" + std::to_string(server.endpoint().port)}),
                       [lookups](const std::string&) -> Result<Addresses> {
                         ++*lookups;
                         return Addresses{"not an address", "127.0.0.1"};
                       });

  client.watch({.all_topics = true});
  client.run_until([&] { return client.network->connection_failure().has_value(); });
  CHECK(*lookups == 1);
  CHECK_THAT(client.network->connection_failure()->cause(), mentions("closed the connection") || mentions("reset"));
  client.run_until([&] { return *lookups >= 3; });
}

TEST_CASE("a failed name lookup is named, and a slow one holds nothing up") {
  std::promise<void> release;
  const auto is_stuck = std::make_shared<std::atomic<bool>>(false);
  const auto lookup = [is_stuck, released = release.get_future().share()](const std::string& host) {
    if (host == "slow.test") {
      *is_stuck = true;
      released.wait();
    }
    return Result<Addresses>(Error(ErrorCode::network_error, "no such name"));
  };
  {
    ClientConfig config = quiet_config({"slow.test:9092", "missing.test:9092"});
    config.socket_connection_setup_timeout = 200ms;
    SteppedClient client(config, lookup);
    client.watch({.all_topics = true});
    client.run_until([&] {
      const auto failure = client.network->connection_failure();
      return *is_stuck && failure &&
             failure->cause() == "cannot connect to missing.test:9092: the name lookup failed: no such name";
    });
  }
  release.set_value();
}

TEST_CASE("the system resolves localhost") {
  CHECK(std::ranges::count(system_name_lookup("localhost").value(), "127.0.0.1") >= 1);
}

TEST_CASE("a timeout names the port that refuses connections, and one warning is logged") {
  const LocalServer refusing;
  std::atomic<int> warnings = 0;
  Admin admin =
      Admin::open({.bootstrap_servers = {refusing.address()}, .log_sink = [&](const LogEvent&) { ++warnings; }})
          .value();

  const Error error = admin.list_topics(2s).error();
  CHECK(error.code() == ErrorCode::timed_out);
  CHECK_THAT(error.message(), mentions(refusing.address() + ": Connection refused"));
  CHECK(warnings == 1);
}

TEST_CASE("a server that is not Kafka is a fatal error that says so") {
  const auto [answer, explanation] = GENERATE(table<std::string, std::string>({
      {"HTTP/1.1 400 Bad Request\r\n\r\n", "speaks HTTP"},
      {"\x15\x03\x03\x00\x02\x02\x50"s, "speaks TLS"},
      {"SSH-2.0-OpenSSH_9.2\r\n", "does not speak Kafka"},
      {"\xff\xff\xff\xff", "does not speak Kafka"},
      {"\0\0\0\x05\0\0\0\0\0"s, "ApiVersionsResponse"},
  }));
  LocalServer server;
  server.answer_with(answer);

  const Error error = Admin::open(quiet_config({server.address()})).value().list_topics().error();
  CHECK(error.code() == ErrorCode::malformed_response);
  CHECK_THAT(error.message(), mentions(server.address()) && mentions(explanation));
}

TEST_CASE("a server that never answers ends in a timeout or a stop") {
  std::stop_source stop;
  LocalServer silent;
  silent.serve([&](int) { stop.request_stop(); });
  ClientConfig config = quiet_config({silent.address()});
  config.socket_connection_setup_timeout = 300ms;
  Admin admin = Admin::open(config).value();

  CHECK(admin.list_topics({1h, stop.get_token()}).error().code() == ErrorCode::cancelled);
  const Error error = admin.list_topics(2s).error();
  CHECK(error.code() == ErrorCode::timed_out);
  CHECK_THAT(error.message(), mentions(silent.address()) && mentions("socket.connection.setup.timeout.ms"));
}

TEST_CASE("megabytes cross a socket intact in both directions, and a closed peer raises no signal") {
  std::string sent(20 << 20, '\0');
  for (std::size_t at = 0; at < sent.size(); at += 997) sent[at] = static_cast<char>(at);
  LocalServer echo;
  echo.serve([size = sent.size()](int connection) {
    std::string bytes(size, '\0');
    ::recv(connection, bytes.data(), size, MSG_WAITALL);
    ::send(connection, bytes.data(), size, MSG_NOSIGNAL);
    ::shutdown(connection, SHUT_RDWR);
  });

  const auto transport = open_asio_transport().value();
  const auto socket = transport->connect(echo.endpoint(), {}, [] {});
  const Time deadline = host().now() + 60s;
  const auto repeat_until = [&](const std::function<bool()>& is_done) {
    while (!is_done() && host().now() < deadline) transport->wait(deadline);
    REQUIRE(host().now() < deadline);
  };

  std::string received(sent.size(), 'x');
  std::string_view unsent = sent;
  std::span<char> missing = received;
  repeat_until([&] { return socket->is_connected().value(); });
  repeat_until([&] { return (unsent = unsent.substr(socket->write(unsent).value())).empty(); });
  repeat_until([&] { return (missing = missing.subspan(socket->read(missing, missing.size()).value())).empty(); });
  CHECK((received == sent));
  repeat_until([&] { return !socket->write(sent); });
  CHECK_FALSE(socket->write(sent));
}

TEST_CASE("the network thread takes no signals") {
  ClientConfig config = quiet_config(client_config().bootstrap_servers);
  const auto network = NetworkClient::open(config, {}, {}).value();

  std::promise<bool> is_blocked;
  auto answer = is_blocked.get_future();
  network->post([&](Time) {
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    is_blocked.set_value(sigismember(&mask, SIGINT) == 1 && sigismember(&mask, SIGTERM) == 1);
  });
  CHECK(answer.get());
}

}  // namespace
}  // namespace weir::test
