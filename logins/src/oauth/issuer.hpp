#pragma once

#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <weir/oidc_config.hpp>
#include <weir/result.hpp>

#include "logins/src/base/renewer.hpp"
#include "logins/src/http/http.hpp"

namespace weir::logins {

/// A client's side of a token endpoint (RFC 6749 and 7523). Not thread-safe.
class Issuer {
 public:
  explicit Issuer(OidcConfig config) : config_(std::move(config)) {}

  /// Whether the config and its files are enough for a request. Fails with `invalid_config`.
  Result<void> check();
  /// Makes one request.
  Result<Lease<std::string>> fetch(const std::stop_token& stop);

 private:
  struct Question {
    http::Request request;
    /// What an error must not repeat.
    std::vector<std::string> secrets;
  };

  Result<Question> question();
  Result<http::Pairs> grant_fields();
  Result<std::string> refresh_token();
  Result<Lease<std::string>> take_token(const http::Response& response);

  OidcConfig config_;
  /// An issuer may replace a refresh token with each use. Its replacement holds until the configured one changes.
  std::string configured_refresh_token_;
  std::string latest_refresh_token_;
};

}  // namespace weir::logins
