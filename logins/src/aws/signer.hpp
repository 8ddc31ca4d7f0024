#pragma once

#include <string>

#include "logins/src/aws/credentials.hpp"
#include "logins/src/http/http.hpp"

// AWS Signature Version 4.

namespace weir::logins::aws {

struct Signing {
  const Credentials& credentials;
  std::string region;
  Timestamp now;
};

/// The token that MSK takes over OAUTHBEARER: a presigned URL.
std::string msk_token(const Signing& signing);

/// The message of the mechanism AWS_MSK_IAM, for one broker.
std::string msk_payload(const Signing& signing, const std::string& host);

/// The headers for posting the form `body` to STS at `url`.
http::Pairs sts_headers(const Signing& signing, const http::Url& url, const std::string& body);

}  // namespace weir::logins::aws
