#include "client/src/security/worker.hpp"

#include <future>
#include <memory>

#include "tests/support/catch.hpp"

namespace weir::client {

TEST_CASE("a worker holds no lock while it destroys what a job owns") {
  std::promise<void> second_job_ran;
  const std::future<void> has_run = second_job_ran.get_future();
  ThreadWorker worker([] {});
  const auto post_another = [&](void*) {
    worker.post([&](const std::stop_token&) { second_job_ran.set_value(); }).value();
  };
  REQUIRE(worker.post([owned = std::shared_ptr<void>(nullptr, post_another)](const std::stop_token&) {}));
  has_run.wait();
}

}  // namespace weir::client
