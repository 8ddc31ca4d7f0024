#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/streams/detail/operators/joiner.hpp>
#include <weir/streams/detail/operators/stream_operators.hpp>
#include <weir/streams/detail/operators/table_writer.hpp>
#include <weir/streams/dsl/handles.hpp>

// A join of two tables by their keys.

namespace weir::detail {

template <class J>
class RowJoiner {
 public:
  using Result = NonNull<JoinResult<J>>;

  explicit RowJoiner(J joiner) : joiner_(std::move(joiner)) {}

  /// Null if the joined table has no row for these. It is valid until the next call.
  const Result* operator()(const typename J::LeftValue* left, const typename J::RightValue* right) {
    if (left == nullptr && (right == nullptr || !is_preserved(J::kind, JoinSide::right))) return nullptr;
    if (right == nullptr && !is_preserved(J::kind, JoinSide::left)) return nullptr;
    result_ = joiner_(nullptr, left, right);
    return result_ ? &*result_ : nullptr;
  }

 private:
  J joiner_;
  std::optional<Result> result_;
};

/// Passes on the changes of a join that has no store. Where one update reaches both sides, it knows what the first
/// has made of the row.
template <class K, class R>
class MergeChanges final : public streams::Processor<K, Change<R>> {
 public:
  /// `store` has such keys.
  MergeChanges(streams::AnySerde<K> key_serde, std::string store)
      : key_serde_(std::move(key_serde)), store_(std::move(store)) {}

  void init() override {
    key_serde_ = for_keys_of(changelog_name(this->context().application_id(), store_), key_serde_);
  }

  void process(const streams::Record<K, Change<R>>& record) override { this->forward(record); }

  /// Notes the change, and gives it the right old value, which is valid until the next call.
  void chain(const K& key, Change<R>& change) {
    const std::uint64_t update = wiring_of(*this).updates->number;
    if (std::exchange(update_, update) != update) results_.clear();
    const std::string_view bytes = *key_serde_.write(key, key_buffer_);
    auto last = std::ranges::find(results_, bytes, &Result::key);
    if (last == results_.end()) {
      last = results_.insert(last, {std::string(bytes)});
    } else {
      old_ = std::move(last->value);
      change.old = old_ ? &*old_ : nullptr;
    }
    last->value = change.value != nullptr ? std::optional(*change.value) : std::nullopt;
  }

 private:
  struct Result {
    std::string key;
    std::optional<R> value{};
  };

  streams::AnySerde<K> key_serde_;
  std::string store_;
  std::uint64_t update_ = 0;
  /// Of that update.
  std::vector<Result> results_;
  std::optional<R> old_;
  std::string key_buffer_;
};

/// Joins the changes of one table with the rows of the other.
template <JoinSide Side, class K, class Own, class Other, class J, class R = NonNull<JoinResult<J>>>
class JoinChanges final : public streams::Processor<K, Change<Own>, K, Change<R>> {
 public:
  JoinChanges(const LateSettings& settings, TableView<K, Other> view, const J& joiner)
      : old_values_(settings.old_values), view_(std::move(view)), join_new_(joiner), join_old_(joiner) {}

  void init() override {
    other_ = view_.open(this->context());
    // If each side saw the other's deletion while that was still cached, neither would pass it on.
    other_->follow_forwarded();
    if (old_values_) merge_ = dynamic_cast<MergeChanges<K, R>*>(wiring_of(*this).children.front());
  }

  void process(const streams::Record<K, Change<Own>>& record) override {
    const Change<Own>& own = record.value;
    const auto other_before = other_->before(record.key);
    Change<R> change;
    if (old_values_ && other_before) change.old = join(join_old_, own.old, *other_before);
    const Found<Other> other = other_->get(record.key);
    if (old_values_ && !other_before) change.old = join(join_old_, own.old, other.value);
    change.value = join(join_new_, own.value, other.value);
    if (merge_ != nullptr) merge_->chain(record.key, change);

    const bool stays_absent = own.value == nullptr && own.old == nullptr;
    const bool had_no_row = old_values_ ? change.old == nullptr : !other_before;
    if (other.value == nullptr && had_no_row && (stays_absent || !is_preserved(J::kind, Side))) return;
    this->forward({record.key, change, std::max(record.timestamp, other.timestamp), record.headers});
  }

 private:
  static const R* join(RowJoiner<J>& joiner, const Own* own, const Other* other) {
    if constexpr (Side == JoinSide::left) {
      return joiner(own, other);
    } else {
      return joiner(other, own);
    }
  }

  bool old_values_;
  TableView<K, Other> view_;
  std::unique_ptr<ValueGetter<K, Other>> other_;
  MergeChanges<K, R>* merge_ = nullptr;
  RowJoiner<J> join_new_;
  RowJoiner<J> join_old_;
};

template <class K, class V>
class StoreChanges final : public streams::Processor<K, Change<V>> {
 public:
  explicit StoreChanges(const LateSettings& settings) : writer_(settings) {}

  void init() override { writer_.init(*this); }
  void process(const streams::Record<K, Change<V>>& record) override { writer_.put(record); }

 private:
  TableWriter<K, V> writer_;
};

template <class K, class J, class R = NonNull<JoinResult<J>>>
class JoinGetter final : public ValueGetter<K, R> {
  using Left = typename J::LeftValue;
  using Right = typename J::RightValue;

 public:
  JoinGetter(std::unique_ptr<ValueGetter<K, Left>> left, std::unique_ptr<ValueGetter<K, Right>> right, J joiner)
      : left_(std::move(left)), right_(std::move(right)), join_(std::move(joiner)) {}

  Found<R> get(const K& key) override {
    const Found<Left> left = left_->get(key);
    if (left.value == nullptr && J::kind != JoinKind::outer) return {};
    const Found<Right> right = right_->get(key);
    const R* value = join_(left.value, right.value);
    return {value, value != nullptr ? std::max(left.timestamp, right.timestamp) : no_timestamp};
  }

  std::optional<const R*> before(const K& key) override {
    const auto left = left_->before(key);
    const auto right = right_->before(key);
    if (!left && !right) return std::nullopt;
    return join_(left ? *left : left_->get(key).value, right ? *right : right_->get(key).value);
  }

  void follow_forwarded() override {
    left_->follow_forwarded();
    right_->follow_forwarded();
  }

 private:
  std::unique_ptr<ValueGetter<K, Left>> left_;
  std::unique_ptr<ValueGetter<K, Right>> right_;
  RowJoiner<J> join_;
};

/// A join of two tables without its types.
struct TableJoinSpec {
  struct Input {
    std::string node{};
    std::shared_ptr<TableState> state{};
    /// Those that a lookup in this table reads.
    std::vector<std::string> stores{};
    Operator join_changes{};
  };

  JoinKind kind = JoinKind::inner;
  std::string name{};
  Input left{};
  Input right{};
};

/// Returns the name of the node that runs `merge` and writes `result`.
std::string add_table_join(Draft& draft, const TableJoinSpec& join, const std::shared_ptr<TableState>& result,
                           Operator merge);

template <class K, class Left, class Right, class J>
TableJoinSpec table_join_spec(const TablePlace<K, Left>& left, const TablePlace<K, Right>& right, const J& joiner,
                              std::string name) {
  left.draft->require_same(*right.draft);
  const TableView<K, Left> left_view = left.view();
  const TableView<K, Right> right_view = right.view();
  return {J::kind,
          std::move(name),
          {left.node, left.state, left_view.stores,
           make_operator<JoinChanges<JoinSide::left, K, Left, Right, J>>(right_view, joiner)},
          {right.node, right.state, right_view.stores,
           make_operator<JoinChanges<JoinSide::right, K, Right, Left, J>>(left_view, joiner)}};
}

/// The result has no store: a lookup joins the two rows anew.
template <JoinKind Kind, class K, class Left, class OtherKey, class Right, class F>
auto join_tables(const TablePlace<K, Left>& left, const TablePlace<OtherKey, Right>& right, F function,
                 std::string name) {
  static_assert(std::is_same_v<K, OtherKey>, "both sides of a join must have the same key type");
  using R = JoinedRow<Kind, Left, Right, F>;
  using J = Joiner<Kind, void, Left, Right, F>;
  const J joiner(std::move(function));
  const TableJoinSpec join = table_join_spec(left, right, joiner, std::move(name));
  TableView<K, R> view{join.left.stores, [open_left = left.view().open, open_right = right.view().open,
                                          joiner](streams::ProcessorContext& context) {
                         return std::unique_ptr<ValueGetter<K, R>>(
                             new JoinGetter<K, J>(open_left(context), open_right(context), joiner));
                       }};
  view.stores.insert(view.stores.end(), join.right.stores.begin(), join.right.stores.end());
  const auto state = std::make_shared<TableState>();
  auto node =
      add_table_join(*left.draft, join, state, make_operator<MergeChanges<K, R>>(left.key_serde, view.stores.front()));
  return streams::Table<K, R>({left.draft, std::move(node), state, [view] { return view; }, left.key_serde});
}

template <JoinKind Kind, class K, class Left, class OtherKey, class Right, class F, class R>
streams::Table<K, R> join_tables(const TablePlace<K, Left>& left, const TablePlace<OtherKey, Right>& right, F function,
                                 streams::Materialized<K, R> store, std::string name) {
  static_assert(std::is_same_v<K, OtherKey>, "both sides of a join must have the same key type");
  store.name = left.draft->store_name("KTABLE-MERGE-", store.name);
  store.key_serde = store.key_serde.or_else(left.key_serde);
  const Joiner<Kind, void, Left, Right, F> joiner(std::move(function));
  TablePlace<K, R> table = stored_table(left.draft, {}, store);
  table.node = add_table_join(*left.draft, table_join_spec(left, right, joiner, std::move(name)), table.state,
                              make_operator<StoreChanges<K, R>>());
  return streams::Table<K, R>(std::move(table));
}

}  // namespace weir::detail
