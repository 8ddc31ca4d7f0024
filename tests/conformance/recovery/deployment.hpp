#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include <weir/admin.hpp>

#include "tests/conformance/recovery/instance.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test {

/// One for each partition.
using OffsetList = std::vector<std::int64_t>;

std::int64_t sum_of(const std::vector<std::int64_t>& numbers);

/// A topic with three replicas, of which two must be in sync.
std::string create_replicated_topic(const ClientConfig& cluster, std::int32_t partitions);

/// One key_count application, seen from outside.
class Deployment {
 public:
  /// `settings` are arguments for all instances.
  Deployment(const ClientConfig& cluster, std::string input, const Strings& settings);

  /// Starts an instance with a state directory of its own.
  Instance& add_instance(const Strings& settings = {});
  void delete_state_directories();

  /// Throws, with the instances' logs, if one of them fails or the condition does not come true within minutes.
  void await(const std::string& what, const std::function<bool()>& condition);
  /// Waits until the instances that should work run equal shares of `tasks` tasks, and each task once.
  void await_sharing(std::size_t tasks);
  /// Waits until every partition of the input and of the changelog has moved on.
  void await_progress();
  void await_committed(std::int64_t records);

  OffsetList committed();
  OffsetList changelog_ends();
  std::int32_t group_coordinator();

 private:
  Admin admin_;
  std::string id_ = unique_name("key-count");
  std::string input_;
  std::int32_t partitions_;
  Strings settings_;
  TemporaryDirectory directory_;
  std::deque<Instance> instances_;
};

}  // namespace weir::test
