#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "protocol/src/wire/reader.hpp"
#include "streams/src/operators/joins/raw_store.hpp"
#include "streams/src/operators/joins/subscription_serdes.hpp"

namespace weir::detail {
namespace {

/// In the first byte, beside the version.
constexpr int no_hash_flag = 0x80;

constexpr std::uint64_t murmur_seed = 104'729;
constexpr std::size_t murmur_block = 16;

/// Of up to eight bytes from `start` on.
std::uint64_t little_endian_at(std::string_view bytes, std::size_t start) {
  std::uint64_t number = 0;
  for (std::size_t i = std::min(bytes.size(), start + 8); i > start; --i) {
    number = number << 8 | static_cast<unsigned char>(bytes[i - 1]);
  }
  return number;
}

/// Missing bytes count as zeros, which change nothing.
RowHash scrambled_block(std::string_view bytes) {
  constexpr std::uint64_t first = 0x87c3'7b91'1142'53d5;
  constexpr std::uint64_t second = 0x4cf5'ad43'2745'937f;
  return {std::rotl(little_endian_at(bytes, 0) * first, 31) * second,
          std::rotl(little_endian_at(bytes, 8) * second, 33) * first};
}

std::uint64_t avalanche(std::uint64_t bits) {
  bits = (bits ^ bits >> 33) * 0xff51'afd7'ed55'8ccd;
  bits = (bits ^ bits >> 33) * 0xc4ce'b9fe'1a85'ec53;
  return bits ^ bits >> 33;
}

void append_version(std::string& out, int version, const std::optional<RowHash>& hash) {
  out.push_back(static_cast<char>(hash ? version : version | no_hash_flag));
}

void append_hash(std::string& out, const std::optional<RowHash>& hash) {
  if (!hash) return;
  for (const std::uint64_t half : *hash) append_big_endian(out, half);
}

std::optional<RowHash> read_hash(protocol::Reader& reader, int first_byte) {
  if ((first_byte & no_hash_flag) != 0) return std::nullopt;
  return RowHash{static_cast<std::uint64_t>(reader.read_int64()), static_cast<std::uint64_t>(reader.read_int64())};
}

Error unknown_version(std::string_view what, int version, int newest) {
  return {ErrorCode::unsupported_version,
          fmt::format("a foreign-key join's {} has version {}, but the newest that Weir reads is {}", what, version,
                      newest)};
}

Result<void> outcome(const protocol::Reader& reader, std::string_view what) {
  if (!reader.failed()) return {};
  return Error(ErrorCode::corrupt_message,
               fmt::format("cannot read a foreign-key join's {}: {}", what, reader.problem()));
}

}  // namespace

std::optional<RowHash> hash_of(NullableBytes value) {
  if (!value) return std::nullopt;
  std::uint64_t a = murmur_seed;
  std::uint64_t b = murmur_seed;
  std::string_view rest = *value;
  for (; rest.size() >= murmur_block; rest.remove_prefix(murmur_block)) {
    const RowHash block = scrambled_block(rest);
    a = (std::rotl(a ^ block[0], 27) + b) * 5 + 0x52dc'e729;
    b = (std::rotl(b ^ block[1], 31) + a) * 5 + 0x3849'5ab5;
  }
  const RowHash tail = scrambled_block(rest);
  b ^= tail[1] ^ value->size();
  a = (a ^ tail[0] ^ value->size()) + b;
  b = avalanche(a + b);
  a = avalanche(a) + b;
  return RowHash{a, a + b};
}

void SubscriptionSerde::serialize(const Subscription& subscription, std::string& out) {
  append_version(out, subscription.left_partition ? 1 : 0, subscription.hash);
  out.push_back(static_cast<char>(subscription.request));
  append_hash(out, subscription.hash);
  out.append(subscription.left_key);
  if (subscription.left_partition) append_big_endian(out, *subscription.left_partition);
}

Result<void> SubscriptionSerde::deserialize(std::string_view bytes, Subscription& subscription) {
  protocol::Reader reader(bytes);
  const int first_byte = static_cast<std::uint8_t>(reader.read_int8());
  const int version = first_byte & ~no_hash_flag;
  if (version > 1) return unknown_version("subscription", version, 1);
  const std::int8_t request = reader.read_int8();
  if (request < 0 || request > 3) reader.fail(fmt::format("it has the unknown instruction {}", request));
  subscription = {.request = static_cast<Subscription::Request>(request), .hash = read_hash(reader, first_byte)};
  const std::size_t after_key = version == 0 ? 0 : sizeof(std::int32_t);
  subscription.left_key = reader.read_raw(std::max(reader.rest().size(), after_key) - after_key);
  if (version > 0) subscription.left_partition = reader.read_int32();
  if (subscription.left_partition.value_or(0) < 0) reader.fail("its partition is negative");
  return outcome(reader, "subscription");
}

void AnswerSerde::serialize(const Answer& answer, std::string& out) {
  append_version(out, 0, answer.hash);
  append_hash(out, answer.hash);
  out.append(answer.right_value.value_or(""));
}

Result<void> AnswerSerde::deserialize(std::string_view bytes, Answer& answer) {
  protocol::Reader reader(bytes);
  const int first_byte = static_cast<std::uint8_t>(reader.read_int8());
  if (const int version = first_byte & ~no_hash_flag; version > 0) return unknown_version("response", version, 0);
  answer = {.hash = read_hash(reader, first_byte)};
  if (!reader.rest().empty()) answer.right_value = reader.rest();
  return outcome(reader, "response");
}

}  // namespace weir::detail
