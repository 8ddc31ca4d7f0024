#include "producer/src/base/producer_config.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "client/src/config/client_table.hpp"
#include "client/src/time.hpp"

namespace weir::producer {
namespace {

using client::Rule;
using client::Setting;

// A broker remembers this many batches of each producer and partition, to recognise a repeated one.
constexpr std::int32_t max_idempotent_in_flight = 5;

Setting acks(Acks& member) {
  return client::with_aliases(client::choice(member, {{"all", Acks::all}, {"1", Acks::leader}, {"0", Acks::none}}),
                              {{"-1", "all"}});
}

Setting compression(Compression& member) {
  using enum Compression;
  return client::choice(member, {{"none", none}, {"gzip", gzip}, {"snappy", snappy}, {"lz4", lz4}, {"zstd", zstd}});
}

constexpr std::int32_t lowest_zstd_level = -131'072;
constexpr std::int32_t highest_zstd_level = 22;

Setting compression_level(std::optional<std::int32_t>& level) {
  Setting setting = client::integer_action(-1, highest_zstd_level, [&level](std::int32_t number) {
    level = number == -1 ? std::nullopt : std::optional(number);
  });
  setting.show = [&level] { return level ? std::to_string(*level) : ""; };
  setting.is_valid = [&level] { return !level || (*level >= lowest_zstd_level && *level <= highest_zstd_level); };
  return setting;
}

/// Java has a key for each codec, and `compression.type` must be read first.
Setting level_of(Compression codec, ProducerConfig& config, std::int32_t min, std::int32_t max, std::int32_t usual) {
  return client::integer_action(min, max, [codec, &config, usual](std::int32_t number) {
    if (config.compression_type != codec) return;
    config.compression_level = number == usual ? std::nullopt : std::optional(number);
  });
}

Setting partitioner(Partitioner& member) {
  return client::choice(member, {{"murmur2_random", Partitioner::murmur2_random},
                                 {"murmur2", Partitioner::murmur2},
                                 {"consistent_random", Partitioner::consistent_random},
                                 {"consistent", Partitioner::consistent},
                                 {"fnv1a_random", Partitioner::fnv1a_random},
                                 {"fnv1a", Partitioner::fnv1a},
                                 {"random", Partitioner::random}});
}

Setting ignore_keys(Partitioner& member) {
  return client::named_choice(
      {"true", "false"}, [&member] { return member == Partitioner::random ? 0 : 1; },
      [&member](std::size_t index) {
        if (index == 0) member = Partitioner::random;
      });
}

Rule delivery_covers_one_attempt(ProducerConfig& config) {
  const auto give_way = [&config](std::string_view key) {
    if (key == "delivery.timeout.ms") {
      config.delivery_timeout =
          std::min(config.linger + config.client.request_timeout, client::Millis{client::int32_max});
    } else if (key == "request.timeout.ms" && config.linger < config.delivery_timeout) {
      config.client.request_timeout = config.delivery_timeout - config.linger;
    }
  };
  return {.keys = {"delivery.timeout.ms", "linger.ms", "request.timeout.ms"},
          .requirement = "at least linger.ms + request.timeout.ms",
          .holds = [&config] { return config.delivery_timeout >= config.linger + config.client.request_timeout; },
          .give_way = give_way};
}

Rule idempotence_limits_in_flight(ProducerConfig& config) {
  std::int32_t& in_flight = config.max_in_flight_requests_per_connection;
  // librdkafka's default is a million, with idempotence off. Fewer requests in flight break no promise.
  const auto give_way = [&in_flight](std::string_view key) {
    if (key == "enable.idempotence") in_flight = max_idempotent_in_flight;
  };
  return {.keys = {"max.in.flight.requests.per.connection", "enable.idempotence"},
          .requirement = "at most 5, unless enable.idempotence is false",
          .holds = [&] { return in_flight <= max_idempotent_in_flight || !is_idempotent(config); },
          .give_way = give_way};
}

// clang-format off
client::Table foreign_producer_table() {
  using namespace client;
  return record_client_table() + Table{.keys = {
      {"enable.gapless.guarantee",
       with_boolean_aliases(only({"false"}, "later records go on after one has failed; set transactional.id for all "
                                            "or nothing")),
       "librdkafka's key."},
      {"queuing.strategy", only({"fifo"}, "records leave in the order of send()"),
       "librdkafka's key.", {"topic.queuing.strategy"}},
      {"transaction.two.phase.commit.enable", only({"false"}, "every transaction ends at transaction.timeout.ms"),
       "Java's key."},
  }, .idle_keys = {
      {"batch.num.messages", "set batch.size"},
      {"delivery.report.only.error", "a callback hears of every record; without one, flush() reports failures",
       {"false"}},
      {"partitioner.rack.aware", "records without a key go to any partition", {"false"}},
      {"queue.buffering.max.messages", "set buffer.memory"},
  }};
}
// clang-format on

}  // namespace

client::Table table_of(ProducerConfig& config) {
  using namespace client;
  constexpr std::string_view no_classes =
      "a Java class cannot run here; set partitioner, or custom_partitioner in code";
  // clang-format off
  constexpr bool overlaps = true;
  return Table{.keys = {
      {"acks", acks(config.acks),
       "Which replicas must have a record: all in sync (also -1), the leader, or none.",
       {"request.required.acks", "topic.acks", "topic.request.required.acks"}},
      {"enable.idempotence", flag(config.enable_idempotence),
       "Keeps retries from repeating or reordering records. Unset, it is on unless `acks` or `retries` rule it out."},
      {"transactional.id", text(config.transactional_id),
       "Makes the producer transactional. A new producer with the same id fences the old."},
      {"transaction.timeout.ms", duration(config.transaction_timeout, 1),
       "How long a transaction may stay open before the coordinator aborts it."},
      {"compression.type", compression(config.compression_type),
       "The codec for batches.", {"compression.codec", "topic.compression.codec"}},
      {"compression.level", compression_level(config.compression_level),
       "How hard the codec works, on its own scale: gzip to 9, lz4 to 12 and zstd to 22. -1 takes its default. "
       "librdkafka's key.", {"topic.compression.level"}, overlaps},
      {"compression.gzip.level", level_of(Compression::gzip, config, -1, 9, -1),
       "Sets `compression.level` if the codec is gzip.", {}, overlaps},
      {"compression.lz4.level", level_of(Compression::lz4, config, 1, 17, 9),
       "The same for lz4. As in Java, 9 means the fast default.", {}, overlaps},
      {"compression.zstd.level", level_of(Compression::zstd, config, lowest_zstd_level, highest_zstd_level, 3),
       "The same for zstd.", {}, overlaps},
      {"linger.ms", fractional_duration(config.linger),
       "How long a batch that is not full waits for more records. A fraction is rounded up.",
       {"queue.buffering.max.ms"}},
      {"batch.size", integer(config.batch_size, 0),
       "The bytes at which a batch is full. Java's default is 16384."},
      {"buffer.memory", integer(config.buffer_memory, 1),
       "The most memory for records that are not delivered yet.", {}, overlaps},
      {"queue.buffering.max.kbytes", kibibytes(config.buffer_memory),
       "Sets `buffer.memory`, in KiB. librdkafka's key.", {}, overlaps},
      {"max.block.ms", duration(config.max_block, 0, unlimited),
       "How long a send waits for memory or for a topic's metadata."},
      {"max.request.size", integer(config.max_request_size, 1),
       "The most bytes in one request, and so in one record.", {"message.max.bytes"}},
      {"delivery.timeout.ms", with_aliases(duration(config.delivery_timeout, 1), {{"0", "2147483647"}}),
       "How long a record may take, with all retries. In properties, 0 means the maximum.",
       {"message.timeout.ms", "topic.message.timeout.ms", "topic.delivery.timeout.ms"}},
      {"retries", integer(config.retries, 0),
       "How often a failed batch is sent again.", {"message.send.max.retries"}},
      {"max.in.flight.requests.per.connection", integer(config.max_in_flight_requests_per_connection, 1),
       "Requests sent to a broker before its first answer.", {"max.in.flight"}},
      {"metadata.max.idle.ms", duration(config.metadata_max_idle, 1),
       "A topic that has had no record for this long is forgotten."},
      {"allow.auto.create.topics", flag(config.allow_auto_create_topics),
       "Lets a broker that creates topics on demand do so for this producer. Java's producer lacks this key."},
      {"partitioner", partitioner(config.partitioner),
       "How a key picks its partition. The default is Java's way; librdkafka's default is consistent_random.",
       {"topic.partitioner"}},
      {"partitioner.ignore.keys", ignore_keys(config.partitioner),
       "True is the same as `partitioner=random`."},
      {"partitioner.class", only({"", "org.apache.kafka.clients.producer.internals.DefaultPartitioner"}, no_classes),
       "Java's key."},
  }, .rules = {
      delivery_covers_one_attempt(config),
      {{"enable.idempotence", "transactional.id"}, "true or unset for a transactional producer",
       [&config] { return config.transactional_id.empty() || is_idempotent(config); }},
      {{"acks", "enable.idempotence"}, "all for an idempotent producer",
       [&config] { return config.acks == Acks::all || !is_idempotent(config); }},
      {{"retries", "enable.idempotence"}, "above 0 for an idempotent producer",
       [&config] { return config.retries > 0 || !is_idempotent(config); }},
      idempotence_limits_in_flight(config),
  }} + foreign_producer_table();
  // clang-format on
}

client::Table serializer_table() {
  using namespace client;
  return {.keys = {{"key.serializer", byte_serializer(), "Java's key."},
                   {"value.serializer", byte_serializer(), "Java's key."},
                   {"serializer.encoding", string_encoding(), "Java's key."},
                   {"key.serializer.encoding", string_encoding(), "Java's key."},
                   {"value.serializer.encoding", string_encoding(), "Java's key."}}};
}

Result<void> validate(const ProducerConfig& config) {
  ProducerConfig copy = config;
  return check(client::table_of(copy.client) + table_of(copy));
}

bool is_idempotent(const ProducerConfig& config) {
  const bool is_possible = config.acks == Acks::all && config.retries > 0;
  return config.enable_idempotence.value_or(is_possible || !config.transactional_id.empty());
}

}  // namespace weir::producer

weir::Result<weir::ProducerConfig> weir::ProducerConfig::from_properties(const Properties& properties, LogSink sink) {
  ProducerConfig config;
  const client::Table own = producer::table_of(config) + producer::serializer_table();
  const auto read = read_with_client(config.client, own, properties, std::move(sink));
  if (!read) return read.error();
  return config;
}
