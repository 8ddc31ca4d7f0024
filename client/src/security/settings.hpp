#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <utility>

#include "client/src/config/setting.hpp"

// The kinds of settings that the tables of TLS and of the logins share.

namespace weir::client {

inline Setting secret(Setting setting) {
  setting.is_secret = true;
  return setting;
}

inline Setting any_text(std::string& member, std::string allowed) {
  Setting setting = text(member);
  setting.allowed = std::move(allowed);
  setting.is_valid = [] { return true; };
  return setting;
}

inline Setting path(std::string& member) { return any_text(member, "a path"); }
inline Setting password(std::string& member) { return secret(any_text(member, "text")); }
inline Setting pem(std::string& member) { return secret(any_text(member, "PEM text")); }

/// The value stays out of the error, as some of these hold credentials.
inline Setting unsupported(std::string_view reason) { return secret(only({""}, reason)); }

/// Reads a number of seconds into a member of any unit.
template <class Duration>
Setting in_seconds(Duration& member, std::int32_t min, std::int32_t max) {
  using std::chrono::seconds;
  Setting setting = integer_action(min, max, [&member](std::int32_t count) { member = seconds(count); });
  setting.show = [&member] { return std::to_string(std::chrono::floor<seconds>(member).count()); };
  setting.is_valid = [&member, min, max] { return seconds(min) <= member && member <= seconds(max); };
  return setting;
}

}  // namespace weir::client
