#include "streams/src/config/streams_config.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "client/src/config/client_table.hpp"
#include "client/src/config/known_keys.hpp"
#include "client/src/config/text.hpp"
#include "consumer/src/consumer_config.hpp"
#include "producer/src/base/producer_config.hpp"
#include "streams/src/config/streams_config_overrides.hpp"

namespace weir::streams {
namespace {

using client::Table;
using Prefixes = std::vector<std::string_view>;

constexpr std::chrono::milliseconds least_transaction_timeout = std::chrono::seconds{10};

ConsumerConfig usual_consumer(const Config& config) {
  return {.client = config.client, .auto_offset_reset = config.auto_offset_reset, .max_poll_records = 1'000};
}

ProducerConfig usual_producer(const Config& config) {
  return {.client = config.client,
          .linger = std::chrono::milliseconds{100},
          .transaction_timeout = least_transaction_timeout};
}

// The keys that a client has beyond those of all clients. The first rules say what it may have by itself but not inside
// Streams.

Table inner_table(ClientConfig& /*admin*/) { return {}; }

Table inner_table(ConsumerConfig& config) {
  const client::Rule committed{
      {"isolation.level"},
      "read_committed or unset in Streams, as any instance or earlier run may use transactions",
      [&config] { return config.isolation_level == IsolationLevel::read_committed; }};
  return Table{.rules = {committed}} + consumer::table_of(config);
}

Table inner_table(ProducerConfig& config) {
  const auto hashes_as_java = [&config] {
    return config.partitioner == Partitioner::murmur2_random || config.partitioner == Partitioner::murmur2;
  };
  return Table{.rules = {{{"transactional.id"},
                          "unset, as Streams alone decides about transactions",
                          [&config] { return config.transactional_id.empty(); }},
                         {{"partitioner", "partitioner.ignore.keys"},
                          "murmur2_random, as tasks find their keys by that hash",
                          hashes_as_java}}} +
         producer::table_of(config);
}

ClientConfig& common_part(ClientConfig& config) { return config; }
ClientConfig& common_part(auto& config) { return config.client; }

/// `prefixes` are in order of precedence, and plain keys come after them.
Result<void> read_overrides(auto& overrides, const auto& base, const Properties& properties, Prefixes prefixes) {
  auto config = base;
  const Table own = inner_table(config);
  const Table all = client::table_of(common_part(config)) + own;
  KeyNames named = keys_set(all, properties, prefixes);
  if (named.contains("sasl.jaas.config")) named.insert({"sasl.username", "sasl.password"});
  // A plain key overrides nothing if `Config` has a member for it, which the caller may go on to change.
  KeyNames plain = keys_set(own, properties, {""});
  plain.erase("auto.offset.reset");
  named.merge(plain);

  prefixes.emplace_back();
  if (auto outcome = read(all, properties, prefixes); !outcome) return outcome;
  overrides = overrides_in(config, base, named);
  return {};
}

/// Securing only some of the clients is far more likely a slip than a plan.
Result<void> check_protocols(const Config& config) {
  constexpr SecurityProtocol unset = SecurityProtocol::unset;
  if (config.client.security_protocol != unset) return {};
  const std::array<std::pair<std::string_view, SecurityProtocol>, 5> clients{{
      {"admin client", config.admin.security_protocol.value_or(unset)},
      {"producer", config.producer.client.security_protocol.value_or(unset)},
      {"main consumer", config.consumer.client.security_protocol.value_or(unset)},
      {"restore consumer", config.restore_consumer.client.security_protocol.value_or(unset)},
      {"global consumer", config.global_consumer.client.security_protocol.value_or(unset)},
  }};
  const auto bare = std::ranges::find_if(clients, [](const auto& each) { return each.second == unset; });
  const auto secured = std::ranges::find_if(
      clients, [](const auto& each) { return each.second != unset && each.second != SecurityProtocol::plaintext; });
  if (bare == clients.end() || secured == clients.end()) return {};
  return Error(ErrorCode::invalid_config,
               fmt::format("security.protocol is set for the {}, but the {} would connect in plaintext: set "
                           "security.protocol for all clients, if only to PLAINTEXT",
                           secured->first, bare->first));
}

std::map<std::string, std::string> read_topic_configs(const Properties& properties) {
  constexpr std::string_view prefix = "topic.";
  std::map<std::string, std::string> configs;
  for (const Properties::Entry& entry : properties.entries()) {
    const std::string_view key = client::trim(entry.key);
    if (!key.starts_with(prefix) || client::is_librdkafka_topic_key(key)) continue;
    configs[std::string(key.substr(prefix.size()))] = client::trim(entry.value);
  }
  return configs;
}

ConsumerConfig inner_consumer(const Config& config, const ConsumerOverrides& overrides, std::string client_id) {
  ConsumerConfig own = merged(usual_consumer(config), overrides);
  own.client.client_id = std::move(client_id);
  own.enable_auto_commit = false;
  // A broker would create an internal topic with the wrong partitions and configs.
  own.allow_auto_create_topics = false;
  return own;
}

ConsumerConfig groupless_consumer(const Config& config, const ConsumerOverrides& overrides, std::string client_id) {
  ConsumerConfig consumer = inner_consumer(config, overrides, std::move(client_id));
  consumer.group_instance_id.reset();
  consumer.auto_offset_reset = OffsetReset::none;
  return consumer;
}

Result<void> validate_inner(auto config, const std::string& name) {
  const Result<void> valid = check(client::table_of(common_part(config)) + inner_table(config));
  return valid ? valid : valid.error().with_context(name);
}

std::chrono::milliseconds wanted_commit_interval(const Config& config) {
  return config.commit_interval.value_or(std::chrono::milliseconds{is_exactly_once(config) ? 100 : 1'000});
}

/// Each of these only trades safety for speed, so one set of properties can serve both guarantees.
void make_fit_for_transactions(ProducerConfig& producer) {
  const ProducerConfig defaults;
  producer.acks = Acks::all;
  producer.enable_idempotence = true;
  if (producer.retries == 0) producer.retries = defaults.retries;
  producer.max_in_flight_requests_per_connection =
      std::min(producer.max_in_flight_requests_per_connection, defaults.max_in_flight_requests_per_connection);
  producer.commit_despite_refusals = true;
}

}  // namespace

Result<Config> Config::from_properties(const Properties& properties, LogSink sink) {
  Config config;
  ConsumerConfig any_consumer;
  ProducerConfig any_producer;
  const client::InnerClients inner{
      .prefixes = {"main.consumer.", "restore.consumer.", "global.consumer.", "consumer.", "producer.", "admin."},
      .table = inner_table(any_consumer) + inner_table(any_producer)};
  auto outcome = read_with_client(config.client, table_of(config), properties, std::move(sink), inner);
  const ConsumerConfig base = usual_consumer(config);
  if (outcome) outcome = read_overrides(config.consumer, base, properties, {"main.consumer.", "consumer."});
  if (outcome) outcome = read_overrides(config.restore_consumer, base, properties, {"restore.consumer.", "consumer."});
  if (outcome) outcome = read_overrides(config.global_consumer, base, properties, {"global.consumer.", "consumer."});
  if (outcome) outcome = read_overrides(config.producer, usual_producer(config), properties, {"producer."});
  if (outcome) outcome = read_overrides(config.admin, config.client, properties, {"admin."});
  if (outcome) outcome = check_protocols(config);
  if (!outcome) return outcome.error();
  config.topic_configs = read_topic_configs(properties);
  return config;
}

Result<void> validate(const Config& config) {
  Config copy = config;
  const std::string& name = config.application_id;
  Result<void> valid = check(client::table_of(copy.client) + table_of(copy));
  if (valid) valid = check_protocols(config);
  if (valid) {
    valid =
        validate_inner(main_consumer_config(config, name, config.num_stream_threads, range_assignor), "main consumer");
  }
  if (valid) valid = validate_inner(restore_consumer_config(config, name), "restore consumer");
  if (valid) valid = validate_inner(global_consumer_config(config, name), "global consumer");
  if (valid) valid = validate_inner(producer_config(config, name), "producer");
  if (valid) valid = validate_inner(admin_config(config), "admin client");
  return valid;
}

std::chrono::milliseconds commit_interval_of(const Config& config) {
  const std::chrono::milliseconds wanted = wanted_commit_interval(config);
  return is_exactly_once(config) ? std::min(wanted, transaction_timeout_of(config) / 2) : wanted;
}

std::chrono::milliseconds transaction_timeout_of(const Config& config) {
  const auto twice_the_interval = 2 * std::min(wanted_commit_interval(config), usual_max_transaction_timeout / 2);
  return config.producer.transaction_timeout.value_or(std::max(least_transaction_timeout, twice_the_interval));
}

std::chrono::milliseconds max_poll_interval_of(const Config& config) {
  static const std::chrono::milliseconds usual = ConsumerConfig().max_poll_interval;
  return config.consumer.max_poll_interval.value_or(usual);
}

std::int64_t buffer_memory_of(const Config& config) {
  static const std::int64_t usual = ProducerConfig().buffer_memory;
  return config.producer.buffer_memory.value_or(usual);
}

ConsumerConfig main_consumer_config(const Config& config, const std::string& thread_name, std::int32_t thread_index,
                                    AssignorFactory assignor) {
  ConsumerConfig main = inner_consumer(config, config.consumer, thread_name + "-consumer");
  main.group_id = config.application_id;
  if (main.group_instance_id && !main.group_instance_id->empty()) {
    *main.group_instance_id += fmt::format("-{}", thread_index);
  }
  // Only the classic protocol lets the members assign.
  main.group_protocol = GroupProtocol::classic;
  main.partition_assignment_strategy = {std::move(assignor)};
  return main;
}

ConsumerConfig restore_consumer_config(const Config& config, const std::string& thread_name) {
  return groupless_consumer(config, config.restore_consumer, thread_name + "-restore-consumer");
}

ConsumerConfig global_consumer_config(const Config& config, const std::string& thread_name) {
  return groupless_consumer(config, config.global_consumer, thread_name + "-global-consumer");
}

ProducerConfig producer_config(const Config& config, const std::string& thread_name) {
  ProducerConfig producer = merged(usual_producer(config), config.producer);
  producer.client.client_id = thread_name + "-producer";
  producer.transaction_timeout = transaction_timeout_of(config);
  if (is_exactly_once(config)) make_fit_for_transactions(producer);
  return producer;
}

ClientConfig admin_config(const Config& config) {
  ClientConfig admin = merged(config.client, config.admin);
  admin.client_id += "-admin";
  return admin;
}

}  // namespace weir::streams
