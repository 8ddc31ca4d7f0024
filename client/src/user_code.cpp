#include "client/src/user_code.hpp"

#include <exception>

#include <fmt/core.h>

namespace weir::client {

Error current_error() {
  try {
    throw;
  } catch (const Exception& exception) {
    return exception.error();
  } catch (const std::exception& exception) {
    return {ErrorCode::callback_failed, exception.what()};
  } catch (...) {
    return {ErrorCode::callback_failed, "an exception that is not a std::exception"};
  }
}

Error thrown_by(std::string_view who) {
  const Error thrown = current_error();
  const bool is_plain = thrown.code() == ErrorCode::callback_failed;
  return {ErrorCode::callback_failed, fmt::format("{} threw: {}", who, is_plain ? thrown.cause() : thrown.message())};
}

}  // namespace weir::client
