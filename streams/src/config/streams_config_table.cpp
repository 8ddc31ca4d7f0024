#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>

#include "client/src/endpoint.hpp"
#include "consumer/src/consumer_config.hpp"
#include "streams/src/config/streams_config.hpp"

namespace weir::streams {
namespace {

using namespace client;
using std::chrono::milliseconds;

Setting optional_duration(std::optional<milliseconds>& member) {
  const auto parse = [&member](std::string_view value) {
    return duration(member.emplace(), 0, unlimited).parse(value);
  };
  return {.allowed = "an integer from 0 up",
          .parse = parse,
          .show = [&member] { return member ? std::to_string(member->count()) : ""; },
          .is_valid = [&member] { return !member || member->count() >= 0; }};
}

Setting optional_topic(std::string& member) {
  Setting setting = identifier(member);
  setting.is_valid = [&member, is_valid = std::move(setting.is_valid)] { return member.empty() || is_valid(); };
  return setting;
}

Setting host_and_port(std::string& member) {
  Setting setting = text(member);
  setting.allowed = "`host:port`";
  setting.is_valid = [&member] {
    if (member.empty()) return true;
    // An endpoint may leave out its port, and may start with a scheme.
    const std::size_t colon = member.rfind(':');
    return colon != std::string::npos && absl::ascii_isdigit(member.back()) && member.find('/') == std::string::npos &&
           parse_endpoint(member);
  };
  return setting;
}

/// `dead_letter_topic` must be read first.
Setting handler(ErrorHandler& member, const std::string& dead_letter_topic) {
  Setting setting = named_choice(
      {"fail", "skip", "dead-letter"},
      [&member] { return static_cast<std::size_t>(member.always().value_or(Handling::fail)); },
      [&member](std::size_t index) { member = static_cast<Handling>(index); });
  setting.parse = [&dead_letter_topic, parse = std::move(setting.parse)](std::string_view value) {
    constexpr std::string_view package = "org.apache.kafka.streams.errors.";
    if (value.starts_with(package)) value.remove_prefix(package.size());
    if (value == "LogAndFailExceptionHandler" || value == "LogAndFailProcessingExceptionHandler" ||
        value == "DefaultProductionExceptionHandler") {
      return parse("fail");
    }
    if (value == "LogAndContinueExceptionHandler" || value == "LogAndContinueProcessingExceptionHandler") {
      return parse(dead_letter_topic.empty() ? "skip" : "dead-letter");
    }
    return parse(value == "dead_letter" ? "dead-letter" : value);
  };
  return setting;
}

/// Weir's serdes for these types write the same bytes.
Setting default_serde() {
  const auto parse = [](std::string_view name) {
    constexpr std::string_view package = "org.apache.kafka.common.serialization.Serdes$";
    return name.empty() || (name.starts_with(package) && name.substr(package.size()) != "ListSerde");
  };
  return {.allowed =
              "unset or one of Kafka's plain serdes, as each type brings its own here; specialise `Serde<T>`, or pass "
              "one such as `AvroSerde<T>` in the options",
          .parse = parse,
          .show = [] { return std::string(); }};
}

// clang-format off

Table processing_table(Config& config) {
  return {.keys = {
      {"application.id", identifier(config.application_id),
       "Required. Names the consumer group and starts the names of internal topics."},
      {"processing.guarantee", choice(config.processing_guarantee,
                                      {{"at_least_once", ProcessingGuarantee::at_least_once},
                                       {"exactly_once_v2", ProcessingGuarantee::exactly_once_v2}}),
       "Whether a record may take effect twice after a crash. Java's default is at_least_once."},
      {"num.stream.threads", integer(config.num_stream_threads, 1),
       "The threads that run this instance's tasks."},
      {"commit.interval.ms", optional_duration(config.commit_interval),
       "The time between commits. Unset means 100 under exactly-once, and otherwise 1000, where Java has 30000."},
      {"poll.ms", duration(config.poll, 0),
       "How long a thread with nothing to do waits for records."},
      {"max.task.idle.ms", duration(config.max_task_idle, -1, unlimited),
       "How long a task waits for an empty input. 0 waits only for records that the broker has; -1 never waits."},
      {"emit.interval.ms", duration(config.emit_interval, 0, unlimited),
       "How long final results wait after the last ones, so that they come in batches."},
      {"buffered.records.per.partition", integer(config.buffered_records_per_partition, 1),
       "A partition with more records waiting than this is paused."},
      {"task.timeout.ms", duration(config.task_timeout, 0, unlimited),
       "How long a task may keep running into timeouts before that is an error."},
      {"max.timestamp.ahead.ms", duration(config.max_timestamp_ahead, 0, unlimited),
       "An input whose timestamp is further ahead of the wall clock goes to the deserialization handler. Weir's own "
       "key."},
      {"auto.offset.reset", consumer::offset_reset(config.auto_offset_reset),
       "Where to start on a source partition that has no committed offset.", {"topic.auto.offset.reset"}},
  }};
}

Table state_table(Config& config) {
  std::int64_t& whole = config.statestore_memory_max_bytes;
  std::int64_t& cache = config.statestore_cache_max_bytes;
  std::int64_t& uncommitted = config.statestore_uncommitted_max_bytes;
  const auto make_room = [&](std::string_view key) {
    constexpr std::int64_t rest = 128 << 20;
    if (key == "statestore.cache.max.bytes") cache = std::min(cache, whole / 4);
    if (key == "statestore.uncommitted.max.bytes") uncommitted = std::min(uncommitted, whole / 4);
    if (key == "statestore.memory.max.bytes" && cache < unlimited - rest - uncommitted) {
      whole = cache + uncommitted + rest;
    }
  };
  return {.keys = {
      {"state.dir", text(config.state_dir),
       "Where persistent stores live. Unset means `$STATE_DIRECTORY`, or else `weir-streams` in the XDG state "
       "folder."},
      {"statestore.memory.max.bytes", integer(whole, 1 << 20),
       "For all stores of an instance: caches, uncommitted writes, indexes and RocksDB. The contents of in-memory "
       "stores come on top. Weir's own key."},
      {"statestore.cache.max.bytes", integer(cache, 0),
       "For the write-back caches of all threads together. 0 forwards every update.", {"cache.max.bytes.buffering"}},
      {"statestore.uncommitted.max.bytes", integer(uncommitted, 0),
       "A thread commits early when the uncommitted writes to its stores exceed its share of this."},
      {"state.cleanup.delay.ms", duration(config.state_cleanup_delay, 0, unlimited),
       "How long the state of a task that has moved away is kept, in case it comes back."},
  }, .rules = {
      {{"statestore.memory.max.bytes", "statestore.cache.max.bytes", "statestore.uncommitted.max.bytes"},
       "more than statestore.cache.max.bytes and statestore.uncommitted.max.bytes together",
       [&] { return whole - cache > uncommitted; }, make_room},
  }};
}

Table topic_table(Config& config) {
  return {.keys = {
      {"replication.factor", integer(config.replication_factor, -1),
       "For internal topics. -1 takes the broker's default, or the inputs' if that is more."},
      {"windowstore.changelog.additional.retention.ms",
       duration(config.windowstore_changelog_additional_retention, 0, unlimited),
       "How much longer than its store a window's changelog keeps rows, in stream time."},
      {"repartition.purge.interval.ms", duration(config.repartition_purge_interval, 0, unlimited),
       "The least time between two purges of repartition topics and of the changelogs of windows."},
      {"allow.missing.changelogs", flag(config.allow_missing_changelogs),
       "Go ahead although the group has committed offsets, an expected changelog is missing and an unexpected one "
       "exists, which usually means that a store was renamed by accident. Weir's own key."},
      {"refill.changelogs", flag(config.refill_changelogs),
       "Write the local stores into changelogs that were deleted or have lost records, instead of stopping. Weir's own "
       "key."},
  }, .rules = {
      {{"replication.factor"}, "-1 or at least 1", [&config] { return config.replication_factor != 0; }},
  }};
}

Table scaling_table(Config& config) {
  return {.keys = {
      {"num.standby.replicas", integer(config.num_standby_replicas, 0),
       "Spare copies of each task's state, on other instances."},
      {"max.warmup.replicas", integer(config.max_warmup_replicas, 1),
       "How many further copies the whole group may build at a time in order to move tasks."},
      {"acceptable.recovery.lag", integer(config.acceptable_recovery_lag, 0),
       "A copy that lags by no more changelog records than this counts as caught up."},
      {"probing.rebalance.interval.ms", duration(config.probing_rebalance_interval, 1, unlimited),
       "The time between rebalances that look whether warm-up replicas have caught up. Java's least is 60000."},
      {"application.server", host_and_port(config.application_server),
       "Where this instance answers queries. Streams only tells the other instances about it."},
  }};
}

Table error_table(Config& config) {
  std::string& topic = config.errors_dead_letter_queue_topic_name;
  const auto has_topic_if_needed = [&config] {
    return !config.errors_dead_letter_queue_topic_name.empty() ||
           (config.deserialization_exception_handler.always() != Handling::dead_letter &&
            config.processing_exception_handler.always() != Handling::dead_letter &&
            config.production_exception_handler.always() != Handling::dead_letter);
  };
  return {.keys = {
      {"errors.dead.letter.queue.topic.name", optional_topic(topic),
       "Where `dead-letter` sends records. Streams does not create it."},
      {"deserialization.exception.handler", handler(config.deserialization_exception_handler, topic),
       "For an input record that cannot be read.", {"default.deserialization.exception.handler"}},
      {"processing.exception.handler", handler(config.processing_exception_handler, topic),
       "For an exception from a processor or punctuator."},
      {"production.exception.handler", handler(config.production_exception_handler, topic),
       "For an output that cannot be serialized, or that Kafka refuses.", {"default.production.exception.handler"}},
  }, .rules = {
      {{"errors.dead.letter.queue.topic.name"}, "set if a handler is dead-letter", has_topic_if_needed},
  }};
}

Table java_table() {
  constexpr std::string_view storage = "each store chooses in code, with the storage of its Materialized";
  return {.keys = {
      {"default.key.serde", default_serde(), "Java's key."},
      {"default.value.serde", default_serde(), "Java's key."},
      {"default.timestamp.extractor",
       only({"", "org.apache.kafka.streams.processor.FailOnInvalidTimestamp"},
            "Weir runs no Java class; set Consumed::timestamp_extractor in code"),
       "Java's default passes too."},
      {"topology.optimization",
       only({"none"}, "Weir keeps every repartition topic and changelog; call repartition() once to share one, and "
                      "see moving-from-java-streams.md before a takeover"),
       "Java's key."},
      {"ensure.explicit.internal.resource.naming",
       only({"false"}, "Weir allows generated names; name stores in Materialized, and check Topology::describe()"),
       "Java's key. Weir refuses to start if a stored name has [changed](stored-state.md#refusals)."},
      {"default.dsl.store", only({"rocksDB"}, storage), "Java's key."},
      {"dsl.store.suppliers.class",
       only({"", "org.apache.kafka.streams.state.BuiltInDslStoreSuppliers$RocksDBDslStoreSuppliers"}, storage),
       "Java's default passes too."},
      {"dsl.store.format", only({"DEFAULT"}, "stores keep no headers; put what you need in the value"), "Java's key."},
      {"default.interactive.query.isolation.level", only({"READ_COMMITTED"}, "queries see only the last commit"),
       "Java's key."},
      {"processing.exception.handler.global.enabled",
       only({"true"}, "the handler is asked for global stores too; have it answer fail for their processors"),
       "Java's key."},
      {"default.client.supplier",
       only({"", "org.apache.kafka.streams.processor.internals.DefaultKafkaClientSupplier"},
            "Weir runs no Java class; set keys behind consumer., producer. or admin."),
       "Java's default passes too."},
      {"processor.wrapper.class",
       only({"", "org.apache.kafka.streams.processor.internals.NoOpProcessorWrapper"},
            "Weir runs no Java class; wrap your processors in code"),
       "Java's default passes too."},
  }, .idle_keys = {
      {"allow.os.group.write.access", "the state directory is for one user", {"false"}},
      {"client.tag.", "to place tasks by tags, set Config::task_assignor"},
      {"rack.aware.assignment.", "to place tasks by racks, set Config::task_assignor", {"none"}},
      {"rocksdb.config.setter", "set statestore.memory.max.bytes"},
      {"state.cleanup.dir.max.age.ms", "set state.cleanup.delay.ms", {"-1"}},
      {"task.assignor.class", "set Config::task_assignor"},
  }};
}

// clang-format on

}  // namespace

Table table_of(Config& config) {
  return processing_table(config) + state_table(config) + topic_table(config) + scaling_table(config) +
         error_table(config) + java_table();
}

}  // namespace weir::streams
