#include "tests/support/kafka.hpp"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <unistd.h>

#include <weir/admin.hpp>
#include <weir/testing.hpp>

#include "tests/support/process.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

ClientConfig config_for(const std::string& addresses) {
  ClientConfig config;
  std::istringstream list(addresses);
  for (std::string address; std::getline(list, address, ',');) config.bootstrap_servers.push_back(address);
  return config;
}

/// A cluster that lasts as long as this program, however it ends. `tools/test` knows where they live.
class OwnCluster {
 public:
  static const OwnCluster& three_nodes() {
    static const OwnCluster cluster("faults", "--nodes=3");
    return cluster;
  }

  static const OwnCluster& secure() {
    static const OwnCluster cluster("secure", "--secure");
    return cluster;
  }

  static const OwnCluster& transactions_v1() {
    static const OwnCluster cluster("transactions-v1", "--feature=transaction.version=1");
    return cluster;
  }

  const std::string& bootstrap() const { return bootstrap_; }
  const std::string& directory() const { return directory_; }

  std::string broker(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), source_path("tools/broker"));
    return output_of({.arguments = std::move(arguments), .environment = {{"WEIR_BROKER_DIR", directory_}}}, 30min);
  }

 private:
  OwnCluster(std::string_view name, const std::string& option)
      : directory_(build_path("tests/clusters/" + unique_name(name))),
        bootstrap_(broker({"up", option, fmt::format("--owner={}", ::getpid())})) {
    bootstrap_.pop_back();
  }

  std::string directory_;
  std::string bootstrap_;
};

std::string named_bootstrap() {
  const char* addresses = std::getenv("WEIR_BOOTSTRAP");
  if (addresses == nullptr || *addresses == '\0') {
    throw std::runtime_error("this test needs a broker: run tools/test, or export WEIR_BOOTSTRAP=$(tools/broker up)");
  }
  return addresses;
}

bool is_on_model() {
  const char* addresses = std::getenv("WEIR_BOOTSTRAP");
  return addresses != nullptr && std::string_view(addresses) == "model";
}

/// With the settings that `tools/broker` gives Kafka, where the model's defaults differ.
testing::Cluster start_model(std::int32_t brokers, std::map<std::string, std::string> configs = {}) {
  configs.insert({{"group.min.session.timeout.ms", "500"}, {"min.insync.replicas", std::to_string(brokers / 2 + 1)}});
  return testing::Cluster::start({brokers, std::move(configs)}).value();
}

testing::Cluster& three_node_model() {
  static testing::Cluster cluster = start_model(3);
  return cluster;
}

void fault(const std::string& command, std::int32_t node, Result<void> (testing::Cluster::*on_model)(std::int32_t)) {
  if (is_on_model()) return (three_node_model().*on_model)(node).value();
  OwnCluster::three_nodes().broker({command, std::to_string(node)});
}

}  // namespace

std::string bootstrap() {
  if (!is_on_model()) return named_bootstrap();
  static const testing::Cluster cluster = start_model(1);
  return cluster.bootstrap_servers().front();
}

ClientConfig client_config() { return config_for(bootstrap()); }

bool broker_is_at_least(int major, int minor) {
  const char* version = std::getenv("WEIR_KAFKA_VERSION");
  if (version == nullptr || *version == '\0') return true;
  std::pair release{0, 0};
  char dot = 0;
  if (!(std::istringstream(version) >> release.first >> dot >> release.second)) {
    throw std::runtime_error(fmt::format("WEIR_KAFKA_VERSION is '{}', not a version such as 4.0", version));
  }
  return release >= std::pair{major, minor};
}

std::string create_topic(std::int32_t partitions, const std::map<std::string, std::string>& configs,
                         const ClientConfig& cluster) {
  std::string name = unique_name("weir-test");
  Admin::open(cluster).value().create_topic({.name = name, .partitions = partitions, .configs = configs}).value();
  return name;
}

FaultCluster::FaultCluster() { client_config(); }

FaultCluster::~FaultCluster() {
  try {
    if (is_on_model()) {
      for (const std::int32_t node : {1, 2, 3}) start(node);
    } else {
      OwnCluster::three_nodes().broker({"up"});
    }
  } catch (const std::exception& error) {
    // The tests that follow would fail for a reason that is not theirs.
    std::fprintf(stderr, "cannot bring the cluster back: %s\n", error.what());
    std::abort();
  }
}

ClientConfig FaultCluster::client_config() const {
  return is_on_model() ? three_node_model().client_config() : config_for(OwnCluster::three_nodes().bootstrap());
}

std::string FaultCluster::first_segment(std::int32_t node, const TopicPartition& partition) const {
  return fmt::format("{}/node-{}/data/{}/{:020}.log", OwnCluster::three_nodes().directory(), node, to_string(partition),
                     0);
}

void FaultCluster::kill(std::int32_t node) { fault("kill", node, &testing::Cluster::stop_broker); }

void FaultCluster::stop(std::int32_t node) { fault("stop", node, &testing::Cluster::stop_broker); }

void FaultCluster::start(std::int32_t node) { fault("start", node, &testing::Cluster::start_broker); }

void FaultCluster::pause(std::int32_t node) { fault("pause", node, &testing::Cluster::pause_broker); }

void FaultCluster::resume(std::int32_t node) { fault("resume", node, &testing::Cluster::start_broker); }

ClientConfig transactions_v1_config() {
  if (!is_on_model()) return config_for(OwnCluster::transactions_v1().bootstrap());
  static const testing::Cluster cluster = start_model(1, {{"transaction.version", "1"}});
  return cluster.client_config();
}

std::string secure_file(std::string_view name) {
  return fmt::format("{}/security/{}", OwnCluster::secure().directory(), name);
}

}  // namespace weir::test
