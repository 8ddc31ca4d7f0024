#pragma once

#include <any>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/streams/detail/store/byte_store.hpp>
#include <weir/streams/detail/store/key_codec.hpp>
#include <weir/streams/detail/store/store_layout.hpp>
#include <weir/streams/materialized.hpp>

namespace weir::detail {

class CacheBudget;

/// What the serdes of a store are told.
struct SerdeTopic {
  std::string name{};
  /// Whether that is the input of a global table, whose subjects belong to its producers. Otherwise it is a changelog.
  bool is_input = false;

  SerdeContext context(RecordPart part) const {
    SerdeContext result = serde_context(name, part);
    result.is_lookup = is_input && part == RecordPart::key;
    return result;
  }

  template <class T>
  streams::AnySerde<T> placed(streams::AnySerde<T> serde, RecordPart part) const {
    place(serde.erased(), context(part));
    return serde;
  }
};

/// What a task gives to a typed store. The references outlive the store.
struct StoreBinding {
  ByteStore& bytes;
  CacheBudget& budget;
  /// Of whatever the task is processing. A cache sets it while it forwards an entry.
  Timestamp& current_timestamp;
  /// The latest window start or session end that the store has held.
  Timestamp highest_time = no_timestamp;
  /// The store's present goes no further than this. Null means no limit.
  const std::atomic<Timestamp>* expiry_limit = nullptr;
  /// Whether processing may go on after an exception, so that an update in place must work on a copy.
  bool update_copies = false;
  /// Only for bytes that another thread writes. That thread adds 1 before each change and 1 after it.
  const std::atomic<std::uint64_t>* version = nullptr;
  SerdeTopic serde_topic{};
};

class TypedStore {
 public:
  TypedStore() = default;
  TypedStore(const TypedStore&) = delete;
  TypedStore& operator=(const TypedStore&) = delete;
  virtual ~TypedStore() = default;

 private:
  /// Puts all that the store holds back into its bytes, which may forward records. Returns whether there was any.
  virtual bool flush() = 0;
  virtual bool needs_flush() const = 0;

  friend bool flush_store(TypedStore& store) { return store.flush(); }
  friend bool store_needs_flush(const TypedStore& store) { return store.needs_flush(); }
};

struct StoreSpec {
  std::string name{};
  StoreLayout layout{};
  /// Of a window store, in milliseconds.
  std::int64_t window_size = 0;
  /// The clock that a window or session store of the DSL expires by, and by how many milliseconds it stays behind it.
  std::string clock{};
  std::int64_t expiry_delay = 0;
  streams::Storage storage = streams::Storage::on_disk();
  bool logging = true;
  std::map<std::string, std::string> changelog_configs{};
  /// Every changelog record with a value carries these.
  std::vector<Header> changelog_headers{};
  /// Refuses a changelog record in a format that this release cannot read. It may be empty.
  std::function<Result<void>(const RecordView&)> check_restored{};
  std::function<std::unique_ptr<TypedStore>(const StoreBinding&)> make{};
  /// The `Materialized<K, V>`, from which queries take the types and serdes.
  std::any options{};
  /// For a key without its window.
  KeyCodec key_codec{};
  /// Whether it has the rows of a table of the DSL, which are kept under the keys that their task has read.
  bool holds_table = false;
  /// Whether its task reads it by key, and scans it seldom or never.
  bool is_read_by_key = false;
  /// Whether its values may have headers packed into them, which in the changelog are those of the record.
  bool keeps_headers = false;
  // The plan fills these two in.
  SerdeTopic serde_topic{};
  /// If its keys lie in the partitions that another program has chosen for them: the topic that they come from.
  std::string key_input{};
};

/// For a `Store` that is constructed from a binding and copies of `arguments`.
template <class Store, class K, class V, class... Arguments>
StoreSpec spec_of(const streams::Materialized<K, V>& options, StoreKind kind, Arguments... arguments) {
  return {.name = options.name,
          .layout = {kind, options.retention ? options.retention->count() : (kind == StoreKind::key_value ? 0 : -1)},
          .storage = options.storage,
          .logging = options.logging,
          .changelog_configs = options.changelog_configs,
          .make = [arguments...](const StoreBinding& binding) -> std::unique_ptr<TypedStore> {
            return std::make_unique<Store>(binding, arguments...);
          },
          .options = options,
          .key_codec = key_codec_of(options.key_serde),
          .keeps_headers = options.value_serde.takes_context()};
}

template <class T>
constexpr bool check_storable() {
  static_assert(!is_ignored<T> && !std::is_same_v<T, std::string_view>,
                "a store needs owning types, not std::string_view or Ignored");
  static_assert(!is_optional<T>, "a store holds no nulls: leave out std::optional");
  return true;
}

}  // namespace weir::detail
