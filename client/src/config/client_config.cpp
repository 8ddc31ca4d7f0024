#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/client_config.hpp>

#include "client/src/config/client_table.hpp"
#include "client/src/config/dialects.hpp"
#include "client/src/config/text.hpp"
#include "client/src/config/unused_keys.hpp"
#include "client/src/config/validate.hpp"
#include "client/src/endpoint.hpp"
#include "client/src/security/security_table.hpp"
#include "client/src/security/unread_keys.hpp"

namespace weir::client {
namespace {

Setting server_list(std::vector<std::string>& servers) {
  const auto parse = [&servers](std::string_view value) {
    servers = split_list(value);
    return true;
  };
  const auto first_problem = [&servers] {
    for (const std::string& server : servers) {
      if (const auto endpoint = parse_endpoint(server); !endpoint) return endpoint.error().cause();
    }
    return std::string();
  };
  return {.allowed = "a list of host:port",
          .parse = parse,
          .show = [&servers] { return fmt::to_string(fmt::join(servers, ",")); },
          .is_valid = [&servers, first_problem] { return !servers.empty() && first_problem().empty(); },
          .explain = first_problem};
}

Setting log_level(LogLevel& level) {
  using enum LogLevel;
  return with_aliases(choice(level, {{"debug", debug}, {"info", info}, {"warn", warn}, {"error", error}, {"off", off}}),
                      {{"warning", "warn"}});
}

Setting syslog_level(LogLevel& level) {
  return integer_action(0, 7, [&level](std::int32_t number) {
    using enum LogLevel;
    level = number <= 3 ? error : number == 4 ? warn : number <= 6 ? info : debug;
  });
}

Setting debug_contexts(LogLevel& level) {
  const auto parse = [&level](std::string_view value) {
    if (!value.empty()) level = LogLevel::debug;
    return true;
  };
  return {.allowed = "a list of contexts", .parse = parse, .show = [] { return std::string(); }};
}

Setting socket_buffer(std::int32_t& bytes) { return with_aliases(integer(bytes, -1), {{"0", "-1"}}); }

constexpr std::string_view for_ever = "9223372036854775807";

Setting idle_limit(std::chrono::milliseconds& limit) {
  return with_aliases(duration(limit, 1, unlimited), {{"-1", for_ever}, {"0", for_ever}});
}

// clang-format off
Table foreign_table() {
  return {.keys = {
      {"bootstrap.controllers", only({""}, "Weir talks only to brokers; set bootstrap.servers"), "Refused."},
      {"client.dns.lookup",
       only({"use_all_dns_ips", "default"}, "a certificate is checked against the name in bootstrap.servers"),
       "Canonical names are not looked up."},
      {"metadata.recovery.strategy",
       only({"rebootstrap"}, "Weir always goes back to bootstrap.servers when no known broker answers"),
       "`none` is refused."},
      {"plugin.library.paths", only({""}, "Weir loads no plugins; do their work in code"), "Refused."},
      {"test.mock.num.brokers", only({"0"}, "Weir has no mock cluster, and would use the real one"), "Refused."},
  }, .idle_keys = {
      {"broker.address.family", "every address of a name is tried; put an address in bootstrap.servers to choose",
       {"any"}},
      {"metadata.cluster.check.enable", "a client always keeps to one cluster; open a new one to change", {"true"}},
      {"metric.reporters", "call metrics() for a snapshot", {"org.apache.kafka.common.metrics.JmxReporter"}},
      {"socket.timeout.ms", "set request.timeout.ms"},
      {"statistics.interval.ms", "call metrics() for a snapshot", {"0"}},
  }};
}
// clang-format on

}  // namespace

Table table_of(ClientConfig& config) {
  // clang-format off
  return Table{.keys = {
      {"bootstrap.servers", server_list(config.bootstrap_servers),
       "Required. Brokers to ask for the rest of the cluster; one that answers is enough.", {"metadata.broker.list"}},
      {"client.id", text(config.client_id),
       "Names the client in logs, here and on brokers, and for quotas. Empty picks a name."},
      {"request.timeout.ms", duration(config.request_timeout, 1),
       "How long to wait for one response.", {"topic.request.timeout.ms"}},
      {"default.api.timeout.ms", duration(config.default_api_timeout, 0),
       "How long a call that is given no timeout may block, with all its retries."},
      {"retry.backoff.ms", duration(config.retry_backoff, 0),
       "The first pause before a failed request is repeated."},
      {"retry.backoff.max.ms", duration(config.retry_backoff_max, 0),
       "That pause doubles up to this."},
      {"reconnect.backoff.ms", duration(config.reconnect_backoff, 0),
       "The first pause before connecting again to a broker."},
      {"reconnect.backoff.max.ms", duration(config.reconnect_backoff_max, 0),
       "That pause doubles up to this."},
      {"socket.connection.setup.timeout.ms", duration(config.socket_connection_setup_timeout, 1),
       "How long a new connection may take to become ready."},
      {"connections.max.idle.ms", idle_limit(config.connections_max_idle),
       "An unused connection is closed after this long. In properties, 0 and -1 mean never."},
      {"metadata.max.age.ms", with_aliases(duration(config.metadata_max_age, 0, unlimited), {{"-1", for_ever}}),
       "How often to look for new brokers and partitions when nothing fails. In properties, -1 means never.",
       {"topic.metadata.refresh.interval.ms"}},
      {"metadata.recovery.rebootstrap.trigger.ms", duration(config.metadata_recovery_rebootstrap_trigger, 0, unlimited),
       "After this long without metadata, the client goes back to the bootstrap servers."},
      {"send.buffer.bytes", socket_buffer(config.send_buffer_bytes),
       "A socket's send buffer. -1 lets the system adapt it; Java fixes it.", {"socket.send.buffer.bytes"}},
      {"receive.buffer.bytes", socket_buffer(config.receive_buffer_bytes),
       "A socket's receive buffer. -1 lets the system adapt it; Java fixes it.", {"socket.receive.buffer.bytes"}},
      {"receive.message.max.bytes", integer(config.receive_message_max_bytes, 1000),
       "The largest response, both as received and as parsed. librdkafka's key."},
      {"group.member.max.bytes", integer(config.group_member_max_bytes, 1000),
       "The most memory that one group member's subscription or assignment may take. Weir's own key."},
      {"log_level", syslog_level(config.log_level),
       "Sets `log.level` from a syslog level, unless that or `debug` is set. librdkafka's key."},
      {"debug", debug_contexts(config.log_level),
       "Any context means `log.level=debug`, unless that key is set. librdkafka's key."},
      {"log.level", log_level(config.log_level),
       "The least severe lines to log. Weir's own key."},
  }} + foreign_table() + security_table(config);
  // clang-format on
}

Table record_client_table() {
  return {.keys = {{"interceptor.classes",
                    only({""}, "Weir runs no Java class; do its work before send() or after poll()"), "Refused."},
                   {"topic.blacklist", only({""}, "Weir hides no topics; subscribe to a list or a narrower pattern"),
                    "Refused."}}};
}

Setting byte_serializer() {
  const auto parse = [](std::string_view name) {
    constexpr std::string_view package = "org.apache.kafka.common.serialization.";
    const auto is_for = [name, package](std::string_view type) {
      return name == fmt::format("{}{}Serializer", package, type) ||
             name == fmt::format("{}{}Deserializer", package, type);
    };
    return name.empty() || std::ranges::any_of(split_list("String ByteArray ByteBuffer Bytes Void"), is_for);
  };
  return {.allowed =
              "unset or Kafka's class for strings or bytes, as records are bytes here; convert them in code, as a "
              "`RecordReader` or `RecordWriter` does",
          .parse = parse,
          .show = [] { return std::string(); }};
}

Setting string_encoding() { return only({"UTF-8", "UTF8"}, "Weir does not convert text; convert it in code"); }

Result<void> read_with_client(ClientConfig& client, const Table& own, const Properties& properties, LogSink log_sink,
                              const InnerClients& inner) {
  client.log_sink = std::move(log_sink);
  const Table table = table_of(client) + own;
  const Table with_inner = table + inner.table;
  Result<void> outcome = read(table, properties);
  const Logger log(client, "config");
  // These two come also after a failure, which a misspelt key or a stray backslash may explain.
  warn_of_unused_keys(properties, with_inner, inner.prefixes, log);
  if (auto meant = check_dialect(properties, with_inner, log); !meant) return meant;
  return outcome ? check_unread_security(properties, client, inner.prefixes) : outcome;
}

Result<void> validate(const ClientConfig& config) {
  ClientConfig copy = config;
  return check(table_of(copy));
}

}  // namespace weir::client

weir::Result<weir::ClientConfig> weir::ClientConfig::from_properties(const Properties& properties, LogSink sink) {
  ClientConfig config;
  if (auto read = client::read_with_client(config, {}, properties, std::move(sink)); !read) return read.error();
  return config;
}
