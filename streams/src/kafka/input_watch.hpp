#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>

#include <weir/admin.hpp>
#include <weir/streams/streams_config.hpp>

#include "client/src/host/condition.hpp"
#include "client/src/host/thread.hpp"
#include "client/src/logger.hpp"
#include "streams/src/task/time/input_probe.hpp"
#include "streams/src/task/time/progress_probe.hpp"

namespace weir::streams {

/// Keeps asking the cluster how far the application has got: for the time of the tasks that others feed, and for those
/// with idle timeouts. A consumer's lag would not do: it stays 0 when the broker is gone. It has a thread from the
/// first call on, and is thread-safe. No call waits for the cluster.
class InputWatch {
 public:
  /// The arguments must outlive the watch.
  InputWatch(Admin& admin, const Config& config);

  // These give the latest, or null.
  std::shared_ptr<const Horizon> horizon(const Plan& plan, std::int32_t subtopology);
  /// It is renewed only while somebody asks.
  std::shared_ptr<const ApplicationProgress> progress(const Plan& plan);

  /// Brings the next look at the progress forward, and returns its number.
  std::int64_t request_look();

 private:
  struct Watched {
    /// Only the watch's thread uses it.
    InputProbe probe;
    std::shared_ptr<const Horizon> latest{};
  };

  void start();
  void run(const std::stop_token& stop);
  void step_horizons(OffsetSource& offsets, std::unique_lock<std::mutex>& lock);
  void look(OffsetSource& offsets, std::unique_lock<std::mutex>& lock);
  void note_outcome(const std::optional<Error>& error);

  Admin& admin_;
  const Config& config_;
  client::Logger log_;
  /// When to warn, if the looks keep failing until then. Only the watch's thread uses it.
  client::Time next_warning_ = client::never;

  std::mutex mutex_;
  client::Condition pause_;
  std::map<std::int32_t, Watched> watched_;
  /// Once it is there, only the watch's thread uses it.
  std::optional<ProgressProbe> probe_;
  std::shared_ptr<const ApplicationProgress> progress_;
  std::int64_t looks_ = 0;
  bool is_wanted_ = false;
  bool is_urgent_ = false;
  client::Thread thread_;
};

}  // namespace weir::streams
