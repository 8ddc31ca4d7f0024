#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <weir/streams/streams_config.hpp>

#include "tests/conformance/takeover/topologies.hpp"

namespace weir::test {

/// All that Java's instances of an application and Weir's have in common.
struct Deployment {
  std::string id{};
  std::string topology{};
  bool exactly_once = false;
  Topics topics{};
};

/// One instance, which starts with an empty state directory.
class Instance {
 public:
  virtual ~Instance() = default;

  virtual std::string describe() const = 0;
  /// Throws the failure that has stopped it, if any.
  virtual void check() const = 0;
  /// Lets several instances close at once.
  virtual void begin_stop() {}
  /// Closes cleanly and leaves the group. Returns how many input records it has read.
  virtual std::int64_t stop() = 0;
};

/// All Java instances run in one JVM, which starts on first use.
std::unique_ptr<Instance> start_java(const Deployment& deployment);
std::unique_ptr<Instance> start_weir(const Deployment& deployment);
std::unique_ptr<Instance> start_weir_with(const Deployment& deployment, streams::Config config);

}  // namespace weir::test
