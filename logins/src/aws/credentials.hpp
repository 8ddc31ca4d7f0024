#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <weir/record.hpp>
#include <weir/result.hpp>

#include "logins/src/base/text.hpp"

namespace weir::logins::aws {

struct Credentials {
  std::string access_key_id{};
  std::string secret_access_key{};
  std::string session_token{};
  std::optional<Timestamp> expires_at{};
};

struct CredentialSource {
  /// For messages: "the profile \"dev\"".
  std::string name{};
  /// It may block, and keeps nothing from one call to the next.
  std::function<Result<Credentials>(const std::stop_token&)> fetch{};
};

/// From the members that STS, the metadata services and a credential_process answer with. Fails with `service_refused`.
Result<Credentials> credentials_in(const Fields& answer);

}  // namespace weir::logins::aws
