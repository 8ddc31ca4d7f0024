#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include <weir/client_config.hpp>

namespace weir::test {

/// The broker that tests share: `WEIR_BOOTSTRAP`, which `tools/test` sets unless the user has. Throws without it.
/// If that is "model", this and the clusters below are model clusters inside the program. A test that needs Java, TLS
/// or a broker's files takes the tag [real], which such a run leaves out.
std::string bootstrap();

/// A config for that broker.
ClientConfig client_config();

/// Whether the tests' brokers are of this release or a later one, as `tools/test --kafka` says in
/// `WEIR_KAFKA_VERSION`. Where they lack a feature, assert the error. A test that cannot do without the feature takes
/// one of the tags that `tools/test` leaves out by version: [kip848] for its groups, [kip890] for transactions v2.
bool broker_is_at_least(int major, int minor);

/// `prefix` and a suffix that no other test or run uses, for a topic, group or application.
std::string unique_name(std::string_view prefix);

/// Creates a topic under a unique name, and returns that name once every partition has a leader.
std::string create_topic(std::int32_t partitions, const std::map<std::string, std::string>& configs = {},
                         const ClientConfig& cluster = client_config());

/// A three-node cluster of the test program's own, for tests that fault brokers. It starts on first use and is
/// shared by the program's tests. Hold one of these for a test: its destructor brings every node back.
class FaultCluster {
 public:
  FaultCluster();
  FaultCluster(const FaultCluster&) = delete;
  FaultCluster& operator=(const FaultCluster&) = delete;
  ~FaultCluster();

  ClientConfig client_config() const;

  /// The file in which a node keeps the start of a partition's log.
  std::string first_segment(std::int32_t node, const TopicPartition& partition) const;

  /// Nodes are 1, 2 and 3. At most one may be down at a time.
  void kill(std::int32_t node);
  void stop(std::int32_t node);
  void start(std::int32_t node);
  void pause(std::int32_t node);
  void resume(std::int32_t node);
};

/// A broker of the test program's own with `transaction.version=1`, which starts on first use. Needs Kafka 4.0.
ClientConfig transactions_v1_config();

/// A file that `tools/broker up --secure` has written, such as "ca.pem" or "mtls.properties". The broker is the test
/// program's own, and starts on first use.
std::string secure_file(std::string_view name);

}  // namespace weir::test
