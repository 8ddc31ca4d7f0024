#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <weir/streams/detail/operators/table_place.hpp>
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
  /// For final results. The limit then counts from a window's end, and deletes are not forwarded.
  std::optional<Closing> closing{};
  std::string store{};
};

/// `parent` is the node that is suppressed. These use up the numbers for the names, and fail the draft on a fault.
SuppressRules rules_of(streams::UntilTimeLimit options, const std::string& parent, Draft& draft);
SuppressRules rules_of(const streams::UntilWindowCloses& options, const std::string& parent, Draft& draft);

/// Adds the node and its store, and returns the state of its table.
std::shared_ptr<TableState> add_suppression(Draft& draft, const SuppressRules& rules, const std::string& parent,
                                            TableState& parent_state, bool lacks_serde, Operator suppress);

/// What a suppression knows of a key.
struct Suppression {
  enum class State : std::uint8_t {
    /// Its parent's row has been forwarded, unless a change of that is on its way here.
    passed,
    /// The same, but any such change has been here.
    passed_just_now,
    held,
    being_released,
  };

  State state = State::passed;
  /// In the last two states: the value that was last forwarded before.
  NullableBytes prior{};
};

/// `buffer` is the store of the suppression.
Suppression suppression_of(TypedStore& buffer, std::string_view key);
/// See `ByteStore::check_read`.
void check_read_from_suppression(TypedStore& buffer, const Result<void>& read);

/// The half of the operator that needs no types.
class Suppressor {
 public:
  using Release = std::function<void(const RawChange&)>;

  virtual ~Suppressor() = default;

  /// `window_end` matters only for final results.
  virtual void hold(const RawChange& change, Timestamp window_end) = 0;
  virtual void check_read(const Result<void>& read) const = 0;
};

/// For the `init()` of `node`. That and `rules` must outlive the result.
std::unique_ptr<Suppressor> make_suppressor(Node& node, const SuppressRules& rules, Suppressor::Release release);

template <class K, class V>
class Suppress final : public streams::Processor<K, Change<V>> {
 public:
  Suppress(SuppressRules rules, streams::AnySerde<K> key_serde, streams::AnySerde<V> value_serde)
      : rules_(std::move(rules)), key_serde_(std::move(key_serde)), value_serde_(std::move(value_serde)) {}

  void init() override {
    const std::string topic = changelog_name(this->context().application_id(), rules_.store);
    key_serde_ = for_keys_of(topic, key_serde_);
    value_serde_ = for_values_of(topic, value_serde_);
    suppressor_ = make_suppressor(*this, rules_, [this](const RawChange& change) { release(change); });
  }

  void process(const streams::Record<K, Change<V>>& record) override {
    Timestamp window_end = no_timestamp;
    if constexpr (is_windowed<K>) window_end = record.key.window.end;
    suppressor_->hold({*key_serde_.write(record.key, key_bytes_), bytes_of(record.value.value, value_bytes_),
                       bytes_of(record.value.old, old_bytes_), record.timestamp, record.headers},
                      window_end);
  }

 private:
  void release(const RawChange& change) {
    suppressor_->check_read(key_serde_.read(change.key, key_));
    this->forward({key_, {read(change.value, value_), read(change.old, old_)}, change.timestamp, change.headers});
  }

  NullableBytes bytes_of(const V* value, std::string& buffer) const {
    return value != nullptr ? value_serde_.write(*value, buffer) : std::nullopt;
  }

  const V* read(NullableBytes bytes, V& value) const {
    if (!bytes) return nullptr;
    suppressor_->check_read(value_serde_.read(bytes, value));
    return &value;
  }

  SuppressRules rules_;
  std::unique_ptr<Suppressor> suppressor_;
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
        value_serde_(std::move(value_serde)) {
    // The buffer does not know yet of a write that a cache still holds.
    parent_->follow_forwarded();
  }

  Found<V> get(const K& key) override {
    const Suppression found = suppression_of(buffer_, *key_serde_.write(key, key_bytes_));
    if (found.state == Suppression::State::held) return {read(found.prior)};
    if (const auto old = found.state == Suppression::State::passed ? parent_->before(key) : std::nullopt) return {*old};
    return parent_->get(key);
  }

  std::optional<const V*> before(const K& key) override {
    const Suppression found = suppression_of(buffer_, *key_serde_.write(key, key_bytes_));
    return found.state == Suppression::State::being_released ? std::optional(read(found.prior)) : std::nullopt;
  }

 private:
  const V* read(NullableBytes bytes) {
    if (!bytes) return nullptr;
    check_read_from_suppression(buffer_, value_serde_.read(bytes, value_));
    return &value_;
  }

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
      const std::string topic = changelog_name(context.application_id(), store);
      return std::unique_ptr<ValueGetter<K, V>>(new SuppressedGetter<K, V>(
          open(context), store_of(context, store), for_keys_of(topic, keys), for_values_of(topic, values)));
    };
    return view;
  };
  return table;
}

}  // namespace weir::detail
