#include <memory>
#include <string>
#include <thread>
#include <utility>

#include <weir/result.hpp>

#include "protocol/src/buffer_pool.hpp"
#include "protocol/src/spares.hpp"
#include "tests/support/catch.hpp"

namespace weir::protocol {
namespace {

TEST_CASE("an error's message names its cause and whatever it concerns") {
  const Error error(ErrorCode::corrupt_batch, "bad bytes");
  CHECK(error.message() == "bad bytes (CORRUPT_BATCH)");
  CHECK(error.with_topic("orders").message() == "bad bytes (CORRUPT_BATCH, topic orders)");
  CHECK(error.with_broker(1).with_offset(17).with_partition({"orders", 3}).with_context("fetch").message() ==
        "fetch: bad bytes (CORRUPT_BATCH, partition orders-3, offset 17, broker 1)");
  CHECK(Error(static_cast<ErrorCode>(9999), "new").message() == "new (ERROR_9999)");
}

TEST_CASE("an error's recovery follows from its code unless it is given") {
  CHECK(Error(ErrorCode::not_leader_or_follower, "").recovery() == Recovery::retry);
  CHECK(Error(ErrorCode::corrupt_batch, "").recovery() == Recovery::fatal);
  CHECK(Error(static_cast<ErrorCode>(9999), "").recovery() == Recovery::fatal);
  CHECK(Error(ErrorCode::timed_out, "").with_recovery(Recovery::abort_transaction).recovery() ==
        Recovery::abort_transaction);
}

TEST_CASE("a result gives its value or throws its error") {
  Result<std::unique_ptr<int>> movable = std::make_unique<int>(7);
  REQUIRE(movable);
  const std::unique_ptr<int> taken = std::move(movable).value();
  CHECK(*taken == 7);
  CHECK_NOTHROW(Result<void>().value());

  const Error error(ErrorCode::timed_out, "too slow");
  const Result<std::string> failed = error;
  CHECK_FALSE(failed);
  CHECK(failed.error().code() == ErrorCode::timed_out);
  CHECK_THROWS_AS(failed->size(), Exception);
  CHECK_THROWS_WITH(failed.value(), "too slow (TIMED_OUT)");
  CHECK_THROWS_WITH(Result<void>(error).value(), "too slow (TIMED_OUT)");
}

TEST_CASE("a buffer keeps its bytes as it grows and moves") {
  Buffer buffer(2);
  buffer.append("ab");
  buffer.append(std::string(1000, 'c'));
  const Buffer moved = std::move(buffer);
  CHECK(moved.view() == "ab" + std::string(1000, 'c'));
}

TEST_CASE("a pool lends a returned buffer again, emptied, for a similar size only") {
  BufferPool pool(1 << 20);
  auto buffer = pool.acquire(10'000);
  REQUIRE(buffer->capacity() >= 10'000);
  buffer->append("old");
  const void* bytes = buffer->data();
  std::jthread([loan = std::move(buffer)]() mutable { loan.reset(); }).join();
  CHECK(pool.idle_bytes() >= 10'000);

  const auto smaller = pool.acquire(100);
  const auto larger = pool.acquire(100'000);
  const auto similar = pool.acquire(9'000);
  CHECK(similar->data() == bytes);
  CHECK(similar->empty());
  CHECK(pool.idle_bytes() == 0);
}

TEST_CASE("a pool keeps no more than its limit") {
  BufferPool pool(10'000);
  pool.acquire(20'000);
  CHECK(pool.idle_bytes() == 0);
  {
    const auto a = pool.acquire(4096), b = pool.acquire(4096), c = pool.acquire(4096);
  }
  CHECK(pool.idle_bytes() == 8192);
}

TEST_CASE("a pool lets go of the buffers that nobody asks for any more") {
  BufferPool pool(16 << 20);
  // A batch that outgrows its buffer returns a larger one than the next batch asks for.
  for (int batch = 0; batch < 100; ++batch) pool.acquire(1024)->reserve(64 << 10);
  for (int batch = 0; batch < 2000; ++batch) {
    pool.acquire(1024);
    if (batch % 500 == 0) pool.acquire(8192);
  }
  CHECK(pool.idle_bytes() == 1024 + 8192);
}

TEST_CASE("spares come back newest first, within their weight, and only the unused ones go") {
  Spares<std::string> spares(10);
  for (const char* name : {"unused", "rare", "busy", "too heavy"}) spares.put(name, 3);
  for (int round = 0; round < 3000; ++round) {
    std::string top = spares.take();
    if (round % 500 == 0) spares.put(spares.take(), 3);
    spares.put(std::move(top), 3);
  }
  spares.put("fits now", 4);
  for (const char* name : {"fits now", "busy", "rare", ""}) CHECK(spares.take() == name);
}

TEST_CASE("a buffer outlives its pool") {
  const auto buffer = BufferPool(1 << 20).acquire(16);
  buffer->append("still here");
  CHECK(buffer->view() == "still here");
}

}  // namespace
}  // namespace weir::protocol
