#include <atomic>

#include <sys/mman.h>

#include <weir/consumer.hpp>

#include "tests/limits/memory_cap.hpp"
#include "tests/limits/scripted_broker.hpp"
#include "tests/support/batches.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using protocol::FetchResponse;

Consumer reader_of(const std::string& address, ConsumerConfig config = {}) {
  config.client.bootstrap_servers = {address};
  config.client.log_level = LogLevel::off;
  Consumer consumer = Consumer::open(config).value();
  consumer.assign({{"t", 0}}).value();
  consumer.seek({"t", 0}, 0).value();
  return consumer;
}

Error poll_error(const std::string& address, const ConsumerConfig& config = {}) {
  const auto polled = reader_of(address, config).poll(60s);
  REQUIRE_FALSE(polled);
  return polled.error();
}

ScriptedBroker::Script serving(std::string records) {
  return [records = std::move(records)](const Received& request) {
    const auto topics = request.as<protocol::FetchRequest>().topics;
    if (topics.at(0).partitions.at(0).fetch_offset > 0) return std::string();
    return request.answer(FetchResponse{.responses = {{.topic = "t", .partitions = {{.records = records}}}}});
  };
}

TEST_CASE_METHOD(MemoryCap, "the memory cap of these tests is in force") {
  CHECK(::mmap(nullptr, allowance + (64 << 20), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
}

TEST_CASE_METHOD(MemoryCap, "a port that speaks HTTP is named as such, and not taken for a response of 1.2 GB") {
  LocalServer web;
  web.answer_with("HTTP/1.1 400 Bad Request\r\n\r\n");
  const Error error = poll_error(web.address());
  CHECK(error.code() == ErrorCode::malformed_response);
  CHECK_THAT(error.message(), mentions(web.address()) && mentions("speaks HTTP"));
}

TEST_CASE_METHOD(MemoryCap, "a peer that has not shown itself to be Kafka may not send more than 1 MiB") {
  LocalServer stranger;
  stranger.answer_with(big_endian((1 << 20) + 1));
  const Error error = poll_error(stranger.address());
  CHECK(error.code() == ErrorCode::malformed_response);
  CHECK_THAT(error.message(), mentions("announced a response of 1048577 bytes"));
}

TEST_CASE_METHOD(MemoryCap, "a response above the limit is refused by its first bytes") {
  const std::int32_t size = GENERATE((256 << 20) + 1, std::numeric_limits<std::int32_t>::max());
  const ScriptedBroker broker(
      [size](const Received& request) { return big_endian(size) + big_endian(request.correlation_id); });
  const Error error = poll_error(broker.address());
  CHECK(error.code() == ErrorCode::malformed_response);
  CHECK_THAT(error.message(), mentions("Fetch at " + broker.address()) && mentions(std::to_string(size)) &&
                                  mentions("limit of 268435456 (receive.message.max.bytes)"));
}

TEST_CASE_METHOD(MemoryCap, "a response that would swell beyond the limit in memory is refused") {
  // Each topic has 3 bytes here and 72 once it is parsed.
  constexpr std::uint32_t topics = 16 << 20;
  const ScriptedBroker broker([](const Received& request) {
    std::string frame = big_endian(request.correlation_id) + std::string(11, '\0') + "\x81\x80\x80\x08";
    frame.resize(frame.size() + 3 * topics, '\1');
    for (std::size_t tags = frame.size() - 1; tags > 19; tags -= 3) frame[tags] = '\0';
    return big_endian(static_cast<std::int32_t>(frame.size())) + frame;
  });
  CHECK_THAT(poll_error(broker.address()).message(),
             mentions("field responses: in memory") && mentions("268435456 bytes (receive.message.max.bytes)"));
}

TEST_CASE_METHOD(MemoryCap, "a decompression bomb is an error of its partition") {
  const Compression codec = GENERATE(Compression::gzip, Compression::snappy, Compression::lz4, Compression::zstd);
  CAPTURE(codec);
  const std::string mebibyte(protocol::Compressor().compress(codec, std::string(1 << 20, '\0')));
  std::string bomb = batch({""}, {.compression = codec}).substr(0, protocol::batch_header_size);
  for (int count = 0; count < 1100; ++count) bomb += mebibyte;
  reseal(bomb);
  const ScriptedBroker broker(serving(std::move(bomb)));

  const Error error = poll_error(broker.address());
  CHECK(error.code() == ErrorCode::corrupt_batch);
  CHECK_THAT(error.message(), mentions("268435456 bytes (decompressed.batch.max.bytes)") && mentions("t-0, offset 0"));
}

TEST_CASE("the limits on sizes can be set") {
  const std::string value(100'000, 'x');
  const auto config_with = [](const std::string& key, const std::string& bytes) {
    return ConsumerConfig::from_properties({{key, bytes}}).value();
  };
  const auto [key, codec] = GENERATE(table<std::string, Compression>(
      {{"receive.message.max.bytes", Compression::none}, {"decompressed.batch.max.bytes", Compression::zstd}}));
  const ScriptedBroker broker(serving(batch({value}, {.compression = codec})));
  CHECK_THAT(poll_error(broker.address(), config_with(key, "100000")).message(), mentions(key));
  CHECK(reader_of(broker.address(), config_with(key, "101000")).poll(60s).value().size() == 1);
}

TEST_CASE("the limit on headers can be lowered and raised") {
  const std::int32_t limit = GENERATE(64, 1'000'001);
  const ScriptedBroker broker(serving(batch_of_records({Record{.headers = std::vector<Header>(limit + 1)}})));
  const auto config_with = [](std::int32_t headers) {
    return ConsumerConfig::from_properties({{"record.headers.max", std::to_string(headers)}}).value();
  };
  CHECK_THAT(poll_error(broker.address(), config_with(limit)).message(),
             mentions("limit of " + std::to_string(limit) + " (record.headers.max)"));
  CHECK(reader_of(broker.address(), config_with(limit + 1)).poll(60s).value().size() == 1);
}

TEST_CASE("a fetch asks for no more than a response may hold") {
  std::atomic<std::int32_t> asked = 0;
  const ScriptedBroker broker([&asked, serve = serving(batch({"a"}))](const Received& request) {
    asked = request.as<protocol::FetchRequest>().max_bytes;
    return serve(request);
  });
  CHECK(reader_of(broker.address(), {.client = {.receive_message_max_bytes = 10'000}}).poll(60s).value().size() == 1);
  CHECK(asked == 5000);
}

}  // namespace
}  // namespace weir::test
