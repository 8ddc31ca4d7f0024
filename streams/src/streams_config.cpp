#include "streams/src/streams_config.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "client/src/config/client_table.hpp"
#include "client/src/config/known_keys.hpp"
#include "client/src/config/text.hpp"
#include "consumer/src/consumer_config.hpp"
#include "producer/src/producer_config.hpp"

namespace weir::streams {
namespace {

using client::Key;
using client::Table;

Table table_with_client(ConsumerConfig& config) { return client::table_of(config.client) + consumer::table_of(config); }

/// What a producer may have by itself but not inside Streams.
std::vector<client::Rule> producer_rules(const ProducerConfig& config) {
  const auto hashes_as_java = [&config] {
    return !config.custom_partitioner &&
           (config.partitioner == Partitioner::murmur2_random || config.partitioner == Partitioner::murmur2);
  };
  return {{{"transactional.id"},
           "unset, as Streams alone decides about transactions",
           [&config] { return config.transactional_id.empty(); }},
          {{"partitioner", "partitioner.ignore.keys"},
           "murmur2_random, with no custom partitioner, as tasks find their keys by that hash",
           hashes_as_java}};
}

Table table_with_client(ProducerConfig& config) {
  return client::table_of(config.client) + Table{.rules = producer_rules(config)} + producer::table_of(config);
}

bool have_same_settings(ClientConfig first, ClientConfig second) {
  const auto show = [](const Key& key) { return key.setting.show(); };
  return std::ranges::equal(client::table_of(first).keys, client::table_of(second).keys, {}, show, show);
}

Result<void> read_inner(auto& inner, const ClientConfig& shared, const Properties& properties,
                        const std::vector<std::string_view>& prefixes) {
  if (auto outcome = read(table_with_client(inner), properties, prefixes); !outcome) return outcome;
  // It then follows whatever the caller goes on to change in the shared one.
  if (have_same_settings(inner.client, shared)) inner.client = {};
  return {};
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

/// `base`, with those settings of `overrides` that are not at their defaults.
ClientConfig overlay(ClientConfig base, ClientConfig overrides) {
  ClientConfig defaults;
  const Table from = client::table_of(overrides);
  const Table unset = client::table_of(defaults);
  const Table to = client::table_of(base);
  for (std::size_t i = 0; i < from.keys.size(); ++i) {
    const std::string value = from.keys[i].setting.show();
    if (value != unset.keys[i].setting.show()) to.keys[i].setting.parse(value);
  }
  return base;
}

ClientConfig inner_client(const ClientConfig& shared, const ClientConfig& own, std::string client_id) {
  ClientConfig config = own.bootstrap_servers.empty() ? overlay(shared, own) : own;
  config.client_id = std::move(client_id);
  config.sasl.token_callback = (own.sasl.token_callback ? own : shared).sasl.token_callback;
  config.sasl.custom_mechanism = (own.sasl.custom_mechanism ? own : shared).sasl.custom_mechanism;
  config.log_level = shared.log_level;
  config.log_sink = shared.log_sink;
  config.network_thread = shared.network_thread;
  config.cluster_identity = shared.cluster_identity;
  return config;
}

ConsumerConfig inner_consumer(const Config& config, ConsumerConfig own, std::string client_id) {
  own.client = inner_client(config.client, own.client, std::move(client_id));
  own.enable_auto_commit = false;
  // A broker would create an internal topic with the wrong partitions and configs.
  own.allow_auto_create_topics = false;
  // Under at-least-once too: another instance, or an earlier run, may use transactions.
  own.isolation_level = IsolationLevel::read_committed;
  return own;
}

ConsumerConfig groupless_consumer(const Config& config, const ConsumerConfig& own, std::string client_id) {
  ConsumerConfig consumer = inner_consumer(config, own, std::move(client_id));
  consumer.group_id.clear();
  consumer.group_instance_id.reset();
  consumer.auto_offset_reset = OffsetReset::none;
  return consumer;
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
  auto outcome =
      read_with_client(config.client, table_of(config), properties, std::move(sink),
                       {"main.consumer.", "restore.consumer.", "global.consumer.", "consumer.", "producer."});
  // Starting from Streams' value leaves that in place unless a prefixed key says otherwise.
  config.consumer.auto_offset_reset = config.auto_offset_reset;
  if (outcome) outcome = read_inner(config.consumer, config.client, properties, {"main.consumer.", "consumer.", ""});
  if (outcome) {
    outcome = read_inner(config.restore_consumer, config.client, properties, {"restore.consumer.", "consumer.", ""});
  }
  if (outcome) {
    outcome = read_inner(config.global_consumer, config.client, properties, {"global.consumer.", "consumer.", ""});
  }
  if (outcome) outcome = read_inner(config.producer, config.client, properties, {"producer.", ""});
  if (!outcome) return outcome.error();
  config.auto_offset_reset = config.consumer.auto_offset_reset;
  config.topic_configs = read_topic_configs(properties);
  return config;
}

Result<void> validate(const Config& config) {
  Config copy = config;
  if (auto valid = check(client::table_of(copy.client) + table_of(copy)); !valid) return valid;
  const std::string& name = config.application_id;
  if (auto valid = consumer::validate(main_consumer_config(config, name, config.num_stream_threads, range_assignor));
      !valid) {
    return valid.error().with_context("main consumer");
  }
  if (auto valid = consumer::validate(restore_consumer_config(config, name)); !valid) {
    return valid.error().with_context("restore consumer");
  }
  if (auto valid = consumer::validate(global_consumer_config(config, name)); !valid) {
    return valid.error().with_context("global consumer");
  }
  if (auto valid = check(Table{producer::table_of(copy.producer).keys, producer_rules(copy.producer)}); !valid) {
    return valid.error().with_context("producer");
  }
  ProducerConfig producer = producer_config(config, name);
  if (is_exactly_once(config)) producer.transactional_id = name;
  if (auto valid = producer::validate(producer); !valid) return valid.error().with_context("producer");
  return {};
}

std::chrono::milliseconds commit_interval_of(const Config& config) {
  const std::chrono::milliseconds wanted = wanted_commit_interval(config);
  return is_exactly_once(config) ? std::min(wanted, transaction_timeout_of(config) / 2) : wanted;
}

std::chrono::milliseconds transaction_timeout_of(const Config& config) {
  static const std::chrono::milliseconds unset = Config().producer.transaction_timeout;
  if (config.producer.transaction_timeout != unset) return config.producer.transaction_timeout;
  return std::max(unset, 2 * std::min(wanted_commit_interval(config), usual_max_transaction_timeout / 2));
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
  main.group_remote_assignor.clear();
  main.auto_offset_reset = config.auto_offset_reset;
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
  ProducerConfig producer = config.producer;
  producer.client = inner_client(config.client, producer.client, thread_name + "-producer");
  producer.transaction_timeout = transaction_timeout_of(config);
  if (is_exactly_once(config)) make_fit_for_transactions(producer);
  return producer;
}

}  // namespace weir::streams
