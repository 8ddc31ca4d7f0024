#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <weir/streams/detail/operators/fold.hpp>
#include <weir/streams/detail/operators/functions.hpp>
#include <weir/streams/detail/operators/table_writer.hpp>

// The two sides of a grouped table's repartition topic, and what passes through it.

namespace weir::detail {

/// What one update of a table adds to a group and takes from it.
template <class V>
struct Delta {
  std::optional<V> added{};
  std::optional<V> removed{};
};

struct DeltaBytes {
  NullableBytes added{};
  NullableBytes removed{};
};

/// Completes Java's bytes for a change. From `start` on, `out` holds the added value and then the removed one.
void frame_delta(std::string& out, std::size_t start, std::optional<std::size_t> added_size, bool has_removed);
Result<DeltaBytes> split_delta(std::string_view bytes);

/// The two values may need different headers, so each has its own packed into it.
template <class V>
class DeltaSerde {
 public:
  explicit DeltaSerde(const streams::AnySerde<V>& serde) : serde_(serde) {}

  bool wraps_serde_with_context() const { return serde_.takes_context(); }

  template <class... Context>
  void serialize(const Delta<V>& delta, std::string& out, const Context&... context) const {
    const std::size_t start = out.size();
    std::optional<std::size_t> added_size;
    if (delta.added) {
      append(*delta.added, out, context...);
      added_size = out.size() - start;
    }
    if (delta.removed) append(*delta.removed, out, context...);
    frame_delta(out, start, added_size, delta.removed.has_value());
  }

  template <class... Context>
  Result<void> deserialize(std::string_view bytes, Delta<V>& delta, const Context&... context) const {
    const Result<DeltaBytes> parts = split_delta(bytes);
    if (!parts) return parts.error();
    if (auto added = read(parts->added, delta.added, context...); !added) return added;
    return read(parts->removed, delta.removed, context...);
  }

 private:
  void append(const V& value, std::string& out) const { serde_.append(value, out); }
  void append(const V& value, std::string& out, const SerdeContext& context) const {
    if (!serde_.takes_context()) return append(value, out);
    append_packed(*serde_.erased(), context, std::addressof(value), out);
  }

  Result<void> read(NullableBytes bytes, std::optional<V>& value) const { return serde_.read(bytes, value); }
  Result<void> read(NullableBytes bytes, std::optional<V>& value, const SerdeContext& context) const {
    if (!bytes || !serde_.takes_context()) return read(bytes, value);
    return read_packed(*serde_.erased(), context, *bytes, std::addressof(value ? *value : value.emplace()));
  }

  streams::AnySerde<std::optional<V>> serde_;
};

template <class F, class K, class V>
using GroupKey = NonNull<typename PairOf<Mapped<F, K, V>>::Key>;
template <class F, class K, class V>
using GroupValue = NonNull<typename PairOf<Mapped<F, K, V>>::Value>;

/// Takes a row's old value out of its old group, and puts its new value into its new group.
template <class K, class V, class F, class Key = GroupKey<F, K, V>, class Value = GroupValue<F, K, V>>
class SelectGroup final : public streams::Processor<K, Change<V>, Key, Delta<Value>> {
 public:
  explicit SelectGroup(F selector) : selector_(std::move(selector)) {}

  void process(const streams::Record<K, Change<V>>& record) override {
    Delta<Value> addition;
    Delta<Value> removal;
    std::exception_ptr failure;
    const std::optional<Key> new_key = select(record.key, record.value.value, addition.added, failure);
    const std::optional<Key> old_key = select(record.key, record.value.old, removal.removed, failure);
    if (old_key && new_key && is_same_group(*old_key, *new_key)) {
      addition.removed = std::move(removal.removed);
    } else if (old_key) {
      this->forward({*old_key, removal, record.timestamp, record.headers});
    }
    if (new_key) this->forward({*new_key, addition, record.timestamp, record.headers});
    if (failure) std::rethrow_exception(failure);
  }

 private:
  /// A value on which the selector throws is in no group. If a handler skips that, the other half must still count.
  std::optional<Key> select(const K& key, const V* value, std::optional<Value>& selected,
                            std::exception_ptr& failure) try {
    if (value == nullptr) return std::nullopt;
    auto pair = call_on_record(selector_, key, *value);
    selected = std::move(pair.second);
    return selected ? std::optional<Key>(std::move(pair.first)) : std::nullopt;
  } catch (...) {
    if (!failure) failure = std::current_exception();
    return std::nullopt;
  }

  static bool is_same_group([[maybe_unused]] const Key& a, [[maybe_unused]] const Key& b) {
    if constexpr (std::equality_comparable<Key>) return a == b;
    return false;
  }

  F selector_;
};

template <class K, class V, class A, class Add, class Subtract>
class TableAggregate final : public streams::Processor<K, Delta<V>, K, Change<A>> {
 public:
  TableAggregate(const LateSettings& settings, A initial, Add add, Subtract subtract)
      : writer_(settings), initial_(std::move(initial)), add_(std::move(add)), subtract_(std::move(subtract)) {}

  void init() override { writer_.init(*this); }

  void process(const streams::Record<K, Delta<V>>& record) override {
    const Delta<V>& delta = record.value;
    writer_.update(record.key, record.timestamp, record.headers, [&](A& aggregate, bool present) {
      if (present && delta.removed) present = subtract_(record.key, *delta.removed, aggregate, false);
      if (!delta.added) return present;
      if (!present) aggregate = initial_;
      return add_(record.key, *delta.added, aggregate, !present);
    });
  }

 private:
  TableWriter<K, A> writer_;
  A initial_;
  Add add_;
  Subtract subtract_;
};

/// A grouped table without its types.
struct TableGrouping {
  std::string node{};
  /// Names the repartition topic. If it is empty, the aggregation's store does.
  std::string name{};
  Repartition repartition{};
};

/// Adds the repartition and the aggregation behind it, and returns the latter's name.
std::string add_table_aggregation(Draft& draft, const TableGrouping& grouping, std::string_view prefix,
                                  const std::string& name, std::shared_ptr<TableState> table, Operator aggregate);

}  // namespace weir::detail
