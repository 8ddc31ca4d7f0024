#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "client/src/loop/event_loop.hpp"
#include "client/src/network_client.hpp"
#include "protocol/src/messages/heartbeat.hpp"
#include "tests/client/fake_transport.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::identity {
namespace {

using namespace std::chrono_literals;
using protocol::HeartbeatRequest;

/// A client that knows the cluster "first", whose one broker is on port 1, and has lost its connections.
struct Acquainted : client::Machine {
  explicit Acquainted(const std::string& bootstrap) : Acquainted(std::make_unique<FakeTransport>()) {
    const ClientConfig config{.bootstrap_servers = {bootstrap}, .client_id = "c"};
    network = client::NetworkClient::open_on(loop, config, {}, {});
    network->attach(*this);
    fake.metadata.cluster_id = "first";
    network->post([this](client::Time) { network->metadata().request_refresh(); });
    run(1s);
    for (Wire& wire : fake.wires) wire.hang_up();
    run(2s);
  }

  void run(client::Millis duration) {
    // The fake clock jumps to the end of each step.
    for (const client::Time end = fake.clock + duration; fake.clock < end;) loop.step(fake.clock + 10ms);
  }

  void send_to_broker() {
    network->post([this](client::Time) { has_request = true; });
    run(3s);
  }

  void poll(client::Time /*now*/, client::Outbox& outbox) override {
    if (!std::exchange(has_request, false)) return;
    outbox.send({.node = 1, .lane = client::Lane::data}, HeartbeatRequest{},
                [this](const client::Reply<HeartbeatRequest>& reply, client::Time) {
                  CHECK_FALSE(reply.exchange.was_sent);
                  errors.push_back(reply.response.error());
                });
  }
  client::Time next_deadline() const override { return client::never; }

  bool has_delivered() const {
    return std::ranges::any_of(fake.wires, [](const Wire& wire) { return !wire.requests.empty(); });
  }

  FakeTransport& fake;
  client::EventLoop loop;
  bool has_request = false;
  std::vector<Error> errors;
  std::unique_ptr<client::NetworkClient> network;

 private:
  explicit Acquainted(std::unique_ptr<FakeTransport> transport) : fake(*transport), loop(std::move(transport)) {}
};

TEST_CASE("no request reaches another cluster, and the client ends once a bootstrap server leads there") {
  const std::string bootstrap = GENERATE("broker:1", "balancer:9");
  Acquainted client(bootstrap);
  client.fake.metadata.cluster_id = "second";
  client.send_to_broker();
  const Error failure = client.network->metadata().failure().value();
  CHECK(failure.code() == ErrorCode::inconsistent_cluster_id);
  CHECK_THAT(failure.message(), mentions("cluster first") && mentions("cluster second") && mentions(bootstrap));

  client.fake.metadata.cluster_id = "first";
  client.send_to_broker();
  CHECK(client.errors.at(1).code() == ErrorCode::inconsistent_cluster_id);
  CHECK(client.errors.at(1).recovery() == Recovery::fatal);
  CHECK_FALSE(client.has_delivered());
}

TEST_CASE("a broker is told whom the client expects, and one that is somebody else is only unreachable") {
  Acquainted client("balancer:9");
  client.fake.moods[1] = FakeTransport::Mood::mute;
  client.send_to_broker();
  Wire& wire = client.fake.wires.back();
  const auto greeting = wire.requests.at(0).as<protocol::ApiVersionsRequest>();
  CHECK(greeting.cluster_id == "first");
  CHECK(greeting.node_id == 1);

  SECTION("by its own word") {
    wire.reply(protocol::ApiVersionsResponse{.error_code = ErrorCode::rebootstrap_required});
  }
  SECTION("by its metadata") {
    wire.reply(client.fake.versions);
    client.run(100ms);
    wire.reply(protocol::MetadataResponse{.cluster_id = "second"});
  }
  client.fake.metadata.brokers = {{1, "broker", 2}};
  client.run(3s);
  CHECK(client.errors.at(0).recovery() == Recovery::retry);
  client.send_to_broker();
  CHECK(client.fake.wires.back().port == 2);
  CHECK(client.has_delivered());
}

}  // namespace
}  // namespace weir::test::identity
