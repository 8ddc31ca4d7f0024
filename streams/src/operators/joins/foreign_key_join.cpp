#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <weir/streams/detail/operators/foreign_key_join.hpp>

#include "producer/src/base/partitioner.hpp"
#include "streams/src/operators/joins/raw_store.hpp"
#include "streams/src/operators/joins/subscription_serdes.hpp"

namespace weir::detail {

using Request = Subscription::Request;

/// Subscriptions, under `length of the foreign key, foreign key, left key`.
class SubscriptionStore final : public RawStore {
 public:
  explicit SubscriptionStore(const StoreBinding& binding) : RawStore(binding) {}

  void apply(const streams::Record<std::string_view, Subscription>& record) {
    const Subscription& subscription = record.value;
    start_key(record.key).append(subscription.left_key);
    if (subscription.request == Request::cancel || subscription.request == Request::cancel_and_answer_null) {
      return bytes().put_with_headers(key_, std::nullopt, record.timestamp, record.headers);
    }
    value_.clear();
    SubscriptionSerde::serialize(subscription, value_);
    bytes().put_with_headers(key_, value_, record.timestamp, record.headers);
  }

  /// In the order of the left keys.
  void for_each(std::string_view foreign_key, const auto& action) {
    Cursor cursor = Cursor::of_prefix(start_key(foreign_key), streams::Order::ascending);
    while (const auto entry = cursor.next(bytes())) {
      Subscription subscription;
      SubscriptionSerde::deserialize(entry->value, subscription).value();
      action(subscription);
    }
  }

 private:
  std::string& start_key(std::string_view foreign_key) {
    key_.clear();
    append_big_endian(key_, static_cast<std::int32_t>(foreign_key.size()));
    return key_.append(foreign_key);
  }

  std::string key_;
  std::string value_;
};

namespace {

using LeftRecord = streams::Record<std::string_view, LeftChange>;
using SubscriptionRecord = streams::Record<RawKey, Subscription>;

void send(Node& node, const LeftRecord& record, NullableBytes foreign_key, Request request) {
  const Node::Wiring& wiring = wiring_of(node);
  const Subscription subscription{request, hash_of(record.value.value), record.key,
                                  wiring.context->task_id().partition};
  forward_to_children<RawKey, Subscription>(wiring, {{foreign_key}, subscription, record.timestamp, record.headers});
}

constexpr std::size_t most_remembered_rows = 1'024;

constexpr std::string_view empty_value_header = "__weir.empty.value";

void send_answer(Node& node, streams::Record<RawKey, Answer> record) {
  std::vector<HeaderView> marked;
  if (record.value.right_value && record.value.right_value->empty()) {
    marked.assign(record.headers.begin(), record.headers.end());
    marked.push_back({empty_value_header, std::nullopt});
    record.headers = marked;
  }
  forward_to_children(wiring_of(node), record);
}

class KeepSubscriptions final : public streams::Processor<RawKey, Subscription> {
 public:
  explicit KeepSubscriptions(std::string store) : store_name_(std::move(store)) {}

  void init() override { store_ = &subscription_store(context(), store_name_); }

  void process(const SubscriptionRecord& record) override {
    if (record.key.bytes) {
      store_->apply(record.with_key(*record.key.bytes));
    } else if (record.value.request != Request::answer_always) {
      return count_dropped(*this, Drop::null_key);
    }
    forward(record);
  }

 private:
  std::string store_name_;
  SubscriptionStore* store_ = nullptr;
};

class AnswerSubscriptions final : public streams::Processor<RawKey, Subscription, RawKey, Answer> {
 public:
  explicit AnswerSubscriptions(decltype(ForeignKeyJoinSpec::open_right) open) : open_(std::move(open)) {}

  void init() override { right_ = open_(context()); }

  void process(const SubscriptionRecord& record) override {
    const Subscription& subscription = record.value;
    if (subscription.request == Request::cancel) return;
    const auto row = record.key.bytes ? right_->find(*record.key.bytes) : std::nullopt;
    if (!row && subscription.request == Request::answer_if_present) return;
    Answer answer{.hash = subscription.hash, .left_partition = subscription.left_partition};
    if (row && subscription.request != Request::cancel_and_answer_null) answer.right_value = row->value;
    const Timestamp timestamp = std::max(record.timestamp, row ? row->timestamp : no_timestamp);
    send_answer(*this, {{subscription.left_key}, answer, timestamp, record.headers});
  }

 private:
  decltype(ForeignKeyJoinSpec::open_right) open_;
  std::unique_ptr<RawLookup> right_;
};

std::optional<std::int32_t> destination(const Subscription& /*subscription*/) { return std::nullopt; }
std::optional<std::int32_t> destination(const Answer& answer) { return answer.left_partition; }

/// Adds one of the join's topics, which leads to the tasks of `table`. Returns the name of its source.
template <class V>
std::string add_topic(Draft& draft, const std::vector<std::string>& parents, const RepartitionNames& names,
                      const streams::AnySerde<V>& serde, const ForeignKeyJoinSpec::Input& table) {
  const auto partitioner = [chosen = table.partitioner, in_record = table.bytes_in_record, topics = table.topics,
                            own_name_size = names.topic.size()](std::string_view topic, const RawKey& key,
                                                                const V& value, std::int32_t count) {
    const auto key_topic = [&] { return std::string(topic.substr(0, topic.size() - own_name_size)) + topics->keys; };
    auto partition = chosen && key.bytes ? chosen(*key.bytes, key_topic(), count) : destination(value);
    if (!partition && in_record && key.bytes) {
      partition = (producer::murmur2(in_record(*key.bytes, key_topic())) & 0x7fffffff) % count;
    }
    return partition ? *partition : streams::PartitionChoice();
  };
  Repartition nodes = topic_nodes<RawKey, V>({.value_serde = serde, .partitioner = partitioner});
  nodes.sink.has_partitioner = table.partitioner || std::is_same_v<V, Answer>;
  nodes.sink.returns_to_sender = !table.partitioner && std::is_same_v<V, Answer>;
  nodes.sink.parents.assign(parents.begin() + 1, parents.end());
  std::string source = draft.add_repartition(parents.front(), names, std::move(nodes));
  draft.copartition({table.node, source});
  return source;
}

StoreSpec subscription_store_spec(std::string name, const streams::Storage& storage) {
  return {.name = std::move(name),
          .storage = storage,
          .check_restored =
              [](const RecordView& record) {
                Subscription subscription;
                return record.value ? SubscriptionSerde::deserialize(*record.value, subscription) : Result<void>();
              },
          .make = maker_of<SubscriptionStore>()};
}

}  // namespace

void send_subscriptions(Node& node, JoinKind kind, const LeftRecord& record) {
  const auto& [value, foreign_key, had_value, old_foreign_key] = record.value;
  if (!value && !had_value) return;
  if (kind == JoinKind::inner && !foreign_key) {
    if (value) count_dropped(node, Drop::on_purpose);
    if (old_foreign_key) send(node, record, old_foreign_key, Request::cancel_and_answer_null);
    return;
  }
  const bool has_moved = old_foreign_key && old_foreign_key != foreign_key;
  if (has_moved) send(node, record, old_foreign_key, Request::cancel);
  send(node, record, foreign_key,
       has_moved || kind == JoinKind::left ? Request::answer_always : Request::answer_if_present);
}

std::span<const HeaderView> unmark_empty_value(std::span<const HeaderView> headers, Answer& answer) {
  if (headers.empty() || headers.back().key != empty_value_header) return headers;
  answer.right_value = "";
  return headers.first(headers.size() - 1);
}

void Resubscriptions::ask(Node& node, const LeftRecord& record) {
  const std::pair row{*hash_of(record.key), *hash_of(record.value.value)};
  if (unanswered_.contains(row)) return;
  send(node_of(*wiring_of(node).context, sender_), record, record.value.foreign_key, Request::answer_always);
  if (unanswered_.size() == most_remembered_rows) unanswered_.clear();
  unanswered_.insert(row);
}

void Resubscriptions::on_answer(std::string_view left_key, const Answer& answer) {
  if (!unanswered_.empty() && answer.hash) unanswered_.erase({*hash_of(left_key), *answer.hash});
}

SubscriptionStore& subscription_store(streams::ProcessorContext& context, std::string_view name) {
  return *raw_store<SubscriptionStore>(context, name);
}

void answer_subscribers(Node& node, SubscriptionStore& store,
                        const streams::Record<std::string_view, NullableBytes>& record) {
  store.for_each(record.key, [&](const Subscription& subscription) {
    const Answer answer{subscription.hash, record.value, subscription.left_partition};
    send_answer(node, {{subscription.left_key}, answer, record.timestamp, record.headers});
  });
}

std::string add_foreign_key_join(Draft& draft, const ForeignKeyJoinSpec& join) {
  const auto name = [&](std::string_view kind, std::string_view suffix) {
    return draft.name(fmt::format("KTABLE-FK-JOIN-SUBSCRIPTION-{}-", kind), join.name, suffix);
  };
  const auto name_ends = [&](const std::string& topic, const std::string& suffix) {
    return RepartitionNames{.topic = topic + "-topic",
                            .sink = draft.name("KTABLE-SINK-", join.name, suffix + "-sink"),
                            .source = draft.name("KTABLE-SOURCE-", join.name, suffix + "-source")};
  };
  for (const auto* table : {&join.right, &join.left}) {
    table->state->enable_old_values();
    if (!table->lacks_serde) continue;
    draft.fail(fmt::format("a foreign-key join needs the serdes of the table '{}': give it a Materialized with them",
                           table->node));
  }

  const auto registration = name("REGISTRATION", "-subscription-registration");
  const auto sender =
      draft.add({name("REGISTRATION", "-subscription-registration-processor"), {join.left.node}}, join.subscribe);
  const auto subscriptions = add_topic<Subscription>(
      draft, {sender}, name_ends(registration, "-subscription-registration"), SubscriptionSerde{}, join.right);

  const auto store = name("STATE-STORE", "-subscription-store");
  draft.add_store(subscription_store_spec(store, join.storage));
  const auto keeper = draft.add({name("PROCESSOR", "-subscription-receive"), {subscriptions}, {store}},
                                make_operator<KeepSubscriptions>(store));
  const auto on_subscription = draft.add({name("PROCESSOR", "-subscription-join-foreign"), {keeper}, join.right.stores},
                                         make_operator<AnswerSubscriptions>(join.open_right));
  const auto on_change = draft.add({name("PROCESSOR", "-foreign-join-subscription"), {join.right.node}, {store}},
                                   join.answer_subscribers(store));

  const auto response = name("RESPONSE", "-subscription-response");
  *join.left.topics = {registration + "-topic-pk", registration + "-topic-vh"};
  *join.right.topics = {registration + "-topic-fk", response + "-topic"};
  const auto answers = add_topic<Answer>(draft, {on_subscription, on_change},
                                         name_ends(response, "-subscription-response"), AnswerSerde{}, join.left);
  return draft.add(
      {name("RESPONSE-RESOLVER-PROCESSOR", "-subscription-response-resolver"), {answers}, join.left.stores},
      join.resolve_answers(sender));
}

}  // namespace weir::detail
