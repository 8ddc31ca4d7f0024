#pragma once

#include <string>

#include <weir/streams/json.hpp>

#include "tests/support/catch.hpp"

namespace weir::test::json {

template <class T>
std::string text_of(const T& value) {
  std::string text;
  streams::JsonSerde<T>::serialize(value, text);
  return text;
}

template <class T>
T value_of(const std::string& text, T value = {}) {
  streams::JsonSerde<T>::deserialize(text, value).value();
  return value;
}

template <class T>
std::string refusal(const std::string& text) {
  T value{};
  const auto read = streams::JsonSerde<T>::deserialize(text, value);
  REQUIRE_FALSE(read);
  CHECK(read.error().code() == ErrorCode::deserialization_failed);
  return read.error().cause();
}

}  // namespace weir::test::json
