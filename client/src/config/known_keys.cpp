#include "client/src/config/known_keys.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>

#include <absl/strings/ascii.h>

#include "client/src/config/text.hpp"

namespace weir::client {
namespace {

// Every key of Java's clients, of Kafka Streams and of librdkafka is in exactly one of the next two lists, or in a
// family.

// Those that some client's table honours, refuses or warns of. Weir's own are among them.
constexpr std::string_view table_keys = R"(
    acceptable.recovery.lag acks allow.auto.create.topics allow.missing.changelogs allow.os.group.write.access
    application.id application.server auto.commit.enable auto.commit.interval.ms auto.offset.reset batch.num.messages
    batch.size bootstrap.controllers bootstrap.servers broker.address.family buffer.memory
    buffered.records.per.partition cache.max.bytes.buffering check.crcs client.dns.lookup client.id client.rack
    commit.interval.ms compression.codec compression.gzip.level compression.level compression.lz4.level
    compression.type compression.zstd.level config.providers connections.max.idle.ms debug
    decompressed.batch.max.bytes default.api.timeout.ms default.client.supplier
    default.deserialization.exception.handler default.dsl.store default.interactive.query.isolation.level
    default.key.serde default.production.exception.handler default.timestamp.extractor default.value.serde
    delivery.report.only.error delivery.timeout.ms deserialization.exception.handler deserializer.encoding
    dsl.store.format dsl.store.suppliers.class emit.interval.ms enable.auto.commit enable.auto.offset.store
    enable.gapless.guarantee enable.idempotence enable.partition.eof enable.sasl.oauthbearer.unsecure.jwt
    enable.ssl.certificate.verification ensure.explicit.internal.resource.naming errors.dead.letter.queue.topic.name
    exclude.internal.topics fetch.buffer.max.bytes fetch.max.bytes fetch.max.wait.ms fetch.message.max.bytes
    fetch.min.bytes fetch.wait.max.ms group.id group.instance.id group.member.max.bytes group.protocol
    group.protocol.type group.remote.assignor heartbeat.interval.ms https.ca.location https.ca.pem
    interceptor.classes isolation.level key.deserializer key.deserializer.encoding key.serializer
    key.serializer.encoding linger.ms log.level log_level max.block.ms max.in.flight
    max.in.flight.requests.per.connection max.partition.fetch.bytes max.poll.interval.ms max.poll.records
    max.request.size max.task.idle.ms max.timestamp.ahead.ms max.warmup.replicas message.max.bytes
    message.send.max.retries message.timeout.ms metadata.broker.list metadata.cluster.check.enable
    metadata.max.age.ms metadata.max.idle.ms metadata.recovery.rebootstrap.trigger.ms metadata.recovery.strategy
    metric.reporters num.standby.replicas num.stream.threads offset.store.method partition.assignment.strategy
    partitioner partitioner.class partitioner.ignore.keys partitioner.rack.aware plugin.library.paths poll.ms
    probing.rebalance.interval.ms processing.exception.handler processing.exception.handler.global.enabled
    processing.guarantee processor.wrapper.class production.exception.handler queue.buffering.max.kbytes
    queue.buffering.max.messages queue.buffering.max.ms queued.max.messages.kbytes queued.min.messages
    queuing.strategy receive.buffer.bytes receive.message.max.bytes reconnect.backoff.max.ms reconnect.backoff.ms
    record.headers.max refill.changelogs repartition.purge.interval.ms replication.factor request.required.acks
    request.timeout.ms retries retry.backoff.max.ms retry.backoff.ms rocksdb.config.setter
    sasl.client.callback.handler.class sasl.jaas.config sasl.kerberos.keytab sasl.kerberos.kinit.cmd
    sasl.kerberos.principal sasl.kerberos.service.name sasl.login.callback.handler.class sasl.login.class
    sasl.login.connect.timeout.ms sasl.login.read.timeout.ms sasl.login.refresh.window.factor
    sasl.login.retry.backoff.max.ms sasl.login.retry.backoff.ms sasl.mechanism sasl.mechanisms
    sasl.oauthbearer.assertion.algorithm sasl.oauthbearer.assertion.claim.aud
    sasl.oauthbearer.assertion.claim.exp.seconds sasl.oauthbearer.assertion.claim.iss
    sasl.oauthbearer.assertion.claim.jti.include sasl.oauthbearer.assertion.claim.nbf.seconds
    sasl.oauthbearer.assertion.claim.sub sasl.oauthbearer.assertion.file sasl.oauthbearer.assertion.jwt.template.file
    sasl.oauthbearer.assertion.private.key.file sasl.oauthbearer.assertion.private.key.passphrase
    sasl.oauthbearer.assertion.private.key.pem sasl.oauthbearer.assertion.template.file
    sasl.oauthbearer.client.credentials.client.id sasl.oauthbearer.client.credentials.client.secret
    sasl.oauthbearer.client.id sasl.oauthbearer.client.secret sasl.oauthbearer.config sasl.oauthbearer.extensions
    sasl.oauthbearer.grant.type sasl.oauthbearer.header.urlencode sasl.oauthbearer.jwt.retriever.class
    sasl.oauthbearer.jwt.validator.class sasl.oauthbearer.metadata.authentication.type sasl.oauthbearer.method
    sasl.oauthbearer.scope sasl.oauthbearer.token.endpoint.url sasl.password sasl.username security.protocol
    security.providers send.buffer.bytes serializer.encoding session.timeout.ms share.acknowledgement.mode
    share.acquire.mode socket.connection.setup.timeout.ms socket.receive.buffer.bytes socket.send.buffer.bytes
    socket.timeout.ms ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem ssl.cipher.suites
    ssl.crl.location ssl.curves.list ssl.enabled.protocols ssl.endpoint.identification.algorithm
    ssl.engine.factory.class ssl.engine.location ssl.key.location ssl.key.password ssl.key.pem
    ssl.keymanager.algorithm ssl.keystore.certificate.chain ssl.keystore.key ssl.keystore.location
    ssl.keystore.password ssl.keystore.type ssl.protocol ssl.provider ssl.providers ssl.secure.random.implementation
    ssl.sigalgs.list ssl.trustmanager.algorithm ssl.truststore.certificates ssl.truststore.location
    ssl.truststore.password ssl.truststore.type state.cleanup.delay.ms state.cleanup.dir.max.age.ms state.dir
    statestore.cache.max.bytes statestore.memory.max.bytes statestore.uncommitted.max.bytes statistics.interval.ms
    task.assignor.class task.timeout.ms test.mock.num.brokers topic.acks topic.auto.commit.enable
    topic.auto.commit.interval.ms topic.auto.offset.reset topic.blacklist topic.compression.codec
    topic.compression.level topic.delivery.timeout.ms topic.enable.auto.commit topic.message.timeout.ms
    topic.metadata.refresh.interval.ms topic.offset.store.method topic.partitioner topic.queuing.strategy
    topic.request.required.acks topic.request.timeout.ms topology.optimization transaction.timeout.ms
    transaction.two.phase.commit.enable transactional.id value.deserializer value.deserializer.encoding
    value.serializer value.serializer.encoding windowstore.changelog.additional.retention.ms)";

// Those that change neither results nor security, and that nobody would miss: they tune buffers, timers, metrics or
// logs that Weir lacks, pick among partitions for records without a key, matter only to brokers or beside a key that is
// refused, or are for a schema registry's serdes.
constexpr std::string_view harmless_keys = R"(
    api.version.fallback.ms api.version.request api.version.request.timeout.ms auto.include.jmx.reporter
    auto.register.schemas bootstrap.resolve.timeout.ms broker.address.ttl broker.version.fallback
    buffer.memory.allocation.strategy built.in.metrics.version builtin.features cache.capacity cache.latest.ttl.sec
    client.software.name client.software.version consume.callback.max.messages context.name.strategy
    coordinator.query.interval.ms default.list.key.serde.inner default.list.key.serde.type
    default.list.value.serde.inner default.list.value.serde.type derive.type enable.metrics.push enable.random.seed
    enable.sparse.connections enable.transactional.statestores enabled_events fetch.error.backoff.ms
    fetch.queue.backoff.ms http.connect.timeout.ms http.read.timeout.ms id.compatibility.strict
    internal.leave.group.on.close internal.termination.signal internal.throw.on.fetch.stable.offset.unsupported
    key.converter key.subject.name.strategy latest.cache.size latest.cache.ttl.sec latest.compatibility.strict
    log.connection.close log.queue log.summary.interval.ms log.thread.name max.retries max.schemas.per.subject
    message.copy.max.bytes metadata.request.timeout.ms metrics.num.samples metrics.recording.level
    metrics.sample.window.ms missing.cache.size missing.id.cache.ttl.sec missing.schema.cache.ttl.sec
    missing.version.cache.ttl.sec normalize.schemas offset.store.path offset.store.sync.interval.ms
    partitioner.adaptive.partitioning.enable partitioner.availability.timeout.ms produce.offset.report
    propagate.schema.tags proxy.host proxy.port queue.buffering.backpressure.threshold reconnect.backoff.jitter.ms
    reference.subject.name.strategy retries.max.wait.ms retries.wait.ms sasl.kerberos.min.time.before.relogin
    sasl.kerberos.ticket.renew.jitter sasl.kerberos.ticket.renew.window.factor sasl.login.refresh.buffer.seconds
    sasl.login.refresh.min.period.seconds sasl.login.refresh.window.jitter sasl.oauthbearer.allow.unverified.audience
    sasl.oauthbearer.allow.unverified.issuer sasl.oauthbearer.clock.skew.seconds sasl.oauthbearer.expected.audience
    sasl.oauthbearer.expected.issuer sasl.oauthbearer.jwks.endpoint.refresh.ms
    sasl.oauthbearer.jwks.endpoint.retry.backoff.max.ms sasl.oauthbearer.jwks.endpoint.retry.backoff.ms
    sasl.oauthbearer.jwks.endpoint.url sasl.oauthbearer.scope.claim.name sasl.oauthbearer.sub.claim.name
    schema.format schema.reflection skip.known.types socket.blocking.max.ms socket.connection.setup.timeout.max.ms
    socket.keepalive.enable socket.max.fails socket.nagle.disable ssl.ca.certificate.stores ssl.engine.id
    sticky.partitioning.linger.ms test.mock.broker.rtt topology.description.push.enabled upgrade.from
    use.deprecated.format use.latest.version use.latest.with.metadata use.schema.guid use.schema.id
    validation.rules.execution value.converter value.subject.name.strategy window.size.ms windowed.inner.class.serde)";

// What librdkafka reads behind "topic.", except compression.type, which topics have too.
constexpr std::string_view librdkafka_topic_keys = R"(
    acks auto.commit.enable auto.commit.interval.ms auto.offset.reset blacklist compression.codec compression.level
    consume.callback.max.messages delivery.timeout.ms enable.auto.commit message.timeout.ms
    metadata.propagation.max.ms metadata.refresh.fast.cnt metadata.refresh.fast.interval.ms
    metadata.refresh.interval.ms metadata.refresh.sparse offset.store.method offset.store.path
    offset.store.sync.interval.ms partitioner produce.offset.report queuing.strategy request.required.acks
    request.timeout.ms)";

// Every key that starts with one of these is somebody else's, names something of the user's own, or is judged with its
// family.
constexpr std::string_view open_families = R"(
    avro. basic.auth. bearer.auth. client.tag. config.providers. confluent. json. kcat. key.converter.
    key.deserializer. key.schema.id. key.serializer. rack.aware.assignment. request.header. rule. schema.id.
    schema.registry. specific. spring. subject.name. topic. value.converter. value.deserializer. value.schema.id.
    value.serializer.)";

constexpr std::array<std::string_view, 6> streams_prefixes{"consumer.",        "main.consumer.", "restore.consumer.",
                                                           "global.consumer.", "producer.",      "admin."};

using Names = std::set<std::string, std::less<>>;

const Names& known_names() {
  static const Names names = [] {
    Names all;
    for (const auto list : {table_keys, harmless_keys}) {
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

}  // namespace

std::vector<std::string> keys_in_tables() { return split_list(table_keys); }

bool is_listed_key(std::string_view key) { return known_names().contains(key.substr(streams_prefix_of(key).size())); }

bool is_known_key(std::string_view key) {
  static const std::vector<std::string> families = split_list(open_families);
  const std::string_view name = key.substr(streams_prefix_of(key).size());
  return is_listed_key(key) ||
         std::ranges::any_of(families, [name](const std::string& family) { return name.starts_with(family); });
}

bool is_librdkafka_topic_key(std::string_view key) {
  static const std::vector<std::string> names = split_list(librdkafka_topic_keys);
  constexpr std::string_view prefix = "topic.";
  return key.starts_with(prefix) && std::ranges::count(names, key.substr(prefix.size())) > 0;
}

bool is_security_key(std::string_view name) {
  return name.starts_with("ssl.") || name.starts_with("sasl.") || name.starts_with("security.");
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

bool resembles(std::string_view key, std::string_view name) {
  constexpr std::size_t too_far = 3;
  const std::string plain = plain_spelling(key);
  return edit_distance(std::string_view(plain).substr(streams_prefix_of(plain).size()), name, too_far) < too_far;
}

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

}  // namespace weir::client
