#pragma once

#include <string>
#include <string_view>

#include <weir/avro.hpp>

#include "tests/support/catch.hpp"
#include "tests/support/hex.hpp"

namespace weir::avro {

using test::from_hex;
using test::mentions;

inline Schema parsed(std::string_view text) { return Schema::parse(text).value(); }

/// `fields` is what stands between the brackets.
inline std::string record_text(const std::string& name, const std::string& fields) {
  return R"({"type":"record","name":")" + name + R"(","fields":[)" + fields + "]}";
}

inline Schema record_of(const std::string& name, const std::string& fields) {
  return parsed(record_text(name, fields));
}

template <class T>
std::string cause_of(const Result<T>& result) {
  return result ? "it succeeded" : result.error().cause();
}

inline std::string bytes_of(const Schema& schema, std::string_view json) {
  return json_to_binary(schema, json).value();
}

template <class T>
Result<T> read_as(const Schema& writer, std::string_view bytes, Limits limits = {}) {
  const auto reader = Reader<T>::create(writer, limits);
  if (!reader) return reader.error();
  T value{};
  if (const auto read = reader->read(bytes, value); !read) return read.error();
  return value;
}

template <class T>
Result<T> read_json_as(const Schema& writer, std::string_view json) {
  return read_as<T>(writer, bytes_of(writer, json));
}

/// The JSON of what is written, or the cause of the failure.
template <class T>
std::string written_as(const Schema& schema, const T& value) {
  const auto writer = Writer<T>::create(schema);
  if (!writer) return writer.error().cause();
  std::string bytes;
  if (const auto written = writer->write(value, bytes); !written) return written.error().cause();
  return binary_to_json(schema, bytes).value();
}

}  // namespace weir::avro
