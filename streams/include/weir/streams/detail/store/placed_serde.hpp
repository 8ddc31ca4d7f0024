#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <weir/streams/serde.hpp>

// How Streams calls a serde that takes a context. These functions leave any other serde as it is, so that it
// costs no more.

namespace weir::detail {

/// With the stop token of the calling thread's instance, if it has one.
SerdeContext serde_context(std::string_view topic, RecordPart part, SerdeHeaders* headers = nullptr);

/// The topic that the serdes of a store are told, whether or not the store is logged.
std::string changelog_name(std::string_view application_id, std::string_view store);

/// For records. On a thread of an instance, a call that fails with `service_unavailable` is then repeated until it
/// works or the thread is to stop.
void make_patient(std::shared_ptr<const ErasedSerde>& serde);

void place(std::shared_ptr<const ErasedSerde>& serde, const SerdeContext& context);

// For bytes that are kept apart from a record, in a store or inside other bytes. The result is patient, and is called
// without a context. A key gets no headers. Those of a value are packed into its bytes.

template <class T>
streams::AnySerde<T> for_keys_of(std::string_view topic, streams::AnySerde<T> serde) {
  place(serde.erased(), serde_context(topic, RecordPart::key));
  return serde;
}

template <class T>
streams::AnySerde<T> for_values_of(std::string_view topic, streams::AnySerde<T> serde) {
  place(serde.erased(), serde_context(topic, RecordPart::value));
  return serde;
}

/// The same for a serde that wraps another, during one of its calls.
void append_packed(const ErasedSerde& serde, const SerdeContext& context, const void* value, std::string& out);
Result<void> read_packed(const ErasedSerde& serde, const SerdeContext& context, std::string_view bytes, void* value);

/// The bytes that a key has in a record, which decide its partition. They may differ from those in a store.
template <class K>
std::string bytes_in_record(const streams::AnySerde<K>& serde, const K& key, SerdeContext context) {
  SerdeHeaders headers;
  std::string bytes;
  context.headers = &headers;
  serde.write(key, bytes, context);
  return bytes;
}

}  // namespace weir::detail
