#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/streams/detail/operators/functions.hpp>
#include <weir/streams/detail/operators/joiner.hpp>
#include <weir/streams/detail/operators/subscription.hpp>
#include <weir/streams/detail/operators/table_operators.hpp>
#include <weir/streams/dsl/handles.hpp>
#include <weir/streams/dsl/join_options.hpp>

// A join of two tables by a foreign key. A left row subscribes to its foreign key through one topic. The task that has
// the right row answers through another, at once and whenever that row changes. Between the tables, all is in bytes.

namespace weir::detail {

/// A key of one of the join's topics.
using RawKey = streams::Ignored;

/// A change of a left row.
struct LeftChange {
  NullableBytes value{};
  NullableBytes foreign_key{};
  bool had_value = false;
  NullableBytes old_foreign_key{};
};

/// Forwards from `node` the subscriptions that a change calls for.
void send_subscriptions(Node& node, JoinKind kind, const streams::Record<std::string_view, LeftChange>& record);

/// Asks for answers for left rows that have not changed. An answer that comes too late may ask again, so without a
/// limit all the answers for a row that keeps changing would go round for as long as it does.
class Resubscriptions {
 public:
  /// `sender` names the node that forwards subscriptions.
  explicit Resubscriptions(std::string sender) : sender_(std::move(sender)) {}

  /// Does nothing if an answer for this value of the row is still to come.
  void ask(Node& node, const streams::Record<std::string_view, LeftChange>& record);
  void on_answer(std::string_view left_key, const Answer& answer);

 private:
  std::string sender_;
  /// The hashes of key and value of the latest ones. Forgetting one costs only a subscription.
  std::set<std::pair<RowHash, RowHash>> unanswered_;
};

class SubscriptionStore;
SubscriptionStore& subscription_store(streams::ProcessorContext& context, std::string_view name);
/// Forwards from `node` an answer to each subscriber of a right row.
void answer_subscribers(Node& node, SubscriptionStore& store,
                        const streams::Record<std::string_view, NullableBytes>& record);

/// An answer's bytes are the same for an empty value as for none, so a last header marks the first. This gives such an
/// answer its value, and returns the other headers.
std::span<const HeaderView> unmark_empty_value(std::span<const HeaderView> headers, Answer& answer);

/// The topics that the serdes of one of the two tables are told, without the application id. As in Java, most are
/// made-up names that keep a registry's subjects apart.
struct SerdeTopics {
  std::string keys{};
  std::string values{};
};

template <class K, class V>
struct TableSerdes {
  streams::AnySerde<K> key;
  streams::AnySerde<V> value;
  /// Filled in as the join is added to the draft.
  std::shared_ptr<SerdeTopics> topics = std::make_shared<SerdeTopics>();

  streams::AnySerde<K> key_in(const streams::ProcessorContext& context) const {
    return for_keys_of(context.application_id() + "-" + topics->keys, key);
  }
  streams::AnySerde<V> value_in(const streams::ProcessorContext& context) const {
    return for_values_of(context.application_id() + "-" + topics->values, value);
  }
};

/// Serializes into a buffer of its own. The result is valid until the next call.
template <class T>
class Serializer {
 public:
  void use(streams::AnySerde<T> serde) { serde_ = std::move(serde); }

  NullableBytes operator()(const T* value) { return value != nullptr ? serde_.write(*value, buffer_) : std::nullopt; }

 private:
  streams::AnySerde<T> serde_{if_any};
  std::string buffer_;
};

/// The user's extractor, with its result serialized.
template <class K, class V, class ForeignKey, class Right, class F>
class ForeignKeyOf {
 public:
  static constexpr bool may_be_null = is_optional<MappedValue<F, K, V>>;

  ForeignKeyOf(F extractor, TableSerdes<ForeignKey, Right> right)
      : extractor_(std::move(extractor)), right_(std::move(right)) {}

  void init(const streams::ProcessorContext& context) { serialize_.use(right_.key_in(context)); }
  const TableSerdes<ForeignKey, Right>& right() const { return right_; }

  NullableBytes operator()(const K& key, const V* value) {
    return value != nullptr ? serialize_(non_null(call_on_value(extractor_, key, *value))) : std::nullopt;
  }

 private:
  F extractor_;
  TableSerdes<ForeignKey, Right> right_;
  Serializer<ForeignKey> serialize_;
};

template <class K, class V, class Extract>
class Subscribe final : public streams::Processor<K, Change<V>, RawKey, Subscription> {
 public:
  Subscribe(JoinKind kind, const TableSerdes<K, V>& serdes, const Extract& extract)
      : kind_(kind), serdes_(serdes), foreign_key_(extract), old_foreign_key_(extract) {}

  void init() override {
    key_.use(serdes_.key_in(this->context()));
    value_.use(serdes_.value_in(this->context()));
    foreign_key_.init(this->context());
    old_foreign_key_.init(this->context());
  }

  void process(const streams::Record<K, Change<V>>& record) override {
    const Change<V>& row = record.value;
    const LeftChange change{value_(row.value), foreign_key_(record.key, row.value), row.old != nullptr,
                            old_foreign_key_(record.key, row.old)};
    send_subscriptions(*this, kind_, {*key_(&record.key), change, record.timestamp, record.headers});
  }

 private:
  JoinKind kind_;
  TableSerdes<K, V> serdes_;
  Serializer<K> key_;
  Serializer<V> value_;
  Extract foreign_key_;
  Extract old_foreign_key_;
};

template <class K, class V>
class AnswerSubscribers final : public streams::Processor<K, Change<V>, RawKey, Answer> {
 public:
  AnswerSubscribers(std::string store, const TableSerdes<K, V>& serdes)
      : store_name_(std::move(store)), serdes_(serdes) {}

  void init() override {
    store_ = &subscription_store(this->context(), store_name_);
    key_.use(serdes_.key_in(this->context()));
    value_.use(serdes_.value_in(this->context()));
  }

  void process(const streams::Record<K, Change<V>>& record) override {
    answer_subscribers(*this, *store_,
                       {*key_(&record.key), value_(record.value.value), record.timestamp, record.headers});
  }

 private:
  std::string store_name_;
  TableSerdes<K, V> serdes_;
  SubscriptionStore* store_ = nullptr;
  Serializer<K> key_;
  Serializer<V> value_;
};

/// Looks up a table's rows as they were last forwarded: of what a cache still holds, the other side may never hear.
class RawLookup {
 public:
  virtual ~RawLookup() = default;
  /// Valid until the next call.
  virtual std::optional<StoredEntry> find(std::string_view key) = 0;
};

template <class K, class V>
class TypedLookup final : public RawLookup {
 public:
  TypedLookup(const TableView<K, V>& view, const TableSerdes<K, V>& serdes, streams::ProcessorContext& context)
      : getter_(view.open(context)), key_serde_(serdes.key_in(context)) {
    serialize_.use(serdes.value_in(context));
    getter_->follow_forwarded();
  }

  std::optional<StoredEntry> find(std::string_view key) override {
    key_serde_.read(key, key_).value();
    found_ = getter_->get(key_);
    if (found_.value == nullptr) return std::nullopt;
    return StoredEntry{key, *serialize_(found_.value), found_.timestamp};
  }

  // Of the last lookup.
  NullableBytes stored_bytes() { return getter_->stored_bytes(key_); }
  const K& key() const { return key_; }
  const V* value() const { return found_.value; }

 private:
  std::unique_ptr<ValueGetter<K, V>> getter_;
  streams::AnySerde<K> key_serde_;
  Serializer<V> serialize_;
  K key_{};
  Found<V> found_;
};

/// Joins an answer with the left row, unless that has changed since it subscribed.
template <class K, class Extract, class J, class R = NonNull<JoinResult<J>>>
class ResolveAnswers final : public streams::Processor<RawKey, Answer, K, std::optional<R>> {
  using Left = typename J::LeftValue;
  using Right = typename J::RightValue;

 public:
  struct Parts {
    TableView<K, Left> view;
    TableSerdes<K, Left> left_serdes;
    Extract foreign_key;
    J joiner;
  };

  ResolveAnswers(Parts parts, std::string sender) : parts_(std::move(parts)), resubscriptions_(std::move(sender)) {}

  void init() override {
    left_.emplace(parts_.view, parts_.left_serdes, this->context());
    parts_.foreign_key.init(this->context());
    right_serde_ = parts_.foreign_key.right().value_in(this->context());
    started_at_ = this->context().stream_time();
  }

  void process(const streams::Record<RawKey, Answer>& received) override {
    if (!received.key.bytes) return count_dropped(*this, Drop::null_key);
    Answer answer = received.value;
    const streams::Record<RawKey, Answer> record{received.key, answer, received.timestamp,
                                                 unmark_empty_value(received.headers, answer)};
    resubscriptions_.on_answer(*record.key.bytes, answer);
    const auto row = left_->find(*record.key.bytes);
    const NullableBytes value = row ? NullableBytes(row->value) : std::nullopt;
    const NullableBytes right = record.value.right_value;
    // A row that is stored with an older serde subscribed with other bytes than it would have now.
    if (answer.hash != hash_of(value) && !is_for_stored_bytes(answer)) return on_stale(record, row);
    if (!value || (!right && J::kind == JoinKind::inner)) return emit(record, std::nullopt);
    if (right) right_serde_.read(right, right_).value();
    emit(record, parts_.joiner(nullptr, left_->value(), right ? &right_ : nullptr));
  }

 private:
  bool is_for_stored_bytes(const Answer& answer) {
    return answer.hash && answer.hash == hash_of(left_->stored_bytes());
  }

  void on_stale(const streams::Record<RawKey, Answer>& record, const std::optional<StoredEntry>& row) {
    count_dropped(*this, Drop::on_purpose);
    // The subscription that overtook this answer gets none of its own in an inner join if the right row is missing. So
    // just dropping a null, as Java does, could leave an old result in place for good.
    const bool may_be_last = J::kind == JoinKind::inner && !record.value.right_value;
    // Nothing may have overtaken it, if an earlier run subscribed for a row that is derived and has no stored bytes.
    const bool is_inherited = row && row->timestamp >= 0 && row->timestamp <= started_at_ && !left_->stored_bytes();
    if (!may_be_last && !is_inherited) return;
    if (const NullableBytes foreign_key = parts_.foreign_key(left_->key(), left_->value())) {
      resubscriptions_.ask(*this, {*record.key.bytes, {row->value, foreign_key}, record.timestamp, record.headers});
    } else if (may_be_last && Extract::may_be_null) {
      emit(record, std::nullopt);
    }
  }

  void emit(const streams::Record<RawKey, Answer>& record, const std::optional<R>& result) {
    this->forward({left_->key(), result, record.timestamp, record.headers});
  }

  Parts parts_;
  Resubscriptions resubscriptions_;
  std::optional<TypedLookup<K, Left>> left_;
  streams::AnySerde<Right> right_serde_{if_any};
  Right right_{};
  Timestamp started_at_ = no_timestamp;
};

/// A foreign-key join without its types.
struct ForeignKeyJoinSpec {
  struct Input {
    std::string node{};
    std::shared_ptr<TableState> state{};
    /// Those that a lookup in this table reads.
    std::vector<std::string> stores{};
    bool lacks_serde = false;
    std::shared_ptr<SerdeTopics> topics{};
    // These two take a key's bytes, and the topic that its serde is told. Each may be empty.
    std::function<std::int32_t(std::string_view key, std::string_view topic, std::int32_t count)> partitioner{};
    std::function<std::string(std::string_view key, std::string_view topic)> bytes_in_record{};
  };

  std::string name{};
  Input left{};
  Input right{};
  streams::Storage storage = streams::Storage::on_disk();
  Operator subscribe{};
  std::function<std::unique_ptr<RawLookup>(streams::ProcessorContext&)> open_right{};
  std::function<Operator(const std::string& store)> answer_subscribers{};
  std::function<Operator(const std::string& sender)> resolve_answers{};
};

/// Adds all but the node of the resulting table, and returns the name of its parent.
std::string add_foreign_key_join(Draft& draft, const ForeignKeyJoinSpec& join);

template <class K, class V>
ForeignKeyJoinSpec::Input foreign_key_join_input(const TablePlace<K, V>& table, const TableSerdes<K, V>& serdes,
                                                 const streams::KeyPartitioner<K>& partitioner) {
  ForeignKeyJoinSpec::Input input{table.node, table.state, table.view().stores,
                                  serdes.key.is_missing() || serdes.value.is_missing(), serdes.topics};
  streams::AnySerde<K> serde = serdes.key;
  make_patient(serde.erased());
  const auto read = [serde](std::string_view bytes, std::string_view topic) {
    K key{};
    serde.read(bytes, key, serde_context(topic, RecordPart::key)).value();
    return key;
  };
  if (partitioner) {
    input.partitioner = [partitioner, read](std::string_view bytes, std::string_view topic, std::int32_t count) {
      return partitioner(read(bytes, topic), count);
    };
  } else if (serde.takes_context()) {
    input.bytes_in_record = [serde, read](std::string_view bytes, std::string_view topic) {
      return bytes_in_record(serde, read(bytes, topic), serde_context(topic, RecordPart::key));
    };
  }
  return input;
}

template <JoinKind Kind, class K, class Left, class ForeignKey, class Right, class Extractor, class F, class R>
streams::Table<K, R> join_by_foreign_key(const TablePlace<K, Left>& left, const TablePlace<ForeignKey, Right>& right,
                                         Extractor extractor, F function, streams::Materialized<K, R> store,
                                         const streams::TableJoined<K, ForeignKey>& options) {
  static_assert(std::is_same_v<NonNull<MappedValue<Extractor, K, Left>>, ForeignKey>,
                "the foreign key must have the other table's key type");
  using Extract = ForeignKeyOf<K, Left, ForeignKey, Right, Extractor>;
  using J = Joiner<Kind, void, Left, Right, F>;
  using Resolve = ResolveAnswers<K, Extract, J>;
  Draft& draft = *left.draft;
  draft.require_same(*right.draft);
  const TableSerdes<ForeignKey, Right> serdes{right.key_serde, right.value_serde};
  const typename Resolve::Parts parts{
      left.view(), {left.key_serde, left.value_serde}, Extract(std::move(extractor), serdes), J(std::move(function))};
  auto resolver = add_foreign_key_join(
      draft,
      {options.name, foreign_key_join_input(left, parts.left_serdes, options.partitioner),
       foreign_key_join_input(right, serdes, options.other_partitioner), store.storage,
       make_operator<Subscribe<K, Left, Extract>>(Kind, parts.left_serdes, parts.foreign_key),
       [view = right.view(), serdes](streams::ProcessorContext& context) {
         return std::unique_ptr<RawLookup>(new TypedLookup<ForeignKey, Right>(view, serdes, context));
       },
       [&](const std::string& name) { return make_operator<AnswerSubscribers<ForeignKey, Right>>(name, serdes); },
       [&](const std::string& sender) { return make_operator<Resolve>(parts, sender); }});

  auto name = draft.name("KTABLE-FK-JOIN-OUTPUT-", options.name, "-result");
  const bool is_named = !store.name.empty();
  store.name = draft.store_name("KTABLE-FK-JOIN-OUTPUT-", store.name);
  store.key_serde = store.key_serde.or_else(left.key_serde);
  TablePlace<K, R> table = stored_table(left.draft, name, store, is_named);
  draft.add({.name = std::move(name), .parents = {std::move(resolver)}, .table = table.state},
            make_operator<TableSource<K, std::optional<R>>>());
  return streams::Table<K, R>(std::move(table));
}

}  // namespace weir::detail
