#include <chrono>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <weir/producer.hpp>

#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

/// A loopback port of the test's own. It refuses connections until it is told to listen.
class Port {
 public:
  Port() {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    REQUIRE(::bind(socket_, reinterpret_cast<sockaddr*>(&address), size) == 0);
    REQUIRE(::getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size) == 0);
    address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  }
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port() {
    ::shutdown(socket_, SHUT_RDWR);
    if (server_.joinable()) server_.join();
    ::close(socket_);
  }

  const std::string& address() const { return address_; }
  ProducerConfig config() const { return {.client = {.bootstrap_servers = {address_}, .log_level = LogLevel::off}}; }

  void answer_as_a_web_server() {
    REQUIRE(::listen(socket_, 8) == 0);
    server_ = std::thread([this] {
      const std::string answer = "HTTP/1.1 400 Bad Request\r\n\r\n";
      for (int peer = ::accept(socket_, nullptr, nullptr); peer >= 0; peer = ::accept(socket_, nullptr, nullptr)) {
        for (char byte = 0; ::recv(peer, &byte, 1, 0) > 0;) ::send(peer, answer.data(), answer.size(), MSG_NOSIGNAL);
        ::close(peer);
      }
    });
  }

 private:
  int socket_ = ::socket(AF_INET, SOCK_STREAM, 0);
  std::string address_;
  std::thread server_;
};

template <class T>
void check_failure(const Result<T>& result, ErrorCode code, const std::string& text) {
  REQUIRE_FALSE(result);
  CHECK(to_string(result.error().code()) == to_string(code));
  CHECK_THAT(result.error().message(), mentions(text));
}

TEST_CASE("a bad config or record is refused without waiting for a broker") {
  const Port port;
  ProducerConfig config = port.config();
  config.max_block = 1h;
  Producer producer = Producer::open(config).value();
  const std::string large(2 << 20, 'x');
  check_failure(producer.send({.topic = "t", .timestamp = -5}), ErrorCode::invalid_argument, "timestamp -5");
  check_failure(producer.send({.topic = "t", .partition = -1}), ErrorCode::invalid_argument, "partition -1");
  check_failure(producer.send({.topic = "t", .value = large}), ErrorCode::message_too_large, "max.request.size");
  for (const std::string& name : std::vector<std::string>{"", "..", "a b", std::string(250, 'x')}) {
    check_failure(producer.send({.topic = name}), ErrorCode::invalid_topic, "not a topic name");
    check_failure(producer.partition_count(name), ErrorCode::invalid_topic, "not a topic name");
  }

  config.buffer_memory = 1 << 16;
  check_failure(Producer::open(config)->send({.topic = "t", .value = large}), ErrorCode::message_too_large,
                "buffer.memory");
  config.batch_size = -1;
  check_failure(Producer::open(config), ErrorCode::invalid_config, "batch.size");
}

TEST_CASE("transaction calls say what they lack, and end in time without a broker") {
  const Port port;
  ProducerConfig config = port.config();
  check_failure(Producer::open(config)->begin_transaction(), ErrorCode::illegal_state, "transactional.id");

  config.transactional_id = "tx";
  config.max_block = 1s;
  Producer producer = Producer::open(config).value();
  check_failure(producer.send({.topic = "t"}), ErrorCode::illegal_state, "init_transactions");
  check_failure(producer.send_offsets_to_transaction({}, {}), ErrorCode::invalid_argument, "group");
  check_failure(producer.send_offsets_to_transaction({{{"t", 0}, {1, -1, std::string(4097, 'm')}}}, {"g"}),
                ErrorCode::offset_metadata_too_large, "4096 bytes, not 4097");
  check_failure(producer.send_offsets_to_transaction({{{"t", 0}, {-1}}}, {"g"}), ErrorCode::invalid_argument, "t-0");
  check_failure(producer.init_transactions(), ErrorCode::timed_out, port.address());
  check_failure(producer.begin_transaction(), ErrorCode::illegal_state, "init_transactions() again");

  Result<void> interrupted;
  std::thread waiter([&] { interrupted = producer.init_transactions(1h); });
  CHECK(producer.close(1h));
  waiter.join();
  check_failure(interrupted, ErrorCode::closed, "closed");
}

TEST_CASE("an unreachable broker blocks a send for max.block.ms, and the error names it") {
  const Port port;
  ProducerConfig config = port.config();
  config.max_block = 1s;
  Producer producer = Producer::open(config).value();
  bool was_called = false;
  const auto start = std::chrono::steady_clock::now();
  const Result<void> sent = producer.send({.topic = "t"}, [&](const Delivery&) { was_called = true; });
  CHECK(std::chrono::steady_clock::now() - start >= config.max_block);
  check_failure(sent, ErrorCode::timed_out, port.address());
  check_failure(sent, ErrorCode::timed_out, "max.block.ms");
  check_failure(producer.partition_count("t", 0s), ErrorCode::timed_out, port.address());
  CHECK(producer.poll(0s).value() == 0);
  CHECK(producer.close());
  CHECK_FALSE(was_called);
}

TEST_CASE("a peer that is not Kafka fails a send at once") {
  Port port;
  port.answer_as_a_web_server();
  Producer producer = Producer::open(port.config()).value();
  check_failure(producer.send({.topic = "t"}, {}, 1h), ErrorCode::malformed_response, port.address());
}

TEST_CASE("a stop token or a close ends the calls that block") {
  const Port port;
  Producer producer = Producer::open(port.config()).value();
  const bool closes = GENERATE(false, true);
  std::stop_source stop;
  const Wait wait(1h, stop.get_token());
  Result<void> sent;
  Result<std::size_t> polled = 0U;
  Result<std::int32_t> counted = 0;
  {
    const std::jthread sender([&] { sent = producer.send({.topic = "t"}, {}, wait); });
    const std::jthread poller([&] { polled = producer.poll(wait); });
    const std::jthread counter([&] { counted = producer.partition_count("t", wait); });
    CHECK(producer.poll(50ms).value() == 0);
    CHECK((closes ? producer.close().has_value() : stop.request_stop()));
  }
  const ErrorCode expected = closes ? ErrorCode::closed : ErrorCode::cancelled;
  CHECK(sent.error().code() == expected);
  CHECK(polled.error().code() == expected);
  CHECK(counted.error().code() == expected);
}

TEST_CASE("every call on a closed producer fails, except another close") {
  const Port port;
  Producer producer = Producer::open(port.config()).value();
  producer.close().value();
  check_failure(producer.send({.topic = "t"}), ErrorCode::closed, "closed");
  check_failure(producer.poll(1h), ErrorCode::closed, "closed");
  check_failure(producer.flush(), ErrorCode::closed, "closed");
  check_failure(producer.partition_count("t"), ErrorCode::closed, "closed");
  CHECK(producer.close());
  Producer other = std::move(producer);
  producer = std::move(other);
  CHECK(other.close());  // NOLINT(bugprone-use-after-move)
}

}  // namespace
}  // namespace weir::test
