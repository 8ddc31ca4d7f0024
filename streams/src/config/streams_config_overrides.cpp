#include "streams/src/config/streams_config_overrides.hpp"

#include <concepts>
#include <type_traits>

namespace weir::streams {
namespace {

// Each of these calls `visit` with a key, a member of the overrides, and the member of the config that it stands for.

void pair_members(const SslOverrides* /*kind*/, const auto& visit) {
  using From = SslOverrides;
  using To = SslConfig;
  visit("ssl.truststore.location", &From::truststore_location, &To::truststore_location);
  visit("ssl.truststore.password", &From::truststore_password, &To::truststore_password);
  visit("ssl.truststore.certificates", &From::truststore_certificates, &To::truststore_certificates);
  visit("ssl.keystore.location", &From::keystore_location, &To::keystore_location);
  visit("ssl.keystore.password", &From::keystore_password, &To::keystore_password);
  visit("ssl.key.location", &From::key_location, &To::key_location);
  visit("ssl.certificate.location", &From::certificate_location, &To::certificate_location);
  visit("ssl.keystore.key", &From::keystore_key, &To::keystore_key);
  visit("ssl.keystore.certificate.chain", &From::keystore_certificate_chain, &To::keystore_certificate_chain);
  visit("ssl.key.password", &From::key_password, &To::key_password);
  visit("ssl.endpoint.identification.algorithm", &From::endpoint_identification, &To::endpoint_identification);
  visit("enable.ssl.certificate.verification", &From::certificate_verification, &To::certificate_verification);
  visit("ssl.enabled.protocols", &From::enabled_protocols, &To::enabled_protocols);
  visit("ssl.cipher.suites", &From::cipher_suites, &To::cipher_suites);
}

void pair_members(const SaslOverrides* /*kind*/, const auto& visit) {
  using From = SaslOverrides;
  using To = SaslConfig;
  visit("sasl.mechanism", &From::mechanism, &To::mechanism);
  visit("sasl.username", &From::username, &To::username);
  visit("sasl.password", &From::password, &To::password);
  visit("", &From::token_callback, &To::token_callback);
  visit("sasl.oauthbearer.config", &From::unsecured_principal, &To::unsecured_principal);
  visit("", &From::custom_mechanism, &To::custom_mechanism);
  visit("", &From::aws, &To::aws);
  visit("", &From::oidc, &To::oidc);
  visit("", &From::kerberos, &To::kerberos);
}

void pair_members(const ClientOverrides* /*kind*/, const auto& visit) {
  using From = ClientOverrides;
  using To = ClientConfig;
  visit("bootstrap.servers", &From::bootstrap_servers, &To::bootstrap_servers);
  visit("security.protocol", &From::security_protocol, &To::security_protocol);
  visit("", &From::ssl, &To::ssl);
  visit("", &From::sasl, &To::sasl);
  visit("request.timeout.ms", &From::request_timeout, &To::request_timeout);
  visit("default.api.timeout.ms", &From::default_api_timeout, &To::default_api_timeout);
  visit("retry.backoff.ms", &From::retry_backoff, &To::retry_backoff);
  visit("retry.backoff.max.ms", &From::retry_backoff_max, &To::retry_backoff_max);
  visit("reconnect.backoff.ms", &From::reconnect_backoff, &To::reconnect_backoff);
  visit("reconnect.backoff.max.ms", &From::reconnect_backoff_max, &To::reconnect_backoff_max);
  visit("socket.connection.setup.timeout.ms", &From::socket_connection_setup_timeout,
        &To::socket_connection_setup_timeout);
  visit("connections.max.idle.ms", &From::connections_max_idle, &To::connections_max_idle);
  visit("metadata.max.age.ms", &From::metadata_max_age, &To::metadata_max_age);
  visit("metadata.recovery.rebootstrap.trigger.ms", &From::metadata_recovery_rebootstrap_trigger,
        &To::metadata_recovery_rebootstrap_trigger);
  visit("send.buffer.bytes", &From::send_buffer_bytes, &To::send_buffer_bytes);
  visit("receive.buffer.bytes", &From::receive_buffer_bytes, &To::receive_buffer_bytes);
  visit("receive.message.max.bytes", &From::receive_message_max_bytes, &To::receive_message_max_bytes);
  visit("group.member.max.bytes", &From::group_member_max_bytes, &To::group_member_max_bytes);
}

void pair_members(const ConsumerOverrides* /*kind*/, const auto& visit) {
  using From = ConsumerOverrides;
  using To = ConsumerConfig;
  visit("", &From::client, &To::client);
  visit("group.instance.id", &From::group_instance_id, &To::group_instance_id);
  visit("auto.offset.reset", &From::auto_offset_reset, &To::auto_offset_reset);
  visit("isolation.level", &From::isolation_level, &To::isolation_level);
  visit("session.timeout.ms", &From::session_timeout, &To::session_timeout);
  visit("heartbeat.interval.ms", &From::heartbeat_interval, &To::heartbeat_interval);
  visit("max.poll.interval.ms", &From::max_poll_interval, &To::max_poll_interval);
  visit("max.poll.records", &From::max_poll_records, &To::max_poll_records);
  visit("fetch.min.bytes", &From::fetch_min_bytes, &To::fetch_min_bytes);
  visit("fetch.max.wait.ms", &From::fetch_max_wait, &To::fetch_max_wait);
  visit("fetch.max.bytes", &From::fetch_max_bytes, &To::fetch_max_bytes);
  visit("max.partition.fetch.bytes", &From::max_partition_fetch_bytes, &To::max_partition_fetch_bytes);
  visit("fetch.buffer.max.bytes", &From::fetch_buffer_max_bytes, &To::fetch_buffer_max_bytes);
  visit("decompressed.batch.max.bytes", &From::decompressed_batch_max_bytes, &To::decompressed_batch_max_bytes);
  visit("record.headers.max", &From::record_headers_max, &To::record_headers_max);
  visit("check.crcs", &From::check_crcs, &To::check_crcs);
  visit("exclude.internal.topics", &From::exclude_internal_topics, &To::exclude_internal_topics);
  visit("client.rack", &From::client_rack, &To::client_rack);
}

void pair_members(const ProducerOverrides* /*kind*/, const auto& visit) {
  using From = ProducerOverrides;
  using To = ProducerConfig;
  visit("", &From::client, &To::client);
  visit("acks", &From::acks, &To::acks);
  visit("enable.idempotence", &From::enable_idempotence, &To::enable_idempotence);
  visit("compression.type", &From::compression_type, &To::compression_type);
  visit("compression.level", &From::compression_level, &To::compression_level);
  visit("linger.ms", &From::linger, &To::linger);
  visit("batch.size", &From::batch_size, &To::batch_size);
  visit("buffer.memory", &From::buffer_memory, &To::buffer_memory);
  visit("max.block.ms", &From::max_block, &To::max_block);
  visit("max.request.size", &From::max_request_size, &To::max_request_size);
  visit("delivery.timeout.ms", &From::delivery_timeout, &To::delivery_timeout);
  visit("retries", &From::retries, &To::retries);
  visit("max.in.flight.requests.per.connection", &From::max_in_flight_requests_per_connection,
        &To::max_in_flight_requests_per_connection);
  visit("metadata.max.idle.ms", &From::metadata_max_idle, &To::metadata_max_idle);
  visit("partitioner", &From::partitioner, &To::partitioner);
  visit("allow.auto.create.topics", &From::allow_auto_create_topics, &To::allow_auto_create_topics);
  visit("transaction.timeout.ms", &From::transaction_timeout, &To::transaction_timeout);
}

/// Only the structs of overrides are aggregates.
template <class From, class To>
void apply_overrides(const From& from, To& to) {
  if constexpr (std::is_aggregate_v<From>) {
    pair_members(
        &from, [&](std::string_view /*key*/, auto source, auto target) { apply_overrides(from.*source, to.*target); });
  } else if constexpr (requires { from.has_value(); } && !std::is_same_v<From, To>) {
    if (from) to = *from;
  } else if constexpr (requires { from.empty(); }) {
    if (!from.empty()) to = from;
  } else if (from) {
    to = from;
  }
}

template <class Overrides, class Plain>
Overrides collect_overrides(const Plain& config, const Plain& base, const KeyNames& named) {
  Overrides overrides;
  pair_members(&overrides,
               [&]<class Member, class Value>(std::string_view key, Member Overrides::* own, Value Plain::* plain) {
                 if constexpr (std::is_aggregate_v<Member>) {
                   overrides.*own = collect_overrides<Member>(config.*plain, base.*plain, named);
                 } else if constexpr (std::equality_comparable<Value>) {
                   if (named.contains(key) || config.*plain != base.*plain) overrides.*own = config.*plain;
                 }
               });
  return overrides;
}

}  // namespace

ClientConfig merged(ClientConfig base, const ClientOverrides& overrides) {
  apply_overrides(overrides, base);
  return base;
}

ConsumerConfig merged(ConsumerConfig base, const ConsumerOverrides& overrides) {
  apply_overrides(overrides, base);
  return base;
}

ProducerConfig merged(ProducerConfig base, const ProducerOverrides& overrides) {
  apply_overrides(overrides, base);
  return base;
}

ClientOverrides overrides_in(const ClientConfig& config, const ClientConfig& base, const KeyNames& named) {
  return collect_overrides<ClientOverrides>(config, base, named);
}

ConsumerOverrides overrides_in(const ConsumerConfig& config, const ConsumerConfig& base, const KeyNames& named) {
  return collect_overrides<ConsumerOverrides>(config, base, named);
}

ProducerOverrides overrides_in(const ProducerConfig& config, const ProducerConfig& base, const KeyNames& named) {
  return collect_overrides<ProducerOverrides>(config, base, named);
}

}  // namespace weir::streams
