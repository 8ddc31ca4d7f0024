#include "logins/src/aws/credentials.hpp"

#include <absl/time/time.h>

namespace weir::logins::aws {

Result<Credentials> credentials_in(const Fields& answer) {
  Credentials credentials{field(answer, "AccessKeyId"), field(answer, "SecretAccessKey"),
                          field(answer, answer.contains("Token") ? "Token" : "SessionToken")};
  if (!is_one_word(credentials.access_key_id) || !is_one_word(credentials.secret_access_key)) {
    return Error(ErrorCode::service_refused, "the answer has no AccessKeyId and SecretAccessKey");
  }
  if (const std::string expiry = field(answer, "Expiration"); !expiry.empty()) {
    absl::Time time;
    if (!absl::ParseTime(absl::RFC3339_full, expiry, &time, nullptr) || time < absl::UnixEpoch()) {
      return Error(ErrorCode::service_refused, "the answer's Expiration is not a time such as 2030-01-31T12:00:00Z");
    }
    credentials.expires_at = absl::ToUnixMillis(time);
  }
  return credentials;
}

}  // namespace weir::logins::aws
