#include "tests/conformance/recovery/deployment.hpp"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <numeric>
#include <set>
#include <stdexcept>
#include <thread>
#include <utility>

namespace weir::test {
namespace {

using namespace std::chrono_literals;

bool all_grew(const OffsetList& before, const OffsetList& after) {
  return std::ranges::equal(before, after, std::less{});
}

}  // namespace

std::int64_t sum_of(const std::vector<std::int64_t>& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), std::int64_t{0});
}

std::string create_replicated_topic(const ClientConfig& cluster, std::int32_t partitions) {
  const NewTopic topic{unique_name("weir-test"), partitions, 3, {{"min.insync.replicas", "2"}}};
  Admin::open(cluster).value().create_topic(topic).value();
  return topic.name;
}

Deployment::Deployment(const ClientConfig& cluster, std::string input, const Strings& settings)
    : admin_(Admin::open(cluster).value()),
      input_(std::move(input)),
      partitions_(static_cast<std::int32_t>(admin_.describe_topic(input_).value().partitions.size())) {
  std::string servers;
  for (const std::string& server : cluster.bootstrap_servers) servers += (servers.empty() ? "" : ",") + server;
  settings_ = {"--input=" + input_,
               "bootstrap.servers=" + servers,
               "application.id=" + id_,
               "replication.factor=3",
               "topic.min.insync.replicas=2",
               "heartbeat.interval.ms=300",
               "probing.rebalance.interval.ms=1000",
               "log.level=info"};
  settings_.insert(settings_.end(), settings.begin(), settings.end());
}

Instance& Deployment::add_instance(const Strings& settings) {
  Strings arguments = settings_;
  arguments.push_back("state.dir=" + (directory_.path() / std::to_string(instances_.size())).string());
  arguments.insert(arguments.end(), settings.begin(), settings.end());
  Instance& instance = instances_.emplace_back(arguments);
  instance.start();
  return instance;
}

void Deployment::delete_state_directories() {
  for (std::size_t i = 0; i < instances_.size(); ++i)
    std::filesystem::remove_all(directory_.path() / std::to_string(i));
}

void Deployment::await(const std::string& what, const std::function<bool()>& condition) {
  const auto fail = [&](std::string message) {
    for (const Instance& instance : instances_)
      message += "\n--- the log of an instance ends:\n" + instance.end_of_log();
    throw std::runtime_error(message);
  };
  const auto deadline = std::chrono::steady_clock::now() + 5min;
  while (true) {
    if (std::ranges::any_of(instances_, &Instance::has_failed)) fail("an instance failed while waiting for " + what);
    if (condition()) return;
    if (std::chrono::steady_clock::now() > deadline) fail("timed out waiting for " + what);
    std::this_thread::sleep_for(50ms);
  }
}

void Deployment::await_sharing(std::size_t tasks) {
  const std::size_t share = tasks / std::ranges::count_if(instances_, &Instance::should_work);
  await("the instances to share the tasks", [&] {
    std::set<std::string> running;
    for (const Instance& instance : instances_) {
      if (!instance.should_work()) continue;
      Report report = instance.report();
      if (report.state != "RUNNING" || report.running.size() != share) return false;
      running.merge(report.running);
    }
    return running.size() == tasks;
  });
}

void Deployment::await_progress() {
  const OffsetList offsets = committed();
  const OffsetList ends = changelog_ends();
  await("all partitions to move on",
        [&] { return all_grew(offsets, committed()) && all_grew(ends, changelog_ends()); });
}

void Deployment::await_committed(std::int64_t records) {
  await(std::to_string(records) + " records to be committed", [&] { return sum_of(committed()) >= records; });
}

OffsetList Deployment::committed() {
  OffsetList offsets(partitions_);
  for (const auto& [partition, place] : admin_.list_group_offsets(id_).value()) {
    if (partition.topic == input_) offsets.at(partition.partition) = place.offset;
  }
  return offsets;
}

OffsetList Deployment::changelog_ends() {
  std::vector<TopicPartition> partitions(partitions_);
  for (std::int32_t i = 0; i < partitions_; ++i) partitions[i] = {id_ + "-counts-changelog", i};
  OffsetList ends(partitions_);
  for (const auto& [partition, end] : admin_.end_offsets(partitions).value()) ends.at(partition.partition) = end;
  return ends;
}

std::int32_t Deployment::group_coordinator() { return admin_.describe_group(id_).value().coordinator; }

}  // namespace weir::test
