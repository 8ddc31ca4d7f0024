#include <ranges>

#include <fmt/core.h>

#include "client/src/admin/admin_impl.hpp"
#include "client/src/metadata/metadata_response.hpp"
#include "protocol/src/messages/create_partitions.hpp"
#include "protocol/src/messages/create_topics.hpp"
#include "protocol/src/messages/delete_topics.hpp"

// When the answer to a change is lost, Kafka refuses the repeat: the topic "already exists", for instance. So each
// change first looks at the topic, and takes such a refusal for success only if the change was still due then.

namespace weir {
namespace {

using client::Cluster;
using client::Operation;

Result<Cluster> look_at(Operation& operation, const std::string& topic) {
  return operation.retry([&] { return operation.look_up({}, std::vector{topic}); });
}

Result<void> await_metadata(Operation& operation, const std::string& topic,
                            const std::function<bool(const Cluster&)>& holds) {
  return operation.await_all_brokers([&](const client::Route& broker) -> Result<bool> {
    const auto view = operation.look_up(broker, std::vector{topic});
    if (!view) return view.error();
    return holds(*view);
  });
}

/// Waits until the topic has at least `partitions`, all with leaders. A zero `id` stands for any.
Result<void> await_leaders(Operation& operation, const std::string& topic, Uuid id, std::int32_t partitions) {
  return await_metadata(operation, topic, [&](const Cluster& view) {
    const auto known = client::require_topic(view, topic);
    // A client may be allowed to change a topic, but not to describe it.
    if (!known) return !is_retriable(known.error().code());
    const TopicDescription& found = **known;
    const bool is_predecessor = !id.is_zero() && !found.id.is_zero() && found.id != id;
    return !is_predecessor && std::ssize(found.partitions) >= partitions && client::has_all_leaders(found);
  });
}

Result<protocol::CreateTopicsResponse::Topic> try_to_create(Operation& operation,
                                                            const protocol::CreateTopicsRequest::Topic& topic) {
  using Request = protocol::CreateTopicsRequest;
  auto created = operation.change(operation.find_controller(),
                                  Request{.topics = {topic}, .timeout_ms = operation.broker_timeout_ms()},
                                  &Request::Response::topics);
  if (created || created.error().code() != ErrorCode::topic_already_exists) return created;
  // On ZooKeeper a deleted topic keeps its name for a while after it has left the metadata.
  const auto view = operation.look_up({}, std::vector{topic.name});
  if (!view) return view.error();
  const auto known = client::require_topic(*view, topic.name);
  if (known || known.error().code() != ErrorCode::unknown_topic_or_partition) return created;
  return Error(ErrorCode::topic_already_exists, "a topic of that name is still being created or deleted")
      .with_recovery(Recovery::retry);
}

protocol::CreateTopicsRequest::Topic request_entry(const NewTopic& topic) {
  protocol::CreateTopicsRequest::Topic entry{
      .name = topic.name, .num_partitions = topic.partitions, .replication_factor = topic.replication_factor};
  for (const auto& [name, value] : topic.configs) entry.configs.push_back({name, value});
  return entry;
}

}  // namespace

Result<NewTopic> Admin::validate_topic(const NewTopic& topic, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  using Request = protocol::CreateTopicsRequest;
  Operation operation = impl_->begin(wait, "validate topic " + topic.name);
  const auto answer = operation.retry([&] {
    return operation.ask(
        operation.find_controller(),
        Request{.topics = {request_entry(topic)}, .timeout_ms = operation.broker_timeout_ms(), .validate_only = true},
        &Request::Response::topics);
  });
  if (!answer) return answer.error().with_topic(topic.name);
  // A login that may not describe the topic's configs is not told these.
  NewTopic completed = topic;
  if (answer->num_partitions > 0) completed.partitions = answer->num_partitions;
  if (answer->replication_factor > 0) completed.replication_factor = answer->replication_factor;
  return completed;
}

Result<void> Admin::create_topic(const NewTopic& topic, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  const protocol::CreateTopicsRequest::Topic wanted = request_entry(topic);
  Operation operation = impl_->begin(wait, "create topic " + topic.name);
  const auto before = look_at(operation, topic.name);
  if (!before) return before.error();
  const auto created = operation.retry([&] { return try_to_create(operation, wanted); });
  if (created) return await_leaders(operation, topic.name, created->topic_id, created->num_partitions);

  const Error error = created.error().with_topic(topic.name);
  const bool was_due = before->find_topic(topic.name) == nullptr;
  if (error.code() != ErrorCode::topic_already_exists || !operation.is_in_doubt() || !was_due) return error;
  if (auto ready = await_leaders(operation, topic.name, {}, 1); !ready) return ready;
  const auto after = look_at(operation, topic.name);
  if (!after) return after.error();
  const TopicDescription* found = after->find_topic(topic.name);
  const bool is_anothers = found && topic.partitions > 0 && std::ssize(found->partitions) != topic.partitions;
  if (is_anothers) return error;
  return {};
}

Result<TopicDescription> Admin::describe_topic(const std::string& name, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  Operation operation = impl_->begin(wait, "describe topic " + name);
  return operation.retry([&]() -> Result<TopicDescription> {
    const auto cluster = operation.look_up({}, std::vector{name});
    if (!cluster) return cluster.error();
    const auto topic = client::require_topic(*cluster, name);
    if (!topic) return topic.error();
    return **topic;
  });
}

Result<std::map<std::string, Result<TopicDescription>>> Admin::describe_topics(const std::vector<std::string>& names,
                                                                               const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  using Descriptions = std::map<std::string, Result<TopicDescription>>;
  Operation operation = impl_->begin(wait, "describe topics");
  return operation.retry([&]() -> Result<Descriptions> {
    const auto cluster = operation.look_up({}, names);
    if (!cluster) return cluster.error();
    Descriptions descriptions;
    for (const std::string& name : names) {
      const auto topic = client::require_topic(*cluster, name);
      if (!topic && topic.error().recovery() != Recovery::fatal) return topic.error();
      descriptions.emplace(name, topic ? Result<TopicDescription>(**topic) : Result<TopicDescription>(topic.error()));
    }
    return descriptions;
  });
}

Result<std::vector<TopicDescription>> Admin::list_topics(const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  Operation operation = impl_->begin(wait, "list topics");
  const auto cluster = operation.retry([&] { return operation.look_up({}, std::nullopt); });
  if (!cluster) return cluster.error();
  const auto topics = std::views::values(cluster->topics);
  return std::vector(topics.begin(), topics.end());
}

Result<void> Admin::delete_topic(const std::string& name, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  using Request = protocol::DeleteTopicsRequest;
  Operation operation = impl_->begin(wait, "delete topic " + name);
  const auto before = look_at(operation, name);
  if (!before) return before.error();
  const TopicDescription* doomed = before->find_topic(name);
  const Uuid id = doomed ? doomed->id : Uuid{};

  const auto deleted = operation.retry([&] {
    // A repeat goes by id, to spare a topic that has been created under the same name since.
    const bool by_id = operation.is_in_doubt() && !id.is_zero();
    const Request::Topic topic = by_id ? Request::Topic{.topic_id = id} : Request::Topic{.name = name};
    return operation.change(
        operation.find_controller(),
        Request{.topics = {topic}, .topic_names = {name}, .timeout_ms = operation.broker_timeout_ms()},
        &Request::Response::responses);
  });
  if (!deleted) {
    const ErrorCode code = deleted.error().code();
    const bool is_gone = code == ErrorCode::unknown_topic_or_partition || code == ErrorCode::unknown_topic_id;
    if (!is_gone || !operation.is_in_doubt() || !doomed) return deleted.error().with_topic(name);
  }

  const Uuid deleted_id = deleted && !deleted->topic_id.is_zero() ? deleted->topic_id : id;
  return await_metadata(operation, name, [&](const Cluster& view) {
    // Another client may create the topic again at once. Without ids, the two cannot be told apart.
    const TopicDescription* known = view.find_topic(name);
    return !known || known->id.is_zero() || known->id != deleted_id;
  });
}

Result<void> Admin::create_partitions(const std::string& topic, std::int32_t total, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  using Request = protocol::CreatePartitionsRequest;
  const Request::Topic wanted{.name = topic, .count = total, .assignments = std::nullopt};

  Operation operation = impl_->begin(wait, fmt::format("grow topic {} to {} partitions", topic, total));
  const auto before = look_at(operation, topic);
  if (!before) return before.error();
  const auto grown = operation.retry([&] {
    return operation.change(operation.find_controller(),
                            Request{.topics = {wanted}, .timeout_ms = operation.broker_timeout_ms()},
                            &Request::Response::results);
  });
  if (!grown) {
    const TopicDescription* old = before->find_topic(topic);
    const bool was_due = old && std::ssize(old->partitions) < total;
    const Error error = grown.error().with_topic(topic);
    if (error.code() != ErrorCode::invalid_partitions || !operation.is_in_doubt() || !was_due) return error;
  }
  return await_leaders(operation, topic, {}, total);
}

}  // namespace weir
