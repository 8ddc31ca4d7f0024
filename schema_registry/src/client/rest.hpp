#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include <weir/result.hpp>
#include <weir/schema_registry/config.hpp>
#include <weir/wait.hpp>

#include "client/src/logger.hpp"
#include "client/src/time.hpp"
#include "schema_registry/src/client/messages.hpp"
#include "schema_registry/src/client/mock.hpp"

namespace weir::schema_registry {

/// A `Wait` that has started, so that several requests can share it.
struct Deadline {
  explicit Deadline(const Wait& wait);

  /// What is left of it.
  Wait rest() const;

  client::Time time;
  std::stop_token stop;
};

/// A registry's own "no" to a request, other than to its login.
struct Objection {
  int status = 0;
  /// Such as 40403.
  int code = 0;
  /// For a caller that has no use for the code.
  Error error;
};

/// Empty after a success.
using Outcome = std::optional<Objection>;

/// Makes requests with the login, over all URLs and with retries. Thread-safe.
class Rest {
 public:
  /// Throws if the body of a success does not have the shape that it should. It may be called more than once.
  using BodyReader = std::function<void(const Json&)>;

  /// `tokens` is empty unless the login is by bearer tokens.
  Rest(Config config, TokenCallback tokens, client::Logger log);

  /// Fails with `service_unavailable`, `service_refused` or `cancelled`.
  Result<Outcome> call(const Call& call, const BodyReader& read, const Deadline& deadline);

 private:
  Result<Outcome> try_each_url(const Call& call, const BodyReader& read, const Deadline& deadline);
  Result<http::Request> request_with_login(const std::stop_token& stop) const;

  Config config_;
  TokenCallback tokens_;
  client::Logger log_;
  MockRegistry mock_;
  /// The URL that answered last.
  std::atomic<std::size_t> preferred_ = 0;
};

}  // namespace weir::schema_registry
