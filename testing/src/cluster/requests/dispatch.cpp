#include "testing/src/cluster/requests/dispatch.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "protocol/src/wire/reader.hpp"
#include "testing/src/cluster/requests/handlers.hpp"

namespace weir::testing::model {
namespace {

using protocol::ApiKey;

struct Api {
  ApiKey key;
  protocol::Versions versions;
  protocol::Versions flexible;
  void (*run)(Model&, Call&);
};

template <class Request>
constexpr Api api_of() {
  return {Request::api_key, Request::versions, Request::flexible, [](Model& model, Call& call) {
            if (const auto request = protocol::decode<Request>(call.body, call.version)) handle(model, call, *request);
          }};
}

constexpr std::array apis{
    api_of<protocol::AddOffsetsToTxnRequest>(),
    api_of<protocol::AddPartitionsToTxnRequest>(),
    api_of<protocol::ApiVersionsRequest>(),
    api_of<protocol::ConsumerGroupDescribeRequest>(),
    api_of<protocol::ConsumerGroupHeartbeatRequest>(),
    api_of<protocol::CreatePartitionsRequest>(),
    api_of<protocol::CreateTopicsRequest>(),
    api_of<protocol::DeleteGroupsRequest>(),
    api_of<protocol::DeleteRecordsRequest>(),
    api_of<protocol::DeleteTopicsRequest>(),
    api_of<protocol::DescribeConfigsRequest>(),
    api_of<protocol::DescribeGroupsRequest>(),
    api_of<protocol::EndTxnRequest>(),
    api_of<protocol::FetchRequest>(),
    api_of<protocol::FindCoordinatorRequest>(),
    api_of<protocol::HeartbeatRequest>(),
    api_of<protocol::IncrementalAlterConfigsRequest>(),
    api_of<protocol::InitProducerIdRequest>(),
    api_of<protocol::JoinGroupRequest>(),
    api_of<protocol::LeaveGroupRequest>(),
    api_of<protocol::ListGroupsRequest>(),
    api_of<protocol::ListOffsetsRequest>(),
    api_of<protocol::MetadataRequest>(),
    api_of<protocol::OffsetCommitRequest>(),
    api_of<protocol::OffsetFetchRequest>(),
    api_of<protocol::ProduceRequest>(),
    api_of<protocol::SaslAuthenticateRequest>(),
    api_of<protocol::SaslHandshakeRequest>(),
    api_of<protocol::SyncGroupRequest>(),
    api_of<protocol::TxnOffsetCommitRequest>(),
};

}  // namespace

std::vector<protocol::ApiVersionsResponse::ApiVersion> served_versions() {
  std::vector<protocol::ApiVersionsResponse::ApiVersion> served;
  served.reserve(apis.size());
  for (const Api& api : apis) {
    // Kafka lists versions of Produce that it refuses, because librdkafka would not compress otherwise.
    const protocol::Version min = api.key == ApiKey::produce ? protocol::Version{0} : api.versions.min;
    served.push_back({static_cast<std::int16_t>(api.key), min, api.versions.max});
  }
  return served;
}

void serve(Model& model, const std::shared_ptr<Channel>& channel, std::string_view frame) {
  protocol::Reader header(frame);
  const ApiKey key{header.read_int16()};
  const protocol::Version version = header.read_int16();
  const std::int32_t correlation_id = header.read_int32();
  const std::string_view client_id = header.read_nullable_string().value_or("");
  const auto api = std::ranges::find(apis, key, &Api::key);
  const bool is_flexible = api != apis.end() && api->flexible.contains(version);
  if (is_flexible) {
    for (std::uint32_t left = header.read_unsigned_varint(); left > 0 && !header.failed(); --left) {
      header.read_tagged_field();
    }
  }

  if (header.failed() || api == apis.end()) return Reply(channel, correlation_id, version, false).close();
  if (api->versions.contains(version)) {
    Call call{channel->broker, version, client_id, header.rest(),
              Reply(channel, correlation_id, version, is_flexible && key != ApiKey::api_versions)};
    api->run(model, call);
  } else if (Reply reply(channel, correlation_id, 0, false); key == ApiKey::api_versions) {
    reply.send(protocol::ApiVersionsResponse{
        .error_code = ErrorCode::unsupported_version,
        .api_keys = {{static_cast<std::int16_t>(key), api->versions.min, api->versions.max}}});
  }
  model.context.agenda.run_due();
}

}  // namespace weir::testing::model
