#include "client/src/network_client.hpp"

#include <future>
#include <random>
#include <regex>
#include <set>

#include <weir/admin.hpp>

#include "client/src/host/host.hpp"
#include "client/src/loop/network_thread.hpp"
#include "protocol/src/messages/heartbeat.hpp"
#include "tests/client/fake_transport.hpp"
#include "tests/conformance/client/local_server.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using namespace client;
using protocol::ApiVersionsResponse;
using protocol::HeartbeatRequest;
using protocol::HeartbeatResponse;
using Mood = FakeTransport::Mood;

/// A client with one machine, which sends whatever the test hands it.
class Rig : public Machine {
 public:
  explicit Rig(std::vector<std::string> bootstrap = {"broker:1"}) : Rig(std::make_unique<FakeTransport>()) {
    config.bootstrap_servers = std::move(bootstrap);
    network = NetworkClient::open_on(loop, config, Logger(config, "test"), {});
    network->attach(*this);
  }

  void send(Route route, std::string group_id = "group") {
    network->post(
        [this, route, group_id](Time) { unsent_.emplace_back(route, HeartbeatRequest{.group_id = group_id}); });
    run();
  }

  /// Steps the loop until `duration` has passed and nothing more is due.
  void run(Millis duration = 0ms) {
    const Time end = fake.clock + duration;
    for (int steps = 0; fake.clock < end; ++steps) {
      if (steps > 100'000) FAIL("the loop spins");
      loop.step(end);
    }
    for (int settle = 0; settle < 10; ++settle) loop.step(end);
  }

  /// A ready connection to broker 1 on the data lane, with the cluster known and no replies yet.
  Wire& connect() {
    send({.node = 1, .lane = Lane::data, .endpoint = Endpoint{"broker", 1}});
    Wire& wire = asked();
    wire.reply(HeartbeatResponse{});
    run();
    replies.clear();
    return wire;
  }

  /// The newest open connection with a request that waits for the test.
  Wire& asked() {
    const auto found = std::find_if(fake.wires.rbegin(), fake.wires.rend(),
                                    [](const Wire& wire) { return wire.is_open && !wire.requests.empty(); });
    REQUIRE(found != fake.wires.rend());
    return *found;
  }

  void take_down(std::int32_t port) {
    fake.moods[port] = Mood::refusing;
    for (Wire& wire : fake.wires) {
      if (wire.is_open && wire.port == port) wire.hang_up();
    }
    run();
  }

  const Error& error(std::size_t index) const { return replies.at(index).response.error(); }
  const Cluster& cluster() const { return *network->metadata().cluster(); }

  void poll(Time /*now*/, Outbox& outbox) override {
    for (auto& [route, request] : std::exchange(unsent_, {})) {
      outbox.send(route, request, [this](Reply<HeartbeatRequest> reply, Time) { replies.push_back(std::move(reply)); });
    }
  }
  Time next_deadline() const override { return never; }

  std::vector<std::string> warnings;
  ClientConfig config{.client_id = "rig",
                      .log_sink = [this](const LogEvent& event) { warnings.emplace_back(event.message); }};
  FakeTransport& fake;
  EventLoop loop;
  std::vector<Reply<HeartbeatRequest>> replies;
  std::unique_ptr<NetworkClient> network;

 private:
  explicit Rig(std::unique_ptr<FakeTransport> transport) : fake(*transport), loop(std::move(transport)) {}

  std::vector<std::pair<Route, HeartbeatRequest>> unsent_;
};

const Route data{.node = 1, .lane = Lane::data};
const Route direct{.node = 7, .endpoint = Endpoint{"other", 7}};

TEST_CASE("nothing connects or ticks until there is work, and only a sleeping loop is woken") {
  Rig rig;
  rig.run();
  const int waits = rig.fake.waits;
  rig.loop.step(rig.fake.clock + 24h);
  CHECK(rig.fake.wires.empty());
  CHECK(rig.fake.waits == waits + 1);

  std::string order;
  rig.network->post([&](Time) { order += 'a'; });
  rig.run();
  CHECK(rig.fake.wakes == 0);
  rig.fake.while_asleep = [&] {
    for (const char letter : {'b', 'c'}) rig.network->post([&, letter](Time) { order += letter; });
  };
  rig.run();
  CHECK(rig.fake.wakes == 1);
  CHECK(order == "abc");
}

TEST_CASE("a request is not written once its lease has lapsed") {
  Rig rig;
  const Wire& wire = rig.connect();
  Route route = data;
  route.lease = std::make_shared<detail::Lease>();
  rig.send(route);
  CHECK(wire.requests.empty());
  CHECK(rig.error(0).recovery() == Recovery::retry);
}

TEST_CASE("a connected client that is idle sleeps until its metadata expires, and closes unused connections") {
  Rig rig;
  const Wire& wire = rig.connect();
  const Time start = rig.fake.clock;
  rig.loop.step();
  CHECK(rig.fake.clock - start == rig.config.metadata_max_age);

  rig.run(rig.config.connections_max_idle - rig.config.metadata_max_age - 1ms);
  CHECK(wire.is_open);
  rig.run(1ms);
  CHECK_FALSE(wire.is_open);
  CHECK(rig.warnings.empty());
}

TEST_CASE("the handshake names the software as brokers require, and keeps the finalized features") {
  Rig rig;
  rig.fake.moods[7] = Mood::mute;
  rig.send(direct);
  Wire& wire = rig.asked();
  REQUIRE(wire.requests.size() == 1);
  const auto request = wire.requests.front().as<protocol::ApiVersionsRequest>();
  const std::regex legal("[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?");
  CHECK(std::regex_match(request.client_software_name, legal));
  CHECK(std::regex_match(request.client_software_version, legal));
  CHECK(wire.requests.front().client_id == "rig");

  wire.reply(ApiVersionsResponse{.api_keys = {{12, 0, 4}}, .finalized_features = {{"transaction.version", 2, 2}}});
  rig.run();
  wire.reply(HeartbeatResponse{});
  rig.run();
  CHECK(*rig.replies.at(0).exchange.features == Features{{"transaction.version", 2}});
}

TEST_CASE("a handshake that is too new is repeated lower on the same connection, but not for ever") {
  Rig rig;
  rig.fake.moods[7] = Mood::mute;
  rig.send(direct);
  Wire& wire = rig.asked();
  const auto refuse = [&](std::vector<ApiVersionsResponse::ApiVersion> listed) {
    wire.send(wire.take().answer(ApiVersionsResponse{ErrorCode::unsupported_version, std::move(listed)}, 0));
    rig.run();
  };

  refuse({{18, 0, 2}});
  CHECK(wire.requests.at(0).version == 2);
  refuse({});
  CHECK(wire.requests.at(0).version == 0);
  SECTION("until it is accepted") {
    wire.reply(rig.fake.versions);
    rig.run();
    CHECK(wire.requests.at(0).api_key == protocol::ApiKey::heartbeat);
  }
  SECTION("until no version is left") {
    refuse({{18, 0, 4}});
    CHECK(rig.error(0).code() == ErrorCode::unsupported_version);
    CHECK(rig.error(0).recovery() == Recovery::fatal);
  }
}

TEST_CASE("each connection negotiates the highest version that the broker, the message and the route allow") {
  Rig rig;
  rig.fake.versions.api_keys[1] = {12, 2, 9};
  Wire& wire = rig.connect();
  rig.send(data);
  CHECK(wire.requests.back().version == HeartbeatRequest::versions.max);
  rig.send({.node = 1, .lane = Lane::data, .versions = protocol::until(3)});
  CHECK(wire.requests.back().version == 3);

  rig.send({.node = 1, .lane = Lane::data, .versions = protocol::until(1)});
  CHECK(rig.error(0).recovery() == Recovery::fatal);
  CHECK_THAT(rig.error(0).message(), mentions("broker:1") && mentions("versions 2 to 9 of Heartbeat"));
  CHECK_FALSE(rig.replies[0].exchange.was_sent);
  CHECK(wire.is_open);

  rig.fake.versions.api_keys[1] = {12, 0, 1};
  wire.hang_up();
  rig.run(1s);
  rig.send(data);
  CHECK(rig.asked().requests.back().version == 1);
}

TEST_CASE("pipelined responses arrive in order however the bytes are cut") {
  std::mt19937 random(GENERATE(1, 2, 3, 4, 5, 6));
  Rig rig;
  Wire& wire = rig.connect();
  constexpr std::int16_t count = 400;
  for (int request = 0; request < count; ++request) rig.send(data);

  std::string bytes;
  for (std::int16_t index = 0; index < count; ++index)
    bytes += wire.take().answer(HeartbeatResponse{0, ErrorCode{index}});
  const std::size_t longest = std::size_t{2} << (random() % 13);
  for (std::size_t at = 0, size = 0; at < bytes.size(); at += size) {
    size = 1 + random() % longest;
    wire.send(bytes.substr(at, size));
    rig.loop.step(rig.fake.clock);
  }
  REQUIRE(rig.replies.size() == count);
  for (std::int16_t index = 0; index < count; ++index)
    REQUIRE(rig.replies[index].response->error_code == ErrorCode{index});
}

TEST_CASE("a large response is assembled from many reads") {
  Rig rig;
  for (int node = 2; node <= 5000; ++node) rig.fake.metadata.brokers.push_back({node, "broker", node});
  rig.fake.moods[1] = Mood::mute;
  rig.network->metadata().request_refresh();
  rig.run();
  Wire& wire = rig.asked();
  wire.reply(rig.fake.versions);
  rig.run();
  const std::string bytes = wire.take().answer(rig.fake.metadata);
  for (std::size_t at = 0; at < bytes.size(); at += 7001) {
    wire.send(bytes.substr(at, 7001));
    rig.run();
  }
  CHECK(rig.cluster().brokers.size() == 5000);
}

TEST_CASE("a request that waits on one lane does not hold up another") {
  Rig rig;
  const Wire& fetching = rig.connect();
  rig.send(data);
  rig.send({.node = 1, .lane = Lane::coordinator});
  CHECK(&rig.asked() != &fetching);
  rig.asked().reply(HeartbeatResponse{});
  rig.run();
  CHECK(rig.replies.size() == 1);
}

TEST_CASE("a timeout closes the connection and fails everything on it") {
  Rig rig;
  Wire& wire = rig.connect();
  rig.send({.node = 1, .lane = Lane::data, .timeout = 5s});
  wire.window = 3;
  rig.send(data);
  rig.send(data);
  rig.run(4999ms);
  CHECK(rig.replies.empty());

  rig.run(1ms);
  CHECK_FALSE(wire.is_open);
  REQUIRE(rig.replies.size() == 3);
  CHECK(rig.error(0).code() == ErrorCode::request_timed_out);
  CHECK_THAT(rig.error(0).message(), mentions("Heartbeat within 5000 ms") && mentions("broker 1"));
  CHECK(rig.replies[0].exchange.was_sent);
  CHECK_FALSE(rig.replies[2].exchange.was_sent);
}

TEST_CASE("setting up a connection has its own timeout, and the next attempt starts at another address") {
  Rig rig;
  rig.fake.moods[7] = Mood::mute;
  rig.send(direct);
  rig.run(rig.config.socket_connection_setup_timeout + 1s);
  CHECK(rig.error(0).code() == ErrorCode::request_timed_out);
  CHECK_FALSE(rig.replies[0].exchange.was_sent);
  rig.send(direct);
  CHECK(rig.asked().first_address == 1);
}

TEST_CASE("throttling holds requests back, and the pause does not count towards a timeout") {
  Rig rig;
  Wire& wire = rig.connect();
  rig.send(data);
  rig.send(data);
  wire.reply(HeartbeatResponse{.throttle_time_ms = 60'000});
  rig.run();
  CHECK(rig.replies.size() == 1);

  rig.send(data);
  rig.run(59'999ms);
  CHECK(wire.requests.size() == 1);
  rig.run(1ms);
  CHECK(wire.requests.size() == 2);
  rig.run(rig.config.request_timeout - 1ms);
  CHECK(rig.replies.size() == 1);
  rig.run(1ms);
  CHECK(rig.replies.size() == 3);
}

TEST_CASE("a request without a response succeeds once its last byte is written") {
  Rig rig;
  Wire& wire = rig.connect();
  wire.window = 10;
  rig.send({.node = 1, .lane = Lane::data, .expects_response = false});
  rig.send(data);
  CHECK(rig.replies.empty());

  wire.window = 1000;
  wire.on_ready();
  rig.run();
  CHECK(rig.replies.at(0).response);
  wire.take();
  wire.reply(HeartbeatResponse{.error_code = ErrorCode::not_coordinator});
  rig.run();
  CHECK(rig.replies.at(1).response->error_code == ErrorCode::not_coordinator);
}

TEST_CASE("a request that cannot be encoded fails alone") {
  Rig rig;
  Wire& wire = rig.connect();
  rig.send({.node = 1, .lane = Lane::data, .versions = protocol::until(3)}, std::string(40'000, 'x'));
  rig.send(data, "fine");
  CHECK(rig.error(0).recovery() == Recovery::fatal);
  CHECK(wire.take().as<HeartbeatRequest>().group_id == "fine");
}

TEST_CASE("a response that is out of step or unreadable ends the connection") {
  Rig rig;
  Wire& wire = rig.connect();
  rig.send(data);
  rig.send(data);
  SECTION("another correlation id") {
    wire.send(wire.requests.back().answer(HeartbeatResponse{}));
    rig.run();
    CHECK(rig.error(0).code() == ErrorCode::network_error);
    CHECK_THAT(rig.error(0).message(), mentions("correlation id"));
  }
  SECTION("a short body") {
    wire.send(big_endian(6) + big_endian(wire.take().correlation_id) + std::string(2, '\0'));
    rig.run();
    CHECK(rig.error(0).code() == ErrorCode::malformed_response);
  }
  CHECK(rig.error(1).code() == ErrorCode::network_error);
  CHECK_FALSE(wire.is_open);
}

TEST_CASE("reconnects back off with jitter, say why, and do not flood the log") {
  Rig rig;
  rig.connect();
  rig.fake.moods[7] = Mood::refusing;
  for (std::size_t attempt = 0; attempt < 12; ++attempt) {
    rig.send(direct);
    while (rig.replies.size() == attempt) rig.loop.step();
  }
  CHECK(rig.error(11).message() == "cannot connect to other:7: Connection refused (NETWORK_EXCEPTION, broker 7)");
  CHECK_FALSE(rig.replies[11].exchange.was_sent);
  CHECK(rig.warnings == std::vector{rig.error(11).cause()});

  std::vector<Time> attempts;
  for (const Wire& wire : rig.fake.wires) {
    if (wire.port == 7) attempts.push_back(wire.opened_at);
  }
  std::set<Duration> capped;
  for (std::size_t index = 1; index < attempts.size(); ++index) {
    const auto pause = attempts[index] - attempts[index - 1];
    const Millis base = std::min(25ms * (1 << index), 1000ms);
    CHECK((pause >= base * 8 / 10 && pause <= base * 12 / 10));
    if (base == 1s) capped.insert(pause);
  }
  CHECK(capped.size() > 1);

  CHECK(rig.network->connection_failure()->cause() == rig.error(11).cause());
  rig.fake.moods[7] = Mood::serving;
  rig.send(direct);
  rig.run(1s);
  CHECK_FALSE(rig.network->connection_failure());
}

TEST_CASE("a broker that closes an idle connection is no failure") {
  Rig rig;
  rig.connect().hang_up();
  rig.run();
  CHECK(rig.warnings.empty());
  CHECK_FALSE(rig.network->connection_failure());
}

TEST_CASE("a node that is unknown or has moved is found by a refresh") {
  Rig rig;
  Wire& old = rig.connect();
  rig.send(data);
  rig.fake.metadata.brokers = {{1, "broker", 11}, {2, "broker", 2}};

  rig.send({.node = 2});
  CHECK(rig.error(0).recovery() == Recovery::retry);
  CHECK_FALSE(rig.replies[0].exchange.was_sent);
  rig.run(1s);
  CHECK(rig.cluster().brokers.contains(2));

  rig.send(data);
  CHECK(rig.asked().port == 11);
  CHECK_FALSE(old.is_open);
  CHECK_THAT(rig.error(1).message(), mentions("moved from broker:1 to broker:11"));
}

TEST_CASE("any broker means a live, idle one") {
  Rig rig;
  rig.fake.metadata.brokers = {{1, "broker", 1}, {2, "broker", 2}};
  rig.connect();
  const std::size_t connections = rig.fake.wires.size();
  rig.send({});
  CHECK(rig.fake.wires.size() == connections);
  CHECK(rig.asked().port == 1);

  SECTION("not one that hangs") { rig.run(2s); }
  SECTION("not the bootstrap server, once it has died") { rig.take_down(1); }
  SECTION("not one that has failed on another lane") {
    rig.asked().reply(HeartbeatResponse{});
    rig.fake.moods[1] = Mood::mute;
    rig.send({.node = 1, .lane = Lane::data, .timeout = 1s});
    rig.run(1s);
  }
  rig.send({});
  CHECK(rig.asked().port == 2);
}

TEST_CASE("the client returns to the bootstrap servers") {
  Rig rig({"balancer:9"});
  rig.connect();
  rig.fake.metadata.brokers = {{5, "new", 5}};
  SECTION("when no known broker can be reached") { rig.take_down(1); }
  SECTION("when a broker tells it to") {
    rig.fake.moods[1] = Mood::mute;
    rig.network->post([&](Time) { rig.network->metadata().request_refresh(); });
    rig.run(1s);
    Wire& wire = rig.asked();
    wire.reply(rig.fake.versions);
    rig.run();
    wire.reply(protocol::MetadataResponse{.error_code = ErrorCode::rebootstrap_required});
    rig.run();
    CHECK(std::ranges::none_of(rig.fake.wires, &Wire::is_open));
  }
  rig.network->post([&](Time) { rig.network->metadata().request_refresh(); });
  rig.run(5s);
  CHECK(rig.cluster().brokers.contains(5));
}

TEST_CASE("a client without topics or requests stops dialling a dead cluster") {
  Rig rig;
  rig.fake.moods[1] = Mood::refusing;
  rig.send({});
  rig.run(1min);
  CHECK(rig.fake.wires.size() <= 2);
}

TEST_CASE("destroying a client closes its sockets and runs nothing more") {
  Rig rig;
  rig.connect();
  rig.send(data);
  bool has_run = false;
  rig.network->post([&](Time) { has_run = true; });
  rig.network.reset();
  rig.run(1min);
  CHECK(std::ranges::none_of(rig.fake.wires, &Wire::is_open));
  CHECK(rig.replies.empty());
  CHECK_FALSE(has_run);
}

TEST_CASE("a network thread may drop the last reference to itself") {
  std::promise<std::shared_ptr<NetworkThread>> handed_over;
  const auto reference = std::make_shared<std::future<std::shared_ptr<NetworkThread>>>(handed_over.get_future());
  const auto dropped = std::make_shared<std::promise<void>>();
  const auto is_dropped = dropped->get_future();
  auto transport = std::make_unique<FakeTransport>();
  transport->while_asleep = [reference, dropped] {
    reference->get().reset();
    dropped->set_value();
  };
  handed_over.set_value(std::make_shared<NetworkThread>(std::move(transport), "test"));
  CHECK(is_dropped.wait_for(60s) == std::future_status::ready);
}

TEST_CASE("an Admin that was moved from answers closed") {
  const LocalServer refusing;
  auto admin = Admin::open({.bootstrap_servers = {refusing.address()}, .log_level = LogLevel::off});
  const Admin taker = std::move(*admin);

  const auto is_closed = [](const auto& result) { return !result && result.error().code() == ErrorCode::closed; };
  CHECK(is_closed(admin->describe_cluster()));
  CHECK(is_closed(admin->create_topic({.name = "t"})));
  CHECK(is_closed(admin->describe_topic("t")));
  CHECK(is_closed(admin->list_topics()));
  CHECK(is_closed(admin->delete_topic("t")));
  CHECK(is_closed(admin->create_partitions("t", 2)));
  CHECK(is_closed(admin->describe_topic_configs("t")));
  CHECK(is_closed(admin->alter_topic_configs("t", {})));
  CHECK(is_closed(admin->beginning_offsets({})));
  CHECK(is_closed(admin->end_offsets({})));
  CHECK(is_closed(admin->delete_records({})));
  CHECK(is_closed(admin->list_groups()));
  CHECK(is_closed(admin->describe_group("g")));
  CHECK(is_closed(admin->delete_group("g")));
  CHECK(is_closed(admin->remove_static_member("g", "m")));
  CHECK(is_closed(admin->list_group_offsets("g")));
  CHECK(is_closed(admin->alter_group_offsets("g", {})));
}

}  // namespace
}  // namespace weir::test
