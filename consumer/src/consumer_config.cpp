#include "consumer/src/consumer_config.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "client/src/config/client_table.hpp"
#include "client/src/config/text.hpp"

namespace weir::consumer {
namespace {

using client::Setting;

struct StandardAssignor {
  std::string_view name;
  std::string_view java_class;
  std::unique_ptr<PartitionAssignor> (*make)();
};

constexpr std::array<StandardAssignor, 4> standard_assignors{{
    {"range", "RangeAssignor", range_assignor},
    {"roundrobin", "RoundRobinAssignor", round_robin_assignor},
    {"sticky", "StickyAssignor", sticky_assignor},
    {"cooperative-sticky", "CooperativeStickyAssignor", cooperative_sticky_assignor},
}};

/// Empty for an unknown name, and so for a class of the user's own that is named like one of Kafka's.
AssignorFactory find_assignor(std::string name) {
  constexpr std::string_view package = "org.apache.kafka.clients.consumer.";
  if (client::same_word(name.substr(0, package.size()), package)) name.erase(0, package.size());
  std::ranges::replace(name, '_', '-');
  if (client::same_word(name, "round-robin")) return round_robin_assignor;
  for (const StandardAssignor& assignor : standard_assignors) {
    if (client::same_word(name, assignor.name) || client::same_word(name, assignor.java_class)) return assignor.make;
  }
  return {};
}

Setting assignor_list(std::vector<AssignorFactory>& factories) {
  const auto parse = [&factories](std::string_view value) {
    factories.clear();
    for (const std::string& name : client::split_list(value)) factories.push_back(find_assignor(name));
    return true;
  };
  const auto show = [&factories] {
    std::vector<std::string> names;
    for (const AssignorFactory& factory : factories) {
      const auto assignor = factory ? factory() : nullptr;
      names.push_back(assignor ? assignor->name() : "null");
    }
    return fmt::to_string(fmt::join(names, ","));
  };
  return {
      .allowed = "a list of range, roundrobin, sticky and cooperative-sticky, or of their Java classes",
      .parse = parse,
      .show = show,
      .is_valid = [&factories] { return !factories.empty() && std::ranges::none_of(factories, std::logical_not{}); }};
}

Setting isolation_level(IsolationLevel& level) {
  using enum IsolationLevel;
  return client::choice(level, {{"read_uncommitted", read_uncommitted}, {"read_committed", read_committed}});
}

Setting group_protocol(GroupProtocol& member) {
  return client::choice(member, {{"classic", GroupProtocol::classic}, {"consumer", GroupProtocol::consumer}});
}

client::Rule classic_only(std::string_view key, ConsumerConfig& config, Setting (*setting_of)(ConsumerConfig&)) {
  return {
      {key, "group.protocol"}, "unset under the consumer protocol, where the broker decides it", [&config, setting_of] {
        ConsumerConfig defaults;
        return config.group_protocol == GroupProtocol::classic ||
               setting_of(config).show() == setting_of(defaults).show();
      }};
}

Setting either_way() {
  Setting setting = client::with_boolean_aliases(client::only({"true", "false"}, ""));
  setting.allowed = "true or false";
  return setting;
}

// clang-format off
client::Table foreign_consumer_table() {
  using namespace client;
  return record_client_table() + Table{.keys = {
      {"enable.auto.offset.store", either_way(),
       "Either way, automatic commits never pass a `Records` that is still alive. librdkafka's key."},
      {"offset.store.method", only({"broker"}, "offsets are committed to the group; to keep your own, use seek()"),
       "librdkafka's key.", {"topic.offset.store.method"}},
      {"group.protocol.type", only({"consumer"}, "Weir joins only groups of consumers"), "librdkafka's key."},
  }, .idle_keys = {
      {"enable.partition.eof", "use current_lag(), or compare position() with end_offsets()", {"false"}},
      {"queued.min.messages", "set fetch.buffer.max.bytes"},
      {"share.acknowledgement.mode", "Weir has no share consumer"},
      {"share.acquire.mode", "Weir has no share consumer"},
  }};
}
// clang-format on

}  // namespace

Setting offset_reset(OffsetReset& member) {
  using enum OffsetReset;
  Setting setting = client::with_aliases(
      client::choice(member, {{"earliest", earliest}, {"latest", latest}, {"none", none}}), {{"smallest", "earliest"},
                                                                                             {"beginning", "earliest"},
                                                                                             {"largest", "latest"},
                                                                                             {"end", "latest"},
                                                                                             {"error", "none"}});
  return client::with_objection(std::move(setting), [](std::string_view value) {
    return client::same_word(value.substr(0, value.find(':')), "by_duration") ? "by_duration is not supported" : "";
  });
}

client::Table table_of(ConsumerConfig& config) {
  using namespace client;
  // clang-format off
  constexpr bool overlaps = true;
  return Table{.keys = {
      {"group.id", text(config.group_id),
       "The consumer group. Without one, partitions are assigned by hand and nothing is committed."},
      {"group.instance.id", identifier(config.group_instance_id),
       "Makes the member static: it may restart within the session timeout without a rebalance."},
      {"group.protocol", group_protocol(config.group_protocol),
       "Who assigns: the group's leader, or with `consumer` the broker (KIP-848, Kafka 4.0 and newer)."},
      {"group.remote.assignor", text(config.group_remote_assignor),
       "The broker's assignor under the consumer protocol, such as `uniform` or `range`."},
      {"auto.offset.reset", offset_reset(config.auto_offset_reset),
       "Where a group starts for the first time. Under `latest` too, a lost position or a new partition goes on "
       "from the earliest record. `none` is an error in each case.",
       {"topic.auto.offset.reset"}},
      {"enable.auto.commit", flag(config.enable_auto_commit),
       "Commits the `Records` that have been destroyed, from time to time and when partitions go.",
       {"auto.commit.enable", "topic.auto.commit.enable", "topic.enable.auto.commit"}},
      {"auto.commit.interval.ms", duration(config.auto_commit_interval, 0),
       "The time between automatic commits.", {"topic.auto.commit.interval.ms"}},
      {"isolation.level", isolation_level(config.isolation_level),
       "Whether to read records of open and aborted transactions. Java's default is read_uncommitted."},
      {"partition.assignment.strategy", assignor_list(config.partition_assignment_strategy),
       "In order of preference. The member rebalances cooperatively only if all of them do."},
      {"session.timeout.ms", duration(config.session_timeout, 1),
       "The broker removes a member that has sent no heartbeat for this long."},
      {"heartbeat.interval.ms", duration(config.heartbeat_interval, 1),
       "The time between heartbeats."},
      {"max.poll.interval.ms", duration(config.max_poll_interval, 1),
       "A member that does not poll for this long loses its partitions."},
      {"max.poll.records", integer(config.max_poll_records, 1),
       "The most records that one poll returns."},
      {"fetch.min.bytes", integer(config.fetch_min_bytes, 0),
       "A broker holds a fetch until it has this much to send."},
      {"fetch.max.wait.ms", duration(config.fetch_max_wait, 0),
       "The longest that a broker holds a fetch.", {"fetch.wait.max.ms"}},
      {"fetch.max.bytes", integer(config.fetch_max_bytes, 0),
       "The most to ask of one broker at a time. A larger first batch still arrives."},
      {"max.partition.fetch.bytes", integer(config.max_partition_fetch_bytes, 0),
       "The most to ask for one partition at a time. A larger first batch still arrives.", {"fetch.message.max.bytes"}},
      {"fetch.buffer.max.bytes", integer(config.fetch_buffer_max_bytes, 1),
       "The most memory for records that no poll has returned yet. Weir's own key.", {}, overlaps},
      {"queued.max.messages.kbytes", kibibytes(config.fetch_buffer_max_bytes),
       "Sets `fetch.buffer.max.bytes`, in KiB. librdkafka's key.", {}, overlaps},
      {"decompressed.batch.max.bytes", integer(config.decompressed_batch_max_bytes, 1),
       "The most that one batch may decompress to. Weir's own key."},
      {"record.headers.max", integer(config.record_headers_max, 64),
       "The most headers that one record may have. Weir's own key."},
      {"check.crcs", flag(config.check_crcs),
       "Verifies the checksum of each batch."},
      {"allow.auto.create.topics", flag(config.allow_auto_create_topics),
       "Lets a broker that creates topics on demand do so for this consumer."},
      {"exclude.internal.topics", flag(config.exclude_internal_topics),
       "Keeps Kafka's own topics out of a pattern's matches, under the classic protocol."},
      {"client.rack", text(config.client_rack),
       "The consumer's rack. Brokers with a replica selector send it to the closest replica."},
  }, .rules = {
      {{"heartbeat.interval.ms", "session.timeout.ms"}, "less than session.timeout.ms",
       [&config] { return config.heartbeat_interval < config.session_timeout; }},
      {{"group.remote.assignor", "group.protocol"}, "unset under the classic protocol",
       [&config] { return config.group_protocol == GroupProtocol::consumer || config.group_remote_assignor.empty(); }},
      classic_only("session.timeout.ms", config, [](auto& own) { return duration(own.session_timeout, 1); }),
      classic_only("heartbeat.interval.ms", config, [](auto& own) { return duration(own.heartbeat_interval, 1); }),
      classic_only("partition.assignment.strategy", config,
                   [](auto& own) { return assignor_list(own.partition_assignment_strategy); }),
  }} + foreign_consumer_table();
  // clang-format on
}

client::Table deserializer_table() {
  using namespace client;
  return {.keys = {{"key.deserializer", byte_serializer(), "Java's key."},
                   {"value.deserializer", byte_serializer(), "Java's key."},
                   {"deserializer.encoding", string_encoding(), "Java's key."},
                   {"key.deserializer.encoding", string_encoding(), "Java's key."},
                   {"value.deserializer.encoding", string_encoding(), "Java's key."}}};
}

Result<void> validate(const ConsumerConfig& config) {
  ConsumerConfig copy = config;
  return check(client::table_of(copy.client) + table_of(copy));
}

}  // namespace weir::consumer

weir::Result<weir::ConsumerConfig> weir::ConsumerConfig::from_properties(const Properties& properties, LogSink sink) {
  ConsumerConfig config;
  const client::Table own = consumer::table_of(config) + consumer::deserializer_table();
  const auto read = read_with_client(config.client, own, properties, std::move(sink));
  if (!read) return read.error();
  return config;
}
