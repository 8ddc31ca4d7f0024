#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/streams/detail/operator_clock.hpp>
#include <weir/streams/detail/table_place.hpp>
#include <weir/streams/suppressed.hpp>

namespace weir::detail {

/// A table's change, serialized.
struct RawChange {
  std::string_view key{};
  NullableBytes value{};
  NullableBytes old{};
  Timestamp timestamp = no_timestamp;
  std::span<const HeaderView> headers{};
};

/// Both kinds of suppression, checked and named.
struct SuppressRules {
  streams::UntilTimeLimit options{};
  /// Whether the limit counts from a window's end, and deletes are not forwarded.
  bool final_results = false;
  std::string store{};
};

/// `parent` is the node that is suppressed. These use up the numbers for the names, and fail the draft on a fault.
SuppressRules rules_of(streams::UntilTimeLimit options, const std::string& parent, Draft& draft);
SuppressRules rules_of(const streams::UntilWindowCloses& options, const std::string& parent, Draft& draft);

/// Adds the node and its store, and returns the state of its table.
std::shared_ptr<TableState> add_suppression(Draft& draft, const SuppressRules& rules, const std::string& parent,
                                            TableState& parent_state, bool lacks_serde, Operator suppress);

/// What a key's value was before the buffer held it back. Empty if the buffer does not have the key.
std::optional<NullableBytes> value_before_suppression(TypedStore& buffer, std::string_view key);

class SuppressBuffer;

/// The half of the operator that needs no types.
class Suppressor : public WindowCloser {
 public:
  bool lead(OperatorClock& aggregation) final;

 protected:
  explicit Suppressor(SuppressRules rules) : rules_(std::move(rules)) {}
  ~Suppressor() = default;

  void open(Node& node);
  /// `window_end` matters only for final results.
  void hold(const RawChange& change, Timestamp window_end);

 private:
  virtual void release(const RawChange& change) = 0;

  bool is_due(Timestamp buffer_time, Timestamp stream_time) const;
  bool is_full() const;
  void release_due();
  void release_oldest();
  void on_idle_advance();
  void close_upstream();

  SuppressRules rules_;
  Node* node_ = nullptr;
  SuppressBuffer* buffer_ = nullptr;
  OperatorClock clock_;
  /// The latest time that idling has led to.
  Timestamp idled_to_ = no_timestamp;
  std::vector<OperatorClock*> upstream_;
};

template <class K, class V>
class Suppress final : public streams::Processor<K, Change<V>>, public Suppressor {
 public:
  Suppress(SuppressRules rules, streams::AnySerde<K> key_serde, streams::AnySerde<V> value_serde)
      : Suppressor(std::move(rules)), key_serde_(std::move(key_serde)), value_serde_(std::move(value_serde)) {}

  void init() override { open(*this); }

  void process(const streams::Record<K, Change<V>>& record) override {
    Timestamp window_end = no_timestamp;
    if constexpr (is_windowed<K>) window_end = record.key.window.end;
    hold({*key_serde_.write(record.key, key_bytes_), bytes_of(record.value.value, value_bytes_),
          bytes_of(record.value.old, old_bytes_), record.timestamp, record.headers},
         window_end);
  }

 private:
  void release(const RawChange& change) override {
    key_serde_.read(change.key, key_).value();
    this->forward({key_, {read(change.value, value_), read(change.old, old_)}, change.timestamp, change.headers});
  }

  NullableBytes bytes_of(const V* value, std::string& buffer) const {
    return value != nullptr ? value_serde_.write(*value, buffer) : std::nullopt;
  }

  const V* read(NullableBytes bytes, V& value) const {
    if (!bytes) return nullptr;
    value_serde_.read(bytes, value).value();
    return &value;
  }

  streams::AnySerde<K> key_serde_;
  streams::AnySerde<V> value_serde_;
  // Members, so that their memory is reused.
  std::string key_bytes_;
  std::string value_bytes_;
  std::string old_bytes_;
  K key_{};
  V value_{};
  V old_{};
};

/// Shows a key that is held back as it was before.
template <class K, class V>
class SuppressedGetter final : public ValueGetter<K, V> {
 public:
  SuppressedGetter(std::unique_ptr<ValueGetter<K, V>> parent, TypedStore& buffer, streams::AnySerde<K> key_serde,
                   streams::AnySerde<V> value_serde)
      : parent_(std::move(parent)),
        buffer_(buffer),
        key_serde_(std::move(key_serde)),
        value_serde_(std::move(value_serde)) {}

  Found<V> get(const K& key) override {
    const auto before = value_before_suppression(buffer_, *key_serde_.write(key, key_bytes_));
    if (!before) return parent_->get(key);
    if (!*before) return {};
    value_serde_.read(*before, value_).value();
    return {&value_};
  }

  void follow_forwarded() override { parent_->follow_forwarded(); }

 private:
  std::unique_ptr<ValueGetter<K, V>> parent_;
  TypedStore& buffer_;
  streams::AnySerde<K> key_serde_;
  streams::AnySerde<V> value_serde_;
  std::string key_bytes_;
  V value_{};
};

template <class K, class V>
TablePlace<K, V> suppress(const TablePlace<K, V>& from, const SuppressRules& rules) {
  TablePlace<K, V> table = from;
  table.node = rules.options.name;
  table.state = add_suppression(*from.draft, rules, from.node, *from.state,
                                from.key_serde.is_missing() || from.value_serde.is_missing(),
                                make_operator<Suppress<K, V>>(rules, from.key_serde, from.value_serde));
  table.view = [parent_view = from.view, store = rules.store, keys = from.key_serde, values = from.value_serde] {
    TableView<K, V> view = parent_view();
    view.stores.insert(view.stores.begin(), store);
    view.open = [open = view.open, store, keys, values](streams::ProcessorContext& context) {
      return std::unique_ptr<ValueGetter<K, V>>(
          new SuppressedGetter<K, V>(open(context), store_of(context, store), keys, values));
    };
    return view;
  };
  return table;
}

}  // namespace weir::detail
