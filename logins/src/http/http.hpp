#pragma once

#include <cstddef>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/result.hpp>
#include <weir/security_config.hpp>

#include "client/src/time.hpp"

namespace weir::http {

using Pairs = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method = "GET";
  /// With http or https.
  std::string url{};
  Pairs headers{};
  std::string body{};

  /// For https. Its files are read for each request, so renewed ones are picked up. Null trusts the system's store.
  const SslConfig* ssl = nullptr;
  /// Otherwise `https_proxy` and its like in the environment apply, except to loopback.
  bool bypasses_proxy = false;
  client::Millis connect_timeout{10'000};
  /// For all of it.
  client::Millis timeout{30'000};
  std::size_t max_response_bytes = std::size_t{1} << 20;
};

struct Response {
  int status = 0;
  std::string body{};

  bool is_success() const { return status / 100 == 2; }
  /// Whether the status says that the same request may succeed later.
  bool is_passing_failure() const { return status == 408 || status == 429 || status >= 500; }
};

/// One exchange on a connection of its own. Any status is a response, and a redirect is not followed, since it would
/// carry the credentials elsewhere. Fails with `service_unavailable` without an answer, `tls_failed` on a refused
/// certificate, `service_refused` on a response beyond the limit, `invalid_config` on a bad URL, header or TLS file,
/// and `cancelled` on a stop. An error shows the URL as `shown` does, and no header or body. Thread-safe.
Result<Response> send(const Request& request, const std::stop_token& stop);

/// A URL without its user, password, query and fragment, which may be secret. Fails with `invalid_config` unless it is
/// an http or https URL.
Result<std::string> shown(const std::string& url);

struct Url {
  bool uses_tls = false;
  /// An IPv6 address has its brackets.
  std::string host{};
  /// Empty if the URL has none.
  std::string port{};
  std::string path{};

  bool is_loopback() const;
};

/// Fails as `shown` does.
Result<Url> parse_url(const std::string& url);

/// A form or a query. A field without a value is left out.
std::string form(const Pairs& fields);

/// Percent-encodes all but letters, digits and "-._~", for a part of a path, a query or a form.
std::string escape(std::string_view text);
std::string unescape(std::string_view text);

}  // namespace weir::http
