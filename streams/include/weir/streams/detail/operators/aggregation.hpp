#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/streams/detail/operators/fold.hpp>
#include <weir/streams/detail/operators/table_writer.hpp>

// An aggregation of streams has two halves. An input knows a stream's types and the user's function. An Aggregation
// knows the store and the windows. So each kind of window is written once for count, reduce, aggregate and cogroup.

namespace weir::detail {

/// A record whose value is hidden.
template <class K, class A>
class Contribution {
 public:
  Contribution(const K* record_key, bool value_present, Timestamp time, std::span<const HeaderView> record_headers)
      : key(record_key), has_value(value_present), timestamp(time), headers(record_headers) {}

  /// Returns whether the row is to exist. The key must not be null, and a `fresh` aggregate must hold the initial
  /// value. It may be called for any number of aggregates.
  virtual bool add_to(A& aggregate, bool fresh) const = 0;
  /// Has the children of `node` process the record as it came.
  virtual void forward_from(Node& node) const = 0;

  const K* key;
  bool has_value;
  Timestamp timestamp;
  std::span<const HeaderView> headers;

 protected:
  ~Contribution() = default;
};

/// Belongs to one input node in one task.
template <class K, class A>
class Aggregation {
 public:
  virtual ~Aggregation() = default;

  /// It forwards from `node`, and counts its dropped records there.
  virtual void init(Node& node) = 0;
  virtual void add(const Contribution<K, A>& record) = 0;
};

template <class K, class A>
struct AggregationSpec {
  /// The type of the records that it forwards.
  const std::type_info* output = nullptr;
  std::function<std::unique_ptr<Aggregation<K, A>>(const LateSettings&)> make{};
};

/// The fold gets a `Value`, which is `V` or `NonNull<V>`. In the second case a null value changes no aggregate.
template <class K, class V, class Value, class A, class Fold>
class AggregateInput final : public Receiver<K, V> {
 public:
  AggregateInput(Fold fold, std::unique_ptr<Aggregation<NonNull<K>, A>> aggregation)
      : fold_(std::move(fold)), aggregation_(std::move(aggregation)) {}

  void init() override { aggregation_->init(*this); }
  void process(const streams::Record<K, V>& record) override { aggregation_->add(Typed(record, fold_)); }

 private:
  class Typed final : public Contribution<NonNull<K>, A> {
   public:
    Typed(const streams::Record<K, V>& record, Fold& fold)
        : Contribution<NonNull<K>, A>(non_null(record.key), non_null(record.value) != nullptr, record.timestamp,
                                      record.headers),
          record_(record),
          value_(record.value),
          fold_(fold) {}

    bool add_to(A& aggregate, bool fresh) const override {
      if constexpr (std::is_same_v<Value, V>) {
        return fold_(*this->key, value_, aggregate, fresh);
      } else {
        return value_ ? fold_(*this->key, *value_, aggregate, fresh) : !fresh;
      }
    }

    void forward_from(Node& node) const override { forward_to_children(wiring_of(node), record_); }

   private:
    const streams::Record<K, V>& record_;
    const V& value_;
    Fold& fold_;
  };

  Fold fold_;
  std::unique_ptr<Aggregation<NonNull<K>, A>> aggregation_;
};

template <class K, class V, class Value, class A, class Fold>
Operator aggregate_input(const Fold& fold, const AggregationSpec<NonNull<K>, A>& aggregation) {
  return {record_type<K, V>(), aggregation.output, [fold, make = aggregation.make](const LateSettings& settings) {
            return std::unique_ptr<Node>(new AggregateInput<K, V, Value, A, Fold>(fold, make(settings)));
          }};
}

/// One row for each key. A reduction has no initial value.
template <class K, class A>
class KeyAggregation final : public Aggregation<K, A> {
 public:
  KeyAggregation(const LateSettings& settings, std::optional<A> initial)
      : writer_(settings), initial_(std::move(initial)) {}

  void init(Node& node) override {
    node_ = &node;
    writer_.init(node);
  }

  void add(const Contribution<K, A>& record) override {
    if (record.key == nullptr) return count_dropped(*node_, Drop::null_key);
    if (!record.has_value) return count_dropped(*node_, Drop::null_value);
    const auto change = [&](A& aggregate, bool present) {
      if (!present && initial_) aggregate = *initial_;
      return record.add_to(aggregate, !present);
    };
    writer_.update(*record.key, record.timestamp, record.headers, change);
  }

 private:
  Node* node_ = nullptr;
  TableWriter<K, A> writer_;
  std::optional<A> initial_;
};

template <class K, class A>
AggregationSpec<K, A> key_aggregation(const std::optional<A>& initial) {
  return {record_type<K, Change<A>>(), [initial](const LateSettings& settings) {
            return std::unique_ptr<Aggregation<K, A>>(new KeyAggregation<K, A>(settings, initial));
          }};
}

/// A grouped stream without its types.
struct Grouping {
  std::string node{};
  /// Names the repartition topic. If it is empty, the aggregation's store does.
  std::string name{};
  /// Empty if the stream is partitioned by its key already.
  std::optional<Repartition> repartition{};
};

/// Adds an aggregation's node, behind a repartition if it needs one. `step` has a name and a table, but no parents.
void add_aggregation(Draft& draft, const Grouping& grouping, Step step, Operator input);

/// One stream of a cogroup.
struct CogroupInput {
  Grouping grouping{};
  /// The source of its repartition, once an aggregation has added that.
  std::shared_ptr<std::string> source = std::make_shared<std::string>();
};

/// Adds a node for each input, from the operator at the same index, and `merge` behind them all. `step` has a table,
/// no parents, and the name that the user gave, if any. Returns the name of the merge.
std::string add_cogroup(Draft& draft, const std::vector<CogroupInput>& inputs, std::vector<Operator> operators,
                        const Step& step, Operator merge);

template <class K, class V>
struct GroupedPlace {
  Place<K, V> at{};
  Grouping grouping{};
};

template <class K, class A>
struct CogroupedPlace {
  std::shared_ptr<Draft> draft{};
  /// That of the first stream.
  streams::AnySerde<K> key_serde{if_any};
  std::vector<CogroupInput> inputs{};
  /// One for each input.
  std::vector<std::function<Operator(const AggregationSpec<K, A>&)>> makers{};

  std::vector<Operator> operators(const AggregationSpec<K, A>& aggregation) const {
    std::vector<Operator> made;
    made.reserve(makers.size());
    for (const auto& make : makers) made.push_back(make(aggregation));
    return made;
  }
};

}  // namespace weir::detail
