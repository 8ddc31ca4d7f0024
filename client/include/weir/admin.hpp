#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/admin_types.hpp>
#include <weir/client_config.hpp>
#include <weir/detail/process_local.hpp>
#include <weir/result.hpp>
#include <weir/topic_description.hpp>
#include <weir/wait.hpp>

namespace weir {

/// Manages a cluster. Calls block, by default for at most `default.api.timeout.ms`, and retry transient failures
/// until then. Any number of threads may call one Admin at once. A change whose call timed out or was cancelled may
/// still take effect.
class Admin {
 public:
  /// Checks the config. It does not wait for a broker.
  static Result<Admin> open(const ClientConfig& config);

  /// An Admin that was moved from answers `closed`. Assignment ends the old one as the destructor does.
  Admin(Admin&&) noexcept;
  Admin& operator=(Admin&&) noexcept;
  /// Drops its connections. There is no `close()`, because nothing is left to finish once a call has returned. All
  /// calls must have returned before it is moved or destroyed.
  ~Admin();

  /// As one broker sees it now.
  Result<ClusterDescription> describe_cluster(const Wait& wait = {});

  /// Returns once every broker that answers knows a leader for each partition.
  /// Fails with `topic_already_exists` if the topic does.
  Result<void> create_topic(const NewTopic& topic, const Wait& wait = {});

  /// Fails where `create_topic` would, but creates nothing. Returns `topic` with the broker's defaults for -1.
  Result<NewTopic> validate_topic(const NewTopic& topic, const Wait& wait = {});

  /// Fails with `unknown_topic_or_partition` if there is no such topic. It never creates one.
  Result<TopicDescription> describe_topic(const std::string& name, const Wait& wait = {});

  /// The same for several topics in one request. Each has an entry, which may be its own lasting error.
  Result<std::map<std::string, Result<TopicDescription>>> describe_topics(const std::vector<std::string>& names,
                                                                          const Wait& wait = {});

  /// All topics, in name order.
  Result<std::vector<TopicDescription>> list_topics(const Wait& wait = {});

  /// Returns once every broker that answers has forgotten the topic.
  /// Fails with `unknown_topic_or_partition` if there is no such topic.
  Result<void> delete_topic(const std::string& name, const Wait& wait = {});

  /// Grows a topic to `total` partitions, and returns once every broker that answers knows their leaders.
  /// Fails with `invalid_partitions` if it has that many already.
  Result<void> create_partitions(const std::string& topic, std::int32_t total, const Wait& wait = {});

  /// Every config of the topic by name, the inherited ones too.
  Result<std::map<std::string, ConfigEntry>> describe_topic_configs(const std::string& topic, const Wait& wait = {});

  /// The same for several topics in one request. Each has an entry, which may be its own lasting error.
  Result<std::map<std::string, Result<std::map<std::string, ConfigEntry>>>> describe_configs_of_topics(
      const std::vector<std::string>& topics, const Wait& wait = {});

  /// Makes all of these changes or none, and leaves other configs alone. `std::nullopt` removes the topic's own value.
  /// It then gives the brokers a few seconds to show the change.
  Result<void> alter_topic_configs(const std::string& topic, const ConfigChanges& changes, const Wait& wait = {});

  /// The first offset that each partition still holds. Like the next two, it fails with
  /// `unknown_topic_or_partition` if one of them does not exist.
  Result<PartitionOffsets> beginning_offsets(const std::vector<TopicPartition>& partitions, const Wait& wait = {});

  /// Each partition's high watermark: one past the last record that a `read_uncommitted` consumer can read.
  Result<PartitionOffsets> end_offsets(const std::vector<TopicPartition>& partitions, const Wait& wait = {});

  /// Deletes the records before each offset, and returns the new beginning offsets. Fails with `offset_out_of_range`
  /// if one is past the end. A failure on one partition does not undo the others.
  Result<PartitionOffsets> delete_records(const PartitionOffsets& before, const Wait& wait = {});

  /// All groups of every type, in id order. It needs an answer from every broker.
  Result<std::vector<GroupListing>> list_groups(const Wait& wait = {});

  /// Describes a group of the classic or the consumer protocol. Fails with `group_id_not_found` if there is none.
  Result<GroupDescription> describe_group(const std::string& group_id, const Wait& wait = {});

  /// Deletes a group with its offsets. Fails with `non_empty_group` while it has members, or `group_id_not_found`.
  Result<void> delete_group(const std::string& group_id, const Wait& wait = {});

  /// Has the group rebalance without the member of this `group.instance.id`, instead of waiting for its session to
  /// expire. It also succeeds if there is no such member.
  Result<void> remove_static_member(const std::string& group_id, const std::string& group_instance_id,
                                    const Wait& wait = {});

  /// All that the group has committed, which is nothing if there is no such group.
  Result<Offsets> list_group_offsets(const std::string& group_id, const Wait& wait = {});

  /// Commits for the group, and creates it if need be. Fails with `unknown_member_id` while it has members.
  /// A failure on one partition does not undo the others.
  Result<void> alter_group_offsets(const std::string& group_id, const Offsets& offsets, const Wait& wait = {});

 private:
  class Impl;
  explicit Admin(std::unique_ptr<Impl> impl);

  detail::ProcessLocal<Impl> impl_;
};

}  // namespace weir
