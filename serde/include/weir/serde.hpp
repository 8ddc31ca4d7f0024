#pragma once

#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/record.hpp>
#include <weir/result.hpp>
#include <weir/serde_context.hpp>
#include <weir/streams/serde.hpp>

// Serdes for the plain consumer and producer. They need only weir::serde.

namespace weir::detail {

/// What the exception that is being handled says. One that is not Weir's gets `code`.
Error serde_error(ErrorCode code);
Error unreadable_part(const Error& error, RecordPart part, const TopicPartition& partition, std::int64_t offset);
Error unwritable_part(const Error& error, const SerdeContext& context);

}  // namespace weir::detail

namespace weir {

/// Turns keys and values into records for a `Producer`. It is for one thread at a time.
template <class K, class V>
class RecordWriter {
 public:
  /// `stop` ends a serde's wait for a service.
  explicit RecordWriter(streams::AnySerde<K> key_serde = {}, streams::AnySerde<V> value_serde = {},
                        std::stop_token stop = {})
      : key_serde_(std::move(key_serde)), value_serde_(std::move(value_serde)), context_{.stop = std::move(stop)} {}

  /// The record has `headers` and those that the serdes add. It borrows from the arguments and from this writer, until
  /// the next call.
  Result<ProducerRecord> write(std::string_view topic, const K& key, const V& value,
                               std::span<const HeaderView> headers = {}) try {
    headers_.reset(headers);
    context_.topic = topic;
    context_.headers = &headers_;
    ProducerRecord record{.topic = topic};
    context_.part = RecordPart::key;
    record.key = key_serde_.write(key, key_bytes_, context_);
    context_.part = RecordPart::value;
    record.value = value_serde_.write(value, value_bytes_, context_);
    record.headers = headers_.all();
    return record;
  } catch (...) {
    return detail::unwritable_part(detail::serde_error(ErrorCode::serialization_failed), context_);
  }

 private:
  streams::AnySerde<K> key_serde_;
  streams::AnySerde<V> value_serde_;
  SerdeContext context_;
  SerdeHeaders headers_;
  std::string key_bytes_;
  std::string value_bytes_;
};

/// Reads the keys and values of a `Consumer`'s records. It is for one thread at a time.
template <class K, class V>
class RecordReader {
 public:
  /// `stop` ends a serde's wait for a service.
  explicit RecordReader(streams::AnySerde<K> key_serde = {}, streams::AnySerde<V> value_serde = {},
                        std::stop_token stop = {})
      : key_serde_(std::move(key_serde)), value_serde_(std::move(value_serde)), context_{.stop = std::move(stop)} {}

  /// Overwrites `key` and `value`, and reuses their memory. An error names the record. With `service_unavailable` or
  /// `service_refused` the record is not at fault, and must not be skipped.
  Result<void> read(const RecordView& record, K& key, V& value) {
    return read_parts(record, SerdeHeaders(record.headers), key, value);
  }

  Result<void> read(const Record& record, K& key, V& value) {
    header_views_.clear();
    for (const Header& header : record.headers) header_views_.push_back({header.key, header.value});
    return read_parts(record, SerdeHeaders(header_views_), key, value);
  }

 private:
  Result<void> read_parts(const auto& record, SerdeHeaders headers, K& key, V& value) {
    context_.topic = record.topic;
    context_.headers = &headers;
    Result<void> read = read_part(RecordPart::key, key_serde_, record.key, key);
    if (read) read = read_part(RecordPart::value, value_serde_, record.value, value);
    context_.headers = nullptr;
    if (read) return {};
    return detail::unreadable_part(read.error(), context_.part, {std::string(record.topic), record.partition},
                                   record.offset);
  }

  template <class T>
  Result<void> read_part(RecordPart part, const streams::AnySerde<T>& serde, NullableBytes bytes, T& target) try {
    context_.part = part;
    return serde.read(bytes, target, context_);
  } catch (...) {
    return detail::serde_error(ErrorCode::deserialization_failed);
  }

  streams::AnySerde<K> key_serde_;
  streams::AnySerde<V> value_serde_;
  SerdeContext context_;
  std::vector<HeaderView> header_views_;
};

}  // namespace weir
