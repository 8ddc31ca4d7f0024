#pragma once

#include <string>
#include <string_view>

#include <weir/schema_registry/client.hpp>
#include <weir/serde_context.hpp>

#include "tests/support/catch.hpp"

namespace weir::test {

inline const SerdeContext order_value{.topic = "orders"};
inline const SerdeContext order_key{.topic = "orders", .part = RecordPart::key};

/// A client of an empty mock registry.
inline schema_registry::Client fresh_registry(const schema_registry::SerdeConfig& serdes = {}) {
  schema_registry::drop_mock("test");
  return schema_registry::Client::open({.urls = {"mock://test"}, .serdes = serdes}).value();
}

inline std::string id_prefix(std::int32_t id) {
  return {'\0', static_cast<char>(id >> 24), static_cast<char>(id >> 16), static_cast<char>(id >> 8),
          static_cast<char>(id)};
}

template <class T>
std::string written(const auto& serde, const T& value, const SerdeContext& context = order_value) {
  std::string bytes;
  serde.serialize(value, bytes, context);
  return bytes;
}

template <class T>
Result<T> read_as(const auto& serde, std::string_view bytes, const SerdeContext& context = order_value) {
  T value{};
  if (auto read = serde.deserialize(bytes, value, context); !read) return read.error();
  return value;
}

/// Also checks that a failure leaves the output as it was.
Result<void> try_write(const auto& serde, const auto& value, const SerdeContext& context = order_value) {
  std::string bytes = "before";
  try {
    serde.serialize(value, bytes, context);
    return {};
  } catch (const Exception& failure) {
    CHECK(bytes == "before");
    return failure.error();
  }
}

/// The error's message, which has its code's name.
std::string failure_of(const auto& result) { return result ? "success" : result.error().message(); }

void check_failure(const auto& result, ErrorCode code, const std::string& text) {
  CHECK_THAT(failure_of(result), mentions(text) && mentions("(" + to_string(code)));
}

}  // namespace weir::test
