#include "streams/src/base/failure.hpp"

namespace weir::streams {

Error current_error() {
  try {
    throw;
  } catch (const Exception& exception) {
    return exception.error();
  } catch (const std::exception& exception) {
    return {ErrorCode::callback_failed, exception.what()};
  } catch (...) {
    return {ErrorCode::callback_failed, "something other than a std::exception was thrown"};
  }
}

bool Patience::tolerates(const Error& error, client::Time now) {
  if (error.recovery() != Recovery::retry) return false;
  if (!deadline_) deadline_ = client::after(now, timeout_);
  return now < *deadline_;
}

}  // namespace weir::streams
