#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <variant>

#include "client/src/host/condition.hpp"
#include "client/src/host/thread.hpp"
#include "producer/src/base/batch.hpp"

namespace weir::producer {

/// Compresses batches, in order, and halves those that a broker has refused, so that neither holds up the network
/// thread or depends on the application calling again. Thread-safe.
class CompressionThread {
 public:
  /// `on_encoded` runs on this thread. Throws `std::system_error` if the thread cannot be started.
  CompressionThread(Compression compression, std::optional<int> level, std::function<void(BatchPtr)> on_encoded);

  void encode(BatchPtr batch) { add(std::move(batch)); }
  /// `on_halved` runs on this thread.
  void split(protocol::SharedBuffer bytes, std::function<void(Halves)> on_halved) {
    add(Split{std::move(bytes), std::move(on_halved)});
  }

  /// Passes on the waiting batches uncompressed, drops the waiting splits, and joins the thread.
  /// For one thread at a time.
  void stop() { thread_.stop_and_join(); }

 private:
  struct Split {
    protocol::SharedBuffer bytes;
    std::function<void(Halves)> on_halved;
  };
  using Job = std::variant<BatchPtr, Split>;

  void add(Job job);
  void run(const std::stop_token& stopping);

  const Compression compression_;
  const std::optional<int> level_;
  const std::function<void(BatchPtr)> on_encoded_;
  std::mutex mutex_;
  client::Condition changed_;
  std::deque<Job> jobs_;
  client::Thread thread_;
};

}  // namespace weir::producer
