#pragma once

#include <vector>

#include "protocol/src/messages/add_offsets_to_txn.hpp"
#include "protocol/src/messages/add_partitions_to_txn.hpp"
#include "protocol/src/messages/api_versions.hpp"
#include "protocol/src/messages/consumer_group_describe.hpp"
#include "protocol/src/messages/consumer_group_heartbeat.hpp"
#include "protocol/src/messages/create_partitions.hpp"
#include "protocol/src/messages/create_topics.hpp"
#include "protocol/src/messages/delete_groups.hpp"
#include "protocol/src/messages/delete_records.hpp"
#include "protocol/src/messages/delete_topics.hpp"
#include "protocol/src/messages/describe_configs.hpp"
#include "protocol/src/messages/describe_groups.hpp"
#include "protocol/src/messages/end_txn.hpp"
#include "protocol/src/messages/fetch.hpp"
#include "protocol/src/messages/find_coordinator.hpp"
#include "protocol/src/messages/heartbeat.hpp"
#include "protocol/src/messages/incremental_alter_configs.hpp"
#include "protocol/src/messages/init_producer_id.hpp"
#include "protocol/src/messages/join_group.hpp"
#include "protocol/src/messages/leave_group.hpp"
#include "protocol/src/messages/list_groups.hpp"
#include "protocol/src/messages/list_offsets.hpp"
#include "protocol/src/messages/metadata.hpp"
#include "protocol/src/messages/offset_commit.hpp"
#include "protocol/src/messages/offset_fetch.hpp"
#include "protocol/src/messages/produce.hpp"
#include "protocol/src/messages/sasl.hpp"
#include "protocol/src/messages/sync_group.hpp"
#include "protocol/src/messages/txn_offset_commit.hpp"
#include "testing/src/cluster/base/channel.hpp"
#include "testing/src/cluster/model.hpp"

namespace weir::testing::model {

/// The requests and versions that brokers serve.
std::vector<protocol::ApiVersionsResponse::ApiVersion> served_versions();

// Each answers through the call's reply, or takes that away to answer later.
void handle(Model& model, Call& call, const protocol::AddOffsetsToTxnRequest& request);
void handle(Model& model, Call& call, const protocol::AddPartitionsToTxnRequest& request);
void handle(Model& model, Call& call, const protocol::ApiVersionsRequest& request);
void handle(Model& model, Call& call, const protocol::ConsumerGroupDescribeRequest& request);
void handle(Model& model, Call& call, const protocol::ConsumerGroupHeartbeatRequest& request);
void handle(Model& model, Call& call, const protocol::CreatePartitionsRequest& request);
void handle(Model& model, Call& call, const protocol::CreateTopicsRequest& request);
void handle(Model& model, Call& call, const protocol::DeleteGroupsRequest& request);
void handle(Model& model, Call& call, const protocol::DeleteRecordsRequest& request);
void handle(Model& model, Call& call, const protocol::DeleteTopicsRequest& request);
void handle(Model& model, Call& call, const protocol::DescribeConfigsRequest& request);
void handle(Model& model, Call& call, const protocol::DescribeGroupsRequest& request);
void handle(Model& model, Call& call, const protocol::EndTxnRequest& request);
void handle(Model& model, Call& call, const protocol::FetchRequest& request);
void handle(Model& model, Call& call, const protocol::FindCoordinatorRequest& request);
void handle(Model& model, Call& call, const protocol::HeartbeatRequest& request);
void handle(Model& model, Call& call, const protocol::IncrementalAlterConfigsRequest& request);
void handle(Model& model, Call& call, const protocol::InitProducerIdRequest& request);
void handle(Model& model, Call& call, const protocol::JoinGroupRequest& request);
void handle(Model& model, Call& call, const protocol::LeaveGroupRequest& request);
void handle(Model& model, Call& call, const protocol::ListGroupsRequest& request);
void handle(Model& model, Call& call, const protocol::ListOffsetsRequest& request);
void handle(Model& model, Call& call, const protocol::MetadataRequest& request);
void handle(Model& model, Call& call, const protocol::OffsetCommitRequest& request);
void handle(Model& model, Call& call, const protocol::OffsetFetchRequest& request);
void handle(Model& model, Call& call, const protocol::ProduceRequest& request);
void handle(Model& model, Call& call, const protocol::SaslAuthenticateRequest& request);
void handle(Model& model, Call& call, const protocol::SaslHandshakeRequest& request);
void handle(Model& model, Call& call, const protocol::SyncGroupRequest& request);
void handle(Model& model, Call& call, const protocol::TxnOffsetCommitRequest& request);

}  // namespace weir::testing::model
