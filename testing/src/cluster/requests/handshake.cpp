#include <algorithm>
#include <string_view>

#include <absl/strings/ascii.h>

#include "testing/src/cluster/requests/handlers.hpp"

namespace weir::testing::model {
namespace {

bool is_software_name(std::string_view name) {
  const auto is_alphanumeric = [](char c) { return absl::ascii_isalnum(static_cast<unsigned char>(c)); };
  return !name.empty() && is_alphanumeric(name.front()) && is_alphanumeric(name.back()) &&
         std::ranges::all_of(name, [&](char c) { return is_alphanumeric(c) || c == '.' || c == '-'; });
}

}  // namespace

void handle(Model& model, Call& call, const protocol::ApiVersionsRequest& request) {
  using Response = protocol::ApiVersionsResponse;
  const bool names_software =
      is_software_name(request.client_software_name) && is_software_name(request.client_software_version);
  if ((call.version >= 3 && !names_software) || request.cluster_id.has_value() != (request.node_id != -1)) {
    return call.reply.send(Response{.error_code = ErrorCode::invalid_request});
  }
  if (request.cluster_id && (*request.cluster_id != model.controller.cluster_id() || request.node_id != call.broker)) {
    return call.reply.send(Response{.error_code = ErrorCode::rebootstrap_required});
  }
  const auto level = static_cast<std::int16_t>(model.context.settings.transaction_version);
  Response response{.api_keys = served_versions(),
                    .finalized_features_epoch = 1,
                    .finalized_features = {{"group.version", 1, 1}, {"transaction.version", level, level}}};
  // Older clients fail on a feature that can be off.
  if (call.version >= 4) response.supported_features = {{"group.version", 0, 1}, {"transaction.version", 0, 2}};
  call.reply.send(response);
}

// Every port is a plain one.
void handle(Model& /*model*/, Call& call, const protocol::SaslHandshakeRequest& /*request*/) {
  call.reply.send(protocol::SaslHandshakeResponse{.error_code = ErrorCode::illegal_sasl_state});
}

void handle(Model& /*model*/, Call& call, const protocol::SaslAuthenticateRequest& /*request*/) {
  call.reply.send(protocol::SaslAuthenticateResponse{.error_code = ErrorCode::illegal_sasl_state,
                                                     .error_message = "the model cluster has no logins"});
}

}  // namespace weir::testing::model
