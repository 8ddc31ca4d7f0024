#include <optional>
#include <string>

#include <fmt/core.h>

#include "tests/streams/config/reading.hpp"

namespace weir::test::configs {
namespace {

template <class Config>
void check_refused(const std::string& key, const std::string& foreign, const std::string& usual,
                   const std::string& counterpart) {
  CAPTURE(key);
  CHECK_THAT(refusal<Config>(key + "=" + foreign), mentions("app.properties:1: " + key) && mentions(counterpart));
  CHECK(warnings<Config>(key + "=" + usual).empty());
}

TEST_CASE("A key that would change results is refused, unless it asks for what Weir does", "[config]") {
  const std::string kafka = "org.apache.kafka.";
  check_refused<streams::Config>("default.timestamp.extractor", kafka + "streams.processor.WallclockTimestampExtractor",
                                 kafka + "streams.processor.FailOnInvalidTimestamp", "Consumed::timestamp_extractor");
  check_refused<streams::Config>("topology.optimization", "all", "none", "repartition()");
  check_refused<streams::Config>("ensure.explicit.internal.resource.naming", "true", "false", "Materialized");
  check_refused<streams::Config>("default.dsl.store", "in_memory", "rocksDB", "Materialized");
  check_refused<streams::Config>("default.value.serde", "a.B", kafka + "common.serialization.Serdes$LongSerde",
                                 "Serde<T>");
  check_refused<streams::Config>("processor.wrapper.class", "a.B", "", "in code");
  check_refused<streams::Config>("producer.interceptor.classes", "a.B", "", "before send()");
  check_refused<ConsumerConfig>("interceptor.classes", "a.B", "", "after poll()");
  check_refused<ConsumerConfig>("topic.blacklist", "^secret", "", "pattern");
  check_refused<ConsumerConfig>("offset.store.method", "file", "broker", "seek()");
  check_refused<ConsumerConfig>("value.deserializer", "a.B", kafka + "common.serialization.StringDeserializer",
                                "in code");
  check_refused<ProducerConfig>("key.serializer", kafka + "common.serialization.LongSerializer",
                                kafka + "common.serialization.ByteArraySerializer", "in code");
  check_refused<ProducerConfig>("value.serializer.encoding", "UTF-16", "utf8", "in code");
  check_refused<ProducerConfig>("enable.gapless.guarantee", "true", "0", "transactional.id");
  check_refused<ProducerConfig>("topic.queuing.strategy", "lifo", "fifo", "order");
  check_refused<ProducerConfig>("transaction.two.phase.commit.enable", "true", "false", "transaction.timeout.ms");
  check_refused<ClientConfig>("plugin.library.paths", "monitoring", "", "in code");
  check_refused<ClientConfig>("test.mock.num.brokers", "3", "0", "real");
  check_refused<ClientConfig>("ssl.trustmanager.algorithm", "Spiffe", "PKIX", "ssl.truststore.location");
  CHECK_THAT(refusal<ClientConfig>("security.protocol=SASL_SSL\nsasl.oauthbearer.config=principal=a\n"
                                   "enable.sasl.oauthbearer.unsecure.jwt=false"),
             mentions("unsigned"));
  // As in Java, Streams has serdes and no serializers.
  CHECK(warnings<streams::Config>("value.serializer=a.B").empty());
}

TEST_CASE("librdkafka's memory limits are honoured, and the later spelling wins", "[config]") {
  CHECK(read<ProducerConfig>("buffer.memory=1\nqueue.buffering.max.kbytes=4194304").buffer_memory == 4LL << 30);
  CHECK(read<ProducerConfig>("queue.buffering.max.kbytes=2\nbuffer.memory=1").buffer_memory == 1);
  CHECK(read<ConsumerConfig>("queued.max.messages.kbytes=3").fetch_buffer_max_bytes == 3072);
  CHECK(main_consumer(application("queued.max.messages.kbytes=3")).fetch_buffer_max_bytes == 3072);
  CHECK_THAT(refusal<ProducerConfig>("queue.buffering.max.kbytes=0"), mentions("from 1"));
}

TEST_CASE("librdkafka's keys for logs, the offset store and new topics are honoured", "[config]") {
  CHECK(read<ClientConfig>("debug=broker,cgrp\nlog_level=3").log_level == LogLevel::debug);
  CHECK(read<ClientConfig>("log.level=off\ndebug=all").log_level == LogLevel::off);
  CHECK(read<ClientConfig>("log_level=3\ndebug=").log_level == LogLevel::error);
  CHECK(read<ConsumerConfig>("enable.auto.offset.store=false").enable_auto_commit);
  CHECK(!read<ProducerConfig>("allow.auto.create.topics=false").allow_auto_create_topics);
}

TEST_CASE("A compression level is that of the codec in use", "[config]") {
  const auto level = [](const std::string& text) { return read<ProducerConfig>(text).compression_level; };
  CHECK(level("compression.level=12") == 12);
  CHECK(level("compression.level=-1") == std::nullopt);
  CHECK(level("compression.zstd.level=-5\ncompression.gzip.level=9\ncompression.type=zstd") == -5);
  CHECK(level("compression.lz4.level=9\ncompression.type=lz4") == std::nullopt);
  CHECK_THAT(refusal<ProducerConfig>("compression.gzip.level=10"), mentions("to 9"));
}

TEST_CASE("A key whose effect would be missed is named, with what to use instead", "[config]") {
  CHECK_THAT(warnings<ProducerConfig>("queue.buffering.max.messages=5").at(0), mentions("set buffer.memory"));
  CHECK_THAT(warnings<streams::Config>("consumer.enable.partition.eof=true").at(0), mentions("current_lag()"));
  CHECK_THAT(warnings<streams::Config>("client.tag.zone=a").at(0), mentions("task_assignor"));
  CHECK_THAT(warnings<ClientConfig>("sasl.oauthbearer.client.secrt=hunter2").at(0),
             mentions("did you mean sasl.oauthbearer.client.secret") && !mentions("hunter2"));
  CHECK_THAT(warnings<ConsumerConfig>("spring.kafka.consumer.auto-offset-reset=earliest").at(0),
             mentions("spring.kafka.consumer.auto-offset-reset") && mentions("set auto.offset.reset"));
  CHECK_THAT(warnings<ConsumerConfig>("consumer.auto.offset.reset=earliest").at(0), mentions("only Streams"));
  CHECK(warnings<ConsumerConfig>("enable.partition.eof=false\nbatch.num.messages=5\nspring.datasource.url=x").empty());
}

TEST_CASE("Only the first hundred unknown keys are looked into", "[config]") {
  std::string text;
  for (int i = 0; i < 5'000; ++i) text += fmt::format("app.key{}=1\n", i);
  const Lines lines = warnings<ClientConfig>(text);
  CHECK(lines.size() == 101);
  CHECK(lines.back() == "ignoring 4900 more unknown keys");
  CHECK_THAT(refusal<ClientConfig>("log.level=off\n" + text + "secruity.protocol=SSL"), mentions("plaintext"));
}

}  // namespace
}  // namespace weir::test::configs
