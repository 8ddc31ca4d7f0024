#include <algorithm>
#include <array>
#include <string_view>

#include <weir/error_code.hpp>

namespace weir {
namespace {

using enum ErrorCode;

struct Entry {
  ErrorCode code;
  std::string_view name;
  bool is_retriable = false;
};

constexpr bool retriable = true;

constexpr std::array entries{
    Entry{invalid_argument, "INVALID_ARGUMENT"},
    Entry{illegal_state, "ILLEGAL_STATE"},
    Entry{timed_out, "TIMED_OUT", retriable},
    Entry{cancelled, "CANCELLED", retriable},
    Entry{closed, "CLOSED"},
    Entry{malformed_response, "MALFORMED_RESPONSE"},
    Entry{corrupt_batch, "CORRUPT_BATCH"},
    Entry{no_offset, "NO_OFFSET"},
    Entry{log_truncated, "LOG_TRUNCATED"},
    Entry{buffer_full, "BUFFER_FULL", retriable},
    Entry{serialization_failed, "SERIALIZATION_FAILED"},
    Entry{deserialization_failed, "DESERIALIZATION_FAILED"},
    Entry{callback_failed, "CALLBACK_FAILED"},
    Entry{invalid_topology, "INVALID_TOPOLOGY"},
    Entry{missing_source_topic, "MISSING_SOURCE_TOPIC"},
    Entry{assignment_failed, "ASSIGNMENT_FAILED"},
    Entry{system_error, "SYSTEM_ERROR"},
    Entry{tls_failed, "TLS_FAILED"},
    Entry{transaction_aborted, "TRANSACTION_ABORTED"},
    Entry{state_damaged, "STATE_DAMAGED"},
    Entry{shutdown_requested, "SHUTDOWN_REQUESTED"},
    Entry{simulation_failed, "SIMULATION_FAILED"},
    Entry{service_unavailable, "SERVICE_UNAVAILABLE", retriable},
    Entry{service_refused, "SERVICE_REFUSED"},
    Entry{unknown_server_error, "UNKNOWN_SERVER_ERROR"},
    Entry{none, "NONE"},
    Entry{offset_out_of_range, "OFFSET_OUT_OF_RANGE"},
    Entry{corrupt_message, "CORRUPT_MESSAGE", retriable},
    Entry{unknown_topic_or_partition, "UNKNOWN_TOPIC_OR_PARTITION", retriable},
    Entry{leader_not_available, "LEADER_NOT_AVAILABLE", retriable},
    Entry{not_leader_or_follower, "NOT_LEADER_OR_FOLLOWER", retriable},
    Entry{request_timed_out, "REQUEST_TIMED_OUT", retriable},
    Entry{broker_not_available, "BROKER_NOT_AVAILABLE"},
    Entry{replica_not_available, "REPLICA_NOT_AVAILABLE", retriable},
    Entry{message_too_large, "MESSAGE_TOO_LARGE"},
    Entry{offset_metadata_too_large, "OFFSET_METADATA_TOO_LARGE"},
    Entry{network_error, "NETWORK_EXCEPTION", retriable},
    Entry{coordinator_load_in_progress, "COORDINATOR_LOAD_IN_PROGRESS", retriable},
    Entry{coordinator_not_available, "COORDINATOR_NOT_AVAILABLE", retriable},
    Entry{not_coordinator, "NOT_COORDINATOR", retriable},
    Entry{invalid_topic, "INVALID_TOPIC_EXCEPTION"},
    Entry{record_list_too_large, "RECORD_LIST_TOO_LARGE"},
    Entry{not_enough_replicas, "NOT_ENOUGH_REPLICAS", retriable},
    Entry{not_enough_replicas_after_append, "NOT_ENOUGH_REPLICAS_AFTER_APPEND", retriable},
    Entry{invalid_required_acks, "INVALID_REQUIRED_ACKS"},
    Entry{illegal_generation, "ILLEGAL_GENERATION"},
    Entry{inconsistent_group_protocol, "INCONSISTENT_GROUP_PROTOCOL"},
    Entry{invalid_group_id, "INVALID_GROUP_ID"},
    Entry{unknown_member_id, "UNKNOWN_MEMBER_ID"},
    Entry{invalid_session_timeout, "INVALID_SESSION_TIMEOUT"},
    Entry{rebalance_in_progress, "REBALANCE_IN_PROGRESS"},
    Entry{invalid_commit_offset_size, "INVALID_COMMIT_OFFSET_SIZE"},
    Entry{topic_authorization_failed, "TOPIC_AUTHORIZATION_FAILED"},
    Entry{group_authorization_failed, "GROUP_AUTHORIZATION_FAILED"},
    Entry{cluster_authorization_failed, "CLUSTER_AUTHORIZATION_FAILED"},
    Entry{invalid_timestamp, "INVALID_TIMESTAMP"},
    Entry{unsupported_sasl_mechanism, "UNSUPPORTED_SASL_MECHANISM"},
    Entry{illegal_sasl_state, "ILLEGAL_SASL_STATE"},
    Entry{unsupported_version, "UNSUPPORTED_VERSION"},
    Entry{topic_already_exists, "TOPIC_ALREADY_EXISTS"},
    Entry{invalid_partitions, "INVALID_PARTITIONS"},
    Entry{invalid_replication_factor, "INVALID_REPLICATION_FACTOR"},
    Entry{invalid_replica_assignment, "INVALID_REPLICA_ASSIGNMENT"},
    Entry{invalid_config, "INVALID_CONFIG"},
    Entry{not_controller, "NOT_CONTROLLER", retriable},
    Entry{invalid_request, "INVALID_REQUEST"},
    Entry{unsupported_for_message_format, "UNSUPPORTED_FOR_MESSAGE_FORMAT"},
    Entry{policy_violation, "POLICY_VIOLATION"},
    Entry{out_of_order_sequence_number, "OUT_OF_ORDER_SEQUENCE_NUMBER"},
    Entry{duplicate_sequence_number, "DUPLICATE_SEQUENCE_NUMBER"},
    Entry{invalid_producer_epoch, "INVALID_PRODUCER_EPOCH"},
    Entry{invalid_txn_state, "INVALID_TXN_STATE"},
    Entry{invalid_producer_id_mapping, "INVALID_PRODUCER_ID_MAPPING"},
    Entry{invalid_transaction_timeout, "INVALID_TRANSACTION_TIMEOUT"},
    Entry{concurrent_transactions, "CONCURRENT_TRANSACTIONS", retriable},
    Entry{transaction_coordinator_fenced, "TRANSACTION_COORDINATOR_FENCED"},
    Entry{transactional_id_authorization_failed, "TRANSACTIONAL_ID_AUTHORIZATION_FAILED"},
    Entry{security_disabled, "SECURITY_DISABLED"},
    Entry{operation_not_attempted, "OPERATION_NOT_ATTEMPTED"},
    Entry{kafka_storage_error, "KAFKA_STORAGE_ERROR", retriable},
    Entry{log_dir_not_found, "LOG_DIR_NOT_FOUND"},
    Entry{sasl_authentication_failed, "SASL_AUTHENTICATION_FAILED"},
    Entry{unknown_producer_id, "UNKNOWN_PRODUCER_ID"},
    Entry{reassignment_in_progress, "REASSIGNMENT_IN_PROGRESS"},
    Entry{non_empty_group, "NON_EMPTY_GROUP"},
    Entry{group_id_not_found, "GROUP_ID_NOT_FOUND"},
    Entry{fetch_session_id_not_found, "FETCH_SESSION_ID_NOT_FOUND", retriable},
    Entry{invalid_fetch_session_epoch, "INVALID_FETCH_SESSION_EPOCH", retriable},
    Entry{listener_not_found, "LISTENER_NOT_FOUND", retriable},
    Entry{topic_deletion_disabled, "TOPIC_DELETION_DISABLED"},
    Entry{fenced_leader_epoch, "FENCED_LEADER_EPOCH", retriable},
    Entry{unknown_leader_epoch, "UNKNOWN_LEADER_EPOCH", retriable},
    Entry{unsupported_compression_type, "UNSUPPORTED_COMPRESSION_TYPE"},
    Entry{offset_not_available, "OFFSET_NOT_AVAILABLE", retriable},
    Entry{member_id_required, "MEMBER_ID_REQUIRED"},
    Entry{preferred_leader_not_available, "PREFERRED_LEADER_NOT_AVAILABLE", retriable},
    Entry{group_max_size_reached, "GROUP_MAX_SIZE_REACHED"},
    Entry{fenced_instance_id, "FENCED_INSTANCE_ID"},
    Entry{eligible_leaders_not_available, "ELIGIBLE_LEADERS_NOT_AVAILABLE", retriable},
    Entry{election_not_needed, "ELECTION_NOT_NEEDED", retriable},
    Entry{no_reassignment_in_progress, "NO_REASSIGNMENT_IN_PROGRESS"},
    Entry{group_subscribed_to_topic, "GROUP_SUBSCRIBED_TO_TOPIC"},
    Entry{invalid_record, "INVALID_RECORD"},
    Entry{unstable_offset_commit, "UNSTABLE_OFFSET_COMMIT", retriable},
    Entry{throttling_quota_exceeded, "THROTTLING_QUOTA_EXCEEDED", retriable},
    Entry{producer_fenced, "PRODUCER_FENCED"},
    Entry{resource_not_found, "RESOURCE_NOT_FOUND"},
    Entry{duplicate_resource, "DUPLICATE_RESOURCE"},
    Entry{unacceptable_credential, "UNACCEPTABLE_CREDENTIAL"},
    Entry{unknown_topic_id, "UNKNOWN_TOPIC_ID", retriable},
    Entry{inconsistent_topic_id, "INCONSISTENT_TOPIC_ID", retriable},
    Entry{inconsistent_cluster_id, "INCONSISTENT_CLUSTER_ID"},
    Entry{transactional_id_not_found, "TRANSACTIONAL_ID_NOT_FOUND"},
    Entry{fetch_session_topic_id_error, "FETCH_SESSION_TOPIC_ID_ERROR", retriable},
    Entry{fenced_member_epoch, "FENCED_MEMBER_EPOCH"},
    Entry{unreleased_instance_id, "UNRELEASED_INSTANCE_ID"},
    Entry{unsupported_assignor, "UNSUPPORTED_ASSIGNOR"},
    Entry{stale_member_epoch, "STALE_MEMBER_EPOCH"},
    Entry{transaction_abortable, "TRANSACTION_ABORTABLE"},
    Entry{invalid_regular_expression, "INVALID_REGULAR_EXPRESSION"},
    Entry{rebootstrap_required, "REBOOTSTRAP_REQUIRED"},
    Entry{group_deletion_failed, "GROUP_DELETION_FAILED"},
};

const Entry* find_entry(ErrorCode code) {
  const auto* found = std::ranges::find(entries, code, &Entry::code);
  return found == entries.end() ? nullptr : found;
}

}  // namespace

std::string to_string(ErrorCode code) {
  const Entry* entry = find_entry(code);
  return entry ? std::string(entry->name) : "ERROR_" + std::to_string(static_cast<int>(code));
}

bool is_retriable(ErrorCode code) {
  const Entry* entry = find_entry(code);
  return entry && entry->is_retriable;
}

}  // namespace weir
