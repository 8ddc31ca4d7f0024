#include "streams/src/instance/transaction_support.hpp"

#include <chrono>
#include <cstddef>
#include <string_view>

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <weir/admin.hpp>

namespace weir::streams {
namespace {

constexpr const char* transaction_log = "__transaction_state";
/// Kafka's default for `transaction.state.log.replication.factor`.
constexpr std::size_t usual_log_replicas = 3;
/// How long a producer waits before weak evidence counts.
constexpr std::chrono::seconds wait_when_unsure{15};

Error unusable_log(std::string_view problem, std::size_t brokers) {
  return Error(ErrorCode::coordinator_not_available,
               fmt::format("the topic {} {}. The cluster has {} broker{}, which must be enough for the brokers' "
                           "transaction.state.log.replication.factor (3 by default) and transaction.state.log.min.isr "
                           "(2 by default)",
                           transaction_log, problem, brokers, brokers == 1 ? "" : "s"))
      .with_recovery(Recovery::fatal);
}

bool needs_more_replicas_than_it_has(Admin& admin, const TopicDescription& topic, const Wait& wait) {
  auto configs = admin.describe_topic_configs(topic.name, wait);
  std::size_t needed = 0;
  return configs && absl::SimpleAtoi((*configs)["min.insync.replicas"].value.value_or(""), &needed) &&
         !topic.partitions.empty() && topic.partitions.front().replicas.size() < needed;
}

}  // namespace

std::optional<Error> inspect_transaction_log(Admin& admin, client::Millis waited, const Wait& wait) {
  const auto cluster = admin.describe_cluster(wait);
  if (!cluster) return std::nullopt;
  const std::size_t brokers = cluster->brokers.size();
  const bool is_small = brokers < usual_log_replicas;
  const bool has_waited_long = waited >= wait_when_unsure;

  const auto topic = admin.describe_topic(transaction_log, wait);
  if (topic) {
    // Newer brokers make do with the replicas that there are.
    if (!has_waited_long || !needs_more_replicas_than_it_has(admin, *topic, wait)) return std::nullopt;
    return unusable_log("has fewer replicas than its min.insync.replicas", brokers);
  }
  const ErrorCode code = topic.error().code();
  if (code == ErrorCode::unknown_topic_or_partition && (is_small || has_waited_long)) {
    return unusable_log("cannot be created", brokers);
  }
  if (code == ErrorCode::topic_authorization_failed && is_small && has_waited_long) {
    return unusable_log("is hidden from this login, and probably cannot be created", brokers);
  }
  return std::nullopt;
}

Error explain_lack_of_transactions(const Error& cause, const std::string& application_id) {
  std::string cure = "Mend that";
  if (cause.code() == ErrorCode::transactional_id_authorization_failed) {
    cure = fmt::format("Allow this login to write to transactional ids with the prefix '{}-'", application_id);
  } else if (cause.code() == ErrorCode::invalid_transaction_timeout) {
    cure = "Set a lower transaction.timeout.ms";
  }
  return Error(cause.code(), fmt::format("cannot start the transactions that exactly-once needs: {}. {}, or set "
                                         "processing.guarantee=at_least_once",
                                         cause.cause(), cure))
      .with_recovery(Recovery::fatal);
}

}  // namespace weir::streams
