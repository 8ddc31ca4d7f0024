#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>

#include <weir/admin.hpp>
#include <weir/streams/streams_config.hpp>

#include "streams/src/runtime/input_probe.hpp"

namespace weir::streams {

/// Keeps asking the cluster for the horizons of the sub-topologies that have idle timeouts. A consumer's lag would not
/// do: it stays 0 when the broker is gone. It has a thread from the first call on, and is thread-safe.
class InputWatch {
 public:
  /// The arguments must outlive the watch.
  InputWatch(Admin& admin, const Config& config) : admin_(admin), config_(config) {}

  /// The latest one, or null. It does not wait for the cluster.
  std::shared_ptr<const Horizon> horizon(const Plan& plan, std::int32_t subtopology);

 private:
  struct Watched {
    /// Only the watch's thread uses it.
    InputProbe probe;
    std::shared_ptr<const Horizon> latest{};
  };

  void run(const std::stop_token& stop);

  Admin& admin_;
  const Config& config_;
  std::mutex mutex_;
  std::condition_variable_any pause_;
  std::map<std::int32_t, Watched> watched_;
  std::jthread thread_;
};

}  // namespace weir::streams
