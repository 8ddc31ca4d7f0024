#pragma once

#include <map>
#include <string>
#include <vector>

#include "tools/cli/admin/session.hpp"

namespace weir::cli {

void describe_cluster(Session& session);

void list_topics(Session& session);
/// Without `all_configs`, it leaves out those that have Kafka's default.
void describe_topic(Session& session, const std::string& name, bool all_configs);
void create_topic(Session& session, const NewTopic& topic);
void alter_topic(Session& session, const std::string& name, const std::map<std::string, std::string>& configs);
void delete_topics(Session& session, const std::vector<std::string>& names);

}  // namespace weir::cli
