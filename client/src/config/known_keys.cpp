#include "client/src/config/known_keys.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>

#include "client/src/config/text.hpp"
#include "client/src/logger.hpp"

namespace weir::client {
namespace {

// Keys that only Weir has.
constexpr std::string_view weir_keys = R"(
    allow.missing.changelogs decompressed.batch.max.bytes fetch.buffer.max.bytes group.member.max.bytes log.level
    max.timestamp.ahead.ms record.headers.max refill.changelogs statestore.memory.max.bytes)";

// Java's consumer, producer and admin client.
constexpr std::string_view java_client_keys = R"(
    acks allow.auto.create.topics auto.commit.interval.ms auto.include.jmx.reporter auto.offset.reset batch.size
    bootstrap.controllers bootstrap.resolve.timeout.ms bootstrap.servers buffer.memory
    buffer.memory.allocation.strategy check.crcs client.dns.lookup client.id client.rack compression.gzip.level
    compression.lz4.level compression.type compression.zstd.level config.providers connections.max.idle.ms
    default.api.timeout.ms delivery.timeout.ms enable.auto.commit enable.idempotence enable.metrics.push
    exclude.internal.topics fetch.max.bytes fetch.max.wait.ms fetch.min.bytes group.id group.instance.id
    group.protocol group.remote.assignor heartbeat.interval.ms interceptor.classes isolation.level key.deserializer
    key.serializer linger.ms max.block.ms max.in.flight.requests.per.connection max.partition.fetch.bytes
    max.poll.interval.ms max.poll.records max.request.size metadata.cluster.check.enable metadata.max.age.ms
    metadata.max.idle.ms metadata.recovery.rebootstrap.trigger.ms metadata.recovery.strategy metric.reporters
    metrics.num.samples metrics.recording.level metrics.sample.window.ms partition.assignment.strategy
    partitioner.adaptive.partitioning.enable partitioner.availability.timeout.ms partitioner.class
    partitioner.ignore.keys partitioner.rack.aware receive.buffer.bytes reconnect.backoff.max.ms reconnect.backoff.ms
    request.timeout.ms retries retry.backoff.max.ms retry.backoff.ms sasl.client.callback.handler.class
    sasl.jaas.config sasl.mechanism security.protocol security.providers send.buffer.bytes session.timeout.ms
    share.acknowledgement.mode share.acquire.mode socket.connection.setup.timeout.max.ms
    socket.connection.setup.timeout.ms ssl.cipher.suites ssl.enabled.protocols ssl.endpoint.identification.algorithm
    ssl.engine.factory.class ssl.key.password ssl.keymanager.algorithm ssl.keystore.certificate.chain ssl.keystore.key
    ssl.keystore.location ssl.keystore.password ssl.keystore.type ssl.protocol ssl.provider
    ssl.secure.random.implementation ssl.trustmanager.algorithm ssl.truststore.certificates ssl.truststore.location
    ssl.truststore.password ssl.truststore.type transaction.timeout.ms transaction.two.phase.commit.enable
    transactional.id value.deserializer value.serializer)";

// Kafka Streams.
constexpr std::string_view java_streams_keys = R"(
    acceptable.recovery.lag allow.os.group.write.access application.id application.server
    buffered.records.per.partition built.in.metrics.version cache.max.bytes.buffering commit.interval.ms
    default.client.supplier default.deserialization.exception.handler default.dsl.store
    default.interactive.query.isolation.level default.key.serde default.list.key.serde.inner
    default.list.key.serde.type default.list.value.serde.inner default.list.value.serde.type
    default.production.exception.handler default.timestamp.extractor default.value.serde
    deserialization.exception.handler dsl.store.format dsl.store.suppliers.class enable.transactional.statestores
    emit.interval.ms ensure.explicit.internal.resource.naming errors.dead.letter.queue.topic.name
    log.summary.interval.ms
    max.task.idle.ms max.warmup.replicas num.standby.replicas num.stream.threads poll.ms probing.rebalance.interval.ms
    processing.exception.handler processing.exception.handler.global.enabled processing.guarantee
    processor.wrapper.class production.exception.handler repartition.purge.interval.ms replication.factor
    rocksdb.config.setter state.cleanup.delay.ms state.cleanup.dir.max.age.ms state.dir statestore.cache.max.bytes
    statestore.uncommitted.max.bytes task.assignor.class task.timeout.ms topology.description.push.enabled
    topology.optimization upgrade.from window.size.ms windowed.inner.class.serde
    windowstore.changelog.additional.retention.ms)";

// librdkafka's own names.
constexpr std::string_view librdkafka_keys = R"(
    api.version.fallback.ms api.version.request api.version.request.timeout.ms auto.commit.enable batch.num.messages
    broker.address.family broker.address.ttl broker.version.fallback builtin.features client.software.name
    client.software.version compression.codec compression.level coordinator.query.interval.ms debug
    delivery.report.only.error enable.auto.offset.store enable.gapless.guarantee enable.partition.eof
    enable.sasl.oauthbearer.unsecure.jwt enable.ssl.certificate.verification fetch.error.backoff.ms
    fetch.message.max.bytes fetch.queue.backoff.ms fetch.wait.max.ms group.protocol.type log.connection.close
    log.queue log.thread.name log_level max.in.flight message.copy.max.bytes message.max.bytes
    message.send.max.retries message.timeout.ms metadata.broker.list partitioner plugin.library.paths
    queue.buffering.backpressure.threshold queue.buffering.max.kbytes queue.buffering.max.messages
    queue.buffering.max.ms queued.max.messages.kbytes queued.min.messages receive.message.max.bytes
    request.required.acks sasl.mechanisms sasl.password sasl.username socket.keepalive.enable socket.max.fails
    socket.nagle.disable socket.receive.buffer.bytes socket.send.buffer.bytes socket.timeout.ms
    ssl.ca.certificate.stores ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem ssl.crl.location
    ssl.curves.list ssl.engine.location ssl.key.location ssl.key.pem ssl.providers ssl.sigalgs.list
    statistics.interval.ms sticky.partitioning.linger.ms)";

// What librdkafka reads behind "topic.", except compression.type, which topics have too.
constexpr std::string_view librdkafka_topic_keys = R"(
    acks auto.commit.enable auto.commit.interval.ms auto.offset.reset blacklist compression.codec compression.level
    consume.callback.max.messages delivery.timeout.ms enable.auto.commit message.timeout.ms
    metadata.propagation.max.ms metadata.refresh.fast.cnt metadata.refresh.fast.interval.ms
    metadata.refresh.interval.ms metadata.refresh.sparse offset.store.method offset.store.path
    offset.store.sync.interval.ms partitioner produce.offset.report queuing.strategy request.required.acks
    request.timeout.ms)";

// Serializers and converters.
constexpr std::string_view serializer_keys = R"(
    auto.register.schemas key.converter key.subject.name.strategy latest.compatibility.strict normalize.schemas
    use.latest.version use.schema.id value.converter value.subject.name.strategy)";

// Every key that starts with one of these is somebody else's, or names something of the user's own.
constexpr std::string_view open_families = R"(
    avro. basic.auth. bearer.auth. client.tag. config.providers. confluent. internal. json. kcat. key.converter.
    key.deserializer. key.serializer. rack.aware.assignment. sasl.kerberos. sasl.login. sasl.oauthbearer.
    schema.registry. specific. spring. topic. value.converter. value.deserializer. value.serializer.)";

constexpr std::array<std::string_view, 6> streams_prefixes{"consumer.",        "main.consumer.", "restore.consumer.",
                                                           "global.consumer.", "producer.",      "admin."};

using Names = std::set<std::string, std::less<>>;

const Names& known_names() {
  static const Names names = [] {
    Names all;
    for (const auto list : {weir_keys, java_client_keys, java_streams_keys, librdkafka_keys, serializer_keys}) {
      for (std::string& name : split_list(list)) all.insert(std::move(name));
    }
    return all;
  }();
  return names;
}

/// Gives up, and returns `too_far`, once the distance cannot be less.
std::size_t edit_distance(std::string_view from, std::string_view to, std::size_t too_far) {
  if (from.size() >= to.size() + too_far || to.size() >= from.size() + too_far) return too_far;
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replace = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replace, row[i] + 1, row[i - 1] + 1});
    }
    if (std::ranges::min(row) >= too_far) return too_far;
  }
  return row.back();
}

/// Empty if no known key is close enough to be what was meant.
std::optional<std::string> nearest_key(std::string_view key) {
  constexpr std::size_t longest_plausible = 80;
  if (key.size() > longest_plausible) return std::nullopt;
  std::string plain = plain_spelling(key);
  const std::string_view prefix = streams_prefix_of(plain);
  plain.erase(0, prefix.size());

  std::optional<std::string> nearest;
  std::size_t least = std::max<std::size_t>(2, plain.size() / 3) + 1;
  for (const std::string& name : known_names()) {
    if (const std::size_t distance = edit_distance(plain, name, least); distance < least) {
      least = distance;
      nearest = std::string(prefix) + name;
    }
  }
  return nearest;
}

/// A line of a password or private key that has lost its backslash reads as a key, and must not be repeated.
bool looks_like_a_setting(std::string_view key, std::string_view value) {
  const bool dotted = key.find('.') != std::string_view::npos;
  return !value.empty() && std::ranges::all_of(key, [&](char c) {
    return absl::ascii_islower(c) || c == '.' || c == '_' || c == '-' || (dotted && absl::ascii_isalnum(c));
  });
}

}  // namespace

bool is_known_key(std::string_view key) {
  static const std::vector<std::string> families = split_list(open_families);
  key.remove_prefix(streams_prefix_of(key).size());
  return known_names().contains(key) ||
         std::ranges::any_of(families, [&](const std::string& family) { return key.starts_with(family); });
}

bool is_librdkafka_topic_key(std::string_view key) {
  static const std::vector<std::string> names = split_list(librdkafka_topic_keys);
  constexpr std::string_view prefix = "topic.";
  return key.starts_with(prefix) && std::ranges::count(names, key.substr(prefix.size())) > 0;
}

std::string_view streams_prefix_of(std::string_view key) {
  const auto found = std::ranges::find_if(streams_prefixes, [&](auto prefix) { return key.starts_with(prefix); });
  return found == streams_prefixes.end() ? "" : *found;
}

std::string plain_spelling(std::string_view key) {
  std::string plain = absl::AsciiStrToLower(std::string(key));
  std::ranges::replace_if(plain, [](char c) { return c == '_' || c == '-'; }, '.');
  return plain;
}

void warn_of_unknown_keys(const Properties& properties, const ClientConfig& config) {
  const Logger log(config, "config");
  for (const Properties::Entry& entry : properties.entries()) {
    const std::string_view key = trim(entry.key);
    if (is_known_key(key)) continue;
    const std::string origin = entry.origin.empty() ? "" : entry.origin + ": ";
    if (const auto nearest = nearest_key(key)) {
      log.warn("{}ignoring the unknown key {}; did you mean {}?", origin, quote(key), *nearest);
    } else if (looks_like_a_setting(key, entry.value)) {
      log.warn("{}ignoring the unknown key {}", origin, quote(key));
    } else {
      log.warn("{}ignoring an unknown key, not shown in case it is part of a secret", origin);
    }
  }
}

}  // namespace weir::client
