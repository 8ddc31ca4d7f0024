#include "client/src/user_code.hpp"

#include <exception>
#include <stdexcept>

#include "tests/support/catch.hpp"

namespace weir::client {

TEST_CASE("whatever the application's code throws is a callback_failed that quotes it") {
  const auto cause_of = [](const auto& thrown) {
    const Error error =
        run_user_code("the listener", [&] { std::rethrow_exception(std::make_exception_ptr(thrown)); }).error();
    CHECK(error.code() == ErrorCode::callback_failed);
    return error.cause();
  };
  CHECK(cause_of(std::runtime_error("no ledger")) == "the listener threw: no ledger");
  CHECK(cause_of(Exception(Error(ErrorCode::timed_out, "late"))) == "the listener threw: late (TIMED_OUT)");
  CHECK(cause_of(7) == "the listener threw: an exception that is not a std::exception");
  CHECK(run_user_code("the listener", [] {}));
}

TEST_CASE("the current error of an Exception is the one that it carries") {
  try {
    throw Exception(Error(ErrorCode::timed_out, "late").with_broker(2));
  } catch (...) {
    CHECK(current_error().message() == "late (TIMED_OUT, broker 2)");
  }
}

}  // namespace weir::client
