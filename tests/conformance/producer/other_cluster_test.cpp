#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include <weir/admin.hpp>
#include <weir/consumer.hpp>
#include <weir/producer.hpp>

#include "tests/client/fake_transport.hpp"
#include "tests/conformance/client/local_server.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::other_cluster {
namespace {

using namespace std::chrono_literals;

/// An address that leads to the cluster "first", and after `redirect` to "second". Both describe the topic "t".
class MovingAddress {
 public:
  MovingAddress() {
    server_.serve([this](int accepted) {
      sessions_.emplace_back(
          [this, own = ::dup(accepted), is_second = is_redirected_.load()] { converse(own, is_second); });
    });
  }

  ClientConfig config() const { return {.bootstrap_servers = {server_.address()}, .log_level = LogLevel::off}; }

  /// The connections that are open break with their next request.
  void redirect() { is_redirected_ = true; }

 private:
  static std::string receive(int connection, std::size_t size) {
    std::string bytes(size, '\0');
    return ::recv(connection, bytes.data(), size, MSG_WAITALL) == std::ssize(bytes) ? bytes : "";
  }

  void converse(int connection, bool is_second) const {
    while (const std::int32_t size = protocol::Reader(receive(connection, 4)).read_int32()) {
      const std::string frame = receive(connection, static_cast<std::size_t>(size));
      if (is_second != is_redirected_) break;
      protocol::Reader in(frame);
      const Received request{protocol::ApiKey{in.read_int16()}, in.read_int16(), in.read_int32()};
      const std::string reply =
          request.api_key == protocol::ApiKey::api_versions
              ? request.answer(protocol::ApiVersionsResponse{.api_keys = {{3, 0, 9}, {18, 0, 5}, {22, 0, 4}}})
              : request.answer(protocol::MetadataResponse{.brokers = {{1, endpoint_.host, endpoint_.port}},
                                                          .cluster_id = is_second ? "second" : "first",
                                                          .topics = {{.name = "t", .partitions = {{.leader_id = 1}}}}});
      ::send(connection, reply.data(), reply.size(), MSG_NOSIGNAL);
    }
    ::shutdown(connection, SHUT_RDWR);
    ::close(connection);
  }

  std::atomic<bool> is_redirected_ = false;
  std::vector<std::jthread> sessions_;
  LocalServer server_;
  const client::Endpoint endpoint_ = server_.endpoint();
};

template <class T>
void check_strayed(const Result<T>& result) {
  REQUIRE_FALSE(result);
  CHECK_THAT(result.error().message(), mentions("INCONSISTENT_CLUSTER_ID") && mentions("cluster second"));
  CHECK(result.error().recovery() == Recovery::fatal);
}

TEST_CASE("each client fails for good once its bootstrap address leads to another cluster") {
  MovingAddress address;
  SECTION("an admin") {
    Admin admin = Admin::open(address.config()).value();
    CHECK(admin.describe_cluster()->cluster_id == "first");
    address.redirect();
    check_strayed(admin.describe_cluster());
    check_strayed(admin.list_topics());
    CHECK(Admin::open(address.config())->describe_cluster()->cluster_id == "second");
  }
  SECTION("a producer") {
    Producer producer = Producer::open({.client = address.config()}).value();
    producer.partition_count("t").value();
    address.redirect();
    producer.send({.topic = "t"}).value();
    check_strayed(producer.flush());
    check_strayed(producer.send({.topic = "t"}));
  }
  SECTION("a consumer, on connections that have never seen the first") {
    Consumer consumer = Consumer::open({.client = address.config(), .group_id = "group"}).value();
    consumer.describe_topic("t").value();
    address.redirect();
    if (GENERATE(false, true)) check_strayed(consumer.committed({{"t", 0}}));
    consumer.assign({{"t", 0}}).value();
    check_strayed(consumer.poll(1min));
    check_strayed(consumer.poll(1min));
  }
}

}  // namespace
}  // namespace weir::test::other_cluster
