#pragma once

#include <chrono>
#include <map>
#include <string>

#include <weir/ssl_config.hpp>

namespace weir {

/// What a client shows an issuer to get a token.
enum class OidcGrant {
  /// Nothing but who it is: by its secret, or by its assertion if it has one.
  client_credentials,
  /// An assertion (RFC 7523).
  jwt_bearer,
  refresh_token,
  /// A user's name and password.
  password,
};

/// A signed JWT that stands in for a secret: the keys that start with `sasl.oauthbearer.assertion.`. Its files are read
/// for each request, so renewed ones are picked up.
struct AssertionConfig {
  /// Either somebody else has signed it, and it is in a file or given as text,
  std::string file{};
  std::string text{};
  /// or Weir signs a new one for each request, with a PEM key in a file or given as text.
  std::string private_key_file{};
  std::string private_key_pem{};
  std::string private_key_passphrase{};
  /// "RS256" or "ES256".
  std::string algorithm = "RS256";

  /// JSON with the objects "header" and "payload", for other claims.
  std::string template_file{};
  /// The claims iss, sub and aud, unless the template has them. Empty means the client id for the first two, and the
  /// token endpoint for the last.
  std::string issuer{};
  std::string subject{};
  std::string audience{};
  /// How far exp lies ahead, and nbf behind.
  std::chrono::seconds lifetime{300};
  std::chrono::seconds backdating{60};
  /// Whether it has a random jti. Many issuers insist on one.
  bool includes_id = true;
  /// The `client_assertion_type` of a request.
  std::string type = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

  bool operator==(const AssertionConfig&) const = default;
};

/// Tokens from an OAuth 2 or OpenID Connect issuer, which need `weir::logins`. docs/logins.md describes them.
struct OidcConfig {
  /// An https or http URL. A `file:` URL names a file that holds the token itself.
  std::string token_endpoint_url{};
  /// In place of an issuer: a token, or a file that somebody else keeps one in.
  std::string access_token{};
  std::string access_token_file{};

  OidcGrant grant = OidcGrant::client_credentials;
  /// Replaces the request's `grant_type`, for an issuer that has its own name for client credentials.
  std::string grant_type{};
  std::string client_id{};
  std::string client_secret{};
  /// Whether id and secret are form-encoded before they go into the Authorization header, as RFC 6749 demands.
  bool encodes_credentials = true;
  AssertionConfig assertion{};
  /// For the grants of these names.
  std::string refresh_token{};
  std::string refresh_token_file{};
  std::string username{};
  std::string password{};

  std::string scope{};
  std::string audience{};
  /// Sent to brokers beside the token, such as Confluent Cloud's "logicalCluster".
  std::map<std::string, std::string> extensions{};

  /// For the issuer. That of the brokers does not apply to it.
  SslConfig ssl{};
  std::chrono::milliseconds connect_timeout{10'000};
  std::chrono::milliseconds read_timeout{30'000};
  /// The pause after a failed request, which doubles up to the second.
  std::chrono::milliseconds retry_backoff{100};
  std::chrono::milliseconds retry_backoff_max{10'000};
  /// The part of a token's life after which a new one is fetched.
  double refresh_window_factor = 0.8;
  /// Takes a token to live no longer than this. Zero sets no limit.
  std::chrono::seconds max_token_lifetime{0};

  /// Whether it names a source of tokens.
  bool is_set() const { return !token_endpoint_url.empty() || !access_token.empty() || !access_token_file.empty(); }

  bool operator==(const OidcConfig&) const = default;
};

}  // namespace weir
