#pragma once

#include <stop_token>
#include <string>

#include <weir/streams/streams_config.hpp>

#include "client/src/logger.hpp"
#include "streams/src/config/streams_config.hpp"
#include "streams/src/group/stored/record_topic.hpp"
#include "streams/src/group/stored/topology_facts.hpp"

namespace weir::streams {

/// What one stream thread needs to check stored state, as the group's leader and as a member. The references must
/// outlive it.
struct StoredContext {
  StoredContext(const Config& its_config, const TopologyFacts& its_facts, Admin& its_admin,
                const std::string& thread_name, const std::stop_token& abort)
      : config(its_config),
        facts(its_facts),
        admin(its_admin),
        stop(abort),
        log(config.client, thread_name),
        topics(admin, abort),
        reader(restore_consumer_config(config, thread_name + "-record"), abort),
        record(config.application_id, admin, reader, producer_config(config, thread_name + "-record"), abort) {}
  StoredContext(const StoredContext&) = delete;
  StoredContext& operator=(const StoredContext&) = delete;

  const Config& config;
  const TopologyFacts& facts;
  Admin& admin;
  std::stop_token stop;
  client::Logger log;
  ClusterTopicAdmin topics;
  TopicReader reader;
  RecordTopic record;
};

}  // namespace weir::streams
