#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weir/streams/detail/operators/joiner.hpp>
#include <weir/streams/detail/operators/place.hpp>
#include <weir/streams/dsl/handles.hpp>
#include <weir/streams/dsl/join_options.hpp>

// A join of two streams. Each stream's first node serializes and stores its records, its second one finds their
// partners among the other's bytes, and a node that both share calls the joiner. Only the first and last have types.

namespace weir::detail {

/// A key or value between the nodes of a join.
struct JoinPart {
  NullableBytes bytes{};
  /// What `bytes` were made from, if it is not null and has just arrived.
  const void* original = nullptr;
  /// Otherwise, where they come from.
  const ByteStore* store = nullptr;
};

struct JoinPair {
  JoinPart left{};
  JoinPart right{};
};

/// The names of a join's stores, whose changelogs its serdes are told. Keys of both sides count as the left one's,
/// since equal keys must have equal bytes.
struct JoinStores {
  std::string left{};
  std::string right{};
};

class JoinWindowStore;
class JoinPairing;

/// Passes a record on to be paired, and then keeps it for later partners.
class JoinEntrance {
 public:
  explicit JoinEntrance(std::string store) : store_name_(std::move(store)) {}

  const std::string& store_name() const { return store_name_; }

  void init(Node& node);
  /// Returns the node that is to forward the record as a late one, or null.
  Node* admit(const streams::Record<JoinPart, JoinPart>& record);

 private:
  std::string store_name_;
  Node* node_ = nullptr;
  JoinPairing* pairing_ = nullptr;
  JoinWindowStore* store_ = nullptr;
};

template <class K, class V>
class EnterJoin final : public streams::Processor<K, V, JoinPart, JoinPart> {
 public:
  EnterJoin(std::string store, std::string left_store, streams::AnySerde<K> key_serde, streams::AnySerde<V> value_serde)
      : entrance_(std::move(store)),
        left_store_(std::move(left_store)),
        key_serde_(std::move(key_serde)),
        value_serde_(std::move(value_serde)) {}

  void init() override {
    entrance_.init(*this);
    const std::string& application = this->context().application_id();
    key_serde_ = for_keys_of(changelog_name(application, left_store_), key_serde_);
    value_serde_ = for_values_of(changelog_name(application, entrance_.store_name()), value_serde_);
  }

  void process(const streams::Record<K, V>& record) override {
    const JoinPart key{key_serde_.write(record.key, key_buffer_), non_null(record.key)};
    const JoinPart value{value_serde_.write(record.value, value_buffer_), non_null(record.value)};
    if (Node* late = entrance_.admit({key, value, record.timestamp, record.headers})) {
      forward_to_children(wiring_of(*late), record);
    }
  }

 private:
  JoinEntrance entrance_;
  std::string left_store_;
  streams::AnySerde<K> key_serde_;
  streams::AnySerde<V> value_serde_;
  std::string key_buffer_;
  std::string value_buffer_;
};

/// Its parent has it forward the late records.
template <class K, class V>
class LateForJoin final : public streams::Processor<JoinPart, JoinPart, K, V>, public LateRecordsNode {
 public:
  void process(const streams::Record<JoinPart, JoinPart>& /*admitted*/) override {}
};

template <class T>
class JoinPartReader {
 public:
  explicit JoinPartReader(streams::AnySerde<T> serde) : serde_(std::move(serde)) {}

  void place_in(std::string_view topic, RecordPart part) { place(serde_.erased(), serde_context(topic, part)); }

  /// Valid until the next call.
  const T* read(const JoinPart& part) {
    if (part.original != nullptr || !part.bytes) return static_cast<const T*>(part.original);
    part.store->check_read(serde_.read(part.bytes, value_));
    return &value_;
  }

 private:
  streams::AnySerde<T> serde_;
  T value_{};
};

template <class K, class J>
class JoinPairs final : public streams::Processor<JoinPart, JoinPair, K, JoinResult<J>> {
  using Left = typename J::LeftValue;
  using Right = typename J::RightValue;

 public:
  JoinPairs(const streams::StreamJoined<NonNull<K>, Left, Right>& serdes, JoinStores stores, J joiner)
      : stores_(std::move(stores)),
        key_(serdes.key_serde),
        left_(serdes.value_serde),
        right_(serdes.other_value_serde),
        joiner_(std::move(joiner)) {}

  void init() override {
    const std::string& application = this->context().application_id();
    key_.place_in(changelog_name(application, stores_.left), RecordPart::key);
    left_.place_in(changelog_name(application, stores_.left), RecordPart::value);
    right_.place_in(changelog_name(application, stores_.right), RecordPart::value);
  }

  void process(const streams::Record<JoinPart, JoinPair>& record) override {
    const K& key = as_key_(key_.read(record.key));
    this->forward({key, joiner_(&key, left_.read(record.value.left), right_.read(record.value.right)), record.timestamp,
                   record.headers});
  }

 private:
  JoinStores stores_;
  JoinPartReader<NonNull<K>> key_;
  JoinPartReader<Left> left_;
  JoinPartReader<Right> right_;
  As<K> as_key_;
  J joiner_;
};

/// A join of two streams without its types.
struct StreamJoinSpec {
  struct Input {
    /// The stream's own node, and the one after its repartition, if it needs that.
    std::string stream{};
    std::string node{};
    std::function<Operator(const std::string& store, const JoinStores& both)> enter{};
  };

  JoinKind kind = JoinKind::inner;
  streams::JoinWindows windows;
  std::optional<std::chrono::milliseconds> idle_timeout{};
  std::string name{};
  /// What the stores have in common. Its name starts theirs.
  StoreSpec store{};
  bool lacks_serde = false;
  Input left{};
  Input right{};
  std::function<Operator(const JoinStores&)> join_pairs{};
};

/// Returns the name of the last node.
std::string add_stream_join(Draft& draft, const StreamJoinSpec& join);

/// Returns the node that gives the late records of the join that was last made from the node `stream`.
std::string add_late_for_join(Draft& draft, const std::string& stream, Operator outlet);

template <class K, class V>
StreamJoinSpec::Input stream_join_input(const Place<K, V>& stream, const std::string& name, const char* suffix,
                                        const std::type_identity_t<streams::Repartitioned<K, V>>& serdes) {
  std::string node = stream.node;
  if (stream.rekeyed) {
    node =
        repartition(stream, name.empty() ? node : name + suffix, serdes, name.empty() ? Reuse::in_place : Reuse::never)
            .node;
  }
  return {stream.node, std::move(node), [serdes](const std::string& store, const JoinStores& both) {
            return make_operator<EnterJoin<K, V>>(store, both.left, serdes.key_serde, serdes.value_serde);
          }};
}

template <JoinKind Kind, class K, class V, class OtherKey, class OtherValue, class F>
auto join_streams(const Place<K, V>& left, const Place<OtherKey, OtherValue>& right, F function,
                  streams::JoinWindows windows,
                  streams::StreamJoined<NonNull<K>, NonNull<V>, NonNull<OtherValue>> options) {
  static_assert(std::is_same_v<NonNull<K>, NonNull<OtherKey>>, "both sides of a join must have the same key type");
  constexpr bool keeps_null_keys = (is_optional<K> && is_preserved(Kind, JoinSide::left)) ||
                                   (is_optional<OtherKey> && is_preserved(Kind, JoinSide::right));
  using OutKey = std::conditional_t<keeps_null_keys, std::optional<NonNull<K>>, NonNull<K>>;
  using J = Joiner<Kind, OutKey, NonNull<V>, NonNull<OtherValue>, F>;
  static_assert(!is_ignored<K>, "a join compares keys, so they cannot be Ignored");
  left.draft->require_same(*right.draft);
  options.key_serde = options.key_serde.or_else(left.key_serde).or_else(right.key_serde);
  options.value_serde = options.value_serde.or_else(left.value_serde);
  options.other_value_serde = options.other_value_serde.or_else(right.value_serde);
  const StreamJoinSpec join{
      .kind = Kind,
      .windows = windows,
      .idle_timeout = options.idle_timeout,
      .name = options.name,
      .store = {.name = options.store_name,
                .storage = options.storage,
                .logging = options.logging,
                .changelog_configs = options.changelog_configs},
      .lacks_serde =
          options.key_serde.is_missing() || options.value_serde.is_missing() || options.other_value_serde.is_missing(),
      .left = stream_join_input(left, options.name, "-left", {options.key_serde, options.value_serde}),
      .right = stream_join_input(right, options.name, "-right", {options.key_serde, options.other_value_serde}),
      .join_pairs = [&](const JoinStores& stores) {
        return make_operator<JoinPairs<OutKey, J>>(options, stores, J(std::move(function)));
      }};
  return streams::Stream<OutKey, JoinResult<J>>(
      {left.draft, add_stream_join(*left.draft, join), false, options.key_serde});
}

}  // namespace weir::detail
