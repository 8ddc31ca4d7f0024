#pragma once

#include <string>

#include <weir/ssl_config.hpp>

#include "logins/src/aws/credentials.hpp"

// The sources of credentials that speak HTTP. An outage, or a token file that cannot be read, is `service_unavailable`.

namespace weir::logins::aws {

struct Sts {
  std::string url{};
  std::string region{};
  SslConfig ssl{};
};

struct Role {
  std::string arn{};
  /// These three may be empty.
  std::string session_name{};
  std::string external_id{};
  std::string duration_seconds{};
};

/// A refusal by STS is `sasl_authentication_failed`.
CredentialSource assumed_role(const Sts& sts, const Role& role, CredentialSource source);
CredentialSource web_identity(const Sts& sts, const Role& role, const std::string& token_file);

/// ECS's and EKS's agents. The file wins over the token, and both may be empty.
CredentialSource container_agent(const std::string& url, const std::string& token, const std::string& token_file);

/// IMDSv2.
CredentialSource instance_metadata(const std::string& url);

}  // namespace weir::logins::aws
