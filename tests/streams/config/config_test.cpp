// All four configs are tested here, because one set of properties must serve them together.

#include <fstream>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "client/src/config/client_table.hpp"
#include "client/src/config/known_keys.hpp"
#include "client/src/config/validate.hpp"
#include "consumer/src/consumer_config.hpp"
#include "producer/src/base/producer_config.hpp"
#include "streams/src/config/streams_config.hpp"
#include "tests/streams/config/reading.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using test::mentions;
using namespace test::configs;

Lines assignor_names(const ConsumerConfig& config) {
  Lines names;
  for (const auto& factory : config.partition_assignment_strategy) names.push_back(factory()->name());
  return names;
}

TEST_CASE("Values are read in any letter case and with stray spaces", "[config]") {
  const auto config = read<ConsumerConfig>(
      "bootstrap.servers = a:1 , PLAINTEXT://b  [::1]:2,\n"
      "group.id = ledger\u00A0 \n auto.offset.reset: EARLIEST \n enable.auto.commit=False\n"
      "session.timeout.ms +6000\t\nisolation.level=Read_Committed\nsecurity.protocol=plaintext\nlog.level=DEBUG");
  CHECK(config.client.bootstrap_servers == Lines{"a:1", "PLAINTEXT://b", "[::1]:2"});
  CHECK(config.client.log_level == LogLevel::debug);
  CHECK(config.group_id == "ledger");
  CHECK(config.auto_offset_reset == OffsetReset::earliest);
  CHECK(!config.enable_auto_commit);
  CHECK(config.session_timeout == 6s);
  CHECK(config.isolation_level == IsolationLevel::read_committed);
  CHECK(consumer::validate(config));
  CHECK(read<ProducerConfig>("max.block.ms=9223372036854775807").max_block == std::chrono::years{100});
}

TEST_CASE("Assignors go by class or by short name", "[config]") {
  CHECK(assignor_names(read<ConsumerConfig>("partition.assignment.strategy=Range, round-robin,StickyAssignor,\\\n"
                                            "org.apache.kafka.clients.consumer.CooperativeStickyAssignor")) ==
        Lines{"range", "roundrobin", "sticky", "cooperative-sticky"});
  CHECK_THAT(refusal<ConsumerConfig>("partition.assignment.strategy=com.acme.RangeAssignor"),
             mentions("com.acme") && mentions("cooperative-sticky"));
  CHECK_THAT(refusal<ConsumerConfig>("partition.assignment.strategy="), mentions("empty"));
}

TEST_CASE("librdkafka's synonyms work, and the last one set wins", "[config]") {
  const auto consumer = read<ConsumerConfig>(
      "metadata.broker.list=a\nauto.offset.reset=smallest\nfetch.wait.max.ms=7\nsocket.send.buffer.bytes=0");
  CHECK(consumer.client.bootstrap_servers == Lines{"a"});
  CHECK(consumer.client.send_buffer_bytes == -1);
  CHECK(consumer.auto_offset_reset == OffsetReset::earliest);
  CHECK(consumer.fetch_max_wait == 7ms);

  Properties properties =
      file("compression.codec=lz4\nlinger.ms=1\nqueue.buffering.max.ms=2\nrequest.required.acks=-1");
  properties.set("compression.type", "ZSTD");
  const auto producer = ProducerConfig::from_properties(properties).value();
  CHECK(producer.compression_type == Compression::zstd);
  CHECK(producer.linger == 2ms);
  CHECK(producer.acks == Acks::all);
}

TEST_CASE("librdkafka's keys behind topic. are synonyms, and no configs of internal topics", "[config]") {
  const std::string text =
      "topic.auto.offset.reset=smallest\ntopic.request.required.acks=1\ntopic.message.timeout.ms=70000\n"
      "topic.partitioner=murmur2\ntopic.metadata.refresh.interval.ms=9\ntopic.compression.codec=lz4\n"
      "topic.queuing.strategy=fifo";
  CHECK(read<ConsumerConfig>(text).auto_offset_reset == OffsetReset::earliest);
  const auto producer = read<ProducerConfig>(text);
  CHECK(producer.acks == Acks::leader);
  CHECK(producer.delivery_timeout == 70s);
  CHECK(producer.partitioner == Partitioner::murmur2);
  CHECK(producer.compression_type == Compression::lz4);
  CHECK(producer.client.metadata_max_age == 9ms);
  CHECK(read<streams::Config>(text).topic_configs.empty());
  CHECK(read<streams::Config>("topic.auto.offset.reset=latest").auto_offset_reset == OffsetReset::latest);
  CHECK(read<ClientConfig>("topic.metadata.refresh.interval.ms=-1").metadata_max_age == std::chrono::years{100});
}

TEST_CASE("Values that other clients accept are accepted", "[config]") {
  CHECK(read<ProducerConfig>("linger.ms=0.5").linger == 1ms);
  CHECK(read<ProducerConfig>("linger.ms=.5").linger == 1ms);
  CHECK(read<ProducerConfig>("queue.buffering.max.ms=5.00").linger == 5ms);
  for (const std::string value : {"-0.5", ".", "1.x", "1.2.3", "2147483647.5"}) {
    CHECK_THAT(refusal<ProducerConfig>("linger.ms=" + value), mentions("a number from 0"));
  }
  CHECK(!read<ConsumerConfig>("enable.auto.commit=0\nenable.auto.offset.store=0").enable_auto_commit);
  CHECK(read<ConsumerConfig>("enable.auto.commit=1").enable_auto_commit);
  CHECK(read<ProducerConfig>("enable.idempotence=0").enable_idempotence == false);
  CHECK(!read<ConsumerConfig>("group.instance.id=").group_instance_id);
}

TEST_CASE("A security key that is not read never passes in silence", "[config]") {
  for (const std::string key : {"admin.security.protocol", "spring.kafka.security.protocol", "SECURITY_PROTOCOL"}) {
    CHECK_THAT(refusal<ProducerConfig>(key + "=SSL"), mentions(key) && mentions("would connect in plaintext"));
    CHECK_THAT(refusal<streams::Config>(key + "=SSL"), mentions("would connect in plaintext"));
    CHECK(warnings<ProducerConfig>(key + "=SSL\nsecurity.protocol=PLAINTEXT").size() == 1);
  }
  const std::string prefixed = "consumer.security.protocol=SASL_SSL";
  CHECK_THAT(refusal<ConsumerConfig>(prefixed), mentions("app.properties:1") && mentions("plain names"));
  CHECK(ConsumerConfig::from_properties(file("consumer.security.protocol=plaintext")));

  const std::string trust = "security.protocol=SSL\nconsumer.ssl.ca.location=a\nschema.registry.ssl.ca.location=b";
  CHECK(warnings<ConsumerConfig>(trust).size() == 1);
  CHECK(warnings<streams::Config>(trust).empty());
  CHECK_THAT(warnings<ClientConfig>("security.protocol=SSL\nsasl.kerberos.kinit.cmd=a").at(0),
             mentions("no command is run"));
  CHECK_THAT(warnings<ClientConfig>("security.protocol=SASL_SSL\nsasl.mechanism=SCRAM").at(0),
             mentions("app.properties:2") && mentions("not built in"));
}

TEST_CASE("A bad value is named with its origin, its key and what is allowed", "[config]") {
  CHECK(refusal<ProducerConfig>("\nacks=2") == R"(app.properties:2: acks is "2", but must be all, 1 or 0)");
  for (const std::string value : {"0", "-5", "ten", "1.5", "10 # records", "2147483648", "+-1"}) {
    CHECK(refusal<ConsumerConfig>("max.poll.records=" + value) ==
          "app.properties:1: max.poll.records is \"" + value + "\", but must be an integer from 1 to 2147483647");
  }
  CHECK_THAT(refusal<ConsumerConfig>("check.crcs=yes"), mentions("true or false"));
  CHECK_THAT(refusal<ConsumerConfig>("group.instance.id=a b"), mentions("letters"));
  CHECK_THAT(refusal<ClientConfig>("bootstrap.servers=a:1,b:x"), mentions(R"("b:x" does not end with a port)"));
  CHECK_THAT(refusal<streams::Config>("producer.linger.ms=soon"), mentions(R"(producer.linger.ms is "soon")"));
  CHECK_THAT(refusal<streams::Config>("replication.factor=0"), mentions("-1 or at least 1"));
  CHECK(refusal<ConsumerConfig>("\n\nsession.timeout.ms=2000") ==
        R"(app.properties:3: heartbeat.interval.ms is "3000", but must be less than session.timeout.ms; )"
        R"(session.timeout.ms is "2000")");
}

TEST_CASE("Typed configs pass the same checks", "[config]") {
  CHECK(client::validate(some_cluster()));
  CHECK(problem(client::validate({})) == "bootstrap.servers is empty, but must be a list of host:port");
  CHECK_THAT(problem(consumer::validate({})), mentions("bootstrap.servers"));
  CHECK_THAT(problem(consumer::validate({.client = some_cluster(), .session_timeout = 3s})), mentions("heartbeat"));
  CHECK_THAT(problem(consumer::validate({.client = some_cluster(), .max_poll_interval = 1000h})),
             mentions("2147483647"));
  CHECK_THAT(problem(consumer::validate({.client = some_cluster(), .partition_assignment_strategy = {nullptr}})),
             mentions("null"));
  CHECK_THAT(problem(producer::validate({.client = some_cluster(), .compression_type = Compression{9}})),
             mentions("compression.type"));
  CHECK_THAT(problem(producer::validate({.client = some_cluster(), .linger = 100s})), mentions("delivery.timeout.ms"));

  streams::Config config{.client = some_cluster()};
  CHECK_THAT(problem(validate(config)), mentions("application.id is empty"));
  config.application_id = "app";
  CHECK(validate(config));
  config.restore_consumer.max_poll_records = 0;
  CHECK_THAT(problem(validate(config)), mentions("restore consumer: max.poll.records"));
}

TEST_CASE("Idempotence is on unless other settings rule it out", "[config]") {
  const auto idempotent = [](std::string_view text) { return producer::is_idempotent(read<ProducerConfig>(text)); };
  CHECK(idempotent(""));
  CHECK(!idempotent("acks=1\nmax.in.flight=9"));
  CHECK(!idempotent("retries=0"));
  CHECK(!idempotent("enable.idempotence=false"));
  CHECK_THAT(refusal<ProducerConfig>("enable.idempotence=true\nacks=1"), mentions("acks is \"1\""));
  CHECK_THAT(refusal<ProducerConfig>("enable.idempotence=true\nretries=0"), mentions("retries"));
  CHECK_THAT(refusal<ProducerConfig>("enable.idempotence=true\nmax.in.flight=6"), mentions("at most 5"));
  const auto capped = read<ProducerConfig>("max.in.flight.requests.per.connection=1000000");
  CHECK(capped.max_in_flight_requests_per_connection == 5);
  CHECK(producer::is_idempotent(capped));
  CHECK(read<ProducerConfig>("acks=1\nmax.in.flight=9").max_in_flight_requests_per_connection == 9);
}

TEST_CASE("Of the delivery and request timeouts, the unset one gives way", "[config]") {
  CHECK(read<ProducerConfig>("request.timeout.ms=200000").delivery_timeout == 200'005ms);
  CHECK(read<ProducerConfig>("message.timeout.ms=5000").client.request_timeout == 4'995ms);
  CHECK_THAT(refusal<ProducerConfig>("delivery.timeout.ms=5000\nrequest.timeout.ms=5000"), mentions("at least"));
  CHECK_THAT(refusal<ProducerConfig>("delivery.timeout.ms=5"), mentions("linger.ms"));
  CHECK(validate(read<streams::Config>("bootstrap.servers=a\napplication.id=b\ndelivery.timeout.ms=5000")));
}

TEST_CASE("A guarantee that cannot be honoured is an error", "[config]") {
  for (const std::string line :
       {"session.timeout.ms=9000", "heartbeat.interval.ms=1000", "partition.assignment.strategy=sticky"}) {
    CHECK_THAT(refusal<ConsumerConfig>("group.protocol=consumer\n" + line),
               mentions(line.substr(0, line.find('='))) && mentions("the broker decides"));
  }
  CHECK_THAT(refusal<ConsumerConfig>("auto.offset.reset=by_duration:PT1H"), mentions("by_duration is not supported"));
  CHECK_THAT(refusal<streams::Config>("transactional.id=t"), mentions("Streams alone"));
  CHECK_THAT(refusal<streams::Config>("producer.partitioner=consistent"), mentions("murmur2_random"));
  CHECK_THAT(refusal<ProducerConfig>("transactional.id=t\nenable.idempotence=false"), mentions("transactional"));
  CHECK_THAT(refusal<ProducerConfig>("transactional.id=t\nacks=1"), mentions("acks"));
  CHECK_THAT(refusal<streams::Config>("processing.guarantee=exactly_once"), mentions("exactly_once_v2"));
  CHECK_THAT(refusal<streams::Config>("restore.consumer.ssl.crl.location=x"), mentions("revocation"));
  CHECK_THAT(refusal<ProducerConfig>("partitioner.class=com.acme.ByRegion"), mentions("custom_partitioner"));
  CHECK(read<ProducerConfig>("partitioner.ignore.keys=true").partitioner == Partitioner::random);
}

TEST_CASE("One file serves every client, and only an unknown key draws a warning", "[config]") {
  const std::string shared =
      "bootstrap.servers=a\ngroup.id=g\nacks=all\napplication.id=app\nconsumer.max.poll.records=7\n"
      "use.latest.version=true\nschema.registry.url=x\nmetrics.num.samples=3\nsocket.keepalive.enable=true\n"
      "consumer.schema.registry.ssl.truststore.location=x\nbasic.auth.user.info=a:b\nbearer.auth.client.secret=c\n"
      "value.schema.id.serializer=x\nuse.latest.with.metadata=a=b\nlatest.cache.ttl.sec=1\nrule.executors=x\n";
  CHECK(warnings<ClientConfig>(shared).empty());
  CHECK(warnings<ConsumerConfig>(shared + "transactional.id=t").empty());
  CHECK(warnings<ProducerConfig>(shared + "group.protocol=consumer").empty());
  CHECK(warnings<streams::Config>(shared).empty());
  CHECK(read<ConsumerConfig>(shared).max_poll_records == 500);

  CHECK(warnings<streams::Config>("sesion.timeout.ms=1\nproducer.linger.sm=1\nGROUP_ID=g\nzebra=1") ==
        Lines{R"(app.properties:1: ignoring the unknown key "sesion.timeout.ms"; did you mean session.timeout.ms?)",
              R"(app.properties:2: ignoring the unknown key "producer.linger.sm"; did you mean producer.linger.ms?)",
              R"(app.properties:3: ignoring the unknown key "GROUP_ID"; did you mean group.id?)",
              R"(app.properties:4: ignoring the unknown key "zebra")"});
}

TEST_CASE("Secrets reach no warning or error", "[config]") {
  const Lines lines = warnings<ConsumerConfig>(
      "security.protocol=SSL\nsasl.password=hunter2\nsasl.pasword=hunter2\nsasl.jaas.config=a.PlainLoginModule "
      "required;\n "
      "password=\"hunter2\";\n"
      "hunter2\nMIIEhunter2Qg==");
  CHECK(lines.size() == 4);
  for (const std::string& line : lines) CHECK_THAT(line, !mentions("hunter2"));
  CHECK_THAT(refusal<ProducerConfig>("acks=all\\\nsasl.password=hunter2"), !mentions("hunter2"));
  CHECK_THAT(refusal<ProducerConfig>("acks=all\\\nsasl.password=x@hunter2"), !mentions("hunter2"));
  CHECK_THAT(refusal<ProducerConfig>("bootstrap.servers=kafka://me:hunter2@a:1"), !mentions("hunter2"));
  for (const char* separator : {"=", ":", ": ", " ", "\t", " = "}) {
    for (const char* line : {"sasl.mechanism: PLAIN ", "client.id a", "bootstrap.servers=a.b:1,"}) {
      CHECK_THAT(refusal<ProducerConfig>(fmt::format("{}\\\nsasl.password{}hunter2", line, separator)),
                 mentions("backslash") && !mentions("hunter2"));
    }
    CHECK_THAT(refusal<ProducerConfig>(fmt::format("acks all\\\nvault.token{}hunter2", separator)),
               !mentions("hunter2"));
  }
  CHECK_THAT(refusal<ClientConfig>("bootstrap.servers=a.b:70000"), mentions("a.b:70000"));
}

TEST_CASE("Streams gives its clients its own defaults", "[config]") {
  auto config = read<streams::Config>(
      "bootstrap.servers=a\napplication.id=app\ngroup.id=other\nenable.auto.commit=true\ngroup.instance.id=host");
  config.client.request_timeout = 7s;
  CHECK(commit_interval_of(config) == 100ms);

  const ConsumerConfig main = main_consumer(config);
  CHECK(main.client.client_id == "thread-consumer");
  CHECK(main.client.bootstrap_servers == Lines{"a"});
  CHECK(main.client.request_timeout == 7s);
  CHECK(main.group_id == "app");
  CHECK(main.group_instance_id == "host-2");
  CHECK(main.auto_offset_reset == OffsetReset::earliest);
  CHECK(main.max_poll_records == 1'000);
  CHECK(!main.enable_auto_commit);
  CHECK(!main.allow_auto_create_topics);
  CHECK(assignor_names(main) == Lines{"cooperative-sticky"});

  const ConsumerConfig restore = restore_consumer_config(config, "thread");
  CHECK(restore.group_id.empty());
  CHECK(!restore.group_instance_id);
  CHECK(restore.auto_offset_reset == OffsetReset::none);
  CHECK(producer_config(config, "thread").linger == 100ms);
}

TEST_CASE("Exactly-once is the default, and both guarantees read only committed records", "[config]") {
  const bool is_default = GENERATE(true, false);
  const std::string guarantee = is_default ? "" : "processing.guarantee=at_least_once\n";
  const auto config = application(guarantee + "global.consumer.max.poll.records=3");
  CHECK(validate(config));
  CHECK_THAT(refusal<streams::Config>(guarantee + "isolation.level=read_uncommitted"), mentions("read_committed"));
  CHECK(is_exactly_once(config) == is_default);
  CHECK(commit_interval_of(config) == (is_default ? 100ms : 1000ms));
  const ConsumerConfig global = global_consumer_config(config, "thread");
  CHECK(global.max_poll_records == 3);
  for (const ConsumerConfig& consumer : {main_consumer(config), restore_consumer_config(config, "thread"), global}) {
    CHECK(consumer.isolation_level == IsolationLevel::read_committed);
  }
}

TEST_CASE("The commit interval and the transaction timeout make room for each other", "[config]") {
  using Times = std::pair<std::chrono::milliseconds, std::chrono::milliseconds>;
  const auto times = [](const std::string& text) {
    const auto config = application(text);
    CHECK(validate(config));
    return Times(commit_interval_of(config), producer_config(config, "thread").transaction_timeout);
  };
  CHECK(times("") == Times(100ms, 10s));
  CHECK(times("commit.interval.ms=5000") == Times(5s, 10s));
  CHECK(times("commit.interval.ms=30000") == Times(30s, 60s));
  CHECK(times("commit.interval.ms=9223372036854775807") == Times(450s, 900s));
  CHECK(times("commit.interval.ms=30000\ntransaction.timeout.ms=20000") == Times(10s, 20s));
  CHECK(times("commit.interval.ms=3600000\nprocessing.guarantee=at_least_once").first == 1h);
}

TEST_CASE("Producer settings that rule out transactions hold only under at-least-once", "[config]") {
  const auto text = GENERATE(as<std::string>(), "acks=1", "producer.acks=0", "retries=0",
                             "enable.idempotence=false\nmax.in.flight=9");
  CHECK(validate(application(text)));
  CHECK(producer::is_idempotent(producer_config(application(text), "thread")));
  CHECK(
      !producer::is_idempotent(producer_config(application(text + "\nprocessing.guarantee=at_least_once"), "thread")));
}

TEST_CASE("The parts of the stores' memory fit in the whole", "[config]") {
  const auto small = application("statestore.memory.max.bytes=16000000");
  CHECK(small.statestore_cache_max_bytes + small.statestore_uncommitted_max_bytes <= 8'000'000);
  CHECK(application("statestore.cache.max.bytes=1000000000").statestore_memory_max_bytes > 1'100'000'000);
  CHECK_THAT(refusal<streams::Config>("statestore.memory.max.bytes=9000000\ncache.max.bytes.buffering=9000000"),
             mentions("statestore.memory.max.bytes"));
}

TEST_CASE("Error handlers go by short name or by Java's class", "[config]") {
  using streams::Handling;
  const std::string java =
      "processing.exception.handler=org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler\n";
  const auto config = application(java + "default.deserialization.exception.handler=skip");
  CHECK(config.deserialization_exception_handler.always() == Handling::skip);
  CHECK(config.processing_exception_handler.always() == Handling::skip);
  CHECK(config.production_exception_handler.always() == Handling::fail);
  CHECK(application(java + "errors.dead.letter.queue.topic.name=d").processing_exception_handler.always() ==
        Handling::dead_letter);
  CHECK_THAT(refusal<streams::Config>("production.exception.handler=com.acme.Mine"), mentions("dead-letter"));
  CHECK_THAT(refusal<streams::Config>("production.exception.handler=dead-letter"), mentions("queue.topic.name"));
  CHECK_THAT(refusal<streams::Config>("application.server=host"), mentions("host:port"));
  CHECK(application("application.server=[::1]:80").application_server == "[::1]:80");
}

TEST_CASE("The narrowest of Streams' prefixes wins", "[config]") {
  const auto config = read<streams::Config>(
      "main.consumer.max.poll.records=1\nconsumer.max.poll.records=2\nmax.poll.records=3\nfetch.min.bytes=4\n"
      "bootstrap.servers=a\nproducer.request.timeout.ms=30000\nrequest.timeout.ms=5000\nlinger.ms=6\n"
      "consumer.auto.offset.reset=latest");
  const ConsumerConfig main = main_consumer(config);
  const ConsumerConfig restore = restore_consumer_config(config, "thread");
  const ProducerConfig producer = producer_config(config, "thread");
  CHECK(main.max_poll_records == 1);
  CHECK(restore.max_poll_records == 2);
  CHECK(restore.fetch_min_bytes == 4);
  CHECK(main.auto_offset_reset == OffsetReset::latest);
  CHECK(main.client.request_timeout == 5s);
  CHECK(producer.client.request_timeout == 30s);
  CHECK(producer.linger == 6ms);
}

TEST_CASE("Streams' clients share its login and token callback", "[config]") {
  auto config = read<streams::Config>("security.protocol=SASL_SSL\nsasl.password=p\nproducer.request.timeout.ms=9");
  config.client.sasl.token_callback = [](const std::stop_token&) { return OAuthToken{"t"}; };
  for (const ClientConfig& client : {main_consumer(config).client, producer_config(config, "thread").client}) {
    CHECK(client.sasl.password == "p");
    CHECK(client.sasl.token_callback);
  }
}

TEST_CASE("Keys that start with topic. are for internal topics", "[config]") {
  const auto config = read<streams::Config>("topic.min.insync.replicas = 2 \ntopic.metadata.refresh.interval.ms=1");
  CHECK(config.topic_configs == std::map<std::string, std::string>{{"min.insync.replicas", "2"}});
}

TEST_CASE("A typed override of one inner client changes only what it names", "[config]") {
  streams::Config config{.client = some_cluster(), .application_id = "app", .consumer = {.session_timeout = 6s}};
  config.client.retry_backoff = 1ms;
  config.consumer.client.request_timeout = 2s;
  const ConsumerConfig main = main_consumer(config);
  CHECK(main.auto_offset_reset == OffsetReset::earliest);
  CHECK(main.client.bootstrap_servers == config.client.bootstrap_servers);
  CHECK(main.client.retry_backoff == 1ms);
  CHECK(main.client.request_timeout == 2s);
  CHECK(producer_config(config, "thread").client.request_timeout == 30s);
}

std::string reference(const client::Table& table) {
  std::string text = "| Key | Default | Allowed | Meaning |\n|---|---|---|---|\n";
  for (const client::Key& key : table.keys) {
    const std::string value = key.setting.show();
    text += fmt::format("| `{}` | {} | {} | {}", key.name, value.empty() ? "unset" : "`" + value + "`",
                        key.setting.allowed, key.description);
    for (const std::string_view synonym : key.synonyms) text += fmt::format(" Also `{}`.", synonym);
    text += " |\n";
  }
  text += "\n";
  for (const client::Rule& rule : table.rules) {
    text += fmt::format("- `{}` must be {}.\n", rule.keys.front(), rule.requirement);
  }
  text += "\n| Draws a warning | Instead |\n|---|---|\n";
  for (const client::IdleKey& key : table.idle_keys) {
    text += fmt::format("| `{}{}` | {} |\n", key.name, key.name.ends_with('.') ? "*" : "", key.instead);
  }
  return text;
}

TEST_CASE("Every key is known to all clients and is on the reference page", "[config]") {
  std::ifstream source(test::source_path("docs/configuration.md"));
  const std::string page(std::istreambuf_iterator<char>(source), {});
  ConsumerConfig consumer;
  ProducerConfig producer;
  streams::Config streams;
  std::set<std::string> names;
  for (const client::Table& table :
       {client::table_of(consumer.client), consumer::table_of(consumer) + consumer::deserializer_table(),
        producer::table_of(producer) + producer::serializer_table(), streams::table_of(streams)}) {
    for (const client::Key& key : table.keys) {
      names.emplace(key.name);
      for (const std::string_view synonym : key.synonyms) names.emplace(synonym);
    }
    for (const client::IdleKey& key : table.idle_keys) {
      if (!key.name.ends_with('.')) names.emplace(key.name);
    }
    const std::string expected = reference(table);
    const bool is_current = page.find(expected) != std::string::npos;
    // Printed raw, because Catch wraps long lines.
    if (!is_current) fmt::print("docs/configuration.md must contain:\n\n{}\n", expected);
    CHECK(is_current);
  }
  // A key that is listed but in no table would be ignored in silence.
  for (const std::string& name : client::keys_in_tables()) {
    CAPTURE(name);
    CHECK(names.erase(name) == 1);
  }
  CHECK(names == std::set<std::string>());
}

}  // namespace
}  // namespace weir
