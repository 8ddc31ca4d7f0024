#pragma once

#include <cstdint>
#include <string>

namespace weir {

/// Why something failed. Codes from -1 up are Kafka's own, and a newer broker may send one that is not listed.
/// Codes from -100 down arise in Weir.
enum class ErrorCode : std::int16_t {
  invalid_argument = -100,
  illegal_state = -101,       ///< The call is not allowed now, such as a seek on a partition that is not assigned.
  timed_out = -102,           ///< The call's own deadline passed.
  cancelled = -103,           ///< A stop token or wakeup() ended the call.
  closed = -104,              ///< The client has been closed.
  malformed_response = -105,  ///< The peer does not speak the Kafka protocol.
  corrupt_batch = -106,       ///< Fetched records fail their checksum or cannot be parsed.
  no_offset = -107,           ///< Nothing is committed and auto.offset.reset is none.
  log_truncated = -108,       ///< The broker lost records that were already consumed.
  buffer_full = -109,         ///< No room in buffer.memory within max.block.ms.
  serialization_failed = -110,
  deserialization_failed = -111,
  callback_failed = -112,  ///< The application's own code threw.
  invalid_topology = -113,
  missing_source_topic = -114,
  assignment_failed = -115,
  system_error = -116,         ///< The operating system refused a resource.
  tls_failed = -117,           ///< A certificate was refused, by either side, or the two share no way to encrypt.
  transaction_aborted = -118,  ///< The record was dropped with the rest of its transaction.
  state_damaged = -119,        ///< A store's files cannot be used. A rebuild from the changelogs mends that.
  shutdown_requested = -120,   ///< Another instance has asked the whole application to shut down.
  simulation_failed = -121,    ///< A simulation has found something wrong.
  /// A service beside Kafka, such as a schema registry or an issuer of tokens, does not answer now.
  service_unavailable = -122,
  /// Such a service refuses the login or the request. It is no fault of a record.
  service_refused = -123,

  unknown_server_error = -1,
  none = 0,  ///< A broker's word for success. A call that succeeds has no `Error`.
  offset_out_of_range = 1,
  corrupt_message = 2,
  unknown_topic_or_partition = 3,
  leader_not_available = 5,
  not_leader_or_follower = 6,
  request_timed_out = 7,
  broker_not_available = 8,
  replica_not_available = 9,
  message_too_large = 10,
  offset_metadata_too_large = 12,
  network_error = 13,
  coordinator_load_in_progress = 14,
  coordinator_not_available = 15,
  not_coordinator = 16,
  invalid_topic = 17,
  record_list_too_large = 18,
  not_enough_replicas = 19,
  not_enough_replicas_after_append = 20,
  invalid_required_acks = 21,
  illegal_generation = 22,
  inconsistent_group_protocol = 23,
  invalid_group_id = 24,
  unknown_member_id = 25,
  invalid_session_timeout = 26,
  rebalance_in_progress = 27,
  invalid_commit_offset_size = 28,
  topic_authorization_failed = 29,
  group_authorization_failed = 30,
  cluster_authorization_failed = 31,
  invalid_timestamp = 32,
  unsupported_sasl_mechanism = 33,
  illegal_sasl_state = 34,
  unsupported_version = 35,
  topic_already_exists = 36,
  invalid_partitions = 37,
  invalid_replication_factor = 38,
  invalid_replica_assignment = 39,
  invalid_config = 40,
  not_controller = 41,
  invalid_request = 42,
  unsupported_for_message_format = 43,
  policy_violation = 44,
  out_of_order_sequence_number = 45,
  duplicate_sequence_number = 46,
  invalid_producer_epoch = 47,
  invalid_txn_state = 48,
  invalid_producer_id_mapping = 49,
  invalid_transaction_timeout = 50,
  concurrent_transactions = 51,
  transaction_coordinator_fenced = 52,
  transactional_id_authorization_failed = 53,
  security_disabled = 54,
  operation_not_attempted = 55,
  kafka_storage_error = 56,
  log_dir_not_found = 57,
  sasl_authentication_failed = 58,
  unknown_producer_id = 59,
  reassignment_in_progress = 60,
  non_empty_group = 68,
  group_id_not_found = 69,
  fetch_session_id_not_found = 70,
  invalid_fetch_session_epoch = 71,
  listener_not_found = 72,
  topic_deletion_disabled = 73,
  fenced_leader_epoch = 74,
  unknown_leader_epoch = 75,
  unsupported_compression_type = 76,
  offset_not_available = 78,
  member_id_required = 79,
  preferred_leader_not_available = 80,
  group_max_size_reached = 81,
  fenced_instance_id = 82,
  eligible_leaders_not_available = 83,
  election_not_needed = 84,
  no_reassignment_in_progress = 85,
  group_subscribed_to_topic = 86,
  invalid_record = 87,
  unstable_offset_commit = 88,
  throttling_quota_exceeded = 89,
  producer_fenced = 90,
  resource_not_found = 91,
  duplicate_resource = 92,
  unacceptable_credential = 93,
  unknown_topic_id = 100,
  inconsistent_topic_id = 103,
  inconsistent_cluster_id = 104,
  transactional_id_not_found = 105,
  fetch_session_topic_id_error = 106,
  fenced_member_epoch = 110,
  unreleased_instance_id = 111,
  unsupported_assignor = 112,
  stale_member_epoch = 113,
  transaction_abortable = 120,
  invalid_regular_expression = 128,
  rebootstrap_required = 129,
  group_deletion_failed = 134,
};

/// The name that Kafka's documentation and logs use, such as "UNKNOWN_TOPIC_OR_PARTITION".
std::string to_string(ErrorCode code);

/// Whether the same request may succeed later with nothing changed by the application. This gives an `Error` its
/// default recovery; given one, go by `Error::recovery()`, which also knows the circumstances.
bool is_retriable(ErrorCode code);

}  // namespace weir
