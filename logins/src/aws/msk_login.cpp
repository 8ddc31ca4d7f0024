#include <chrono>
#include <memory>
#include <tuple>
#include <utility>

#include "client/src/config/text.hpp"
#include "client/src/endpoint.hpp"
#include "client/src/host/disk.hpp"
#include "client/src/security/linked_logins.hpp"
#include "client/src/security/mechanisms.hpp"
#include "logins/src/aws/chain.hpp"
#include "logins/src/aws/endpoints.hpp"
#include "logins/src/aws/signer.hpp"
#include "logins/src/base/renewer.hpp"
#include "logins/src/base/shared.hpp"

namespace weir::logins::aws {
namespace {

using MakeMessage = std::function<Result<std::string>(const std::stop_token&)>;

/// One signed message. The broker refuses it with an error, so its answer has nothing to check.
class MskIam final : public SaslMechanism {
 public:
  explicit MskIam(MakeMessage make_message) : make_message_(std::move(make_message)) {}

  Result<std::optional<std::string>> respond(std::string_view /*challenge*/, const std::stop_token& stop) override {
    if (std::exchange(has_sent_, true)) return std::nullopt;
    Result<std::string> message = make_message_(stop);
    if (!message) return message.error();
    return std::move(*message);
  }

 private:
  MakeMessage make_message_;
  bool has_sent_ = false;
};

Result<Lease<Credentials>> lease_of(Result<Credentials> credentials) {
  using namespace std::chrono_literals;
  if (!credentials) return credentials.error();
  // Keys in a file do not say when they expire, and some tool may replace them.
  if (!credentials->expires_at) return Lease<Credentials>{std::move(*credentials), 1min, 1h};
  const Millis left(*credentials->expires_at - client::host().wall_time());
  return lease_for(std::move(*credentials), std::clamp<Millis>(left, 0ms, 48h), 0.8);
}

std::vector<std::string> bootstrap_hosts(const ClientConfig& config) {
  std::vector<std::string> hosts;
  for (const std::string& server : config.bootstrap_servers) {
    if (const auto endpoint = client::parse_endpoint(server)) hosts.push_back(endpoint->host);
  }
  return hosts;
}

Result<SaslMechanismFactory> msk_login(const ClientConfig& config, const client::Logger& logger) {
  const AwsConfig& aws = config.sasl.aws;
  const auto variables = [](const char* name) { return client::host().disk().environment_variable(name); };
  const Result<Identity> identity = choose_identity(aws, bootstrap_hosts(config), variables);
  if (!identity) return identity.error();
  const CredentialSource& source = identity->source;
  if (!identity->doubt.empty()) logger.warn("{}, so AWS credentials come from {}", identity->doubt, source.name);
  logger.debug("AWS credentials come from {}", source.name);

  using Cache = Renewer<Credentials>;
  const auto fetch = [source](const std::stop_token& stop) { return lease_of(source.fetch(stop)); };
  // A program may change the environment between two clients, to give them identities of their own.
  const auto cache = shared_for(std::tuple(aws, identity->region, source.name, variables("AWS_ACCESS_KEY_ID")),
                                std::make_shared<Cache>(Cache::Source{"AWS credentials from " + source.name, fetch}));

  const bool uses_tokens = client::same_word(config.sasl.mechanism, "OAUTHBEARER");
  return [cache, logger, uses_tokens, patience = patience_of(config), is_fixed = !aws.region.empty(),
          usual_region = identity->region](const std::string& host) -> std::unique_ptr<SaslMechanism> {
    std::string region = is_fixed ? "" : region_of_host(host);
    if (region.empty()) region = usual_region;
    const MakeMessage sign = [=](const std::stop_token& stop) -> Result<std::string> {
      const Result<Credentials> credentials = cache->get(patience, logger, stop);
      if (!credentials) return credentials.error();
      const Signing signing{*credentials, region, client::host().wall_time()};
      return uses_tokens ? msk_token(signing) : msk_payload(signing, host);
    };
    if (!uses_tokens) return std::make_unique<MskIam>(sign);
    return client::make_oauthbearer([sign](const std::stop_token& stop) -> Result<OAuthToken> {
      Result<std::string> token = sign(stop);
      if (!token) return token.error();
      return OAuthToken{std::move(*token)};
    });
  };
}

}  // namespace
}  // namespace weir::logins::aws

extern "C" const weir::client::LinkedLogin weir_aws_msk_login = weir::logins::aws::msk_login;
