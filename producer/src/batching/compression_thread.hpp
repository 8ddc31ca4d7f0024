#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <variant>

#include "producer/src/base/batch.hpp"

namespace weir::producer {

/// Compresses batches, in order, and halves those that a broker has refused, so that neither holds up the network
/// thread or depends on the application calling again. Thread-safe.
class CompressionThread {
 public:
  /// `on_encoded` runs on this thread. Throws `std::system_error` if the thread cannot be started.
  CompressionThread(Compression compression, std::optional<int> level, std::function<void(BatchPtr)> on_encoded);
  ~CompressionThread() { stop(); }

  void encode(BatchPtr batch) { add(std::move(batch)); }
  /// `on_halved` runs on this thread.
  void split(protocol::SharedBuffer bytes, std::function<void(Halves)> on_halved) {
    add(Split{std::move(bytes), std::move(on_halved)});
  }

  /// Passes on the waiting batches uncompressed, drops the waiting splits, and joins the thread.
  /// For one thread at a time.
  void stop();

 private:
  struct Split {
    protocol::SharedBuffer bytes;
    std::function<void(Halves)> on_halved;
  };
  using Job = std::variant<BatchPtr, Split>;

  void add(Job job);
  void run();

  const Compression compression_;
  const std::optional<int> level_;
  const std::function<void(BatchPtr)> on_encoded_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace weir::producer
