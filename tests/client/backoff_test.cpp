#include "client/src/machine/backoff.hpp"

#include "tests/support/catch.hpp"

namespace weir::client {

TEST_CASE("concurrent transactions back off briefly, and do not lengthen the usual delay") {
  Backoff backoff(Millis(100), Millis(1'000));
  Time now = Time() + Millis(12'345);
  const auto delay_after = [&](ErrorCode code) {
    backoff.failed(code, now);
    const Duration delay = backoff.ready_at() - now;
    now += delay;
    return delay;
  };
  CHECK(delay_after(ErrorCode::concurrent_transactions) == Millis(1));
  for (int i = 0; i < 20; ++i) CHECK(delay_after(ErrorCode::concurrent_transactions) <= Millis(100));
  const Duration usual = delay_after(ErrorCode::not_coordinator);
  CHECK((usual >= Millis(80) && usual <= Millis(120)));
}

}  // namespace weir::client
