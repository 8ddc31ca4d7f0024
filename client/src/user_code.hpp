#pragma once

#include <string_view>

#include <weir/result.hpp>

namespace weir::client {

/// The exception that is being handled, as an error: its own if it is an `Exception`, and else `callback_failed`.
Error current_error();

/// `callback_failed` for the exception that is being handled, whatever it is: an error that the application's code
/// threw must not pass for one of the client's. `who` reads like "the assignor".
Error thrown_by(std::string_view who);

/// Runs the application's code, and fails with `thrown_by(who)` if it throws.
Result<void> run_user_code(std::string_view who, const auto& code) {
  try {
    code();
    return {};
  } catch (...) {
    return thrown_by(who);
  }
}

}  // namespace weir::client
