#include <random>

#include "streams/src/operators/joins/join_stores.hpp"
#include "streams/src/operators/joins/subscription_serdes.hpp"
#include "tests/support/catch.hpp"

// The differential tests compare these formats with Java's. Here are the bytes that Java 4.4 does not write.

namespace weir::detail {
namespace {

using namespace std::string_literals;

std::string unmatched_key(char side) { return "\0\0\0\0\0\0\0\x07"s + side + "key"; }
std::string unmatched_list() { return "\1\0\0\0\2"s + "\0\0\0\3\1xy"s + "\0\0\0\1\1"s; }

TEST_CASE("a subscription of version 0 has no partition, and is written back as it came") {
  const std::string bytes = "\0\3"s + std::string(16, '\x11') + "key";
  Subscription subscription{.left_partition = 5};
  REQUIRE(SubscriptionSerde::deserialize(bytes, subscription));
  CHECK(subscription.request == Subscription::Request::answer_if_present);
  CHECK(subscription.hash == RowHash{0x1111'1111'1111'1111, 0x1111'1111'1111'1111});
  CHECK(subscription.left_key == "key");
  CHECK_FALSE(subscription.left_partition);
  std::string written;
  SubscriptionSerde::serialize(subscription, written);
  CHECK(written == bytes);
}

TEST_CASE("the formats of joins refuse what is cut short") {
  const std::string subscription_bytes = "\1\2"s + std::string(16, '\0') + "\0\0\0\1"s;
  for (std::size_t size = 0; size <= subscription_bytes.size(); ++size) {
    CAPTURE(size);
    Subscription subscription;
    Answer answer;
    CHECK(bool(SubscriptionSerde::deserialize(subscription_bytes.substr(0, size), subscription)) == (size == 22));
    CHECK(bool(AnswerSerde::deserialize(std::string(size, '\0'), answer)) == (size >= 17));
  }
  const std::string key = unmatched_key(1);
  const std::string list = unmatched_list();
  Unmatched unmatched;
  for (std::size_t size = 0; size < list.size(); ++size) CHECK(!read_unmatched(key, list.substr(0, size), unmatched));
  for (std::size_t size = 0; size < 9; ++size) CHECK(!read_unmatched(key.substr(0, size), list, unmatched));
  REQUIRE(read_unmatched(key, list, unmatched));
  CHECK(unmatched.timestamp == 7);
  CHECK(unmatched.key == "key");
  CHECK(unmatched.values == std::vector<std::string_view>{"xy", ""});
}

TEST_CASE("the formats of joins name a version or field that they do not know") {
  const auto fails = [](const Result<void>& result, const std::string& part) {
    return !result && result.error().message().find(part) != std::string::npos;
  };
  Subscription subscription;
  Answer answer;
  Unmatched unmatched;
  CHECK(fails(SubscriptionSerde::deserialize("\x82\2k\0\0\0\0"s, subscription), "has version 2"));
  CHECK(fails(SubscriptionSerde::deserialize("\x81\4k\0\0\0\0"s, subscription), "unknown instruction 4"));
  CHECK(fails(SubscriptionSerde::deserialize("\x81\2k\xff\0\0\0"s, subscription), "partition is negative"));
  CHECK(fails(AnswerSerde::deserialize("\x81v", answer), "has version 1"));
  CHECK(fails(read_unmatched(unmatched_key(1), "\2" + unmatched_list().substr(1), unmatched), "unknown format 2"));
  CHECK(fails(read_unmatched(unmatched_key(2), unmatched_list(), unmatched), "its side is 2"));
  CHECK(fails(read_unmatched(unmatched_key(0), unmatched_list(), unmatched), "does not have its key's side"));
  CHECK(fails(read_unmatched(unmatched_key(1), unmatched_list() + "x", unmatched), "bytes follow"));
}

TEST_CASE("random bytes that read as a subscription or an answer are written back the same") {
  std::mt19937 random(7);
  int accepted = 0;
  const auto round_trip = [&](auto serde, auto message, const std::string& bytes) {
    if (!serde.deserialize(bytes, message)) return;
    std::string written;
    serde.serialize(message, written);
    REQUIRE(written == bytes);
    ++accepted;
  };
  for (int i = 0; i < 2'000; ++i) {
    std::string bytes(random() % 30, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random() & 0x83);
    round_trip(SubscriptionSerde{}, Subscription{}, bytes);
    round_trip(AnswerSerde{}, Answer{}, bytes);
  }
  CHECK(accepted > 200);
}

}  // namespace
}  // namespace weir::detail
