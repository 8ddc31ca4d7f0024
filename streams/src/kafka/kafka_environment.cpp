#include "streams/src/kafka/kafka_environment.hpp"

#include <algorithm>
#include <set>
#include <stop_token>
#include <utility>

#include <weir/admin.hpp>

#include "client/src/host/host.hpp"
#include "client/src/metadata/cluster_identity.hpp"
#include "streams/src/config/streams_config.hpp"
#include "streams/src/group/classic/streams_partition_assignor.hpp"
#include "streams/src/group/source_patterns.hpp"
#include "streams/src/group/stored/audit.hpp"
#include "streams/src/group/stored/input_guard.hpp"
#include "streams/src/group/takeover_guard.hpp"
#include "streams/src/instance/transaction_support.hpp"
#include "streams/src/kafka/client_directory.hpp"
#include "streams/src/kafka/input_watch.hpp"

namespace weir::streams {
namespace {

/// Time after a repartition waits for an input's new partitions, so the group must soon hear of them.
constexpr client::Millis longest_wait_for_new_partitions{5'000};

Result<Fetched> share(Result<Records> polled) {
  if (!polled) return polled.error();
  if (polled->partitions().empty()) return Fetched{};
  const auto records = std::make_shared<const Records>(std::move(*polled));
  return Fetched{records, records->partitions(), consumer::footprint_of(*records)};
}

/// What a consumer's assignor refers to.
struct LeaderTools {
  explicit LeaderTools(std::unique_ptr<StoredContext> its_context) : context(std::move(its_context)), audit(*context) {}

  std::unique_ptr<StoredContext> context;
  Audit audit;
};

class KafkaInputConsumer final : public InputConsumer {
 public:
  KafkaInputConsumer(std::unique_ptr<LeaderTools> tools, Consumer consumer, const AssignorSettings& settings,
                     ClientDirectory& clients)
      : tools_(std::move(tools)),
        consumer_(std::move(consumer)),
        guard_(*tools_->context, consumer_, commits_),
        application_id_(settings.application_id),
        pattern_(subscription_pattern(settings.layout)),
        listed_(clients, [this] { return consumer_.metrics(); }) {}

  Result<void> subscribe(std::vector<std::string> topics, RebalanceListener listener) override {
    listener.assigned = [this, assigned = std::move(listener.assigned)](std::span<const TopicPartition> added) {
      guard_.on_assigned();
      // New tasks are to start at once, and no record of theirs would end the poll.
      end_poll_.request_stop();
      if (assigned) assigned(added);
    };
    for (RebalanceListener::Callback* callback : {&listener.revoked, &listener.lost}) {
      *callback = [this, own = std::move(*callback)](std::span<const TopicPartition> gone) {
        own(gone);
        commits_.on_partitions_gone(gone);
      };
    }
    if (!pattern_.empty()) return consumer_.subscribe_pattern(pattern_, std::move(listener));
    return consumer_.subscribe(std::move(topics), std::move(listener));
  }
  Result<void> unsubscribe(const Wait& wait) override { return consumer_.unsubscribe(wait); }
  Result<void> enforce_rebalance(std::string reason) override { return consumer_.enforce_rebalance(std::move(reason)); }
  Result<Fetched> poll(const Wait& wait) override {
    if (end_poll_.stop_requested()) end_poll_ = {};
    const std::stop_callback on_stop(wait.stop(), [this] { end_poll_.request_stop(); });
    const Wait shorter(wait.timeout().value_or(client::Millis::max()), end_poll_.get_token());
    auto polled = guard_.screen(consumer_.poll(shorter), wait.stop());
    commits_.after_poll();
    if (!polled) return explain_refusal(polled.error(), application_id_);
    return share(std::move(polled));
  }
  Result<void> commit(const Offsets& offsets, const Wait& wait) override { return commits_.commit(offsets, wait); }
  Result<void> commit_async(const Offsets& offsets, CommitCallback callback) override {
    return commits_.commit_async(offsets, std::move(callback));
  }
  GroupMetadata group_metadata() const override { return consumer_.group_metadata(); }
  std::shared_ptr<const detail::Lease> lease() const override { return consumer_.lease(); }
  Result<Offsets> committed(const Partitions& partitions, const Wait& wait) override {
    return consumer_.committed(partitions, wait);
  }
  Result<Offsets> start_offsets(const Partitions& partitions, const Wait& wait) override {
    return guard_.start_offsets(partitions, wait);
  }
  Result<std::int64_t> position(const TopicPartition& partition, const Wait& wait) override {
    return consumer_.position(partition, wait);
  }
  Result<void> seek(const TopicPartition& partition, const OffsetAndMetadata& position) override {
    return consumer_.seek(partition, position);
  }
  Result<void> seek_to_beginning(const Partitions& partitions) override {
    return consumer_.seek_to_beginning(partitions);
  }
  Result<void> pause(const Partitions& partitions) override { return consumer_.pause(partitions); }
  Result<void> resume(const Partitions& partitions) override { return consumer_.resume(partitions); }
  std::optional<std::int64_t> current_lag(const TopicPartition& partition) override {
    return consumer_.current_lag(partition);
  }
  Result<void> refresh_lag(const Partitions& partitions) override { return consumer_.refresh_lag(partitions); }
  Result<void> close(const Wait& wait) override { return consumer_.close(wait); }

 private:
  std::unique_ptr<LeaderTools> tools_;
  std::stop_source end_poll_;
  Consumer consumer_;
  CommitGuard commits_{consumer_};
  InputGuard guard_;
  std::string application_id_;
  /// If not empty, it covers the named topics too.
  std::string pattern_;
  ClientDirectory::Entry listed_;
};

class KafkaRestoreConsumer final : public RestoreConsumer {
 public:
  KafkaRestoreConsumer(const Config& config, Admin& admin, Consumer consumer, std::optional<Consumer> read_uncommitted,
                       ClientDirectory& clients)
      : config_(config),
        admin_(admin),
        consumer_(std::move(consumer)),
        read_uncommitted_(std::move(read_uncommitted)),
        listed_(clients, [this] { return consumer_.metrics(); }) {}

  Result<void> assign(const Partitions& partitions) override { return consumer_.assign(partitions); }
  Result<void> seek(const TopicPartition& partition, std::int64_t offset) override {
    return consumer_.seek(partition, offset);
  }
  Result<Fetched> poll(const Wait& wait) override { return share(consumer_.poll(wait)); }
  Result<PartitionOffsets> beginning_offsets(const Partitions& partitions, const Wait& wait) override {
    return consumer_.beginning_offsets(partitions, wait);
  }
  Result<PartitionOffsets> end_offsets(const Partitions& partitions, const Wait& wait) override {
    return (read_uncommitted_ ? *read_uncommitted_ : consumer_).end_offsets(partitions, wait);
  }
  Result<ChangelogDescription> describe(const std::string& topic, const Wait& wait) override {
    if (!cluster_id_) {
      const auto cluster = admin_.describe_cluster(wait);
      if (!cluster) return cluster.error();
      cluster_id_ = cluster->cluster_id;
    }
    const auto description = admin_.describe_topic(topic, wait);
    if (!description) return description.error();
    ChangelogDescription changelog{*cluster_id_, description->id};
    for (const auto& partition : description->partitions) changelog.leaders.push_back(partition.leader);
    return changelog;
  }
  Result<std::map<std::string, ConfigEntry>> topic_configs(const std::string& topic, const Wait& wait) override {
    return admin_.describe_topic_configs(topic, wait);
  }
  Result<Offsets> group_offsets(const std::string& group, const Wait& wait) override {
    return admin_.list_group_offsets(group, wait);
  }
  Result<std::set<TopicPartition>> unfilled_changelogs(const Wait& wait) override try {
    const TopicReader reader(restore_consumer_config(config_, config_.client.client_id + "-record"), wait.stop());
    RecordTopic topic(config_.application_id, admin_, reader, {}, wait.stop());
    const ApplicationRecord record = topic.read().record.value_or(ApplicationRecord{});
    std::set<TopicPartition> unfilled;
    for (const auto& [name, recorded] : record.topics) {
      for (const std::int32_t partition : recorded.unfilled) unfilled.insert({name, partition});
    }
    return unfilled;
  } catch (const Exception& failure) {
    return failure.error();
  }

 private:
  const Config& config_;
  Admin& admin_;
  std::optional<std::string> cluster_id_;
  Consumer consumer_;
  /// Present if `consumer_` reads only committed records, and so sees a log end at its first open transaction.
  std::optional<Consumer> read_uncommitted_;
  ClientDirectory::Entry listed_;
};

/// A thread's producer never lets a broker create a topic, since that would give an internal one the wrong size and
/// configs. So a topic whose name a sink has computed is first asked for by another producer, which does.
class ComputedTopics {
 public:
  ComputedTopics(ProducerConfig config, const TopologyFacts& facts) : config_(std::move(config)) {
    for (const auto& [topic, store] : facts.stores) known_.insert(topic);
    for (const auto& [topic, repartition] : facts.repartitions) known_.insert(topic);
  }

  Result<void> introduce(std::string_view topic, const Wait& wait) {
    if (known_.contains(topic)) return {};
    if (!producer_) {
      auto opened = Producer::open(config_);
      if (!opened) return opened.error();
      producer_.emplace(std::move(*opened));
    }
    if (auto count = producer_->prepare_topic(topic, wait); !count) return count.error();
    known_.emplace(topic);
    return {};
  }

 private:
  ProducerConfig config_;
  std::optional<Producer> producer_;
  std::set<std::string, std::less<>> known_;
};

class KafkaProducer final : public OutputProducer {
 public:
  KafkaProducer(Producer producer, std::unique_ptr<ComputedTopics> computed, ClientDirectory& clients)
      : producer_(std::move(producer)),
        computed_(std::move(computed)),
        listed_(clients, [this] { return producer_.metrics(); }) {}
  // A thread that has not closed it has failed, and commits none of what is left.
  ~KafkaProducer() override { producer_.abandon(); }

  Result<void> send(const ProducerRecord& record, DeliveryCallback callback, const Wait& wait) override {
    if (computed_) {
      if (auto known = computed_->introduce(record.topic, wait); !known) return known;
    }
    return producer_.send(record, std::move(callback), wait);
  }
  // Only changelogs are observed, and they need no introduction.
  Result<void> send_observed(const ProducerRecord& record, weir::detail::BatchObserver& observer,
                             const Wait& wait) override {
    return producer_.send_observed(record, observer, wait);
  }
  Result<std::int32_t> partition_count(std::string_view topic, const Wait& wait) override {
    if (computed_) {
      if (auto known = computed_->introduce(topic, wait); !known) return known.error();
    }
    return producer_.partition_count(topic, wait);
  }
  Result<void> flush(const Wait& wait) override { return producer_.flush(wait); }
  void write_under(const std::shared_ptr<const detail::Lease>& lease) override { producer_.write_under(lease); }
  Result<void> init_transactions(const Wait& wait) override { return producer_.init_transactions(wait); }
  Result<void> begin_transaction() override { return producer_.begin_transaction(); }
  Result<void> send_offsets_to_transaction(const Offsets& offsets, const GroupMetadata& group,
                                           const Wait& wait) override {
    return producer_.send_offsets_to_transaction(offsets, group, wait);
  }
  Result<void> commit_transaction(const Wait& wait) override { return producer_.commit_transaction(wait); }
  Result<void> close(const Wait& wait) override { return producer_.close(wait); }

 private:
  Producer producer_;
  /// Null unless a sink computes its topics.
  std::unique_ptr<ComputedTopics> computed_;
  ClientDirectory::Entry listed_;
};

AssignorSettings assignor_settings(const Config& config, const TopologyLayout& layout, const std::string& thread_name) {
  const ClientConfig consumer = main_consumer_config(config, thread_name, 0, {}).client;
  return {.layout = layout,
          .task_assignor = config.task_assignor,
          .replication_factor = config.replication_factor,
          .log = {config.client, thread_name},
          .topic_configs = config.topic_configs,
          .application_id = config.application_id,
          .assignment = {config.num_standby_replicas, config.max_warmup_replicas, config.acceptable_recovery_lag},
          .probing_rebalance_interval = config.probing_rebalance_interval,
          .allow_missing_changelogs = config.allow_missing_changelogs,
          .group_member_max_bytes = protocol::member_limit(consumer.group_member_max_bytes)};
}

class KafkaEnvironment final : public Environment {
 public:
  KafkaEnvironment(Config config, TopologyFacts facts, Admin admin)
      : config_(std::move(config)), facts_(std::move(facts)), admin_(std::move(admin)) {}

  Result<std::unique_ptr<InputConsumer>> open_consumer(const std::string& name, std::int32_t thread_index,
                                                       GroupParticipant& thread, std::stop_token abort) override {
    auto tools = std::make_unique<LeaderTools>(std::make_unique<StoredContext>(config_, facts_, admin_, name, abort));
    const AssignorSettings settings = assignor_settings(config_, facts_.layout, name);
    const auto make_assignor = [settings, &thread, &leader = *tools] {
      return std::make_unique<StreamsPartitionAssignor>(settings, thread, leader.context->topics, &leader.audit);
    };
    ConsumerConfig config = main_consumer_config(config_, name, thread_index, make_assignor);
    // The InputGuard applies the application's setting, and only where no offset has been lost.
    config.auto_offset_reset = OffsetReset::none;
    if (!facts_.repartitions.empty()) {
      config.client.metadata_max_age = std::min(config.client.metadata_max_age, longest_wait_for_new_partitions);
    }
    auto consumer = Consumer::open(config);
    if (!consumer) return consumer.error();
    return std::make_unique<KafkaInputConsumer>(std::move(tools), std::move(*consumer), settings, clients_);
  }

  Result<std::unique_ptr<RestoreConsumer>> open_restore_consumer(const std::string& name) override {
    return open_reader(restore_consumer_config(config_, name));
  }

  Result<std::unique_ptr<RestoreConsumer>> open_global_consumer(const std::string& name) override {
    return open_reader(global_consumer_config(config_, name));
  }

  Result<std::unique_ptr<OutputProducer>> open_producer(const std::string& name,
                                                        const std::string& transactional_id) override {
    return open_producer_with_timeout(name, transactional_id, transaction_timeout_of(config_));
  }

  std::optional<Error> find_transaction_obstacle(client::Millis waited, const Wait& wait) override {
    return inspect_transaction_log(admin_, waited, wait);
  }

  Result<std::unique_ptr<OutputProducer>> open_producer_with_timeout(const std::string& name,
                                                                     const std::string& transactional_id,
                                                                     client::Millis timeout) override {
    ProducerConfig config = producer_config(config_, name);
    config.transaction_timeout = timeout;
    auto computed = facts_.computes_sinks ? std::make_unique<ComputedTopics>(config, facts_) : nullptr;
    config.transactional_id = transactional_id;
    config.allow_auto_create_topics = false;
    auto producer = Producer::open(config);
    if (!producer) return producer.error();
    return std::make_unique<KafkaProducer>(std::move(*producer), std::move(computed), clients_);
  }

  Result<void> delete_records(const PartitionOffsets& before, const Wait& wait) override {
    if (auto deleted = admin_.delete_records(before, wait); !deleted) return deleted.error();
    return {};
  }

  Result<void> remove_static_member(std::int32_t thread_index, const Wait& wait) override {
    const auto id = main_consumer_config(config_, {}, thread_index, {}).group_instance_id;
    if (!id) return {};
    return admin_.remove_static_member(config_.application_id, *id, wait);
  }

  Result<void> await_cluster(const Wait& wait) override {
    if (auto cluster = admin_.describe_cluster(wait); !cluster) return cluster.error();
    return {};
  }

  std::shared_ptr<const Horizon> horizon(const Plan& plan, std::int32_t subtopology) override {
    return watch_.horizon(plan, subtopology);
  }

  std::shared_ptr<const ApplicationProgress> progress(const Plan& plan) override { return watch_.progress(plan); }
  std::int64_t request_look() override { return watch_.request_look(); }

  void append_metrics(Metrics& metrics) const override { clients_.append_to(metrics); }

  client::Time coarse_now() const override { return client::host().coarse_time(); }

  Now now() const override { return {client::host().now(), client::host().wall_time()}; }

 private:
  Result<std::unique_ptr<RestoreConsumer>> open_reader(ConsumerConfig config) {
    auto consumer = Consumer::open(config);
    if (!consumer) return consumer.error();
    if (config.isolation_level == IsolationLevel::read_uncommitted) {
      return std::make_unique<KafkaRestoreConsumer>(config_, admin_, std::move(*consumer), std::nullopt, clients_);
    }
    config.isolation_level = IsolationLevel::read_uncommitted;
    auto read_uncommitted = Consumer::open(config);
    if (!read_uncommitted) return read_uncommitted.error();
    return std::make_unique<KafkaRestoreConsumer>(config_, admin_, std::move(*consumer), std::move(*read_uncommitted),
                                                  clients_);
  }

  Config config_;
  TopologyFacts facts_;
  Admin admin_;
  InputWatch watch_{admin_, config_};
  ClientDirectory clients_;
};

}  // namespace

Result<std::unique_ptr<Environment>> open_kafka_environment(Config config, TopologyFacts facts) {
  client::bind_to_one_cluster(config.client);
  if (!config.client.network_thread) {
    auto thread = start_network_thread();
    if (!thread) return thread.error();
    config.client.network_thread = std::move(*thread);
  }
  auto admin = Admin::open(admin_config(config));
  if (!admin) return admin.error();
  return std::make_unique<KafkaEnvironment>(std::move(config), std::move(facts), std::move(*admin));
}

}  // namespace weir::streams
