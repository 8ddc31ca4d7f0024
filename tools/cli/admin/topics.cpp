#include "tools/cli/admin/topics.hpp"

#include <algorithm>
#include <cstdio>
#include <set>
#include <utility>

namespace weir::cli {
namespace {

Cell replication_factor(const TopicDescription& topic) {
  return topic.partitions.empty() ? Cell() : Cell(std::ssize(topic.partitions.front().replicas));
}

Cell broker_cell(std::int32_t id) { return id < 0 ? Cell() : Cell(id); }

std::string name_of(ConfigSource source) {
  switch (source) {
    case ConfigSource::topic:
      return "topic";
    case ConfigSource::dynamic_broker:
      return "dynamic_broker";
    case ConfigSource::dynamic_default_broker:
      return "dynamic_default_broker";
    case ConfigSource::static_broker:
      return "static_broker";
    case ConfigSource::default_value:
      return "default";
    default:
      return "unknown";
  }
}

/// Of the partitions that have a leader. The others would be waited for in vain.
struct OffsetRanges {
  OffsetRanges(Session& session, const TopicDescription& topic) {
    std::vector<TopicPartition> led;
    for (const PartitionDescription& each : topic.partitions) {
      if (each.leader >= 0) led.push_back({topic.name, each.partition});
    }
    beginnings = session.admin().beginning_offsets(led, session.wait()).value();
    ends = session.admin().end_offsets(led, session.wait()).value();
  }

  PartitionOffsets beginnings;
  PartitionOffsets ends;
};

Table partition_table(Session& session, const TopicDescription& topic) {
  const OffsetRanges ranges(session, topic);
  Table table{"partitions", {"partition", "leader", "replicas", "in_sync", "beginning", "end"}};
  for (const PartitionDescription& each : topic.partitions) {
    const auto offset_in = [&](const PartitionOffsets& offsets) {
      const auto found = offsets.find({topic.name, each.partition});
      return found == offsets.end() ? Cell() : Cell(found->second);
    };
    table.rows.push_back({each.partition, broker_cell(each.leader), each.replicas, each.in_sync_replicas,
                          offset_in(ranges.beginnings), offset_in(ranges.ends)});
  }
  return table;
}

Table config_table(Session& session, const std::string& topic, bool all_configs) {
  Table table{"configs", {"config", "value", "source"}};
  const auto configs = session.admin().describe_topic_configs(topic, session.wait());
  // Seeing the configs takes a permission of its own.
  if (!configs && configs.error().code() == ErrorCode::topic_authorization_failed) {
    std::fprintf(stderr, "weir: %s\n", configs.error().message().c_str());
    return table;
  }
  for (const auto& [name, entry] : configs.value()) {
    if (entry.source == ConfigSource::default_value && !all_configs) continue;
    table.rows.push_back({name, cell_of(entry.value), name_of(entry.source)});
  }
  return table;
}

}  // namespace

void describe_cluster(Session& session) {
  const ClusterDescription cluster = session.admin().describe_cluster(session.wait()).value();
  Table brokers{"brokers", {"broker", "host", "port", "rack"}};
  for (const BrokerDescription& broker : cluster.brokers) {
    brokers.rows.push_back({broker.id, broker.host, broker.port, cell_of(broker.rack)});
  }
  session.print({.fields = {{"cluster_id", cluster.cluster_id}, {"controller", broker_cell(cluster.controller)}},
                 .tables = {brokers}});
}

void list_topics(Session& session) {
  const auto lacks_replicas = [](const PartitionDescription& each) {
    return each.in_sync_replicas.size() < each.replicas.size();
  };
  Table table{"topics", {"topic", "partitions", "replication_factor", "under_replicated", "leaderless", "internal"}};
  for (const TopicDescription& topic : session.admin().list_topics(session.wait()).value()) {
    table.rows.push_back({topic.name, std::ssize(topic.partitions), replication_factor(topic),
                          std::ranges::count_if(topic.partitions, lacks_replicas),
                          std::ranges::count(topic.partitions, -1, &PartitionDescription::leader), topic.is_internal});
  }
  session.print({.tables = {table}});
}

void describe_topic(Session& session, const std::string& name, bool all_configs) {
  const TopicDescription topic = session.admin().describe_topic(name, session.wait()).value();
  const Table partitions = partition_table(session, topic);
  const Table configs = config_table(session, name, all_configs);
  session.print({.fields = {{"topic", name},
                            {"id", topic.id.is_zero() ? Cell() : Cell(to_string(topic.id))},
                            {"internal", topic.is_internal}},
                 .tables = {partitions, configs}});
}

void create_topic(Session& session, const NewTopic& topic) {
  session.admin().create_topic(topic, session.wait()).value();
  const TopicDescription created = session.admin().describe_topic(topic.name, session.wait()).value();
  session.print({.fields = {{"topic", created.name},
                            {"partitions", std::ssize(created.partitions)},
                            {"replication_factor", replication_factor(created)}}});
}

void alter_topic(Session& session, const std::string& name, const std::map<std::string, std::string>& configs) {
  auto before = session.admin().describe_topic_configs(name, session.wait()).value();
  Table plan{"configs", {"config", "value", "new_value"}};
  for (const auto& [key, value] : configs) plan.rows.push_back({key, cell_of(before[key].value), value});
  session.carry_out({.fields = {{"topic", name}}, .tables = {plan}}, [&] {
    session.admin().alter_topic_configs(name, {configs.begin(), configs.end()}, session.wait()).value();
  });
}

void delete_topics(Session& session, const std::vector<std::string>& names) {
  const std::set<std::string> unique(names.begin(), names.end());
  Table plan{"topics", {"topic", "action", "partitions", "offsets"}};
  for (const std::string& name : unique) {
    const TopicDescription topic = session.admin().describe_topic(name, session.wait()).value();
    const OffsetRanges ranges(session, topic);
    std::int64_t held = 0;
    for (const auto& [partition, end] : ranges.ends) held += end - ranges.beginnings.at(partition);
    const bool is_known = ranges.ends.size() == topic.partitions.size();
    plan.rows.push_back({name, std::string("delete"), std::ssize(topic.partitions), is_known ? Cell(held) : Cell()});
  }
  session.carry_out({.tables = {plan}}, [&] {
    for (const std::string& name : unique) session.admin().delete_topic(name, session.wait()).value();
  });
}

}  // namespace weir::cli
